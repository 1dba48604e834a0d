//! A set of offsets in a section, as a bit for each multiple of their common alignment.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::threads::lock;

#[derive(Default)]
pub struct Offsets {
    bits: Vec<u64>,
    /// The logarithm of the alignment.
    shift: u32,
}

/// A set that several threads add to.
pub struct SharedOffsets {
    bits: Vec<AtomicU64>,
    shift: u32,
    /// Those that are not aligned, which real code has none of.
    odd: Mutex<Vec<usize>>,
}

impl SharedOffsets {
    /// For offsets up to `last`, which are usually multiples of `alignment`.
    pub fn new(last: usize, alignment: usize) -> SharedOffsets {
        let shift = alignment.trailing_zeros();
        SharedOffsets {
            bits: bytemuck::zeroed_vec((last >> shift) / 64 + 1),
            shift,
            odd: Mutex::default(),
        }
    }

    #[inline]
    pub fn insert(&self, offset: usize) {
        let index = offset >> self.shift;
        if index << self.shift == offset {
            self.bits[index / 64].fetch_or(1 << (index % 64), Ordering::Relaxed);
        } else {
            lock(&self.odd).push(offset);
        }
    }

    pub fn finish(self) -> Offsets {
        let bits = self.bits.into_iter().map(AtomicU64::into_inner).collect();
        let (aligned, odd) = (Offsets { bits, shift: self.shift }, lock(&self.odd));
        if odd.is_empty() {
            return aligned;
        }
        let finer = SharedOffsets::new((64 * aligned.bits.len()) << aligned.shift, 1);
        let from = |start: usize| aligned.first(start..usize::MAX);
        let aligned = std::iter::successors(from(0), |offset| from(offset + 1));
        aligned.chain(odd.iter().copied()).for_each(|offset| finer.insert(offset));
        finer.finish()
    }
}

impl Offsets {
    pub const NONE: Offsets = Offsets { bits: Vec::new(), shift: 0 };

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_are_kept_whatever_their_alignment() {
        for wanted in [&[0, 16, 1008, 1024, 4096][..], &[0, 3, 16, 1023, 1024, 4095, 4096]] {
            let shared = SharedOffsets::new(4096, 16);
            wanted.iter().rev().for_each(|&offset| shared.insert(offset));
            let offsets = shared.finish();
            assert!((0..5000).filter(|&offset| offsets.has(offset)).eq(wanted.iter().copied()));
            assert_eq!(offsets.are_multiples_of(16), wanted[1] == 16);
        }
    }
}
