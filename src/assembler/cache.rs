//! Remembers the bytes of recent instructions that mention no symbol or address.
//!
//! Real code repeats most of its lines. The table is direct-mapped, so it never allocates per line
//! and its size does not grow with the source.

use std::hash::BuildHasher;

use bytemuck::Zeroable;
use rustc_hash::FxBuildHasher;

const SLOTS: usize = 1 << 16;
const SLOT_BYTES: usize = 96;

#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
struct Slot {
    generation: u32,
    text_len: u8,
    code_len: u8,
    /// The text, then the code.
    bytes: [u8; SLOT_BYTES],
}

pub struct Cache {
    /// Part of each slot's hash, which settles most misses without touching the slot.
    tags: Vec<u16>,
    /// Which slot a tag stands for. Slots are handed out in order, so small sources touch few pages.
    positions: Vec<u16>,
    slots: Vec<Slot>,
    used: usize,
    generation: u32,
}

impl Default for Cache {
    fn default() -> Cache {
        Cache {
            tags: vec![0; SLOTS],
            positions: vec![0; SLOTS],
            slots: bytemuck::zeroed_vec(SLOTS),
            used: 0,
            generation: 1,
        }
    }
}

/// The index and the tag of `text`. No tag is zero.
fn locate(text: &str) -> (usize, u16) {
    let hash = FxBuildHasher.hash_one(text.as_bytes());
    (hash as usize % SLOTS, (hash >> 32) as u16 | 1)
}

impl Cache {
    #[inline]
    pub fn get(&self, text: &str) -> Option<&[u8]> {
        let (index, tag) = locate(text);
        if self.tags[index] != tag {
            return None;
        }
        let slot = &self.slots[usize::from(self.positions[index])];
        let (known, code) = slot.bytes.split_at(slot.text_len.into());
        (slot.generation == self.generation && known == text.as_bytes())
            .then(|| &code[..slot.code_len.into()])
    }

    pub fn insert(&mut self, text: &str, code: &[u8]) {
        if text.len() + code.len() > SLOT_BYTES {
            return;
        }
        let (index, tag) = locate(text);
        if std::mem::replace(&mut self.tags[index], tag) == 0 {
            self.positions[index] = self.used as u16;
            self.used += 1;
        }
        let slot = &mut self.slots[usize::from(self.positions[index])];
        slot.generation = self.generation;
        (slot.text_len, slot.code_len) = (text.len() as u8, code.len() as u8);
        slot.bytes[..text.len()].copy_from_slice(text.as_bytes());
        slot.bytes[text.len()..][..code.len()].copy_from_slice(code);
    }

    pub fn clear(&mut self) {
        self.generation += 1;
    }
}
