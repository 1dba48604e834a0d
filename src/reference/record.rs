//! One instruction as a line of JSON, for `dis --format json`. The schema is in docs/reference.md.

use std::io;

use serde::Serialize;

use super::bits::hex_bytes;
use super::write_json;
use crate::codec::Text;
use crate::family::{Instruction, Operand, RegisterRun};

#[derive(Serialize)]
struct Record<'a, Extra> {
    #[serde(flatten)]
    place: &'a Place<'a>,
    address: u64,
    bytes: String,
    text: &'a str,
    mnemonic: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    guard: Option<&'a str>,
    operands: Vec<Operand<'a>>,
    reads: Vec<RegisterRun<'a>>,
    writes: Vec<RegisterRun<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<u64>,
    #[serde(serialize_with = "as_map")]
    tags: &'a [(&'a str, &'a str)],
    #[serde(flatten)]
    extra: Extra,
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

/// Writes an instruction, or a piece of data, and a newline. `bytes` are those that it stands in, and the
/// fields of `extra` come last.
pub fn write_record(
    instruction: &Instruction,
    bytes: &[u8],
    place: &Place,
    extra: impl Serialize,
    out: &mut Text,
) {
    let record = Record {
        place,
        address: instruction.address,
        bytes: hex_bytes(bytes),
        text: &instruction.text,
        mnemonic: instruction.form.map(|_| instruction.mnemonic()),
        guard: instruction.guard().map(|guard| instruction.text_of(guard)),
        operands: instruction.described_operands().collect(),
        reads: instruction.runs_read(),
        writes: instruction.runs_written(),
        branch: instruction.branch.as_ref().map(|branch| branch.address),
        tags: &instruction.tags,
        extra,
    };
    // Neither the sink nor these types can fail.
    let _ = write_json(Sink(out), &record);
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
