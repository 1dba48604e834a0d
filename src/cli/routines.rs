//! What the analysis commands share: their options, and running an analysis on each function.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use super::objects::{InputArgs, Objects};
use super::options::{JobsArgs, KernelArgs};
use super::output::{Output, report};
use crate::{Function, threads};

/// Results wait to be written until about this many bytes of code are done.
const BATCH: usize = 1 << 20;

#[derive(clap::Args)]
pub struct AnalysisArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub kernel: KernelArgs,
    #[command(flatten)]
    pub jobs: JobsArgs,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For reading
    Text,
    /// One JSON object on each line
    Json,
}

// The arguments of a command that reports on one file. A doc comment would replace that command's summary.
#[derive(clap::Args)]
pub struct ReportArgs {
    /// Any container of machine code, or with --raw, bare code
    pub file: PathBuf,
    #[command(flatten)]
    pub analysis: AnalysisArgs,
    /// What to write
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
}

/// One file to analyse.
pub struct Job<'a> {
    pub objects: Objects<'a>,
    jobs: usize,
    path: &'a Path,
}

impl AnalysisArgs {
    /// Opens the output of a command that reads these files.
    pub fn open_output(&self, files: &[&Path]) -> Result<Output> {
        Output::open(self.output.as_deref(), &self.input.target.inputs(files))
    }

    pub fn job<'a>(&'a self, path: &'a Path) -> Result<Job<'a>> {
        let objects = Objects::open(&self.input, path, &self.kernel)?;
        Ok(Job { objects, jobs: self.jobs.get(), path })
    }
}

impl Job<'_> {
    /// Analyses each routine, and hands the results to `consume` in the file's order, after their object's title.
    pub fn run<T: Send>(
        &self,
        analyse: impl Fn(&Function) -> T + Sync,
        mut consume: impl FnMut(&str, &Function, T) -> Result<()>,
    ) -> Result<ExitCode> {
        let mut any = false;
        let status = self.run_if_any(analyse, |title, function, result| {
            any = true;
            consume(title, function, result)
        })?;
        if !any {
            self.objects.kernel.require_match(self.path)?;
            report("warning", format_args!("{} holds no code", self.path.display()));
        }
        Ok(status)
    }

    /// The same, without complaint if nothing is selected.
    pub fn run_if_any<T: Send>(
        &self,
        analyse: impl Fn(&Function) -> T + Sync,
        mut consume: impl FnMut(&str, &Function, T) -> Result<()>,
    ) -> Result<ExitCode> {
        let (bar, most) = (self.objects.progress(true), BATCH.saturating_mul(self.jobs));
        let status = self.objects.for_each(&bar, |object| {
            let title = &object.title;
            if let Err(error) = object.code.require_metadata() {
                report("warning", format_args!("{title}: no register counts are known: {error}"));
            }
            let (routines, mut size) = (self.objects.kernel.routines(&object.code)?, 0);
            for batch in routines.split_inclusive(|routine| {
                size = if size >= most { 0 } else { size } + routine.code().len();
                size >= most
            }) {
                let mut results = batch.iter().zip(threads::each(self.jobs, batch, &analyse));
                bar.suspend(|| {
                    results.try_for_each(|(routine, result)| consume(title, routine, result))
                })?;
            }
            Ok(())
        })?;
        bar.finish_and_clear();
        // `diff` goes on to another file.
        self.objects.free_caches();
        Ok(status)
    }
}

/// Writes a line of JSON: the function's target and name, and then the fields of `body`.
pub fn write_json(
    out: &mut Output,
    target: &str,
    function: &str,
    body: impl Serialize,
) -> Result<()> {
    #[derive(Serialize)]
    struct Record<'a, Body> {
        target: &'a str,
        function: &'a str,
        #[serde(flatten)]
        body: Body,
    }
    let mut line = Vec::new();
    crate::display::write_json(&mut line, &Record { target, function, body })?;
    line.push(b'\n');
    out.write_all(&line).context("cannot write the output")
}
