//! The sections, symbols and attributes that a new cubin, a new kernel and a new parameter need.
//!
//! They are those that ptxas writes, as cuobjdump shows them, less what only describes the compilation.

use object::elf::{self, SHF_ALLOC, SHF_INFO_LINK, SHT_SYMTAB};

use super::kernel::{Kernel, attribute};
use super::placed_attributes;
use crate::analysis::Analyzer;
use crate::assembler::diagnostic::{Origin, Outcome, Problem};
use crate::assembler::expression::{Expr, Space};
use crate::assembler::parameter::{MOST_BYTES, Parameter};
use crate::assembler::section::SectionId;
use crate::assembler::symbols::Definition;
use crate::assembler::value::{Base, Value};
use crate::assembler::{Assembler, Format};
use crate::container::elf::Note;
use crate::container::elf::records::{FileHeader, Record, SectionHeader, Segment, SymbolEntry};
use crate::container::nvidia::attribute::{COMPAT_SECTION, INFO_SECTION, id};
use crate::container::nvidia::{CALL_GRAPH, ENTRY_SYMBOL};

/// The first versions of CUDA that wrote each version of the format.
const CUDA_12: u32 = 120;
const CUDA_13: u32 = 130;
const MOST_REGISTERS: u64 = 255;
const BANK_BYTES: u64 = 1 << 16;
/// Where the shape of a parameter has its size, and the bits that say that it is in a constant bank.
const SIZE_SHIFT: u32 = 18;
const IN_BANK: u32 = 0x1f000;

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn note(kind: u32, mut content: Vec<u8>) -> Vec<u8> {
    content.resize(content.len().next_multiple_of(4), 0);
    Note::bytes(b"NVIDIA Corp", kind, &content)
}

impl Assembler<'_> {
    /// Adds a section with these bytes to the file, and returns its index.
    fn new_part(
        &mut self,
        name: &str,
        [kind, flags]: [u32; 2],
        bytes: Vec<u8>,
        links: [u64; 2],
        origin: &Origin,
    ) -> Outcome<u64> {
        let (align, entry_size) = match kind {
            SHT_SYMTAB => (8, 24),
            elf::SHT_STRTAB => (1, 0),
            CALL_GRAPH => (4, 8),
            _ => (4, 0),
        };
        let id = self.add_table(name, kind, flags, align, bytes);
        self.sections[id].entry_size = entry_size;
        self.adopt(id, links, origin)
    }

    /// Makes a section a part of the file with a symbol of its own, and returns the section's index.
    fn adopt_with_symbol(
        &mut self,
        id: SectionId,
        links: [u64; 2],
        origin: &Origin,
    ) -> Outcome<u64> {
        let (section, name) = (self.adopt(id, links, origin)?, self.sections[id].name.clone());
        let entry =
            SymbolEntry { kind: elf::STT_SECTION.into(), section, ..SymbolEntry::default() };
        self.append_symbol(SHT_SYMTAB, &name, entry, [None, None], origin)?;
        Ok(section)
    }

    /// Describes a cubin that has no kernel yet.
    pub(in crate::assembler) fn start_cubin(&mut self) -> Outcome {
        let Some(origin) = self.sass.kernels.first().map(|kernel| kernel.origin.clone()) else {
            return Err(Problem::new(
                "a cubin needs its code between `.kernel NAME` and `.end_kernel`; for bare code, pass --raw",
            ));
        };
        if self.sections[SectionId::default()].len() > 0 {
            return Err(Problem::new(
                "code or data stands outside every `.kernel`; constants belong in `.rodata`",
            ));
        }
        let target = self.machine()?.target();
        let name = self.description.target.as_deref().unwrap_or(target.name());
        let (sm, version) = crate::family::nvidia::sm_number(name)
            .map(u32::from)
            .zip(target.figure("cubin-version"))
            .ok_or_else(|| Problem::new("the spec has no `cubin-version` for this target"))?;
        let is_specific = name.ends_with('a');
        let (os_abi, elf_version, flags) = match version {
            ..=7 => (51, CUDA_12, sm << 16 | 0x500 | sm),
            _ => (65, 1, sm << 8 | target.figure("cubin-flags").unwrap_or(0) as u32),
        };
        let header = FileHeader {
            class: 2,
            byte_order: 1,
            ident_version: 1,
            os_abi,
            abi_version: version,
            kind: elf::ET_EXEC.into(),
            machine: elf::EM_CUDA.into(),
            version: elf_version.into(),
            flags: flags.into(),
            header_size: FileHeader::size(self.encoding) as u64,
            segment_size: Segment::size(self.encoding) as u64,
            section_size: SectionHeader::size(self.encoding) as u64,
            section_names: 1,
            ..FileHeader::default()
        };
        (self.format, self.description.header) =
            (Format::Described, Some((header, origin.clone())));
        let null = self.add_table("", elf::SHT_NULL, 0, 0, Vec::new());
        self.adopt(null, [0, 0], &origin)?;
        self.sections[null].align = 1;
        for name in [".shstrtab", ".strtab"] {
            self.new_part(name, [elf::SHT_STRTAB, 0], vec![0], [0, 0], &origin)?;
        }
        let symbols = self.new_part(".symtab", [SHT_SYMTAB, 0], vec![0; 24], [2, 1], &origin)?;
        self.description.start_symbols(symbols, &origin);
        self.new_part(".nv.info", [INFO_SECTION, 0], Vec::new(), [symbols, 0], &origin)?;
        let lists = words(&[0, u32::MAX, 0, u32::MAX - 1, 0, u32::MAX - 2, 0, u32::MAX - 3]);
        self.new_part(".nv.callgraph", [CALL_GRAPH, 0], lists, [symbols, 0], &origin)?;
        if version >= 8 {
            // The tool's name, and its version, branch and arguments, which are empty.
            let tool = note(2000, [&words(&[2, 0, 1, 0, 0, 0])[..], b"\0isaloom\0"].concat());
            let tool = self.new_part(
                ".note.nv.tkinfo",
                [elf::SHT_NOTE, 0x200_0000],
                tool,
                [0, 0],
                &origin,
            )?;
            let (mut flags, mut compat) = (0x100_0000, 0);
            if target.property("cubin-has-compat").is_some() {
                // Whether it is for this very chip, its class of instructions, and that nothing may rebuild it.
                let records = [
                    words(&[0x0902 | u32::from(is_specific) << 16, 0x1_0202, 0x0302]),
                    attribute(0x0b, &[0, 0]),
                ]
                .concat();
                compat =
                    self.new_part(".nv.compat", [COMPAT_SECTION, 0], records, [0, 0], &origin)?;
                flags |= SHF_INFO_LINK;
            }
            let code = note(1000, words(&[sm << 16 | 2, CUDA_13]));
            let index = self.new_part(
                ".note.nv.cuinfo",
                [elf::SHT_NOTE, flags],
                code,
                [tool, compat],
                &origin,
            )?;
            // The top byte of the file's flags says where this note is.
            self.description.header.iter_mut().for_each(|(header, _)| header.flags |= index << 24);
        }
        self.name_constants(&origin)
    }

    /// Gives each label in a bank of constants a symbol, by which the host finds it.
    fn name_constants(&mut self, origin: &Origin) -> Outcome {
        for id in self.sections.ids() {
            if !self.sections[id].name.starts_with(".nv.constant") {
                continue;
            }
            let (mut end, kind) = (self.sections[id].len(), elf::STT_OBJECT.into());
            if end > BANK_BYTES {
                return Err(Problem::from(
                    self.description.opened.get(&id).unwrap_or(origin),
                    "a bank of constants has at most 64 KiB",
                ));
            }
            self.sections[id].align = self.sections[id].align.max(4);
            let section = self.adopt_with_symbol(id, [0, 0], origin)?;
            let listed = self
                .listed_symbols()
                .into_iter()
                .filter(|symbol| !self.description.declared.contains_key(symbol));
            let label = |symbol| match self.symbols[symbol].definition {
                Definition::Label(Value { base, offset }) if base == Base::Section(id) => {
                    Some((offset.cast_unsigned(), self.symbols[symbol].name.clone()))
                }
                _ => None,
            };
            let mut labels: Vec<_> = listed.filter_map(label).collect();
            labels.sort();
            for (value, name) in labels.into_iter().rev() {
                let size = std::mem::replace(&mut end, value) - value;
                self.append_symbol(
                    SHT_SYMTAB,
                    &name,
                    SymbolEntry { kind, section, value, size, ..SymbolEntry::default() },
                    [None, None],
                    origin,
                )?;
            }
        }
        Ok(())
    }

    /// Takes in the kernels that are written by hand, and then the parameters of all.
    pub(in crate::assembler) fn gain_kernels(&mut self) -> Outcome {
        let kernels = std::mem::take(&mut self.sass.kernels);
        let indices: Vec<u64> = kernels
            .iter()
            .map(|kernel| self.add_kernel_sections(kernel))
            .collect::<Outcome<_>>()?;
        kernels
            .iter()
            .zip(indices)
            .try_for_each(|(kernel, index)| self.describe_kernel(kernel, index))?;
        if self.family == crate::family::Family::Nvidia {
            std::mem::take(&mut self.parameters)
                .iter()
                .try_for_each(|parameter| self.add_parameter(parameter))?;
        }
        Ok(())
    }

    /// Returns the index of its code.
    fn add_kernel_sections(&mut self, kernel: &Kernel) -> Outcome<u64> {
        let Kernel { name, origin, code, .. } = kernel;
        let (_, symbols) = self
            .description
            .find(|header, _| header.is(SHT_SYMTAB))
            .ok_or_else(|| Problem::from(origin, "only a cubin can gain a kernel"))?;
        let index = self.adopt_with_symbol(*code, [symbols, 0], origin)?;
        self.adopt(kernel.attributes, [symbols, index], origin)?;
        let (flags, bank) = (SHF_ALLOC | SHF_INFO_LINK, vec![0; self.argument_base()? as usize]);
        let bank =
            self.add_table(&format!(".nv.constant0.{name}"), elf::SHT_PROGBITS, flags, 4, bank);
        self.adopt_with_symbol(bank, [0, index], origin)?;
        if let (size @ 1.., align) = kernel.shared {
            let (name, flags) = (format!(".nv.shared.{name}"), flags | elf::SHF_WRITE);
            let shared = self.add_table(&name, elf::SHT_NOBITS, flags, align, Vec::new());
            self.sections[shared].reserved = size;
            self.adopt_with_symbol(shared, [0, index], origin)?;
        }
        Ok(index)
    }

    fn describe_kernel(&mut self, kernel: &Kernel, section: u64) -> Outcome {
        let Kernel { name, origin, code, .. } = kernel;
        let (target, exits) = (self.machine()?.target(), self.exit_offsets(*code)?);
        let (needed, barriers) = Analyzer::new(target).sass_needs(&self.sections[*code].bytes);
        let (registers, stack) = (needed.max(kernel.registers), u32::try_from(kernel.stack));
        let (true, Ok(stack), Ok(exits_len)) =
            (registers <= MOST_REGISTERS, stack, u16::try_from(exits.len()))
        else {
            return Err(Problem::from(
                origin,
                "a kernel has at most 255 registers, 4 GiB of stack and 16,383 exits",
            ));
        };
        let (kind, binding, other) =
            (elf::STT_FUNC.into(), elf::STB_GLOBAL.into(), ENTRY_SYMBOL.into());
        let entry = SymbolEntry { kind, binding, other, section, ..SymbolEntry::default() };
        let size = Some(Expr::number(self.sections[*code].len().cast_signed()));
        let symbol = self.append_symbol(SHT_SYMTAB, name, entry, [None, size], origin)? as u32;
        self.description.function_starts.push(Value { base: Base::Section(*code), offset: 0 });

        let is_old = self.description.has_barrier_flags();
        let mut own = attribute(id::CUDA_API_VERSION, &[if is_old { CUDA_12 } else { CUDA_13 }]);
        own.extend(
            target
                .figure("kernel-workarounds")
                .into_iter()
                .flat_map(|bits| attribute(id::SW_WAR, &[bits as u32])),
        );
        own.extend(target.figure("kernel-flag").into_iter().flat_map(|id| [1, id as u8, 0, 0]));
        own.extend([3, id::MAXREG_COUNT, MOST_REGISTERS as u8, 0]);
        if barriers > 0 && !is_old {
            own.extend([2, id::NUM_BARRIERS, barriers as u8, 0]);
        }
        if exits_len > 0 {
            own.extend(
                [&[4, id::EXIT_INSTR_OFFSETS][..], &exits_len.to_le_bytes(), &exits].concat(),
            );
        }
        self.sections[kernel.attributes].bytes.extend(own);
        let all = self.description.find(|header, _| header.is(INFO_SECTION) && header.info == 0);
        let (all, _) = all.ok_or_else(|| Problem::from(origin, "the cubin has no `.nv.info`"))?;
        for (id, value) in
            [(id::REGCOUNT, registers as u32), (id::FRAME_SIZE, stack), (id::MIN_STACK_SIZE, stack)]
        {
            self.sections[all].bytes.extend(attribute(id, &[symbol, value]));
        }
        self.sections.current = *code;
        let (_, header) = self.described_section()?;
        // Cubins before sm_90 repeat the registers in the section's header, and the oldest have the barriers there.
        header.info = u64::from(symbol)
            | if target.property("cubin-has-compat").is_none() { registers << 24 } else { 0 };
        header.flags |= if is_old { barriers << 20 } else { 0 };
        Ok(())
    }

    fn add_parameter(&mut self, parameter: &Parameter) -> Outcome {
        let fail = |message: &str| Problem::from(&parameter.origin, message);
        let code = self.description.index_of(parameter.section);
        let attached = |start: &str| {
            self.description.find(|header, name| {
                Some(header.info) == code && name.starts_with(start.as_bytes())
            })
        };
        let ((info, _), (bank, _)) = attached(".nv.info.")
            .zip(attached(".nv.constant0."))
            .ok_or_else(|| fail("this belongs in a kernel's code"))?;
        let symbol = self
            .symbols
            .find(Space::Symtab, &self.sections[bank].name)
            .and_then(|id| self.symbol_value(id, 0).ok()?.absolute());
        let symbol =
            symbol.ok_or_else(|| fail("the kernel's bank of constants has no symbol"))? as u32;
        let (mut base, mut end, mut count) = (self.sections[bank].len(), 0, 0);
        let (attributes, mut places) = (placed_attributes(&self.sections[info].bytes), Vec::new());
        for (found, at) in attributes.map_err(|cause| fail(&cause.to_string()))? {
            match (found.id, &found.words()[..]) {
                (id::PARAM_CBANK, &[_, place]) => {
                    (base, end) = (u64::from(place & 0xffff), u64::from(place >> 16))
                }
                (id::KPARAM_INFO, _) => count += 1,
                (id::KPARAM_INFO_V2, _) => {
                    return Err(fail(
                        "this kernel has more than 4,096 bytes of parameters already",
                    ));
                }
                _ => {}
            }
            places.extend(match found.id {
                id::PARAM_CBANK => Some(at.start + 10),
                id::CBANK_PARAM_SIZE => Some(at.start + 2),
                _ => None,
            });
        }
        let offset = end.next_multiple_of(parameter.align);
        let size = offset + parameter.size;
        if size > MOST_BYTES || self.sections[bank].len() != base + end {
            return Err(fail(if size > MOST_BYTES {
                "a kernel has at most 4,096 bytes of parameters"
            } else {
                "something else follows this kernel's parameters in its bank"
            }));
        }
        self.sections[bank].bytes.resize((base + size) as usize, 0);
        let bytes = &mut self.sections[info].bytes;
        if places.is_empty() {
            places = vec![bytes.len() + 2, bytes.len() + 14];
            bytes.extend([3, id::CBANK_PARAM_SIZE, 0, 0]);
            bytes.extend(attribute(id::PARAM_CBANK, &[symbol, base as u32]));
        }
        places
            .into_iter()
            .for_each(|at| bytes[at..at + 2].copy_from_slice(&(size as u16).to_le_bytes()));
        bytes.extend(attribute(
            id::KPARAM_INFO,
            &[0, (offset as u32) << 16 | count, (parameter.size as u32) << SIZE_SHIFT | IN_BANK],
        ));
        self.symbols[parameter.symbol].definition =
            Definition::Number((base + offset).cast_signed());
        Ok(())
    }
}
