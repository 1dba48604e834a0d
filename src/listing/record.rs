//! One instruction as a line of JSON, for `dis --format json`. The schema is in docs/reference.md.
//!
//! Most of a line is the JSON of the instruction's pieces, which recur. So each piece is serialised once,
//! and a line is put together from those fragments.

use std::io;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::codec::Text;
use crate::container::write_json;
use crate::family::nvidia::Control;
use crate::family::{Access, Decoded, DecodedOperand, OperandKind, Piece, RegisterRun, TermValue};

const REMEMBERED: usize = 1 << 16;
/// The store starts again past this many bytes, which keeps memory flat.
const MOST_STORED: usize = 8 << 20;
/// Most fragments are no longer than this.
const BLOCK: usize = 128;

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

/// A stretch of the [`Store`]'s JSON.
#[derive(Clone, Copy, Default)]
struct Stretch {
    start: u32,
    len: u32,
}

/// Where the JSON of one piece is. Each element of a list is followed by a comma.
#[derive(Clone, Copy, Default)]
struct Fragments {
    /// 0 if there is none.
    serial: u64,
    /// The members `guard` and `mnemonic`, as far as it has them.
    head: Stretch,
    modifiers: Stretch,
    operands: Stretch,
    tags: Stretch,
    /// A stretch of the store's `touches`.
    touches: Stretch,
}

/// A run of registers that a piece reads or writes.
#[derive(Clone, Copy)]
struct Touched {
    /// Equal runs have the same one.
    json: Stretch,
    reads: bool,
    writes: bool,
}

/// The JSON of the pieces that have been met, side by side.
#[derive(Default)]
struct Store {
    json: Text,
    touches: Vec<Touched>,
    runs: FxHashMap<RegisterRun, Stretch>,
    /// By the low bits of a piece's serial number.
    fragments: Vec<Fragments>,
}

impl Store {
    #[inline]
    fn get(&mut self, piece: &Piece) -> Fragments {
        match self.fragments.get(piece.serial as usize % REMEMBERED) {
            Some(known) if known.serial == piece.serial => *known,
            _ => self.add(piece),
        }
    }

    #[cold]
    fn add(&mut self, piece: &Piece) -> Fragments {
        let guard = piece.guard.as_ref().map(|guard| ("guard", &*guard.text));
        let head =
            piece.mnemonic.as_deref().map(|name| ("mnemonic", name)).into_iter().chain(guard);
        let tags = piece.tags.iter().map(|(name, value)| (&**name, &**value));
        let made = Fragments {
            serial: piece.serial,
            head: self.members(head),
            modifiers: self.list(&piece.modifiers),
            tags: self.members(tags.filter(|&(name, value)| piece.tag(name) == Some(value))),
            operands: self.list(piece.operands.iter().map(OperandRecord::of)),
            touches: Stretch { start: self.touches.len() as u32, len: piece.touches.len() as u32 },
        };
        for touch in &piece.touches {
            let json = self.run(&touch.run);
            self.touches.push(Touched { json, reads: touch.reads(), writes: touch.writes() });
        }
        self.json.reserve(BLOCK);
        let place = piece.serial as usize % REMEMBERED;
        self.fragments.resize(self.fragments.len().max(place + 1), Fragments::default());
        self.fragments[place] = made;
        made
    }

    fn run(&mut self, run: &RegisterRun) -> Stretch {
        self.runs.get(run).copied().unwrap_or_else(|| {
            let json = self.list([run]);
            *self.runs.entry(run.clone()).or_insert(json)
        })
    }

    fn since(&self, start: usize) -> Stretch {
        Stretch { start: start as u32, len: (self.json.len() - start) as u32 }
    }

    fn list(&mut self, elements: impl IntoIterator<Item = impl Serialize>) -> Stretch {
        let start = self.json.len();
        for element in elements {
            // Neither the sink nor these types can fail.
            let _ = write_json(Sink(&mut self.json), &element);
            self.json.push(",");
        }
        self.since(start)
    }

    fn members<'a>(&mut self, members: impl Iterator<Item = (&'a str, &'a str)>) -> Stretch {
        let start = self.json.len();
        write_members(members, &mut self.json);
        self.since(start)
    }

    #[inline(always)]
    fn copy(&self, Stretch { start, len }: Stretch, out: &mut Text) {
        if len > 0 {
            out.push_part::<BLOCK>(&self.json, start as usize, len as usize);
        }
    }
}

/// Writes the records of one disassembler's instructions.
#[derive(Default)]
pub struct RecordWriter {
    store: Store,
    /// Those of the instruction that is being written.
    own: Vec<Fragments>,
    /// The runs of registers that are in its list already.
    listed: Vec<u32>,
    /// The start of each line, as far as its address.
    opening: Vec<u8>,
}

#[inline(always)]
fn write_string(text: &[u8], out: &mut Text) {
    // Only a user's spec has text that needs escapes.
    let is_plain = |&byte: &u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
    if text.iter().fold(true, |all, byte| all & is_plain(byte)) {
        out.push("\"");
        out.push(text);
        out.push("\"");
    } else {
        let _ = write_json(Sink(out), &String::from_utf8_lossy(text));
    }
}

fn write_members<'a>(members: impl Iterator<Item = (&'a str, &'a str)>, out: &mut Text) {
    for (name, value) in members {
        write_string(name.as_bytes(), out);
        out.push(":");
        write_string(value.as_bytes(), out);
        out.push(",");
    }
}

/// Ends a list whose elements are each followed by a comma.
#[inline(always)]
fn close(out: &mut Text, end: &str) {
    out.truncate(out.len() - usize::from(out.as_bytes().ends_with(b",")));
    out.push(end);
}

fn write_control(Control { stall, yields, write, read, wait }: Control, out: &mut Text) {
    let barrier = |barrier: Option<u8>, out: &mut Text| match barrier {
        Some(number) => out.push_decimal(number.into()),
        None => out.push("null"),
    };
    out.push("\"control\":{\"wait\":");
    out.push_decimal(wait.into());
    out.push(",\"read\":");
    barrier(read, out);
    out.push(",\"write\":");
    barrier(write, out);
    match yields {
        true => out.push(",\"yields\":true,\"stall\":"),
        false => out.push(",\"yields\":false,\"stall\":"),
    }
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
        (bytes, text): (&[u8], &[u8]),
        extra: impl FnOnce(&mut Text),
        out: &mut Text,
    ) {
        if self.store.json.len() > MOST_STORED {
            self.store = Store::default();
        }
        self.own.clear();
        self.own.extend(instruction.pieces.iter().map(|piece| self.store.get(piece)));
        let RecordWriter { store, own, listed, .. } = self;
        out.push(&self.opening);
        out.push(itoa::Buffer::new().format(instruction.address()));
        out.push(",\"bytes\":\"");
        out.push_hex_bytes(bytes);
        out.push("\",\"text\":");
        write_string(text, out);
        out.push(",");
        if !instruction.is_known() {
            out.push("\"mnemonic\":null,");
        }
        own.iter().for_each(|piece| store.copy(piece.head, out));
        instruction.control().inspect(|&control| write_control(control, out));
        out.push("\"modifiers\":[");
        own.iter().for_each(|piece| store.copy(piece.modifiers, out));
        close(out, "],\"operands\":[");
        own.iter().for_each(|piece| store.copy(piece.operands, out));
        let mut write_runs = |is_read: bool, out: &mut Text| {
            listed.clear();
            for Stretch { start, len } in own.iter().map(|piece| piece.touches) {
                for touched in &store.touches[start as usize..][..len as usize] {
                    let belongs = if is_read { touched.reads } else { touched.writes };
                    if belongs && listed.iter().all(|&other| other != touched.json.start) {
                        listed.push(touched.json.start);
                        store.copy(touched.json, out);
                    }
                }
            }
        };
        close(out, "],\"reads\":[");
        write_runs(true, out);
        close(out, "],\"writes\":[");
        write_runs(false, out);
        close(out, "],");
        if let Some(branch) = instruction.branch() {
            out.push("\"branch\":");
            out.push(itoa::Buffer::new().format(branch));
            out.push(",");
        }
        out.push("\"tags\":{");
        if own.iter().filter(|piece| piece.tags.len > 0).count() > 1 {
            write_members(instruction.tags().into_iter(), out);
        } else {
            own.iter().for_each(|piece| store.copy(piece.tags, out));
        }
        close(out, "},");
        extra(out);
        close(out, "}\n");
    }
}

struct Sink<'a>(&'a mut Text);

impl io::Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.push(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
