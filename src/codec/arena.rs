//! Zeroed memory for the printer's tables, which are read all over. Where the system has huge pages it
//! is one of them, which spares hundreds of page faults.

use std::alloc::{Layout, handle_alloc_error};

use bytemuck::Pod;
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

pub struct Arena<const LIMBS: usize> {
    map: MmapMut,
    skipped: usize,
}

impl<const LIMBS: usize> Arena<LIMBS> {
    /// Its first `modest` bytes are small pages, so that a short job need not clear a huge one.
    pub fn new(modest: usize) -> Self {
        let map = MmapMut::map_anon((8 * LIMBS).max(modest + HUGE_PAGE) + HUGE_PAGE)
            .unwrap_or_else(|_| handle_alloc_error(Layout::new::<[u64; LIMBS]>()));
        let skipped = (map.as_ptr().addr() + modest).wrapping_neg() % HUGE_PAGE;
        // Small pages work too, only more slowly.
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, skipped + modest, HUGE_PAGE);
        Arena { map, skipped }
    }

    #[inline(always)]
    pub fn limbs(&self) -> &[u64; LIMBS] {
        bytemuck::from_bytes(&self.map[self.skipped..][..8 * LIMBS])
    }

    #[inline(always)]
    pub fn prefetch(&self, limb: usize) {
        prefetch_index::prefetch_index(&self.map[..], self.skipped + 8 * limb);
    }

    #[inline(always)]
    pub fn limbs_mut(&mut self) -> &mut [u64; LIMBS] {
        bytemuck::from_bytes_mut(&mut self.map[self.skipped..][..8 * LIMBS])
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
