//! The directives that describe a symbol: its binding, visibility, type and size.

use std::rc::Rc;

use object::elf;

use super::cursor::Cursor;
use super::diagnostic::{Outcome, Problem};
use super::expression::Space;
use super::fixup::Operand;
use super::section::type_word;
use super::symbols::Attributes;
use super::{Assembler, Format};

impl Assembler<'_> {
    /// Runs a directive that describes a symbol. Returns whether `name` is one.
    pub(super) fn symbol_directive(&mut self, name: &str, operands: &mut Cursor) -> Outcome<bool> {
        let mark: fn(&mut Attributes) = match name {
            ".globl" | ".global" => |symbol| symbol.binding = elf::STB_GLOBAL,
            ".weak" => |symbol| symbol.binding = elf::STB_WEAK,
            ".local" => {
                |symbol| (symbol.binding, symbol.is_declared_local) = (elf::STB_LOCAL, true)
            }
            ".protected" => |symbol| symbol.visibility = elf::STV_PROTECTED,
            ".hidden" => |symbol| symbol.visibility = elf::STV_HIDDEN,
            ".internal" => |symbol| symbol.visibility = elf::STV_INTERNAL,
            ".extern" => |_| {},
            ".type" | ".size" | ".comm" | ".lcomm" => {
                let symbol = operands.name()?;
                operands.eat(',');
                match name {
                    ".type" => self.attributes(&symbol)?.kind = symbol_type(operands)?,
                    ".size" => {
                        let size = Operand {
                            expr: self.expression(operands)?,
                            origin: self.input.origin(),
                        };
                        self.attributes(&symbol)?.size = Some(Rc::new(size));
                    }
                    _ => self.common(&symbol, name == ".comm", operands)?,
                }
                return Ok(true);
            }
            _ => return Ok(false),
        };
        operands.list(|operands| self.attributes(&operands.name()?).map(mark))?;
        Ok(true)
    }

    pub(super) fn attributes(&mut self, name: &str) -> Outcome<&mut Attributes> {
        let id = self.symbols.intern(Space::Labels, name);
        if self.format != Format::Raw {
            self.description.declared.entry(id).or_insert_with(|| self.input.origin());
        }
        Ok(&mut self.symbols[id].attributes)
    }

    /// `.comm NAME, SIZE [, ALIGN]` reserves zeros in `.bss`.
    fn common(&mut self, name: &str, global: bool, operands: &mut Cursor) -> Outcome {
        let size = self.count(operands)?;
        let align = self.optional_count(operands)?.unwrap_or(1);
        let size_expr = Rc::new(Operand::number(size.cast_signed(), self.input.origin()));
        let attributes = self.attributes(name)?;
        (attributes.kind, attributes.size) = (elf::STT_OBJECT, Some(size_expr));
        // `.local` before `.comm` keeps the symbol local; compilers write it so.
        if global && attributes.binding == elf::STB_LOCAL && !attributes.is_declared_local {
            attributes.binding = elf::STB_GLOBAL;
        }
        let bss = self.sections.find_or_add(".bss");
        let outer = std::mem::replace(&mut self.sections.current, bss);
        let result = self.align(align, None, u64::MAX).and_then(|()| {
            self.symbols.define_label(name, self.sections.here())?;
            self.fill(&[0], size)
        });
        self.sections.current = outer;
        result
    }
}

fn symbol_type(operands: &mut Cursor) -> Outcome<u8> {
    let place = operands.rest();
    match type_word(operands)?.as_str() {
        "function" | "stt_func" => Ok(elf::STT_FUNC),
        "object" | "stt_object" => Ok(elf::STT_OBJECT),
        "notype" | "stt_notype" => Ok(elf::STT_NOTYPE),
        _ => Err(Problem::at(place, "expected `@function`, `@object` or `@notype`")),
    }
}
