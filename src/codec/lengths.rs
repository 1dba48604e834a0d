//! Lets a cache of short instructions be looked up before their length is known.

use bytemuck::Zeroable;

const LEAD_BITS: u32 = 13;
const MIX: u32 = 0x61c8_8647;

/// All that decides an instruction of up to eight bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
// Packed, it and a 32-bit value make a table's entry of 16 bytes.
#[repr(C, packed(4))]
pub struct Identity {
    pub bits: u64,
    /// It is never zero, which is an empty line's.
    pub kind: u8,
}

/// Guesses an instruction's length from the last one with the same lead. A wrong guess only misses.
#[derive(Clone, Copy, Zeroable)]
pub struct Lengths([u8; 1 << LEAD_BITS]);

/// A length from 1 to 8 bytes, less one.
#[derive(Clone, Copy)]
pub struct Length(u8);

impl Length {
    /// A longer instruction counts as 8 bytes.
    #[inline(always)]
    pub fn of(bytes: usize) -> Length {
        Length(bytes.clamp(1, 8) as u8 - 1)
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        usize::from(self.0) + 1
    }

    /// Of an instruction of this length at the start of a limb. The framing's only bit is the wave size.
    #[inline(always)]
    pub fn identity(self, first: u64, context: u64) -> Identity {
        // A load takes fewer steps than a shift by a variable.
        static OWN: [u64; 8] =
            [!0 >> 56, !0 >> 48, !0 >> 40, !0 >> 32, !0 >> 24, !0 >> 16, !0 >> 8, !0];
        Identity {
            bits: first & OWN[usize::from(self.0 % 8)],
            kind: self.0 + 8 * (1 + context as u8),
        }
    }
}

impl Lengths {
    #[inline(always)]
    pub fn guess(&self, lead: u32) -> Length {
        Length(self.0[Self::place(lead)] % 8)
    }

    #[inline(always)]
    pub fn learn(&mut self, lead: u32, length: Length) {
        self.0[Self::place(lead)] = length.0;
    }

    #[inline(always)]
    fn place(lead: u32) -> usize {
        (lead.wrapping_mul(MIX) >> (32 - LEAD_BITS)) as usize
    }
}
