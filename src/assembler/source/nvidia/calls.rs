//! The offsets that SASS instructions hold as plain numbers: return addresses, and the bases of jumps and calls.
//!
//! Mnemonics are named here because they make up ptxas's idioms for those.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Facts, as_offset};
use crate::assembler::elf::Mark;
use crate::assembler::nvidia::INSTRUCTION_BYTES;
use crate::assembler::source::code::Code;
use crate::assembler::source::details::{Detail, Sifter};
use crate::assembler::source::file::File;
use crate::assembler::source::labels::plus;
use crate::codec::Syntax;
use crate::family::{Disassembler, Target};

const STEP: u64 = INSTRUCTION_BYTES as u64;

pub fn read_details(file: &mut File, target: &Target) {
    let disassembler = &mut Disassembler::new(target, Syntax::Exact);
    let mut flows = Sifter::new(|found| {
        let names = ["BRX", "BRXU", "CALL", "EXIT", "JMP", "JMX", "JMXU", "LEPC", "RET"];
        found.mnemonic().is_some_and(|name| names.contains(&name))
    });
    let mut moves = Sifter::new(|found| {
        matches!(found.mnemonic(), Some("MOV" | "UMOV" | "IMAD")) && found.immediate().is_some()
    });
    for index in file.code_sections() {
        let lines = file.sift(index, disassembler, &mut flows);
        file.detail(index, disassembler, lines);
        if file.code(index).details.values().any(|detail| detail.is("CALL")) {
            let lines = file.sift(index, disassembler, &mut moves);
            file.detail(index, disassembler, lines);
        }
        // The last lines that differ tell whether the section ends with padding.
        let words: Vec<_> = file.parts[index].bytes.chunks(INSTRUCTION_BYTES).collect();
        let first =
            words.len() - words.iter().rev().take_while(|&word| Some(word) == words.last()).count();
        let count = file.code(index).lines.len();
        file.detail(index, disassembler, first.saturating_sub(1)..count.min(first + 1));
    }
}

pub(super) fn explain(file: &mut File, facts: &Facts) {
    for index in file.code_sections() {
        let landmarks = Landmarks::of(file.code(index));
        if landmarks.calls.iter().any(|&call| calls_register(file.code(index), call))
            && !label_function_offsets(file, index, facts, &landmarks)
        {
            file.fix(
                index,
                "a call goes through a register, and a function's offset cannot be found".into(),
            );
        }
        for line in Vec::from_iter(file.code(index).details.keys().copied()) {
            if let Err(reason) = explain_instruction(file, index, line, facts, &landmarks) {
                let offset = file.code(index).lines[line].offset;
                file.fix(index, format!("the instruction at {offset:#x} {reason}"));
            }
        }
    }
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
    let is = |line: usize, name| code.details.get(&line).is_some_and(|detail| detail.is(name));
    is(line, "NOP") && ["BRA", "EXIT", "RET"].into_iter().any(|name| is(line - 1, name))
}

fn calls_register(code: &Code, line: usize) -> bool {
    let call = &code.details[&line].instruction;
    let mut files = call.operands().flat_map(|operand| &operand.registers).map(|run| &*run.file);
    !call.has("ABS") && files.any(|file| matches!(file, "R" | "UR"))
}

fn is_call(code: &Code, line: usize) -> bool {
    code.details.get(&line).is_some_and(|detail| detail.is("CALL"))
}

fn is_move(detail: &Detail) -> bool {
    let names = || detail.instruction.modifiers().map(|modifier| &*modifier.name);
    if detail.is("IMAD") {
        names().eq(["MOV", "U32"])
    } else {
        (detail.is("MOV") || detail.is("UMOV")) && names().count() == 0
    }
}

/// If a call returns to `offset`: that place, counted from the call so that it stays next to it.
pub fn after_call(file: &mut File, index: usize, offset: u64) -> Option<String> {
    let call = offset.checked_sub(STEP)?;
    let code =
        file.parts[index].code.as_ref().filter(|_| offset <= file.parts[index].header.size)?;
    is_call(code, code.line_at(call))
        .then(|| plus(file.refer(index, call, Mark::Instruction), STEP as i64))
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
        let calls: Vec<usize> =
            code.details.keys().copied().filter(|&line| is_call(code, line)).collect();
        let mut landmarks = Landmarks { calls, ..Landmarks::default() };
        for (&line, detail) in &code.details {
            if is_move(detail)
                && !code.relocations.contains_key(&line)
                && let Some((number, span)) = detail.numbers.first().cloned()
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
    if !code.lines[line].is_spliced {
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
    let Detail { instruction, numbers, .. } = &code.details[&line];
    let (instruction, numbers) = (instruction.clone(), numbers.clone());
    let mnemonic = instruction.mnemonic().unwrap_or("");
    let (offset, branch) = (code.lines[line].offset, code.lines[line].branch.clone());
    let target = branch.as_ref().map(|(address, _)| address.wrapping_sub(base));
    let (earlier, later) =
        landmarks.calls.split_at(landmarks.calls.partition_point(|&at| at < line));
    let since_call = earlier.last().map_or(0, |call| call + 1);
    match mnemonic {
        "JMP" | "JMX" | "JMXU" | "CALL" | "RET"
            if mnemonic.starts_with('J') || instruction.has("ABS") =>
        {
            let is_plain =
                numbers.iter().all(|(number, _)| *number == 0) && !mnemonic.starts_with("JMX");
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
            let to_start = numbers
                .into_iter()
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
