//! `compare`: checks us against the installed reference tool, on random words or real binaries.
//!
//! For each instruction that the tool reads, our vendor text must be the tool's, the tool's text
//! must assemble, and our default text must give the same bytes back.

mod binaries;
mod binutils;
mod lines;
mod llvm;
#[cfg(feature = "solver")]
mod nvdisasm;
mod random;
mod reference;
mod tally;

use std::fmt::Write as _;
use std::io::Write as _;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use rustc_hash::FxHashSet;

use super::options::TargetArgs;
use super::output::{self, Output};
use random::Words;
use tally::Tally;

/// Rounds in a row that may find nothing new before the tool is taken to have no more to say.
const BARREN_ROUNDS: usize = 3;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom compare -t gfx942 --words 1000000
  isaloom compare /opt/rocm/lib")]
pub struct Args {
    /// Binaries, or folders of them, whose distinct instructions are compared in place of random words
    paths: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetArgs,
    /// How many distinct random instructions to compare
    #[arg(long, default_value = "100000", conflicts_with = "paths")]
    words: NonZeroUsize,
    /// Also generate this many AMD source lines, legal and not, and compare verdicts and bytes
    #[arg(long, conflicts_with = "paths")]
    lines: Option<usize>,
    /// The seed of the random words [default: a fresh one]
    #[arg(long, conflicts_with = "paths")]
    seed: Option<u64>,
    /// The reference tool [default: llvm-mc-22, nvdisasm or ia64-linux-gnu-objdump on PATH]
    #[arg(long)]
    tool: Option<PathBuf>,
    /// How many differences to print for each check, one for a mnemonic
    #[arg(long, default_value_t = 10)]
    show: usize,
    /// Write the tool's reading of one word for each mnemonic here, as test vectors
    #[arg(long, conflicts_with = "paths")]
    vectors: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut out = Output::open(None, &args.paths)?;
    let compare = if args.paths.is_empty() { compare_random } else { compare_binaries };
    let agreed = compare(&args, &mut out)?;
    out.finish()?;
    Ok(if agreed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn compare_binaries(args: &Args, out: &mut Output) -> Result<bool> {
    let found = binaries::instructions(&args.paths, &args.target)?;
    let mut agreed = found.complete;
    for (name, (target, words)) in found.by_target {
        let mut tool = reference::open(&target, args.target.wave64, args.tool.as_deref())?;
        let words: Vec<Vec<u8>> = words.into_iter().collect();
        let cases = tool.read(&words)?;
        let mut tally = Tally::new(&target);
        tally.check_all(&cases);
        let (version, unread) = (tool.version(), words.len() - cases.len());
        writeln!(out, "{name} against {version}, which takes {unread} words for no instruction")?;
        agreed &= tally.report(out, args.show)?;
    }
    Ok(agreed)
}

fn compare_random(args: &Args, out: &mut Output) -> Result<bool> {
    let target = args.target.required()?;
    let name = target.name();
    let mut tool = reference::open(&target, args.target.wave64, args.tool.as_deref())?;
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let mut words = Words::new(&target, seed, tool.shape());
    let mut tally = Tally::new(&target);
    let (mut seen, mut barren) = (FxHashSet::default(), 0);
    let progress = ProgressBar::new(args.words.get() as u64);
    while seen.len() < args.words.get() {
        let mut cases = tool.explore(&words.draw())?;
        cases.retain(|case| seen.len() < args.words.get() && seen.insert(case.bytes.clone()));
        barren = if cases.is_empty() { barren + 1 } else { 0 };
        if barren == BARREN_ROUNDS {
            bail!("{} reads no more words as {name} after {}", tool.version(), seen.len());
        }
        tally.check_all(&cases);
        progress.inc(cases.len() as u64);
        words.learn(cases);
    }
    progress.finish_and_clear();
    if let Some(path) = &args.vectors {
        let mut lines = String::new();
        for case in words.examples() {
            writeln!(lines, "{}\t{}", case.place(), case.text)?;
        }
        output::write_file(path, lines.as_bytes(), &args.target.inputs(&[]))?;
    }
    writeln!(out, "{name} against {}, seed {seed}", tool.version())?;
    let agreed = tally.report(out, args.show)?;
    let Some(count) = args.lines else { return Ok(agreed) };
    let lines = lines::generate(words.texts().collect(), count, seed);
    Ok(lines::report(&target, &*tool, &lines, args.show, out)? && agreed)
}
