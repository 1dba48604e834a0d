//! DWARF line tables, with each step from one address to the next written in terms of labels.

use gimli::{DebugLine, DebugLineOffset, DwLne, DwLns, LineProgramHeader, Reader};

use super::table::{Bytes, Field, Spot, Table, UNFIT, write_field};
use crate::assembler::source::file::File;

pub fn explain(file: &mut File) {
    for name in [".debug_line", ".nv_debug_line_sass"] {
        let Some(table) = Table::named(file, name) else { continue };
        let (index, Ok(items)) = (table.index, items(&table)) else { continue };
        for (start, len, item) in items {
            write_field(file, index, start, len, item);
        }
        file.parts[index].follows_code = true;
    }
}

/// Each with its offset and length in the table.
fn items(table: &Table) -> gimli::Result<Vec<(u64, u64, Field)>> {
    let (file, mut items, mut offset) = (table.file, Vec::new(), 0);
    while offset < table.bytes.len() {
        let program = DebugLine::from(table.bytes).program(
            DebugLineOffset(offset),
            file.encoding.word() as u8,
            None,
            None,
        )?;
        let header = program.header();
        let end =
            offset + usize::from(header.format().initial_length_size()) + header.unit_length();
        if header.format() != gimli::Format::Dwarf32 {
            return Err(UNFIT);
        }
        items.push((offset as u64, 4, Field::Length((table.index, offset as u64), end as u64)));
        let start = |at: u64, stored: u64| {
            let spot = if table.is_relocated(at) {
                table.relocation(at, stored)
            } else {
                file.locate(stored, None)
            };
            spot.filter(|&(section, offset)| {
                file.parts[section].code.is_some() && offset <= file.parts[section].header.size
            })
        };
        steps(header, table.bytes, start, &mut |at, len, item| {
            let is_kept = match item {
                Field::Address(_) => !table.is_relocated(at),
                Field::Step((section, _), to, ..) => to <= file.parts[section].header.size,
                _ => true,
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
    add: &mut dyn FnMut(u64, u64, Field),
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
                        place.inspect(|&spot| add(at, len as u64, Field::Address(spot)));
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
            add(at, rest.offset_from(table) as u64 - at, Field::Step(from, to, unit, Some(row)));
            place = Some((from.0, to));
        }
    }
    Ok(())
}
