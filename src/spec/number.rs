//! What a value means once its names are resolved, and the words in which it holds given numbers.

use super::word::{Cube, Word, low_mask};

pub type Result<T> = std::result::Result<T, String>;

/// One bit of a field: an instruction bit, or nothing, xor `flip`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Bit {
    pub at: Option<u8>,
    pub flip: bool,
}

/// `field * scale + bias`, plus the address if `relative`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Number {
    /// Lowest first.
    pub field: Vec<Bit>,
    pub signed: bool,
    /// If not empty, the field only chooses among these.
    pub picks: Vec<i64>,
    pub scale: i64,
    pub bias: i64,
    pub relative: bool,
}

impl Number {
    pub fn of_field(field: Vec<Bit>) -> Result<Number> {
        if field.len() > 64 {
            return Err(format!("a value has at most 64 bits, and this has {}", field.len()));
        }
        Ok(Number { field, ..Number::constant(0) })
    }

    pub fn constant(bias: i64) -> Number {
        Number {
            field: Vec::new(),
            signed: false,
            picks: Vec::new(),
            scale: 1,
            bias,
            relative: false,
        }
    }

    pub fn width(&self) -> u32 {
        self.field.len() as u32
    }

    pub fn bits(&self) -> Word {
        self.field
            .iter()
            .filter_map(|bit| bit.at)
            .fold(Word::ZERO, |bits, at| bits | Word::single(at.into()))
    }

    /// The field's value when all instruction bits are zero.
    pub fn xor(&self) -> u64 {
        self.field.iter().rfold(0, |xor, bit| xor << 1 | u64::from(bit.flip))
    }

    /// The number that the field's value `raw` stands for.
    pub fn at(&self, raw: u64) -> i64 {
        let unused = 64 - self.width().max(1);
        let base = match self.picks.get(raw as usize) {
            Some(&pick) => pick,
            None if self.signed => ((raw << unused) as i64) >> unused,
            None => raw as i64,
        };
        base.wrapping_mul(self.scale).wrapping_add(self.bias)
    }

    pub fn as_constant(&self) -> Option<i64> {
        (!self.relative && self.field.iter().all(|bit| bit.at.is_none()))
            .then(|| self.at(self.xor()))
    }

    pub fn is_plain(&self) -> bool {
        !self.field.is_empty()
            && !self.signed
            && self.picks.is_empty()
            && (self.scale, self.bias) == (1, 0)
            && !self.relative
    }

    pub fn into_field(self) -> Result<Vec<Bit>> {
        if self.is_plain() {
            Ok(self.field)
        } else {
            Err("only plain bits can stand here: no arithmetic, and constants as `0b…`".into())
        }
    }

    pub fn arithmetic(self, operator: char, other: Number) -> Result<Number> {
        let times = |number: Number, factor: i64| match number.as_constant() {
            Some(constant) => Ok(Number::constant(constant.wrapping_mul(factor))),
            None if number.relative => Err("`pc` can only be added".to_owned()),
            None if number.scale.wrapping_mul(factor) == 0 => {
                Ok(Number::constant(number.bias.wrapping_mul(factor)))
            }
            None => Ok(Number {
                scale: number.scale.wrapping_mul(factor),
                bias: number.bias.wrapping_mul(factor),
                ..number
            }),
        };
        match (operator, self.as_constant(), other.as_constant()) {
            ('*', _, Some(factor)) => times(self, factor),
            ('*', Some(factor), _) => times(other, factor),
            ('*', ..) => Err("two fields can't be multiplied: it could not be undone".into()),
            ('-', ..) => self.plus(times(other, -1)?),
            _ => self.plus(other),
        }
    }

    fn plus(self, other: Number) -> Result<Number> {
        let (varying, fixed) = if self.bits().is_zero() { (other, self) } else { (self, other) };
        if !fixed.bits().is_zero() || (varying.relative && fixed.relative) {
            return Err("two fields can't be added: it could not be undone".into());
        }
        let bias = varying.bias.wrapping_add(fixed.at(fixed.xor()));
        Ok(Number { bias, relative: varying.relative || fixed.relative, ..varying })
    }

    /// The words in which the field equals `value` under `mask`, if there are any.
    pub fn cube(&self, mask: u64, value: u64) -> Option<Cube> {
        if value & mask & !low_mask(self.width()) != 0 {
            return None;
        }
        let mut tested = self.field.iter().enumerate().filter(|(index, _)| mask >> index & 1 == 1);
        tested.try_fold(Cube::ANY, |cube, (index, bit)| {
            let set = (value >> index & 1 == 1) != bit.flip;
            match bit.at {
                Some(at) => cube.meet(&Cube::field(at.into(), 1, set.into())),
                None => (!set).then_some(cube),
            }
        })
    }

    /// The words in which the number is between `low` and `high`, inclusive.
    pub fn cubes_between(&self, low: i64, high: i64) -> Vec<Cube> {
        if let Some(constant) = self.as_constant() {
            return if (low..=high).contains(&constant) { vec![Cube::ANY] } else { Vec::new() };
        }
        if !self.picks.is_empty() {
            let chosen =
                (0..self.picks.len() as u64).filter(|&raw| (low..=high).contains(&self.at(raw)));
            return chosen.filter_map(|raw| self.cube(u64::MAX, raw)).collect();
        }
        let size = 1i128 << self.width();
        let widen = |bound: i64| {
            if self.width() == 64 && !self.signed { i128::from(bound as u64) } else { bound.into() }
        };
        let (low, high) = (widen(low) - i128::from(self.bias), widen(high) - i128::from(self.bias));
        let (low, high) = if self.scale < 0 { (-high, -low) } else { (low, high) };
        let step = i128::from(self.scale).abs();
        let least = if self.signed { -size / 2 } else { 0 };
        let mut next = (low + step - 1).div_euclid(step).max(least);
        let last = high.div_euclid(step).min(least + size - 1);
        let mut cubes = Vec::new();
        while next <= last {
            let open = next.trailing_zeros().min((last - next + 1).ilog2());
            cubes.extend(self.cube(!low_mask(open), next as u64 & low_mask(self.width())));
            next += 1 << open;
        }
        cubes
    }
}
