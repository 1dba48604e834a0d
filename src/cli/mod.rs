//! The command line: one module per command.

mod extract;
mod info;
mod output;
mod replace;
mod selection;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Disassembles, assembles, explains and documents NVIDIA, AMD and Apple GPU code and Itanium code.
#[derive(Parser)]
#[command(name = "isaloom", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the targets
    Targets,
    /// Show a file's code objects, kernels, registers and memory
    Info(info::Args),
    /// Write each code object in a fat file to a folder
    Extract(extract::Args),
    /// Put a new code object where an old one is in a fat file
    Replace(replace::Args),
}

/// Runs the command line `args`, whose first item is the program's name.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let result: anyhow::Result<ExitCode> = match Cli::parse_from(args).command {
        Command::Targets => Ok(ExitCode::SUCCESS),
        Command::Info(args) => info::run(args),
        Command::Extract(args) => extract::run(args),
        Command::Replace(args) => replace::run(args),
    };
    result.unwrap_or_else(|error| {
        let closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
            cause.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        };
        if error.chain().any(closed_pipe) {
            return ExitCode::SUCCESS;
        }
        output::report("error", format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
