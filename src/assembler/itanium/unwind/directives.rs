//! Reads the directives that say where a procedure keeps its caller's state.

use super::records::{Record, Spilled, number};
use crate::assembler::Assembler;
use crate::assembler::cursor::{Cursor, split_word};
use crate::assembler::diagnostic::{Outcome, Problem};

/// A register that is saved by itself.
struct Special {
    name: &'static str,
    /// Its bit in the mask of a `.prologue`.
    implied: u8,
    /// Its number in the format P3, and in the formats X1 to X4.
    in_register: u8,
    general: u8,
    /// What starts the descriptors of when it is saved, and of its offset from `psp` and from `sp`.
    when: &'static [u8],
    from_psp: &'static [u8],
    from_sp: &'static [u8],
}

const fn special(
    name: &'static str,
    [implied, in_register, general]: [u8; 3],
    [when, from_psp, from_sp]: [&'static [u8]; 3],
) -> Special {
    Special { name, implied, in_register, general, when, from_psp, from_sp }
}

#[rustfmt::skip]
const SPECIALS: [Special; 11] = [
    special("psp",         [2, 0, 1],  [&[0xe1], &[], &[0xe3]]),
    special("b0",          [8, 1, 3],  [&[0xe4], &[0xe5], &[0xf0, 1]]),
    special("ar.pfs",      [4, 2, 9],  [&[0xe6], &[0xe7], &[0xf0, 2]]),
    special("pr",          [1, 3, 0],  [&[0xe8], &[0xe9], &[0xf0, 3]]),
    special("ar.unat",     [0, 4, 7],  [&[0xec], &[0xed], &[0xf0, 5]]),
    special("ar.lc",       [0, 5, 10], [&[0xea], &[0xeb], &[0xf0, 4]]),
    special("ar.rnat",     [0, 7, 6],  [&[0xf0, 13], &[0xf0, 14], &[0xf0, 15]]),
    special("ar.bsp",      [0, 8, 4],  [&[0xf0, 7], &[0xf0, 8], &[0xf0, 9]]),
    special("ar.bspstore", [0, 9, 5],  [&[0xf0, 10], &[0xf0, 11], &[0xf0, 12]]),
    special("ar.fpsr",     [0, 10, 8], [&[0xee], &[0xef], &[0xf0, 6]]),
    special("priunat",     [0, 11, 2], [&[0xf0, 16], &[0xf0, 17], &[0xf0, 18]]),
];

/// The primary NaT collection has a second time, for when it goes to memory.
const PRIUNAT_IN_MEMORY: [u8; 2] = [0xf0, 19];
/// The number in the format P3 of a branch register that holds the return address.
const RETURN_LINK: u8 = 6;
const FILES: [char; 3] = ['r', 'f', 'b'];

#[rustfmt::skip]
const DIRECTIVES: [&str; 22] = [
    "prologue", "body", "save", "savesp", "savepsp", "spill", "spillreg", "spillsp", "spillpsp", "restore",
    "restorereg", "fframe", "vframe", "vframesp", "vframepsp", "label_state", "copy_state", "altrp", "unwabi",
    "personality", "handlerdata", "unwentry",
];

fn in_register(kind: u8, register: u8) -> Record {
    Record::Plain(vec![0xb0 | kind >> 1, kind << 7 | register])
}

fn numbered(name: &str, file: char) -> Option<u8> {
    name.strip_prefix(file)?.parse().ok().filter(|&number| number < 128)
}

impl Assembler<'_> {
    /// The usual name of the next operand, which is a register.
    fn unwind_register(&mut self, operands: &mut Cursor) -> Outcome<String> {
        operands.eat('@');
        let text = operands.take(operands.rest().find(',').unwrap_or(operands.rest().len()));
        operands.eat(',');
        // Names are replaced only after a mnemonic.
        let name = self.replace_names(&format!("mov {text}"))?[4..].trim().to_ascii_lowercase();
        let usual = [("rp", "b0"), ("gp", "r1"), ("sp", "r12"), ("ret0", "r8"), ("ar64", "ar.pfs")];
        Ok(usual
            .iter()
            .find(|(other, _)| *other == name)
            .map_or(name, |(_, usual)| (*usual).into()))
    }

    fn register_of(&mut self, file: char, operands: &mut Cursor) -> Outcome<u8> {
        let place = operands.rest();
        let found = numbered(&self.unwind_register(operands)?, file);
        found.ok_or_else(|| {
            Problem::at(split_word(place).0, format!("expected a register such as `{file}6`"))
        })
    }

    fn bounded(&mut self, most: u64, operands: &mut Cursor) -> Outcome<u64> {
        let (place, value) = (operands.rest(), self.count(operands)?);
        operands.eat(',');
        if value > most {
            Err(Problem::at(place, format!("this is at most {most:#x}")))
        } else {
            Ok(value)
        }
    }

    /// An offset in words: up from `sp`, or down from 16 bytes above `psp`.
    fn stack_offset(&mut self, from_psp: bool, operands: &mut Cursor) -> Outcome<Vec<u8>> {
        let bytes = self.constant(operands)?.wrapping_add(if from_psp { 16 } else { 0 });
        Ok(number(bytes.cast_unsigned() / 4))
    }

    fn special_register(&mut self, operands: &mut Cursor) -> Outcome<&'static Special> {
        let (place, name) = (operands.rest(), self.unwind_register(operands)?);
        let found = SPECIALS[1..].iter().find(|special| special.name == name);
        found.ok_or_else(|| Problem::at(place, "this register has no such descriptor"))
    }

    /// Runs an unwind directive. Returns whether `name` is one.
    pub(in crate::assembler::itanium) fn unwind_directive(
        &mut self,
        name: &str,
        operands: &mut Cursor,
    ) -> Outcome<bool> {
        let stem = name[1..].split('.').next().unwrap_or("");
        if !DIRECTIVES.contains(&stem) {
            return Ok(false);
        }
        let unwind = &self.bundler.unwind;
        let mut all = unwind.placed.iter().map(|(record, _)| record).chain(&unwind.waiting);
        let in_body =
            all.rfind(|record| record.starts_region()).map(|region| matches!(region, Record::Body));
        let misplaced = match (stem, in_body) {
            _ if unwind.start.is_none() => Some("procedure"),
            ("prologue" | "body" | "personality" | "handlerdata" | "unwentry", _) => None,
            ("restore" | "label_state" | "copy_state", _) => {
                (in_body != Some(true)).then_some("body")
            }
            ("spillreg" | "spillsp" | "spillpsp" | "restorereg", Some(_)) | (_, Some(false)) => {
                None
            }
            _ => Some("prologue"),
        };
        match misplaced {
            Some(part) => self
                .warn(&self.input.origin(), &format!("this is left out, since it is in no {part}")),
            None => {
                let records = self.unwind_records(name, operands)?;
                self.bundler.unwind.waiting.extend(records);
            }
        }
        // A tag may follow, which GNU as does not read either.
        operands.take_rest();
        Ok(true)
    }

    fn unwind_records(&mut self, name: &str, operands: &mut Cursor) -> Outcome<Vec<Record>> {
        let record = match name {
            ".prologue" => {
                let mask = if operands.is_empty() { 0 } else { self.bounded(15, operands)? as u8 };
                let first = match operands.rest() {
                    "" => 0,
                    rest if let Some(first) = self.number_in(rest) => first as u8 & 127,
                    _ => self.register_of('r', operands)?,
                };
                self.bundler.unwind.open_prologues += 1;
                self.bundler.unwind.implied = (mask, first);
                Record::Prologue((mask != 0).then_some((mask, first)))
            }
            ".body" => Record::Body,
            ".fframe" => Record::Timed(vec![0xe0], number(self.count(operands)? / 16)),
            ".vframe" => return self.saved_in_register(&SPECIALS[0], operands),
            ".save" => {
                let special = self.special_register(operands)?;
                return self.saved_in_register(special, operands);
            }
            ".vframesp" | ".vframepsp" | ".savesp" | ".savepsp" => {
                let special = if name.starts_with(".v") {
                    &SPECIALS[0]
                } else {
                    self.special_register(operands)?
                };
                let from_psp = name == ".savepsp";
                let when =
                    if special.name == "priunat" { &PRIUNAT_IN_MEMORY } else { special.when };
                let start = if from_psp { special.from_psp } else { special.from_sp };
                let place = [start, &self.stack_offset(from_psp, operands)?].concat();
                return Ok(vec![Record::Timed(when.into(), Vec::new()), Record::Plain(place)]);
            }
            ".save.g" | ".save.f" | ".save.b" | ".save.gf" => return self.spills(name, operands),
            ".altrp" => in_register(RETURN_LINK, self.register_of('b', operands)?),
            ".spill" => Record::Plain([vec![0xe2], self.stack_offset(true, operands)?].concat()),
            ".unwabi" => {
                let known = ["@svr4", "@hpux", "@nt"]
                    .iter()
                    .zip(0..)
                    .find(|(abi, _)| operands.rest().starts_with(**abi));
                let abi = match known {
                    Some((_, abi)) => self.unwind_register(operands).map(|_| abi)?,
                    None => self.bounded(255, operands)?,
                };
                Record::Plain(vec![0xff, abi as u8, self.bounded(255, operands)? as u8])
            }
            ".restore" => {
                let (_, open) =
                    (self.unwind_register(operands)?, self.bundler.unwind.open_prologues);
                let more = if operands.is_empty() {
                    open.saturating_sub(1)
                } else {
                    self.count(operands)?
                };
                let left = open.checked_sub(more + 1);
                self.bundler.unwind.open_prologues =
                    left.ok_or_else(|| Problem::new(format!("only {open} prologues are open")))?;
                Record::Epilogue(more)
            }
            ".label_state" | ".copy_state" => {
                let (label, copies, unwind) =
                    (self.count(operands)?, name == ".copy_state", &mut self.bundler.unwind);
                if copies {
                    let open = unwind.states.get(&label);
                    unwind.open_prologues =
                        *open.ok_or_else(|| Problem::new("no `.label_state` has this number"))?;
                }
                unwind.states.insert(label, unwind.open_prologues);
                Record::Plain(match label {
                    ..32 => vec![0x80 | u8::from(copies) << 5 | label as u8],
                    _ => [vec![0xf0 | u8::from(copies) << 3], number(label)].concat(),
                })
            }
            ".personality" | ".handlerdata" | ".unwentry" => {
                self.bundler.unwind.is_forced = true;
                if name == ".personality" {
                    self.bundler.unwind.personality = Some(self.expression(operands)?);
                }
                if let Some((_, code)) = self.unwound().filter(|_| name == ".handlerdata") {
                    self.close_bundle()?;
                    self.write_information(code)?;
                }
                return Ok(Vec::new());
            }
            _ => self.general_record(name, operands)?,
        };
        Ok(vec![record])
    }

    fn saved_in_register(
        &mut self,
        special: &Special,
        operands: &mut Cursor,
    ) -> Outcome<Vec<Record>> {
        let (register, (mask, first)) =
            (self.register_of('r', operands)?, self.bundler.unwind.implied);
        let earlier = (mask & (special.implied << 1).wrapping_neg()).count_ones() as u8;
        let is_implied = mask & special.implied != 0 && register == first + earlier;
        let place = (!is_implied).then(|| in_register(special.in_register, register));
        Ok([Record::Timed(special.when.into(), Vec::new())].into_iter().chain(place).collect())
    }

    /// `.save.g MASK [, REGISTER]` and its kin. Each register of a mask is saved by an instruction of its own.
    fn spills(&mut self, name: &str, operands: &mut Cursor) -> Outcome<Vec<Record>> {
        let mut masks = Vec::new();
        for letter in name[".save.".len()..].chars() {
            let (kind, most) = match letter {
                'g' => (Spilled::General, 0xf),
                'f' => (Spilled::Float, 0xf_ffff),
                _ => (Spilled::Branch, 0x1f),
            };
            masks.insert(0, (kind, self.bounded(most, operands)? as u32));
        }
        let in_registers = match masks[..] {
            _ if operands.is_empty() => None,
            [(Spilled::General, mask)] => {
                Some(vec![0xf1, mask as u8, self.register_of('r', operands)?])
            }
            [(Spilled::Branch, mask)] => Some(vec![
                0xa0 | mask as u8 >> 1,
                (mask as u8) << 7 | self.register_of('r', operands)?,
            ]),
            _ => None,
        };
        let in_memory = u32::from(in_registers.is_none());
        let mut each = masks.into_iter().flat_map(|(kind, mask)| {
            (0..20)
                .filter(move |bit| mask >> bit & 1 == 1)
                .map(move |bit| Record::Spill(kind, in_memory << bit))
        });
        let first = each.next().ok_or_else(|| Problem::new("this mask names no register"))?;
        self.bundler.unwind.later = each.collect();
        Ok(in_registers.map(Record::Plain).into_iter().chain([first]).collect())
    }

    /// `.spillreg`, `.spillsp`, `.spillpsp` or `.restorereg`, which may have `.p` and a predicate.
    fn general_record(&mut self, name: &str, operands: &mut Cursor) -> Outcome<Record> {
        let predicate = if name.ends_with(".p") { self.register_of('p', operands)? } else { 0 };
        let (place, saved) = (operands.rest(), self.unwind_register(operands)?);
        // A bit for each register that a function must preserve: r4-7; f2-5 and f16-31; b1-5.
        let preserved = [0x0000_00f0_u32, 0xffff_003c, 0x0000_003e];
        let in_file = (0..).zip(FILES).zip(preserved).find_map(|((index, file), mask)| {
            let number = numbered(&saved, file).filter(|&n| n < 32 && mask >> n & 1 == 1)?;
            Some(index << 5 | number)
        });
        let special = SPECIALS.iter().find(|special| special.name == saved);
        let saved = in_file.or(special.map(|special| 3 << 5 | special.general));
        let saved = saved
            .ok_or_else(|| Problem::at(place, "a procedure does not preserve this register"))?;
        let (file, register) = match name.trim_end_matches(".p") {
            ".restorereg" => (0, 0),
            ".spillreg" => {
                let (place, name) = (operands.rest(), self.unwind_register(operands)?);
                let found = (0..)
                    .zip(FILES)
                    .find_map(|(index, file)| Some((index, numbered(&name, file)?)));
                found.ok_or_else(|| Problem::at(place, "expected an `r`, `f` or `b` register"))?
            }
            stem @ (".spillsp" | ".spillpsp") => {
                let from_sp = u8::from(stem == ".spillsp") << 7;
                let start = if predicate == 0 {
                    vec![0xf9, from_sp | saved]
                } else {
                    vec![0xfb, from_sp | predicate, saved]
                };
                return Ok(Record::Timed(start, self.stack_offset(from_sp == 0, operands)?));
            }
            _ => return Err(Problem::new(format!("unknown directive `{name}`"))),
        };
        let start: &[u8] = if predicate == 0 { &[0xfa] } else { &[0xfc, predicate] };
        Ok(Record::Timed(
            [start, &[file >> 1 << 7 | saved, file << 7 | register]].concat(),
            Vec::new(),
        ))
    }
}
