//! A large table in [`Pages`] of its own.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::Pages;

pub struct Arena<T>(Pages, PhantomData<T>);

impl<T: Pod> Arena<T> {
    pub fn new(modest: usize) -> Self {
        Arena(Pages::new(size_of::<T>(), modest), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> &T {
        bytemuck::from_bytes(&self.0)
    }

    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut T {
        bytemuck::from_bytes_mut(&mut self.0)
    }
}
