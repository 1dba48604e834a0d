//! Makes a loadable code object of hand-written or compiled source.
//!
//! Sections are placed as ld.lld places them, so that code which addresses data relative to itself
//! has the same bytes as in clang's own output.

use object::elf::{self, SHF_ALLOC, SHF_WRITE};
use rustc_hash::FxHashMap;

use super::apply_modifier;
use super::loader::Tables;
use crate::assembler::Assembler;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::elf::Output;
use crate::assembler::elf::tables::add_string;
use crate::assembler::fixup::Reference;
use crate::assembler::section::SectionId;
use crate::assembler::value::Base;
use crate::codec::Place;
use crate::container::elf::RelocationEntry;
use crate::container::elf::records::{FileHeader, Record, Segment, SymbolEntry};

const PAGE: u64 = 0x1000;

/// The runs of sections, in their order in the file. All but the last are segments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    ReadOnly,
    Code,
    /// Read-only once the loader has relocated it.
    Relocated,
    Data,
    NotLoaded,
}

fn group(output: &Output) -> Group {
    match &*output.name {
        _ if !output.header.has(SHF_ALLOC) => Group::NotLoaded,
        _ if output.header.has(elf::SHF_EXECINSTR) => Group::Code,
        _ if !output.header.has(SHF_WRITE) => Group::ReadOnly,
        ".data.rel.ro" | ".init_array" | ".fini_array" | ".dynamic" | ".got" => Group::Relocated,
        _ => Group::Data,
    }
}

/// The section of the file that `.text.kernel` and its like go into.
pub fn output_name(name: &str) -> &str {
    let stems = [".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".init_array", ".fini_array"];
    let holds = |stem: &&str| {
        name.strip_prefix(*stem).is_some_and(|rest| rest.starts_with('.') || rest.is_empty())
    };
    stems.into_iter().find(holds).unwrap_or(name)
}

impl Assembler<'_> {
    pub(in crate::assembler) fn amd_code_object(&mut self) -> Outcome<Vec<u8>> {
        let header = FileHeader { kind: elf::ET_DYN.into(), ..self.amd_header()? };
        self.export_descriptors();
        let tables = self.loader_tables();
        let mut outputs = self.outputs(&tables);
        let segments = self.place(&mut outputs);
        self.resolve_fixups(&mut |assembler, reference| assembler.link_amd(reference, &tables));

        let indices: FxHashMap<SectionId, u64> = (outputs.iter().zip(1..))
            .flat_map(|(output, index)| output.members.iter().map(move |&(id, _)| (id, index)))
            .collect();
        let index_of = |id: SectionId| indices.get(&id).copied().unwrap_or(0);
        self.fill_loader_tables(&tables, &index_of)?;
        for Output { header, members, .. } in &mut outputs {
            let (link, entry_size) = match header.kind as u32 {
                elf::SHT_DYNSYM => (tables.dynstr, SymbolEntry::size(self.encoding)),
                elf::SHT_DYNAMIC => (tables.dynstr, 16),
                elf::SHT_HASH => (tables.dynsym, 4),
                elf::SHT_GNU_HASH => (tables.dynsym, 0),
                elf::SHT_RELA => (tables.dynsym, RelocationEntry::size(self.encoding, true)),
                _ => continue,
            };
            (header.link, header.entry_size) = (index_of(link), entry_size as u64);
            header.info = (members[0].0 == tables.dynsym).into();
        }
        self.add_symbol_table(&mut outputs, &index_of)?;
        self.write_sections(header, &segments, outputs)
    }

    fn outputs(&self, tables: &Tables) -> Vec<Output> {
        let (mut outputs, mut by_name) = (Vec::<Output>::new(), FxHashMap::default());
        for id in self.sections.ids() {
            let (section, name) = (&self.sections[id], output_name(&self.sections[id].name));
            let is_optional =
                section.flags & SHF_ALLOC == 0 || id == tables.got || id == tables.relocations;
            if is_optional && section.len() == 0 {
                continue;
            }
            match *by_name.entry((name, section.kind)).or_insert(outputs.len()) {
                at if at < outputs.len() => outputs[at].append(id, section),
                _ => outputs.push(Output::new(name, id, section)),
            }
        }
        outputs.sort_by_key(|output| {
            let (group, header) = (group(output), &output.header);
            // The source's own sections were all added before the first table.
            let after_tables = group == Group::ReadOnly && output.members[0].0 < tables.dynsym;
            (group, !header.is(elf::SHT_NOTE), after_tables, header.is(elf::SHT_NOBITS))
        });
        outputs
    }

    /// Gives the loaded sections their offsets and addresses, and returns the segments.
    fn place(&mut self, outputs: &mut [Output]) -> Vec<Segment> {
        let segment = |kind: u32, flags: u32, align| Segment {
            kind: kind.into(),
            flags: flags.into(),
            align,
            ..Segment::default()
        };
        let is_note =
            |output: &&Output| output.header.is(elf::SHT_NOTE) && output.header.has(SHF_ALLOC);
        let loads = outputs
            .chunk_by(|a, b| group(a) == group(b))
            .filter(|run| group(&run[0]) != Group::NotLoaded);
        // Besides those: the table itself, DYNAMIC, GNU_RELRO and GNU_STACK.
        let count = loads.count() + outputs.iter().filter(is_note).count() + 4;
        let table_at = FileHeader::size(self.encoding) as u64;
        let table_size = (count * Segment::size(self.encoding)) as u64;
        let covering = |segment: Segment, offset, address, size| Segment {
            offset,
            address,
            physical_address: address,
            file_size: size,
            memory_size: size,
            ..segment
        };
        let mut segments =
            vec![covering(segment(elf::PT_PHDR, elf::PF_R, 8), table_at, table_at, table_size)];
        let (mut offset, mut address, mut relro) =
            (table_at + table_size, table_at + table_size, None);
        for run in outputs.chunk_by_mut(|a, b| group(a) == group(b)) {
            let (group, align) =
                (group(&run[0]), run.iter().map(|o| o.header.align).fold(PAGE, u64::max));
            let mut load = match group {
                Group::NotLoaded => break,
                Group::ReadOnly => segment(elf::PT_LOAD, elf::PF_R, align),
                Group::Code => segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, align),
                _ => segment(elf::PT_LOAD, elf::PF_R | elf::PF_W, align),
            };
            if group != Group::ReadOnly {
                // A segment starts on a new page of memory, but shares its page of the file.
                offset = offset.next_multiple_of(run[0].header.align);
                address = address.next_multiple_of(align) + offset % align;
                load = covering(load, offset, address, 0);
            }
            for Output { header, members, .. } in run {
                header.address = address.next_multiple_of(header.align);
                address = (header.address + header.size).min(1 << 62);
                header.offset = offset;
                if !header.is(elf::SHT_NOBITS) {
                    header.offset = load.offset + (header.address - load.address);
                    offset = header.offset + header.size;
                }
                members
                    .iter()
                    .for_each(|&(id, at)| self.sections[id].address = header.address + at);
            }
            if group == Group::Relocated {
                address = address.next_multiple_of(PAGE);
            }
            (load.file_size, load.memory_size) = (offset - load.offset, address - load.address);
            segments.push(load);
            relro = relro.or(Some(load).filter(|_| group == Group::Relocated));
        }
        let around = |segment, output: &Output| {
            covering(segment, output.header.offset, output.header.address, output.header.size)
        };
        let dynamic = outputs.iter().find(|output| output.header.is(elf::SHT_DYNAMIC));
        segments.extend(
            dynamic
                .map(|output| around(segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, 8), output)),
        );
        let (kind, flags) = (elf::PT_GNU_RELRO.into(), elf::PF_R.into());
        segments.extend(relro.map(|load| Segment { kind, flags, align: 1, ..load }));
        segments.push(segment(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0));
        segments.extend(
            outputs
                .iter()
                .filter(is_note)
                .map(|note| around(segment(elf::PT_NOTE, elf::PF_R, 4), note)),
        );
        segments
    }

    fn link_amd(&self, reference: &Reference, tables: &Tables) -> Result<i64, String> {
        let Reference { fixup, term, expr, modifier, value } = *reference;
        let address = || self.address_of(value).map_err(|why| self.explain(why));
        let imported = matches!(value.base, Base::Undefined(id) if self.is_exported(id));
        let field = self.field_address(reference);
        let is_loaded = self.sections[fixup.section].flags & SHF_ALLOC != 0;
        match modifier {
            Some(modifier) if modifier.starts_with("gotpcrel") => {
                if !imported {
                    address()?;
                }
                let id = expr.symbols().next().filter(|id| tables.got_offsets.contains_key(id));
                let id = id.ok_or("this needs a symbol")?;
                let addend =
                    value.offset.wrapping_sub(self.symbol_value(id, 0).map_or(0, |v| v.offset));
                let entry =
                    self.sections[tables.got].address.cast_signed() + tables.got_offsets[&id];
                let half = modifier.split_once('@').map_or("lo", |(_, half)| half);
                apply_modifier(&format!("rel32@{half}"), entry.wrapping_add(addend), field)
            }
            Some(modifier) if !modifier.starts_with("abs") || value.absolute().is_some() => {
                apply_modifier(modifier, address()?, field)
            }
            None if !is_loaded || term.is_some_and(|term| term.place == Place::Label) => address(),
            // The loader writes it.
            None | Some("abs64") if term.is_none() && fixup.len == 8 => {
                if imported {
                    Ok(0)
                } else {
                    address().map(|_| 0)
                }
            }
            _ => address().and(Err("this address is not known until the file is loaded; \
                use `@rel32@lo` and `@rel32@hi` in code, or `.quad` in data"
                .to_owned())),
        }
    }

    fn add_symbol_table(
        &mut self,
        outputs: &mut Vec<Output>,
        index_of: &dyn Fn(SectionId) -> u64,
    ) -> Outcome {
        let mut symbols = self.listed_symbols();
        symbols.sort_by_key(|&id| self.is_exported(id));
        let (mut entries, mut strings) = (vec![SymbolEntry::default()], vec![0]);
        for id in symbols {
            let mut entry = self.symbol_table_entry(id, index_of)?;
            entry.name_at = add_string(&mut strings, &self.symbols[id].name);
            entry.binding *= u64::from(self.is_exported(id));
            entries.push(entry);
        }
        outputs.extend(self.symbol_outputs(entries, strings, outputs.len() as u64 + 1));
        Ok(())
    }
}
