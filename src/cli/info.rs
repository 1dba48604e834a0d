//! `info`: the entries of a file, and the kernels of each code object.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use super::output::{self, Output};
use super::progress;
use super::selection::{self, Selection};
use crate::container::{self, CodeObject, Container, Entry, EntryKind, Kernel, printable};
use crate::reference::write_json;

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
    format: String,
    relocatable: bool,
    sections: Vec<Section>,
    functions: usize,
    kernels: Vec<NamedKernel>,
}

#[derive(Serialize)]
struct Section {
    name: String,
    address: u64,
    size: usize,
}

#[derive(Serialize)]
struct NamedKernel {
    #[serde(flatten)]
    kernel: Kernel,
    demangled: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let name = args.file.display().to_string();
    let bytes = output::map_file(&args.file)?;
    let file = Container::parse(&bytes).context(name.clone())?;
    let entries = args.selection.entries(&file).context(name.clone())?;
    let mut out = Output::open(args.output.as_deref())?;
    match args.format {
        Format::Text => write_summary(&mut out, &name, &file)?,
        Format::Json => start_json(&mut out, &name, &file)?,
    }
    let mut status = ExitCode::SUCCESS;
    let progress =
        progress::bar(entries.iter().map(|entry| entry.size), !args.brief && !out.is_terminal());
    for (index, entry) in entries.iter().enumerate() {
        let report = report(&file, entry, args.brief);
        match args.format {
            Format::Text => write_text(&mut out, &report, args.brief)?,
            Format::Json => {
                writeln!(out, "{}", if index == 0 { "" } else { "," })?;
                write_json(&mut out, &report)?;
            }
        }
        if let Some(cause) = &report.error {
            out.flush()?;
            progress.suspend(|| output::report("error", format_args!("{name}: {entry}: {cause}")));
            status = ExitCode::FAILURE;
        }
        progress.inc(entry.size);
    }
    if args.format == Format::Json {
        writeln!(out, "\n]}}")?;
    }
    out.finish()?;
    Ok(status)
}

/// Opens the JSON object, as far as its list of entries.
fn start_json(out: &mut impl Write, name: &str, file: &Container) -> io::Result<()> {
    write!(out, "{{\"file\":")?;
    write_json(&mut *out, &name)?;
    write!(out, ",\"description\":")?;
    write_json(&mut *out, &file.description())?;
    write!(out, ",\"entries\":[")
}

fn report<'a>(file: &Container, entry: &'a Entry, brief: bool) -> Report<'a> {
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

fn read_code(file: &Container, entry: &Entry, report: &mut Report) -> container::Result<()> {
    let bytes = file.load(entry)?;
    report.size = bytes.len() as u64;
    // A compressed bundle's list does not say which of its entries are bitcode.
    if let Some(kind) = container::intermediate(&bytes) {
        report.kind = kind.to_string();
        return Ok(());
    }
    let object = CodeObject::parse(&bytes)?;
    let sections = object.sections.iter().map(|section| Section {
        name: section.name.to_string(),
        address: section.address,
        size: section.bytes.len(),
    });
    let code = report.code.insert(Code {
        format: object.format.to_string(),
        relocatable: object.relocatable,
        sections: sections.collect(),
        functions: object.sections.iter().map(|section| section.functions.len()).sum(),
        kernels: Vec::new(),
    });
    let name =
        |kernel: Kernel| NamedKernel { demangled: container::demangle(&kernel.name), kernel };
    code.kernels = object.kernels()?.into_iter().map(name).collect();
    Ok(())
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn write_summary(out: &mut impl Write, name: &str, file: &Container) -> io::Result<()> {
    write!(out, "{}: {}", printable(name), file.description())?;
    if !file.is_bare() {
        let code = file.entries().iter().filter(|entry| entry.kind == EntryKind::Code);
        write!(out, " with {}", count(code.clone().count() as u64, "code object"))?;
        let targets = selection::targets(code);
        if !targets.is_empty() {
            write!(out, " for {}", targets.join(", "))?;
        }
    }
    writeln!(out)
}

fn write_text(out: &mut impl Write, report: &Report, brief: bool) -> io::Result<()> {
    let what = format!("{}{} {}", report.target, report.features, report.kind);
    write!(
        out,
        "{}{}: {}, {}",
        if brief { "" } else { "\n" },
        report.number,
        what.trim(),
        count(report.size, "byte")
    )?;
    if let Some(method) = &report.compression {
        write!(out, ", {method}")?;
    }
    if !report.place.is_empty() {
        write!(out, ", in {}", report.place)?;
    }
    writeln!(out, "{}", if report.error.is_some() { " (damaged)" } else { "" })?;
    let Some(code) = &report.code else { return Ok(()) };
    let size = code.sections.iter().map(|section| section.size as u64).sum();
    let state = if code.relocatable { ", relocatable" } else { "" };
    writeln!(
        out,
        "  {}{state}, {} of code, {}",
        code.format,
        count(size, "byte"),
        count(code.functions as u64, "function")
    )?;
    if code.kernels.is_empty() {
        for section in &code.sections {
            writeln!(
                out,
                "  section {} at {:#x}, {}",
                printable(&section.name),
                section.address,
                count(section.size as u64, "byte")
            )?;
        }
    }
    code.kernels.iter().try_for_each(|kernel| write_kernel(out, kernel))
}

fn write_kernel(
    out: &mut impl Write,
    NamedKernel { kernel, demangled }: &NamedKernel,
) -> io::Result<()> {
    writeln!(out, "  kernel {}", printable(demangled.as_ref().unwrap_or(&kernel.name)))?;
    if demangled.is_some() {
        writeln!(out, "    symbol {}", printable(&kernel.name))?;
    }
    let is_amd = kernel.scalar_registers.is_some();
    let (registers, shared, wave) =
        if is_amd { ("VGPRs", "LDS", "wave") } else { ("registers", "shared", "warp") };
    let facts = [
        ("code", Some(kernel.code_size)),
        (registers, kernel.registers),
        ("AGPRs", kernel.accumulation_registers.filter(|&count| count > 0)),
        ("SGPRs", kernel.scalar_registers),
        ("spilled", kernel.spilled_registers.filter(|&count| count > 0)),
        (shared, Some(kernel.shared_memory)),
        (
            if kernel.dynamic_stack { "scratch at least" } else { "scratch" },
            Some(kernel.scratch_memory),
        ),
        (wave, Some(kernel.wave_size.into())),
        ("threads at most", kernel.max_threads),
        ("argument bytes", Some(kernel.argument_size)),
    ];
    let facts: Vec<_> =
        facts.iter().filter_map(|(name, value)| Some(format!("{name} {}", (*value)?))).collect();
    writeln!(out, "    {}", facts.join(", "))?;
    let is_hidden =
        |kind: &Option<String>| kind.as_ref().is_some_and(|kind| kind.starts_with("hidden_"));
    let (hidden, given): (Vec<_>, Vec<_>) =
        kernel.arguments.iter().partition(|argument| is_hidden(&argument.kind));
    for argument in given {
        write!(out, "    argument at {}, {}", argument.offset, count(argument.size, "byte"))?;
        for detail in [&argument.kind, &argument.type_name, &argument.name].into_iter().flatten() {
            write!(out, ", {}", printable(detail))?;
        }
        writeln!(out)?;
    }
    match hidden.first() {
        Some(first) => writeln!(
            out,
            "    {} from {}",
            count(hidden.len() as u64, "hidden argument"),
            first.offset
        ),
        None => Ok(()),
    }
}
