//! What the analysis commands share: their options, and running an analysis on each function.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use super::binary::Binary;
use super::objects::{InputArgs, Object, Objects};
use super::options::{JobsArgs, KernelArgs};
use super::output::{Output, report};
use crate::analysis::{Analyzer, Routine};
use crate::container::{Function, Kernel};
use crate::family::Target;
use crate::threads;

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

/// Analyses functions on several threads.
pub struct Workers<'t> {
    jobs: usize,
    analyzers: BTreeMap<&'t str, Vec<Analyzer<'t>>>,
}

impl<'t> Workers<'t> {
    pub fn new(jobs: usize) -> Self {
        Workers { jobs, analyzers: BTreeMap::new() }
    }

    /// The result for each routine, in order.
    pub fn map<T: Send>(
        &mut self,
        target: &'t Target,
        routines: &[Routine],
        analyse: impl Fn(&mut Analyzer, &Routine) -> T + Sync,
    ) -> Vec<T> {
        // A fat file has many targets, so those that wait their turn keep only a little.
        self.analyzers
            .retain(|name, own| *name == target.name() || !own.iter().any(Analyzer::is_heavy));
        let analyzers = self.analyzers.entry(target.name()).or_default();
        let count = self.jobs.min(routines.len()).max(analyzers.len());
        analyzers.resize_with(count, || Analyzer::new(target));
        threads::map(analyzers, (routines.len(), 1), |analyzer, at| {
            analyse(analyzer, &routines[at])
        })
    }
}

/// The routines of an object that `--kernel` selects.
pub fn selected<'a>(object: &Object<'a, '_>, kernel: &KernelArgs) -> Vec<Routine<'a>> {
    let only = |function: &Function| kernel.matches(&function.name);
    Routine::all(
        object.parsed,
        object.sections,
        object.target.family(),
        kernel.is_given().then_some(&only),
    )
}

/// A routine and where it came from.
pub struct Subject<'a> {
    /// The file, and the entry if it has several. It is safe to print.
    pub title: &'a str,
    pub target: &'a str,
    pub routine: &'a Routine<'a>,
    pub kernel: Option<&'a Kernel>,
}

/// One file to analyse.
pub struct Job<'a> {
    pub objects: Objects<'a>,
    kernel: &'a KernelArgs,
    jobs: usize,
    path: &'a Path,
}

impl AnalysisArgs {
    /// Opens the output of a command that reads these files.
    pub fn open_output(&self, files: &[&Path]) -> Result<Output> {
        Output::open(self.output.as_deref(), &self.input.target.inputs(files))
    }

    pub fn job<'a>(&'a self, path: &'a Path, bytes: &'a Binary) -> Result<Job<'a>> {
        Job::open(&self.input, &self.kernel, self.jobs.get(), path, bytes)
    }
}

impl<'a> Job<'a> {
    pub fn open(
        input: &InputArgs,
        kernel: &'a KernelArgs,
        jobs: usize,
        path: &'a Path,
        bytes: &'a Binary,
    ) -> Result<Job<'a>> {
        Ok(Job {
            objects: Objects::open(input, path, bytes)?.selecting(kernel),
            kernel,
            jobs,
            path,
        })
    }

    /// Analyses each routine, and hands the results to `consume` in the file's order.
    pub fn run<T: Send>(
        &self,
        analyse: impl Fn(&mut Analyzer, &Routine, Option<&Kernel>) -> T + Sync,
        mut consume: impl FnMut(Subject, T) -> Result<()>,
    ) -> Result<ExitCode> {
        let mut any = false;
        let status = self.run_if_any(analyse, |subject, result| {
            any = true;
            consume(subject, result)
        })?;
        if !any {
            self.kernel.require_match(self.path)?;
            report("warning", format_args!("{} holds no code", self.path.display()));
        }
        Ok(status)
    }

    /// The same, without complaint if nothing is selected.
    pub fn run_if_any<T: Send>(
        &self,
        analyse: impl Fn(&mut Analyzer, &Routine, Option<&Kernel>) -> T + Sync,
        mut consume: impl FnMut(Subject, T) -> Result<()>,
    ) -> Result<ExitCode> {
        let objects = &self.objects;
        let mut workers = Workers::new(self.jobs);
        let bar = objects.progress(true);
        let status = objects.for_each(&bar, |object| {
            let (title, target) = (&object.title, object.target.name());
            let kernels = object.parsed.map_or(Ok(Vec::new()), |parsed| parsed.kernels());
            let kernels = kernels.unwrap_or_else(|error| {
                report("warning", format_args!("{title}: no register counts are known: {error}"));
                Vec::new()
            });
            let by_name: BTreeMap<&str, &Kernel> = kernels.iter().map(|k| (&*k.name, k)).collect();
            let kernel_of = |routine: &Routine| by_name.get(&*routine.function?.name).copied();
            let (routines, mut size) = (selected(&object, self.kernel), 0);
            for batch in routines.split_inclusive(|routine| {
                size = if size >= BATCH.saturating_mul(self.jobs) { 0 } else { size }
                    + routine.range.len();
                size >= BATCH.saturating_mul(self.jobs)
            }) {
                let results = workers.map(object.target, batch, |analyzer, routine| {
                    analyse(analyzer, routine, kernel_of(routine))
                });
                bar.suspend(|| {
                    batch.iter().zip(results).try_for_each(|(routine, result)| {
                        let kernel = kernel_of(routine);
                        consume(Subject { title, target, routine, kernel }, result)
                    })
                })?;
            }
            Ok(())
        })?;
        bar.finish_and_clear();
        Ok(status)
    }
}

/// `1 loop`, `2 loops`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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
    crate::container::write_json(&mut line, &Record { target, function, body })?;
    line.push(b'\n');
    out.write_all(&line).context("cannot write the output")
}
