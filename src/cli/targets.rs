//! `isaloom targets`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::options::SpecArgs;
use super::output::Output;
use crate::display::printable;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  isaloom targets\n  isaloom targets --spec toy.isa")]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let targets = args.spec.targets()?;
    let mut rows = vec![
        ["TARGET", "FAMILY", "FORMS", "GENERATION", "PRODUCTS", "ALSO CALLED"].map(String::from),
    ];
    for names in targets.names() {
        let target = targets.find(&names[0])?;
        let property = |name| printable(target.property(name).unwrap_or("-")).into_owned();
        let (family, forms) =
            (target.family().name().into(), target.tables().header.forms.to_string());
        rows.push([
            names[0].clone(),
            family,
            forms,
            property("generation"),
            property("products"),
            names[1..].join(" "),
        ]);
    }
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let [a, b, c, d, e] = std::array::from_fn(width);
    let mut out = Output::open(args.output.as_deref(), &args.spec.files())?;
    for [name, family, forms, generation, products, others] in &rows {
        let line = format!(
            "{name:a$}  {family:b$}  {forms:>c$}  {generation:d$}  {products:e$}  {others}"
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    out.finish().map(|()| ExitCode::SUCCESS)
}
