//! Itanium's data, which is aligned to its size unless its name ends in `.ua`.

use rustc_apfloat::ieee::X87DoubleExtended;
use rustc_apfloat::{Float, Round};

use super::Style;
use crate::assembler::cursor::{Cursor, split_word};
use crate::assembler::diagnostic::{Outcome, Problem};
use crate::assembler::section::section_name;
use crate::assembler::{Assembler, Format};

#[derive(Clone, Copy)]
enum Item {
    /// What this directive of all families writes.
    Like(&'static str),
    /// An integer of 16 bytes.
    Wide,
    /// A float of 80 bits, in so many bytes.
    Extended(usize),
}

/// The item that a statement such as `data8.ua` writes, and its alignment.
fn item(name: &str) -> Option<(Item, u64)> {
    let (stem, is_aligned) = name.strip_suffix(".ua").map_or((name, true), |stem| (stem, false));
    let (item, align) = match stem {
        "data1" => (Item::Like(".byte"), 1),
        "data2" => (Item::Like(".2byte"), 2),
        "data4" => (Item::Like(".4byte"), 4),
        "data8" => (Item::Like(".8byte"), 8),
        "data16" => (Item::Wide, 16),
        "real4" => (Item::Like(".float"), 4),
        "real8" => (Item::Like(".double"), 8),
        "real10" => (Item::Extended(10), 16),
        "real16" => (Item::Extended(16), 16),
        "string" => (Item::Like(".ascii"), 1),
        "stringz" => (Item::Like(".asciz"), 1),
        _ => return None,
    };
    Some((item, if is_aligned { align } else { 1 }))
}

impl Assembler<'_> {
    /// Runs `data8` or one of its kin. Returns whether `text` is one.
    pub(super) fn data_statement(&mut self, text: &str) -> Outcome<bool> {
        let (word, rest) = split_word(text);
        let is_in_braces = matches!(self.bundler.open, Some((_, Style::Braced)));
        let Some(item) = item(&word.to_ascii_lowercase()).filter(|_| !is_in_braces) else {
            return Ok(false);
        };
        self.close_bundle()?;
        let operands = &mut Cursor::new(rest);
        self.emit_items(item, operands)?;
        operands.finish().map(|()| true)
    }

    /// Runs `.long`, `.xdata8` or one of their kin. Returns whether `name` is one.
    pub(super) fn dotted_data(&mut self, name: &str, operands: &mut Cursor) -> Outcome<bool> {
        if let Some(item) = name.strip_prefix(".x").and_then(item) {
            // It writes to another section, and leaves the open bundle open.
            let other = self.sections.find_or_add(&section_name(operands)?);
            operands.expect(',')?;
            if other == self.sections.current {
                self.close_bundle()?;
            }
            let own = std::mem::replace(&mut self.sections.current, other);
            let result = self.emit_items(item, operands);
            self.sections.current = own;
            return result.map(|()| true);
        }
        let Some(item) = item(match name {
            ".short" | ".hword" | ".word" => "data2",
            ".long" | ".int" => "data4",
            ".quad" => "data8",
            ".octa" => "data16",
            _ => "",
        })
        .filter(|_| self.format == Format::Object || name == ".word") else {
            return Ok(false);
        };
        self.close_bundle()?;
        self.emit_items(item, operands).map(|()| true)
    }

    fn emit_items(&mut self, (item, align): (Item, u64), operands: &mut Cursor) -> Outcome {
        if self.format != Format::Described {
            self.align(align, Some(vec![0]), u64::MAX)?;
        }
        if let Item::Like(directive) = item {
            return self.data_directive(directive, operands).map(drop);
        }
        for text in operands.take_rest().split(',').map(str::trim) {
            // The linker fills both halves, with a function's address and its `gp`.
            if let (Item::Wide, Some(function)) = (item, text.strip_prefix("@iplt")) {
                self.data_directive(".8byte", &mut Cursor::new(&format!("@iplt16{function}, 0")))?;
                continue;
            }
            let (bits, len) = match (item, text.strip_prefix("0x")) {
                (Item::Extended(len), _) => {
                    let float = X87DoubleExtended::from_str_r(text, Round::NearestTiesToEven);
                    let float =
                        float.map_err(|_| Problem::at(text, "expected a floating-point number"))?;
                    (float.value.to_bits(), len)
                }
                (_, Some(digits)) if let Ok(bits) = u128::from_str_radix(digits, 16) => (bits, 16),
                _ => (i128::from(self.constant(&mut Cursor::new(text))?).cast_unsigned(), 16),
            };
            self.fill(&bits.to_le_bytes()[..len], 1)?;
        }
        Ok(())
    }
}
