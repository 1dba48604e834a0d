//! What gives way to an edit: padding, and a size that was raised.

use crate::assembler::Assembler;
use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::Outcome;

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
