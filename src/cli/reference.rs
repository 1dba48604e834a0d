//! `isaloom reference`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use anyhow::{Context, Result};

use super::options::{JobsArgs, SpecArgs};
use super::output::{create_folder, report, write_file};
use crate::Target;
use crate::reference::{Catalog, Playground, write_site};
use crate::threads;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom reference -o site
  isaloom reference -t gfx942 -t gfx950 -o site
  isaloom reference --spec toy.isa -o site")]
pub struct Args {
    /// A target to document; may be repeated [default: those of --spec, or else all]
    #[arg(short, long)]
    target: Vec<String>,
    #[command(flatten)]
    spec: SpecArgs,
    /// The folder to write to. Files in it that are not part of the site are left alone
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Add the playground, from the folder that `playground/build` compiled it into
    #[arg(long, value_name = "DIR")]
    playground: Option<PathBuf>,
    #[command(flatten)]
    jobs: JobsArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let targets = args.targets()?;
    let playground =
        args.playground.as_deref().map(|folder| args.read_playground(folder)).transpose()?;
    create_folder(&args.output)?;
    let inputs = args.spec.files();
    let write = |name: &str, content: &[u8]| {
        let path = args.output.join(name);
        create_folder(path.parent().unwrap_or(&args.output))
            .and_then(|()| write_file(&path, content, &inputs))
            .map_err(|error| io::Error::other(format!("{error:#}")))
    };
    let catalogs = threads::each(args.jobs.get(), &targets, Catalog::of);
    write_site(&catalogs, playground.as_ref(), args.jobs.get(), &write)?;
    for catalog in &catalogs {
        for form in &catalog.unreachable {
            report(
                "warning",
                format_args!(
                    "{}: no instruction was found to have the form `{form}`, so it has no page",
                    catalog.target()
                ),
            );
        }
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn read_playground(&self, folder: &Path) -> Result<Playground> {
        let read = |name: &str| {
            let path = folder.join(name);
            fs::read(&path).with_context(|| {
                format!("cannot read {}, which `playground/build` makes", path.display())
            })
        };
        Ok(Playground {
            page: String::from_utf8_lossy(&read("page.html")?).into(),
            script: read("playground.js")?,
            style: read("playground.css")?,
            engine: read("engine.wasm")?,
            names: self.spec.targets()?.names(),
        })
    }

    /// Each instruction set once, in the order declared, since pages compare each with the one before.
    fn targets(&self) -> Result<Vec<Target>> {
        let targets = self.spec.targets()?;
        let load = |name: &str| targets.find(name);
        let only_added = self.spec.is_given() && self.target.is_empty();
        let declared =
            if only_added { targets.added().cloned().collect() } else { targets.names() };
        if self.target.is_empty() {
            return declared.iter().map(|names| Ok(load(&names[0])?)).collect();
        }
        let asked = self.target.iter().map(|name| load(name)).collect::<Result<Vec<_>, _>>()?;
        let find = |names: &Vec<String>| {
            asked.iter().find(|target| names.iter().any(|name| name == target.name())).cloned()
        };
        Ok(declared.iter().filter_map(find).collect())
    }
}
