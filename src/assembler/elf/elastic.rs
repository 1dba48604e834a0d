//! What gives way to an edit: padding, the steps of a line table, and a size that was raised.

use gimli::constants::DW_LNS_advance_pc;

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

    /// `.line_step DISTANCE, OLD, ROW, BYTE...` is the bytes if the distance is still the old one. If not, it is the
    /// DWARF for that distance, and then the opcode `ROW` unless that is zero.
    pub(super) fn line_step(&mut self, operands: &mut Cursor) -> Outcome {
        self.part()?.follows_code = true;
        let distance = self.constant(operands)?;
        let mut numbers = Vec::new();
        while operands.eat(',') {
            numbers.push(self.constant(operands)?);
        }
        let [old, row, bytes @ ..] = &numbers[..] else {
            return Err(operands.expected("the old distance and an opcode"));
        };
        let out = &mut self.sections.active().bytes;
        if distance == *old {
            out.extend(bytes.iter().map(|&byte| byte as u8));
            return Ok(());
        }
        let distance = u64::try_from(distance).map_err(|_| {
            Problem::new(
                "a line table cannot go backwards; keep the labels of the code in their order",
            )
        })?;
        out.push(DW_LNS_advance_pc.0);
        crate::assembler::data::push_leb128(distance.into(), false, out);
        out.extend((*row != 0).then_some(*row as u8));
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
