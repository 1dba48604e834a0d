//! Itanium's sources, as GNU as reads them.

use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::dialect::{Dialect, Punctuation};
use crate::assembler::{Assembler, Format};

pub struct Itanium;

impl Dialect for Itanium {
    fn punctuation(&self) -> Punctuation {
        Punctuation {
            semicolon_ends: true,
            has_stops_and_braces: true,
            has_listing_comments: false,
        }
    }

    fn follows_gnu_as(&self) -> bool {
        true
    }

    /// An object of GNU as always has these sections, right after `.text`.
    fn prepare(&self, assembler: &mut Assembler) {
        if assembler.format == Format::Object {
            assembler.sections.find_or_add(".data");
            assembler.sections.find_or_add(".bss");
        }
    }

    fn directive(
        &self,
        assembler: &mut Assembler,
        name: &str,
        operands: &mut Cursor,
    ) -> Outcome<bool> {
        assembler.itanium_directive(name, operands)
    }

    fn alias_register(
        &self,
        assembler: &mut Assembler,
        name: &str,
        operands: &mut Cursor,
    ) -> Outcome<bool> {
        assembler.alias_register(name, operands)
    }

    fn instruction(&self, assembler: &mut Assembler, text: &str) -> Outcome {
        assembler.itanium_statement(text)
    }

    fn needs_linker(&self) -> bool {
        true
    }

    fn relative_modifier(&self) -> Option<&'static str> {
        Some("pcrel")
    }

    fn relocatable_object(&self, assembler: &mut Assembler) -> Option<Outcome<Vec<u8>>> {
        Some(assembler.itanium_object())
    }
}
