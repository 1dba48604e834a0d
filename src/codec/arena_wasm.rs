//! The arena for WebAssembly, which cannot map memory.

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
