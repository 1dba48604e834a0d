//! `isaloom decode` and `isaloom encode`: one item in, one line out.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::options::{SyntaxArgs, TargetArgs, parse_address};
use super::output::{Output, report};
use crate::codec::Text;
use crate::family::{Disassembler, Encoder, Family, hex};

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
    let target = args.items.target.required()?;
    let mut disassembler = Disassembler::new(&target, args.syntax.get());
    let mut unknown = 0;
    let status = args.items.convert(target.family(), |item, address, out| {
        unknown += disassembler.print_all(&hex::parse(item, target.family())?, address, out);
        Ok(())
    })?;
    warn_unknown(unknown);
    Ok(status)
}

pub fn encode(args: EncodeArgs) -> Result<ExitCode> {
    let target = args.items.target.required()?;
    let mut encoder = Encoder::new(&target);
    let mut bytes = Vec::new();
    args.items.convert(target.family(), |item, address, out| {
        bytes.clear();
        encoder
            .encode_all(without_block_comments(item).trim(), address, &mut bytes)
            .map_err(|error| error.message)?;
        out.push_hex_bytes(&bytes);
        Ok(())
    })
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
    fn convert(
        &self,
        family: Family,
        mut convert: impl FnMut(&str, u64, &mut Text) -> Result<(), String>,
    ) -> Result<ExitCode> {
        let mut out = Output::open(self.output.as_deref())?;
        let (mut line, mut status) = (Text::default(), ExitCode::SUCCESS);
        let mut answer = |item: &str, out: &mut Output| {
            let Some((address, item)) = split_item(item, family) else { return Ok(()) };
            line.clear();
            let result = if item.contains('\0') {
                Err("this is binary or UTF-16; input must be UTF-8 text".into())
            } else {
                convert(item, address, &mut line)
            };
            if let Err(reason) = result {
                line.clear();
                write!(line, "error: {reason}");
                status = ExitCode::FAILURE;
            }
            line.push("\n");
            out.write_all(line.as_bytes())
        };
        self.items.iter().try_for_each(|item| answer(item, &mut out))?;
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
                    .try_for_each(|item| answer(item, &mut out))?,
            }
        }
        out.finish().map(|()| status)
    }
}

/// An item's address and content, without comments. Nothing if it has no content.
pub fn split_item(line: &str, family: Family) -> Option<(u64, &str)> {
    let line = line.trim_start_matches('\u{feff}').trim();
    // In SASS and Itanium text, `;` ends an instruction or a group, and starts no comment.
    let markers = if matches!(family, Family::Nvidia | Family::Itanium) {
        &["//", "#"][..]
    } else {
        &["//", "#", ";"]
    };
    let content = markers
        .iter()
        .fold(line, |line, marker| line.split(marker).next().unwrap_or(line))
        .trim_end();
    let has_code = !without_block_comments(content).trim().is_empty() || content.contains("0x");
    if content.starts_with(';') || !has_code {
        return None;
    }
    let addressed = content
        .split_once(':')
        .filter(|(address, _)| address.starts_with("0x") || address.starts_with("0X"));
    let addressed = addressed
        .and_then(|(address, rest)| Some((parse_address(address).ok()?, rest.trim_start())));
    let listed = || {
        let (address, rest) = content.strip_prefix("/*")?.split_once("*/")?;
        Some((u64::from_str_radix(address, 16).ok()?, rest.trim_start()))
    };
    Some(addressed.or_else(listed).unwrap_or((0, content)))
}

pub fn without_block_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = text.split_once("/*")
        && let Some((_, after)) = rest.split_once("*/")
    {
        kept.extend([before, " "]);
        text = after;
    }
    kept + text
}
