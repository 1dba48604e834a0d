//! Bytes that are no instruction, as a data directive and back.

use crate::codec::format::integer;
use crate::codec::{EncodeError, Place, Scope, Text};

const DIRECTIVES: [(&str, usize); 4] = [(".quad", 8), (".long", 4), (".short", 2), (".byte", 1)];

/// Prints the first `granule` bytes of `code`, or all if there are fewer, and returns how many.
pub fn print(code: &[u8], granule: usize, out: &mut Text) -> usize {
    let bytes = &code[..granule.min(code.len())];
    let (name, width) = DIRECTIVES
        .into_iter()
        .find(|(_, width)| bytes.len().is_multiple_of(*width))
        .unwrap_or(DIRECTIVES[3]);
    out.push(name);
    for (index, number) in bytes.chunks(width).enumerate() {
        out.push(if index == 0 { " 0x" } else { ", 0x" });
        number.iter().rev().for_each(|&byte| out.push_hex(byte.into(), 2, false));
    }
    bytes.len()
}

/// Appends the bytes of a directive such as [`print`] writes. Nothing if the text is not one.
pub fn encode(text: &str, scope: &dyn Scope, out: &mut Vec<u8>) -> Option<Result<(), EncodeError>> {
    let (name, list) = text.trim_start().split_once(char::is_whitespace)?;
    let (_, width) = DIRECTIVES.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    let fits =
        |value: i64| width == 8 || (-(1 << (8 * width - 1))..1 << (8 * width)).contains(&value);
    Some(list.split(',').map(str::trim).try_for_each(|item| {
        let term = scope.number(item, Place::Number).map(|term| (term.value, term.len));
        let number = term.or_else(|| integer(item.as_bytes()));
        let number = number.filter(|&(value, len)| len == item.len() && fits(value));
        let message = || format!("`{}` is not a number of {} bits", item.escape_debug(), 8 * width);
        let (value, _) =
            number.ok_or_else(|| EncodeError { message: message(), span: 0..text.len() })?;
        out.extend(&value.to_le_bytes()[..width]);
        Ok(())
    }))
}
