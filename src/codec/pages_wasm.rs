//! Zeroed memory for WebAssembly, which cannot map any.

use std::ops::{Deref, DerefMut};

pub struct Pages(Box<[u64]>);

impl Pages {
    /// `len` is a multiple of 8.
    pub fn new(len: usize, _modest: usize) -> Pages {
        Pages(bytemuck::zeroed_slice_box(len / 8))
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
