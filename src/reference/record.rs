//! One instruction as a line of JSON, for `dis --format json`. The schema is in docs/reference.md.

use std::{fmt, io};

use serde::Serialize;

use crate::codec::{Part, RegisterUse, Text};
use crate::family::Instruction;

#[derive(Serialize)]
struct Record<'a> {
    #[serde(flatten)]
    place: &'a Place<'a>,
    address: u64,
    bytes: String,
    text: &'a str,
    mnemonic: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    guard: Option<&'a str>,
    operands: Vec<Operand<'a>>,
    reads: Vec<Registers<'a>>,
    writes: Vec<Registers<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<u64>,
    #[serde(serialize_with = "as_map")]
    tags: &'a [(&'a str, &'a str)],
}

/// Where an instruction stands.
#[derive(Serialize)]
pub struct Place<'a> {
    pub target: &'a str,
    /// Counts the code objects listed, from 0.
    pub object: usize,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub section: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<&'a str>,
}

#[derive(Serialize)]
struct Operand<'a> {
    text: &'a str,
    role: &'static str,
    registers: Vec<Registers<'a>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Registers<'a> {
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<u32>,
    count: u32,
}

/// `vcc_lo`, `v3`, `s4–s7`.
impl fmt::Display for Registers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Registers { file, first, count } = self;
        match first {
            None => f.write_str(file),
            Some(first) if *count == 1 => write!(f, "{file}{first}"),
            Some(first) => {
                write!(f, "{file}{first}–{file}{}", u64::from(*first) + u64::from(*count) - 1)
            }
        }
    }
}

/// The runs of registers, each once.
pub fn registers<'a, 't: 'a>(
    uses: impl Iterator<Item = &'a RegisterUse<'t>>,
) -> Vec<Registers<'a>> {
    let mut runs = Vec::new();
    for &RegisterUse { file, first, count, .. } in uses {
        let run = Registers { file, first, count };
        if !runs.contains(&run) {
            runs.push(run);
        }
    }
    runs
}

/// Writes an instruction, or a piece of data, and a newline. `bytes` are those that it stands in.
pub fn write_record(instruction: &Instruction, bytes: &[u8], place: &Place, out: &mut Text) {
    let operand = |part: &Part| Operand {
        text: instruction.text_of(part),
        role: part.role.name(),
        registers: registers(instruction.registers_in(part)),
    };
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    let record = Record {
        place,
        address: instruction.address,
        bytes: digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect(),
        text: &instruction.text,
        mnemonic: instruction.form.map(|_| instruction.mnemonic()),
        guard: instruction.guard().map(|guard| instruction.text_of(guard)),
        operands: instruction.operands().map(operand).collect(),
        reads: registers(instruction.reads()),
        writes: registers(instruction.writes()),
        branch: instruction.branch.as_ref().map(|branch| branch.address),
        tags: &instruction.tags,
    };
    // Neither the sink nor these types can fail.
    let _ = serde_json::to_writer(Sink(out), &record);
    out.push("\n");
}

struct Sink<'a>(&'a mut Text);

impl io::Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn as_map<S: serde::Serializer>(pairs: &[(&str, &str)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}
