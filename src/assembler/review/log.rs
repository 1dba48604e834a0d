//! The line that each instruction came from. Most sources need none of them, so they are kept in brief.

use std::rc::Rc;

use crate::assembler::diagnostic::{Frame, Origin};
use crate::assembler::section::SectionId;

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

/// A line that follows another one closely, in the same text and the same section.
struct NextLine {
    /// How much further on it is in the text and in the section.
    text: u16,
    code: u16,
    len: u8,
    is_open: bool,
}

/// Where an instruction is.
#[derive(Clone, Copy, Default)]
pub struct Spot {
    /// In the text.
    pub start: usize,
    pub len: usize,
    pub section: SectionId,
    pub offset: u32,
    pub number: u32,
    pub inserted: Option<u8>,
    pub is_open: bool,
}

#[derive(Default)]
pub struct LineLog {
    /// The lines that follow no other, each with how many `nexts` come before it.
    firsts: Vec<(Line, usize)>,
    nexts: Vec<NextLine>,
    last: Spot,
}

impl LineLog {
    pub fn len(&self) -> usize {
        self.firsts.len() + self.nexts.len()
    }

    #[inline(always)]
    pub fn push(&mut self, frame: &Rc<Frame>, spot: Spot) {
        let Spot { start, len, section, offset, number, inserted, is_open } = spot;
        let last = std::mem::replace(&mut self.last, spot);
        if self.firsts.last().is_some_and(|(first, _)| Rc::ptr_eq(&first.frame, frame))
            && (section, number, inserted) == (last.section, last.number.wrapping_add(1), None)
            && let Ok(text) = start.wrapping_sub(last.start).try_into()
            && let Ok(code) = offset.wrapping_sub(last.offset).try_into()
            && let Ok(len) = len.try_into()
        {
            return self.nexts.push(NextLine { text, code, len, is_open });
        }
        let (frame, len) = (frame.clone(), len.min(u16::MAX.into()) as u16);
        let line = Line { frame, start, len, section, offset, number, inserted, is_open };
        self.firsts.push((line, self.nexts.len()));
    }

    /// In the order of the source.
    pub fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::with_capacity(self.len());
        for (at, (first, before)) in self.firsts.iter().enumerate() {
            let end = self.firsts.get(at + 1).map_or(self.nexts.len(), |(_, before)| *before);
            let mut line = Line { frame: first.frame.clone(), ..*first };
            for &NextLine { text, code, len, is_open } in &self.nexts[*before..end] {
                let next = Line {
                    frame: line.frame.clone(),
                    start: line.start + usize::from(text),
                    len: len.into(),
                    offset: line.offset.wrapping_add(code.into()),
                    number: line.number.wrapping_add(1),
                    inserted: None,
                    is_open,
                    ..line
                };
                lines.push(std::mem::replace(&mut line, next));
            }
            lines.push(line);
        }
        lines
    }
}
