//! `isaloom completions` and `isaloom man`

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use super::output::Output;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom completions bash > ~/.local/share/bash-completion/completions/isaloom
  isaloom completions fish > ~/.config/fish/completions/isaloom.fish")]
pub struct CompletionsArgs {
    /// The shell to write them for
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  isaloom man | man -l -\n  isaloom man -o ~/.local/share/man/man1"
)]
pub struct ManArgs {
    /// Write a page for each command into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<std::path::PathBuf>,
}

pub fn completions(args: CompletionsArgs) -> Result<ExitCode> {
    // The generator panics if it can't write, so it never gets the pipe itself.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "isaloom", &mut script);
    let mut out = Output::open(None, &[])?;
    out.write_all(&script)?;
    out.finish().map(|()| ExitCode::SUCCESS)
}

pub fn man(args: ManArgs) -> Result<ExitCode> {
    let mut command = super::Cli::command().disable_help_subcommand(true);
    command.build();
    let subcommands = command.get_subcommands().filter(|_| args.output.is_some());
    for page in std::iter::once(&command).chain(subcommands).cloned().map(Man::new) {
        let path = args.output.as_ref().map(|folder| {
            std::fs::create_dir_all(folder).map(|()| folder.join(page.get_filename()))
        });
        let mut out = Output::open(path.transpose()?.as_deref(), &[])?;
        page.render(&mut out)?;
        out.finish()?;
    }
    Ok(ExitCode::SUCCESS)
}
