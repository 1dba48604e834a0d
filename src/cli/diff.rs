//! `isaloom diff`

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::output::report;
use super::routines::{AnalysisArgs, Format, Job, write_json};
use super::stats::LaunchArgs;
use crate::api::NormalForm;
use crate::display::readable;
use crate::{Comparison, Ignore, Kernel, LoopCost, Stats};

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
    #[command(flatten)]
    launch: LaunchArgs,
    /// Write only the summary
    #[arg(long)]
    summary: bool,
    /// What to write
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

struct Function {
    target: Rc<String>,
    name: Rc<String>,
    registers: Option<u64>,
    resources: Rc<BTreeMap<String, u64>>,
    instructions: usize,
    digest: md5::Digest,
    /// Waves and blocks.
    occupancy: Option<[u64; 2]>,
}

/// A fat file has the same names and figures over and over, so each is kept once.
#[derive(Default)]
struct Shared<T>(BTreeSet<Rc<T>>);

impl<T: Ord> Shared<T> {
    fn get(&mut self, value: T) -> Rc<T> {
        self.0.get(&value).cloned().unwrap_or_else(|| {
            let value = Rc::new(value);
            self.0.insert(value.clone());
            value
        })
    }
}

/// What is worked out only for a function whose code has changed.
struct Detail {
    listing: NormalForm,
    figures: BTreeMap<&'static str, u64>,
}

/// What is compared of one file.
struct Build {
    functions: Vec<Function>,
    /// The digests of the entries that cannot be decoded, by their target and what they hold.
    undecoded: BTreeMap<(String, String), Vec<md5::Digest>>,
    status: ExitCode,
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
    /// Those of `stats` that differ.
    figures: BTreeMap<&'static str, [Option<u64>; 2]>,
    /// Those that differ.
    resources: BTreeMap<&'a str, [Option<u64>; 2]>,
    #[serde(flatten)]
    comparison: Comparison,
}

/// Entries that cannot be decoded, and whose bytes differ.
#[derive(Serialize)]
struct Undecoded<'a> {
    #[serde(skip)]
    target: &'a str,
    entry: &'a str,
    status: Status,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // Its caches come and go with each entry, and huge pages would hold on to half as much again.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    let jobs = [args.analysis.job(&args.old)?, args.analysis.job(&args.new)?];
    let (old, new) = (read(&args, &jobs[0])?, read(&args, &jobs[1])?);
    if old.functions.is_empty() && new.functions.is_empty() {
        args.analysis.kernel.require_match(&args.old)?;
        bail!("neither file holds any code");
    }
    let pairs = pair(&old.functions, &new.functions);
    let mut changes: Vec<Change> = pairs.iter().filter_map(|&pair| outline(pair)).collect();
    compare_code(&args, &jobs, [&old, &new], &pairs, &mut changes)?;
    let undecoded = compare_undecoded(&old, &new);
    let mut out = args.analysis.open_output(&[&args.old, &args.new])?;
    match args.format {
        Format::Text => write_text(&changes, &undecoded, &mut out)?,
        Format::Json => {
            for change in &changes {
                write_json(&mut out, &change.function.target, &change.function.name, change)?;
            }
            undecoded.iter().try_for_each(|entry| write_json(&mut out, entry.target, "", entry))?;
        }
    }
    let same = undecoded.is_empty() && changes.iter().all(|change| change.status == Status::Same);
    if same && jobs[0].objects.bytes != jobs[1].objects.bytes {
        let remark = "the files differ, but only in what was not compared";
        match args.format {
            Format::Text => writeln!(out, "{remark}")?,
            Format::Json => report("note", remark),
        }
    }
    out.finish()?;
    let whole = [old.status, new.status] == [ExitCode::SUCCESS; 2];
    Ok(if same && whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Args {
    fn ignore(&self) -> Ignore {
        Ignore { registers: self.ignore_registers, control: self.ignore_control }
    }
}

/// Keeps only a digest of each function's code, since most are the same in both files.
fn read(args: &Args, job: &Job) -> Result<Build> {
    let (ignore, mut functions) = (args.ignore(), Vec::new());
    let (mut texts, mut figures) = (Shared::default(), Shared::default());
    let status = job.run_if_any(
        |function| {
            let listing = function.normal_form(ignore);
            let occupancy = args.launch.occupancy(function).map(|own| [own.waves, own.blocks]);
            (listing.instructions(), listing.digest(), occupancy)
        },
        |_, function, (instructions, digest, occupancy)| {
            let (target, name) =
                (texts.get(function.target().name().into()), texts.get(function.name().into()));
            let registers = function.kernel().and_then(|kernel| kernel.registers);
            let resources = (function.kernel().into_iter().flat_map(|kernel| kernel.resources()))
                .filter(|resource| !(ignore.registers && resource.counts_registers))
                .map(|resource| (resource.name, resource.value))
                .collect();
            functions.push(Function {
                target,
                name,
                registers,
                resources: figures.get(resources),
                instructions,
                digest,
                occupancy,
            });
            Ok(())
        },
    )?;
    let mut undecoded: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (file, entry) in job.objects.skipped() {
        let (_, bytes) =
            file.unpack(entry).with_context(|| format!("{}, {entry}", job.objects.name))?;
        let digests = undecoded.entry((entry.target.clone(), entry.contents())).or_default();
        digests.push(md5::compute(bytes));
    }
    Ok(Build { functions, undecoded, status })
}

fn compare_undecoded<'a>(old: &'a Build, new: &'a Build) -> Vec<Undecoded<'a>> {
    let sorts: BTreeSet<_> = old.undecoded.keys().chain(new.undecoded.keys()).collect();
    let changes = sorts.into_iter().filter_map(|sort| {
        let status = match (old.undecoded.get(sort), new.undecoded.get(sort)) {
            (old, new) if old == new => return None,
            (None, _) => Status::Added,
            (_, None) => Status::Removed,
            _ => Status::Changed,
        };
        Some(Undecoded { target: &sort.0, entry: &sort.1, status })
    });
    changes.collect()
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

/// All that can be said without the code.
fn outline(pair: Pair) -> Option<Change> {
    let (mut resources, mut figures, mut comparison) =
        (BTreeMap::new(), BTreeMap::new(), Comparison::default());
    let instructions = pair.map(|side| Some(side?.instructions));
    let status = match pair {
        [Some(old), Some(new)] => {
            let names = old.resources.keys().chain(new.resources.keys());
            let sides = |name: &str| [old, new].map(|side| side.resources.get(name).copied());
            let all = names.map(|name| (name.as_str(), sides(name)));
            resources.extend(all.filter(|(_, [old, new])| old != new));
            let occupancy = |at: usize| [old, new].map(|side| Some(side.occupancy?[at]));
            let all = [("waves", occupancy(0)), ("blocks", occupancy(1))];
            figures.extend(all.into_iter().filter(|(_, [old, new])| old != new));
            if resources.is_empty() { Status::Same } else { Status::Changed }
        }
        [old, new] => {
            [comparison.removed, comparison.added] = instructions.map(|count| count.unwrap_or(0));
            if old.is_some() && new.is_none() { Status::Removed } else { Status::Added }
        }
    };
    let registers = pair.map(|side| side?.registers);
    Some(Change {
        function: pair[1].or(pair[0])?,
        status,
        instructions,
        registers,
        figures,
        resources,
        comparison,
    })
}

fn figures_of(stats: &Stats, kernel: Option<&Kernel>) -> BTreeMap<&'static str, u64> {
    let in_loops = |figure: fn(&LoopCost) -> u64| {
        stats.loop_costs.iter().filter(|cost| cost.depth == 1).map(figure).sum()
    };
    let spills = kernel.and_then(|kernel| kernel.spilled_registers);
    BTreeMap::from([
        ("spills", spills.unwrap_or(stats.marked_spills as u64)),
        ("instructions in loops", in_loops(|cost| cost.instructions as u64)),
        ("spills in loops", in_loops(|cost| cost.spills as u64)),
        ("issue cycles in loops", in_loops(|cost| cost.issue_cycles.unwrap_or(0))),
        ("bank conflicts in loops", in_loops(|cost| cost.bank_conflicts.unwrap_or(0))),
    ])
}

/// Reads the functions again whose digests differ, and completes their changes.
fn compare_code(
    args: &Args,
    jobs: &[Job; 2],
    builds: [&Build; 2],
    pairs: &[Pair],
    changes: &mut [Change],
) -> Result<()> {
    let differs = |pair: &Pair| matches!(pair, [Some(old), Some(new)] if old.digest != new.digest);
    let mut old_details = BTreeMap::new();
    for side in (0..2).filter(|_| pairs.iter().any(differs)) {
        let wanted = pairs.iter().enumerate().filter(|(_, pair)| differs(pair));
        let wanted = wanted.filter_map(|(at, pair)| Some((pair[side]?, at)));
        let names: BTreeSet<&str> = wanted.clone().map(|(own, _)| own.name.as_str()).collect();
        let places: BTreeMap<*const Function, usize> =
            wanted.map(|(function, at)| (function as _, at)).collect();
        let mut functions = builds[side].functions.iter();
        jobs[side].run_if_any(
            |function| {
                names.contains(function.name()).then(|| Detail {
                    listing: function.normal_form(args.ignore()),
                    figures: (function.stats().iter())
                        .flat_map(|stats| figures_of(stats, function.kernel()))
                        .collect(),
                })
            },
            |_, _, detail| {
                let at = functions.next().and_then(|function| places.get(&(function as _)));
                if let Some((&at, detail)) = at.zip(detail) {
                    match old_details.remove(&at) {
                        Some(old) => changes[at].complete(&old, &detail, args),
                        None => drop(old_details.insert(at, detail)),
                    }
                }
                Ok(())
            },
        )?;
    }
    Ok(())
}

impl Change<'_> {
    fn complete(&mut self, old: &Detail, new: &Detail, args: &Args) {
        self.comparison = old.listing.compare(&new.listing, args.context);
        if !self.comparison.hunks.is_empty() {
            self.status = Status::Changed;
        }
        if args.summary {
            self.comparison.hunks = Vec::new();
        }
        let sides =
            old.figures.iter().zip(new.figures.values()).filter(|((_, old), new)| old != new);
        self.figures.extend(sides.map(|((&name, &old), &new)| (name, [Some(old), Some(new)])));
    }
}

fn write_text(changes: &[Change], undecoded: &[Undecoded], out: &mut impl Write) -> io::Result<()> {
    let with_target = has_several_targets(changes.iter().map(|change| change.function));
    let title = |change: &Change| match (readable(&change.function.name), with_target) {
        (name, true) => format!("{name} ({})", change.function.target),
        (name, false) => name,
    };
    for change in changes {
        let Comparison { removed, added, .. } = change.comparison;
        match (change.status, change.instructions) {
            (Status::Changed, [Some(old), Some(new)]) => {
                write!(out, "changed  {}: ", title(change))?;
                for (name, sides) in &change.figures {
                    let [old, new] = sides.map(|side| side.unwrap_or(0));
                    write!(out, "{old} -> {new} {name}, ")?;
                }
                write!(out, "-{removed} +{added}, {old} -> {new} instructions")?;
                let mut figures = change.resources.clone();
                // They are worth seeing beside other changes, even where they count as none.
                if change.registers[0] != change.registers[1] {
                    figures.insert("registers", change.registers);
                }
                for (name, sides) in figures {
                    let [old, new] = sides.map(|side| side.map_or("no".into(), |n| n.to_string()));
                    write!(out, ", {old} -> {new} {name}")?;
                }
                writeln!(out)?;
            }
            (Status::Added, _) => writeln!(out, "added    {}: +{added}", title(change))?,
            (Status::Removed, _) => writeln!(out, "removed  {}: -{removed}", title(change))?,
            _ => {}
        }
    }
    for Undecoded { entry, status, .. } in undecoded {
        let verb = match status {
            Status::Added => "added",
            Status::Removed => "removed",
            _ => "changed",
        };
        writeln!(out, "{verb:8} {entry}, which is not decoded")?;
    }
    let statuses = changes.iter().map(|c| c.status).chain(undecoded.iter().map(|u| u.status));
    let [changed, added, removed, same] =
        [Status::Changed, Status::Added, Status::Removed, Status::Same]
            .map(|wanted| statuses.clone().filter(|&status| status == wanted).count());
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
