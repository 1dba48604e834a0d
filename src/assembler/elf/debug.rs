//! The fields of debug tables that hold places in the code. They follow an edit, and outlive a deleted label.

use gimli::constants::{DW_CFA_advance_loc4, DW_LNS_advance_pc};

use crate::assembler::Assembler;
use crate::assembler::cursor::Cursor;
use crate::assembler::data::push_leb128;
use crate::assembler::diagnostic::{Outcome, Problem};
use crate::assembler::value::{Base, Unknown, Value};

const BACKWARDS: &str =
    "a debug table cannot go backwards; keep the labels of the code in their order";

impl Assembler<'_> {
    /// The next operand, unless it names a label that is gone.
    fn surviving(&mut self, operands: &mut Cursor) -> Outcome<Option<Value>> {
        let (text, expression) = (operands.rest(), self.expression(operands)?);
        match self.evaluate(&expression.steps) {
            Ok(Value { base: Base::Undefined(_), .. }) | Err(Unknown::Undefined(_)) => Ok(None),
            Ok(value) => Ok(Some(value)),
            Err(unknown) => Err(Problem::at(text, self.explain(unknown))),
        }
    }

    /// `.debug_field WIDTH, VALUE` is zero for code that is gone, as linkers leave it, or 1 where zeros would end a list.
    pub(super) fn debug_field(&mut self, operands: &mut Cursor) -> Outcome {
        let (place, width) = (operands.rest(), self.count(operands)?);
        if !matches!(width, 1 | 2 | 4 | 8) {
            return Err(Problem::at(place, "expected 1, 2, 4 or 8 bytes"));
        }
        operands.expect(',')?;
        let mut again = Cursor::new(operands.rest());
        match self.surviving(operands)? {
            Some(_) => self.integer(width as usize, &mut again),
            None => {
                let is_list =
                    matches!(&*self.sections.active().name, ".debug_ranges" | ".debug_loc");
                self.emit_integer(is_list.into(), width as usize).map_err(Problem::new)
            }
        }
    }

    /// `.debug_uleb128 VALUE` is a length that is zero for code that is gone.
    pub(super) fn debug_uleb128(&mut self, operands: &mut Cursor) -> Outcome {
        let place = operands.rest();
        let length = self.surviving(operands)?.map_or(0, |value| value.offset);
        if length < 0 {
            return Err(Problem::at(place, BACKWARDS));
        }
        push_leb128(length.into(), false, &mut self.sections.active().bytes);
        Ok(())
    }

    /// Reads `FROM, TO, UNIT, OLD, NUMBER...`, and returns the distance if it is no longer the old one.
    fn step(&mut self, operands: &mut Cursor) -> Outcome<(Option<u32>, Vec<u8>)> {
        // A step to a label that is gone stays in place, and the next one makes up for it.
        let from = self.surviving(operands)?.or(self.description.last_step);
        operands.expect(',')?;
        let to = self.surviving(operands)?;
        self.description.last_step = to.or(from);
        operands.expect(',')?;
        let unit = self.constant(operands)?.max(1);
        let both = from.zip(to).filter(|(from, to)| from.base == to.base);
        let distance = both.map_or(0, |(from, to)| to.offset.wrapping_sub(from.offset) / unit);
        operands.expect(',')?;
        let (old, mut numbers) = (self.constant(operands)?, Vec::new());
        while operands.eat(',') {
            numbers.push(self.constant(operands)? as u8);
        }
        let new =
            (distance != old).then(|| distance.try_into().map_err(|_| Problem::new(BACKWARDS)));
        Ok((new.transpose()?, numbers))
    }

    /// `.line_step FROM, TO, UNIT, OLD, ROW, BYTE...` is the bytes if the distance is still the old one. If not,
    /// it is the DWARF for that distance, and then the opcode `ROW` unless that is zero.
    pub(super) fn line_step(&mut self, operands: &mut Cursor) -> Outcome {
        let (distance, numbers) = self.step(operands)?;
        let (row, bytes) = numbers.split_first().ok_or_else(|| operands.expected("an opcode"))?;
        let out = &mut self.sections.active().bytes;
        let Some(distance) = distance else {
            out.extend(bytes);
            return Ok(());
        };
        out.push(DW_LNS_advance_pc.0);
        push_leb128(distance.into(), false, out);
        out.extend((*row != 0).then_some(*row));
        Ok(())
    }

    /// `.frame_step FROM, TO, UNIT, OLD, BYTE...` is the same for a table of call frames.
    pub(super) fn frame_step(&mut self, operands: &mut Cursor) -> Outcome {
        let bytes = match self.step(operands)? {
            (None, bytes) => bytes,
            (Some(distance), _) => {
                let order =
                    if self.encoding.big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
                [&[DW_CFA_advance_loc4.0][..], &order(distance)].concat()
            }
        };
        self.sections.active().bytes.extend(bytes);
        Ok(())
    }
}
