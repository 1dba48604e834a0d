//! `isaloom targets`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::options::spec_files;
use super::output::Output;
use crate::family::Target;
use crate::spec::{Source, Spec};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  isaloom targets\n  isaloom targets --spec sm_103a.isa")]
pub struct Args {
    /// Compile this .isa file, or folder of them, and list its targets
    #[arg(long, value_name = "PATH")]
    spec: Option<PathBuf>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut rows: Vec<(Target, String)> = Vec::new();
    if let Some(path) = &args.spec {
        let sources = Source::read_all(path)?;
        for names in Spec::read(&sources)?.targets() {
            rows.push((Target::compile(&sources, Some(&names[0]))?, names[1..].join(" ")));
        }
    } else {
        for names in Target::builtin_names() {
            rows.push((Target::builtin(names[0])?, names[1..].join(" ")));
        }
    }
    let mut out = Output::open(args.output.as_deref(), &spec_files(args.spec.as_deref()))?;
    writeln!(out, "{:10} {:8} {:>6}  ALSO CALLED", "TARGET", "FAMILY", "FORMS")?;
    for (target, others) in rows {
        let line = format!(
            "{:10} {:8} {:6}  {others}",
            target.name(),
            target.family().name(),
            target.tables().header.forms
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    out.finish().map(|()| ExitCode::SUCCESS)
}
