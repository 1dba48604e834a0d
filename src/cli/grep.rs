//! `isaloom grep`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, anyhow};
use regex::RegexBuilder;

use super::Usage;
use super::objects::{Object, Objects};
use super::options::SyntaxArgs;
use super::output::{Output, report};
use super::routines::{AnalysisArgs, Format};
use crate::{Error, ErrorKind, ListingOptions};

#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if nothing matches, and 2 if a file cannot be read.

Examples:
  isaloom grep '^HGMMA' libfat.so
  isaloom grep 'scratch_(load|store)' *.co --format json")]
pub struct Args {
    /// Matched against an instruction's text, without its control code
    regex: String,
    /// Any containers of machine code, or with --raw, bare code
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    analysis: AnalysisArgs,
    #[command(flatten)]
    syntax: SyntaxArgs,
    /// Let letters match in either case
    #[arg(short, long)]
    ignore_case: bool,
    /// What to write
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let regex = RegexBuilder::new(&args.regex).case_insensitive(args.ignore_case).build();
    let (regex, any) =
        (regex.map_err(|cause| anyhow!(Usage(cause.to_string())))?, AtomicBool::new(false));
    let matches = |text: &str| {
        let is_match = regex.is_match(text);
        if is_match {
            any.store(true, Relaxed);
        }
        is_match
    };
    let only = |name: &str| args.analysis.kernel.matches(name);
    let options = ListingOptions {
        syntax: args.syntax.get(),
        json: args.format == Format::Json,
        only: args.analysis.kernel.is_given().then_some(&only),
        matching: Some(&matches),
        jobs: args.analysis.jobs.get(),
        ..ListingOptions::default()
    };
    let is_unwritable = |error: &Error| error.kind() == ErrorKind::Output;
    let mut out =
        args.analysis.open_output(&args.files.iter().map(PathBuf::as_path).collect::<Vec<_>>())?;
    let mut is_whole = true;
    for path in &args.files {
        match search_file(&args, path, options, &mut out) {
            Ok(status) => is_whole &= status == ExitCode::SUCCESS,
            Err(error)
                if error.is::<Usage>() || error.downcast_ref().is_some_and(is_unwritable) =>
            {
                return Err(error);
            }
            Err(error) => {
                report("error", format_args!("{error:#}"));
                is_whole = false;
            }
        }
    }
    out.finish()?;
    Ok(ExitCode::from(if is_whole { u8::from(!any.load(Relaxed)) } else { 2 }))
}

fn search_file(
    args: &Args,
    path: &Path,
    options: ListingOptions,
    out: &mut Output,
) -> Result<ExitCode> {
    let objects = Objects::open(&args.analysis.input, path, &args.analysis.kernel)?;
    objects.for_each(&objects.progress(!out.is_terminal()), |Object { ref title, number, code }| {
        code.write_listing(&ListingOptions { title, number, ..options }, out)?;
        Ok(())
    })
}
