//! DWARF's lists of ranges and locations, its table of addresses, and its index of the units' ranges.

use gimli::Reader;
use rustc_hash::{FxHashMap, FxHashSet};

use super::table::{Bytes, Fields, Spot, Table, UNFIT};
use crate::assembler::source::file::File;

/// What the lists of one unit count from.
#[derive(Clone, Copy, Default)]
pub struct Bases {
    pub width: u8,
    pub code: Option<Spot>,
    /// The offset of its first entry in `.debug_addr`.
    pub addresses: u64,
}

/// What each entry of `.debug_addr` names, by its offset.
#[derive(Default)]
pub struct Addresses(FxHashMap<u64, Spot>);

impl Addresses {
    pub fn read(table: &mut Table) -> gimli::Result<Addresses> {
        let (mut rest, mut found) = (table.bytes, Addresses::default());
        while !rest.is_empty() {
            let (len, _) = rest.read_initial_length()?;
            let mut entries = rest.split(len)?;
            let width = width_in_header(&mut entries)?;
            while !entries.is_empty() {
                let at = table.offset(&entries);
                found.0.extend(table.address(&mut entries, width)?.map(|spot| (at, spot)));
            }
        }
        Ok(found)
    }

    pub fn get(&self, bases: Bases, index: u64) -> Option<Spot> {
        self.0.get(&index.checked_mul(bases.width.into())?.checked_add(bases.addresses)?).copied()
    }
}

/// Reads a version, and the sizes of an address and a segment.
fn width_in_header(rest: &mut Bytes) -> gimli::Result<u8> {
    let (version, width, segment) = (rest.read_u16()?, rest.read_address_size()?, rest.read_u8()?);
    if version == 5 && segment == 0 { Ok(width) } else { Err(UNFIT) }
}

/// One of the four sections of lists. gimli's own readers do not say where each entry is.
pub struct Lists<'f> {
    pub table: Table<'f>,
    /// Whether each entry has an expression.
    has_locations: bool,
    /// From DWARF 5 on, an entry opens with its kind.
    has_kinds: bool,
    /// The list that each entry of a table of offsets names, by the entry's offset.
    indexed: FxHashMap<u64, u64>,
    /// The entries that have been read. Lists may share them.
    seen: FxHashSet<u64>,
}

impl<'f> Lists<'f> {
    pub fn read(file: &'f File, name: &str) -> gimli::Result<Option<Self>> {
        let Some(mut table) = Table::named(file, name) else { return Ok(None) };
        let (has_kinds, mut rest, mut indexed) =
            (name.ends_with("lists"), table.bytes, FxHashMap::default());
        while has_kinds && !rest.is_empty() {
            let (mut unit, word) = table.elastic_entry(&mut rest)?;
            width_in_header(&mut unit)?;
            let (count, base) = (unit.read_u32()?, table.offset(&unit));
            for _ in 0..count {
                indexed.insert(
                    table.offset(&unit),
                    base.wrapping_add(unit.clone().read_address(word)?),
                );
                table.distance(&mut unit, Some(word), Some((table.index, base)))?;
            }
        }
        let has_locations = name.starts_with(".debug_loc");
        Ok(Some(Lists { table, has_locations, has_kinds, indexed, seen: FxHashSet::default() }))
    }

    /// The list that the entry at this offset of a table of offsets names.
    pub fn indexed(&self, entry: u64) -> gimli::Result<u64> {
        self.indexed.get(&entry).copied().ok_or(UNFIT)
    }

    /// Notes the fields of the list at an offset.
    pub fn list(
        &mut self,
        offset: u64,
        mut bases: Bases,
        addresses: &Addresses,
    ) -> gimli::Result<()> {
        let mut rest = self.table.from(offset)?;
        while self.seen.insert(self.table.offset(&rest)) {
            let is_range = match self.has_kinds {
                true => self.entry(&mut rest, &mut bases, addresses)?,
                false => self.pair(&mut rest, &mut bases)?,
            };
            let Some(is_range) = is_range else { break };
            if is_range && self.has_locations {
                let len =
                    if self.has_kinds { rest.read_uleb128()? } else { rest.read_u16()?.into() };
                rest.skip(len as usize)?;
            }
        }
        Ok(())
    }

    /// Reads an entry from before DWARF 5. Returns whether it is a range, or nothing at the end of the list.
    fn pair(&mut self, rest: &mut Bytes, bases: &mut Bases) -> gimli::Result<Option<bool>> {
        let (table, width, mut after) = (&mut self.table, bases.width, *rest);
        let is_relocated = table.is_relocated(table.offset(rest));
        let stored = (after.read_address(width)?, after.read_address(width)?);
        if !is_relocated && stored == (0, 0) {
            return Ok(None);
        }
        if stored.0 == u64::MAX >> (64 - 8 * width) {
            rest.skip(width.into())?;
            bases.code = table.address(rest, width)?;
            return Ok(Some(false));
        }
        for _ in 0..2 {
            match bases.code.filter(|_| !is_relocated) {
                Some(base) => table.distance(rest, Some(width), Some(base))?,
                None => drop(table.address(rest, width)?),
            }
        }
        Ok(Some(true))
    }

    /// The same for DWARF 5.
    fn entry(
        &mut self,
        rest: &mut Bytes,
        bases: &mut Bases,
        addresses: &Addresses,
    ) -> gimli::Result<Option<bool>> {
        let (table, width) = (&mut self.table, bases.width);
        // The kinds of a location are those of a range, with one more among them.
        let kind = match rest.read_u8()? {
            kind if self.has_locations && kind == gimli::DW_LLE_default_location.0 => {
                return Ok(Some(true));
            }
            kind => gimli::DwRle(
                kind - u8::from(self.has_locations && kind > gimli::DW_LLE_default_location.0),
            ),
        };
        match kind {
            gimli::DW_RLE_end_of_list => return Ok(None),
            gimli::DW_RLE_base_addressx => bases.code = addresses.get(*bases, rest.read_uleb128()?),
            gimli::DW_RLE_base_address => bases.code = table.address(rest, width)?,
            gimli::DW_RLE_startx_endx => (0..2).try_for_each(|_| rest.skip_leb128())?,
            gimli::DW_RLE_start_end => {
                (0..2).try_for_each(|_| table.address(rest, width).map(drop))?
            }
            gimli::DW_RLE_offset_pair => {
                (0..2).try_for_each(|_| table.distance(rest, None, bases.code))?
            }
            gimli::DW_RLE_startx_length => {
                let start = addresses.get(*bases, rest.read_uleb128()?);
                table.distance(rest, None, start)?
            }
            gimli::DW_RLE_start_length => {
                let start = table.address(rest, width)?;
                table.distance(rest, None, start)?
            }
            _ => return Err(UNFIT),
        }
        Ok(Some(!matches!(kind, gimli::DW_RLE_base_addressx | gimli::DW_RLE_base_address)))
    }
}

/// Those of `.debug_aranges`.
pub fn fields_of_index(file: &File) -> gimli::Result<Vec<Fields>> {
    let Some(mut table) = Table::named(file, ".debug_aranges") else { return Ok(Vec::new()) };
    let mut rest = table.bytes;
    while !rest.is_empty() {
        let (start, (len, format)) = (table.offset(&rest), rest.read_initial_length()?);
        let mut ranges = rest.split(len)?;
        ranges.skip(2 + usize::from(format.word_size()))?;
        let width = ranges.read_address_size()?;
        let header = table.offset(&ranges) - start;
        ranges.skip(((header + 1).next_multiple_of(2 * u64::from(width)) - header) as usize)?;
        while !ranges.is_empty() {
            let start = table.address(&mut ranges, width)?;
            table.distance(&mut ranges, Some(width), start)?;
        }
    }
    Ok(vec![table.into_fields()])
}
