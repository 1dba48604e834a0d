//! Spec errors, and the places they point at.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::Source;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Span {
    pub source: usize,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub message: String,
    pub span: Span,
    notes: Vec<(Span, &'static str)>,
}

pub type Result<T> = std::result::Result<T, Diagnostic>;

impl Span {
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { message: message.into(), span: self, notes: Vec::new() }
    }
}

impl Diagnostic {
    /// Adds a second place that helps to explain the error.
    pub fn note(mut self, span: Span, label: &'static str) -> Diagnostic {
        if span != self.span
            && self.notes.len() < 6
            && self.notes.iter().all(|(seen, _)| *seen != span)
        {
            self.notes.push((span, label));
        }
        self
    }

    fn render(&self, sources: &[Source]) -> String {
        let Some(source) = sources.get(self.span.source) else {
            return format!("error: {}", self.message);
        };
        let snippet =
            |source: &'_ Source| Snippet::source(source.text.clone()).path(source.name.clone());
        let primary = snippet(source)
            .annotation(AnnotationKind::Primary.span(self.span.start..self.span.end));
        let notes = self.notes.iter().map(|(span, label)| {
            snippet(&sources[span.source])
                .annotation(AnnotationKind::Context.span(span.start..span.end).label(*label))
        });
        rendered(&[Level::ERROR.primary_title(&self.message).element(primary).elements(notes)])
    }
}

/// A message with its source lines, as text that is safe to print.
pub fn rendered(groups: &[Group]) -> String {
    // The renderer hides only the first 32 control characters, and a terminal obeys some of the others.
    Renderer::plain().render(groups).replace(|c| matches!(c, '\u{80}'..='\u{9f}'), "\u{fffd}")
}

/// Why a spec does not compile: its first errors, each with its source line.
#[derive(Debug)]
pub struct SpecError(String);

impl SpecError {
    const SHOWN: usize = 12;

    pub(super) fn new(errors: &[Diagnostic], sources: &[Source]) -> SpecError {
        let mut shown: Vec<&Diagnostic> = Vec::new();
        for error in errors {
            // A fault in a class or family comes back for every form that uses it.
            if shown.len() < Self::SHOWN && shown.iter().all(|seen| seen.span != error.span) {
                shown.push(error);
            }
        }
        SpecError(shown.iter().map(|error| error.render(sources)).collect::<Vec<_>>().join("\n\n"))
    }
}

impl fmt::Display for SpecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SpecError {}

/// `; did you mean `x`?` if one of `known` is close to `name`, otherwise nothing.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // The search would take nearly all of a fuzzer's time.
    if name.len() > 100 || cfg!(fuzzing) {
        return String::new();
    }
    let name = name.to_ascii_lowercase();
    let distance = |other: &str| strsim::damerau_levenshtein(&name, &other.to_ascii_lowercase());
    let nearest = known
        .into_iter()
        .map(|other| (distance(other), other))
        // Of two that are as near, the one with the same letters is the likelier.
        .min_by_key(|(distance, other)| (*distance, !other.chars().all(|c| name.contains(c))));
    match nearest {
        Some((distance, other)) if distance <= name.len().div_ceil(3) => {
            format!("; did you mean `{other}`?")
        }
        _ => String::new(),
    }
}
