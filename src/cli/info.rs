//! `info`: the entries of a file, and the kernels of each code object.

mod text;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use super::damage::Damage;
use super::input::open_binary;
use super::output::Output;
use super::progress;
use super::selection::Selection;
use crate::Kernel;
use crate::api::{Binary, Entry, EntryKind, Outline};
use crate::display::{demangle, write_json};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom info libfat.so
  isaloom info kernel.cubin --format json")]
pub struct Args {
    /// A code object, or a file that holds some
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// List only the entries, which is quick because no code object is decompressed
    #[arg(long)]
    brief: bool,
    /// What to write
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Serialize)]
struct Report<'a> {
    number: usize,
    kind: String,
    target: &'a str,
    features: &'a str,
    place: &'a str,
    offset: usize,
    size: u64,
    compression: Option<String>,
    error: Option<String>,
    #[serde(flatten)]
    code: Option<Code>,
}

#[derive(Serialize)]
struct Code {
    #[serde(flatten)]
    outline: Outline,
    kernels: Vec<NamedKernel>,
}

#[derive(Serialize)]
struct NamedKernel {
    #[serde(flatten)]
    kernel: Kernel,
    demangled: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let name = args.file.display().to_string();
    let file = open_binary(&args.file)?;
    let entries = args.selection.entries(&file).context(name.clone())?;
    let mut out = Output::open(args.output.as_deref(), std::slice::from_ref(&args.file))?;
    match args.format {
        Format::Text => text::write_summary(&mut out, &name, &file)?,
        Format::Json => start_json(&mut out, &name, &file)?,
    }
    let mut damage = Damage::default();
    let progress =
        progress::bar(entries.iter().map(|entry| entry.size), !args.brief && !out.is_terminal());
    for (index, entry) in entries.iter().enumerate() {
        let report = report(&file, entry, args.brief);
        match args.format {
            Format::Text => text::write_entry(&mut out, &report, args.brief)?,
            Format::Json => {
                writeln!(out, "{}", if index == 0 { "" } else { "," })?;
                write_json(&mut out, &report)?;
            }
        }
        if let Some(cause) = &report.error {
            out.flush()?;
            damage.report(&progress, format_args!("{name}: {entry}: {cause}"))?;
        }
        progress.inc(entry.size);
    }
    if args.format == Format::Json {
        writeln!(out, "\n]}}")?;
    }
    out.finish()?;
    Ok(damage.status())
}

/// Opens the JSON object, as far as its list of entries.
fn start_json(out: &mut impl Write, name: &str, file: &Binary) -> io::Result<()> {
    write!(out, "{{\"file\":")?;
    write_json(&mut *out, &name)?;
    write!(out, ",\"description\":")?;
    write_json(&mut *out, &file.description())?;
    write!(out, ",\"entries\":[")
}

fn report<'a>(file: &Binary, entry: &'a Entry, brief: bool) -> Report<'a> {
    let mut report = Report {
        number: entry.number,
        kind: entry.kind.to_string(),
        target: &entry.target,
        features: &entry.features,
        place: &entry.place,
        offset: entry.stored().start,
        size: entry.size,
        compression: entry.compression.map(|method| method.to_string()),
        error: entry.damage.as_ref().map(ToString::to_string),
        code: None,
    };
    if entry.kind == EntryKind::Code && !brief {
        report.error = read_code(file, entry, &mut report).err().map(|cause| cause.to_string());
    }
    report
}

fn read_code(file: &Binary, entry: &Entry, report: &mut Report) -> Result<()> {
    let (kind, bytes) = file.unpack(entry)?;
    (report.kind, report.size) = (kind.to_string(), bytes.len() as u64);
    if kind == EntryKind::Code {
        let object = file.code_object(entry, bytes);
        let code = report.code.insert(Code { outline: object.outline()?, kernels: Vec::new() });
        let name = |kernel: Kernel| NamedKernel { demangled: demangle(&kernel.name), kernel };
        code.kernels = object.kernels()?.into_iter().map(name).collect();
    }
    Ok(())
}
