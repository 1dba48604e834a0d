//! A debug table as it is read: its bytes, its relocations, and the fields in it that hold positions.

use std::collections::BTreeMap;

use gimli::{EndianSlice, Error, Reader, RunTimeEndian};
use rustc_hash::FxHashMap;

use crate::assembler::elf::Mark;
use crate::assembler::source::file::File;

pub type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;
/// A section and an offset in it.
pub type Spot = (usize, u64);

/// The error for a table that is readable DWARF, but that can't be made to follow.
pub const UNFIT: Error = Error::UnsupportedOffset;

pub enum Field {
    Address(Spot),
    /// From a spot to an offset in its section.
    Distance(Spot, u64),
    /// The same as LEB128.
    Leb(Spot, u64),
    /// The same in this unit, with its opcode. A line table's step also has the opcode that adds its row and does not
    /// advance.
    Step(Spot, u64, u64, Option<u8>),
    /// The length of the line table's unit that starts at a spot and ends at an offset.
    Length(Spot, u64),
}

/// A table's index, and its fields by their offsets, each with its length.
pub type Fields = (usize, BTreeMap<u64, (u64, Field)>);

pub struct Table<'f> {
    pub file: &'f File<'f>,
    pub index: usize,
    pub bytes: Bytes<'f>,
    /// Where each relocation leads, and whether the field's own contents are added to that.
    relocated: FxHashMap<u64, Option<(Spot, bool)>>,
    fields: BTreeMap<u64, (u64, Field)>,
}

impl<'f> Table<'f> {
    pub fn named(file: &'f File, name: &str) -> Option<Self> {
        let mut parts = file.parts.iter();
        let index =
            parts.position(|part| part.name == Some(name.as_bytes()) && super::is_table(part))?;
        let order =
            if file.encoding.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let tables =
            (0..file.parts.len()).filter(|&at| file.parts[at].header.info as usize == index);
        let entries = tables.filter_map(|table| file.relocations(table)).flatten();
        let relocated = entries.filter_map(|entry| {
            let target = entry.symbol.and_then(|symbol| symbol.home).map(|(section, start)| {
                let spot = (section, start.wrapping_add_signed(entry.addend.unwrap_or(0)));
                (spot, entry.addend.is_none())
            });
            Some((entry.site?.1, target))
        });
        let bytes = Bytes::new(file.parts[index].bytes, order);
        Some(Table { file, index, bytes, relocated: relocated.collect(), fields: BTreeMap::new() })
    }

    pub fn into_fields(self) -> Fields {
        (self.index, self.fields)
    }

    pub fn offset(&self, rest: &Bytes) -> u64 {
        rest.offset_from(self.bytes) as u64
    }

    /// The bytes from an offset on.
    pub fn from(&self, offset: u64) -> gimli::Result<Bytes<'f>> {
        let mut rest = self.bytes;
        rest.skip(offset.try_into().map_err(|_| UNFIT)?).map(|()| rest)
    }

    pub fn is_relocated(&self, at: u64) -> bool {
        self.relocated.contains_key(&at)
    }

    /// Where the relocation at an offset leads, given the field's contents.
    pub fn relocation(&self, at: u64, stored: u64) -> Option<Spot> {
        let ((section, start), adds) = (*self.relocated.get(&at)?)?;
        Some((section, start.wrapping_add(if adds { stored } else { 0 })))
    }

    /// Notes a field that starts at `at` and ends where `rest` starts. Of fields that overlap, the first stays.
    pub fn add(&mut self, at: u64, rest: &Bytes, field: Field) {
        let end = self.offset(rest);
        let before = self.fields.range(..end).next_back();
        if before.is_none_or(|(start, (len, _))| start + len <= at) {
            self.fields.insert(at, (end - at, field));
        }
    }

    /// Reads a field that a relocation may fill. `locate` finds what it names if none does.
    pub fn position(
        &mut self,
        rest: &mut Bytes,
        width: u8,
        locate: impl FnOnce(u64) -> Option<Spot>,
    ) -> gimli::Result<Option<Spot>> {
        let (at, stored) = (self.offset(rest), rest.read_address(width)?);
        let spot = if self.is_relocated(at) { self.relocation(at, stored) } else { locate(stored) };
        let Some(spot) = spot.and_then(|spot| self.inside(spot, 0).ok()) else { return Ok(None) };
        match self.relocated.get(&at) {
            _ if stored == 0 => {}
            Some(&Some((from, true))) => {
                self.add(at, rest, Field::Distance(self.inside(from, 0)?, spot.1))
            }
            Some(_) => {}
            None => self.add(at, rest, Field::Address(spot)),
        }
        Ok(Some(spot))
    }

    /// Reads an address. One that is in no section stands for code that the linker has dropped.
    pub fn address(&mut self, rest: &mut Bytes, width: u8) -> gimli::Result<Option<Spot>> {
        let file = self.file;
        self.position(rest, width, |stored| file.locate(stored, None))
    }

    /// Reads a distance from a spot, of this width or else as LEB128.
    pub fn distance(
        &mut self,
        rest: &mut Bytes,
        width: Option<u8>,
        from: Option<Spot>,
    ) -> gimli::Result<()> {
        let at = self.offset(rest);
        let distance = match width {
            Some(width) => rest.read_address(width)?,
            None => rest.read_uleb128()?,
        };
        let Some(from) = from else { return Ok(()) };
        let (_, to) = self.inside(from, distance)?;
        let is_shortest = self.offset(rest) - at == u64::from((distance | 1).ilog2() / 7 + 1);
        match width {
            Some(_) => self.add(at, rest, Field::Distance(from, to)),
            None if is_shortest => self.add(at, rest, Field::Leb(from, to)),
            None => return Err(UNFIT),
        }
        Ok(())
    }

    /// Reads the length that opens an entry of a table that takes labels. Returns the entry, and the width of its offsets.
    pub fn elastic_entry(&mut self, rest: &mut Bytes<'f>) -> gimli::Result<(Bytes<'f>, u8)> {
        let (len, format) = rest.read_initial_length()?;
        let (start, word, entry) = (self.offset(rest), format.word_size(), rest.split(len)?);
        let length = Field::Distance((self.index, start), start + len as u64);
        self.add(start - u64::from(word), &entry, length);
        Ok((entry, word))
    }

    /// The spot that is this much further on, if its section reaches that far.
    pub fn inside(&self, (section, offset): Spot, distance: u64) -> gimli::Result<Spot> {
        let size = self.file.parts[section].header.size;
        let end = offset.checked_add(distance).filter(|&end| end <= size);
        end.map(|end| (section, end)).ok_or(UNFIT)
    }
}

/// Has each field written as a directive.
pub fn write(file: &mut File, tables: Vec<Fields>) {
    // No label may come to lie inside a field, so all of them are known first.
    for (index, fields) in &tables {
        let part = &mut file.parts[*index];
        part.items.extend(fields.iter().map(|(&at, &(len, _))| (at, (len, String::new()))));
        part.follows_code = true;
    }
    for (index, fields) in tables {
        for (at, (len, field)) in fields {
            write_field(file, index, at, len, field);
        }
    }
}

pub fn write_field(file: &mut File, index: usize, at: u64, len: u64, field: Field) {
    let bytes = &file.parts[index].bytes[at as usize..][..len as usize];
    let text = spell(file, bytes, field);
    file.parts[index].items.insert(at, (len, text));
}

fn spell(file: &mut File, bytes: &[u8], field: Field) -> String {
    let (Field::Address(from)
    | Field::Distance(from, _)
    | Field::Leb(from, _)
    | Field::Length(from, _)
    | Field::Step(from, ..)) = field;
    let (part, len) = (&file.parts[from.0], bytes.len());
    // Other labels may come later in the source, and cannot be gone.
    let directive = match part.code {
        Some(_) => format!(".debug_field {len},"),
        None => format!(".{len}byte"),
    };
    let start = file.refer(from.0, from.1, Mark::Place);
    let mut distance = |to: u64| {
        // The next function's name would go if that function did.
        let next = file.parts[from.0]
            .labels
            .get(&to)
            .filter(|labels| to > from.1 && labels.name().is_some());
        let mark = if next.is_some() { Mark::End } else { Mark::Place };
        format!("{} - ({start})", file.refer(from.0, to, mark))
    };
    match field {
        Field::Address(_) => format!("\t{directive} {start}\n"),
        Field::Distance(_, to) => format!("\t{directive} {}\n", distance(to)),
        Field::Leb(_, to) => format!("\t.debug_uleb128 {}\n", distance(to)),
        Field::Length(_, to) => {
            format!("\t.long {} - {start} - 4\n", file.refer(from.0, to, Mark::Place))
        }
        Field::Step(_, to, unit, row) => {
            let name = if row.is_some() { ".line_step" } else { ".frame_step" };
            let end = file.refer(from.0, to, Mark::Place);
            let bytes: String =
                row.iter().chain(bytes).map(|byte| format!(", {byte:#x}")).collect();
            format!("\t{name} {start}, {end}, {unit}, {}{bytes}\n", (to - from.1) / unit)
        }
    }
}
