//! `isaloom cfg`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use maud::{DOCTYPE, Markup, html};

use super::routines::{AnalysisArgs, write_json};
use crate::api::{Drawing, Function};
use crate::display::readable;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom cfg kernel.cubin --kernel saxpy --format svg -o saxpy.svg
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
    /// One picture, with the functions below each other
    Svg,
    /// A page with a picture for each function
    Html,
    /// A line of JSON for each function
    Json,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let job = args.analysis.job(&args.file)?;
    let mut out = args.analysis.open_output(&[&args.file])?;
    let mut drawings = Vec::new();
    let status = job.run(Function::graph, |place, function, flowchart| {
        let (name, target) = (function.name(), function.target().name());
        let title = format!("{} ({target})", readable(name));
        match args.format {
            Format::Json => write_json(&mut out, target, name, flowchart),
            Format::Dot => Ok(flowchart.write_dot(&title, &mut out)?),
            Format::Svg | Format::Html => {
                let drawing = flowchart.draw().map_err(|cause| {
                    anyhow!("{place}: {title}: {cause}; `--format dot` has none")
                })?;
                drawings.push((title, drawing));
                Ok(())
            }
        }
    })?;
    match args.format {
        Format::Svg => writeln!(out, "{}", picture(&drawings).0)?,
        Format::Html => writeln!(out, "{}", page(&drawings).0)?,
        Format::Dot | Format::Json => {}
    }
    out.finish()?;
    Ok(status)
}

fn picture(drawings: &[(String, Drawing)]) -> Markup {
    const HEADING: f64 = 32.0;
    let width = drawings.iter().map(|(_, drawing)| drawing.width).fold(0.0, f64::max);
    let tops = drawings.iter().scan(0.0, |top, (_, drawing)| {
        Some(std::mem::replace(top, *top + HEADING + drawing.height))
    });
    let height: f64 = drawings.iter().map(|(_, drawing)| HEADING + drawing.height).sum();
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) style="background: white" {
            @for ((title, drawing), top) in drawings.iter().zip(tops) {
                text x="8" y=(top + HEADING - 8.0) font-family="sans-serif" { (title) }
                g transform=(format!("translate(0 {})", top + HEADING)) { (drawing.shapes) }
            }
        }
    }
}

fn page(drawings: &[(String, Drawing)]) -> Markup {
    html! {
        (DOCTYPE)
        meta charset="utf-8";
        title { "Control flow" }
        @for drawing in drawings {
            p style="overflow-x: auto" { (picture(std::slice::from_ref(drawing))) }
        }
    }
}
