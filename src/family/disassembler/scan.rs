//! Looks at code without printing it: where instructions start, and where branches lead.

use std::ops::Range;

use super::{Disassembler, Step};
use crate::family::{Family, itanium};

/// A decoder that starts at a wrong place falls into step within a few instructions.
const LEAD_IN: usize = 96;
/// How far into an instruction its immediates can lie, which are what may look like a branch.
const MAX_OVERHANG: usize = 10;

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
        if self.has_fixed_length() {
            return self.align_up(offset);
        }
        let mut at = self.align_up(anchor.max(offset.saturating_sub(LEAD_IN)));
        while at < offset.min(code.len()) {
            at += self.skim(code, at, 0).len;
        }
        at
    }

    /// Whether what looks like an instruction is one, and not the rest of an earlier one.
    fn starts_instruction(
        &mut self,
        code: &[u8],
        offset: usize,
        anchor: impl Fn(usize) -> usize,
    ) -> bool {
        if self.has_fixed_length() {
            return true;
        }
        let granule = self.alignment();
        let covers = |back: usize| {
            offset.checked_sub(back).is_some_and(|start| self.skim(code, start, 0).len > back)
        };
        !(granule..=MAX_OVERHANG).step_by(granule).any(covers)
            || self.resynchronise(code, anchor(offset), offset) == offset
    }

    fn has_fixed_length(&self) -> bool {
        matches!(self.family, Family::Nvidia | Family::Itanium)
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
        let (first, step) = (self.align_up(range.start), self.alignment());
        let (mut candidates, sieve) = (Vec::new(), self.tables.label_sieve());
        let mut start = first;
        while start < range.end {
            if self.family == Family::Itanium {
                let slots = [start, start + 6, start + 12]
                    .into_iter()
                    .filter(|&offset| offset < code.len());
                candidates.extend(slots.filter(|&offset| {
                    self.tables.may_hold_label(&itanium::word(code, offset, 0).0, self.syntax)
                }));
            } else if sieve(&code[start..])
                && self.tables.may_hold_label(&self.word(code, start, 0).0, self.syntax)
            {
                candidates.push(start);
            }
            start += step;
        }
        let target = |offset: usize| {
            let branch = self.skim(code, offset, base).branch?;
            self.starts_instruction(code, offset, &anchor).then_some(branch.address)
        };
        candidates.into_iter().filter_map(target).collect()
    }
}
