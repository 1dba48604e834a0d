//! Looks at code without printing it: where instructions start, and where branches lead.

use std::ops::Range;

use super::Disassembler;
use crate::codec::Sieve;
use crate::family::itanium::{BUNDLE_LEN, Bundle, SLOT_BITS};

/// A decoder that starts at a wrong place falls into step within a few instructions.
const LEAD_IN: usize = 96;
/// How far into an instruction its immediates can lie, which are what may look like a branch.
const MAX_OVERHANG: usize = 10;

impl Disassembler<'_> {
    /// Instructions, or bundles, start only at multiples of this.
    pub fn alignment(&self) -> usize {
        if self.framing.has_bundles { BUNDLE_LEN } else { self.tables.header.granule as usize }
    }

    pub fn align_down(&self, offset: usize) -> usize {
        offset - offset % self.alignment()
    }

    pub fn align_up(&self, offset: usize) -> usize {
        offset.next_multiple_of(self.alignment())
    }

    /// The length of what stands at `offset`.
    #[inline(never)]
    fn skim(&mut self, code: &[u8], offset: usize) -> usize {
        let (word, rest) = (self.word(code, offset, 0).0, code.len() - offset);
        let len = self.printer.measure(&word).map(|found| found.len);
        len.filter(|&len| len <= rest).unwrap_or(self.alignment().min(rest))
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
        let mut back = granule;
        while back <= overhang.min(offset) && self.skim(code, offset - back) <= back {
            back += granule;
        }
        if back > overhang.min(offset) {
            *known = offset;
            return true;
        }
        *known = self.resynchronise(code, anchor(offset).max(*known), offset);
        *known == offset
    }

    fn has_fixed_length(&self) -> bool {
        self.framing.has_control || self.framing.has_bundles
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
        let has_bundles = self.framing.has_bundles;
        let sieve = self
            .sieve
            .take()
            .unwrap_or_else(|| Sieve::new(&self.tables, has_bundles.then_some(SLOT_BITS)));
        let (offsets, mut targets) = (self.align_up(range.start)..range.end, Vec::new());
        if has_bundles {
            for place in sieved_slots(&sieve, code, offsets) {
                let start = place - place % BUNDLE_LEN;
                let word =
                    Bundle::read(&code[start..]).map(|bundle| bundle.word(place % BUNDLE_LEN));
                let address = base.wrapping_add(start as u64);
                targets.extend(word.and_then(|word| self.printer.label(&word, address)));
            }
        } else {
            let mut known = 0;
            for offset in sieve.find(code, offsets, self.alignment()) {
                let (word, address) = self.word(code, offset, base);
                if offset >= known
                    && let Some(target) = self.printer.label(&word, address)
                    && (self.has_fixed_length()
                        || self.starts_instruction(code, offset, &mut known, &anchor))
                {
                    targets.push(target);
                }
            }
        }
        self.sieve = Some(sieve);
        targets
    }
}

/// The slots that may have a label in the bundles at `offsets`, each as its bundle's offset plus its number.
#[inline(never)]
fn sieved_slots(sieve: &Sieve, code: &[u8], offsets: Range<usize>) -> Vec<usize> {
    let (bundles, _) = code.get(offsets.start..).unwrap_or_default().as_chunks::<BUNDLE_LEN>();
    let bundles = &bundles[..bundles.len().min(offsets.len().div_ceil(BUNDLE_LEN))];
    let (mut found, mut count) = (vec![0; 3 * bundles.len()], 0);
    for (index, bundle) in bundles.iter().filter_map(|bytes| Bundle::read(bytes)).enumerate() {
        // Which of them pass can't be predicted, so all are written.
        for slot in 0..3 {
            found[count] = offsets.start + BUNDLE_LEN * index + slot;
            count += usize::from(
                sieve.passes(bundle.slot(slot) as u64, bundle.template().unit(slot) as u8),
            );
        }
    }
    found.truncate(count);
    found
}
