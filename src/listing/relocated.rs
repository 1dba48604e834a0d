//! Puts a relocation's symbol where a SASS instruction has the number that it will fill.

use crate::codec::{RegisterUse, Text};
use crate::container::Relocation;
use crate::family::Disassembler;
use crate::spec::Word;
use crate::spec::tables::Tables;

/// Appends the instruction in `bytes` with `spelling` for the relocated operand, if it has one.
pub fn print(
    disassembler: &mut Disassembler,
    tables: &Tables,
    bytes: &[u8],
    relocation: &Relocation,
    spelling: &str,
    out: &mut Text,
) -> Option<()> {
    let bits = relocation.bits().filter(|bits| bits.len() > 8)?;
    let field = Word::low(bits.end) & !Word::low(bits.start);
    // A zero offset is not printed, so the field gets some other value to hold its place.
    let word = Word::load(bytes) & !field | Word::ZERO.with(bits.start, 8, 0x30);
    let instruction = disassembler.inspect(&word.to_bytes()[..bytes.len()], 0, 0);
    let mut numbers = instruction
        .parts
        .iter()
        .filter(|part| part.number.is_some() && !(part.bits(tables) & field).is_zero());
    let mut span = numbers.next()?.span.clone();
    let text = &instruction.text;
    if let Some(symbol) = spelling.strip_prefix("c[") {
        let last = numbers.next_back().map_or(span.end, |part| part.span.end);
        span = text[..span.start].rfind("c[")?..last + text[last..].find(']')? + 1;
        // The symbol stands for the bank and the offset, and any index register stays.
        let is_index = |register: &&RegisterUse| {
            let part = &instruction.parts[register.part];
            !part.implicit && span.contains(&part.span.start)
        };
        if let Some(index) = instruction.registers.iter().find(is_index) {
            let index = instruction.text_of(&instruction.parts[index.part]);
            write!(out, "{}c[{index}+{}{}", &text[..span.start], symbol, &text[span.end..]);
            return Some(());
        }
    }
    [&text[..span.start], spelling, &text[span.end..]].into_iter().for_each(|part| out.push(part));
    Some(())
}
