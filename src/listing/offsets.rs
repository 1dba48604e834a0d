//! A set of offsets in a section, as a bit for each multiple of their common alignment.

use std::ops::Range;

#[derive(Default)]
pub struct Offsets {
    bits: Vec<u64>,
    /// The logarithm of the alignment.
    shift: u32,
}

impl Offsets {
    pub const NONE: Offsets = Offsets { bits: Vec::new(), shift: 0 };

    pub fn new(offsets: impl Iterator<Item = usize> + Clone) -> Offsets {
        let (all, end) = offsets
            .clone()
            .fold((1 << 16, 0), |(all, end), offset| (all | offset, offset.max(end)));
        let shift = usize::trailing_zeros(all);
        let mut bits = vec![0; (end >> shift) / 64 + 1];
        offsets
            .map(|offset| offset >> shift)
            .for_each(|index| bits[index / 64] |= 1 << (index % 64));
        Offsets { bits, shift }
    }

    #[inline(always)]
    pub fn has(&self, offset: usize) -> bool {
        let index = offset >> self.shift;
        index << self.shift == offset
            && self.bits.get(index / 64).is_some_and(|bits| bits >> (index % 64) & 1 == 1)
    }

    pub fn are_multiples_of(&self, alignment: usize) -> bool {
        (1usize << self.shift).is_multiple_of(alignment)
    }

    pub fn remove(&mut self, offset: usize) {
        if self.has(offset) {
            let index = offset >> self.shift;
            self.bits[index / 64] ^= 1 << (index % 64);
        }
    }

    #[inline(always)]
    pub fn first(&self, range: Range<usize>) -> Option<usize> {
        let start = (range.start + (1 << self.shift) - 1) >> self.shift;
        let mut limb = start / 64;
        let mut bits = self.bits.get(limb)? & u64::MAX << (start % 64);
        while bits == 0 {
            limb += 1;
            bits = *self.bits.get(limb).filter(|_| (64 * limb) << self.shift < range.end)?;
        }
        let offset = (64 * limb + bits.trailing_zeros() as usize) << self.shift;
        (offset < range.end).then_some(offset)
    }
}
