//! What every new ELF file needs: symbol entries, a table of section names, and the writing.

use object::elf::{SHF_ALLOC, SHN_ABS, SHT_NOBITS, SHT_STRTAB, SHT_SYMTAB, STB_LOCAL};

use super::tables::add_string;
use crate::assembler::diagnostic::{Outcome, Problem};
use crate::assembler::section::{Section, SectionId};
use crate::assembler::symbols::SymbolId;
use crate::assembler::value::Base;
use crate::assembler::{Assembler, zeroed};
use crate::container::elf::records::{
    FileHeader, Record, SectionHeader, Segment, SymbolEntry, table_bytes,
};

/// A section of the file, made of sections of the source. Its index is its position plus one.
pub struct Output {
    pub name: String,
    /// An offset of zero is chosen when the file is written.
    pub header: SectionHeader,
    /// Each with its offset in this section.
    pub members: Vec<(SectionId, u64)>,
}

impl Output {
    pub fn new(name: &str, id: SectionId, section: &Section) -> Output {
        let header = SectionHeader {
            kind: section.kind.into(),
            flags: section.flags.into(),
            entry_size: section.entry_size,
            ..SectionHeader::default()
        };
        let mut output = Output { name: name.to_owned(), header, members: Vec::new() };
        output.append(id, section);
        output
    }

    pub fn append(&mut self, id: SectionId, section: &Section) {
        let offset = self.header.size.next_multiple_of(section.align);
        self.members.push((id, offset));
        self.header.size = offset.saturating_add(section.len()).min(1 << 62);
        self.header.align = self.header.align.max(section.align);
        if self.header.flags != u64::from(section.flags)
            || self.header.entry_size != section.entry_size
        {
            // Only sections that are all alike can be merged by their entries.
            const MERGING: u64 = (object::elf::SHF_MERGE | object::elf::SHF_STRINGS) as u64;
            self.header.flags = (self.header.flags | u64::from(section.flags)) & !MERGING;
            self.header.entry_size = 0;
        }
    }
}

impl Assembler<'_> {
    /// Adds a section that the file format calls for.
    pub(in crate::assembler) fn add_table(
        &mut self,
        name: &str,
        kind: u32,
        flags: u32,
        align: u64,
        bytes: Vec<u8>,
    ) -> SectionId {
        let name = name.to_owned();
        self.sections.add(Section { name, kind, flags, align, bytes, ..Section::default() })
    }

    pub(super) fn table_output(&mut self, name: &str, kind: u32, bytes: Vec<u8>) -> Output {
        let id = self.add_table(name, kind, 0, if kind == SHT_STRTAB { 1 } else { 8 }, bytes);
        Output::new(name, id, &self.sections[id])
    }

    /// `.symtab`, which is to have this index, and `.strtab`, which follows it.
    pub(in crate::assembler) fn symbol_outputs(
        &mut self,
        entries: Vec<SymbolEntry>,
        strings: Vec<u8>,
        index: u64,
    ) -> [Output; 2] {
        let locals = entries.iter().filter(|entry| entry.binding == 0).count() as u64;
        let mut table =
            self.table_output(".symtab", SHT_SYMTAB, table_bytes(entries, self.encoding));
        (table.header.link, table.header.info) = (index + 1, locals);
        table.header.entry_size = SymbolEntry::size(self.encoding) as u64;
        [table, self.table_output(".strtab", SHT_STRTAB, strings)]
    }

    /// The symbols that belong in a symbol table: those that are declared global, and those that
    /// are defined and are not `.L` or numeric labels.
    pub(in crate::assembler) fn listed_symbols(&self) -> Vec<SymbolId> {
        let listed = self.symbols.iter().filter(|(_, symbol)| {
            let temporary = [".L", ".amdgcn."].iter().any(|start| symbol.name.starts_with(start))
                || symbol.name.starts_with(|c: char| c.is_ascii_digit());
            symbol.attributes.binding != STB_LOCAL || (symbol.is_defined() && !temporary)
        });
        listed.map(|(id, _)| id).collect()
    }

    /// The entry of a symbol, without its name. The sections must have been placed.
    pub(in crate::assembler) fn symbol_table_entry(
        &self,
        id: SymbolId,
        index_of: &dyn Fn(SectionId) -> u64,
    ) -> Outcome<SymbolEntry> {
        let (symbol, attributes) = (&self.symbols[id], &self.symbols[id].attributes);
        let value = self.symbol_value(id, 0).map_err(|unknown| {
            Problem::new(format!("`{}` has no value: {}", symbol.name, self.explain(unknown)))
        })?;
        let size = attributes.size.as_deref().map_or(Ok(0), |size| self.final_number(size))?;
        Ok(SymbolEntry {
            kind: attributes.kind.into(),
            binding: attributes.binding.into(),
            other: attributes.visibility.into(),
            section: match value.base {
                Base::Absolute => SHN_ABS.into(),
                Base::Section(section) => index_of(section),
                Base::Undefined(_) => 0,
            },
            value: self.address_of(value).unwrap_or(0).cast_unsigned(),
            size: size.cast_unsigned(),
            name_at: 0,
        })
    }

    /// Writes a little- or big-endian file. `header` needs only its type, machine, ABI and flags.
    pub(in crate::assembler) fn write_sections(
        &mut self,
        header: FileHeader,
        segments: &[Segment],
        mut outputs: Vec<Output>,
    ) -> Outcome<Vec<u8>> {
        if outputs.len() >= 0xfe00 {
            return Err(Problem::new("a new ELF file can have at most 65,000 sections"));
        }
        let (encoding, mut table) = (self.encoding, vec![0]);
        for output in &mut outputs {
            output.header.name_at = add_string(&mut table, &output.name);
        }
        let name_at = add_string(&mut table, ".shstrtab");
        let mut names = self.table_output(".shstrtab", SHT_STRTAB, table);
        names.header.name_at = name_at;
        outputs.push(names);

        let header_size = FileHeader::size(encoding) as u64;
        let mut end = header_size + (segments.len() * Segment::size(encoding)) as u64;
        for Output { header, .. } in &mut outputs {
            if header.offset == 0 {
                let align = if header.has(SHF_ALLOC) { header.align } else { header.align.min(8) };
                header.offset = end.next_multiple_of(align);
            }
            end = end.max(header.offset + if header.is(SHT_NOBITS) { 0 } else { header.size });
        }
        let header = FileHeader {
            class: if encoding.wide { 2 } else { 1 },
            byte_order: if encoding.big_endian { 2 } else { 1 },
            ident_version: 1,
            version: 1,
            header_size,
            segments_at: if segments.is_empty() { 0 } else { header_size },
            segment_size: if segments.is_empty() { 0 } else { Segment::size(encoding) as u64 },
            segment_count: segments.len() as u64,
            sections_at: end.next_multiple_of(8),
            section_size: SectionHeader::size(encoding) as u64,
            section_count: outputs.len() as u64 + 1,
            section_names: outputs.len() as u64,
            ..header
        };
        let headers =
            [SectionHeader::default()].into_iter().chain(outputs.iter().map(|o| o.header));
        let headers = table_bytes(headers, encoding);
        let mut file = zeroed(header.sections_at + headers.len() as u64)?;
        let mut put =
            |at: u64, bytes: &[u8]| file[at as usize..][..bytes.len()].copy_from_slice(bytes);
        put(0, &header.to_bytes());
        put(header_size, &table_bytes(segments.iter().copied(), encoding));
        put(header.sections_at, &headers);
        for output in outputs.iter().filter(|output| !output.header.is(SHT_NOBITS)) {
            for &(id, offset) in &output.members {
                let section = &mut self.sections[id];
                section.file_offset = output.header.offset + offset;
                put(section.file_offset, &section.bytes);
            }
        }
        Ok(file)
    }
}
