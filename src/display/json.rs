//! JSON that is safe to send to a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::is_printable;

/// JSON itself escapes only the first 32 control characters, and a terminal obeys some of the others.
struct Printable;

impl Formatter for Printable {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.bytes().all(|byte| byte <= b'~') {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| match is_printable(c) {
            true => write!(out, "{c}"),
            false => write!(out, "\\u{:04x}", u32::from(c)),
        })
    }
}

/// Writes `value` without line breaks.
pub fn write_json(out: impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, Printable))?)
}
