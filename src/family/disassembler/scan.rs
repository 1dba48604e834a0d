//! Looks at code without printing it: where instructions start, and where branches lead.

use std::ops::Range;

use super::Disassembler;
use crate::codec::Sieve;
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
    #[inline]
    fn skim(&mut self, code: &[u8], offset: usize) -> usize {
        let (word, rest) = (self.word(code, offset, 0).0, code.len() - offset);
        let len = self.printer.measure(&word).filter(|&len| len <= rest);
        len.unwrap_or(self.alignment().min(rest))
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

    /// Whether what looks like an instruction is one, and not the rest of an earlier one. `known` is
    /// where one was last found to start, and moves on.
    #[inline]
    fn starts_instruction(
        &mut self,
        code: &[u8],
        offset: usize,
        known: &mut usize,
        anchor: impl Fn(usize) -> usize,
    ) -> bool {
        let granule = self.alignment();
        let overhang = MAX_OVERHANG.min((self.tables.header.longest as usize).saturating_sub(1));
        let covers = |back: usize| {
            offset.checked_sub(back).is_some_and(|start| self.skim(code, start) > back)
        };
        if !(granule..=overhang).step_by(granule).any(covers) {
            *known = offset;
            return true;
        }
        *known = self.resynchronise(code, anchor(offset).max(*known), offset);
        *known == offset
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
        let sieve = self.sieve.take().unwrap_or_else(|| Sieve::new(&self.tables));
        let mut targets = Vec::new();
        if self.family == Family::Itanium {
            let first = self.align_up(range.start);
            let (bundles, _) = code.get(first..).unwrap_or_default().as_chunks();
            for (start, bundle) in (first..range.end).step_by(itanium::BUNDLE_LEN).zip(bundles) {
                itanium::for_each_word(bundle, |word| {
                    if sieve.passes(word.0[0], word.0[3]) {
                        targets.extend(self.printer.label(&word, base.wrapping_add(start as u64)));
                    }
                });
            }
        } else {
            let (mut start, step, mut known) = (self.align_up(range.start), self.alignment(), 0);
            while let Some(found) = sieve.find(code, start..range.end, step, self.context) {
                let (word, address) = self.word(code, found, base);
                if let Some(target) = self.printer.label(&word, address)
                    && (self.has_fixed_length()
                        || self.starts_instruction(code, found, &mut known, &anchor))
                {
                    targets.push(target);
                }
                start = known.max(found + step);
            }
        }
        self.sieve = Some(sieve);
        targets
    }
}
