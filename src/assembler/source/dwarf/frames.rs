//! DWARF's tables of call frames, with each function's extent and steps written in terms of labels.

use gimli::{DwCfa, Error, Reader};

use super::table::{Bytes, Field, Fields, Table, UNFIT};
use crate::assembler::source::file::File;

pub fn fields(file: &File) -> gimli::Result<Vec<Fields>> {
    let Some(mut table) = Table::named(file, ".debug_frame") else { return Ok(Vec::new()) };
    let (mut rest, index, mut unit) = (table.bytes, table.index, 1);
    while !rest.is_empty() {
        let (mut entry, word) = table.elastic_entry(&mut rest)?;
        // An entry of all ones here is the part that functions have in common.
        if entry.clone().read_address(word)? == u64::MAX >> (64 - 8 * word) {
            // ptxas's pointers to it may be off, so it is taken for that of the functions after it.
            unit = unit_of(entry.range_from(word.into()..))?;
            continue;
        }
        table.position(&mut entry, word, |stored| Some((index, stored)))?.ok_or(UNFIT)?;
        function(&mut table, entry, unit)?;
    }
    Ok(vec![table.into_fields()])
}

/// gimli's own reader of these instructions does not say where each one is.
fn function(table: &mut Table, mut entry: Bytes, unit: u64) -> gimli::Result<()> {
    let (file, width) = (table.file, table.file.encoding.word() as u8);
    let start = table.address(&mut entry, width)?;
    let mut place = start.filter(|start| file.parts[start.0].code.is_some()).ok_or(UNFIT)?;
    table.distance(&mut entry, Some(width), start)?;
    while !entry.is_empty() {
        let at = table.offset(&entry);
        let Some(advance) = advance(&mut entry)? else { continue };
        let next = table.inside(place, advance.saturating_mul(unit))?;
        table.add(at, &entry, Field::Step(place, next.1, unit, None));
        place = next;
    }
    Ok(())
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
