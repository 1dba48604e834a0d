//! `isaloom decode` and `isaloom encode`: one item in, one line out.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::input::STANDARD;
use super::options::{SyntaxArgs, TargetArgs};
use super::output::{Output, report};
use crate::api::{Direction, Translator};

const MAX_LINE: u64 = 1 << 20;

#[derive(clap::Args)]
struct Items {
    #[command(flatten)]
    target: TargetArgs,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Each may start with its address, as `0x1a2: ` [default: the lines of standard input]
    #[arg(value_name = "ITEM")]
    items: Vec<String>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom decode -t gfx942 0102047e
  isaloom decode -t gfx942 'D10B0300 00020703'
  isaloom decode -t sm_90a --syntax vendor '0x00000a00ff017b82 0x000fe20000000800'")]
pub struct DecodeArgs {
    #[command(flatten)]
    items: Items,
    #[command(flatten)]
    syntax: SyntaxArgs,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom encode -t gfx942 'v_add_f32 v0, v1, v2'
  isaloom encode -t sm_90a '0x100: BRA 0x40'")]
pub struct EncodeArgs {
    #[command(flatten)]
    items: Items,
    // Both syntaxes are always read; the option is taken so that scripts can pass it everywhere.
    #[arg(long, hide = true, value_parser = ["exact", "vendor"])]
    syntax: Option<String>,
}

pub fn decode(args: DecodeArgs) -> Result<ExitCode> {
    args.items.convert(Direction::Decode(args.syntax.get()))
}

pub fn encode(args: EncodeArgs) -> Result<ExitCode> {
    args.items.convert(Direction::Encode)
}

pub fn warn_unknown(bytes: usize) {
    match bytes {
        0 => {}
        1 => report("warning", "1 byte is no known instruction, and is shown as data"),
        _ => report(
            "warning",
            format_args!("{bytes} bytes are no known instruction, and are shown as data"),
        ),
    }
}

impl Items {
    fn convert(&self, direction: Direction) -> Result<ExitCode> {
        let target = self.target.required()?;
        let mut inputs = self.target.inputs(&[]);
        inputs.extend(self.items.is_empty().then(|| STANDARD.into()));
        let mut out = Output::open(self.output.as_deref(), &inputs)?;
        let mut translator = Translator::new(&target, direction);
        for item in self.items.iter().flat_map(|item| item.lines()) {
            translator.push(item, &mut out)?;
        }
        let (mut input, mut bytes) = (BufReader::new(io::stdin()), Vec::new());
        for number in (1..).take_while(|_| self.items.is_empty()) {
            // A program that feeds us line by line waits for each answer.
            if input.buffer().is_empty() {
                out.flush()?;
            }
            bytes.clear();
            match input
                .by_ref()
                .take(MAX_LINE + 1)
                .read_until(b'\n', &mut bytes)
                .context("cannot read standard input")?
            {
                0 => break,
                len if len as u64 > MAX_LINE => {
                    bail!("line {number} of standard input is longer than the limit of 1 MiB")
                }
                _ => (String::from_utf8_lossy(&bytes).split_terminator('\r'))
                    .try_for_each(|item| translator.push(item, &mut out))?,
            }
        }
        let tally = translator.finish(&mut out)?;
        out.finish()?;
        warn_unknown(tally.unknown);
        Ok(if tally.errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
