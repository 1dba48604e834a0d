//! `.param NAME, SIZE [, ALIGN]`, which gives a kernel one more parameter.

use super::Assembler;
use super::cursor::Cursor;
use super::diagnostic::{Origin, Outcome, Problem};
use super::section::SectionId;
use super::symbols::SymbolId;

/// CUDA's limit for all of a kernel's parameters, in the attributes that every driver reads.
pub const MOST_BYTES: u64 = 4096;
const WIDEST_ALIGN: u64 = 16;

pub struct Parameter {
    /// Stands for its offset, once that is known.
    pub symbol: SymbolId,
    pub size: u64,
    pub align: u64,
    /// The place in the code at which it is declared.
    pub section: SectionId,
    pub offset: i64,
    pub origin: Origin,
}

impl Assembler<'_> {
    pub(super) fn optional_alignment(&mut self, operands: &mut Cursor) -> Outcome<Option<u64>> {
        match self.optional_count(operands)? {
            Some(align) if !align.is_power_of_two() || align > MOST_BYTES => {
                Err(Problem::new("this alignment is a power of two, at most 4,096"))
            }
            align => Ok(align),
        }
    }

    pub(super) fn parameter(&mut self, operands: &mut Cursor) -> Outcome<Parameter> {
        let name = operands.name()?;
        operands.expect(',')?;
        let size = self.count(operands)?;
        if !(1..=MOST_BYTES).contains(&size) {
            return Err(Problem::new("a parameter has 1 to 4,096 bytes"));
        }
        // A struct of three words is aligned as a word is.
        let align = self
            .optional_alignment(operands)?
            .unwrap_or(WIDEST_ALIGN.min(1 << size.trailing_zeros()));
        // Each kernel may have a parameter of this name.
        let symbol = self.symbols.declare_parameter(&name)?;
        let (section, offset) = (self.sections.current, self.sections.here().offset);
        Ok(Parameter { symbol, size, align, section, offset, origin: self.input.origin() })
    }
}
