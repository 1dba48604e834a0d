//! `isaloom explain`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::options::{SyntaxArgs, TargetArgs};
use super::output::Output;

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
    let (address, code) = target
        .read_item(&line)
        .map_err(anyhow::Error::msg)?
        .context("expected an instruction, as hex or text")?;
    let mut out = Output::open(args.output.as_deref(), &args.target.inputs(&[]))?;
    let (sheet, known) =
        target.explain_in_colour(&code, address, args.syntax.get(), out.wants_colour());
    out.write_all(sheet.as_bytes())?;
    out.finish().map(|()| if known { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
