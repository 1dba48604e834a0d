//! `isaloom dis`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;

use super::binary::Binary;
use super::items::warn_unknown;
use super::margins::{MarginArgs, Margins};
use super::objects::{Object, Objects};
use super::options::{JobsArgs, KernelArgs, SyntaxArgs};
use super::output::Output;
use crate::analysis::Analyzer;
use crate::assembler::{Layout, Scope, write_source};
use crate::codec::Syntax;
use crate::container::Function;
use crate::listing::{Lister, Options, Subject};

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
    #[command(flatten)]
    margins: MarginArgs,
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

pub fn run(args: Args) -> Result<ExitCode> {
    if args.margins.is_given() && args.format == Format::Source {
        bail!(super::Usage("--live and --lines are for the listing and JSON formats".into()));
    }
    let bytes = Binary::open(&args.file)?;
    let objects = Objects::open(&args.input, &args.file, &bytes)?.selecting(&args.kernel);
    let mut out = Output::open(args.output.as_deref(), &args.input.target.inputs(&[&args.file]))?;
    if args.format == Format::Source {
        return source(&args, &objects, out);
    }
    let bar = objects.progress(!out.is_terminal());
    let only = |function: &Function| args.kernel.matches(&function.name);
    let progress = |bytes: usize| bar.inc(bytes as u64);
    let options = Options {
        colour: out.wants_colour(),
        only: args.kernel.is_given().then_some(&only),
        progress: Some(&progress),
        ..Options::default()
    };
    let mut margins = Margins::new(&args.margins, &args.kernel, args.syntax.get(), args.jobs.get());
    let (mut listers, mut analyzers) = (BTreeMap::new(), BTreeMap::new());
    let (mut listed, mut unknown) = (0, 0);
    let status = objects.for_each(&bar, |object: Object| {
        let lister = listers
            .entry(object.target.name())
            .or_insert_with(|| Lister::new(object.target, args.syntax.get(), args.jobs.get()));
        let notes = margins.notes(&object)?;
        let (above, beside) = (notes.above(), notes.beside());
        let options = Options {
            above: above.as_ref().map(|above| above as _),
            beside: beside.as_ref().map(|beside| beside as _),
            ..options
        };
        let is_own = args.format == Format::Listing && args.syntax.get() == Syntax::Exact;
        let remarks = object.parsed.filter(|_| is_own).map(|parsed| {
            analyzers
                .entry(object.target.name())
                .or_insert_with(|| Analyzer::new(object.target))
                .remarks(parsed, &only)
        });
        let remarks = remarks.unwrap_or_default();
        let subject = Subject {
            title: object.title,
            format: object.format,
            sections: object.sections,
            symbols: object.symbols,
            remarks: &remarks,
        };
        let members = notes.members();
        let options = match args.format {
            Format::Json => {
                let beside = members.as_ref().map(|members| members as _);
                Options { records: Some(object.number), beside, ..options }
            }
            _ => options,
        };
        let totals =
            lister.write(&subject, options, &mut out).context("cannot write the output")?;
        (listed, unknown) = (listed + totals.listed, unknown + totals.unknown);
        Ok(())
    })?;
    bar.finish_and_clear();
    if listed == 0 {
        args.kernel.require_match(&args.file)?;
        super::output::report("warning", format_args!("{} holds no code", args.file.display()));
    }
    out.finish()?;
    warn_unknown(unknown);
    Ok(status)
}

fn source(args: &Args, objects: &Objects, mut out: Output) -> Result<ExitCode> {
    if args.syntax.get() == Syntax::Vendor {
        bail!(super::Usage(
            "a source holds a file exactly, so it does not take --syntax vendor".into()
        ));
    }
    let has = |object: &Object, is_named: &dyn Fn(&str) -> bool| {
        object
            .sections
            .iter()
            .flat_map(|section| &section.functions)
            .any(|function| is_named(&function.name))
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
    let (count, is_chosen): (_, &dyn Fn(&str) -> bool) =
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
        bail!(super::Usage("the source of some kernels refers to its file for the rest, so that must be a regular file".into()));
    }
    let (path, mut unknown) = (std::path::absolute(&args.file)?, 0);
    let path = path.to_string_lossy();
    let status = objects.for_each(&ProgressBar::hidden(), |object| {
        let scope = match args.kernel.is_given() {
            true if !has(&object, is_chosen) => return Ok(()),
            true => Scope::Only(is_chosen, &path),
            false => Scope::UNEDITED,
        };
        let size = object.bytes.len() as u64;
        let _spinner = super::progress::spinner("writing source", size, !out.is_terminal());
        let layout =
            object.parsed.map_or(Layout::Raw { base: args.input.base.unwrap_or(0) }, Layout::of);
        if args.kernel.is_given() && !matches!(layout, Layout::Elf) {
            bail!(super::Usage(
                "only the source of an ELF file can hold some functions alone".into()
            ));
        }
        unknown += write_source(object.bytes, object.target, layout, scope, &mut out)
            .context(object.title)?;
        Ok(())
    })?;
    out.finish()?;
    warn_unknown(unknown);
    Ok(status)
}
