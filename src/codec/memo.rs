//! Remembers the text of operands and modifiers by their bits. Each has one place, by hash, and a
//! newcomer takes it over.

use bytemuck::{Pod, Zeroable};

use super::program::Progress;

const SLOT_BITS: u32 = 14;
pub const TEXT: usize = 32;

/// Says which items, and holds all the bits that their text depends on.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Key(pub [u64; 3]);

/// All zeros is the empty text of a step that has only a literal, whose key is zero too.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Known {
    key: Key,
    /// From the lowest byte up: the text's length, the instruction's least length, the path.
    facts: u64,
    pub text: [u8; TEXT],
}

impl Known {
    #[inline(always)]
    pub fn len(&self) -> usize {
        usize::from(self.facts as u8)
    }

    #[inline(always)]
    pub fn progress(&self) -> Progress {
        Progress { path: self.facts >> 16, bits: (self.facts >> 8) as u8 }
    }
}

pub struct Memo(Box<[Known; 1 << SLOT_BITS]>);

impl Default for Memo {
    fn default() -> Self {
        Memo(
            bytemuck::zeroed_slice_box(1 << SLOT_BITS)
                .try_into()
                .unwrap_or_else(|_| unreachable!("the length is the array's")),
        )
    }
}

#[inline(always)]
fn slot(Key([low, high, items]): Key) -> usize {
    let mixed = low.wrapping_mul(0x9e37_79b9_7f4a_7c15)
        ^ high.wrapping_add(items.wrapping_mul(0x2545_f491)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed >> (64 - SLOT_BITS)) as usize
}

impl Memo {
    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<&Known> {
        let known = &self.0[slot(key)];
        let (Key(found), Key(wanted)) = (known.key, key);
        (found[0] == wanted[0] && found[1] == wanted[1] && found[2] == wanted[2]).then_some(known)
    }

    /// Keeps the first `len` bytes of `text`.
    #[inline]
    pub fn insert(&mut self, key: Key, progress: Progress, text: &[u8; TEXT], len: usize) {
        self.0[slot(key)] = Known {
            key,
            facts: progress.path << 16 | u64::from(progress.bits) << 8 | len as u64,
            text: *text,
        };
    }
}
