//! Zeroed memory for a table that is read all over. Where the system has huge pages it is made of them,
//! which spares hundreds of page faults.

use std::alloc::{Layout, handle_alloc_error};
use std::marker::PhantomData;

use bytemuck::Pod;
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

pub struct Arena<T> {
    map: MmapMut,
    skipped: usize,
    table: PhantomData<T>,
}

impl<T: Pod> Arena<T> {
    /// Its first `modest` bytes are small pages, so that a short job need not clear a huge one.
    pub fn new(modest: usize) -> Self {
        let huge = size_of::<T>().saturating_sub(modest).next_multiple_of(HUGE_PAGE);
        let map = MmapMut::map_anon(modest + huge + HUGE_PAGE)
            .unwrap_or_else(|_| handle_alloc_error(Layout::new::<T>()));
        let skipped = (map.as_ptr().addr() + modest).wrapping_neg() % HUGE_PAGE;
        // Small pages work too, only more slowly.
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, skipped + modest, huge);
        Arena { map, skipped, table: PhantomData }
    }

    #[inline(always)]
    pub fn get(&self) -> &T {
        bytemuck::from_bytes(&self.map[self.skipped..][..size_of::<T>()])
    }

    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut T {
        bytemuck::from_bytes_mut(&mut self.map[self.skipped..][..size_of::<T>()])
    }
}
