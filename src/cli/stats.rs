//! `isaloom stats`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::output::report;
use super::routines::{Format, ReportArgs, write_json};
use crate::display::{counted, readable};
use crate::{Function, LoopCost, Occupancy, Stats};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom stats libfat.so -t sm_90a --kernel 'gemm*'
  isaloom stats kernel.cubin --block 128 --shared 32768
  isaloom stats kernel.co --format json")]
pub struct Args {
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    launch: LaunchArgs,
}

// What occupancy depends on besides the kernel. A doc comment would replace the command's summary.
#[derive(clap::Args)]
pub struct LaunchArgs {
    /// The threads in a block, for occupancy [default: the kernel's own bound, or 256]
    #[arg(long, value_name = "THREADS", value_parser = clap::value_parser!(u64).range(1..=1024))]
    block: Option<u64>,
    /// Dynamic shared memory for each block, for occupancy
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u64,
}

impl LaunchArgs {
    pub fn occupancy(&self, function: &Function) -> Option<Occupancy> {
        function.kernel()?.occupancy(function.target(), self.block, self.shared)
    }
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    stats: Stats,
    declared_registers: Option<u64>,
    spilled_registers: Option<u64>,
    occupancy: Option<Occupancy>,
}

/// The functions of one code object.
#[derive(Default)]
struct Table {
    heading: String,
    rows: Vec<(Row, String)>,
}

pub fn run(Args { report: args, launch }: Args) -> Result<ExitCode> {
    let job = args.analysis.job(&args.file)?;
    let mut out = args.analysis.open_output(&[&args.file])?;
    let (mut table, mut unknown) = (Table::default(), 0);
    let status = job.run(
        |function| (function.stats(), launch.occupancy(function)),
        |title, function, (stats, occupancy)| {
            let (stats, kernel, target) = (stats?, function.kernel(), function.target().name());
            unknown += stats.unknown as u64;
            let row = Row {
                stats,
                occupancy,
                declared_registers: kernel.and_then(|kernel| kernel.registers),
                spilled_registers: kernel.and_then(|kernel| kernel.spilled_registers),
            };
            if args.format == Format::Json {
                return write_json(&mut out, target, function.name(), row);
            }
            let heading = format!("{title}: {target}");
            if heading != table.heading {
                if !table.rows.is_empty() {
                    table.write(&mut out)?;
                    writeln!(out)?;
                }
                table = Table { heading, rows: Vec::new() };
            }
            table.rows.push((row, readable(function.name())));
            Ok(())
        },
    )?;
    table.write(&mut out)?;
    out.finish()?;
    if unknown > 0 {
        let bytes = counted(unknown, "byte");
        report("warning", format_args!("{bytes} of unknown instructions count only toward size"));
    }
    Ok(status)
}

impl Row {
    /// Each cell's heading and value, and whether its column is shown even if it is all zeros.
    fn cells(&self) -> Vec<(String, Option<u64>, bool)> {
        let stats = &self.stats;
        let cell = |name: &str, value: usize, always| (name.into(), Some(value as u64), always);
        let mut cells =
            vec![cell("bytes", stats.size, true), cell("instrs", stats.instructions, true)];
        cells.extend(stats.mix.iter().map(|&(kind, count)| cell(kind, count, false)));
        let peaks = stats.peak_live.iter();
        cells.extend(peaks.map(|(file, peak)| cell(&format!("live-{file}"), *peak, false)));
        cells.extend([
            ("declared".into(), self.declared_registers, false),
            ("spills".into(), self.spilled_registers.or(Some(stats.marked_spills as u64)), true),
            cell("scratch", stats.scratch_accesses, false),
            cell("loops", stats.loops, true),
            cell("depth", stats.loop_depth as usize, true),
        ]);
        cells
    }
}

impl Table {
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let rows: Vec<_> = self.rows.iter().map(|(row, _)| row.cells()).collect();
        let Some(first) = rows.first() else { return Ok(()) };
        let width = |(column, (heading, _, always)): (usize, &(String, _, bool))| {
            let most = rows.iter().filter_map(|row| row[column].1).max().unwrap_or(0);
            (*always || most > 0).then(|| (column, heading.len().max(most.to_string().len())))
        };
        let columns: Vec<(usize, usize)> = first.iter().enumerate().filter_map(width).collect();
        writeln!(out, "{}", self.heading)?;
        for &(column, width) in &columns {
            write!(out, "{:>width$}  ", first[column].0)?;
        }
        writeln!(out, "function")?;
        for (row, (whole, name)) in rows.iter().zip(&self.rows) {
            for &(column, width) in &columns {
                match row[column].1 {
                    Some(value) => write!(out, "{value:width$}  ")?,
                    None => write!(out, "{:>width$}  ", "-")?,
                }
            }
            writeln!(out, "{name}")?;
            whole.occupancy.iter().try_for_each(|occupancy| write_occupancy(occupancy, out))?;
            whole.stats.loop_costs.iter().try_for_each(|cost| write_loop(cost, out))?;
        }
        Ok(())
    }
}

fn write_occupancy(occupancy: &Occupancy, out: &mut impl Write) -> io::Result<()> {
    let Occupancy { waves, most_waves, threads, limit, .. } = occupancy;
    let blocks = counted(occupancy.blocks, "block");
    write!(out, "  occupancy: {waves} of {most_waves} waves, {blocks} of {threads} threads")?;
    if waves < most_waves || *limit != "waves" {
        write!(
            out,
            ", limited by {}",
            if *limit == "waves" { "the size of a block" } else { limit }
        )?;
    }
    let fewer = |&(what, less): &(&str, u64)| {
        format!("{less} fewer {}{what}", if what == "shared memory" { "bytes of " } else { "" })
    };
    let fewer: Vec<String> = occupancy.to_raise.iter().map(fewer).collect();
    if !fewer.is_empty() {
        write!(out, "; {} would raise it", fewer.join(" and "))?;
    }
    writeln!(out)
}

fn write_loop(cost: &LoopCost, out: &mut impl Write) -> io::Result<()> {
    let mix: Vec<String> = cost.mix.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    let indent = 2 * cost.depth.min(8) as usize;
    write!(
        out,
        "{:indent$}loop at {:#x}: {} ({})",
        "",
        cost.address,
        counted(cost.instructions as u64, "instruction"),
        mix.join(", ")
    )?;
    let figures = [
        (Some(cost.spills as u64).filter(|&count| count > 0), "spill"),
        (cost.issue_cycles, "issue cycle"),
        (cost.bank_conflicts, "bank conflict"),
    ];
    for (count, noun) in figures {
        count.iter().try_for_each(|&count| write!(out, ", {}", counted(count, noun)))?;
    }
    writeln!(out)
}
