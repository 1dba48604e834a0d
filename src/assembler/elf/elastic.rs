//! What gives way to an edit: padding, the steps of a debug table, and a size that was raised.

use gimli::constants::{DW_CFA_advance_loc4, DW_LNS_advance_pc};

use crate::assembler::Assembler;
use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::{Outcome, Problem};

/// Code that outgrows its padding ends at a multiple of this, as it does from ptxas and LLVM.
const CACHE_LINE: u64 = 128;

impl Assembler<'_> {
    /// `.pad_to SIZE, LEAST, WORD...` repeats the words until the section has its size, and for at least so many bytes.
    pub(super) fn pad_to(&mut self, operands: &mut Cursor) -> Outcome {
        let size = self.count(operands)?;
        operands.expect(',')?;
        let (least, mut pattern) = (self.count(operands)?, Vec::new());
        while pattern.is_empty() || !operands.is_empty() {
            operands.expect(',')?;
            pattern.extend((self.count(operands)? as u32).to_le_bytes());
        }
        let len = self.sections.active().len();
        let needed = len.saturating_add(least);
        let gap = if needed <= size { size } else { needed.next_multiple_of(CACHE_LINE) } - len;
        self.fill(&[0], gap % pattern.len() as u64)?;
        self.fill(&pattern, gap / pattern.len() as u64)
    }

    /// Reads `DISTANCE, OLD, NUMBER...`, and returns the distance if it is no longer the old one.
    fn step(&mut self, operands: &mut Cursor) -> Outcome<(Option<u32>, Vec<u8>)> {
        self.part()?.follows_code = true;
        let distance = self.constant(operands)?;
        operands.expect(',')?;
        let (old, mut numbers) = (self.constant(operands)?, Vec::new());
        while operands.eat(',') {
            numbers.push(self.constant(operands)? as u8);
        }
        let message =
            "a debug table cannot go backwards; keep the labels of the code in their order";
        let new = (distance != old).then(|| distance.try_into().map_err(|_| Problem::new(message)));
        Ok((new.transpose()?, numbers))
    }

    /// `.line_step DISTANCE, OLD, ROW, BYTE...` is the bytes if the distance is still the old one. If not, it is the
    /// DWARF for that distance, and then the opcode `ROW` unless that is zero.
    pub(super) fn line_step(&mut self, operands: &mut Cursor) -> Outcome {
        let (distance, numbers) = self.step(operands)?;
        let (row, bytes) = numbers.split_first().ok_or_else(|| operands.expected("an opcode"))?;
        let out = &mut self.sections.active().bytes;
        let Some(distance) = distance else {
            out.extend(bytes);
            return Ok(());
        };
        out.push(DW_LNS_advance_pc.0);
        crate::assembler::data::push_leb128(distance.into(), false, out);
        out.extend((*row != 0).then_some(*row));
        Ok(())
    }

    /// `.frame_step DISTANCE, OLD, BYTE...` is the same for a table of call frames.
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

    /// A `size=` that was raised past a section's contents adds zeros, or in code no-operations.
    pub(super) fn follow_sizes(&mut self) -> Outcome {
        let sizes = self.description.original_sizes.clone();
        if sizes.len() != self.description.parts.len() {
            return Ok(());
        }
        for (at, original) in sizes.into_iter().enumerate() {
            let part = &mut self.description.parts[at];
            let stated = std::mem::replace(&mut part.original.size, original);
            if stated > original && part.shares.is_none() {
                self.sections.enter(part.section);
                let (missing, is_code) = (
                    stated.saturating_sub(self.sections.active().len()),
                    self.sections.active().is_code(),
                );
                let pattern = self.no_operation().filter(|_| is_code).unwrap_or(vec![0]);
                self.fill(&pattern, missing.div_ceil(pattern.len() as u64))?;
            }
        }
        Ok(())
    }
}
