//! Remembers the text of recent instructions of up to eight bytes. Compilers repeat themselves: in real
//! code, about three quarters of them have been seen shortly before.

use bytemuck::{Pod, Zeroable};

use crate::codec::{Arena, FinalLabel, Identity, Lengths};

const LINE_BITS: u32 = 16;
const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
/// Marks the `len` of a line that lacks its label, and ends with the distance to it.
const BRANCH: u8 = 0x80;
/// The most text in a line.
pub const TEXT: usize = 54;

/// What a recent line gave.
pub enum Copied {
    /// Text of this length.
    Whole(usize),
    /// A branch's text up to its label.
    Branch(FinalLabel),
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

    /// Copies the text and its padding to `room`.
    #[inline(always)]
    pub fn recall(
        &self,
        Identity { bits, kind }: Identity,
        room: &mut [u8; TEXT],
    ) -> Option<Copied> {
        let line =
            Some(&self.0[place(bits)]).filter(|line| line.bits == bits && line.kind == kind)?;
        *room = line.text;
        if usize::from(line.len) <= TEXT {
            return Some(Copied::Whole(line.len.into()));
        }
        let distance = i64::from_le_bytes(*line.text.last_chunk()?);
        Some(Copied::Branch(FinalLabel { start: (line.len & !BRANCH).into(), distance }))
    }

    /// Keeps a padded text of `len` bytes, if it fits.
    #[inline(always)]
    pub fn remember(&mut self, Identity { bits, kind }: Identity, text: &[u8; TEXT], len: usize) {
        if len <= TEXT {
            self.0[place(bits)] = Line { text: *text, len: len as u8, kind, bits };
        }
    }

    pub fn remember_branch(
        &mut self,
        Identity { bits, kind }: Identity,
        text: &[u8; TEXT],
        label: FinalLabel,
    ) {
        let (mut text, room) = (*text, TEXT - size_of_val(&label.distance));
        text[room..].copy_from_slice(&label.distance.to_le_bytes());
        if label.start <= room {
            self.0[place(bits)] = Line { text, len: label.start as u8 | BRANCH, kind, bits };
        }
    }
}
