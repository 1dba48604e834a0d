//! Bare code at address 0, typed as instructions or pasted as hex.

use serde::Serialize;

use super::report::{Report, Shown};
use super::{Build, Loaded, Result, message};
use crate::api::plain_blanks;
use crate::{Assembler, CodeObject, Syntax, Target};

/// Anything longer belongs in a file.
const MOST_BYTES: usize = 4 << 20;

#[derive(Serialize)]
pub struct Translation {
    /// The text of the other editor. Nothing if this one has errors.
    other: Option<String>,
    /// It is about the instructions, unless the hex has errors.
    report: Report,
}

/// The hex of some instructions, and their code.
pub fn assemble(
    target: &Target,
    loaded: &Loaded,
    text: &str,
    fix: bool,
) -> Result<(Translation, Option<CodeObject>)> {
    let assembler = Assembler::new().target(target.clone()).raw(0);
    // A finding is shown beside the bytes, where `asm` would give none.
    let assembler = if fix { assembler.fix() } else { assembler.allow("all").map_err(message)? };
    let prefix = if target.is_wave64() { ".wavefront_size 64\n" } else { "" };
    let source = format!("{prefix}{}", plain_blanks(text.into()));
    let (build, shown) =
        (Build::of(&source, loaded, &assembler), Shown::new(&source, prefix.len()..source.len()));
    let mut report = Report::of(&build, &shown);
    let Some(bytes) = build.bytes else { return Ok((Translation { other: None, report }, None)) };
    let code = short_code(target, &bytes)?;
    report.analyse(&code, &build.placements, &shown)?;
    let mut starts: Vec<usize> =
        listing(target, &bytes).1.iter().map(|&(offset, _)| offset as usize).collect();
    starts.retain(|start| start % target.framing().bundle_len() == 0);
    starts.push(bytes.len());
    let lines: Vec<String> =
        starts.windows(2).map(|pair| hex::encode(&bytes[pair[0]..pair[1]])).collect();
    Ok((Translation { other: Some(lines.join("\n")), report }, Some(code)))
}

/// The instructions in some hex, and its code.
pub fn disassemble(target: &Target, hex: &str) -> Result<(Translation, Option<CodeObject>)> {
    let hex = &plain_blanks(hex.into());
    let (read, shown) = (target.hex_reader(), Shown::new(hex, 0..hex.len()));
    let (mut report, mut bytes, mut start, mut is_hex) = (Report::default(), Vec::new(), 0, true);
    for line in hex.split('\n') {
        match read(line) {
            Ok(found) => bytes.extend(found),
            Err(message) => {
                report.add_error(message, &shown, start);
                is_hex = false;
            }
        }
        start += line.len() + 1;
    }
    if !is_hex {
        return Ok((Translation { other: None, report }, None));
    }
    let code = short_code(target, &bytes)?;
    let (text, instructions) = listing(target, &bytes);
    report.analyse(&code, &instructions, &Shown::new(&text, 0..text.len()))?;
    Ok((Translation { other: Some(text), report }, Some(code)))
}

fn short_code(target: &Target, bytes: &[u8]) -> Result<CodeObject> {
    match bytes.len() {
        ..=MOST_BYTES => target.bare_code(bytes.into(), 0).map_err(message),
        len => Err(format!("this code has {len} bytes, and the limit here is {MOST_BYTES}")),
    }
}

/// A line for each instruction, and each one's offset and place in that text.
fn listing(target: &Target, bytes: &[u8]) -> (String, Vec<(u64, usize)>) {
    let (mut decoder, mut text) = (target.decoder(Syntax::Exact), String::new());
    let (mut offset, mut instructions) = (0, Vec::new());
    while let Some((found, line)) = decoder.decode_with_text(bytes, offset, 0) {
        text += if offset == 0 { "" } else { "\n" };
        instructions.push((offset as u64, text.len()));
        text.extend([line, found.mnemonic().map_or("", |_| target.framing().terminator)]);
        offset += found.size();
    }
    (text, instructions)
}
