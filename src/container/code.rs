//! A code object: its code sections, functions and symbols, whatever its file format.
//!
//! Names are as the file has them. Pass them through [`printable`](crate::display::printable) to show them.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use object::ObjectSymbol;
use object::elf::{EM_AMDGPU, EM_CUDA, EM_IA_64, SHT_DYNSYM, SHT_SYMTAB};

use super::bytes::Budget;
use super::data::Data;
use super::elf::{self, Elf};
use super::{Kernel, Relocation, Result, amd, error, identify, itanium, metal, nvidia};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `version` is the code object version, such as 5.
    Amd {
        version: u8,
    },
    Cubin {
        abi: u8,
    },
    ItaniumElf {
        bits: u8,
        big_endian: bool,
    },
    ItaniumPe,
    MachO,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Format::Amd { version } => write!(f, "AMD code object v{version}"),
            Format::Cubin { abi } => write!(f, "cubin ABI {abi}"),
            Format::ItaniumElf { bits, big_endian } => {
                write!(f, "ELF{bits} {}-endian", if big_endian { "big" } else { "little" })
            }
            Format::ItaniumPe => f.write_str("PE/COFF"),
            Format::MachO => f.write_str("Mach-O"),
        }
    }
}

#[derive(Debug)]
pub struct CodeObject<'a> {
    pub bytes: &'a [u8],
    pub format: Format,
    /// Such as `gfx942` or `sm_90a`. It may be one that has no spec.
    pub target: String,
    /// AMD's target features, such as `:sramecc+:xnack-`, or empty.
    pub features: String,
    /// Whether it has yet to be linked.
    pub relocatable: bool,
    /// In the file's order.
    pub sections: Vec<CodeSection<'a>>,
    /// The named symbols of its sections, static and dynamic, ordered by section and address, and with
    /// functions and then global symbols first at each address. None is of kind `Section` or `File`.
    pub symbols: Vec<Symbol<'a>>,
    pub(super) data: Data<'a>,
}

#[derive(Debug, Default)]
pub struct CodeSection<'a> {
    pub name: Cow<'a, str>,
    /// Its number in the file, as in [`Symbol::section`].
    pub index: usize,
    /// Every section of a cubin or of an unlinked file starts at 0. The end never overflows.
    pub address: u64,
    pub file_offset: u64,
    pub bytes: &'a [u8],
    /// Ordered by start, one for each start. They need not cover the section, and in a cubin a
    /// kernel's range includes the local functions that follow it.
    pub functions: Vec<Function<'a>>,
    /// Ordered by offset.
    pub relocations: Vec<Relocation<'a>>,
    /// Where a cubin's indirect branches lead, ordered by branch.
    pub jump_tables: Vec<JumpTable>,
    /// The offsets of the instructions that a cubin marks as spills or refills, in order.
    pub spills: Vec<u64>,
    /// The offsets of all the instructions that a cubin's attributes refer to, in no order.
    pub annotated: Vec<u64>,
    /// The registers that a cubin declares for this code.
    pub registers: Option<u64>,
    /// The code sections that a cubin's call graph says this one may call.
    pub callees: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Function<'a> {
    pub name: Cow<'a, str>,
    /// Offsets in the section's bytes. Without a size, a function runs up to the next one.
    pub range: Range<usize>,
    pub is_kernel: bool,
    /// Whether AMD code runs 64 lanes. A function that is no kernel follows the object's kernels.
    pub wave64: bool,
    /// Whether it is an AMD kernel with scratch memory.
    pub has_scratch: bool,
}

/// An indirect branch and its targets, all as offsets in the section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JumpTable {
    pub branch: u64,
    pub targets: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    pub name: Cow<'a, str>,
    pub kind: SymbolKind,
    /// The number of the section that defines it, if one does.
    pub section: Option<usize>,
    pub address: u64,
    pub size: u64,
    pub global: bool,
    /// ELF's `st_other`.
    pub(super) other: u8,
}

impl<'a> Symbol<'a> {
    /// A symbol of a PE or Mach-O file, which gives it no size.
    pub(super) fn read(
        symbol: &impl ObjectSymbol<'a>,
        kind: SymbolKind,
        budget: &Budget,
    ) -> Result<Symbol<'a>> {
        Ok(Symbol {
            name: budget.name(symbol.name_bytes()?)?,
            kind,
            section: symbol.section_index().map(|index| index.0),
            address: symbol.address(),
            size: 0,
            global: symbol.is_global(),
            other: 0,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolKind {
    Function,
    Data,
    Label,
    Section,
    File,
}

impl<'a> CodeObject<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<CodeObject<'a>> {
        if bytes.starts_with(elf::MAGIC) {
            CodeObject::from_elf(bytes)
        } else if bytes.starts_with(metal::MACH_O) {
            metal::code_object(bytes)
        } else if identify::windows_machine(bytes) == Some(itanium::PE_MACHINE) {
            itanium::from_pe(bytes)
        } else {
            Err(identify::foreign(bytes))
        }
    }

    /// A linked PE or Mach-O file. Neither has target features, and their data is not read.
    pub(super) fn new(
        bytes: &'a [u8],
        format: Format,
        target: String,
        sections: Vec<CodeSection<'a>>,
        symbols: Vec<Symbol<'a>>,
    ) -> CodeObject<'a> {
        let (features, data) = Default::default();
        CodeObject { bytes, format, target, features, relocatable: false, sections, symbols, data }
    }

    fn from_elf(bytes: &'a [u8]) -> Result<CodeObject<'a>> {
        let file = Elf::parse(bytes)?;
        let (format, target, features) =
            elf_target(&file).ok_or_else(|| identify::foreign(bytes))?;
        if file.sections.is_empty() {
            return Err(error!(
                "it has no section table; to read its code, use `dis --raw -t {target}`"
            ));
        }
        let mut symbols = match file.relocation_tables().next() {
            Some(_) => file.symbols(SHT_SYMTAB)?,
            None => file.defined_symbols(SHT_SYMTAB)?,
        };
        let sections = file.code_sections(&symbols)?;
        symbols.append(&mut file.defined_symbols(SHT_DYNSYM)?);
        if matches!(format, Format::Amd { .. }) {
            amd::type_entries(&mut symbols);
        }
        let relocatable = file.is_relocatable();
        // The code can be read without knowing what it refers to.
        let data = Data::read(&file).unwrap_or_default();
        let mut object =
            CodeObject { bytes, format, target, features, relocatable, sections, symbols, data };
        object.find_functions();
        match format {
            Format::Amd { .. } => amd::mark_kernels(&file, &mut object),
            Format::Cubin { .. } => nvidia::annotate(&file, &mut object),
            _ if !relocatable => itanium::add_unnamed_elf_functions(&file, &mut object),
            _ => {}
        }
        Ok(object)
    }

    /// Puts the symbols in order and derives each section's functions from them.
    pub(super) fn find_functions(&mut self) {
        self.symbols.retain(|symbol| {
            symbol.section.is_some() && symbol.kind < SymbolKind::Section && !symbol.name.is_empty()
        });
        let rank = |symbol: &Symbol| (symbol.section, symbol.address, symbol.kind, !symbol.global);
        self.symbols.sort_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| a.name.cmp(&b.name)));
        self.symbols.dedup_by(|a, b| rank(a) == rank(b) && a.name == b.name);
        let is_cubin = matches!(self.format, Format::Cubin { .. });
        for section in &mut self.sections {
            let length = section.bytes.len() as u64;
            // From the back, so that a function without a size can end where the next one starts.
            let mut next = length;
            let symbols = symbols_in(&self.symbols, section.index);
            for aliases in symbols.chunk_by(|a, b| a.address == b.address).rev() {
                let symbol = &aliases[0];
                let start = symbol.address.wrapping_sub(section.address);
                if symbol.kind != SymbolKind::Function || start >= length {
                    continue;
                }
                let end = if symbol.size == 0 {
                    next
                } else {
                    start.saturating_add(symbol.size).min(length)
                };
                section.functions.push(Function {
                    name: symbol.name.clone(),
                    range: start as usize..end as usize,
                    is_kernel: is_cubin && symbol.other & nvidia::ENTRY_SYMBOL != 0,
                    ..Function::default()
                });
                next = start;
            }
            section.functions.reverse();
        }
    }

    /// The section index and offset of the function with this name.
    pub fn function_named(&self, name: &str) -> Option<(usize, usize)> {
        let places = self.data.functions.get_or_init(|| {
            let place = |symbol: &Symbol| {
                let at = self
                    .sections
                    .binary_search_by_key(&symbol.section?, |section| section.index)
                    .ok()?;
                let section = &self.sections[at];
                Some((
                    symbol.name.to_string(),
                    (section.index, symbol.address.wrapping_sub(section.address) as usize),
                ))
            };
            self.symbols
                .iter()
                .filter(|symbol| symbol.kind == SymbolKind::Function)
                .filter_map(place)
                .collect()
        });
        places.get(name).copied()
    }

    /// The kernels and what they need to run. This reads metadata that `parse` leaves alone.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        match self.format {
            Format::Amd { .. } => amd::kernels(&Elf::parse(self.bytes)?, self),
            Format::Cubin { .. } => nvidia::kernels(&Elf::parse(self.bytes)?, self),
            _ => Ok(Vec::new()),
        }
    }
}

pub(super) fn symbols_in<'s, 'a>(symbols: &'s [Symbol<'a>], section: usize) -> &'s [Symbol<'a>] {
    let rest = &symbols[symbols.partition_point(|symbol| symbol.section < Some(section))..];
    &rest[..rest.partition_point(|symbol| symbol.section == Some(section))]
}

/// The target that an ELF file's headers name, unless they are damaged or for some other machine.
pub fn target_of(bytes: &[u8]) -> Option<String> {
    elf_target(&Elf::parse(bytes).ok()?).map(|(_, target, _)| target)
}

/// The format, target and features of an ELF file, unless it is for some other machine.
pub(super) fn elf_target(file: &Elf) -> Option<(Format, String, String)> {
    let header = file.header;
    Some(match header.machine as u16 {
        EM_AMDGPU => {
            let format = Format::Amd { version: (header.abi_version as u8).saturating_add(2) };
            match amd::TargetId::of_file(&header) {
                Some(id) => (format, id.name().into(), id.features()),
                None => (format, format!("amdgpu-{:#04x}", header.flags & 0xff), String::new()),
            }
        }
        EM_CUDA => {
            (Format::Cubin { abi: header.abi_version as u8 }, nvidia::target(file), String::new())
        }
        EM_IA_64 => {
            let bits = if file.encoding().wide { 64 } else { 32 };
            (
                Format::ItaniumElf { bits, big_endian: file.encoding().big_endian },
                itanium::TARGET.into(),
                String::new(),
            )
        }
        _ => return None,
    })
}

impl<'a> CodeSection<'a> {
    pub fn new(
        name: Cow<'a, str>,
        index: usize,
        address: u64,
        file_offset: u64,
        bytes: &'a [u8],
    ) -> Result<CodeSection<'a>> {
        if address.checked_add(bytes.len() as u64).is_none() {
            return Err(error!(
                "damaged: section {index} at {address:#x} runs past the last address"
            ));
        }
        Ok(CodeSection { name, index, address, file_offset, bytes, ..CodeSection::default() })
    }

    /// The relocations that apply within a range of offsets, such as one instruction's.
    pub fn relocations_in(&self, range: Range<u64>) -> &[Relocation<'a>] {
        let rest =
            &self.relocations[self.relocations.partition_point(|r| r.offset < range.start)..];
        &rest[..rest.partition_point(|relocation| relocation.offset < range.end)]
    }
}
