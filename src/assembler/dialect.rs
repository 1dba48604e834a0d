//! How each family's sources differ. A family answers in its own folder, and a plain spec gets the defaults.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::diagnostic::Outcome;
use super::spelling::{Aliases, Number};
use super::{Assembler, Format, agx, amd, itanium, nvidia};
use crate::family::Family;

/// What cuts a family's source into statements. Without `semicolon_ends`, a `;` starts a comment.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Punctuation {
    pub semicolon_ends: bool,
    /// Whether `;;`, `{` and `}` are statements, or end one.
    pub has_stops_and_braces: bool,
    /// Whether nvdisasm's comments occur: `(* ... *)`, and an address before a statement.
    pub has_listing_comments: bool,
}

pub(super) trait Dialect: Sync {
    fn punctuation(&self) -> Punctuation {
        Punctuation::default()
    }

    /// Whether it has what only GNU as takes: `name::`, `==`, repeated labels, quotes kept under
    /// `.altmacro`, and `\@` and the like for the mark itself in a string.
    fn follows_gnu_as(&self) -> bool {
        false
    }

    /// Whether a number that is not known yet goes in a literal at the instruction's end, as in LLVM.
    fn has_literals(&self) -> bool {
        false
    }

    /// Whether a number in a label's place counts words. Then no operand is either a label or a register.
    fn counts_branches(&self) -> bool {
        false
    }

    /// Whether an instruction's last word is a label, whichever instruction it is.
    fn is_surely_label(&self, word: &str) -> bool {
        word.starts_with(".L")
    }

    /// Whether its hand-written code has to pass `check`. Otherwise only what its reference assembler refuses fails.
    fn is_always_checked(&self) -> bool {
        false
    }

    /// Called when the target is chosen.
    fn prepare(&self, _: &mut Assembler) {}

    /// Runs a directive that it reads in its own way. Returns whether `name` is one.
    fn directive(&self, _: &mut Assembler, _name: &str, _: &mut Cursor) -> Outcome<bool> {
        Ok(false)
    }

    /// Takes an assignment that names a register. Returns whether it is one.
    fn alias_register(&self, _: &mut Assembler, _name: &str, _: &mut Cursor) -> Outcome<bool> {
        Ok(false)
    }

    /// Runs a statement that is no label, directive or macro.
    fn instruction(&self, assembler: &mut Assembler, text: &str) -> Outcome {
        assembler.source_instruction(text)
    }

    /// The line without the words that the encoder would take for symbols.
    fn rewritten<'t>(&self, text: &'t str, _: &Aliases, _: Number) -> Cow<'t, str> {
        text.into()
    }

    /// What else a line that does not encode may mean, the likeliest first.
    fn alternatives(&self, _text: &str, _: Number) -> Vec<String> {
        Vec::new()
    }

    /// The section of the result that takes what a source puts in a new one of this name.
    fn output_section<'n>(&self, _: Format, name: &'n str) -> &'n str {
        name
    }

    /// Whether its new files are always for a linker.
    fn needs_linker(&self) -> bool {
        false
    }

    /// What asks a linker for a distance from the field itself, if that has no other name for each size.
    fn relative_modifier(&self) -> Option<&'static str> {
        None
    }

    /// The value of `address@modifier` in a field at `field`, in a file whose addresses are final.
    fn apply_modifier(&self, modifier: &str, _address: i64, _field: i64) -> Result<i64, String> {
        Err(format!("`@{modifier}` needs a linker"))
    }

    /// A new object for a linker. Nothing if the family has none.
    fn relocatable_object(&self, _: &mut Assembler) -> Option<Outcome<Vec<u8>>> {
        None
    }

    /// A new file that can be loaded.
    fn loadable_file(&self, assembler: &mut Assembler) -> Outcome<Vec<u8>> {
        assembler.machine()?;
        assembler.bare_code()
    }
}

struct Plain;

impl Dialect for Plain {
    /// In a spec of the user's, an absolute label might choose the length.
    fn is_surely_label(&self, _: &str) -> bool {
        false
    }
}

#[inline]
pub(super) fn of(family: Family) -> &'static dyn Dialect {
    match family {
        Family::Plain => &Plain,
        Family::Nvidia => &nvidia::Nvidia,
        Family::Amd => &amd::Amd,
        Family::Agx => &agx::Agx,
        Family::Itanium => &itanium::Itanium,
    }
}
