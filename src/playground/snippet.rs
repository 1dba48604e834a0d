//! Bare code at address 0, typed as instructions or pasted as hex.

use serde::Serialize;

use super::code::Code;
use super::report::{Report, Shown};
use super::{Build, Loaded, Result};
use crate::assembler::{Checks, LineCodec, Options, plain_blanks};
use crate::codec::{Syntax, Text};
use crate::family::{Disassembler, Target};
use crate::reference::hex_bytes;

/// Anything longer belongs in a file.
const MOST_BYTES: usize = 4 << 20;

#[derive(Serialize)]
pub struct Translation {
    /// The text of the other editor. Nothing if this one has errors.
    other: Option<String>,
    /// It is about the instructions, unless the hex has errors.
    report: Report,
}

/// The hex of some instructions, and their bytes.
pub fn assemble(
    target: &Target,
    loaded: &Loaded,
    text: &str,
    fix: bool,
) -> Result<(Translation, Option<Vec<u8>>)> {
    let mut checks = Checks::default();
    checks.fix = fix;
    // A finding is shown beside the bytes, where `asm` would give none.
    if !fix {
        checks.allow("all")?;
    }
    let prefix = if target.is_wave64() { ".wavefront_size 64\n" } else { "" };
    let source = format!("{prefix}{}", plain_blanks(text.into()));
    let options =
        Options { target: Some(target.clone()), raw_base: Some(0), checks, ..Options::default() };
    let (build, shown) =
        (Build::of(&source, loaded, options), Shown::new(&source, prefix.len()..source.len()));
    let mut report = Report::of(&build, &shown);
    let Some(bytes) = build.bytes else { return Ok((Translation { other: None, report }, None)) };
    require_short(&bytes)?;
    report.analyse(&Code::bare(target, &bytes)?, &build.placements, &shown);
    let mut starts: Vec<usize> =
        listing(target, &bytes).1.iter().map(|&(offset, _)| offset as usize).collect();
    starts.retain(|start| start % target.framing().bundle_len() == 0);
    starts.push(bytes.len());
    let lines: Vec<String> =
        starts.windows(2).map(|pair| hex_bytes(&bytes[pair[0]..pair[1]])).collect();
    Ok((Translation { other: Some(lines.join("\n")), report }, Some(bytes)))
}

/// The instructions in some hex, and its bytes.
pub fn disassemble(target: &Target, hex: &str) -> Result<(Translation, Option<Vec<u8>>)> {
    let hex = &plain_blanks(hex.into());
    let (codec, shown) = (LineCodec::new(target), Shown::new(hex, 0..hex.len()));
    let (mut report, mut bytes, mut start, mut is_hex) = (Report::default(), Vec::new(), 0, true);
    for line in hex.split('\n') {
        match codec.bytes(line) {
            Ok(found) => bytes.extend(found.into_iter().flat_map(|(_, bytes)| bytes)),
            Err(message) => {
                report.add_error(&message, Some((&shown, start..start)));
                is_hex = false;
            }
        }
        start += line.len() + 1;
    }
    if !is_hex {
        return Ok((Translation { other: None, report }, None));
    }
    require_short(&bytes)?;
    let (text, instructions) = listing(target, &bytes);
    report.built = true;
    report.analyse(&Code::bare(target, &bytes)?, &instructions, &Shown::new(&text, 0..text.len()));
    Ok((Translation { other: Some(text), report }, Some(bytes)))
}

fn require_short(bytes: &[u8]) -> Result<()> {
    match bytes.len() {
        ..=MOST_BYTES => Ok(()),
        len => Err(format!("this code has {len} bytes, and the limit here is {MOST_BYTES}")),
    }
}

/// A line for each instruction, and each one's offset and place in that text.
fn listing(target: &Target, bytes: &[u8]) -> (String, Vec<(u64, usize)>) {
    let (mut disassembler, mut text) = (Disassembler::new(target, Syntax::Exact), Text::default());
    let (mut offset, mut instructions) = (0, Vec::new());
    while offset < bytes.len() {
        text.push(if offset == 0 { "" } else { "\n" });
        instructions.push((offset as u64, text.len()));
        let step = disassembler.print(bytes, offset, 0, &mut text);
        text.push(if step.known { target.framing().terminator } else { "" });
        offset += step.len;
    }
    (text.as_str().into(), instructions)
}
