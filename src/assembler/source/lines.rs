//! DWARF line tables, with each step from one address to the next written in terms of labels.

use gimli::{
    DebugAbbrev, DebugInfo, DebugLine, DebugLineOffset, DwLne, DwLns, EndianSlice,
    LineProgramHeader, Reader, RunTimeEndian,
};
use rustc_hash::FxHashMap;

use super::file::File;
use crate::assembler::elf::Mark;

type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;
/// A code section and an offset in it.
type Spot = (usize, u64);

enum Item {
    /// The length of a unit that ends at this offset of the table.
    Length(u64),
    Address(Spot),
    /// `row` is the opcode that adds the step's row and does not advance.
    Step {
        from: Spot,
        to: u64,
        unit: u64,
        row: u8,
    },
}

pub fn is_line_table(file: &File, index: usize) -> bool {
    let part = &file.parts[index];
    matches!(part.name, Some(b".debug_line" | b".nv_debug_line_sass"))
        && part.shares.is_none()
        && !file.has_only_code_labels()
}

/// A table that cannot be read stays data, and an edit then gets a warning that it is stale.
pub fn explain(file: &mut File) {
    let order = if file.encoding.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    for index in
        (0..file.parts.len()).filter(|&index| is_line_table(file, index)).collect::<Vec<_>>()
    {
        let relocated = relocated(file, index);
        let is_main = file.parts[index].name == Some(b".debug_line");
        let Ok((items, users)) = items(file, index, order, &relocated)
            .and_then(|items| Ok((items, if is_main { users(file, order)? } else { Vec::new() })))
        else {
            continue;
        };
        for (start, len, item) in items {
            let text = spell(file, index, start, len, item);
            file.parts[index].items.insert(start, (len, text));
        }
        for (section, at, unit) in users {
            let text = format!("\t.long {}\n", file.refer(index, unit, Mark::Place));
            file.parts[section].items.insert(at, (4, text));
        }
    }
}

/// The places in a section that a relocation fills with a code address, and what it adds to their contents.
fn relocated(file: &File, index: usize) -> FxHashMap<u64, Option<Spot>> {
    let tables =
        (0..file.parts.len()).filter(|&table| file.parts[table].header.info as usize == index);
    let entries = tables.filter_map(|table| file.relocations(table)).flatten();
    let place = |entry: super::tables::Entry| {
        let home = entry.symbol.and_then(|symbol| symbol.home);
        Some((
            entry.site?.1,
            home.map(|(section, start)| {
                (section, start.wrapping_add_signed(entry.addend.unwrap_or(0)))
            }),
        ))
    };
    entries.filter_map(place).collect()
}

/// Each with its offset and length in the table.
fn items(
    file: &File,
    index: usize,
    order: RunTimeEndian,
    relocated: &FxHashMap<u64, Option<Spot>>,
) -> gimli::Result<Vec<(u64, u64, Item)>> {
    let table = Bytes::new(file.parts[index].bytes, order);
    let (mut items, mut offset) = (Vec::new(), 0);
    while offset < table.len() {
        let program = DebugLine::from(table).program(
            DebugLineOffset(offset),
            file.encoding.word() as u8,
            None,
            None,
        )?;
        let header = program.header();
        let end =
            offset + usize::from(header.format().initial_length_size()) + header.unit_length();
        if header.format() != gimli::Format::Dwarf32 {
            return Err(gimli::Error::UnsupportedOffset);
        }
        items.push((offset as u64, 4, Item::Length(end as u64)));
        let start = |at: u64, stored: u64| {
            let spot = match relocated.get(&at) {
                Some(spot) => spot.map(|(section, start)| (section, start.wrapping_add(stored))),
                None => file.locate(stored, None),
            };
            spot.filter(|&(section, offset)| {
                file.parts[section].code.is_some() && offset <= file.parts[section].header.size
            })
        };
        steps(header, table, start, &mut |at, len, item| {
            let is_kept = match item {
                Item::Address(_) => !relocated.contains_key(&at),
                Item::Step { from: (section, _), to, .. } => to <= file.parts[section].header.size,
                Item::Length(_) => true,
            };
            items.extend(is_kept.then_some((at, len, item)));
        })?;
        offset = end;
    }
    Ok(items)
}

/// gimli's own reader of these opcodes does not say where each one is.
fn steps(
    header: &LineProgramHeader<Bytes>,
    table: Bytes,
    start: impl Fn(u64, u64) -> Option<Spot>,
    add: &mut dyn FnMut(u64, u64, Item),
) -> gimli::Result<()> {
    let (mut rest, unit) =
        (header.raw_program_buf(), u64::from(header.minimum_instruction_length()));
    let (base, range) = (header.opcode_base(), header.line_range());
    let (mut place, mut carried): (Option<Spot>, Option<(u64, u64)>) = (None, None);
    while !rest.is_empty() {
        let (at, opcode) = (rest.offset_from(table) as u64, rest.read_u8()?);
        let (at, earlier) = carried.take().unwrap_or((at, 0));
        let (advance, row) = match DwLns(opcode) {
            _ if opcode >= base => {
                (u64::from((opcode - base) / range), base + (opcode - base) % range)
            }
            gimli::DW_LNS_advance_pc => (rest.read_uleb128()?, 0),
            gimli::DW_LNS_fixed_advance_pc => (u64::from(rest.read_u16()?) / unit, 0),
            gimli::DW_LNS_const_add_pc => {
                let advance = earlier + u64::from((u8::MAX - base) / range);
                // Alone, it may end inside an instruction.
                if rest.first().is_some_and(|&next| next >= base) {
                    carried = Some((at, advance));
                    continue;
                }
                (advance - earlier, 0)
            }
            DwLns(0) => {
                let len = rest.read_uleb128()?;
                let mut body = rest.split(len as usize)?;
                match DwLne(body.read_u8()?) {
                    gimli::DW_LNE_end_sequence => place = None,
                    gimli::DW_LNE_set_address => {
                        let (at, len) = (body.offset_from(table) as u64, body.len());
                        place = start(at, body.read_address(len as u8)?);
                        place.inspect(|&spot| add(at, len as u64, Item::Address(spot)));
                    }
                    _ => {}
                }
                continue;
            }
            _ => {
                (0..header.standard_opcode_lengths()[usize::from(opcode) - 1])
                    .try_for_each(|_| rest.skip_leb128())?;
                continue;
            }
        };
        if let Some(from) = place.filter(|_| advance != 0 || earlier != 0) {
            let to = from.1.saturating_add(advance.saturating_add(earlier).saturating_mul(unit));
            add(at, rest.offset_from(table) as u64 - at, Item::Step { from, to, unit, row });
            place = Some((from.0, to));
        }
    }
    Ok(())
}

fn spell(file: &mut File, index: usize, start: u64, len: u64, item: Item) -> String {
    match item {
        Item::Length(end) => format!(
            "\t.long {} - {} - 4\n",
            file.refer(index, end, Mark::Place),
            file.refer(index, start, Mark::Place)
        ),
        Item::Address((section, offset)) => {
            format!("\t.debug_field {len}, {}\n", file.refer(section, offset, Mark::Place))
        }
        Item::Step { from: (section, from), to, unit, row } => {
            let [first, second] = [from, to].map(|offset| file.refer(section, offset, Mark::Place));
            let mut text =
                format!("\t.line_step {first}, {second}, {unit}, {}, {row:#x}", (to - from) / unit);
            text.extend(
                file.parts[index].bytes[start as usize..][..len as usize]
                    .iter()
                    .map(|byte| format!(", {byte:#x}")),
            );
            text + "\n"
        }
    }
}

/// Where `.debug_info` holds the offset of a unit of the line table, if no relocation says it, and that offset.
fn users(file: &File, order: RunTimeEndian) -> gimli::Result<Vec<(usize, u64, u64)>> {
    let named = |name: &[u8]| {
        file.parts.iter().position(|part| part.name == Some(name) && part.shares.is_none())
    };
    let Some((info, abbreviations)) = named(b".debug_info").zip(named(b".debug_abbrev")) else {
        return Ok(Vec::new());
    };
    let (mut units, mut found) =
        (DebugInfo::new(file.parts[info].bytes, order).units(), Vec::new());
    while let Some(unit) = units.next()? {
        let abbreviations =
            unit.abbreviations(&DebugAbbrev::new(file.parts[abbreviations].bytes, order))?;
        let mut entries = unit.entries_raw(&abbreviations, None)?;
        for &spec in entries.read_abbreviation()?.map_or(&[][..], |root| root.attributes()) {
            let at = entries.next_offset().to_debug_info_offset(&unit);
            if let (
                gimli::DW_AT_stmt_list,
                gimli::AttributeValue::DebugLineRef(DebugLineOffset(offset @ 1..)),
                Some(at),
            ) = (spec.name(), entries.read_attribute(spec)?.value(), at)
            {
                found.push((info, at.0 as u64, offset as u64));
            }
        }
    }
    Ok(found)
}
