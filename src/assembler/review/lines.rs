//! Remembers the line that each instruction came from, and makes the changes that the last review asked for.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::originals::Original;
use crate::analysis::Figure;
use crate::assembler::diagnostic::{Frame, Origin, Outcome};
use crate::assembler::section::SectionId;
use crate::assembler::{Assembler, Format, limits};

/// An instruction of the result.
pub struct Line {
    frame: Rc<Frame>,
    start: usize,
    len: u16,
    pub section: SectionId,
    pub offset: u32,
    /// Counts the source's instructions. An inserted one has the number of the next.
    pub number: u32,
    /// Its place among the lines that were inserted there.
    pub inserted: Option<u8>,
    /// Whether it is SASS without a control code.
    pub is_open: bool,
}

impl Line {
    pub fn origin(&self) -> Origin {
        Origin { frame: self.frame.clone(), span: self.start..self.start + usize::from(self.len) }
    }

    pub fn text(&self) -> &str {
        self.frame.text.content.get(self.origin().span).unwrap_or("")
    }
}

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
    pub lines: Vec<Line>,
    /// Whether nothing will read those of a new file.
    pub is_unread: bool,
    /// Whether there were too many to keep.
    pub is_cut: bool,
    next: u32,
    /// The number of the last instruction whose inserted lines are in place.
    served: Option<u32>,
    /// Where each owner of figures states them.
    pub declarations: FxHashMap<String, Origin>,
}

impl Assembler<'_> {
    /// Notes that the statement being read has an instruction at `offset` of the current section.
    #[inline]
    fn note_line(&mut self, offset: usize, is_open: bool, inserted: Option<u8>) {
        let (ledger, span) = (&mut self.ledger, &self.input.current.span);
        let most = if ledger.is_unread { 0 } else { limits::REVIEWED };
        if ledger.lines.len() >= most && self.format != Format::Described {
            ledger.is_cut = true;
            return;
        }
        ledger.lines.push(Line {
            frame: self.input.frame.clone(),
            start: span.start,
            len: span.len().min(u16::MAX.into()) as u16,
            section: self.sections.current,
            offset: offset as u32,
            number: ledger.next,
            inserted,
            is_open,
        });
    }

    /// Notes the source's next instruction, which `text` spells, at `offset` of the current section.
    #[inline]
    pub(in crate::assembler) fn note_instruction(&mut self, offset: usize, text: &str) {
        self.note_line(offset, self.family.framing().has_control && !text.starts_with('['), None);
        self.ledger.next = self.ledger.next.wrapping_add(1);
    }

    /// Where each instruction of the source is, in the result and in the main source.
    pub(in crate::assembler) fn placements(&self) -> Vec<(u64, usize)> {
        let own = self.ledger.lines.iter().filter(|line| line.inserted.is_none());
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
        self.note_instruction(offset, text);
        match descriptor.and_then(|register| Some((register, text.rsplit_once('[')?))) {
            Some((register, (head, address))) => {
                self.instruction(&format!("{head}desc(UR{register})[{address}"))
            }
            None => self.instruction(text),
        }
    }
}
