//! The `.amdhsa_kernel` block, and the descriptor that it gives.

use std::rc::Rc;

use object::elf::{STB_LOCAL, STT_FUNC, STT_OBJECT, STV_DEFAULT, STV_PROTECTED};

use crate::analysis::Figure;
use crate::assembler::control::Block;
use crate::assembler::cursor::{Cursor, split_word};
use crate::assembler::diagnostic::{Origin, Outcome, Problem};
use crate::assembler::expression::Space;
use crate::assembler::fixup::{Fixup, FixupKind, Operand};
use crate::assembler::symbols::{Attributes, Definition, SymbolId};
use crate::assembler::value::{Base, Unknown, Value};
use crate::assembler::{Assembler, Format};
use crate::container::amd::Descriptor;
use crate::container::amd::descriptor::{FIRST_AGPR, NEXT_FREE_SGPR, NEXT_FREE_VGPR, WAVE_SIZE_32};

/// The hardware takes the address of a kernel's code in units of this many bytes.
pub const ENTRY_ALIGN: u64 = 256;
/// The last field of a descriptor whose entry offset is left to a relocation.
pub const RAW_ENTRY_OFFSET: &str = ".amdhsa_raw_entry_offset";

/// An `.amdhsa_kernel` block.
pub struct Kernel {
    pub(super) entry: SymbolId,
    fields: Vec<(String, Operand)>,
    origin: Origin,
}

impl Kernel {
    pub(super) fn field(&self, name: &str) -> Option<&Operand> {
        self.fields.iter().find(|(own, _)| own == name).map(|(_, operand)| operand)
    }

    pub(super) fn set_field(&mut self, name: &str, number: i64) {
        self.fields.retain(|(own, _)| own != name);
        self.fields.insert(0, (name.into(), Operand::number(number, self.origin.clone())));
    }
}

/// Gives a kernel at least `count` registers of a file.
fn raise(fields: &mut [(&str, u64)], file: &str, count: u64) {
    let get = |fields: &[(&str, u64)], name: &str| {
        fields.iter().find(|field| field.0 == name).map(|field| field.1)
    };
    let (all, first_agpr) = (get(fields, NEXT_FREE_VGPR).unwrap_or(0), get(fields, FIRST_AGPR));
    let wanted = match (file, first_agpr) {
        ("s", _) => vec![(NEXT_FREE_SGPR, count)],
        // The accumulators come after the other vector registers, and move up with them.
        ("v", Some(first)) if all > first => vec![
            (FIRST_AGPR, count.next_multiple_of(4)),
            (NEXT_FREE_VGPR, count.next_multiple_of(4) + all - first),
        ],
        ("v", _) => vec![(FIRST_AGPR, count.next_multiple_of(4)), (NEXT_FREE_VGPR, count)],
        _ => vec![(NEXT_FREE_VGPR, first_agpr.unwrap_or(0) + count)],
    };
    for (name, value) in fields {
        *value = get(&wanted, name).unwrap_or(0).max(*value);
    }
}

impl Assembler<'_> {
    pub(super) fn kernel(&mut self, operands: &mut Cursor, block: &mut Block) -> Outcome {
        self.target_id()?;
        let (name, origin) = (operands.name()?, self.input.origin());
        operands.finish()?;
        let mut fields = Vec::new();
        loop {
            let unclosed = || Problem::from(&origin, "this has no `.end_amdhsa_kernel`");
            let statement = self.next_statement(block)?.ok_or_else(unclosed)?;
            self.input.point_at(&statement);
            let (field, value) = split_word(&statement.text);
            if field.eq_ignore_ascii_case(".end_amdhsa_kernel") {
                break;
            }
            let operand = self.descriptor_field(field, value);
            fields.extend(self.check(operand).map(|operand| (field.to_ascii_lowercase(), operand)));
        }
        let machine = self.machine()?;
        let is_wave64 = machine.wave_size_stated && machine.wave64 && self.amd.has_two_wave_sizes();
        if is_wave64 && fields.iter().all(|(name, _)| name != WAVE_SIZE_32) {
            fields.insert(0, (WAVE_SIZE_32.into(), Operand::number(0, origin.clone())));
        }
        let entry = self.symbols.intern(Space::Labels, &name);
        self.ledger.declarations.insert(name.to_string(), origin.clone());
        if self.format == Format::Raw {
            return Ok(());
        }
        // `dis` declares no symbol, and writes each descriptor's label itself.
        if self.format == Format::Object || self.description.declared.contains_key(&entry) {
            self.align(Descriptor::SIZE as u64, None, u64::MAX)?;
            let label = self.symbols.define_label(&format!("{name}.kd"), self.sections.here());
            let label = label.map_err(|problem| Problem::from(&origin, problem.message()))?;
            self.amd.kernels.push((entry, label, origin.clone()));
        }
        self.sections.active().bytes.extend([0; Descriptor::SIZE]);
        self.defer(Descriptor::SIZE, FixupKind::Descriptor(Kernel { entry, fields, origin }));
        Ok(())
    }

    fn descriptor_field(&mut self, field: &str, value: &str) -> Outcome<Operand> {
        if !field.starts_with('.') {
            return Err(Problem::new("expected an `.amdhsa_` field or `.end_amdhsa_kernel`"));
        }
        self.count_registers_for(value)?;
        let operands = &mut Cursor::new(value);
        let expr = self.expression(operands)?;
        operands.finish().map(|()| Operand { expr, origin: self.input.origin() })
    }

    /// As in LLVM, a descriptor is as visible as its kernel, which nothing may preempt.
    pub(super) fn export_descriptors(&mut self) {
        for (entry, descriptor, origin) in std::mem::take(&mut self.amd.kernels) {
            if let Definition::Label(Value { base: Base::Section(code), .. }) =
                self.symbols[entry].definition
            {
                self.sections[code].align = self.sections[code].align.max(ENTRY_ALIGN);
            }
            let kernel = &mut self.symbols[entry].attributes;
            let size = Some(Rc::new(Operand::number(Descriptor::SIZE as i64, origin.clone())));
            let attributes = Attributes { kind: STT_OBJECT, size, ..kernel.clone() };
            if kernel.visibility == STV_DEFAULT {
                kernel.visibility = STV_PROTECTED;
            }
            if attributes.binding == STB_LOCAL {
                self.warn(&origin, "the runtime will not find this kernel: declare it `.globl`");
            } else if !self.amd.has_metadata {
                self.warn(
                    &origin,
                    "the runtime needs an `.amdgpu_metadata` block to launch this kernel",
                );
            }
            self.symbols[descriptor].attributes = attributes;
        }
    }

    pub(in crate::assembler) fn descriptor(
        &mut self,
        fixup: &Fixup,
        kernel: &Kernel,
    ) -> Outcome<Descriptor> {
        let id = self.target_id()?;
        let at_block = |message: String| Problem::from(&kernel.origin, message);
        let mut fields = Vec::new();
        for (name, operand) in &kernel.fields {
            fields.push((name.as_str(), self.final_number(operand)?.cast_unsigned()));
        }
        let stated_distance = fields.pop_if(|(name, _)| *name == RAW_ENTRY_OFFSET);
        let figures = self.ledger.amendments.figures.get(&*self.symbols[kernel.entry].name);
        for (&figure, &count) in figures.into_iter().flatten() {
            if let Figure::Registers(file) = figure {
                raise(&mut fields, file, count);
            }
        }
        let mut descriptor =
            Descriptor::build(&id, &fields).map_err(|error| match error.index {
                Some(index) => Problem::from(&kernel.fields[index].1.origin, error.message),
                None => at_block(error.message),
            })?;
        let explained = |why: Unknown| at_block(self.explain(why));
        let entry = self.symbol_value(kernel.entry, 0).map_err(explained)?;
        if self.format == Format::Object {
            descriptor.verify(&id).map_err(at_block)?;
            self.require_wave_size(kernel.entry, entry, descriptor.wave64(&id))?;
        }
        let is_linked = self.sections_are_linked();
        if !is_linked && matches!(entry.base, Base::Undefined(_)) {
            return Ok(descriptor);
        }
        let address = self.address_of(entry).map_err(explained)?;
        if !matches!(entry.base, Base::Section(section) if self.sections[section].is_code()) {
            return Err(at_block("this kernel's label is not in a code section".to_owned()));
        }
        if !address.cast_unsigned().is_multiple_of(ENTRY_ALIGN) {
            let message = "this kernel's code must start at a multiple of 256: put `.p2align 8` just before its label";
            return Err(at_block(message.to_owned()));
        }
        let own = self.sections[fixup.section].address.wrapping_add(fixup.offset as u64);
        let distance = stated_distance
            .map_or(address.cast_unsigned().wrapping_sub(own), |(_, n)| n)
            .to_le_bytes();
        if is_linked {
            descriptor.0[Descriptor::ENTRY_OFFSET_AT..][..8].copy_from_slice(&distance);
        }
        Ok(descriptor)
    }

    /// Refuses a kernel with a line whose lane masks are for the other wave size.
    fn require_wave_size(&self, kernel: SymbolId, entry: Value, wave64: bool) -> Outcome {
        let mut others = self.amd.wave_changes.iter().filter(|(place, needs_64, _)| {
            *needs_64 != wave64 && place.base == entry.base && place.offset >= entry.offset
        });
        let Some((place, _, origin)) = others.next() else { return Ok(()) };
        let starts_between = self.symbols.iter().any(|(_, symbol)| {
            matches!(symbol.definition, Definition::Label(start) if start.base == entry.base
                && (entry.offset + 1..=place.offset).contains(&start.offset))
                && (symbol.attributes.kind == STT_FUNC || symbol.attributes.binding != STB_LOCAL)
        });
        if starts_between {
            return Ok(());
        }
        let (name, lanes) = (&self.symbols[kernel].name, if wave64 { 64 } else { 32 });
        let message = format!(
            "`{name}` has waves of {lanes} lanes, and these operands are for {}",
            96 - lanes
        );
        Err(Problem::from(origin, message))
    }
}
