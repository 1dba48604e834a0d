//! Encodes one instruction for the units that can run it.

use super::bundle::{Bundle, SLOT_BITS, SLOT_MASK, Unit};
use crate::codec::format::integer;
use crate::codec::{EncodeError, Parser, Scope};
use crate::spec::{Cube, Word};

/// Where the spec finds the unit.
const UNIT_LOW: u32 = 192;
const UNIT_WIDTH: u32 = 3;

#[inline]
pub(super) fn spec_word(bits: u128, unit: Unit) -> Word {
    Word([bits as u64, (bits >> 64) as u64, 0, 0]).with(UNIT_LOW, UNIT_WIDTH, unit as u64)
}

impl Unit {
    /// That of an instruction as the spec sees it.
    pub fn of(word: &Word) -> Unit {
        let number = word.get(UNIT_LOW, UNIT_WIDTH);
        Unit::ALL.into_iter().find(|&unit| unit as u64 == number).unwrap_or(Unit::Reserved)
    }
}

/// An instruction's bits on each unit that has it.
#[derive(Clone, Copy, Default)]
pub struct Encodings([Option<u128>; Unit::ALL.len()]);

impl Encodings {
    pub fn on(&self, unit: Unit) -> Option<u128> {
        self.0[unit as usize]
    }

    /// The units that have it.
    pub fn units(&self) -> impl Iterator<Item = Unit> {
        Unit::ALL.into_iter().filter(|&unit| self.on(unit).is_some())
    }

    /// The first of those units, and the instruction as the spec sees it there.
    pub fn first(&self) -> (Unit, Word) {
        let unit = self.units().next().unwrap_or(Unit::Reserved);
        (unit, spec_word(self.on(unit).unwrap_or(0), unit))
    }

    pub fn only(unit: Unit, bits: u128) -> Encodings {
        Encodings(Unit::ALL.map(|other| (other == unit).then_some(bits)))
    }
}

pub struct SlotEncoder<'p, 't> {
    pub(in crate::family) parser: &'p mut Parser<'t>,
}

impl SlotEncoder<'_, '_> {
    /// The bits of `text` on one unit. `address` is that of its bundle.
    pub fn on(&mut self, unit: Unit, text: &str, address: u64, scope: &dyn Scope) -> Option<u128> {
        if let Some(operands) = data_operands(text) {
            return data(operands, unit);
        }
        let given = Cube::field(UNIT_LOW, UNIT_WIDTH, unit as u64);
        let Word([low, high, ..]) = self.parser.try_encode(text, given, address, scope)?.word;
        let bits = u128::from(high) << 64 | u128::from(low);
        // `!bits` could name a bit past the slot's last.
        let width = if unit == Unit::X { 2 * SLOT_BITS } else { SLOT_BITS };
        (bits >> width == 0).then_some(bits)
    }

    /// Its bits on every unit, of which there is at least one.
    pub fn on_any(
        &mut self,
        text: &str,
        address: u64,
        scope: &dyn Scope,
    ) -> Result<Encodings, EncodeError> {
        let encodings = Encodings(Unit::ALL.map(|unit| self.on(unit, text, address, scope)));
        match encodings.units().next() {
            Some(_) => Ok(encodings),
            None => Err(self.explain(text, address, scope)),
        }
    }

    /// Encodes `text` into one slot of the finished bundle in `bytes`.
    pub fn replace(
        &mut self,
        bytes: &mut [u8],
        slot: usize,
        text: &str,
        address: u64,
        scope: &dyn Scope,
    ) -> Result<(), EncodeError> {
        let replaced = Bundle::read(bytes).and_then(|bundle| {
            let bits = self.on(bundle.template().unit(slot), text, address, scope)?;
            Some(bundle.with_instruction(slot, bits))
        });
        bytes.copy_from_slice(
            &replaced.ok_or_else(|| self.explain(text, address, scope))?.to_bytes(),
        );
        Ok(())
    }

    #[cold]
    fn explain(&mut self, text: &str, address: u64, scope: &dyn Scope) -> EncodeError {
        let message = match data_operands(text) {
            Some(_) => "in a bundle, `data8` takes a number of 41 bits for each slot",
            None => match self.parser.encode(text, Cube::ANY, address, scope) {
                Ok(_) => "this does not fit its slot",
                Err(error) => return error,
            },
        };
        EncodeError { message: message.into(), span: 0..text.len() }
    }

    /// What fills an unused slot. No spec marks its no-operation, so it is named here.
    pub(super) fn filler(&mut self, unit: Unit) -> u128 {
        self.on(unit, "nop 0", 0, &()).unwrap_or(0)
    }
}

fn data_operands(text: &str) -> Option<&str> {
    let (name, operands) = text.split_at_checked("data8".len())?;
    (name.eq_ignore_ascii_case("data8") && operands.starts_with([' ', '\t'])).then_some(operands)
}

/// The number that is all of `text`, unless it is negative.
pub(super) fn natural(text: &str) -> Option<u64> {
    let (value, len) = integer(text.trim().as_bytes())?;
    u64::try_from(value).ok().filter(|_| len == text.trim().len())
}

/// A slot given as a number. A long instruction may give both of its slots.
fn data(operands: &str, unit: Unit) -> Option<u128> {
    let slot = |text: &str| natural(text).map(u128::from).filter(|&value| value <= SLOT_MASK);
    match operands.split_once(',') {
        None => slot(operands),
        Some((first, last)) if unit == Unit::X => Some(slot(first)? << SLOT_BITS | slot(last)?),
        Some(_) => None,
    }
}
