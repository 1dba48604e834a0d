//! DWARF's tables of call frames, with each function's extent and steps written in terms of labels.

use gimli::{DwCfa, EndianSlice, Error, Reader, RunTimeEndian};
use rustc_hash::FxHashMap;

use super::file::File;
use crate::assembler::elf::Mark;

type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;
/// A section and an offset in it.
type Spot = (usize, u64);

/// A field of the table that holds a position.
enum Field {
    Address(Spot),
    /// From a spot to an offset in its section.
    Distance(Spot, u64),
    /// The same in this unit, with its opcode.
    Step(Spot, u64, u64),
}

pub fn is_frame_table(file: &File, index: usize) -> bool {
    let part = &file.parts[index];
    part.name == Some(b".debug_frame") && part.shares.is_none() && !file.has_only_code_labels()
}

/// A table that cannot be read stays data, and an edit then gets a warning that it is stale.
pub fn explain(file: &mut File) {
    let Some(index) = (0..file.parts.len()).find(|&index| is_frame_table(file, index)) else {
        return;
    };
    for (at, len, field) in Table::new(file, index).fields().unwrap_or_default() {
        let mut label = |(section, offset)| file.refer(section, offset, Mark::Place);
        // The table's own labels may come later in the source, and cannot be gone.
        let field_in = |(section, _): Spot| match section == index {
            true => format!(".{len}byte"),
            false => format!(".debug_field {len},"),
        };
        let text = match field {
            Field::Address(spot) => format!("\t{} {}\n", field_in(spot), label(spot)),
            Field::Distance(from, to) => {
                format!("\t{} {} - ({})\n", field_in(from), label((from.0, to)), label(from))
            }
            Field::Step(from, to, unit) => {
                let ends = format!("{}, {}", label(from), label((from.0, to)));
                let bytes = file.parts[index].bytes[at as usize..][..len as usize].iter();
                let bytes: String = bytes.map(|byte| format!(", {byte:#x}")).collect();
                format!("\t.frame_step {ends}, {unit}, {}{bytes}\n", (to - from.1) / unit)
            }
        };
        file.parts[index].items.insert(at, (len, text));
    }
}

struct Table<'f> {
    file: &'f File<'f>,
    index: usize,
    bytes: Bytes<'f>,
    /// Where each relocation leads, and whether the field's own contents are added to that.
    relocated: FxHashMap<u64, Option<(Spot, bool)>>,
    /// Each with its offset and length.
    fields: Vec<(u64, u64, Field)>,
}

impl<'f> Table<'f> {
    fn new(file: &'f File, index: usize) -> Self {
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
        Table { file, index, bytes, relocated: relocated.collect(), fields: Vec::new() }
    }

    fn offset(&self, rest: &Bytes) -> u64 {
        rest.offset_from(self.bytes) as u64
    }

    fn fields(mut self) -> gimli::Result<Vec<(u64, u64, Field)>> {
        let (mut rest, table, mut unit) = (self.bytes, self.index, 1);
        while !rest.is_empty() {
            let (len, format) = rest.read_initial_length()?;
            let (start, word) = (self.offset(&rest), format.word_size());
            let mut entry = rest.split(len)?;
            let length = Field::Distance((table, start), start + len as u64);
            self.fields.push((start - u64::from(word), word.into(), length));
            // An entry of all ones here is the part that functions have in common.
            if entry.clone().read_address(word)? == u64::MAX >> (64 - 8 * word) {
                // ptxas's pointers to it may be off, so it is taken for that of the functions after it.
                unit = unit_of(entry.range_from(word.into()..))?;
                continue;
            }
            self.position(&mut entry, word, |stored| Some((table, stored)))?;
            self.function(entry, unit)?;
        }
        Ok(self.fields)
    }

    /// Reads a field that a relocation may fill. `locate` finds what it names if none does.
    fn position(
        &mut self,
        entry: &mut Bytes,
        width: u8,
        locate: impl FnOnce(u64) -> Option<Spot>,
    ) -> gimli::Result<Spot> {
        let (at, stored) = (self.offset(entry), entry.read_address(width)?);
        let (spot, field) = match self.relocated.get(&at).copied() {
            Some(Some((spot, false))) => (Some(spot), None),
            Some(Some((from, true))) => {
                let to = from.1.wrapping_add(stored);
                (Some((from.0, to)), Some(Field::Distance(from, to)))
            }
            Some(None) => (None, None),
            None => {
                let spot = locate(stored);
                (spot, spot.map(Field::Address))
            }
        };
        self.fields.extend(field.filter(|_| stored != 0).map(|field| (at, width.into(), field)));
        self.inside(spot.ok_or(Error::UnsupportedOffset)?, 0)
    }

    /// The spot that is this much further on, if its section reaches that far.
    fn inside(&self, (section, offset): Spot, distance: u64) -> gimli::Result<Spot> {
        let size = self.file.parts[section].header.size;
        let end = offset.checked_add(distance).filter(|&end| end <= size);
        end.map(|end| (section, end)).ok_or(Error::UnsupportedOffset)
    }

    /// gimli's own reader of these instructions does not say where each one is.
    fn function(&mut self, mut entry: Bytes, unit: u64) -> gimli::Result<()> {
        let (file, width) = (self.file, self.file.encoding.word() as u8);
        let mut place = self.position(&mut entry, width, |stored| file.locate(stored, None))?;
        if file.parts[place.0].code.is_none() {
            return Err(Error::UnsupportedOffset);
        }
        let (at, (_, end)) = (self.offset(&entry), self.inside(place, entry.read_address(width)?)?);
        self.fields.push((at, width.into(), Field::Distance(place, end)));
        while !entry.is_empty() {
            let at = self.offset(&entry);
            let Some(advance) = advance(&mut entry)? else { continue };
            let next = self.inside(place, advance.saturating_mul(unit))?;
            self.fields.push((at, self.offset(&entry) - at, Field::Step(place, next.1, unit)));
            place = next;
        }
        Ok(())
    }
}

/// The unit of code that a common part states. gimli refuses ptxas's, for its register numbers.
fn unit_of(mut common: Bytes) -> gimli::Result<u64> {
    let version = common.read_u8()?;
    common.read_null_terminated_slice()?;
    common.skip(if version >= 4 { 2 } else { 0 })?;
    Ok(common.read_uleb128()?.max(1))
}

/// Passes one instruction, and returns how far it moves on in the code if that is what it is for.
fn advance(rest: &mut Bytes) -> gimli::Result<Option<u64>> {
    let opcode = rest.read_u8()?;
    let (numbers, has_block) = match opcode {
        0x40..0x80 => return Ok(Some((opcode & 0x3f).into())),
        2..=4 => return rest.read_address(1 << (opcode - 2)).map(Some),
        0 | 0xa | 0xb | 0xc0.. => (0, false),
        6..=8 | 0xd | 0xe | 0x13 | 0x2e | 0x80..0xc0 => (1, false),
        5 | 9 | 0xc | 0x11 | 0x12 | 0x14 | 0x15 => (2, false),
        // LLVM's, for a frame in another address space.
        0x30 | 0x31 => (3, false),
        0xf => (0, true),
        0x10 | 0x16 => (1, true),
        _ => return Err(Error::UnknownCallFrameInstruction(DwCfa(opcode))),
    };
    (0..numbers).try_for_each(|_| rest.skip_leb128())?;
    if has_block {
        let len = rest.read_uleb128()?;
        rest.skip(len as usize)?;
    }
    Ok(None)
}
