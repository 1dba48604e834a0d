//! `isaloom diff`

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde::Serialize;

use super::output::{Output, map_file};
use super::routines::{AnalysisArgs, Format, readable, write_json};
use crate::analysis::diff::{Comparison, Ignore, Listing};

#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if they differ.

Examples:
  isaloom diff before.cubin after.cubin --ignore-registers --ignore-control
  isaloom diff old.so new.so -t gfx942 --summary")]
pub struct Args {
    /// The first build: any container, or with --raw, bare code
    old: PathBuf,
    /// The second build
    new: PathBuf,
    #[command(flatten)]
    analysis: AnalysisArgs,
    /// Take registers of the same file and width as equal
    #[arg(long)]
    ignore_registers: bool,
    /// Leave out SASS control codes and .reuse flags
    #[arg(long)]
    ignore_control: bool,
    /// Unchanged instructions to show around each change
    #[arg(short = 'U', long, value_name = "N", default_value_t = 3)]
    context: usize,
    /// Write only the summary
    #[arg(long)]
    summary: bool,
    /// What to write
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

struct Function {
    target: String,
    name: String,
    registers: Option<u64>,
    listing: Listing,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Same,
    Changed,
    Added,
    Removed,
}

#[derive(Serialize)]
struct Change<'a> {
    #[serde(skip)]
    function: &'a Function,
    status: Status,
    /// Old and new.
    instructions: [Option<usize>; 2],
    registers: [Option<u64>; 2],
    #[serde(flatten)]
    comparison: Comparison,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let ((old, old_status), (new, new_status)) = (read(&args, &args.old)?, read(&args, &args.new)?);
    if old.is_empty() && new.is_empty() {
        args.analysis.kernel.require_match(&args.old)?;
        bail!("neither file holds any code");
    }
    let pairs = pair(&old, &new).into_iter();
    let mut changes: Vec<Change> = pairs.filter_map(|pair| compare(pair, args.context)).collect();
    if args.summary {
        changes.iter_mut().for_each(|change| change.comparison.hunks.clear());
    }
    let mut out = Output::open(args.analysis.output.as_deref())?;
    match args.format {
        Format::Text => write_text(&changes, &mut out)?,
        Format::Json => changes.iter().try_for_each(|change| {
            write_json(&mut out, &change.function.target, &change.function.name, change)
        })?,
    }
    out.finish()?;
    let same = changes.iter().all(|change| change.status == Status::Same);
    let whole = [old_status, new_status] == [ExitCode::SUCCESS; 2];
    Ok(if same && whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read(args: &Args, path: &Path) -> Result<(Vec<Function>, ExitCode)> {
    let ignore = Ignore { registers: args.ignore_registers, control: args.ignore_control };
    let (bytes, mut functions) = (map_file(path)?, Vec::new());
    let status = args.analysis.job(path, &bytes).run_if_any(
        |analyzer, routine, _| analyzer.listing(routine, ignore),
        |subject, listing| {
            let (target, name) = (subject.target.into(), subject.routine.name().into());
            let registers = subject.kernel.and_then(|kernel| kernel.registers);
            functions.push(Function { target, name, registers, listing });
            Ok(())
        },
    )?;
    Ok((functions, status))
}

type Pair<'a> = [Option<&'a Function>; 2];

/// Matches functions by name, and by target too if either file has several. Two lone functions match.
fn pair<'a>(old: &'a [Function], new: &'a [Function]) -> Vec<Pair<'a>> {
    if let ([old], [new]) = (old, new) {
        return vec![[Some(old), Some(new)]];
    }
    let by_target = has_several_targets(old.iter()) || has_several_targets(new.iter());
    let key = |function: &'a Function| (by_target.then_some(&function.target), &function.name);
    let mut waiting: BTreeMap<_, VecDeque<usize>> = BTreeMap::new();
    for (index, function) in new.iter().enumerate() {
        waiting.entry(key(function)).or_default().push_back(index);
    }
    let mut partner = |function| Some(&new[waiting.get_mut(&key(function))?.pop_front()?]);
    let mut pairs: Vec<Pair> =
        old.iter().map(|function| [Some(function), partner(function)]).collect();
    let added: BTreeSet<usize> = waiting.into_values().flatten().collect();
    pairs.extend(added.into_iter().map(|index| [None, Some(&new[index])]));
    pairs
}

fn has_several_targets<'a>(functions: impl Iterator<Item = &'a Function>) -> bool {
    functions.map(|function| &function.target).collect::<BTreeSet<_>>().len() > 1
}

fn compare(pair: Pair, context: usize) -> Option<Change> {
    let registers = pair.map(|side| side?.registers);
    let (status, comparison) = match pair {
        [Some(old), Some(new)] => {
            let comparison = old.listing.compare(&new.listing, context);
            let same = comparison.hunks.is_empty();
            (if same { Status::Same } else { Status::Changed }, comparison)
        }
        [Some(old), None] => {
            (Status::Removed, Comparison { removed: old.listing.len(), ..Comparison::default() })
        }
        [None, new] => {
            (Status::Added, Comparison { added: new?.listing.len(), ..Comparison::default() })
        }
    };
    let instructions = pair.map(|side| Some(side?.listing.len()));
    Some(Change { function: pair[1].or(pair[0])?, status, instructions, registers, comparison })
}

fn write_text(changes: &[Change], out: &mut impl Write) -> io::Result<()> {
    let with_target = has_several_targets(changes.iter().map(|change| change.function));
    let title = |change: &Change| match (readable(&change.function.name), with_target) {
        (name, true) => format!("{name} ({})", change.function.target),
        (name, false) => name,
    };
    for change in changes {
        let Comparison { removed, added, .. } = change.comparison;
        match (change.status, change.instructions) {
            (Status::Changed, [Some(old), Some(new)]) => {
                write!(
                    out,
                    "changed  {}: -{removed} +{added}, {old} -> {new} instructions",
                    title(change)
                )?;
                match change.registers {
                    [Some(old), Some(new)] if old != new => {
                        writeln!(out, ", {old} -> {new} registers")?
                    }
                    _ => writeln!(out)?,
                }
            }
            (Status::Added, _) => writeln!(out, "added    {}: +{added}", title(change))?,
            (Status::Removed, _) => writeln!(out, "removed  {}: -{removed}", title(change))?,
            _ => {}
        }
    }
    let [changed, added, removed, same] =
        [Status::Changed, Status::Added, Status::Removed, Status::Same]
            .map(|status| changes.iter().filter(|change| change.status == status).count());
    writeln!(out, "{changed} changed, {added} added, {removed} removed, {same} the same")?;
    for change in changes.iter().filter(|change| !change.comparison.hunks.is_empty()) {
        writeln!(out, "\n{}", title(change))?;
        for hunk in &change.comparison.hunks {
            writeln!(out, "@@")?;
            for line in hunk {
                let (sign, address) = match (line.old, line.new) {
                    (Some(_), Some(new)) => (' ', new),
                    (Some(old), None) => ('-', old),
                    (None, new) => ('+', new.unwrap_or_default()),
                };
                writeln!(out, "{sign}{address:#8x}  {}", line.text)?;
            }
        }
    }
    Ok(())
}
