//! The arena for WebAssembly. Its pages are aligned only to 8 bytes, which is too little for some tables.

use bytemuck::Pod;

pub struct Arena<T>(Box<T>);

impl<T: Pod> Arena<T> {
    pub fn new(_modest: usize) -> Self {
        Arena(bytemuck::zeroed_box())
    }

    pub fn get(&self) -> &T {
        &self.0
    }

    pub fn get_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
