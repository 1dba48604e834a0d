//! `isaloom check`

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::routines::{Format, Job, ReportArgs, write_json};
use crate::api::EntryKind;
use crate::display::{counted, readable};
use crate::{Finding, Function, Severity};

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

/// Where a finding is.
struct Site<'a> {
    /// The file, and the entry if it has several. It is safe to print.
    title: &'a str,
    target: &'a str,
}

#[derive(Default)]
struct Tally {
    findings: u64,
    warnings: u64,
}

pub fn run(Args { report: args, strict }: Args) -> Result<ExitCode> {
    let job = args.analysis.job(&args.file)?;
    let mut out = args.analysis.open_output(&[&args.file])?;
    let (status, tally) = find(&job, |site, finding| {
        if args.format == Format::Json {
            return write_json(&mut out, site.target, &finding.function, finding);
        }
        let label = if finding.severity == Severity::Warning { "warning: " } else { "" };
        Ok(writeln!(out, "{label}{}", describe(site, finding))?)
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

/// Hands each finding and warning to `show`, and counts them.
fn find(
    job: &Job,
    mut show: impl FnMut(&Site, &Finding) -> Result<()>,
) -> Result<(ExitCode, Tally)> {
    let mut tally = Tally::default();
    let mut count = |site: &Site, finding: &Finding| {
        match finding.severity {
            Severity::Error => tally.findings += 1,
            Severity::Warning => tally.warnings += 1,
        }
        show(site, finding)
    };
    let status = job.run(Function::check, |title, function, findings| {
        let site = Site { title, target: function.target().name() };
        findings.iter().try_for_each(|finding| count(&site, finding))
    })?;
    let skipped = job.objects.skipped().into_iter().map(|(_, entry)| entry);
    let unknown = skipped.filter(|entry| entry.kind == EntryKind::Code).map(|entry| &*entry.target);
    for target in unknown.collect::<BTreeSet<_>>() {
        count(&Site { title: &job.objects.name, target }, &Finding::unknown_target(target))?;
    }
    Ok((status, tally))
}

fn describe(site: &Site, finding: &Finding) -> String {
    let mut text = format!("{}: {} [{}]\n", site.title, finding.message, finding.kind);
    if !finding.function.is_empty() {
        let _ = writeln!(text, "  function {}", readable(&finding.function));
    }
    let places = match (&finding.other, &finding.place, finding.kind) {
        (Some(hit), Some(branch), "bad-branch") => vec![("branch", branch), ("lands in", hit)],
        (Some(producer), Some(consumer), _) => vec![("producer", producer), ("consumer", consumer)],
        (_, consumer, _) => consumer.iter().map(|place| ("at", place)).collect(),
    };
    for (role, place) in places {
        let _ = writeln!(text, "  {role:8} {:#8x}  {}", place.address, place.text);
    }
    text + "  fix: " + &finding.fix + "\n"
}
