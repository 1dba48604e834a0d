//! What depends on position in a cubin: return addresses, jump tables and `.nv.info` offsets.

mod calls;

use std::fmt::Write;

use object::elf::{SHF_ALLOC, SHT_REL, SHT_RELA, STT_FUNC};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::calls::{after_call, is_padding, read_details};
use super::file::File;
use crate::assembler::elf::Mark;
use crate::assembler::nvidia::{ATTRIBUTE_DIRECTIVES, registers_symbol};
use crate::container::JumpTable;
use crate::container::nvidia::attribute::{Attribute, INFO_SECTION, Value, id};

/// What is known of the file while its attributes are read.
#[derive(Default)]
struct Facts {
    /// By code section: the sections whose `sh_info` names it.
    attached: FxHashMap<usize, Vec<usize>>,
    /// The indirect branches whose tables have been rewritten.
    tabled: FxHashSet<(usize, u64)>,
    functions: FxHashSet<(usize, u64)>,
    /// The places in code whose addresses relocations supply.
    relocated: FxHashSet<(usize, u64)>,
}

pub fn explain(file: &mut File) {
    let mut facts = Facts::default();
    let functions = file.symbols.values().flatten().filter(|s| s.entry.kind == u64::from(STT_FUNC));
    facts.functions = functions.filter_map(|symbol| symbol.home).collect();
    let entries = (0..file.parts.len()).filter_map(|table| file.relocations(table)).flatten();
    let targets = entries
        .filter(|entry| entry.site.is_some_and(|(site, _)| file.parts[site].header.has(SHF_ALLOC)))
        .filter_map(|entry| entry.symbol?.home.zip(entry.addend));
    facts.relocated = targets
        .map(|((index, start), addend)| (index, start.wrapping_add_signed(addend)))
        .collect();
    for index in 0..file.parts.len() {
        let Some(owner) = owner(file, index) else { continue };
        facts.attached.entry(owner).or_default().push(index);
        let part = &file.parts[index];
        let known =
            [".nv.info", ".nv.constant", ".nv.shared", ".nv.local", ".nv.merc.", ".nv.capmerc."];
        let is_known = known.iter().any(|start| part.name_starts_with(start))
            || part.header.is(SHT_REL)
            || part.header.is(SHT_RELA);
        if !is_known && part.header.has(object::elf::SHF_INFO_LINK) {
            file.fix(owner, format!("section {index} belongs to this code, and is not understood"));
        }
    }
    for index in 0..file.parts.len() {
        if file.parts[index].header.is(INFO_SECTION) && file.parts[index].shares.is_none() {
            explain_attributes(file, index, &mut facts);
        }
    }
    calls::explain(file, &facts);
}

/// The code section that a section's `sh_info` names.
fn owner(file: &File, index: usize) -> Option<usize> {
    let owner = file.parts[index].header.info as usize;
    (file.parts[index].code.is_none() && file.parts.get(owner)?.code.is_some()).then_some(owner)
}

/// The numbers in SASS and its attributes count from the start of the code, whatever its address is.
fn as_offset(file: &File, index: usize, address: String) -> String {
    match (file.parts[index].header.address, file.parts[index].name) {
        (0, _) => address,
        (_, Some(_)) => format!("{address} - section_start({index})"),
        (start, None) => format!("{address} - {start:#x}"),
    }
}

fn explain_attributes(file: &mut File, index: usize, facts: &mut Facts) {
    let owner = owner(file, index);
    let fix = |file: &mut File, reason: String| {
        for section in owner.map_or_else(|| file.code_sections(), |owner| vec![owner]) {
            file.fix(section, reason.clone());
        }
    };
    let attributes = Attribute::parse_all(file.parts[index].bytes).ok();
    let Some(attributes) =
        attributes.filter(|all| all.iter().all(|a| a.data().len().is_multiple_of(4)))
    else {
        return fix(file, format!("the attributes in section {index} cannot be read"));
    };
    let mut text = String::new();
    for attribute in &attributes {
        let name = attribute.name().map_or_else(|| format!("{:#04x}", attribute.id), str::to_owned);
        let (format, operands) = match attribute.value {
            Value::Flag(0) => (0, Vec::new()),
            Value::Flag(number) => (0, vec![number.to_string()]),
            Value::Byte(number) => (1, vec![number.to_string()]),
            Value::Half(number) => (2, vec![number.to_string()]),
            Value::Data(_) => (3, attribute_words(file, attribute, owner, facts).unwrap_or_else(|| {
                fix(file, format!("the attribute {name} in section {index} is not understood, and may hold offsets"));
                attribute.words().iter().map(|word| format!("{word:#x}")).collect()
            })),
        };
        let operands: String = operands.iter().flat_map(|operand| [", ", operand]).collect();
        let _ = writeln!(text, "\t{} {name}{operands}", ATTRIBUTE_DIRECTIVES[format]);
    }
    file.parts[index].replace_all(text);
}

/// The operands of an attribute that holds words, if it is understood.
fn attribute_words(
    file: &mut File,
    attribute: &Attribute,
    owner: Option<usize>,
    facts: &mut Facts,
) -> Option<Vec<String>> {
    let (words, offsets) = (attribute.words(), attribute.offset_words()?);
    let mut operands: Vec<String> = words.iter().map(|word| format!("{word:#x}")).collect();
    if let (id::REGCOUNT, &[symbol, count]) = (attribute.id, &words[..])
        && let Some(name) = declare_registers(file, symbol as usize, count)
    {
        operands[1] = name;
    }
    if offsets.is_empty() {
        return Some(operands);
    }
    let owner = owner.filter(|&owner| {
        offsets.iter().all(|&at| u64::from(words[at]) < file.parts[owner].header.size)
    })?;
    let code = file.code(owner);
    let exits = code.details.iter().filter(|(_, detail)| detail.is("EXIT")).map(|(&line, _)| line);
    if attribute.id == id::EXIT_INSTR_OFFSETS
        && exits.map(|line| code.lines[line].offset).eq(words.iter().map(|&word| u64::from(word)))
    {
        return Some(vec![format!("exits_of({owner})")]);
    }
    let mut marks = vec![Mark::Instruction; words.len()];
    let mut at = 0;
    for table in attribute.jump_tables().unwrap_or_default() {
        marks[at + 3..][..table.targets.len()].fill(Mark::Place);
        at += 3 + table.targets.len();
        if label_jump_table(file, owner, &table, facts) {
            facts.tabled.insert((owner, table.branch));
        }
    }
    for at in offsets {
        let address = file.refer(owner, words[at].into(), marks[at]);
        operands[at] = as_offset(file, owner, address);
    }
    Some(operands)
}

/// Moves a function's register count to the top of its code. Returns the symbol that holds it.
fn declare_registers(file: &mut File, symbol: usize, count: u32) -> Option<String> {
    let (index, offset) = file.symbols.values().next()?.get(symbol)?.home?;
    let in_header = file.parts[index].header.info >> 24;
    let code = file.parts[index].code.as_mut().filter(|code| !code.lines.is_empty())?;
    if offset != 0
        || count > 255
        || (in_header != 0 && in_header != u64::from(count))
        || code.directives.contains_key(&0)
    {
        return None;
    }
    code.directives.insert(0, format!(".registers {count}\n"));
    Some(registers_symbol(index as u64))
}

/// Finds the table in the function's constant bank, and writes it as labels.
fn label_jump_table(file: &mut File, owner: usize, table: &JumpTable, facts: &Facts) -> bool {
    let banks = facts.attached.get(&owner).into_iter().flatten().copied();
    let banks: Vec<usize> =
        banks.filter(|&bank| file.parts[bank].name_starts_with(".nv.constant")).collect();
    let wanted: Vec<u8> =
        table.targets.iter().flat_map(|&target| (target as u32).to_le_bytes()).collect();
    for &bank in banks.iter().filter(|_| !wanted.is_empty()) {
        let part = &file.parts[bank];
        let is_free =
            |at: &usize| part.items.range(*at as u64..(at + wanted.len()) as u64).next().is_none();
        let mut starts =
            (0..part.bytes.len()).step_by(4).filter(|&at| part.bytes[at..].starts_with(&wanted));
        let first = starts.clone().next().filter(|_| part.shares.is_none());
        let Some(start) = first.map(|first| starts.find(is_free).unwrap_or(first)) else {
            continue;
        };
        let within = start as u64..(start + wanted.len()) as u64;
        if part.labels.range(within.clone()).any(|(offset, _)| offset % 4 != 0) {
            return false;
        }
        for (offset, &target) in within.step_by(4).zip(&table.targets) {
            let address = file.refer(owner, target, Mark::Place);
            let text = format!("\t.long {}\n", as_offset(file, owner, address));
            file.parts[bank].items.insert(offset, (4, text));
        }
        return true;
    }
    // Before linking, relocations fill the table.
    table.targets.iter().all(|&target| facts.relocated.contains(&(owner, target)))
}
