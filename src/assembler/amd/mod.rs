//! AMD's directives: the target id, kernel descriptors and metadata, as LLVM spells them.

mod link;

use std::rc::Rc;

use object::elf::{SHF_ALLOC, STB_LOCAL, STT_OBJECT, STV_DEFAULT, STV_PROTECTED};
use rustc_hash::FxHashMap;

use super::control::Block;
use super::cursor::{Cursor, split_word};
use super::diagnostic::{Origin, Outcome, Problem};
use super::expression::{Expr, Space};
use super::fixup::{Fixup, FixupKind, Operand};
use super::registers::{Budget, Limit};
use super::section::SectionId;
use super::symbols::{Attributes, Definition, SymbolId};
use super::value::{Base, Unknown, Value};
use super::{Assembler, Format};
use crate::container::amd::descriptor::{FIRST_AGPR, NEXT_FREE_SGPR, NEXT_FREE_VGPR};
use crate::container::amd::{Descriptor, TargetId, metadata};
use crate::family::Family;

/// The hardware takes the address of a kernel's code in units of this many bytes.
pub const ENTRY_ALIGN: u64 = 256;
/// The last field of a descriptor whose entry offset is left to a relocation.
pub const RAW_ENTRY_OFFSET: &str = ".amdhsa_raw_entry_offset";
const NEXT_FREE: [(&str, &str); 2] =
    [("v", ".amdgcn.next_free_vgpr"), ("s", ".amdgcn.next_free_sgpr")];

#[derive(Default)]
pub struct State {
    pub id: Option<TargetId>,
    /// The code object version, if the source states one.
    version: Option<u64>,
    has_metadata: bool,
    /// Each kernel's symbol, its descriptor's symbol and its block.
    kernels: Vec<(SymbolId, SymbolId, Origin)>,
    /// How much of each section `.amdgcn.next_free_*` has counted.
    counted: FxHashMap<SectionId, usize>,
}

/// An `.amdhsa_kernel` block.
pub struct Kernel {
    entry: SymbolId,
    fields: Vec<(String, Operand)>,
    origin: Origin,
}

impl State {
    pub fn has_two_wave_sizes(&self) -> bool {
        self.id.is_some_and(|id| id.generation() >= 10)
    }

    /// LLVM's `totalnumvgprs`.
    pub fn total_vgprs(&self, agprs: i64, vgprs: i64) -> i64 {
        if agprs > 0 && self.id.is_some_and(|id| id.has_unified_registers()) {
            (vgprs.wrapping_add(3) & !3).wrapping_add(agprs)
        } else {
            vgprs.max(agprs)
        }
    }

    /// LLVM's `extrasgprs`: the special registers that lie above the numbered ones.
    pub fn extra_sgprs(&self, vcc: bool, flat_scratch: bool, xnack: bool) -> i64 {
        match self.id.filter(|id| id.generation() < 10) {
            Some(id) if flat_scratch || id.has_architected_scratch() => 6,
            Some(_) if xnack => 4,
            _ => 2 * i64::from(vcc),
        }
    }

    /// LLVM's `instprefsize`: the cache lines that this much code takes, as far as the field counts.
    pub fn prefetch_size(&self, code_bytes: i64) -> i64 {
        let most = if self.id.is_some_and(|id| id.generation() >= 12) { 255 } else { 63 };
        code_bytes.cast_unsigned().div_ceil(128).min(most).cast_signed()
    }
}

/// The field that `sym@MODIFIER` stands for, given the symbol's address and the field's own.
pub fn apply_modifier(modifier: &str, address: i64, field: i64) -> Result<i64, String> {
    let distance = address.wrapping_sub(field);
    Ok(match modifier {
        "rel32@lo" => distance & 0xffff_ffff,
        "rel32@hi" => (distance >> 32) & 0xffff_ffff,
        "rel32" | "rel64" => distance,
        "abs32@lo" => address & 0xffff_ffff,
        "abs32@hi" => (address >> 32) & 0xffff_ffff,
        "abs64" => address,
        _ if modifier.starts_with("gotpcrel") => {
            return Err(format!("`@{modifier}` needs a table that only a new code object has"));
        }
        _ => return Err(format!("unknown relocation `@{modifier}`")),
    })
}

impl Assembler<'_> {
    /// Defines the symbols that LLVM defines for the target.
    pub(super) fn prepare_amd(&mut self) {
        let name = self.machine.as_ref().map_or("", |machine| machine.target().name());
        self.amd.id = TargetId::parse(name).ok().filter(|_| self.family == Family::Amd);
        let Some(id) = self.amd.id else { return };
        let digit = |from_end| id.name().chars().nth_back(from_end).and_then(|c| c.to_digit(16));
        let (minor, stepping) =
            if id.name().ends_with("generic") { (None, None) } else { (digit(1), digit(0)) };
        let versions =
            [("number", Some(id.generation().into())), ("minor", minor), ("stepping", stepping)];
        for (name, number) in versions {
            self.predefine(&format!(".amdgcn.gfx_generation_{name}"), number.unwrap_or(0).into());
        }
        NEXT_FREE.iter().for_each(|(_, name)| self.predefine(name, 0));
    }

    fn predefine(&mut self, name: &str, number: i64) {
        let assigned = self.symbols.assign(name, Definition::Number(number));
        self.check(assigned);
    }

    /// Brings `.amdgcn.next_free_vgpr` and `_sgpr` up to date if `text` mentions them.
    pub(super) fn count_registers_for(&mut self, text: &str) -> Outcome {
        if self.amd.id.is_none() || !text.contains(".amdgcn.next_free_") {
            return Ok(());
        }
        for id in self.sections.ids().filter(|&id| self.sections[id].is_code()).collect::<Vec<_>>()
        {
            let end = self.sections[id].bytes.len();
            let start = self.amd.counted.insert(id, end).unwrap_or(0);
            if start == end {
                continue;
            }
            let usage = self.register_scanner()?.usage(&self.sections[id], start..end);
            for (file, name) in NEXT_FREE {
                let symbol = self.symbols.intern(Space::Labels, name);
                let so_far = self.symbol_value(symbol, 0).map_or(0, |value| value.offset);
                self.predefine(name, so_far.max(usage.count(file).into()));
            }
        }
        Ok(())
    }

    fn target_id(&self) -> Outcome<TargetId> {
        self.machine()?;
        self.amd.id.ok_or_else(|| Problem::new("this needs an AMD target").fatal())
    }

    /// Runs one of AMD's directives. Returns whether `name` is one.
    pub(super) fn amd_directive(
        &mut self,
        name: &str,
        operands: &mut Cursor,
        block: &mut Block,
    ) -> Outcome<bool> {
        match name {
            ".amdgcn_target" => {
                let place = operands.rest();
                let id = TargetId::parse(&operands.text()?);
                let id = id.map_err(|error| Problem::at(place, error.to_string()).fatal())?;
                if self.amd.id.is_none_or(|set| set.name() != id.name()) {
                    self.select_target(id.name())?;
                }
                self.amd.id = Some(id);
            }
            ".amdhsa_code_object_version" => match self.count(operands)? {
                version @ 4..=6 => self.amd.version = Some(version),
                _ => return Err(Problem::new("the code object version is 4, 5 or 6")),
            },
            ".wavefront_size" => {
                let (size, _) = (self.count(operands)?, self.target_id()?);
                let machine = self.machine.as_mut().filter(|_| matches!(size, 32 | 64));
                let machine =
                    machine.ok_or_else(|| Problem::new("a wavefront has 32 or 64 lanes"))?;
                (machine.wave64, machine.wave_size_stated) = (size == 64, true);
                self.cache.clear();
            }
            ".amdhsa_kernel" => self.kernel(operands, block)?,
            ".amdgpu_metadata" => self.metadata(block)?,
            _ if name.starts_with(".amdhsa_") || name == ".end_amdhsa_kernel" => {
                return Err(Problem::new("this belongs in an `.amdhsa_kernel` block"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn kernel(&mut self, operands: &mut Cursor, block: &mut Block) -> Outcome {
        self.target_id()?;
        let (name, origin) = (operands.name()?, self.origin());
        operands.finish()?;
        let mut fields = Vec::new();
        loop {
            let unclosed = || Problem::from(&origin, "this has no `.end_amdhsa_kernel`");
            let statement = self.next_statement(block)?.ok_or_else(unclosed)?;
            self.point_at(&statement);
            let (field, value) = split_word(&statement.text);
            if field.eq_ignore_ascii_case(".end_amdhsa_kernel") {
                break;
            }
            let operand = self.descriptor_field(field, value);
            fields.extend(self.check(operand).map(|operand| (field.to_ascii_lowercase(), operand)));
        }
        let entry = self.symbols.intern(Space::Labels, &name);
        if self.format == Format::Raw {
            return Ok(());
        }
        if self.format == Format::Object {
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
        operands.finish().map(|()| Operand { expr, origin: self.origin() })
    }

    /// As in LLVM, a descriptor is as visible as its kernel, which nothing may preempt.
    fn export_descriptors(&mut self) {
        for (entry, descriptor, origin) in std::mem::take(&mut self.amd.kernels) {
            if let Definition::Label(Value { base: Base::Section(code), .. }) =
                self.symbols[entry].definition
            {
                self.sections[code].align = self.sections[code].align.max(ENTRY_ALIGN);
            }
            let kernel = &mut self.symbols[entry].attributes;
            let size = Some(Rc::new((Expr::number(Descriptor::SIZE as i64), origin.clone())));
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

    pub(super) fn descriptor(&mut self, fixup: &Fixup, kernel: &Kernel) -> Outcome<Descriptor> {
        let id = self.target_id()?;
        let at_block = |message: String| Problem::from(&kernel.origin, message);
        let mut fields = Vec::new();
        for (name, operand) in &kernel.fields {
            let number = self.number_of(self.value_of(operand)?);
            let number = number.map_err(|why| Problem::from(&operand.origin, self.explain(why)))?;
            fields.push((name.as_str(), number.cast_unsigned()));
        }
        let stated_distance = fields.pop_if(|(name, _)| *name == RAW_ENTRY_OFFSET);
        let mut descriptor =
            Descriptor::build(&id, &fields).map_err(|error| match error.index {
                Some(index) => Problem::from(&kernel.fields[index].1.origin, error.message),
                None => at_block(error.message),
            })?;
        let explained = |why: Unknown| at_block(self.explain(why));
        let entry = self.symbol_value(kernel.entry, 0).map_err(explained)?;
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
        descriptor.0[Descriptor::ENTRY_OFFSET_AT..][..8].copy_from_slice(&distance);

        let limit = |file, field: &'static str, less: u64| {
            let at = fields.iter().position(|(name, _)| *name == field)?;
            let origin = kernel.fields[at].1.origin.clone();
            Some(Limit { file, field, declared: fields[at].1, reserved: less, origin })
        };
        let first_agpr = descriptor.accum_offset(&id);
        let limits = [
            limit("v", NEXT_FREE_VGPR, 0),
            limit("v", FIRST_AGPR, 0),
            limit("a", NEXT_FREE_VGPR, first_agpr.unwrap_or(0)),
            // RDNA gives every wave all its scalar registers.
            limit("s", NEXT_FREE_SGPR, 0).filter(|_| id.generation() < 10),
        ];
        self.budgets.push(Budget { entry, limits: limits.into_iter().flatten().collect() });
        Ok(descriptor)
    }

    /// Reads YAML up to `.end_amdgpu_metadata`, and emits it as a note.
    fn metadata(&mut self, block: &mut Block) -> Outcome {
        let range = block.reader.verbatim_until(".end_amdgpu_metadata");
        let range = range.ok_or_else(|| Problem::new("this has no `.end_amdgpu_metadata`"))?;
        let yaml = &self.frame.text.content[range.clone()];
        let packed = metadata::from_yaml(&without_comments(yaml)).map_err(|error| {
            let line: usize = yaml.split_inclusive('\n').take(error.line).map(str::len).sum();
            let column: usize = yaml[line..].chars().take(error.column).map(char::len_utf8).sum();
            let at = range.start + line + column;
            Problem::from(&Origin { frame: self.frame.clone(), span: at..at }, error.message)
        })?;
        let section = match self.format {
            Format::Raw => return Ok(()),
            Format::Described => self.sections.current,
            Format::Object if std::mem::replace(&mut self.amd.has_metadata, true) => {
                return Err(Problem::new("a code object has only one `.amdgpu_metadata` block"));
            }
            Format::Object => self.sections.find_or_add(".note"),
        };
        let section = &mut self.sections[section];
        if self.format == Format::Object {
            (section.flags, section.align) = (SHF_ALLOC, section.align.max(4));
        }
        section.bytes.extend(metadata_note(&packed));
        Ok(())
    }
}

/// `yaml` without the assembler's own comments, which llvm-mc allows in it.
fn without_comments(yaml: &str) -> String {
    let code_len = |line: &str| {
        let (mut quote, mut previous) = (None, ' ');
        for (at, c) in line.char_indices() {
            let starts_word = previous.is_whitespace() || "[{,".contains(previous);
            match quote {
                Some(open) if c == open && (open == '\'' || previous != '\\') => quote = None,
                None if (starts_word || previous == c) && matches!(c, '"' | '\'') => {
                    quote = Some(c)
                }
                None if starts_word && (c == ';' || line[at..].starts_with("//")) => return at,
                _ => {}
            }
            previous = c;
        }
        line.len()
    };
    yaml.lines().flat_map(|line| [&line[..code_len(line)], "\n"]).collect()
}

/// The ELF note that holds the metadata `packed`.
pub fn metadata_note(packed: &[u8]) -> Vec<u8> {
    let owner = [metadata::NOTE_OWNER, b"\0"].concat();
    let words = [owner.len() as u32, packed.len() as u32, metadata::NOTE_TYPE];
    let mut note: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    for field in [&owner[..], packed] {
        note.extend(field);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}
