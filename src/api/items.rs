//! Single instructions as people type or paste them, in hex or as text.

use std::io::{self, Write};

use crate::assembler::{LineCodec, Records, plain_blanks};
use crate::codec::{Syntax, Text};
use crate::family::{Disassembler, Target};

#[derive(Clone, Copy)]
pub enum Direction {
    Decode(Syntax),
    Encode,
}

/// Answers each item with a line: its text, its hex, or an error.
pub struct Translator<'t> {
    records: Records<'t>,
    answers: Answers<'t>,
}

struct Answers<'t> {
    codec: LineCodec<'t>,
    /// Nothing when encoding.
    disassembler: Option<Disassembler<'t>>,
    line: Text,
    tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub errors: usize,
    /// Bytes that are no known instruction.
    pub unknown: usize,
}

impl<'t> Translator<'t> {
    pub fn new(target: &'t Target, direction: Direction) -> Self {
        let disassembler = match direction {
            Direction::Decode(syntax) => Some(Disassembler::new(target, syntax)),
            Direction::Encode => None,
        };
        let (codec, (line, tally)) = (LineCodec::new(target), Default::default());
        Translator {
            records: Records::new(target),
            answers: Answers { codec, disassembler, line, tally },
        }
    }

    /// Takes a line, and answers each item that is then complete.
    pub fn push(&mut self, line: &str, out: &mut impl Write) -> io::Result<()> {
        self.records.push(line, |record| self.answers.write(record, out))
    }

    pub fn finish(mut self, out: &mut impl Write) -> io::Result<Tally> {
        self.records.finish(|record| self.answers.write(record, out))?;
        Ok(self.answers.tally)
    }
}

impl Answers<'_> {
    fn write(&mut self, record: &str, out: &mut impl Write) -> io::Result<()> {
        let Answers { codec, disassembler, line, tally } = self;
        let found =
            if disassembler.is_some() { codec.bytes(record) } else { codec.encode(record, 0) };
        line.clear();
        match (found, disassembler) {
            (Ok(None), _) => {}
            (Ok(Some((_, bytes))), None) => line.push_hex_bytes(&bytes),
            (Ok(Some((address, bytes))), Some(disassembler)) => {
                tally.unknown += disassembler.print_all(&bytes, address, line);
            }
            (Err(reason), _) => {
                write!(line, "error: {reason}");
                tally.errors += 1;
            }
        }
        line.push(if line.as_bytes().is_empty() { "" } else { "\n" });
        out.write_all(line.as_bytes())
    }
}

impl Target {
    /// The address and the bytes of an instruction in hex or as text. Text is tried first, since a mnemonic such as
    /// `fadd` is also hex.
    pub(crate) fn read_item(&self, line: &str) -> Result<Option<(u64, Vec<u8>)>, String> {
        let (mut codec, line) = (LineCodec::new(self), &plain_blanks(line.into()));
        let not_text = match codec.encode(line, 0) {
            Ok(None) => None,
            Ok(found) => return Ok(found),
            Err(not_text) => Some(not_text),
        };
        let item = line.rsplit(": ").next().unwrap_or(line).trim();
        let looks_like_hex = item.starts_with(|c: char| c.is_ascii_digit())
            || item.chars().all(|c| c.is_ascii_hexdigit());
        codec.bytes(line).map_err(|not_hex| not_text.filter(|_| !looks_like_hex).unwrap_or(not_hex))
    }

    /// Gives the bytes in a line of hex.
    #[cfg(feature = "playground")]
    pub(crate) fn hex_reader(&self) -> impl Fn(&str) -> Result<Vec<u8>, String> {
        let codec = LineCodec::new(self);
        move |line| Ok(codec.bytes(line)?.map_or(Vec::new(), |(_, bytes)| bytes))
    }
}
