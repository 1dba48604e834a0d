//! Remembers the text of recent instructions of up to eight bytes. Compilers repeat themselves: in real
//! code, about three quarters of them have been seen shortly before.

use bytemuck::{Pod, Zeroable};

use crate::codec::{Arena, FinalLabel};

const LINE_BITS: u32 = 16;
const LEAD_BITS: u32 = 13;
const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
/// Marks the kind of a line that lacks its label, and ends with the distance to it.
const BRANCH: u8 = 0x80;
/// The most text in a line.
pub const TEXT: usize = 54;

/// All that an instruction's text depends on.
#[derive(Clone, Copy)]
pub struct Identity {
    pub bits: u64,
    /// From 1 to 127. An empty line's is zero.
    pub kind: u8,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Line {
    /// Padded with spaces.
    text: [u8; TEXT],
    len: u8,
    kind: u8,
    bits: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Lines([Line; 1 << LINE_BITS]);

/// Guesses an instruction's length from the last one with the same lead. A wrong guess only misses.
#[derive(Clone, Copy, Zeroable)]
pub struct Lengths([u8; 1 << LEAD_BITS]);

/// A length from 1 to 8 bytes, as the bits that it lacks of a limb.
#[derive(Clone, Copy)]
pub struct Length(pub u8);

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
        prefetch_index::prefetch_index(self.0.as_slice(), place(identity.bits));
    }

    /// Copies the text and its padding to `room`, and gives its length.
    #[inline(always)]
    pub fn recall(
        &self,
        Identity { bits, kind }: Identity,
        room: &mut [u8; TEXT],
    ) -> Option<usize> {
        let line =
            Some(&self.0[place(bits)]).filter(|line| line.bits == bits && line.kind == kind)?;
        *room = line.text;
        Some(usize::from(line.len).min(TEXT))
    }

    /// Keeps a padded text of `len` bytes, if it fits.
    #[inline(always)]
    pub fn remember(&mut self, Identity { bits, kind }: Identity, text: &[u8; TEXT], len: usize) {
        if len <= TEXT {
            self.0[place(bits)] = Line { text: *text, len: len as u8, kind, bits };
        }
    }

    /// Copies a branch's text up to its label, and says where that is.
    #[inline(always)]
    pub fn recall_branch(&self, identity: Identity, room: &mut [u8; TEXT]) -> Option<FinalLabel> {
        let start = self.recall(Identity { kind: identity.kind | BRANCH, ..identity }, room)?;
        let distance = i64::from_le_bytes(*self.0[place(identity.bits)].text.last_chunk()?);
        Some(FinalLabel { start, distance })
    }

    pub fn remember_branch(&mut self, identity: Identity, text: &[u8; TEXT], label: FinalLabel) {
        let (mut text, room) = (*text, TEXT - size_of_val(&label.distance));
        text[room..].copy_from_slice(&label.distance.to_le_bytes());
        if label.start <= room {
            self.remember(
                Identity { kind: identity.kind | BRANCH, ..identity },
                &text,
                label.start,
            );
        }
    }
}

impl Length {
    /// A longer instruction counts as 8 bytes.
    #[inline(always)]
    pub fn of(bytes: usize) -> Length {
        Length(8 * (8 - bytes.clamp(1, 8)) as u8)
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        8 - usize::from(self.0) / 8
    }
}

impl Lengths {
    #[inline(always)]
    pub fn guess(&self, lead: u32) -> Length {
        Length(self.0[Self::place(lead)] & 0b11_1000)
    }

    #[inline(always)]
    pub fn learn(&mut self, lead: u32, length: Length) {
        self.0[Self::place(lead)] = length.0;
    }

    #[inline(always)]
    fn place(lead: u32) -> usize {
        (lead.wrapping_mul((MIX >> 32) as u32) >> (32 - LEAD_BITS)) as usize
    }
}
