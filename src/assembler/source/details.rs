//! The typed instructions behind the few lines that may hold a position in some form other than a label.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::family::{Decoded, Disassembler, TermValue};

pub struct Detail {
    pub instruction: Decoded,
    /// The numbers among its operands that stand outside brackets, each with its place in the line.
    pub numbers: Vec<(i64, Range<usize>)>,
    /// The place of each operand in the line.
    pub operands: Vec<Range<usize>>,
}

impl Detail {
    pub fn read(disassembler: &mut Disassembler, code: &[u8], offset: usize, base: u64) -> Detail {
        let (instruction, traced) =
            (disassembler.decoded(code, offset, base), disassembler.inspect(code, offset, base));
        let terms = || {
            instruction
                .operands()
                .flat_map(|operand| &operand.terms)
                .filter(|term| term.bracket == 0)
        };
        let is_plain =
            |(number, _): &(i64, _)| terms().any(|term| term.value == TermValue::Number(*number));
        let numbers = traced.numbers().filter(is_plain).collect();
        Detail {
            numbers,
            operands: traced.operands().map(|part| traced.span_of(part)).collect(),
            instruction,
        }
    }

    pub fn is(&self, mnemonic: &str) -> bool {
        self.instruction.mnemonic() == Some(mnemonic)
    }
}

/// Remembers for each form whether its instructions are wanted, so that the others are never decoded.
pub struct Sifter {
    is_wanted: fn(&Decoded) -> bool,
    verdicts: FxHashMap<u32, bool>,
}

impl Sifter {
    pub fn new(is_wanted: fn(&Decoded) -> bool) -> Sifter {
        Sifter { is_wanted, verdicts: FxHashMap::default() }
    }

    pub fn wants(&mut self, form: u32, example: impl FnOnce() -> Decoded) -> bool {
        *self.verdicts.entry(form).or_insert_with(|| (self.is_wanted)(&example()))
    }
}
