//! `isaloom cfg`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::binary::Binary;
use super::routines::{AnalysisArgs, readable, write_json};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom cfg kernel.cubin --kernel saxpy | dot -Tsvg -o saxpy.svg
  isaloom cfg --raw -t g13 shader.bin --format json")]
pub struct Args {
    /// Any container of machine code, or with --raw, bare code
    file: PathBuf,
    #[command(flatten)]
    analysis: AnalysisArgs,
    /// What to write
    #[arg(long, value_enum, default_value = "dot")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A Graphviz graph for each function
    Dot,
    /// A line of JSON for each function
    Json,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let bytes = Binary::open(&args.file)?;
    let mut out = args.analysis.open_output(&[&args.file])?;
    let status = args.analysis.job(&args.file, &bytes)?.run(
        |analyzer, routine, _| analyzer.flowchart(routine),
        |subject, flowchart| {
            let (name, target) = (subject.routine.name(), subject.target);
            match args.format {
                Format::Json => write_json(&mut out, target, &name, flowchart),
                Format::Dot => {
                    Ok(flowchart.write_dot(&format!("{} ({target})", readable(&name)), &mut out)?)
                }
            }
        },
    )?;
    out.finish()?;
    Ok(status)
}
