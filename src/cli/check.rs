//! `isaloom check`

use std::fmt::Write as _;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::objects::InputArgs;
use super::options::KernelArgs;
use super::output::{Output, map_file, report};
use super::routines::{AnalysisArgs, Format, Job, Subject, counted, readable, write_json};
use crate::analysis::Finding;

#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if anything is found.

Examples:
  isaloom check edited.cubin
  isaloom check libfat.so -t gfx942 --kernel 'gemm*' --format json")]
pub struct Args {
    /// Any container of machine code, or with --raw, bare code
    file: PathBuf,
    #[command(flatten)]
    analysis: AnalysisArgs,
    /// What to write
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let bytes = map_file(&args.file)?;
    let mut out = Output::open(args.analysis.output.as_deref())?;
    let (status, found) =
        find(&args.analysis.job(&args.file, &bytes), |subject, finding| match args.format {
            Format::Json => write_json(&mut out, subject.target, &subject.routine.name(), finding),
            Format::Text => Ok(writeln!(out, "{}", describe(subject, finding))?),
        })?;
    if found > 0 && args.format == Format::Text {
        writeln!(out, "{}", counted(found, "finding"))?;
    }
    out.finish()?;
    Ok(if found > 0 { ExitCode::FAILURE } else { status })
}

/// For `asm --check`: reports what is wrong with the bytes that were to become `path`.
pub fn require_clean(input: InputArgs, path: &Path, bytes: &[u8]) -> Result<()> {
    let job = Job { input: &input, kernel: &KernelArgs::default(), jobs: 1, path, bytes };
    let (_, found) = find(&job, |subject, finding| {
        report("error", describe(subject, finding));
        Ok(())
    })?;
    if found > 0 {
        bail!("{}, so {} was not written", counted(found, "finding"), path.display());
    }
    Ok(())
}

/// Hands each finding to `show`, and counts them.
fn find(
    job: &Job,
    mut show: impl FnMut(&Subject, &Finding) -> Result<()>,
) -> Result<(ExitCode, usize)> {
    let (mut found, mut unknown) = (0, 0);
    let status = job.run(
        |analyzer, routine, kernel| analyzer.check(routine, kernel.map_or(&[], |k| &k.granted)),
        |subject, report| {
            (found, unknown) = (found + report.findings.len(), unknown + report.unknown);
            report.findings.iter().try_for_each(|finding| show(&subject, finding))
        },
    )?;
    if unknown > 0 {
        let bytes = counted(unknown, "byte");
        report("warning", format_args!("{bytes} of unknown instructions could not be checked"));
    }
    Ok((status, found))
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
