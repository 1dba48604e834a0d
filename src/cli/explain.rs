//! `isaloom explain`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};

use super::options::{SyntaxArgs, TargetArgs};
use super::output::Output;
use crate::assembler::{LineCodec, plain_blanks};
use crate::family::Target;
use crate::reference::explain;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom explain -t gfx942 0102047e
  isaloom explain -t sm_90a 'LDTRAM.AB R0, a[UR4+0x10]'")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    syntax: SyntaxArgs,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// An instruction as hex or text. It may start with its address, as `0x1a2: `
    #[arg(value_name = "HEX-OR-TEXT", required = true)]
    words: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let target = args.target.required()?;
    let line = args.words.join(" ");
    let (address, code) =
        bytes_of(&target, &line)?.context("expected an instruction, as hex or text")?;
    let mut out = Output::open(args.output.as_deref(), &args.target.inputs(&[]))?;
    let (sheet, known) = explain(&target, &code, address, args.syntax.get(), out.wants_colour());
    out.write_all(sheet.as_bytes())?;
    out.finish().map(|()| if known { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Text is tried first, since a mnemonic such as `fadd` is also hex.
fn bytes_of(target: &Target, line: &str) -> Result<Option<(u64, Vec<u8>)>> {
    let (mut codec, line) = (LineCodec::new(target), &plain_blanks(line.into()));
    let not_text = match codec.encode(line, 0) {
        Ok(None) => None,
        Ok(found) => return Ok(found),
        Err(not_text) => Some(not_text),
    };
    let item = line.rsplit(": ").next().unwrap_or(line).trim();
    let looks_like_hex = item.starts_with(|c: char| c.is_ascii_digit())
        || item.chars().all(|c| c.is_ascii_hexdigit());
    let either = |not_hex| anyhow!(not_text.filter(|_| !looks_like_hex).unwrap_or(not_hex));
    codec.bytes(line).map_err(either)
}
