//! Sets of bits, read as one number with the highest bit first.

use serde::{Serialize, Serializer};

use crate::spec::{Cube, Word};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Bits(pub Word);

impl Bits {
    pub fn is_empty(&self) -> bool {
        self.0.is_zero()
    }

    /// The runs as `[high, low]`, highest first.
    pub fn ranges(self) -> Vec<[u32; 2]> {
        let mut ranges: Vec<[u32; 2]> = Vec::new();
        for (low, width) in self.0.runs() {
            match ranges.last_mut() {
                Some([high, _]) if *high + 1 == low => *high += width,
                _ => ranges.push([low + width - 1, low]),
            }
        }
        ranges.reverse();
        ranges
    }

    /// The words in which these bits, of which there are at most 64, hold `value`.
    pub fn holding(self, value: u64) -> Cube {
        let place = |word: Word, (index, bit)| word.with(bit, 1, value >> index & 1);
        Cube { mask: self.0, value: self.0.bits().enumerate().fold(Word::ZERO, place) }
    }

    /// What these bits hold in `word`: in hex, or in decimal if that is one digit.
    pub fn value_in(self, word: &Word) -> String {
        let mut packed = Word::ZERO;
        for (index, bit) in (0..).zip(self.0.bits()) {
            packed = packed.with(index, 1, word.get(bit, 1));
        }
        match packed.0 {
            [small @ 0..10, 0, 0, 0] => small.to_string(),
            _ => hex(&packed),
        }
    }
}

/// The bits that are set in any of these words.
pub fn union(words: impl Iterator<Item = Word>) -> Word {
    words.fold(Word::ZERO, |all, word| all | word)
}

/// A word as one number.
pub fn hex(word: &Word) -> String {
    let digits = (0..word.extent().div_ceil(4).max(1)).rev().map(|digit| word.get(4 * digit, 4));
    "0x".chars().chain(digits.filter_map(|digit| char::from_digit(digit as u32, 16))).collect()
}

/// `45:44, 14:9, 7`.
impl std::fmt::Display for Bits {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let spell = |[high, low]: [u32; 2]| {
            if high == low { low.to_string() } else { format!("{high}:{low}") }
        };
        f.pad(&self.ranges().into_iter().map(spell).collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for Bits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.ranges().serialize(serializer)
    }
}
