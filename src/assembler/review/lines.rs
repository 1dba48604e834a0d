//! Remembers the line that each instruction came from, and makes the changes that the last review asked for.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::log::{Line, LineLog, Spot};
use super::originals::Original;
use crate::analysis::Figure;
use crate::assembler::diagnostic::{Origin, Outcome};
use crate::assembler::{Assembler, Format, limits};

/// What is changed at one instruction of the source.
#[derive(Clone, Default)]
pub struct Amendment {
    pub before: Vec<String>,
    pub follows_stop: bool,
    pub is_dropped: bool,
    /// The first uniform register of the descriptor that its access is to use.
    pub descriptor: Option<u16>,
}

#[derive(Default)]
pub struct Amendments {
    /// By the instruction's number.
    pub lines: BTreeMap<u32, Amendment>,
    /// By what declares them: a cubin's code section, or an AMD kernel.
    pub figures: BTreeMap<String, BTreeMap<Figure, u64>>,
}

impl Amendments {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.figures.is_empty()
    }

    pub fn figure(&self, owner: &str, figure: Figure) -> Option<u64> {
        self.figures.get(owner)?.get(&figure).copied()
    }
}

/// What the review needs to know of a source.
#[derive(Default)]
pub struct Ledger {
    pub amendments: Amendments,
    /// By name.
    pub originals: FxHashMap<String, Original>,
    pub log: LineLog,
    /// Whether there were too many lines to keep.
    pub is_cut: bool,
    next: u32,
    /// The number of the last instruction whose inserted lines are in place.
    served: Option<u32>,
    /// Where each owner of figures states them.
    pub declarations: FxHashMap<String, Origin>,
}

impl Assembler<'_> {
    /// Notes that the statement being read has an instruction at `offset` of the current section.
    #[inline(always)]
    fn note_line(&mut self, offset: usize, is_open: bool, inserted: Option<u8>) {
        let (ledger, span) = (&mut self.ledger, &self.input.current.span);
        if ledger.log.len() >= limits::REVIEWED && self.format != Format::Described {
            ledger.is_cut = true;
            return;
        }
        let (section, offset, number) = (self.sections.current, offset as u32, ledger.next);
        let spot =
            Spot { start: span.start, len: span.len(), section, offset, number, inserted, is_open };
        ledger.log.push(&self.input.frame, spot);
    }

    /// Notes the source's next instruction, which `text` spells, at `offset` of the current section.
    #[inline(always)]
    pub(in crate::assembler) fn note_instruction(&mut self, offset: usize, text: &[u8]) {
        self.note_line(offset, self.family.framing().has_control && !text.starts_with(b"["), None);
        self.ledger.next = self.ledger.next.wrapping_add(1);
    }

    /// Where each instruction of the source is, in the result and in the main source.
    pub(in crate::assembler) fn placements(&self) -> Vec<(u64, usize)> {
        let lines = self.ledger.log.lines();
        let own = lines.iter().filter(|line| line.inserted.is_none());
        let offset = |line: &Line| self.sections[line.section].file_offset + u64::from(line.offset);
        own.map(|line| (offset(line), line.origin().in_main_source().start)).collect()
    }

    /// What is to change at the source's next instruction.
    #[inline]
    pub(in crate::assembler) fn next_amendment(&self) -> Option<&Amendment> {
        self.ledger.amendments.lines.get(&self.ledger.next)
    }

    /// Appends the lines that are to come before the source's next instruction, unless that has been done.
    pub(in crate::assembler) fn insert_lines(&mut self) -> Outcome {
        let before =
            self.next_amendment().map(|amendment| amendment.before.clone()).unwrap_or_default();
        if before.is_empty()
            || self.ledger.served.replace(self.ledger.next) == Some(self.ledger.next)
        {
            return Ok(());
        }
        for (text, place) in before.iter().zip(0..=u8::MAX) {
            let offset = self.sections.active().bytes.len();
            self.note_line(offset, self.family.framing().has_control, Some(place));
            self.instruction(text)?;
        }
        Ok(())
    }

    /// Appends an instruction of the source, as amended.
    pub(in crate::assembler) fn source_instruction(&mut self, text: &str) -> Outcome {
        self.insert_lines()?;
        let (is_dropped, descriptor) = self
            .next_amendment()
            .map_or((false, None), |found| (found.is_dropped, found.descriptor));
        if is_dropped {
            self.ledger.next += 1;
            return Ok(());
        }
        let offset = self.sections.active().bytes.len();
        self.note_instruction(offset, text.as_bytes());
        match descriptor.and_then(|register| Some((register, text.rsplit_once('[')?))) {
            Some((register, (head, address))) => {
                self.instruction(&format!("{head}desc(UR{register})[{address}"))
            }
            None => self.instruction(text),
        }
    }
}
