//! `isaloom dis`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;

use super::Usage;
use super::items::warn_unknown;
use super::objects::{Object, Objects};
use super::options::{JobsArgs, KernelArgs, SyntaxArgs};
use super::output::{Output, report};
use crate::{ErrorKind, Filter, ListingOptions, Syntax};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom dis kernel.cubin
  isaloom dis libfat.so -t gfx942 --kernel 'saxpy*'
  isaloom dis --raw -t g13 shader.bin
  isaloom dis kernel.co --format source -o kernel.s")]
pub struct Args {
    #[command(flatten)]
    input: super::objects::InputArgs,
    /// Any container of machine code, or with --raw, bare code
    file: PathBuf,
    #[command(flatten)]
    kernel: KernelArgs,
    #[command(flatten)]
    syntax: SyntaxArgs,
    /// What to write
    #[arg(long, value_enum, default_value = "listing")]
    format: Format,
    /// Add a column of the registers that are live at each instruction
    #[arg(long)]
    live: bool,
    /// Show source lines, if the code was built with `nvcc -lineinfo` or `clang -g`
    #[arg(long, value_enum, value_name = "OF", num_args = 0..=1, require_equals = true, default_missing_value = "source")]
    lines: Option<Lines>,
    #[command(flatten)]
    jobs: JobsArgs,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// For reading
    Listing,
    /// Complete input for `asm`
    Source,
    /// A line of JSON for each instruction
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Lines {
    /// The files that it was compiled from
    Source,
    /// The PTX that a cubin holds
    Ptx,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if (args.live || args.lines.is_some()) && args.format == Format::Source {
        bail!(Usage("--live and --lines are for the listing and JSON formats".into()));
    }
    let objects = Objects::open(&args.input, &args.file, &args.kernel)?;
    let mut out = Output::open(args.output.as_deref(), &args.input.target.inputs(&[&args.file]))?;
    if args.format == Format::Source {
        return source(&args, &objects, out);
    }
    let bar = objects.progress(!out.is_terminal());
    let only = |name: &str| args.kernel.matches(name);
    let progress = |bytes: usize| bar.inc(bytes as u64);
    let options = ListingOptions {
        syntax: args.syntax.get(),
        json: args.format == Format::Json,
        colour: out.wants_colour(),
        live: args.live,
        lines: args.lines.map(|lines| match lines {
            Lines::Source => crate::Lines::Source,
            Lines::Ptx => crate::Lines::Ptx,
        }),
        only: args.kernel.is_given().then_some(&only),
        jobs: args.jobs.get(),
        progress: Some(&progress),
        ..ListingOptions::default()
    };
    let (mut listed, mut unknown) = (0, 0);
    let status = objects.for_each(&bar, |Object { ref title, number, code }| {
        let done = code.write_listing(&ListingOptions { title, number, ..options }, &mut out)?;
        done.warning.inspect(|warning| report("warning", warning));
        (listed, unknown) = (listed + done.bytes, unknown + done.unknown);
        Ok(())
    })?;
    bar.finish_and_clear();
    if listed == 0 {
        args.kernel.require_match(&args.file)?;
        report("warning", format_args!("{} holds no code", args.file.display()));
    }
    out.finish()?;
    warn_unknown(unknown);
    Ok(status)
}

fn source(args: &Args, objects: &Objects, mut out: Output) -> Result<ExitCode> {
    if args.syntax.get() == Syntax::Vendor {
        bail!(Usage("a source holds a file exactly, so it does not take --syntax vendor".into()));
    }
    let has = |object: &Object, is_named: Filter| {
        let functions = object.code.functions().unwrap_or_default();
        functions.iter().any(|function| function.has_symbol() && is_named(function.name()))
    };
    // A whole name means that function alone, though it may be part of others'.
    let (is_exact, is_match) =
        (|name: &str| args.kernel.names_exactly(name), |name: &str| args.kernel.matches(name));
    let (mut count, mut exact) = (objects.count(), 0);
    if args.kernel.is_given() {
        count = 0;
        objects.for_each(&ProgressBar::hidden(), |object| {
            count += usize::from(has(&object, &is_match));
            exact += usize::from(has(&object, &is_exact));
            Ok(())
        })?;
    }
    let (count, is_chosen): (_, Filter) =
        if exact > 0 { (exact, &is_exact) } else { (count, &is_match) };
    match count {
        0 => args.kernel.require_match(&args.file)?,
        1 => {}
        _ => bail!(
            "{}: a source describes one code object, and {count} are selected; choose one with -t and -k, or use `extract`",
            args.file.display()
        ),
    }
    if args.kernel.is_given() && !args.file.is_file() {
        bail!(Usage("the source of some kernels refers to its file for the rest, so that must be a regular file".into()));
    }
    let (path, mut unknown) = (std::path::absolute(&args.file)?, 0);
    let path = path.to_string_lossy();
    let status = objects.for_each(&ProgressBar::hidden(), |object| {
        if args.kernel.is_given() && !has(&object, is_chosen) {
            return Ok(());
        }
        let size = object.code.bytes().len() as u64;
        let _spinner = super::progress::spinner("writing source", size, !out.is_terminal());
        let only = args.kernel.is_given().then_some((is_chosen, &*path));
        unknown += match object.code.write_source(only, &mut out) {
            Err(error) if error.kind() == ErrorKind::Request => bail!(Usage(error.to_string())),
            written => written.context(object.title)?,
        };
        Ok(())
    })?;
    out.finish()?;
    warn_unknown(unknown);
    Ok(status)
}
