//! One instruction as a line of JSON, for `dis --format json`. The schema is in docs/reference.md.
//!
//! Most of a line is the JSON of the instruction's pieces, which recur. So each piece is serialised once,
//! and a line is put together from those fragments.

use std::hash::BuildHasher;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use serde::Serialize;

use crate::codec::Text;
use crate::container::write_json;
use crate::family::nvidia::Control;
use crate::family::{Access, Decoded, DecodedOperand, OperandKind, Piece, RegisterRun, TermValue};

const REMEMBERED: usize = 1 << 16;
const USUAL_FRAGMENT: usize = 192;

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
#[serde(untagged)]
enum Value<'a> {
    Number(i64),
    Address(u64),
    Float(f64),
    Name(&'a str),
}

#[derive(Serialize)]
struct OperandRecord<'a> {
    text: &'a str,
    role: Access,
    kind: OperandKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value<'a>>,
    registers: &'a [RegisterRun],
}

impl OperandRecord<'_> {
    fn of(operand: &DecodedOperand) -> OperandRecord<'_> {
        let value = match (operand.kind, operand.value()) {
            (OperandKind::Label, Some(TermValue::Number(at))) => {
                Some(Value::Address(at.cast_unsigned()))
            }
            (_, Some(&TermValue::Number(number))) => Some(Value::Number(number)),
            (_, Some(&TermValue::Float(number, _))) if number.is_finite() => {
                Some(Value::Float(number))
            }
            (_, Some(TermValue::Name(name))) => Some(Value::Name(name)),
            _ => None,
        };
        let DecodedOperand { text, access, kind, registers, .. } = operand;
        OperandRecord { text, role: *access, kind: *kind, value, registers }
    }
}

/// The JSON of one piece. Each element of a list is followed by a comma.
#[derive(Default)]
struct Fragments {
    serial: u64,
    json: Vec<u8>,
    /// The members `guard` and `mnemonic`, as far as it has them.
    head: Range<usize>,
    modifiers: Range<usize>,
    operands: Range<usize>,
    tags: Range<usize>,
    /// The runs of registers that it reads, and those that it writes, each with a hash.
    runs: [Vec<(Range<usize>, u64)>; 2],
}

impl Fragments {
    fn of(piece: &Piece) -> Fragments {
        let json = Vec::with_capacity(USUAL_FRAGMENT);
        let mut made = Fragments { serial: piece.serial, json, ..Fragments::default() };
        let guard = piece.guard.as_ref().map(|guard| ("guard", &*guard.text));
        made.head = made.members(
            piece.mnemonic.as_deref().map(|name| ("mnemonic", name)).into_iter().chain(guard),
        );
        made.modifiers = made.list(&piece.modifiers);
        made.operands = made.list(piece.operands.iter().map(OperandRecord::of));
        let tags = piece.tags.iter().map(|(name, value)| (&**name, &**value));
        made.tags = made.members(tags.filter(|&(name, value)| piece.tag(name) == Some(value)));
        for touch in &piece.touches {
            let run = (made.list([&touch.run]), FxBuildHasher.hash_one(&touch.run));
            made.runs[0].extend(touch.reads().then(|| run.clone()));
            made.runs[1].extend(touch.writes().then_some(run));
        }
        made
    }

    fn push(&mut self, value: impl Serialize, end: u8) {
        // Neither the sink nor these types can fail.
        let _ = write_json(&mut self.json, &value);
        self.json.push(end);
    }

    fn list(&mut self, elements: impl IntoIterator<Item = impl Serialize>) -> Range<usize> {
        let start = self.json.len();
        elements.into_iter().for_each(|element| self.push(element, b','));
        start..self.json.len()
    }

    fn members<'a>(&mut self, members: impl Iterator<Item = (&'a str, &'a str)>) -> Range<usize> {
        let start = self.json.len();
        for (name, value) in members {
            self.push(name, b':');
            self.push(value, b',');
        }
        start..self.json.len()
    }
}

/// Writes the records of one disassembler's instructions.
#[derive(Default)]
pub struct RecordWriter {
    /// By the low bits of a piece's serial number.
    fragments: Vec<Option<Arc<Fragments>>>,
    own: Vec<Arc<Fragments>>,
    /// The start of each line, as far as its address.
    opening: Vec<u8>,
}

/// Ends a list whose elements are each followed by a comma.
#[inline(always)]
fn close(out: &mut Text, end: &str) {
    out.truncate(out.len() - usize::from(out.as_bytes().ends_with(b",")));
    out.push(end);
}

fn write_control(Control { stall, yields, write, read, wait }: Control, out: &mut Text) {
    for (name, number) in
        [("\"control\":{\"wait\":", Some(wait)), (",\"read\":", read), (",\"write\":", write)]
    {
        out.push(name);
        match number {
            Some(number) => out.push_decimal(number.into()),
            None => out.push("null"),
        }
    }
    out.push(if yields { ",\"yields\":true,\"stall\":" } else { ",\"yields\":false,\"stall\":" });
    out.push_decimal(stall.into());
    out.push("},");
}

impl RecordWriter {
    /// Says where the next instructions stand.
    pub fn enter(&mut self, place: &Place) {
        self.opening.clear();
        let _ = write_json(&mut self.opening, place);
        self.opening.pop();
        self.opening.extend(b",\"address\":");
    }

    /// Writes an instruction, or a piece of data, and a newline. `extra` may add members, each with a comma after it.
    pub fn write(
        &mut self,
        instruction: &Decoded,
        (bytes, text): (&[u8], &str),
        extra: impl FnOnce(&mut Text),
        out: &mut Text,
    ) {
        self.fragments.resize(REMEMBERED, None);
        self.own.clear();
        for piece in &instruction.pieces {
            let place = &mut self.fragments[piece.serial as usize % REMEMBERED];
            place.take_if(|known| known.serial != piece.serial);
            self.own.push(place.get_or_insert_with(|| Arc::new(Fragments::of(piece))).clone());
        }
        let each = |out: &mut Text, part: fn(&Fragments) -> &Range<usize>| {
            for fragments in self.own.iter().filter(|fragments| !part(fragments).is_empty()) {
                out.push(&fragments.json[part(fragments).clone()]);
            }
        };
        out.push(&self.opening);
        out.push(itoa::Buffer::new().format(instruction.address()));
        out.push(",\"bytes\":\"");
        out.push_hex_bytes(bytes);
        out.push("\",\"text\":");
        // Only a user's spec has text that needs escapes.
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
        match text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
            true => ["\"", text, "\""].into_iter().for_each(|part| out.push(part)),
            false => drop(write_json(Sink(out), &text)),
        }
        out.push(if instruction.is_known() { "," } else { ",\"mnemonic\":null," });
        each(out, |fragments| &fragments.head);
        instruction.control().inspect(|&control| write_control(control, out));
        out.push("\"modifiers\":[");
        each(out, |fragments| &fragments.modifiers);
        close(out, "],\"operands\":[");
        each(out, |fragments| &fragments.operands);
        close(out, "],\"reads\":[");
        self.write_runs(0, out);
        close(out, "],\"writes\":[");
        self.write_runs(1, out);
        close(out, "],");
        if let Some(branch) = instruction.branch() {
            write!(out, "\"branch\":{branch},");
        }
        out.push("\"tags\":{");
        if self.own.iter().filter(|fragments| !fragments.tags.is_empty()).count() > 1 {
            let mut merged = Fragments::default();
            merged.members(instruction.tags().into_iter());
            out.push(&merged.json);
        } else {
            each(out, |fragments| &fragments.tags);
        }
        close(out, "},");
        extra(out);
        close(out, "}\n");
    }

    /// Writes the runs that are read, or those that are written, each once.
    #[inline]
    fn write_runs(&self, direction: usize, out: &mut Text) {
        // A bit for each run so far spares most of them a search.
        let (start, mut seen) = (out.len(), 0u64);
        for fragments in &self.own {
            for (run, hash) in &fragments.runs[direction] {
                let (run, bit) = (&fragments.json[run.clone()], 1 << (hash >> 58));
                if seen & bit == 0 || memchr::memmem::find(&out.as_bytes()[start..], run).is_none()
                {
                    out.push(run);
                }
                seen |= bit;
            }
        }
    }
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
