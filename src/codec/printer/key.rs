//! The 128 bits of a word that the printer's tables look at. Half a word fits two registers.

use std::ops::BitAnd;

use bytemuck::Zeroable;

use crate::spec::tables::{Header, Syntax};
use crate::spec::{Cube, Word};

/// Where the framing's lowest bits go in a key, in place of the instruction's.
const FRAMING_SHIFT: u32 = 56;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Zeroable)]
pub struct Key {
    pub low: u64,
    pub high: u64,
}

/// The keys whose bits under `mask` equal `value`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Zeroable)]
pub struct Test {
    pub mask: Key,
    pub value: Key,
}

/// Makes keys for one target and syntax.
#[derive(Clone, Copy)]
pub struct Keys {
    /// The bits that a key holds, and the given ones that no text depends on.
    covered: Word,
    /// Those that it holds of limb 1, and of the framing's limb.
    kept: u64,
    framing: u64,
    dormant: u64,
    triggers: Key,
}

impl Keys {
    pub fn new(header: &Header, syntax: Syntax) -> Keys {
        let tested = header.tested_given[syntax as usize - 1];
        let idle = header.untested(syntax);
        let room = if tested.0[3] == 0 { u64::MAX } else { (1 << FRAMING_SHIFT) - 1 };
        let Word([low, high, higher, framing]) = header.triggers;
        Keys {
            covered: Word([u64::MAX, room, 0, !room >> FRAMING_SHIFT]) | idle,
            kept: room & !idle.0[1],
            framing: !room >> FRAMING_SHIFT,
            dormant: if higher | framing == 0 { header.dormant.0[1] & room } else { 0 },
            triggers: Key { low, high },
        }
    }

    /// The key of a word, or of a mask, which loses the bits that are not covered.
    #[inline(always)]
    pub fn of(&self, &Word([low, high, _, framing]): &Word) -> Key {
        Key { low, high: high & self.kept | (framing & self.framing) << FRAMING_SHIFT }
    }

    /// The key for looking up text: without the given bits that can't matter to this word.
    #[inline(always)]
    pub fn for_text(&self, word: &Word) -> Key {
        let key = self.of(word);
        let awake = word.0[0] & self.triggers.low | word.0[1] & self.triggers.high != 0;
        Key { high: if awake { key.high } else { key.high & !self.dormant }, ..key }
    }

    pub fn test(&self, cube: &Cube) -> Test {
        Test { mask: self.of(&cube.mask), value: self.of(&cube.value) }
    }

    pub fn covers(&self, bits: Word) -> bool {
        (bits & !self.covered).is_zero()
    }
}

impl Test {
    #[inline(always)]
    pub fn passes(&self, key: Key) -> bool {
        (key.low & self.mask.low ^ self.value.low) | (key.high & self.mask.high ^ self.value.high)
            == 0
    }
}

impl BitAnd for Key {
    type Output = Key;

    #[inline(always)]
    fn bitand(self, other: Key) -> Key {
        Key { low: self.low & other.low, high: self.high & other.high }
    }
}
