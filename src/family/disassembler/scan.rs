//! Looks at code without printing it: where instructions start, and where branches lead.

use std::ops::Range;

use super::{Disassembler, Step};
use crate::family::{Family, itanium};
use crate::spec::Word;

/// A decoder that starts at a wrong place falls into step within a few instructions.
const LEAD_IN: usize = 32;

impl Disassembler<'_> {
    /// Instructions, or bundles, start only at multiples of this.
    fn alignment(&self) -> usize {
        if self.family == Family::Itanium {
            itanium::BUNDLE_LEN
        } else {
            self.tables.header.granule as usize
        }
    }

    pub fn align_down(&self, offset: usize) -> usize {
        offset - offset % self.alignment()
    }

    pub fn align_up(&self, offset: usize) -> usize {
        offset.next_multiple_of(self.alignment())
    }

    #[inline]
    fn word_at(&self, code: &[u8], offset: usize) -> Word {
        if self.family == Family::Itanium {
            itanium::word(code, offset, 0).0
        } else {
            self.word(code, offset, 0).0
        }
    }

    pub fn form(&self, code: &[u8], offset: usize) -> Option<u32> {
        self.tables.form(&self.word_at(code, offset), self.syntax)
    }

    fn skim(&mut self, code: &[u8], offset: usize, base: u64) -> Step {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        self.printer.skimming = true;
        let step = self.print(code, offset, base, &mut text);
        self.printer.skimming = false;
        self.scratch = text;
        step
    }

    /// The first instruction at or after `offset`, found by decoding from a little earlier, though not
    /// from before `anchor`, where one is known to start. In odd code it can be wrong.
    pub fn resynchronise(&mut self, code: &[u8], anchor: usize, offset: usize) -> usize {
        if matches!(self.family, Family::Nvidia | Family::Itanium) {
            return self.align_up(offset);
        }
        let mut at = self.align_up(anchor.max(offset.saturating_sub(LEAD_IN)));
        while at < offset.min(code.len()) {
            at += self.skim(code, at, 0).len;
        }
        at
    }

    /// The addresses that the branches starting in `range` lead to. `anchor` gives, for an offset, an
    /// earlier one where an instruction is known to start.
    ///
    /// Every place that could hold an instruction is tried, which a glance at its opcode mostly settles.
    /// That is quicker than finding each instruction's length, and needs no earlier code.
    pub fn branch_targets(
        &mut self,
        code: &[u8],
        range: Range<usize>,
        base: u64,
        anchor: impl Fn(usize) -> usize,
    ) -> Vec<u64> {
        let slots: &[usize] = if self.family == Family::Itanium { &[0, 6, 12] } else { &[0] };
        let mut targets = Vec::new();
        for start in (self.align_up(range.start)..range.end).step_by(self.alignment()) {
            for offset in
                slots.iter().map(|slot| start + slot).filter(|&offset| offset < code.len())
            {
                if self.tables.may_hold_label(&self.word_at(code, offset))
                    && let Some(branch) = self.skim(code, offset, base).branch
                    && self.resynchronise(code, anchor(start), start) == start
                {
                    targets.push(branch.address);
                }
            }
        }
        targets
    }
}
