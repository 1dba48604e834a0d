//! The directives of a cubin: its register counts and `.nv.info` attributes.
//!
//! Some SASS mnemonics are named here and in `source::nvidia`. They stand for what ptxas and the
//! driver agree on (where exits are listed, how a call returns), which no encoding shows.

mod dialect;
pub mod foreign;
mod kernel;
mod spelling;
mod tables;

use std::ops::Range;

pub use self::dialect::Nvidia;
pub use self::kernel::State;
use super::cursor::{Cursor, split_word};
use super::diagnostic::{Outcome, Problem};
use super::section::SectionId;
use super::symbols::Definition;
use super::{Assembler, Format};
use crate::analysis::Figure;
use crate::codec::Syntax;
use crate::container;
use crate::container::nvidia::attribute::Attribute;
use crate::family::{Disassembler, Family};

pub const INSTRUCTION_BYTES: usize = 16;
/// The bank that holds what a program declares `__constant__`.
pub const USER_CONSTANTS: &str = ".nv.constant3";
/// The directives for attribute formats 1 to 4.
pub const ATTRIBUTE_DIRECTIVES: [&str; 4] =
    [".nv_info_flag", ".nv_info_byte", ".nv_info_half", ".nv_info"];

/// Whether this is a directive that nvdisasm and cuobjdump list around the code.
pub fn is_listed_directive(name: &str) -> bool {
    [".elftype", ".headerflags", ".other", ".sectionflags", ".sectioninfo"].contains(&name)
        || name.starts_with("....")
}

/// The mnemonic of a SASS instruction with its modifiers, and its operands.
pub fn split_sass(text: &str) -> (&str, &str) {
    let mut rest = text.trim_start();
    while rest.starts_with(['[', '@']) {
        rest = rest[rest.find(' ').unwrap_or(rest.len())..].trim_start();
    }
    let (mnemonic, operands) = split_word(rest);
    (mnemonic, operands.trim_start())
}

/// The attributes of a section, each with the bytes that it takes.
pub fn placed_attributes(section: &[u8]) -> container::Result<Vec<(Attribute<'_>, Range<usize>)>> {
    let placed = Attribute::parse_all(section)?.into_iter().scan(0..0, |place, attribute| {
        *place = place.end..place.end + 4 + attribute.data().len();
        Some((attribute, place.clone()))
    });
    Ok(placed.collect())
}

/// The symbol that `.registers` defines in the section of this index.
pub fn registers_symbol(section: u64) -> String {
    format!(".L{section}_registers")
}

impl Assembler<'_> {
    /// Runs one of a cubin's directives. Returns whether `name` is one.
    pub(super) fn nvidia_directive(&mut self, name: &str, operands: &mut Cursor) -> Outcome<bool> {
        match ATTRIBUTE_DIRECTIVES.iter().position(|directive| *directive == name) {
            Some(format) => {
                // In a `.kernel`, it belongs among that kernel's attributes.
                let section = self.sass.open_attributes().unwrap_or(self.sections.current);
                let own = std::mem::replace(&mut self.sections.current, section);
                let result = self.attribute(format as u8 + 1, operands);
                self.sections.current = own;
                result?
            }
            None if self.family == Family::Nvidia && self.kernel_directive(name, operands)? => {}
            None if name == ".registers" => self.registers(operands)?,
            None if self.format == Format::Raw && is_listed_directive(name) => {
                operands.take_rest();
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Runs `name = value` if the value is a register. Returns whether it is.
    pub(super) fn alias_sass_register(&mut self, name: &str, value: &mut Cursor) -> Outcome<bool> {
        let number = |text: &str| self.number_in(text);
        let register =
            spelling::with_plain_registers(value.rest(), &self.instructions.aliases, &number);
        if !spelling::is_register(&register) {
            self.instructions.aliases.remove(name);
            return Ok(false);
        }
        if spelling::is_register(name) {
            return Err(Problem::at(name, "this is a register, and cannot be the name of another"));
        }
        value.take_rest();
        self.instructions.aliases.insert(name.into(), register.into());
        self.instructions.cache.clear();
        Ok(true)
    }

    fn registers(&mut self, operands: &mut Cursor) -> Outcome {
        let owner = self.sections.active().name.clone();
        let raised = self.ledger.amendments.figure(&owner, Figure::Registers("R")).unwrap_or(0);
        self.ledger.declarations.insert(owner, self.input.origin());
        let count = u8::try_from(self.count(operands)?.max(raised));
        let count = count.map_err(|_| Problem::new("a thread has at most 255 registers"))?;
        let (index, header) = self.described_section()?;
        // Cubins before sm_90 repeat the count in the section's header.
        if header.info >> 24 != 0 {
            header.info = header.info & 0xff_ffff | u64::from(count) << 24;
        }
        self.symbols.assign(&registers_symbol(index), Definition::Number(count.into()))
    }

    /// `.nv_info NAME, WORD, ...`, or one of the forms that hold a single 16-bit value.
    fn attribute(&mut self, format: u8, operands: &mut Cursor) -> Outcome {
        let word = split_word(operands.rest()).0;
        let id = match Attribute::id_of(word) {
            Some(id) => (operands.take(word.len()), id).1,
            None if word.starts_with(|c: char| c.is_ascii_digit()) => {
                u8::try_from(self.count(operands)?)
                    .map_err(|_| Problem::at(word, "an attribute's id is at most 255"))?
            }
            None => return Err(operands.expected("an attribute's name or id")),
        };
        let start = self.sections.active().bytes.len();
        self.sections.active().bytes.extend([format, id, 0, 0]);
        let mut number = 0;
        if operands.eat(',') {
            match operands.rest().strip_prefix("exits_of(") {
                _ if format != 4 => number = self.count(operands)?,
                Some(_) => self.exits(operands)?,
                None => self.integers(4, operands)?,
            }
        }
        let bytes = &mut self.sections.active().bytes;
        number += (bytes.len() - start - 4) as u64;
        let number =
            u16::try_from(number).map_err(|_| Problem::new("this does not fit in an attribute"))?;
        bytes[start + 2..start + 4].copy_from_slice(&number.to_le_bytes());
        Ok(())
    }

    /// `exits_of(INDEX)` lists the `EXIT` instructions of an earlier section, new ones included.
    fn exits(&mut self, operands: &mut Cursor) -> Outcome {
        operands.take("exits_of(".len());
        let index = self.constant(operands)?;
        operands.expect(')')?;
        match self.description.section_with_index(index) {
            Some(section) => self.fill(&self.exit_offsets(section)?, 1),
            None => {
                self.description.early_exits.push((index.cast_unsigned(), self.input.origin()));
                Ok(())
            }
        }
    }

    fn exit_offsets(&self, section: SectionId) -> Outcome<Vec<u8>> {
        let mut disassembler = Disassembler::new(self.machine()?.target(), Syntax::Vendor);
        let (code, mut exits) = (&self.sections[section].bytes, Vec::new());
        for offset in (0..code.len()).step_by(INSTRUCTION_BYTES) {
            if disassembler.decode(code, offset, 0).mnemonic() == Some("EXIT") {
                exits.extend((offset as u32).to_le_bytes());
            }
        }
        Ok(exits)
    }
}
