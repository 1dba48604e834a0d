//! Colours a finished listing, so that the plain path pays nothing for it.

use super::layout::Layout;
use crate::codec::mnemonic_span;

const NAME: &str = "\x1b[1;32m";
const MNEMONIC: &str = "\x1b[1m";
const REGISTER: &str = "\x1b[36m";
const NUMBER: &str = "\x1b[33m";
const QUIET: &str = "\x1b[2m";

pub fn paint(listing: &[u8], layout: Layout) -> Vec<u8> {
    // The reference tools' layouts are for scripts, and have no colour.
    if layout != Layout::Own && layout != Layout::OwnSass {
        return listing.to_vec();
    }
    let mut out = Vec::with_capacity(2 * listing.len());
    for line in listing.split_inclusive(|&byte| byte == b'\n') {
        let (line, end) = line.split_at(line.trim_ascii_end().len());
        let (code, comment) =
            line.split_at(memchr::memmem::find(line, b"//").unwrap_or(line.len()));
        if code.starts_with(b" ") {
            instruction(code, &mut out)
        } else {
            push(NAME, code, &mut out)
        }
        push(QUIET, comment, &mut out);
        out.extend(end);
    }
    out
}

fn push(style: &str, text: &[u8], out: &mut Vec<u8>) {
    if style.is_empty() || text.is_empty() {
        return out.extend(text);
    }
    out.extend([style.as_bytes(), text, b"\x1b[0m"].concat());
}

fn instruction(code: &[u8], out: &mut Vec<u8>) {
    let framing = code
        .iter()
        .position(|&byte| byte == b']')
        .filter(|_| code.trim_ascii_start().starts_with(b"["));
    let (framing, code) = code.split_at(framing.map_or(0, |end| end + 1));
    push(QUIET, framing, out);
    let start = mnemonic_span(code).start;
    let end = start + code[start..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
    operands(&code[..start], out);
    push(MNEMONIC, &code[start..end], out);
    operands(&code[end..], out);
}

fn operands(text: &[u8], out: &mut Vec<u8>) {
    let in_word =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte) || !byte.is_ascii();
    for token in text.chunk_by(|a, b| in_word(a) == in_word(b)) {
        let letters = token.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let style = match (letters, token.get(letters)) {
            _ if token.starts_with(b".L") => NAME,
            (0, Some(b'0'..=b'9')) => NUMBER,
            (1..=2, Some(b'0'..=b'9') | None) => REGISTER,
            _ => "",
        };
        push(style, token, out);
    }
}
