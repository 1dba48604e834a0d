//! Writes bytes that are not code: as strings, zeros, words or bytes.

use std::fmt::Write as _;
use std::io::{self, Write};

use object::elf::{SHF_STRINGS, SHT_STRTAB};

use super::file::File;
use super::scope::Sieve;
use crate::assembler::elf::Encoding;

const ROW_BYTES: usize = 32;
/// The longest string that goes on one line. Longer ones are split.
const STRING_BYTES: usize = 1 << 16;

/// A string constant that holds only printable ASCII.
pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() + 2);
    text.push('"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            b'\n' => text.push_str("\\n"),
            _ => drop(write!(text, "\\{byte:03o}")),
        }
    }
    text + "\""
}

pub fn write(file: &File, index: usize, out: &mut Sieve<impl Write>) -> io::Result<()> {
    let part = &file.parts[index];
    let is_text = part.header.is(SHT_STRTAB) || part.header.has(SHF_STRINGS);
    let mut at = 0;
    loop {
        out.reach(index, Some(at))?;
        if let Some(labels) = part.labels.get(&at) {
            file.write_labels(index, at, labels, ["", ""], out)?;
        }
        if let Some((len, text)) = part.items.get(&at).filter(|(len, _)| *len > 0) {
            out.write_all(text.as_bytes())?;
            at += len;
            continue;
        }
        if at >= part.header.size {
            return Ok(());
        }
        let next_label = part.labels.range(at + 1..).next().map(|(&offset, _)| offset);
        let next_item = part.items.range(at + 1..).next().map(|(&offset, _)| offset);
        let end = next_label.into_iter().chain(next_item).fold(part.header.size, u64::min);
        match part.bytes.get(at as usize..end as usize) {
            None => writeln!(out, "\t.zero {}", end - at)?,
            Some(bytes) if is_text => write_strings(bytes, out)?,
            Some(bytes) => write_bytes(bytes, at.is_multiple_of(4), file.encoding, out)?,
        }
        at = end;
    }
}

fn write_strings(bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
    for string in bytes.split_inclusive(|&byte| byte == 0).flat_map(|s| s.chunks(STRING_BYTES)) {
        match string.strip_suffix(&[0]) {
            Some(string) => writeln!(out, "\t.asciz {}", quoted(string))?,
            None => writeln!(out, "\t.ascii {}", quoted(string))?,
        }
    }
    Ok(())
}

pub fn write_bytes(
    mut bytes: &[u8],
    aligned: bool,
    encoding: Encoding,
    out: &mut impl Write,
) -> io::Result<()> {
    while !bytes.is_empty() {
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        let len = if zeros == bytes.len() || zeros >= ROW_BYTES {
            let zeros = if zeros == bytes.len() { zeros } else { zeros & !3 };
            writeln!(out, "\t.zero {zeros}")?;
            zeros
        } else {
            let (directive, width) =
                if aligned && bytes.len() >= 4 { (".long", 4) } else { (".byte", 1) };
            let row =
                &bytes[..bytes.len().min(if width == 4 { ROW_BYTES } else { 16 }) / width * width];
            write!(out, "\t{directive}")?;
            for (count, item) in row.chunks(width).enumerate() {
                let comma = if count == 0 { "" } else { "," };
                write!(out, "{comma} 0x{:01$x}", encoding.read(item), width * 2)?;
            }
            writeln!(out)?;
            row.len()
        };
        bytes = &bytes[len..];
    }
    Ok(())
}
