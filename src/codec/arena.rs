//! Zeroed memory for the printer's tables. It starts on a cache line, and only the pages that are used
//! are ever touched, which an allocation with that alignment would not promise.

use bytemuck::Pod;

const CACHE_LINE: usize = 64;

pub struct Arena<const LIMBS: usize> {
    limbs: Box<[u64]>,
    /// The limbs before the first cache line.
    skipped: usize,
}

impl<const LIMBS: usize> Arena<LIMBS> {
    pub fn new() -> Self {
        let limbs: Box<[u64]> = bytemuck::zeroed_slice_box(LIMBS + CACHE_LINE / 8);
        Arena { skipped: limbs.as_ptr().addr().wrapping_neg() % CACHE_LINE / 8, limbs }
    }

    #[inline(always)]
    pub fn limbs(&self) -> &[u64; LIMBS] {
        self.limbs[self.skipped..].first_chunk().expect("there is room to align it")
    }

    #[inline(always)]
    pub fn limbs_mut(&mut self) -> &mut [u64; LIMBS] {
        self.limbs[self.skipped..].first_chunk_mut().expect("there is room to align it")
    }
}

/// What starts at a limb.
#[inline(always)]
pub fn read<T: Pod>(limbs: &[u64], at: usize) -> &T {
    &bytemuck::cast_slice(&limbs[at..][..size_of::<T>() / 8])[0]
}

#[inline(always)]
pub fn edit<T: Pod>(limbs: &mut [u64], at: usize) -> &mut T {
    &mut bytemuck::cast_slice_mut(&mut limbs[at..][..size_of::<T>() / 8])[0]
}
