//! `isaloom check`

use std::fmt::Write as _;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde::Serialize;

use super::objects::InputArgs;
use super::options::KernelArgs;
use super::output::{Output, map_file, report};
use super::routines::{Format, Job, ReportArgs, Subject, counted, readable, write_json};
use crate::analysis::Finding;

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 1 if there is a finding. Warnings leave it at 0, without --strict.

Examples:
  isaloom check edited.cubin
  isaloom check libfat.so -t gfx942 --kernel 'gemm*' --format json"
)]
pub struct Args {
    #[command(flatten)]
    report: ReportArgs,
    /// Exit with 1 for a warning too. Compiled code gets none, so one points to an edit
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Error,
    Warning,
}

#[derive(Serialize)]
struct Record<'a> {
    severity: Severity,
    #[serde(flatten)]
    finding: &'a Finding,
}

#[derive(Default)]
struct Tally {
    findings: usize,
    warnings: usize,
}

pub fn run(Args { report: args, strict }: Args) -> Result<ExitCode> {
    let bytes = map_file(&args.file)?;
    let mut out = Output::open(args.analysis.output.as_deref())?;
    let (status, tally) = find(&args.analysis.job(&args.file, &bytes), |subject, record| {
        if args.format == Format::Json {
            return write_json(&mut out, subject.target, &subject.routine.name(), record);
        }
        let label = if record.severity == Severity::Warning { "warning: " } else { "" };
        Ok(writeln!(out, "{label}{}", describe(subject, record.finding))?)
    })?;
    let counts = [(tally.findings, "finding"), (tally.warnings, "warning")].into_iter();
    let counts: Vec<_> =
        counts.filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun)).collect();
    if !counts.is_empty() && args.format == Format::Text {
        writeln!(out, "{}", counts.join(", "))?;
    }
    out.finish()?;
    let fails = tally.findings > 0 || strict && tally.warnings > 0;
    Ok(if fails { ExitCode::FAILURE } else { status })
}

/// For `asm --check`: reports what is wrong with the bytes that were to become `path`.
pub fn require_clean(input: InputArgs, path: &Path, bytes: &[u8]) -> Result<()> {
    let job = Job { input: &input, kernel: &KernelArgs::default(), jobs: 1, path, bytes };
    let (_, tally) = find(&job, |subject, record| {
        let label = if record.severity == Severity::Warning { "warning" } else { "error" };
        report(label, describe(subject, record.finding));
        Ok(())
    })?;
    if tally.findings > 0 {
        bail!("{}, so {} was not written", counted(tally.findings, "finding"), path.display());
    }
    Ok(())
}

/// Hands each finding and warning to `show`, and counts them.
fn find(
    job: &Job,
    mut show: impl FnMut(&Subject, Record) -> Result<()>,
) -> Result<(ExitCode, Tally)> {
    let (mut tally, mut unknown) = (Tally::default(), 0);
    let status = job.run(
        |analyzer, routine, kernel| analyzer.check(routine, kernel.map_or(&[], |k| &k.granted)),
        |subject, report| {
            tally.findings += report.findings.len();
            tally.warnings += report.warnings.len();
            unknown += report.unknown;
            let errors = report.findings.iter().map(|finding| (Severity::Error, finding));
            let warnings = report.warnings.iter().map(|finding| (Severity::Warning, finding));
            errors
                .chain(warnings)
                .try_for_each(|(severity, finding)| show(&subject, Record { severity, finding }))
        },
    )?;
    if unknown > 0 {
        let bytes = counted(unknown, "byte");
        report("warning", format_args!("{bytes} of unknown instructions could not be checked"));
    }
    Ok((status, tally))
}

fn describe(subject: &Subject, finding: &Finding) -> String {
    let (title, name) = (subject.title, readable(&subject.routine.name()));
    let mut text = format!("{title}: {} [{}]\n  function {name}\n", finding.message, finding.kind);
    let places = match (&finding.producer, finding.kind) {
        (Some(hit), "bad-branch") => vec![("branch", &finding.consumer), ("lands in", hit)],
        (Some(producer), _) => vec![("producer", producer), ("consumer", &finding.consumer)],
        (None, _) => vec![("at", &finding.consumer)],
    };
    for (role, place) in places {
        let _ = writeln!(text, "  {role:8} {:#8x}  {}", place.address, place.text);
    }
    text + "  fix: " + &finding.fix + "\n"
}
