//! AMD's sources, as llvm-mc reads them.

use super::{apply_modifier, output_name, spelling};
use crate::assembler::diagnostic::Outcome;
use crate::assembler::dialect::Dialect;
use crate::assembler::spelling::Number;
use crate::assembler::{Assembler, Format};

pub struct Amd;

impl Dialect for Amd {
    fn has_literals(&self) -> bool {
        true
    }

    fn counts_branches(&self) -> bool {
        true
    }

    fn is_surely_label(&self, word: &str) -> bool {
        word.starts_with(".L") || word.starts_with(|c: char| c.is_ascii_alphabetic())
    }

    fn alternatives(&self, text: &str, number: Number) -> Vec<String> {
        spelling::alternatives(text, number)
    }

    fn output_section<'n>(&self, format: Format, name: &'n str) -> &'n str {
        if format == Format::Described { output_name(name) } else { name }
    }

    fn apply_modifier(&self, modifier: &str, address: i64, field: i64) -> Result<i64, String> {
        apply_modifier(modifier, address, field)
    }

    fn relocatable_object(&self, assembler: &mut Assembler) -> Option<Outcome<Vec<u8>>> {
        Some(assembler.amd_object())
    }

    fn loadable_file(&self, assembler: &mut Assembler) -> Outcome<Vec<u8>> {
        assembler.amd_code_object()
    }
}
