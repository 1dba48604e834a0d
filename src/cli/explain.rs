//! `isaloom explain`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};

use super::items::{split_item, without_block_comments};
use super::options::{SyntaxArgs, TargetArgs};
use super::output::Output;
use crate::family::{Encoder, Target, hex};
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
    let (address, item) =
        split_item(&line, target.family()).context("expected an instruction, as hex or text")?;
    let code = bytes_of(&target, item, address)?;
    let mut out = Output::open(args.output.as_deref())?;
    let (sheet, known) = explain(&target, &code, address, args.syntax.get(), out.wants_colour());
    out.write_all(sheet.as_bytes())?;
    out.finish().map(|()| if known { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Text is tried first, since a mnemonic such as `fadd` is also hex.
fn bytes_of(target: &Target, item: &str, address: u64) -> Result<Vec<u8>> {
    let mut code = Vec::new();
    let Err(not_text) =
        Encoder::new(target).encode_all(without_block_comments(item).trim(), address, &mut code)
    else {
        return Ok(code);
    };
    let looks_like_hex = item.starts_with(|c: char| c.is_ascii_digit())
        || item.chars().all(|c| c.is_ascii_hexdigit());
    hex::parse(item, target.family())
        .map_err(|not_hex| anyhow!(if looks_like_hex { not_hex } else { not_text.message }))
}
