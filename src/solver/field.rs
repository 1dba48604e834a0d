//! A field: the bits of a word that make one number in its text, and how to find them from flips.

use half::f16;

use super::text::{Hole, Kind, NAN};
use super::word::{self, Word, bit};

/// How a field's number becomes the one printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coding {
    Plain,
    /// Counted from the next instruction.
    Relative,
    /// With a constant added, as for the second register of a pair.
    Plus(u8),
    Negated,
    F16,
    F32,
    F64,
}

/// Adjacent bits of the word that are adjacent in the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub low: u32,
    pub width: u32,
    /// The place of the lowest bit in the number.
    pub weight: u32,
    pub inverted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub kind: Kind,
    pub coding: Coding,
    pub signed: bool,
    /// Lowest weight first.
    pub runs: Vec<Run>,
    pub mask: Word,
}

/// What became of a hole when one bit of the word was flipped.
#[derive(Clone, Copy)]
pub enum Flip {
    /// The word is illegal, or the bit was not flipped.
    Illegal,
    /// The text has other holes, so this one cannot be followed.
    Reshaped,
    Number {
        value: u64,
        address: u64,
    },
}

impl Coding {
    fn of(kind: Kind) -> &'static [Coding] {
        match kind {
            Kind::Hex => &[Coding::Plain, Coding::Relative, Coding::Plus(1), Coding::Negated],
            Kind::Float => &[Coding::F16, Coding::F32, Coding::F64],
            Kind::R | Kind::UR => {
                &[Coding::Plain, Coding::Plus(1), Coding::Plus(2), Coding::Plus(4)]
            }
            _ => &[Coding::Plain],
        }
    }

    fn printed(self, number: u64, address: u64) -> u64 {
        match self {
            Coding::Plain => number,
            Coding::Relative => number.wrapping_add(address + 16),
            Coding::Plus(bias) => number.wrapping_add(bias.into()),
            Coding::Negated => number.wrapping_neg(),
            Coding::F16 => float_bits(f16::from_bits(number as u16).into(), number >> 15),
            Coding::F32 => float_bits(f32::from_bits(number as u32).into(), number >> 31),
            Coding::F64 => float_bits(f64::from_bits(number), number >> 63),
        }
    }

    /// The inverse of [`Self::printed`], where there is exactly one.
    fn stored(self, printed: u64, address: u64) -> Option<u64> {
        let float = f64::from_bits(printed);
        let number = match self {
            Coding::Plain => printed,
            Coding::Relative => printed.wrapping_sub(address + 16),
            Coding::Plus(bias) => printed.wrapping_sub(bias.into()),
            Coding::Negated => printed.wrapping_neg(),
            _ if float.is_nan() => return None,
            Coding::F16 => u64::from(f16::from_f64(float).to_bits()),
            Coding::F32 => u64::from((float as f32).to_bits()),
            Coding::F64 => printed,
        };
        (self.printed(number, address) == printed).then_some(number)
    }
}

/// A NaN keeps only its sign, which is given apart because a conversion may lose it.
fn float_bits(float: f64, sign: u64) -> u64 {
    if float.is_nan() { sign << 63 | NAN } else { float.to_bits() }
}

impl Run {
    pub fn mask(self) -> Word {
        ((1 << self.width) - 1) << self.low
    }
}

impl Field {
    /// The field that explains `hole` in the text of `word`, given the flips of each bit.
    pub fn derive(word: Word, hole: Hole, address: u64, flips: &[Flip; 128]) -> Option<Field> {
        let candidates = Coding::of(hole.kind).iter().filter_map(|&coding| {
            let field = Self::derive_as(coding, word, hole, address, flips)?;
            let explains = |index: &u32| {
                matches!(flips[*index as usize], Flip::Number { value, address }
                    if field.printed(word ^ bit(*index), address) == value)
            };
            let score = (0..128).filter(explains).count();
            (field.printed(word, address) == hole.value).then_some((score, field))
        });
        candidates.rev().max_by_key(|&(score, _)| score).map(|(_, field)| field)
    }

    fn derive_as(
        coding: Coding,
        word: Word,
        hole: Hole,
        address: u64,
        flips: &[Flip; 128],
    ) -> Option<Field> {
        // The register after the zero register is the zero register again, which no sum explains.
        let is_stuck = |value: u64| {
            hole.kind.file().is_some() && coding != Coding::Plain && [63, 255].contains(&value)
        };
        let number = coding.stored(hole.value, address).filter(|_| !is_stuck(hole.value))?;
        let change = |index: u32| match *flips.get(index as usize)? {
            Flip::Number { value, address } if !is_stuck(value) => {
                Some(coding.stored(value, address)? ^ number)
            }
            _ => None,
        };
        let mut sources = [None; 64];
        let mut sign = None;
        for index in 0..128 {
            let Some(difference) = change(index).filter(|&difference| difference != 0) else {
                continue;
            };
            let weight = difference.trailing_zeros();
            let extends = hole.kind == Kind::Hex && difference == u64::MAX << weight;
            // A mode bit can change a number by a power of two as well. It has no neighbour in the field.
            let has_neighbour = change(index + 1) == Some(difference << 1)
                || change(index.wrapping_sub(1)) == Some(1 << weight >> 1);
            if (difference.is_power_of_two() || extends)
                && (has_neighbour || sources[weight as usize].is_none())
            {
                sources[weight as usize] = Some(index);
                sign = if extends { Some(weight as usize) } else { sign };
            }
        }
        let end = sign.map_or(64, |weight| weight + 1);
        sources[end..].fill(None);
        fill_gaps(&mut sources[..end], |sources, weight, index| {
            let hidden = change(index).is_none() && word::BODY & bit(index) != 0;
            let agrees = (word >> index & 1) as u64 == number >> weight & 1;
            let inner = sources[..weight].iter().any(Option::is_some)
                && sources[weight..].iter().any(Option::is_some);
            let flipped = number ^ 1 << weight;
            let vanishes = flipped == 0 || flipped.wrapping_add(1).is_power_of_two() && weight < 8;
            let expected = match (hole.kind, flips[index as usize]) {
                (Kind::Float, Flip::Number { .. }) => true,
                (Kind::R, _) | (Kind::UR, Flip::Number { .. }) => weight < 8,
                (Kind::P | Kind::UP, _) => weight < 3,
                (Kind::UR, _) if weight < 6 => true,
                (_, Flip::Reshaped) => vanishes,
                _ => false,
            };
            let inverted_predicate = matches!(hole.kind, Kind::P | Kind::UP) && weight < 3;
            hidden
                && (agrees && (inner || expected || number >> weight & 1 == 1)
                    || inverted_predicate)
        });
        let mut runs: Vec<Run> = Vec::new();
        for (weight, source) in (0..).zip(sources) {
            let Some(low) = source else { continue };
            let inverted = (word >> low & 1) as u64 != number >> weight & 1;
            match runs.last_mut() {
                Some(run)
                    if (run.low + run.width, run.weight + run.width, run.inverted)
                        == (low, weight, inverted) =>
                {
                    run.width += 1
                }
                _ => runs.push(Run { low, width: 1, weight, inverted }),
            }
        }
        let mask = runs.iter().fold(0, |mask, run| mask | run.mask());
        (mask != 0).then_some(Field { kind: hole.kind, coding, signed: sign.is_some(), runs, mask })
    }

    /// One more than the highest weight.
    pub fn span(&self) -> u32 {
        self.runs.last().map_or(0, |run| run.weight + run.width)
    }

    /// The value of the hole that this field fills, for a word at `address`.
    pub fn printed(&self, word: Word, address: u64) -> u64 {
        let number = self.runs.iter().fold(0, |number, run| {
            let bits = if run.inverted { !word } else { word };
            number | (((bits & run.mask()) >> run.low) as u64) << run.weight
        });
        let unused = if self.signed { 64 - self.span() } else { 0 };
        self.coding.printed(((number << unused) as i64 >> unused) as u64, address)
    }

    /// The bits that give the field this number.
    pub fn encode(&self, number: u64) -> Word {
        self.runs.iter().fold(0, |word, run| {
            let bits = Word::from(if run.inverted { !number } else { number } >> run.weight);
            word | bits << run.low & run.mask()
        })
    }

    /// Whether the field has a value at which operands are left out: all ones, or an immediate zero.
    pub fn at_rest(&self, word: Word) -> bool {
        word & self.mask == self.encode(u64::MAX)
            || self.kind.file().is_none() && word & self.mask == self.encode(0)
    }

    /// How likely the field's value in `word` is to have a spelling of its own, the likeliest least.
    pub fn special_rank(&self, word: Word) -> Option<u8> {
        let bits = word & self.mask;
        let raw = word::extract(word, self.mask);
        match self.kind {
            _ if bits == self.encode(u64::MAX) => Some(0),
            _ if bits == self.encode(0) => Some(1),
            Kind::Hex if raw == 1 => Some(2),
            Kind::Hex if self.mask.count_ones() > 8 && (raw.is_power_of_two() || raw == 0xff) => {
                Some(3)
            }
            _ => None,
        }
    }

    /// Bits for the field that are likely to have a spelling of their own.
    pub fn random_special(&self, rng: &mut fastrand::Rng) -> Word {
        match (self.kind, rng.u8(..20)) {
            (Kind::Hex, 0..3) => word::deposit(1, self.mask),
            (Kind::Hex, 3..6) => word::deposit(1 << rng.u32(..self.mask.count_ones()), self.mask),
            (Kind::Hex, 6) => word::deposit(0xff, self.mask),
            (Kind::Hex | Kind::Float, 7..16) | (_, 0..3) => self.encode(0),
            _ => self.encode(u64::MAX),
        }
    }

    /// Whether this is `other` with more of its bits found.
    pub fn extends(&self, other: &Field) -> bool {
        let same_weight = |index| {
            let weight = |field: &Field| {
                let run = field.runs.iter().find(|run| run.mask() & bit(index) != 0)?;
                Some(run.weight + index - run.low)
            };
            weight(self) == weight(other)
        };
        (self.kind, self.coding) == (other.kind, other.coding)
            && self.mask != other.mask
            && word::ones(other.mask).all(same_weight)
    }
}

/// Finds the bits of a field whose flips showed nothing, such as the one that turns `P6` into an
/// unprinted `PT`, by continuing the runs next to them where `plausible(sources, weight, bit)`.
fn fill_gaps(sources: &mut [Option<u32>], plausible: impl Fn(&[Option<u32>], usize, u32) -> bool) {
    let upwards = (1..sources.len()).map(|weight| (weight, weight - 1, 1));
    let downwards = (1..sources.len()).rev().map(|weight| (weight - 1, weight, -1));
    for (weight, neighbour, step) in upwards.chain(downwards) {
        let index = sources[neighbour]
            .and_then(|index| index.checked_add_signed(step))
            .filter(|&index| index < 128);
        if sources[weight].is_none() && !sources.contains(&index) {
            sources[weight] = index.filter(|&index| plausible(sources, weight, index));
        }
    }
}
