//! `.debug_info`: the ranges of functions, inlined calls and variables, and the offsets into other tables.

use gimli::{Attribute, AttributeValue as Value, DebugAbbrev, DebugInfo, Reader, UnitHeader};

use super::lists::{Addresses, Bases, Lists};
use super::table::{Bytes, Fields, Spot, Table, UNFIT};
use crate::assembler::source::file::File;

/// The sections of ranges and of locations: before DWARF 5, and from it on.
const LISTS: [[&str; 2]; 2] =
    [[".debug_ranges", ".debug_loc"], [".debug_rnglists", ".debug_loclists"]];
const RANGES: usize = 0;
const LOCATIONS: usize = 1;

/// An attribute, and its bytes.
type Placed<'f> = (Attribute<Bytes<'f>>, Bytes<'f>);

struct Units<'f> {
    info: Table<'f>,
    line_table: Option<usize>,
    addresses: Addresses,
    lists: [[Option<Lists<'f>>; 2]; 2],
    /// The rest is about the unit that is being read.
    generation: usize,
    bases: Bases,
    /// Where its tables of offsets start, among the ranges and among the locations.
    offsets: [u64; 2],
    word: u8,
}

pub fn fields(file: &File) -> gimli::Result<Vec<Fields>> {
    let Some((info, abbreviations)) =
        Table::named(file, ".debug_info").zip(Table::named(file, ".debug_abbrev"))
    else {
        return Ok(Vec::new());
    };
    let (mut headers, mut address_table) =
        (DebugInfo::from(info.bytes).units(), Table::named(file, ".debug_addr"));
    let read = |[ranges, locations]: [&str; 2]| -> gimli::Result<_> {
        Ok([Lists::read(file, ranges)?, Lists::read(file, locations)?])
    };
    let mut units = Units {
        info,
        line_table: Table::named(file, ".debug_line").map(|table| table.index),
        addresses: address_table.as_mut().map(Addresses::read).transpose()?.unwrap_or_default(),
        lists: [read(LISTS[0])?, read(LISTS[1])?],
        generation: 0,
        bases: Bases::default(),
        offsets: [0; 2],
        word: 0,
    };
    let mut shared = gimli::AbbreviationsCache::new();
    let abbreviations = DebugAbbrev::from(abbreviations.bytes);
    shared.populate(gimli::AbbreviationsCacheStrategy::Duplicates, &abbreviations, headers.clone());
    while let Some(header) = headers.next()? {
        units.unit(&header, &*shared.get(&abbreviations, header.debug_abbrev_offset())?)?;
    }
    let lists = units.lists.into_iter().flatten().flatten().map(|lists| lists.table);
    Ok(lists.chain(address_table).chain([units.info]).map(Table::into_fields).collect())
}

impl<'f> Units<'f> {
    fn unit(
        &mut self,
        header: &UnitHeader<Bytes<'f>>,
        abbreviations: &gimli::Abbreviations,
    ) -> gimli::Result<()> {
        self.generation = usize::from(header.version() >= 5);
        self.bases = Bases { width: header.address_size(), ..Bases::default() };
        self.word = header.format().word_size();
        let (mut entries, mut attributes, mut is_root) =
            (header.entries_raw(abbreviations, None)?, Vec::new(), true);
        while !entries.is_empty() {
            attributes.clear();
            for &spec in entries.read_abbreviation()?.map_or(&[][..], |found| found.attributes()) {
                let start = entries.next_offset();
                let attribute = entries.read_attribute(spec)?;
                attributes.push((attribute, header.range(start..entries.next_offset())?));
            }
            // What the others count from may come after them.
            attributes.iter().try_for_each(|attribute| self.base(attribute))?;
            let low =
                attributes.iter().find(|(attribute, _)| attribute.name() == gimli::DW_AT_low_pc);
            let low = low.map(|low| self.address(low)).transpose()?.flatten();
            if std::mem::take(&mut is_root) {
                self.bases.code = low;
            }
            attributes.iter().try_for_each(|attribute| self.attribute(attribute, low))?;
        }
        Ok(())
    }

    /// Reads an offset into another table, and has it follow if that table takes labels.
    fn offset(&mut self, mut bytes: Bytes, table: Option<usize>) -> gimli::Result<u64> {
        let (at, width) = (self.info.offset(&bytes), bytes.len() as u8);
        let stored = bytes.clone().read_address(width)?;
        if let Some(table) = table.filter(|&table| super::takes_labels(self.info.file, table)) {
            self.info.position(&mut bytes, width, |stored| Some((table, stored)))?;
        }
        Ok(self.info.relocation(at, stored).map_or(stored, |(_, offset)| offset))
    }

    fn lists(&mut self, which: usize) -> gimli::Result<&mut Lists<'f>> {
        self.lists[self.generation][which].as_mut().ok_or(UNFIT)
    }

    fn list_offset(&mut self, bytes: Bytes, which: usize) -> gimli::Result<u64> {
        let table = self.lists(which)?.table.index;
        self.offset(bytes, Some(table))
    }

    fn base(&mut self, &(ref attribute, bytes): &Placed) -> gimli::Result<()> {
        match attribute.value() {
            Value::DebugAddrBase(_) => self.bases.addresses = self.offset(bytes, None)?,
            Value::DebugRngListsBase(_) => {
                self.offsets[RANGES] = self.list_offset(bytes, RANGES)?
            }
            Value::DebugLocListsBase(_) => {
                self.offsets[LOCATIONS] = self.list_offset(bytes, LOCATIONS)?
            }
            _ => {}
        }
        Ok(())
    }

    fn address(&mut self, &(ref attribute, mut bytes): &Placed) -> gimli::Result<Option<Spot>> {
        match attribute.value() {
            Value::Addr(_) => self.info.address(&mut bytes, self.bases.width),
            Value::DebugAddrIndex(index) => Ok(self.addresses.get(self.bases, index.0 as u64)),
            _ => Ok(None),
        }
    }

    /// `low` is where the code of its entry starts.
    fn attribute(
        &mut self,
        placed @ &(ref attribute, mut bytes): &Placed,
        low: Option<Spot>,
    ) -> gimli::Result<()> {
        let indexed = |units: &mut Self, which: usize, index: usize| {
            let entry =
                (index as u64).wrapping_mul(units.word.into()).wrapping_add(units.offsets[which]);
            units.lists(which)?.indexed(entry)
        };
        let (which, list) = match attribute.value() {
            Value::RangeListsRef(_) => (RANGES, self.list_offset(bytes, RANGES)?),
            Value::LocationListsRef(_) => (LOCATIONS, self.list_offset(bytes, LOCATIONS)?),
            Value::DebugRngListsIndex(index) => (RANGES, indexed(self, RANGES, index.0)?),
            Value::DebugLocListsIndex(index) => (LOCATIONS, indexed(self, LOCATIONS, index.0)?),
            Value::DebugLineRef(_) => return self.offset(bytes, self.line_table).map(drop),
            // A variable in memory.
            Value::Exprloc(gimli::Expression(mut expression))
                if expression.first() == Some(&gimli::DW_OP_addr.0) =>
            {
                expression.skip(1)?;
                return self.info.address(&mut expression, self.bases.width).map(drop);
            }
            Value::Udata(_) if attribute.name() == gimli::DW_AT_high_pc => {
                // Entries name each other by their offsets, so none may change its size.
                let is_fixed = !matches!(
                    attribute.form(),
                    gimli::DW_FORM_udata | gimli::DW_FORM_sdata | gimli::DW_FORM_indirect
                );
                let width = Some(bytes.len() as u8).filter(|_| is_fixed).ok_or(UNFIT)?;
                return self.info.distance(&mut bytes, Some(width), low);
            }
            _ => return self.address(placed).map(drop),
        };
        let lists = self.lists[self.generation][which].as_mut().ok_or(UNFIT)?;
        lists.list(list, self.bases, &self.addresses)
    }
}
