//! The source line of each instruction, from a DWARF line table.

use std::path::PathBuf;

use gimli::{DebugLine, DebugLineOffset, Dwarf, EndianSlice, RunTimeEndian, SectionId};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use rustc_hash::FxHashMap;

use crate::container::CodeSection;

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

/// Every code section of a cubin or an unlinked file starts at 0. To tell them apart, relocating puts
/// a section's number above this many bits of the address.
const SECTION_SHIFT: u32 = 40;

#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("its line table cannot be read: {0}")]
    File(#[from] object::Error),
    #[error("its line table is damaged: {0}")]
    Table(#[from] gimli::Error),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SourceLine {
    /// An index into [`LineTable::files`].
    pub file: usize,
    /// From 1.
    pub line: u64,
}

#[derive(Default)]
pub struct LineTable {
    pub files: Vec<PathBuf>,
    /// The addresses at which the line changes, in order.
    rows: Vec<(u64, Option<SourceLine>)>,
    is_relocated: bool,
}

impl LineTable {
    /// It is empty if the code object has none.
    pub fn read(bytes: &[u8]) -> Result<LineTable, LineError> {
        LineTable::read_section(bytes, ".debug_line")
    }

    /// The table that leads to the PTX in a cubin, and the text of each of its files, with a newline after each line.
    pub fn read_ptx(bytes: &[u8]) -> Result<(LineTable, Vec<Vec<u8>>), LineError> {
        let table = LineTable::read_section(bytes, ".nv_debug_line_sass")?;
        let file = object::File::parse(bytes).ok();
        let text = |name: &PathBuf| {
            let file = file.as_ref()?;
            let section = (name.file_name().and_then(|name| file.section_by_name(name.to_str()?)))
                .or_else(|| file.section_by_name(".nv_debug_ptx_txt"))?;
            Some(
                section
                    .data()
                    .ok()?
                    .iter()
                    .map(|&byte| if byte == 0 { b'\n' } else { byte })
                    .collect(),
            )
        };
        let texts = table.files.iter().map(|name| text(name).unwrap_or_default()).collect();
        Ok((table, texts))
    }

    fn read_section(bytes: &[u8], name: &str) -> Result<LineTable, LineError> {
        let mut table = LineTable::default();
        let Ok(file) = object::File::parse(bytes) else { return Ok(table) };
        let order =
            if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let Some(section) = file.section_by_name(name) else { return Ok(table) };
        let mut programs = section.uncompressed_data()?.into_owned();
        table.relocate(&file, &section, &mut programs)?;
        let strings = Dwarf::load(|id| {
            let is_strings = matches!(id, SectionId::DebugStr | SectionId::DebugLineStr);
            let section = file.section_by_name(id.name()).filter(|_| is_strings);
            section.map_or(Ok(&[][..]), |s| s.data()).map(|data| Reader::new(data, order))
        })?;
        let (mut offset, mut numbers) = (0, FxHashMap::default());
        while offset < programs.len() {
            let address_size = if file.is_64() { 8 } else { 4 };
            let all = DebugLine::new(&programs, order);
            let program = all.program(DebugLineOffset(offset), address_size, None, None)?;
            let header = program.header();
            offset += header.unit_length() + usize::from(header.format().initial_length_size());
            table.add(program, &strings, &mut numbers)?;
        }
        // Of several rows for one address, the last counts; but another sequence's end never does.
        table.rows.sort_by_key(|&(address, line)| (address, line.is_some()));
        table.rows.reverse();
        table.rows.dedup_by_key(|(address, _)| *address);
        table.rows.reverse();
        Ok(table)
    }

    fn relocate(
        &mut self,
        file: &object::File,
        section: &object::Section,
        bytes: &mut [u8],
    ) -> Result<(), LineError> {
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(index) = relocation.target() else { continue };
            let symbol = file.symbol_by_index(index)?;
            let Some(home) = symbol.section_index() else { continue };
            let mut value = symbol.address().wrapping_add_signed(relocation.addend());
            // Addresses of code have 64 bits, and offsets of strings 32.
            let mut width = 4;
            if file.section_by_index(home)?.kind() == object::SectionKind::Text && file.is_64() {
                value = value.wrapping_add((home.0 as u64) << SECTION_SHIFT);
                (width, self.is_relocated) = (8, true);
            }
            let field = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..width));
            let Some(field) = field else { continue };
            let to_little_endian = |field: &mut [u8]| {
                if !file.is_little_endian() {
                    field.reverse();
                }
            };
            to_little_endian(field);
            if relocation.has_implicit_addend() {
                let addend = field.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
                value = value.wrapping_add(addend);
            }
            field.copy_from_slice(&value.to_le_bytes()[..width]);
            to_little_endian(field);
        }
        Ok(())
    }

    fn add<'a>(
        &mut self,
        program: gimli::IncompleteLineProgram<Reader<'a>>,
        strings: &Dwarf<Reader<'a>>,
        numbers: &mut FxHashMap<PathBuf, usize>,
    ) -> gimli::Result<()> {
        let (mut rows, mut by_index) = (program.rows(), FxHashMap::default());
        while let Some((header, row)) = rows.next_row()? {
            // ptxas names no file where the PTX that a cubin holds is all that there is.
            let entry = row.file(header);
            let has_file = entry.is_some() || header.file_names().is_empty();
            let Some(line) = row.line().filter(|_| has_file && !row.end_sequence()) else {
                self.rows.push((row.address(), None));
                continue;
            };
            let file = *by_index.entry(row.file_index()).or_insert_with(|| {
                // Pushing an absolute path replaces what came before.
                let pieces = entry.into_iter().flat_map(|entry| {
                    let base = header.directory(0).filter(|_| entry.directory_index() != 0);
                    [base, entry.directory(header), Some(entry.path_name())].into_iter().flatten()
                });
                let pieces = pieces.filter_map(|piece| strings.attr_line_string(piece).ok());
                let path: PathBuf =
                    pieces.map(|piece| piece.to_string_lossy().into_owned()).collect();
                *numbers.entry(path).or_insert_with_key(|path| {
                    self.files.push(path.clone());
                    self.files.len() - 1
                })
            });
            let line = Some(SourceLine { file, line: line.get() });
            if self.rows.last().is_none_or(|&(_, last)| last != line) {
                self.rows.push((row.address(), line));
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The line of the instruction at this offset, and whether that line's code starts there.
    pub fn at(&self, section: &CodeSection, offset: usize) -> Option<(SourceLine, bool)> {
        let home = if self.is_relocated { (section.index as u64) << SECTION_SHIFT } else { 0 };
        let address = home.wrapping_add(section.address + offset as u64);
        let &(start, line) =
            self.rows[..self.rows.partition_point(|row| row.0 <= address)].last()?;
        Some((line?, start == address))
    }
}
