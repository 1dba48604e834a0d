//! The text form of `info`.

use std::io::{self, Write};

use super::{Code, NamedKernel, Report};
use crate::api::{Binary, EntryKind};
use crate::cli::selection;
use crate::display::{counted, printable};

pub fn write_summary(out: &mut impl Write, name: &str, file: &Binary) -> io::Result<()> {
    write!(out, "{}: {}", printable(name), file.description())?;
    if !file.is_bare() {
        let code = file.entries().iter().filter(|entry| entry.kind == EntryKind::Code);
        write!(out, " with {}", counted(code.clone().count() as u64, "code object"))?;
        let targets = selection::targets(code);
        if !targets.is_empty() {
            write!(out, " for {}", targets.join(", "))?;
        }
    }
    writeln!(out)
}

pub(super) fn write_entry(out: &mut impl Write, report: &Report, brief: bool) -> io::Result<()> {
    let what = format!("{}{} {}", report.target, report.features, report.kind);
    write!(
        out,
        "{}{}: {}, {}",
        if brief { "" } else { "\n" },
        report.number,
        what.trim(),
        counted(report.size, "byte")
    )?;
    if let Some(method) = &report.compression {
        write!(out, ", {method}")?;
    }
    if !report.place.is_empty() {
        write!(out, ", in {}", report.place)?;
    }
    writeln!(out, "{}", if report.error.is_some() { " (damaged)" } else { "" })?;
    let Some(Code { outline: code, kernels }) = &report.code else { return Ok(()) };
    let size = code.sections.iter().map(|section| section.size as u64).sum();
    let state = if code.relocatable { ", relocatable" } else { "" };
    writeln!(
        out,
        "  {}{state}, {} of code, {}",
        code.format,
        counted(size, "byte"),
        counted(code.functions as u64, "function")
    )?;
    if kernels.is_empty() {
        for section in &code.sections {
            writeln!(
                out,
                "  section {} at {:#x}, {}",
                printable(&section.name),
                section.address,
                counted(section.size as u64, "byte")
            )?;
        }
    }
    kernels.iter().try_for_each(|kernel| write_kernel(out, kernel))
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
        write!(out, "    argument at {}, {}", argument.offset, counted(argument.size, "byte"))?;
        for detail in [&argument.kind, &argument.type_name, &argument.name].into_iter().flatten() {
            write!(out, ", {}", printable(detail))?;
        }
        writeln!(out)?;
    }
    match hidden.first() {
        Some(first) => writeln!(
            out,
            "    {} from {}",
            counted(hidden.len() as u64, "hidden argument"),
            first.offset
        ),
        None => Ok(()),
    }
}
