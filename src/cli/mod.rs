//! The command line: one module per command.

mod asm;
mod cfg;
mod check;
mod compare;
mod damage;
mod diff;
mod dis;
mod explain;
mod extract;
mod grep;
mod info;
mod input;
mod items;
mod objects;
mod options;
mod output;
mod pending;
mod progress;
mod reference;
mod replace;
mod routines;
mod run;
mod selection;
mod shell;
#[cfg(feature = "solver")]
mod solve;
mod stats;
mod targets;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Disassembles, assembles, explains and documents NVIDIA, AMD and Apple GPU code and Itanium code.
#[derive(Parser)]
#[command(name = "isaloom", version)]
#[command(after_help = "Examples:
  isaloom info libfat.so
  isaloom dis libfat.so -t gfx942 --kernel saxpy
  isaloom dis kernel.cubin --format source -o kernel.s
  isaloom asm kernel.s -o edited.cubin")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// List the targets
    Targets(targets::Args),
    /// Disassemble a file
    Dis(dis::Args),
    /// Assemble source to a loadable file, or to bare code
    Asm(asm::Args),
    /// Turn hex into instruction text
    Decode(items::DecodeArgs),
    /// Turn instruction text into hex
    Encode(items::EncodeArgs),
    /// Draw one instruction as a labelled bit diagram
    Explain(explain::Args),
    /// Show a file's code objects, kernels, registers and memory
    Info(info::Args),
    /// Write each code object in a fat file to a folder
    Extract(extract::Args),
    /// Put a new code object where an old one is in a fat file
    Replace(replace::Args),
    /// Find missing waits, wild branches and undeclared registers
    Check(check::Args),
    /// Run a kernel on the CPU, and find its mistakes
    Run(run::Args),
    /// Draw a function's control flow, as DOT, SVG or HTML
    Cfg(cfg::Args),
    /// Show each kernel's occupancy, instruction mix, live registers, spills and loops
    Stats(stats::Args),
    /// Find the instructions that match a regular expression
    Grep(grep::Args),
    /// Compare two builds, kernel by kernel
    Diff(diff::Args),
    /// Compare with the installed reference tool, on random words or real binaries
    Compare(compare::Args),
    /// Learn a SASS spec from nvdisasm
    #[cfg(feature = "solver")]
    Solve(solve::Args),
    /// Write the instruction set reference as a static site
    Reference(reference::Args),
    /// Write a shell's completion script
    Completions(shell::CompletionsArgs),
    /// Write the manual page
    Man(shell::ManArgs),
}

/// A mistake in the command line that the option parser can't see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// Runs the command line `args`, whose first item is the program's name.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let result: anyhow::Result<ExitCode> = match Cli::parse_from(args).command {
        Command::Targets(args) => targets::run(args),
        Command::Completions(args) => shell::completions(args),
        Command::Man(args) => shell::man(args),
        Command::Dis(args) => dis::run(args),
        Command::Asm(args) => asm::run(args),
        Command::Decode(args) => items::decode(args),
        Command::Encode(args) => items::encode(args),
        Command::Explain(args) => explain::run(args),
        Command::Reference(args) => reference::run(args),
        Command::Info(args) => info::run(args),
        Command::Extract(args) => extract::run(args),
        Command::Replace(args) => replace::run(args),
        Command::Check(args) => check::run(args),
        Command::Run(args) => run::run(args),
        Command::Cfg(args) => cfg::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Grep(args) => grep::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Compare(args) => compare::run(args),
        #[cfg(feature = "solver")]
        Command::Solve(args) => solve::run(args),
    };
    result.unwrap_or_else(|error| {
        let closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
            cause.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        };
        if error.chain().any(closed_pipe) {
            return ExitCode::SUCCESS;
        }
        output::report("error", format_args!("{error:#}"));
        ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
    })
}
