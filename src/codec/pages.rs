//! Zeroed memory that is read all over. Where the system has huge pages it is made of them, which spares hundreds
//! of page faults.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

pub struct Pages {
    map: MmapMut,
    used: Range<usize>,
}

impl Pages {
    /// The first `modest` of its `len` bytes are small pages, so that a short job need not clear a huge one.
    pub fn new(len: usize, modest: usize) -> Pages {
        let huge = len.saturating_sub(modest).next_multiple_of(HUGE_PAGE);
        let map = MmapMut::map_anon(modest + huge + HUGE_PAGE)
            .unwrap_or_else(|_| handle_alloc_error(Layout::new::<[u8; HUGE_PAGE]>()));
        let skipped = (map.as_ptr().addr() + modest).wrapping_neg() % HUGE_PAGE;
        // Small pages work too, only more slowly.
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, skipped + modest, huge);
        Pages { map, used: skipped..skipped + len }
    }
}

impl Deref for Pages {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.map[self.used.clone()]
    }
}

impl DerefMut for Pages {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.used.clone()]
    }
}
