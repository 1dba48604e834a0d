//! Instruction bits, and the mask-and-value patterns that test them.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, BitXor, Not};

use bytemuck::{Pod, Zeroable};

/// The longest instruction, in bytes. The bits above belong to the framing.
pub const MAX_LEN: usize = 24;

/// 256 bits, lowest limb first.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Word(pub [u64; 4]);

/// The lowest `width` bits of a number.
#[inline]
pub const fn low_mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

impl Word {
    pub const ZERO: Word = Word([0; 4]);
    pub const ONES: Word = Word([u64::MAX; 4]);

    /// The first [`MAX_LEN`] bytes of `code`, padded with zeros.
    #[inline]
    pub fn load(code: &[u8]) -> Word {
        let bytes = code.first_chunk::<MAX_LEN>().copied().unwrap_or_else(|| {
            let mut padded = [0; MAX_LEN];
            padded[..code.len()].copy_from_slice(code);
            padded
        });
        let [a, b, c] = bytemuck::cast::<_, [u64; 3]>(bytes);
        Word([u64::from_le(a), u64::from_le(b), u64::from_le(c), 0])
    }

    pub fn to_bytes(self) -> [u8; 32] {
        let [a, b, c, d] = self.0;
        bytemuck::cast([a.to_le(), b.to_le(), c.to_le(), d.to_le()])
    }

    /// Bits 0 to `count - 1`.
    #[inline]
    pub fn low(count: u32) -> Word {
        let limb = |start: u32| low_mask(count.saturating_sub(start));
        Word([limb(0), limb(64), limb(128), limb(192)])
    }

    /// The bits of an instruction that is `len` bytes long.
    #[inline(always)]
    pub fn of_bytes(len: usize) -> Word {
        // A window on these is quicker than shifts.
        const EDGE: [[u8; MAX_LEN]; 2] = [[u8::MAX; MAX_LEN], [0; MAX_LEN]];
        Word::load(&EDGE.as_flattened()[MAX_LEN - len.min(MAX_LEN)..])
    }

    pub fn single(bit: u32) -> Word {
        Word::ZERO.with(bit, 1, 1)
    }

    pub fn bit(&self, bit: u32) -> bool {
        self.get(bit, 1) == 1
    }

    /// The `width` bits from `low` up, at most 64.
    #[inline]
    pub fn get(&self, low: u32, width: u32) -> u64 {
        let limb = low as usize / 64;
        let pair = u128::from(self.0[limb]) | u128::from(*self.0.get(limb + 1).unwrap_or(&0)) << 64;
        (pair >> (low % 64)) as u64 & low_mask(width)
    }

    /// This word with the `width` bits from `low` up replaced.
    #[inline]
    pub fn with(mut self, low: u32, width: u32, value: u64) -> Word {
        let limb = low as usize / 64;
        let flip = u128::from((self.get(low, width) ^ value) & low_mask(width)) << (low % 64);
        self.0[limb] ^= flip as u64;
        if let Some(next) = self.0.get_mut(limb + 1) {
            *next ^= (flip >> 64) as u64;
        }
        self
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.0[0] | self.0[1] | self.0[2] | self.0[3] == 0
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|limb| limb.count_ones()).sum()
    }

    /// One more than the highest set bit.
    pub fn extent(&self) -> u32 {
        (0..4)
            .rfind(|&limb| self.0[limb] != 0)
            .map_or(0, |limb| 64 * limb as u32 + 64 - self.0[limb].leading_zeros())
    }

    /// The set bits, lowest first.
    pub fn bits(self) -> impl Iterator<Item = u32> {
        self.runs().flat_map(|(low, width)| low..low + width)
    }

    /// The runs of set bits as (lowest bit, width), split between limbs.
    pub fn runs(self) -> impl Iterator<Item = (u32, u32)> {
        self.0.into_iter().zip([0, 64, 128, 192]).flat_map(|(mut limb, start)| {
            std::iter::from_fn(move || {
                let low = limb.trailing_zeros();
                let width = limb.checked_shr(low)?.trailing_ones();
                limb &= !low_mask(low + width);
                Some((start + low, width))
            })
        })
    }
}

/// The set bits as a spec writes them: `23:16, 72`.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |(low, width): (u32, u32)| match width {
            1 => low.to_string(),
            _ => format!("{}:{low}", low + width - 1),
        };
        f.write_str(&self.runs().map(spell).collect::<Vec<_>>().join(", "))
    }
}

macro_rules! limbwise {
    ($($name:ident $method:ident $op:tt),*) => {$(
        impl $name for Word {
            type Output = Word;

            #[inline]
            fn $method(self, other: Word) -> Word {
                let (a, b) = (self.0, other.0);
                Word([a[0] $op b[0], a[1] $op b[1], a[2] $op b[2], a[3] $op b[3]])
            }
        }
    )*};
}
limbwise!(BitAnd bitand &, BitOr bitor |, BitXor bitxor ^);

impl BitOrAssign for Word {
    #[inline]
    fn bitor_assign(&mut self, other: Word) {
        *self = *self | other;
    }
}

impl Not for Word {
    type Output = Word;

    #[inline]
    fn not(self) -> Word {
        self ^ Word::ONES
    }
}

/// The words whose bits under `mask` equal `value`. `value` has no bit outside `mask`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Cube {
    pub mask: Word,
    pub value: Word,
}

impl Cube {
    pub const ANY: Cube = Cube { mask: Word::ZERO, value: Word::ZERO };

    /// The words that agree with `word` under `mask`.
    #[inline]
    pub fn of(word: Word, mask: Word) -> Cube {
        Cube { mask, value: word & mask }
    }

    /// The words that hold `value` in the `width` bits from `low` up.
    pub fn field(low: u32, width: u32, value: u64) -> Cube {
        Cube {
            mask: Word::ZERO.with(low, width, u64::MAX),
            value: Word::ZERO.with(low, width, value),
        }
    }

    #[inline]
    pub fn matches(&self, word: &Word) -> bool {
        ((*word & self.mask) ^ self.value).is_zero()
    }

    #[inline]
    pub fn overlaps(&self, other: &Cube) -> bool {
        ((self.value ^ other.value) & self.mask & other.mask).is_zero()
    }

    /// The words in both, if there are any.
    #[inline]
    pub fn meet(&self, other: &Cube) -> Option<Cube> {
        self.overlaps(other)
            .then(|| Cube { mask: self.mask | other.mask, value: self.value | other.value })
    }

    /// This cube, with `other` deciding the bits that it leaves open.
    #[inline]
    pub fn or_else(&self, other: &Cube) -> Cube {
        Cube { mask: self.mask | other.mask, value: self.value | (other.value & !self.mask) }
    }

    /// Disjoint cubes for the words in this one but not in `other`, which must overlap it.
    pub fn without(self, other: &Cube) -> impl Iterator<Item = Cube> {
        (other.mask & !self.mask).bits().scan(self, |rest, bit| {
            let with = |set: bool| rest.or_else(&Cube::field(bit, 1, set.into()));
            let outside = with(!other.value.bit(bit));
            *rest = with(other.value.bit(bit));
            Some(outside)
        })
    }
}
