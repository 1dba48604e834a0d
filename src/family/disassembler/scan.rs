//! Looks at code without printing it: where instructions start, and where branches lead.

use std::ops::Range;

use super::Disassembler;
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

    /// The length of what stands at `offset`.
    fn skim(&mut self, code: &[u8], offset: usize) -> usize {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        self.printer.skimming = true;
        let step = self.print(code, offset, 0, &mut text);
        self.printer.skimming = false;
        self.scratch = text;
        step.len
    }

    /// The first instruction at or after `offset`, found by decoding from a little earlier, though not
    /// from before `anchor`, where one is known to start. In odd code it can be wrong.
    pub fn resynchronise(&mut self, code: &[u8], anchor: usize, offset: usize) -> usize {
        if self.has_fixed_length() {
            return self.align_up(offset);
        }
        let mut at = self.align_up(anchor.max(offset.saturating_sub(LEAD_IN)));
        while at < offset.min(code.len()) {
            at += self.skim(code, at);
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
            offset.checked_sub(back).is_some_and(|start| self.skim(code, start) > back)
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
        let (tables, syntax, sieve) = (self.tables, self.syntax, self.tables.label_sieve());
        let mut targets = Vec::new();
        let (mut start, step) = (self.align_up(range.start), self.alignment());
        while start < range.end {
            if self.family == Family::Itanium {
                for offset in
                    [start, start + 6, start + 12].into_iter().filter(|&offset| offset < code.len())
                {
                    let (word, address) = itanium::word(code, offset, base);
                    if let Some(form) = tables.labelled_form(&word, syntax) {
                        targets.extend(tables.label(form.items, &word, address, syntax));
                    }
                }
            } else if sieve(&code[start..])
                && let (word, address) = self.word(code, start, base)
                && let Some(form) = tables.labelled_form(&word, syntax)
                && let Some(target) = tables.label(form.items, &word, address, syntax)
                && self.starts_instruction(code, start, &anchor)
            {
                targets.push(target);
            }
            start += step;
        }
        targets
    }
}
