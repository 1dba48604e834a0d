//! Errors and warnings, each shown with its line, a caret and the chain of macros and includes.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use annotate_snippets::{AnnotationKind, Group, Level, Snippet};

use crate::analysis::Severity;
use crate::spec::rendered;

/// How many callers are shown at each end of a long chain.
const CHAIN_ENDS: usize = 4;

/// Source text: a file, or a macro body with its arguments filled in.
pub struct Text {
    pub content: Cow<'static, str>,
    pub provenance: Provenance,
}

pub enum Provenance {
    File(PathBuf),
    /// Line for line the text of `of` from `start` on.
    Expansion {
        of: Rc<Text>,
        start: usize,
    },
}

impl Text {
    pub fn path(&self) -> &Path {
        match &self.provenance {
            Provenance::File(path) => path,
            Provenance::Expansion { of, .. } => of.path(),
        }
    }

    fn line_number(&self, at: usize) -> usize {
        let before = memchr::memchr_iter(b'\n', &self.content.as_bytes()[..at]).count();
        match &self.provenance {
            Provenance::File(_) => before + 1,
            Provenance::Expansion { of, start } => before + of.line_number(*start),
        }
    }
}

/// A text being read, and the statement that asked for it.
pub struct Frame {
    pub text: Rc<Text>,
    pub caller: Option<(Origin, Entry)>,
}

impl Frame {
    pub fn of_file(path: PathBuf, content: Cow<'static, str>, caller: Option<Origin>) -> Rc<Frame> {
        let text = Rc::new(Text { content, provenance: Provenance::File(path) });
        Rc::new(Frame { text, caller: caller.map(|origin| (origin, Entry::Include)) })
    }
}

#[derive(Clone)]
pub enum Entry {
    Macro(Rc<str>),
    Include,
}

/// A place in the source.
#[derive(Clone)]
pub struct Origin {
    pub frame: Rc<Frame>,
    pub span: Range<usize>,
}

impl Origin {
    /// The part `inner` of this place, or all of it if there is no such part.
    pub fn narrowed(&self, inner: Range<usize>) -> Origin {
        let span = self.span.start + inner.start..self.span.start + inner.end;
        let fits = span.end <= self.span.end && self.frame.text.content.get(span.clone()).is_some();
        Origin { frame: self.frame.clone(), span: if fits { span } else { self.span.clone() } }
    }

    pub fn line(&self) -> usize {
        self.frame.text.line_number(self.span.start)
    }

    /// Such as `kernel.s:12`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.frame.text.path().display(), self.line())
    }

    /// For what a macro gave, the statement that used the macro.
    pub fn in_main_source(&self) -> Range<usize> {
        let mut origin = self;
        while let Some((caller, _)) = &origin.frame.caller {
            origin = caller;
        }
        let (mut text, mut span) = (&origin.frame.text, origin.span.clone());
        while let Provenance::Expansion { of, start } = &text.provenance {
            (text, span) = (of, *start..*start);
        }
        span
    }

    fn snippet(&self) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        let text = &self.frame.text;
        let start = text.content[..self.span.start].rfind('\n').map_or(0, |at| at + 1);
        let line = text.content[start..].lines().next().unwrap_or("");
        let column = |at: usize| (at - start).min(line.len());
        Snippet::source(line)
            .line_start(text.line_number(start))
            .path(text.path().to_string_lossy().into_owned())
            .annotation(
                AnnotationKind::Primary.span(column(self.span.start)..column(self.span.end)),
            )
    }
}

pub type Outcome<T = ()> = Result<T, Problem>;

/// Why a statement failed. It is boxed, since every statement returns an [`Outcome`].
pub struct Problem(Box<Details>);

struct Details {
    message: String,
    culprit: Culprit,
    fatal: bool,
    /// Another line that has a part in it, and what that part is.
    note: Option<(&'static str, Origin)>,
    help: Option<String>,
}

pub enum Culprit {
    /// The whole of the statement being read.
    Statement,
    /// The memory addresses of a slice of that statement.
    Slice(Range<usize>),
    Elsewhere(Origin),
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Problem {
        let message = message.into();
        Problem(Box::new(Details {
            message,
            culprit: Culprit::Statement,
            fatal: false,
            note: None,
            help: None,
        }))
    }

    /// Puts the caret under `slice`, a part of the statement being read.
    pub fn at(slice: &str, message: impl Into<String>) -> Problem {
        let mut problem = Problem::new(message);
        let start = slice.as_ptr().addr();
        problem.0.culprit = Culprit::Slice(start..start + slice.len());
        problem
    }

    pub fn from(origin: &Origin, message: impl Into<String>) -> Problem {
        let mut problem = Problem::new(message);
        problem.0.culprit = Culprit::Elsewhere(origin.clone());
        problem
    }

    /// Marks a passed limit, after which nothing more is read.
    pub fn fatal(mut self) -> Problem {
        self.0.fatal = true;
        self
    }

    pub fn with_note(mut self, note: &'static str, origin: Origin) -> Problem {
        self.0.note = Some((note, origin));
        self
    }

    pub fn with_help(mut self, help: String) -> Problem {
        self.0.help = Some(help);
        self
    }

    pub fn is_fatal(&self) -> bool {
        self.0.fatal
    }

    pub fn culprit(&self) -> &Culprit {
        &self.0.culprit
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

/// An `origin` that is empty at the start of its file stands for the whole file.
pub fn render(severity: Severity, problem: &Problem, origin: &Origin) -> String {
    let level = if severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut groups = vec![match origin.span.end {
        0 => Group::with_title(level.primary_title(format!(
            "{}: {}",
            origin.frame.text.path().display(),
            problem.message()
        ))),
        _ => level.primary_title(problem.message()).element(origin.snippet()),
    }];
    let first = origin.frame.caller.as_ref();
    let chain: Vec<_> =
        std::iter::successors(first, |(origin, _)| origin.frame.caller.as_ref()).collect();
    let hidden = CHAIN_ENDS..chain.len().saturating_sub(CHAIN_ENDS);
    for (depth, (caller, entry)) in chain.into_iter().enumerate() {
        if !hidden.contains(&depth) {
            let note = match entry {
                Entry::Macro(name) => format!("in macro `{name}`, used here"),
                Entry::Include => "included here".to_owned(),
            };
            groups.push(Level::NOTE.primary_title(note).element(caller.snippet()));
        } else if depth == hidden.start {
            let note = format!("{} more levels are not shown", hidden.len());
            groups.push(Group::with_title(Level::NOTE.primary_title(note)));
        }
    }
    if let Some((note, origin)) = &problem.0.note {
        groups.push(Level::NOTE.primary_title(*note).element(origin.snippet()));
    }
    groups.extend(problem.help().map(|help| Group::with_title(Level::HELP.primary_title(help))));
    rendered(&groups)
}
