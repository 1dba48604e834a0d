//! What a run has to say: its errors and warnings as values, and its notes.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::diagnostic::{Culprit, Origin, Outcome, Problem, render};
use super::input::Flow;
use super::{Assembler, limits};
use crate::analysis::Severity;

/// An error or a warning about a source. It displays as the command prints it, with its line and a caret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it is an error.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// What would put it right.
    pub help: Option<String>,
    /// The source, or the included file that it is in.
    pub path: PathBuf,
    /// The line in that file, from 1. Nothing if it is about the whole file.
    pub line: Option<usize>,
    /// Its bytes in the main source. For what a macro or an included file gave, they are those of the statement
    /// that asked for that.
    pub span: Option<Range<usize>>,
    shown: String,
}

impl Diagnostic {
    fn of_file(path: &Path, message: String, shown: String) -> Diagnostic {
        let (severity, path) = (Severity::Error, path.into());
        Diagnostic { severity, message, help: None, path, line: None, span: None, shown }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

/// Every error that was found.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.iter().map(|error| &*error.shown).collect::<Vec<_>>().join("\n\n"))]
pub struct AssemblyError(pub Vec<Diagnostic>);

impl AssemblyError {
    /// For a file that is no source of ours at all.
    pub(super) fn of_file(path: &Path, message: String) -> AssemblyError {
        let shown = format!("{}: {message}", path.display());
        AssemblyError(vec![Diagnostic::of_file(path, message, shown)])
    }
}

#[derive(Default)]
pub struct Reports {
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// How many errors there were, those that repeat another included.
    failures: usize,
    notes: Vec<String>,
    unlisted_notes: usize,
}

impl Reports {
    pub fn has_enough_errors(&self) -> bool {
        self.errors.len() > limits::ERRORS || self.failures > limits::REPEATED_ERRORS
    }

    pub fn has_enough_warnings(&self) -> bool {
        self.warnings.len() >= limits::ERRORS
    }

    /// Says how a line of the source was changed.
    pub fn note(&mut self, origin: &Origin, change: impl FnOnce() -> String) {
        match self.notes.len() {
            ..limits::NOTES => self.notes.push(format!("{}: {}", origin.place(), change())),
            _ => self.unlisted_notes += 1,
        }
    }

    pub fn take_notes(&mut self) -> Vec<String> {
        let more = (self.unlisted_notes > 0)
            .then(|| format!("and {} more lines are changed", self.unlisted_notes));
        self.notes.drain(..).chain(more).collect()
    }
}

impl Assembler<'_> {
    #[cold]
    pub(super) fn report(&mut self, problem: Problem) {
        if self.reports.has_enough_errors() {
            return;
        }
        let (error, reports) = (self.diagnostic(Severity::Error, &problem), &mut self.reports);
        // Each round of a `.rept` would say the same.
        if !reports.errors.contains(&error) {
            reports.errors.push(error);
        }
        reports.failures += 1;
        if reports.errors.len() == limits::ERRORS {
            let message = format!("stopping after {} errors", limits::ERRORS);
            let shown = format!("error: {message}");
            reports.errors.push(Diagnostic::of_file(self.input.frame.text.path(), message, shown));
        }
        if problem.is_fatal() || reports.has_enough_errors() {
            self.input.flow = Flow::Stop;
        }
    }

    /// Reports the problem, if there is one.
    pub(super) fn check<T>(&mut self, outcome: Outcome<T>) -> Option<T> {
        outcome.map_err(|problem| self.report(problem)).ok()
    }

    pub(super) fn warn(&mut self, origin: &Origin, message: &str) {
        self.warn_of(&Problem::from(origin, message));
    }

    pub(super) fn warn_of(&mut self, problem: &Problem) {
        if !self.reports.has_enough_warnings() {
            self.reports.warnings.push(self.diagnostic(Severity::Warning, problem));
        }
    }

    fn diagnostic(&self, severity: Severity, problem: &Problem) -> Diagnostic {
        let origin = match problem.culprit() {
            Culprit::Statement => self.input.origin(),
            Culprit::Slice(addresses) => self.input.origin_at(addresses.clone()),
            Culprit::Elsewhere(origin) => origin.clone(),
        };
        let is_placed = origin.span.end > 0;
        Diagnostic {
            severity,
            message: problem.message().into(),
            help: problem.help().map(Into::into),
            path: origin.frame.text.path().into(),
            line: is_placed.then(|| origin.line()),
            span: is_placed.then(|| origin.in_main_source()),
            shown: render(severity, problem, &origin),
        }
    }
}
