//! Reads the operands of a directive: names, strings and punctuation.

use std::borrow::Cow;

use super::diagnostic::{Outcome, Problem};
use crate::spec::tables::is_word_byte;

pub struct Cursor<'t> {
    rest: &'t str,
}

pub fn is_name_byte(byte: u8) -> bool {
    is_word_byte(byte) || matches!(byte, b'.' | b'$' | 0x80..)
}

/// Splits off the leading run of bytes that a name may hold.
pub fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|&byte| is_name_byte(byte)).count())
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Cursor<'t> {
        Cursor { rest: text.trim_ascii() }
    }

    pub fn rest(&self) -> &'t str {
        self.rest
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// Takes `len` bytes, and passes the blanks after them.
    pub fn take(&mut self, len: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest.trim_ascii_start();
        taken
    }

    pub fn take_rest(&mut self) -> &'t str {
        self.take(self.rest.len())
    }

    pub fn eat(&mut self, mark: char) -> bool {
        let found = self.rest.starts_with(mark);
        if found {
            self.take(mark.len_utf8());
        }
        found
    }

    pub fn expected(&self, what: &str) -> Problem {
        let word = self.rest.split([' ', '\t', ',']).next().unwrap_or(self.rest);
        Problem::at(word, format!("expected {what}"))
    }

    pub fn expect(&mut self, mark: char) -> Outcome {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    /// Reads one or more items with commas between them.
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Outcome) -> Outcome {
        item(self)?;
        while self.eat(',') {
            item(self)?;
        }
        Ok(())
    }

    pub fn finish(&self) -> Outcome {
        if self.is_empty() {
            return Ok(());
        }
        Err(Problem::at(self.rest, "unexpected text after the operands"))
    }

    pub fn word(&mut self, what: &str) -> Outcome<&'t str> {
        match split_word(self.rest).0.len() {
            0 => Err(self.expected(what)),
            len => Ok(self.take(len)),
        }
    }

    /// A symbol's name, bare or in quotes. Itanium sources may end it with `#`.
    pub fn name(&mut self) -> Outcome<Cow<'t, str>> {
        if self.rest.starts_with('"') {
            return self.text().map(Cow::Owned);
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(self.expected("a name"));
        }
        let name = self.word("a name")?;
        self.eat('#');
        Ok(Cow::Borrowed(name))
    }

    /// A string that has to be text, such as a path.
    pub fn text(&mut self) -> Outcome<String> {
        let place = self.rest;
        String::from_utf8(self.string()?).map_err(|_| Problem::at(place, "this is not UTF-8"))
    }

    /// A string in quotes, with C's escapes.
    pub fn string(&mut self) -> Outcome<Vec<u8>> {
        self.string_with(false)
    }

    /// The same. With `quotes_marks`, a backslash may stand before any punctuation mark.
    pub fn string_with(&mut self, quotes_marks: bool) -> Outcome<Vec<u8>> {
        let source = self.rest.as_bytes();
        if source.first() != Some(&b'"') {
            return Err(self.expected("a string in quotes"));
        }
        let (mut bytes, mut at) = (Vec::new(), 1);
        loop {
            let (byte, len) = match source[at..] {
                [] => return Err(Problem::at(self.rest, "this string is never closed")),
                [b'"', ..] => break,
                [0xef, 0xbf, 0xbd, ..] => {
                    let message = "this string is not UTF-8; write other bytes as `\\xe9`";
                    return Err(Problem::at(self.rest, message));
                }
                [b'\\', mark, ..] if quotes_marks && mark.is_ascii_punctuation() => (mark, 2),
                [b'\\', ..] => escape(&source[at..])
                    .ok_or_else(|| Problem::at(&self.rest[at..=at], "unknown escape"))?,
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            at += len;
        }
        self.take(at + 1);
        Ok(bytes)
    }
}

/// The value and length of the escape that `source` starts with.
pub fn escape(source: &[u8]) -> Option<(u8, usize)> {
    let number = |start: usize, most: usize, radix: u32| {
        let digits =
            source[start..].iter().take(most).map_while(|&b| char::from(b).to_digit(radix));
        let (value, len) = digits.fold((0, 0), |(value, len), d| (value * radix + d, len + 1));
        Some((u8::try_from(value).ok().filter(|_| len > 0)?, start + len))
    };
    let byte = match *source.get(1)? {
        b'0'..=b'7' => return number(1, 3, 8),
        // GNU as takes 8 and 9 for octal digits too.
        b'8' | b'9' => {
            let digits = source[1..].iter().take(3).take_while(|byte| byte.is_ascii_digit());
            let add = |(value, _): (u8, usize), digit: &u8| (value << 3).wrapping_add(digit - b'0');
            return Some(digits.fold((0, 1), |sum, digit| (add(sum, digit), sum.1 + 1)));
        }
        b'x' | b'X' => return number(2, 2, 16),
        b'a' => 7,
        b'b' => 8,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 11,
        b'f' => 12,
        b'r' => b'\r',
        byte @ (b'\\' | b'"' | b'\'') => byte,
        _ => return None,
    };
    Some((byte, 2))
}
