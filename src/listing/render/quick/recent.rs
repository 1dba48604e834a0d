//! Remembers the text of recent instructions of up to eight bytes. Compilers repeat themselves: in real
//! code, about three quarters of them have been seen shortly before.

use bytemuck::{Pod, Zeroable};

use crate::codec::Arena;

const LINE_BITS: u32 = 15;
const LEAD_BITS: u32 = 13;
const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
/// The most text in a line.
const TEXT: usize = 48;

/// All that an instruction's text depends on.
#[derive(Clone, Copy)]
pub struct Identity {
    pub bits: u64,
    /// It is never zero, which is an empty line's.
    pub kind: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Line {
    text: [u8; TEXT],
    bits: u64,
    kind: u32,
    len: u8,
    padding: [u8; 3],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Lines([Line; 1 << LINE_BITS]);

/// Guesses an instruction's length from the last one with the same lead. A wrong guess only misses.
#[derive(Clone, Copy, Zeroable)]
pub struct Lengths([u8; 1 << LEAD_BITS]);

pub struct Recent {
    pub(super) lines: Arena<Lines>,
    pub(super) lengths: Box<Lengths>,
}

impl Recent {
    pub fn new() -> Recent {
        Recent { lines: Arena::new(0), lengths: bytemuck::zeroed_box() }
    }
}

#[inline(always)]
fn place(bits: u64) -> usize {
    (bits.wrapping_mul(MIX) >> (64 - LINE_BITS)) as usize
}

impl Lines {
    #[inline(always)]
    pub fn prefetch(&self, identity: Identity) {
        prefetch_index::prefetch_index(&self.0, place(identity.bits));
    }

    /// Copies the text to `room`, and gives its length.
    #[inline(always)]
    pub fn recall(
        &self,
        Identity { bits, kind }: Identity,
        room: &mut [u8; TEXT],
    ) -> Option<usize> {
        let line = &self.0[place(bits)];
        if line.bits != bits || line.kind != kind {
            return None;
        }
        *room = line.text;
        Some(line.len.into())
    }

    /// Keeps the first `len` bytes of `text`, if they fit.
    #[inline(always)]
    pub fn remember(&mut self, Identity { bits, kind }: Identity, text: &[u8; TEXT], len: usize) {
        if len <= TEXT {
            self.0[place(bits)] = Line { text: *text, bits, kind, len: len as u8, padding: [0; 3] };
        }
    }
}

impl Lengths {
    /// From 1 to 8 bytes.
    #[inline(always)]
    pub fn guess(&self, lead: u32) -> usize {
        8 - usize::from(self.0[Self::place(lead)] % 8)
    }

    #[inline(always)]
    pub fn learn(&mut self, lead: u32, len: usize) {
        self.0[Self::place(lead)] = 8u8.saturating_sub(len as u8);
    }

    #[inline(always)]
    fn place(lead: u32) -> usize {
        (lead.wrapping_mul((MIX >> 32) as u32) >> (32 - LEAD_BITS)) as usize
    }
}
