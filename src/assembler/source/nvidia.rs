//! What depends on position in a cubin: return addresses, jump tables and `.nv.info` offsets.

use std::fmt::Write;
use std::ops::Range;

use object::elf::{SHF_ALLOC, SHT_REL, SHT_RELA, STT_FUNC};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Code;
use super::file::File;
use super::labels::plus;
use crate::assembler::elf::Mark;
use crate::assembler::nvidia::{
    ATTRIBUTE_DIRECTIVES, INSTRUCTION_BYTES, has_base, registers_symbol, split_sass,
};
use crate::container::JumpTable;
use crate::container::nvidia::attribute::{Attribute, INFO_SECTION, Value, id};
use crate::family::Family;

const STEP: u64 = INSTRUCTION_BYTES as u64;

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
    for index in file.code_sections() {
        let landmarks = Landmarks::of(file.code(index));
        if landmarks.calls.iter().any(|&call| calls_register(file.code(index), call))
            && !label_function_offsets(file, index, &facts, &landmarks)
        {
            file.fix(
                index,
                "a call goes through a register, and a function's offset cannot be found".into(),
            );
        }
        for line in 0..file.code(index).lines.len() {
            if let Err(reason) = explain_instruction(file, index, line, &facts, &landmarks) {
                let offset = file.code(index).lines[line].offset;
                file.fix(index, format!("the instruction at {offset:#x} {reason}"));
            }
        }
    }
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
    let exits =
        (0..code.lines.len()).filter(|&line| has_base(split_sass(code.text(line)).0, "EXIT"));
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

/// A call through a register takes the offset of a local function, from the constant bank or from a move.
/// Returns whether every function that no call names has been found there.
fn label_function_offsets(
    file: &mut File,
    index: usize,
    facts: &Facts,
    landmarks: &Landmarks,
) -> bool {
    let is_local = |offset: u64| offset != 0 && facts.functions.contains(&(index, offset));
    let (base, code) = (file.parts[index].header.address, file.code(index));
    let mut found: FxHashSet<u64> = landmarks
        .calls
        .iter()
        .filter_map(|&call| Some(code.lines[call].branch.as_ref()?.0.wrapping_sub(base)))
        .collect();
    let locals: Vec<u64> =
        code.lines.iter().map(|line| line.offset).filter(|&offset| is_local(offset)).collect();
    for &bank in facts.attached.get(&index).into_iter().flatten() {
        let part = &file.parts[bank];
        let is_bank = part.name_starts_with(".nv.constant") && part.shares.is_none();
        let words =
            part.bytes.chunks_exact(8).map(|word| file.encoding.read(word)).zip((0..).step_by(8));
        let is_free = |at: u64| {
            part.items.range(at..at + 8).next().is_none()
                && part.labels.range(at + 1..at + 8).next().is_none()
        };
        for (offset, at) in words
            .filter(|&(offset, at)| is_bank && is_local(offset) && is_free(at))
            .collect::<Vec<_>>()
        {
            let address = file.refer(index, offset, Mark::Place);
            let text = format!("\t.quad {}\n", as_offset(file, index, address));
            file.parts[bank].items.insert(at, (8, text));
            found.insert(offset);
        }
    }
    locals.into_iter().filter(|offset| !found.contains(offset)).all(|offset| {
        let [only] = landmarks.moves(0..usize::MAX, offset) else { return false };
        let address = file.refer(index, offset, Mark::Place);
        splice_offset(file, index, only.clone(), address);
        true
    })
}

/// Whether the lines from this one on are the no-operations that follow a function's last branch.
pub fn is_padding(code: &Code, line: usize) -> bool {
    split_sass(code.text(line)).0 == "NOP"
        && ["BRA", "EXIT", "RET"]
            .iter()
            .any(|base| has_base(split_sass(code.text(line - 1)).0, base))
}

fn calls_register(code: &Code, line: usize) -> bool {
    let (mnemonic, operands) = split_sass(code.text(line));
    !mnemonic.contains(".ABS")
        && operands.split([' ', ',']).any(|word| word.starts_with('R') || word.starts_with("UR"))
}

fn is_call(code: &Code, line: usize) -> bool {
    has_base(split_sass(code.text(line)).0, "CALL")
}

/// If a call returns to `offset`: that place, counted from the call so that it stays next to it.
pub fn after_call(file: &mut File, index: usize, offset: u64) -> Option<String> {
    let call = offset.checked_sub(STEP).filter(|_| file.family == Family::Nvidia)?;
    let code =
        file.parts[index].code.as_ref().filter(|_| offset <= file.parts[index].header.size)?;
    is_call(code, code.line_at(call))
        .then(|| plus(file.refer(index, call, Mark::Instruction), STEP as i64))
}

/// Each hexadecimal number among a line's operands, and where it is in the line.
fn numbers(text: &str) -> impl Iterator<Item = (i64, Range<usize>)> {
    let operands = split_sass(text).1.split(" !bits").next().unwrap_or("");
    operands.split([' ', ',']).filter_map(move |word| {
        let magnitude =
            i64::from_str_radix(word.trim_start_matches('-').strip_prefix("0x")?, 16).ok()?;
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        Some((
            if word.starts_with('-') { -magnitude } else { magnitude },
            start..start + word.len(),
        ))
    })
}

/// The lines of one code section that return addresses are found from.
#[derive(Default)]
struct Landmarks {
    calls: Vec<usize>,
    /// By number: the lines that move it into a register, each with the number's place.
    moves: FxHashMap<u64, Vec<(usize, Range<usize>)>>,
}

impl Landmarks {
    fn of(code: &Code) -> Landmarks {
        let calls: Vec<usize> = (0..code.lines.len()).filter(|&line| is_call(code, line)).collect();
        let mut landmarks = Landmarks { calls, ..Landmarks::default() };
        for line in (0..code.lines.len()).filter(|_| !landmarks.calls.is_empty()) {
            if matches!(split_sass(code.text(line)).0, "MOV" | "UMOV" | "IMAD.MOV.U32")
                && !code.relocations.contains_key(&line)
                && let Some((number, span)) = numbers(code.text(line)).next()
            {
                landmarks.moves.entry(number.cast_unsigned()).or_default().push((line, span));
            }
        }
        landmarks
    }

    fn moves(&self, lines: Range<usize>, number: u64) -> &[(usize, Range<usize>)] {
        let all = self.moves.get(&number).map_or(&[][..], Vec::as_slice);
        let [start, end] = [lines.start, lines.end].map(|at| all.partition_point(|m| m.0 < at));
        &all[start..end]
    }
}

fn splice(file: &mut File, index: usize, (line, span): (usize, Range<usize>), expression: &str) {
    let code = file.code(index);
    // Two uses of the PC may claim one number, and the first has then replaced it.
    if !code.text(line).contains('`') {
        code.splice(line, span, &format!("`({expression})"));
    }
}

fn splice_offset(file: &mut File, index: usize, number: (usize, Range<usize>), address: String) {
    let offset = as_offset(file, index, address);
    splice(file, index, number, &offset);
}

/// Rewrites the offsets that go with one instruction. The error says what keeps them from moving.
fn explain_instruction(
    file: &mut File,
    index: usize,
    line: usize,
    facts: &Facts,
    landmarks: &Landmarks,
) -> Result<(), &'static str> {
    let base = file.parts[index].header.address;
    let code = file.code(index);
    let mnemonic = split_sass(code.text(line)).0;
    let (offset, branch) = (code.lines[line].offset, code.lines[line].branch.clone());
    let target = branch.as_ref().map(|(address, _)| address.wrapping_sub(base));
    let (earlier, later) =
        landmarks.calls.split_at(landmarks.calls.partition_point(|&at| at < line));
    let since_call = earlier.last().map_or(0, |call| call + 1);
    match mnemonic.split('.').next().unwrap_or("") {
        "JMP" | "JMX" | "JMXU" | "CALL" | "RET"
            if mnemonic.starts_with('J') || mnemonic.contains(".ABS") =>
        {
            let is_plain = numbers(code.text(line)).all(|(number, _)| number == 0)
                && !mnemonic.starts_with("JMX");
            code.lines[line].branch = None;
            if !is_plain && !code.relocations.contains_key(&line) {
                return Err("goes to an absolute address");
            }
        }
        "CALL" if calls_register(code, line) && target != Some(0) => {
            return Err("calls relative to an unusual place");
        }
        "CALL" => match landmarks.moves(since_call..line, offset + STEP).last().cloned() {
            Some(found) => {
                let address = after_call(file, index, offset + STEP).ok_or("is cut")?;
                splice_offset(file, index, found, address);
            }
            None if facts.relocated.contains(&(index, offset + STEP)) => {}
            // ptxas also uses a call that never returns as a jump.
            None if target.is_some_and(|target| !facts.functions.contains(&(index, target)))
                && !landmarks.moves.contains_key(&(offset + STEP)) => {}
            None => return Err("is a call whose return address cannot be found"),
        },
        "RET" if target != Some(0) => return Err("returns relative to an unusual place"),
        "LEPC" => match branch.zip(target) {
            Some(((_, span), target)) => {
                if let Some(address) = after_call(file, index, target) {
                    splice(file, index, (line, span), &address);
                }
            }
            // Before sm_90, the return address is the PC, plus one offset, less another.
            None => {
                let call = *later.first().ok_or("takes the PC")?;
                let after = code.lines[call].offset + STEP;
                let only = |lines: Range<usize>, value| match landmarks.moves(lines, value) {
                    [found] => Some(found.clone()),
                    _ => None,
                };
                // The scheduler may have put one instruction between the place named and this one.
                let (own, back) = [0, STEP]
                    .into_iter()
                    .find_map(|back| Some((only(line..call, offset.checked_sub(back)?)?, back)))
                    .ok_or("takes the PC")?;
                let returned = only(line..call, after).or_else(|| only(since_call..line, after));
                let returned = returned.ok_or("takes the PC")?;
                let own_label =
                    plus(file.refer(index, offset, Mark::Instruction), -back.cast_signed());
                splice_offset(file, index, own, own_label);
                let address = after_call(file, index, after).ok_or("is cut")?;
                splice_offset(file, index, returned, address);
            }
        },
        "BRX" | "BRXU" => {
            if !facts.tabled.contains(&(index, offset)) {
                return Err("branches through a table that cannot be found");
            }
            // The table's offsets count from the start of the section.
            let to_start = numbers(code.text(line))
                .find(|(number, _)| number.wrapping_neg().cast_unsigned() == offset + STEP);
            match to_start {
                _ if target == Some(0) => {}
                Some((_, span)) => splice(
                    file,
                    index,
                    (line, span),
                    &format!("section_start({index}) - (. + {STEP})"),
                ),
                None => return Err("branches relative to an unusual place"),
            }
        }
        _ => {}
    }
    Ok(())
}
