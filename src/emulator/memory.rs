//! The memory that all blocks see: arrays, constants and the loaded file.
//!
//! Each is a *region* with a wide gap around it, so that an address alone tells which one an access has missed.
//! Shared and private memory have a *window* each, which holds nothing here.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::plan::Shape;

pub const WIDEST_ACCESS: usize = 64;
pub type Words = [u32; WIDEST_ACCESS / 4];

const REGION_BITS: u32 = 36;
/// So many fit the 48 bits of a buffer's address.
pub const MOST_REGIONS: usize = 4096;
pub const SHARED_WINDOW: usize = 1;
pub const PRIVATE_WINDOW: usize = 2;

pub const fn base_of(region: usize) -> u64 {
    (2 * region as u64 + 1) << (REGION_BITS - 1)
}

/// The region nearest to an address, and the offset from its start, which wraps below that.
pub fn locate(address: u64) -> (usize, u64) {
    let region = (address >> REGION_BITS) as usize;
    (region, address.wrapping_sub(base_of(region)))
}

#[derive(Default)]
pub struct Region {
    /// Empty if there is no memory here.
    pub name: String,
    pub words: Vec<AtomicU32>,
    pub len: u64,
    pub is_constant: bool,
    /// The size of an array's elements.
    pub element: u8,
}

impl Region {
    pub fn new(name: &str, bytes: &[u8], is_constant: bool) -> Result<Region, String> {
        let mut words = Vec::new();
        let room = words.try_reserve_exact(bytes.len().div_ceil(4));
        room.map_err(|_| format!("there is not enough memory for {name}"))?;
        let (whole, rest) = bytes.as_chunks();
        let last = (!rest.is_empty())
            .then(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        words.extend(
            whole.iter().copied().chain(last).map(|word| AtomicU32::new(u32::from_le_bytes(word))),
        );
        Ok(Region { name: name.into(), words, len: bytes.len() as u64, is_constant, element: 1 })
    }

    /// Copies its contents out, and says whether they differ from what was there.
    pub fn copy_to(&self, bytes: &mut [u8]) -> bool {
        let mut differs = false;
        for (chunk, word) in bytes.chunks_mut(4).zip(&self.words) {
            let new = &word.load(Relaxed).to_le_bytes()[..chunk.len()];
            if chunk != new {
                chunk.copy_from_slice(new);
                differs = true;
            }
        }
        differs
    }

    pub fn read(&self, offset: u64, shape: Shape) -> Words {
        gather(offset, shape, |index| self.words.get(index).map_or(0, |word| word.load(Relaxed)))
    }

    pub fn write(&self, offset: u64, shape: Shape, data: &Words) {
        for (index, value, mask) in pieces(offset, shape, data) {
            match mask {
                u32::MAX => self.words[index].store(value, Relaxed),
                _ => drop(
                    self.words[index]
                        .fetch_update(Relaxed, Relaxed, |old| Some(old & !mask | value)),
                ),
            }
        }
    }
}

#[derive(Default)]
pub struct Memory {
    pub regions: Vec<Region>,
    /// Held for an atomic on two words.
    pairs: Mutex<()>,
}

impl Memory {
    /// Adds a region, and gives its address.
    pub fn add(&mut self, region: Region) -> u64 {
        self.regions.push(region);
        base_of(self.regions.len() - 1)
    }

    /// What lies at an address, if that can never change.
    pub fn constant(&self, address: u64, shape: Shape) -> Option<Words> {
        let (index, offset) = locate(address);
        let region = self.regions.get(index).filter(|region| region.is_constant)?;
        shape.check(offset, region.len, 1).is_ok().then(|| region.read(offset, shape))
    }

    /// Changes four or eight bytes in one step, and gives what they were.
    pub fn update(
        &self,
        region: &Region,
        offset: u64,
        shape: Shape,
        mut new: impl FnMut(u64) -> u64,
    ) -> u64 {
        let words = &region.words[offset as usize / 4..];
        if shape.bytes == 4 {
            let (Ok(old) | Err(old)) =
                words[0].fetch_update(SeqCst, SeqCst, |old| Some(new(old.into()) as u32));
            return old.into();
        }
        let _held = self.pairs.lock();
        let old = u64::from(words[0].load(SeqCst)) | u64::from(words[1].load(SeqCst)) << 32;
        let value = new(old);
        words[0].store(value as u32, SeqCst);
        words[1].store((value >> 32) as u32, SeqCst);
        old
    }
}

pub enum Misfit {
    Outside,
    Misaligned(u64),
}

impl Shape {
    pub fn alignment_in(self, element: u8) -> u64 {
        if self.alignment == 0 {
            1 << (element | self.bytes).trailing_zeros()
        } else {
            self.alignment.into()
        }
    }

    pub fn check(self, offset: u64, len: u64, element: u8) -> Result<(), Misfit> {
        match self.alignment_in(element) {
            _ if offset >= len || len - offset < self.least.into() => Err(Misfit::Outside),
            alignment if offset & (alignment - 1) != 0 => Err(Misfit::Misaligned(alignment)),
            _ => Ok(()),
        }
    }
}

/// The bytes at any offset of a memory of words.
#[inline]
pub fn gather(offset: u64, shape: Shape, word: impl Fn(usize) -> u32) -> Words {
    let (first, shift, mut out) = (offset as usize / 4, offset % 4 * 8, Words::default());
    for (at, out) in out.iter_mut().enumerate().take(usize::from(shape.bytes).div_ceil(4)) {
        let above = if shift == 0 { 0 } else { u64::from(word(first + at + 1)) << 32 };
        *out = ((above | u64::from(word(first + at))) >> shift) as u32;
    }
    out[0] &= u32::MAX >> (32 - 8 * shape.bytes.min(4));
    out
}

/// Each word that an access touches: its index, its part of the data, and the mask of that part.
#[inline]
pub fn pieces(offset: u64, shape: Shape, data: &Words) -> impl Iterator<Item = (usize, u32, u32)> {
    let (skipped, end) = (offset as usize % 4, offset as usize % 4 + usize::from(shape.bytes));
    (0..end.div_ceil(4)).map(move |at| {
        let word = |at: usize| data.get(at).map_or(0, |&word| u64::from(word));
        let value = ((word(at) << 32 | word(at.wrapping_sub(1))) << (8 * skipped) >> 32) as u32;
        let mask = u32::MAX << (8 * skipped.saturating_sub(4 * at))
            & u32::MAX >> (8 * (4 * at + 4).saturating_sub(end));
        (offset as usize / 4 + at, value & mask, mask)
    })
}
