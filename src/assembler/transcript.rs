//! What an editor needs to know of a run: where each message belongs, and where each instruction went.

use std::ops::Range;

use super::Assembler;
use super::diagnostic::{Origin, Problem, Provenance};

/// Its places are offsets in the main source.
#[derive(Default)]
pub struct Transcript {
    pub marks: Vec<Mark>,
    /// Each instruction's offset in the result, and its place. They are in the order of the source.
    pub instructions: Vec<(u64, usize)>,
}

/// An error or a warning.
#[derive(PartialEq)]
pub struct Mark {
    pub is_error: bool,
    /// Empty at the start for one about the whole source.
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

/// For what a macro gave, the statement that used the macro.
fn in_main_source(mut origin: &Origin) -> Range<usize> {
    while let Some((caller, _)) = &origin.frame.caller {
        origin = caller;
    }
    let (mut text, mut span) = (&origin.frame.text, origin.span.clone());
    while let Provenance::Expansion { of, start } = &text.provenance {
        (text, span) = (of, *start..*start);
    }
    span
}

impl Assembler<'_> {
    pub(super) fn transcribe_problem(&self, is_error: bool, problem: &Problem, origin: &Origin) {
        let Some(mut transcript) = self.options.transcript.map(|own| own.borrow_mut()) else {
            return;
        };
        let (message, help) = (problem.message().into(), problem.help().map(Into::into));
        let mark = Mark { is_error, span: in_main_source(origin), message, help };
        if !transcript.marks.contains(&mark) {
            transcript.marks.push(mark);
        }
    }

    pub(super) fn transcribe_instructions(&self) {
        let Some(transcript) = self.options.transcript else { return };
        let own = self.lines.all.iter().filter(|line| line.inserted.is_none());
        let placed = own.map(|line| {
            let offset = self.sections[line.section].file_offset + u64::from(line.offset);
            (offset, in_main_source(&line.origin()).start)
        });
        transcript.borrow_mut().instructions = placed.collect();
    }
}
