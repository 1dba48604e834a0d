//! Names that stand for registers: `in0`, `loc0` and `out0`, rotating arrays, and `name = r32`.
//!
//! They depend on earlier lines, which the encoder never sees, so they are replaced in the text.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::assembler::cursor::{Cursor, is_name_byte, split_word};
use crate::assembler::diagnostic::{Outcome, Problem};
use crate::assembler::{Assembler, Format};
use crate::codec::mnemonic_span;
use crate::family::itanium::Frame;

const FIRST_STACKED: u64 = 32;

/// The bits of the processor status register that `ssm` and its kin can reach.
#[rustfmt::skip]
const STATUS_BITS: [(&str, u32); 16] = [
    ("be", 1), ("up", 2), ("ac", 3), ("mfl", 4), ("mfh", 5), ("ic", 13), ("i", 14), ("pk", 15),
    ("dt", 17), ("dfl", 18), ("dfh", 19), ("sp", 20), ("pp", 21), ("di", 22), ("si", 23), ("db", 24),
];

/// Consecutive registers of one file.
#[derive(Clone, Copy)]
struct Array {
    file: char,
    first: u64,
    len: u64,
}

#[derive(Default)]
pub struct Names {
    frame: Frame,
    aliases: FxHashMap<Box<str>, Box<str>>,
    arrays: FxHashMap<Box<str>, Array>,
}

fn numbered(word: &str, prefix: &str) -> Option<u64> {
    let (start, digits) = word.split_at_checked(prefix.len())?;
    digits.parse().ok().filter(|_| start.eq_ignore_ascii_case(prefix))
}

/// Whether a word is spelled as a register, even as one that does not exist.
pub fn is_register(word: &str) -> bool {
    ["r", "f", "p", "b", "ar", "cr", "ret", "farg", "fret"]
        .iter()
        .any(|file| numbered(word, file).is_some())
        || ["gp", "sp", "tp", "rp", "ip", "pr", "psr"]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(word))
        || word.split_once('.').is_some_and(|(file, _)| ["ar", "cr", "pr", "psr"].contains(&file))
}

impl Names {
    /// What `word` stands for, if it is one of these names.
    fn meaning(&self, word: &str) -> Outcome<Option<String>> {
        if let Some(register) = self.aliases.get(word) {
            return Ok(Some(register.to_string()));
        }
        if let Some(name) = word.strip_prefix("psr.") {
            return Ok(STATUS_BITS
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, bit)| (1 << bit).to_string()));
        }
        let Frame { inputs, locals, outputs, .. } = self.frame;
        for (prefix, first, len) in
            [("in", 0, inputs), ("loc", inputs, locals), ("out", inputs + locals, outputs)]
        {
            // With a leading zero, or past any frame, it is a symbol.
            let is_plain =
                |index: &u64| *index < 96 && word.len() == prefix.len() + index.to_string().len();
            match numbered(word, prefix).filter(is_plain) {
                Some(index) if index < len => {
                    return Ok(Some(format!("r{}", FIRST_STACKED + first + index)));
                }
                Some(_) => {
                    let message = format!(
                        "the frame has {len} `{prefix}` registers; `alloc` with four sizes, or `.regstk`, sets that"
                    );
                    return Err(Problem::at(word, message));
                }
                None => {}
            }
        }
        Ok(None)
    }
}

impl Assembler<'_> {
    /// An instruction as the encoder knows it.
    pub(super) fn respell<'t>(&mut self, text: &'t str) -> Outcome<Cow<'t, str>> {
        let alloc = Frame::split_alloc(text);
        if let Some((_, sizes)) = alloc {
            let operands = &mut Cursor::new(sizes);
            self.set_frame(operands)?;
            operands.finish()?;
        }
        let head = alloc.map_or(text, |(head, _)| head);
        // In a source from `dis`, every name is a symbol of the file, whatever it looks like.
        let mut respelled =
            if self.format == Format::Described { head.into() } else { self.replace_names(head)? };
        // The encoder takes three sizes that stand for an `alloc`'s four.
        if alloc.is_some() {
            respelled.to_mut().push_str(&self.bundler.names.frame.operands());
        }
        Ok(respelled)
    }

    /// `INPUTS, LOCALS, OUTPUTS, ROTATING`
    pub(super) fn set_frame(&mut self, operands: &mut Cursor) -> Outcome {
        let (place, mut sizes) = (operands.rest(), [0; 4]);
        for (index, size) in sizes.iter_mut().enumerate() {
            if index > 0 {
                operands.expect(',')?;
            }
            *size = self.count(operands)?;
        }
        self.bundler.names.frame = Frame::new(sizes).map_err(|why| Problem::at(place, why))?;
        Ok(())
    }

    pub(super) fn replace_names<'t>(&mut self, text: &'t str) -> Outcome<Cow<'t, str>> {
        let mnemonic = mnemonic_span(text.as_bytes()).start;
        let (mut replaced, mut copied, mut at) = (String::new(), 0, 0);
        while let Some(skipped) = text[at..].bytes().position(is_name_byte) {
            let start = at + skipped;
            let (word, after) = split_word(&text[start..]);
            at = start + word.len();
            // `name#` and `"name"` are symbols, and `@name` is an operator.
            if start == mnemonic || after.starts_with(['#', '"']) || text[..start].ends_with('@') {
                continue;
            }
            let operands = &mut Cursor::new(&text[start..]);
            if let Some(register) = self.named_register(operands)? {
                replaced.extend([&text[copied..start], &register]);
                at = text.trim_ascii_end().len() - operands.rest().len();
                copied = at;
            }
        }
        Ok(if copied == 0 { text.into() } else { (replaced + &text[copied..]).into() })
    }

    /// Reads a name, with its index if it is an array's, and gives what it stands for.
    fn named_register(&mut self, operands: &mut Cursor) -> Outcome<Option<String>> {
        let word = operands.take(split_word(operands.rest()).0.len());
        let Some(&Array { file, first, len }) = self.bundler.names.arrays.get(word) else {
            return self.bundler.names.meaning(word);
        };
        let mut index = 0;
        if operands.eat('[') {
            index = self.count(operands)?;
            operands.expect(']')?;
        }
        if index >= len {
            return Err(Problem::at(word, format!("`{word}` has {len} registers")));
        }
        Ok(Some(format!("{file}{}", first + index)))
    }

    /// Runs `name = value` if the value is a register. Returns whether it is.
    pub(in crate::assembler) fn alias_register(
        &mut self,
        name: &str,
        operands: &mut Cursor,
    ) -> Outcome<bool> {
        let value = operands.rest();
        let ahead = &mut Cursor::new(value);
        let register = self.named_register(ahead)?.or_else(|| Some(value.to_owned()));
        let Some(register) = register.filter(|register| ahead.is_empty() && is_register(register))
        else {
            self.bundler.names.aliases.remove(name);
            if value.split(|c: char| c.is_ascii() && !is_name_byte(c as u8)).any(|word| word == ".")
            {
                self.close_bundle()?;
            }
            return Ok(false);
        };
        operands.take_rest();
        self.bundler.names.aliases.insert(name.into(), register.into());
        Ok(true)
    }

    /// `.rotr NAME[COUNT], ...` and its kin divide a file's rotating registers among names.
    pub(super) fn name_rotating(&mut self, file: char, operands: &mut Cursor) -> Outcome {
        let (mut first, end) = match file {
            'r' => (FIRST_STACKED, FIRST_STACKED + self.bundler.names.frame.rotating),
            'f' => (32, 128),
            _ => (16, 64),
        };
        self.bundler.names.arrays.retain(|_, array| array.file != file);
        operands.list(|operands| {
            let name = operands.word("a name")?;
            operands.expect('[')?;
            let len = self.count(operands)?;
            operands.expect(']')?;
            if len > end - first {
                return Err(Problem::at(
                    name,
                    format!("only {} rotating registers are left", end - first),
                ));
            }
            self.bundler.names.arrays.insert(name.into(), Array { file, first, len });
            first += len;
            Ok(())
        })
    }
}
