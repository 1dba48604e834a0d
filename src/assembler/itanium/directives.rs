//! The directives that only Itanium has, and its data statements, which have no dot.

use object::elf;
use rustc_hash::FxHashSet;

use super::Style;
use super::settling::Serialization;
use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::{Outcome, Problem};
use crate::assembler::expression::Space;
use crate::assembler::fixup::Operand;
use crate::assembler::section::section_name;
use crate::assembler::symbols::SymbolId;
use crate::assembler::{Assembler, Format};
use crate::family::itanium::Templates;

/// What directives have said about symbols.
#[derive(Default)]
pub struct Declared {
    /// The entry points of the open `.proc`.
    procedure: Vec<SymbolId>,
    locals: FxHashSet<SymbolId>,
}

impl Assembler<'_> {
    /// Runs a directive of this family. Returns whether `name` is one.
    pub(in crate::assembler) fn itanium_directive(
        &mut self,
        name: &str,
        operands: &mut Cursor,
    ) -> Outcome<bool> {
        if let Some(templates) = Templates::named(&name[1..]) {
            self.choose_template(templates, Style::Suggested)?;
            // GNU as lets the first instruction follow on the same line.
            return self.itanium_statement(operands.take_rest()).map(|()| true);
        }
        match name {
            ".explicit" | ".auto" | ".default" => self.bundler.explicit = name == ".explicit",
            ".proc" => self.open_procedure(operands)?,
            ".endp" => self.close_procedure(operands)?,
            ".regstk" => self.set_frame(operands)?,
            ".rotr" => self.name_rotating('r', operands)?,
            ".rotf" => self.name_rotating('f', operands)?,
            ".rotp" => self.name_rotating('p', operands)?,
            ".sdata" | ".sbss" => {
                self.close_bundle()?;
                self.enter_section(name, None);
            }
            ".alias" => {
                let id = self.symbols.intern(Space::Labels, &operands.name()?);
                operands.expect(',')?;
                self.symbols[id].attributes.alias =
                    Some(String::from_utf8_lossy(&operands.string()?).into());
            }
            ".secalias" => {
                let id = self.sections.find_or_add(&section_name(operands)?);
                operands.expect(',')?;
                self.sections[id].name = String::from_utf8_lossy(&operands.string()?).into();
            }
            ".comm" | ".common" => self.common_symbol(operands)?,
            ".local" => {
                let names =
                    operands.rest().split(',').map(|name| name.trim().trim_end_matches('#'));
                self.bundler
                    .declared
                    .locals
                    .extend(names.map(|name| self.symbols.intern(Space::Labels, name)));
                return Ok(false);
            }
            // Its operand counts from `.`.
            ".size" => return self.close_bundle().map(|()| false),
            ".psr" | ".lsb" | ".msb" => {
                let mut options = operands.take_rest().split(',').map(str::trim);
                if name == ".msb" || !options.all(|option| matches!(option, "" | "abi64" | "lsb")) {
                    return Err(Problem::new(
                        "a new Itanium object is always 64-bit and little-endian",
                    ));
                }
            }
            // These tell GNU as which stops it need not add or ask for.
            ".mem.offset" | ".radix" | ".ln" | ".reg.val" | ".entry" => drop(operands.take_rest()),
            ".serialize.data" => self.bundler.unsettled.settle(Serialization::Data),
            ".serialize.instruction" => self.bundler.unsettled.settle(Serialization::Instruction),
            _ if name.starts_with(".pred.") => drop(operands.take_rest()),
            _ => {
                return Ok(
                    self.dotted_data(name, operands)? || self.unwind_directive(name, operands)?
                );
            }
        }
        Ok(true)
    }

    /// `.proc NAME, ...`
    fn open_procedure(&mut self, operands: &mut Cursor) -> Outcome {
        self.close_bundle()?;
        self.align(16, None, u64::MAX)?;
        self.bundler.unwind.open(self.sections.here());
        let was_open = !std::mem::take(&mut self.bundler.declared.procedure).is_empty();
        operands.list(|operands| {
            let name = operands.name()?;
            self.attributes(&name)?.kind = elf::STT_FUNC;
            self.bundler.declared.procedure.push(self.symbols.intern(Space::Labels, &name));
            Ok(())
        })?;
        if was_open {
            Err(Problem::new("the `.proc` before this one has no `.endp`"))
        } else {
            Ok(())
        }
    }

    /// `.endp` gives each entry point the size that reaches to here.
    fn close_procedure(&mut self, operands: &mut Cursor) -> Outcome {
        operands.take_rest();
        self.close_bundle()?;
        let entry = self.bundler.declared.procedure.first();
        self.close_unwind(entry.and_then(|&id| self.symbol_value(id, 0).ok()))?;
        let (entries, here) =
            (std::mem::take(&mut self.bundler.declared.procedure), self.sections.here());
        if entries.is_empty() {
            return Err(Problem::new("no `.proc` is open"));
        }
        for id in entries {
            let Some(start) = self.symbol_value(id, 0).ok().filter(|start| start.base == here.base)
            else {
                return Err(Problem::new(format!(
                    "`{}` is not a label in this procedure",
                    self.symbols[id].name
                )));
            };
            let size = Operand::number(here.offset - start.offset, self.input.origin());
            self.symbols[id].attributes.size.get_or_insert(size.into());
        }
        Ok(())
    }

    /// `.common NAME, SIZE, ALIGN` leaves the place to the linker, unless the name is `.local`.
    fn common_symbol(&mut self, operands: &mut Cursor) -> Outcome {
        let name = Cursor::new(operands.rest()).name()?;
        let id = self.symbols.intern(Space::Labels, &name);
        if self.format != Format::Object || self.bundler.declared.locals.contains(&id) {
            self.close_bundle()?;
            return self.symbol_directive(".lcomm", operands).map(drop);
        }
        operands.name()?;
        operands.expect(',')?;
        let size = self.count(operands)?;
        let align = self.optional_count(operands)?.unwrap_or(size.clamp(1, 16).next_power_of_two());
        if !align.is_power_of_two() {
            return Err(Problem::new("an alignment is a power of two"));
        }
        let size = Operand::number(size.cast_signed(), self.input.origin());
        let attributes = self.attributes(&name)?;
        (attributes.binding, attributes.kind, attributes.size) =
            (elf::STB_GLOBAL, elf::STT_OBJECT, Some(size.into()));
        attributes.common_alignment = Some(align);
        Ok(())
    }
}
