//! The descriptors of a procedure's unwind information, as Intel's Itanium Software Conventions lay them out.
//!
//! A time counts slots from the start of its region.

use crate::assembler::data::push_leb128;

/// The kinds of register in a mask of spills, numbered as in the format P4.
#[derive(Clone, Copy, PartialEq)]
pub enum Spilled {
    Float = 1,
    General = 2,
    Branch = 3,
}

pub enum Record {
    /// Starts a prologue. A mask says which of four registers are saved, from a general register on.
    Prologue(Option<(u8, u8)>),
    Body,
    Plain(Vec<u8>),
    /// The bytes before and after its time.
    Timed(Vec<u8>, Vec<u8>),
    /// One register is saved. The bit is its own in the region's mask of those in memory, or zero.
    Spill(Spilled, u32),
    /// Ends this many prologues more than one.
    Epilogue(u64),
}

impl Record {
    pub fn starts_region(&self) -> bool {
        matches!(self, Record::Prologue(_) | Record::Body)
    }
}

pub fn number(value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    push_leb128(value.into(), false, &mut bytes);
    bytes
}

/// What a prologue's header is followed by: the registers that it spills, and when it does.
fn spills(records: &[(Record, u64)], start: u64, len: u64, out: &mut Vec<u8>) {
    let (mut masks, mut times) = ([0u32; 4], Vec::new());
    for (record, slot) in records {
        let &Record::Spill(kind, bit) = record else { continue };
        masks[kind as usize] |= bit;
        times.resize(len.div_ceil(4) as usize, 0u8);
        let time = slot.saturating_sub(start);
        if let Some(byte) = times.get_mut(time as usize / 4) {
            *byte |= (kind as u8) << (6 - 2 * (time % 4));
        }
    }
    let [_, float, general, branch] = masks;
    if float > 0xf {
        out.extend((0xb9 << 24 | general << 20 | float).to_be_bytes());
    } else {
        out.extend((float != 0).then_some(0xc0 | float as u8));
        out.extend((general != 0).then_some(0xd0 | general as u8));
    }
    out.extend((branch != 0).then_some(0x80 | branch as u8));
    out.extend((!times.is_empty()).then_some(0xb8).into_iter().chain(times));
}

/// Each record comes with its slot in the section, and `end` is the slot after the procedure.
pub fn encode(records: &[(Record, u64)], end: u64) -> Vec<u8> {
    let mut out = Vec::new();
    let mut regions = records.chunk_by(|_, (next, _)| !next.starts_region()).peekable();
    while let Some([(header, start), rest @ ..]) = regions.next() {
        let len = regions.peek().map_or(end, |next| next[0].1).saturating_sub(*start);
        let is_body = u8::from(matches!(header, Record::Body));
        out.extend(match *header {
            Record::Prologue(Some((mask, first))) => {
                [vec![0x40 | mask >> 1, mask << 7 | first], number(len)].concat()
            }
            _ if len < 32 => vec![is_body << 5 | len as u8],
            _ => [vec![0x60 | is_body], number(len)].concat(),
        });
        spills(rest, *start, len, &mut out);
        for (record, slot) in rest {
            let time = slot.saturating_sub(*start);
            let to_end = || number(len.saturating_sub(time + 1));
            out.extend(match record {
                Record::Plain(bytes) => bytes.clone(),
                Record::Timed(before, after) => [&before[..], &number(time), after].concat(),
                &Record::Epilogue(count @ ..32) => [vec![0xc0 | count as u8], to_end()].concat(),
                &Record::Epilogue(count) => [vec![0xe0], to_end(), number(count)].concat(),
                _ => continue,
            });
        }
    }
    out
}
