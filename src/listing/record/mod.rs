//! One instruction as a line of JSON, for `dis --format json`. The schema is in docs/reference.md.
//!
//! Most of a line is the JSON of the instruction's pieces, which recur. So each piece is serialised once,
//! and a line is put together from those fragments.

mod fragments;

use serde::Serialize;
use wide::u8x16;

use self::fragments::{Fragments, List, OfPiece};
use crate::codec::{Pen, Syntax, Text};
use crate::display::write_json;
use crate::family::nvidia::Control;
use crate::family::{Located, Pieces, Store, Target};

/// The fragments start again past this many bytes, which keeps memory flat.
const MOST_STORED: usize = 8 << 20;

/// More than the names and numbers of a line take, with the padding of a block.
const FRAME: usize = 512;

/// Where an instruction stands.
#[derive(Serialize)]
pub struct Whereabouts<'a> {
    pub target: &'a str,
    /// Counts the code objects listed, from 0.
    pub object: usize,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub section: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<&'a str>,
}

/// An instruction, or a piece of data.
pub struct Record<'a> {
    pub address: u64,
    /// From its first byte on.
    pub code: &'a [u8],
    pub len: usize,
    pub text: &'a Text,
    /// Nothing for data.
    pub instruction: Option<&'a Located>,
}

pub struct RecordWriter<'t> {
    pieces: Pieces<'t>,
    store: Store<OfPiece>,
    fragments: Fragments,
    /// The start of each line, as far as its address.
    opening: Text,
    has_control: bool,
}

/// A spec's templates hold only printable ASCII, so these two are all that an instruction's text can need escaped.
#[inline(always)]
fn write_escaped(text: &[u8], pen: &mut Pen) {
    let mut done = 0;
    while let Some(at) = memchr::memchr2(b'"', b'\\', &text[done..]) {
        pen.push(&text[done..done + at]);
        pen.push([b'\\', text[done + at]]);
        done += at + 1;
    }
    pen.push(&text[done..]);
}

/// The same for an instruction's text, which nearly always fits one block with nothing to escape.
#[inline(always)]
fn write_line(text: &Text, pen: &mut Pen) {
    const BLOCK: usize = 96;
    let is_plain = |block: &[u8; BLOCK]| {
        let vectors = block.as_chunks().0.iter().map(|&bytes| u8x16::from_array(bytes));
        let marks = vectors
            .map(|bytes| bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\')));
        marks.fold(u8x16::ZERO, |all, one| all | one).to_bitmask() == 0
    };
    match text.block().is_some_and(is_plain) {
        true => pen.push_part::<BLOCK>(text, 0, text.len()),
        false => write_escaped(text.as_bytes(), pen),
    }
}

fn push_json(value: &impl Serialize, out: &mut Text) {
    // Neither a text nor these types can fail.
    let _ = write_json(out, value);
}

/// Ends a list whose elements are each followed by a comma.
#[inline(always)]
fn close(pen: &mut Pen, end: &str) {
    pen.drop_last(b',');
    pen.push(end);
}

#[inline(always)]
fn write_control(Control { stall, yields, write, read, wait }: Control, pen: &mut Pen) {
    // Each field is under 100.
    let number = |number: Option<u8>, pen: &mut Pen| match number {
        Some(digit @ 0..10) => pen.push([b'0' + digit]),
        Some(number) => pen.push([b'0' + number / 10, b'0' + number % 10]),
        None => pen.push("null"),
    };
    pen.push("\"control\":{\"wait\":");
    number(Some(wait), pen);
    pen.push(",\"read\":");
    number(read, pen);
    pen.push(",\"write\":");
    number(write, pen);
    match yields {
        true => pen.push(",\"yields\":true,\"stall\":"),
        false => pen.push(",\"yields\":false,\"stall\":"),
    }
    number(Some(stall), pen);
    pen.push("},");
}

impl<'t> RecordWriter<'t> {
    pub fn new(target: &'t Target, syntax: Syntax) -> Self {
        let pieces = Pieces::new(target.tables(), syntax);
        let (store, fragments, opening) = Default::default();
        RecordWriter {
            pieces,
            store,
            fragments,
            opening,
            has_control: target.framing().has_control,
        }
    }

    /// Says where the next instructions stand.
    pub fn enter(&mut self, whereabouts: &Whereabouts) {
        self.opening.clear();
        push_json(whereabouts, &mut self.opening);
        self.opening.truncate(self.opening.len() - 1);
        self.opening.push(",\"address\":");
    }

    /// Writes a record and a newline. `extra` may add members, each with a comma after it.
    pub fn write(&mut self, record: &Record, extra: impl FnOnce(&mut Text), out: &mut Text) {
        let RecordWriter { pieces, store, fragments, opening, has_control } = self;
        if fragments.size() > MOST_STORED {
            *fragments = Fragments::default();
            pieces.forget(store);
        }
        fragments.begin_line();
        pieces.find(record.instruction, store, fragments);
        let instruction = record.instruction.filter(|_| store.has_instruction());
        for piece in store.own() {
            fragments.add(piece);
        }
        let Record { address, code, len, text, .. } = *record;
        let most = opening.len() + 2 * (len + text.len()) + fragments.line_size() + FRAME;
        out.write_within(
            most,
            #[inline(always)]
            |pen| {
                pen.push_part::<64>(opening, 0, opening.len());
                pen.push(itoa::Buffer::new().format(address));
                pen.push(",\"bytes\":\"");
                pen.push_hex_bytes(code, len);
                pen.push("\",\"text\":\"");
                write_line(text, pen);
                pen.push("\",");
                if instruction.is_none() {
                    pen.push("\"mnemonic\":null,");
                }
                fragments.write::<48>(List::Head, pen);
                if let Some(found) = instruction.filter(|_| *has_control) {
                    write_control(Control::of(&found.word), pen);
                }
                pen.push("\"modifiers\":[");
                fragments.write::<64>(List::Modifiers, pen);
                close(pen, "],\"operands\":[");
                fragments.write::<128>(List::Operands, pen);
                close(pen, "],\"reads\":[");
                fragments.write::<48>(List::Reads, pen);
                close(pen, "],\"writes\":[");
                fragments.write::<48>(List::Writes, pen);
                close(pen, "],");
                fragments.write::<32>(List::Branch, pen);
                pen.push("\"tags\":{");
                fragments.write::<128>(List::Tags, pen);
                close(pen, "},");
            },
        );
        extra(out);
        out.truncate(out.len() - 1);
        out.push("}\n");
    }
}
