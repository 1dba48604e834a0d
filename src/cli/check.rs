//! `isaloom check`

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::routines::{Format, ReportArgs, write_json};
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

pub fn run(Args { report: args, strict }: Args) -> Result<ExitCode> {
    let job = args.analysis.job(&args.file)?;
    let mut out = args.analysis.open_output(&[&args.file])?;
    let (mut errors, mut warnings) = (0, 0);
    let mut show = |title: &str, target: &str, finding: &Finding| {
        let (count, label) = match finding.severity {
            Severity::Error => (&mut errors, ""),
            Severity::Warning => (&mut warnings, "warning: "),
        };
        *count += 1;
        match args.format {
            Format::Json => write_json(&mut out, target, &finding.function, finding),
            Format::Text => Ok(writeln!(out, "{label}{}", describe(title, finding))?),
        }
    };
    let status = job.run(Function::check, |title, function, findings| {
        findings.iter().try_for_each(|finding| show(title, function.target().name(), finding))
    })?;
    let skipped = job.objects.skipped().into_iter().map(|(_, entry)| entry);
    let unknown = skipped.filter(|entry| entry.kind == EntryKind::Code).map(|entry| &*entry.target);
    for target in unknown.collect::<BTreeSet<_>>() {
        show(&job.objects.name, target, &Finding::unknown_target(target))?;
    }
    let counts = [(errors, "finding"), (warnings, "warning")].into_iter();
    let counts: Vec<_> =
        counts.filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun)).collect();
    if !counts.is_empty() && args.format == Format::Text {
        writeln!(out, "{}", counts.join(", "))?;
    }
    out.finish()?;
    let fails = errors > 0 || strict && warnings > 0;
    Ok(if fails { ExitCode::FAILURE } else { status })
}

/// `title` names the file, and the entry if it has several. It must be safe to print.
fn describe(title: &str, finding: &Finding) -> String {
    let mut text = format!("{title}: {} [{}]\n", finding.message, finding.kind);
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
