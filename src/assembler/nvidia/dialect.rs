//! SASS sources.

use std::borrow::Cow;

use super::{USER_CONSTANTS, spelling};
use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::dialect::{Dialect, Punctuation};
use crate::assembler::spelling::{Aliases, Number};
use crate::assembler::{Assembler, Format};

pub struct Nvidia;

impl Dialect for Nvidia {
    fn punctuation(&self) -> Punctuation {
        Punctuation {
            semicolon_ends: true,
            has_stops_and_braces: false,
            has_listing_comments: true,
        }
    }

    fn is_always_checked(&self) -> bool {
        true
    }

    fn directive(
        &self,
        assembler: &mut Assembler,
        name: &str,
        operands: &mut Cursor,
    ) -> Outcome<bool> {
        if name == ".word" {
            assembler.integers(4, operands)?;
        }
        Ok(name == ".word")
    }

    fn alias_register(
        &self,
        assembler: &mut Assembler,
        name: &str,
        operands: &mut Cursor,
    ) -> Outcome<bool> {
        assembler.alias_sass_register(name, operands)
    }

    fn rewritten<'t>(&self, text: &'t str, aliases: &Aliases, number: Number) -> Cow<'t, str> {
        spelling::with_plain_registers(text, aliases, number)
    }

    fn alternatives(&self, text: &str, number: Number) -> Vec<String> {
        spelling::with_other_constants(text, number)
    }

    fn output_section<'n>(&self, format: Format, name: &'n str) -> &'n str {
        if format != Format::Raw && name == ".rodata" { USER_CONSTANTS } else { name }
    }

    fn loadable_file(&self, assembler: &mut Assembler) -> Outcome<Vec<u8>> {
        assembler.start_cubin()?;
        assembler.described_file()
    }
}
