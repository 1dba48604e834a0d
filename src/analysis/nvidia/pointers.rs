//! Names the addresses that SASS loads from constant banks.

use crate::analysis::Analyzer;
use crate::analysis::remarks::Remark;
use crate::container::{CodeObject, Function};
use crate::display::readable;

impl Analyzer<'_> {
    /// A linked cubin loads the address of a function or a table from a constant bank.
    pub(super) fn name_pointers(
        &mut self,
        object: &CodeObject,
        only: &dyn Fn(&Function) -> bool,
    ) -> Vec<Remark> {
        /// The low bit and the width of a constant's bank, in every instruction that has one.
        const BANK: (u32, u32) = (54, 5);
        let mut remarks = Vec::new();
        let pointers = object.bank_pointers();
        let banks = pointers.iter().fold(0u32, |banks, ((bank, _), _)| banks | 1 << (bank % 32));
        let functions = object
            .sections
            .iter()
            .filter(|_| banks != 0)
            .filter(|section| section.functions.iter().any(only));
        for section in functions {
            let words = section.bytes.as_chunks::<16>().0.iter().zip((0..).step_by(16));
            let may_load = |bytes: &[u8; 16]| {
                banks >> (u128::from_le_bytes(*bytes) >> BANK.0 & ((1 << BANK.1) - 1)) & 1 == 1
            };
            for (_, offset) in words.filter(|(bytes, _)| may_load(bytes)) {
                let constants =
                    self.printer.decode(section.bytes, offset, 0).operands().filter(|operand| {
                        operand.name() == Some("c") && operand.registers.is_empty()
                    });
                let mut places = constants.filter_map(|operand| {
                    Some((
                        operand.terms.get(1)?.number()? as u8,
                        operand.terms.last()?.number().unwrap_or(0) as u64,
                    ))
                });
                let found = places.find_map(|place| {
                    pointers.binary_search_by_key(&place, |(place, _)| *place).ok()
                });
                remarks.extend(found.map(|at| {
                    ((section.index, offset), format!("<address of {}>", readable(&pointers[at].1)))
                }));
            }
        }
        remarks
    }
}
