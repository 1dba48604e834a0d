//! Runs a kernel on the host, by the semantics in its target's spec.
//!
//! The [`planner`] turns each instruction that is reached into a [`plan`], which [`execute`] carries out for all
//! the lanes of a wave at once. A [`worker`] runs one block at a time, and [`load`] sets up what a driver would.
//!
//! A kernel can reach no memory but what it was given. Its result, and the mistake that is reported, are the same
//! for any number of workers, unless its blocks race with each other. No code is translated or kept.

mod access;
mod arguments;
mod barriers;
mod execute;
mod floats;
mod load;
mod memory;
pub mod npy;
mod operations;
mod plan;
mod planner;
mod shared;
mod wave;
mod worker;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

pub use self::arguments::Input;
use self::load::{FIRST_ARRAY, Loaded};
use self::plan::{Counts, Layout};
use self::worker::Worker;
use crate::codec::Syntax;
use crate::container::{CodeObject, CodeSection, Function, Kernel};
use crate::display::printable;
use crate::family::{Decoded, Disassembler, Semantics, Target};
use crate::threads;

const MOST_THREADS: u64 = 1024;
const MOST_BLOCKS: u64 = 1 << 31;

/// What to run.
pub struct Code<'a> {
    pub target: &'a Target,
    /// Bare code has a section and none of the others.
    pub object: Option<&'a CodeObject<'a>>,
    pub section: &'a CodeSection<'a>,
    pub function: Option<&'a Function<'a>>,
    pub kernel: Option<&'a Kernel>,
}

/// How to run a kernel.
#[non_exhaustive]
pub struct Launch<'a> {
    /// Blocks in each direction.
    pub grid: [u32; 3],
    /// Threads of a block in each direction.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared: u64,
    /// The most instructions that the waves of one block may run together. A matrix instruction counts as several.
    pub max_steps: u64,
    /// Threads of the host.
    pub jobs: usize,
    /// Whether a race on shared memory may pass.
    pub allow_races: bool,
    /// Whether a read of shared memory that nothing wrote may pass, and give zero.
    pub allow_unwritten: bool,
    /// Whether to count how each instruction ran.
    pub profile: bool,
    /// Called after each block.
    pub progress: Option<&'a (dyn Fn() + Sync)>,
    trace: Option<Trace<'a>>,
}

struct Trace<'a> {
    block: u64,
    thread: u64,
    show: &'a (dyn Fn(&Step) + Sync),
}

/// An instruction, as a listing shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Site {
    /// Empty in bare code.
    pub function: String,
    /// As in the listing.
    pub address: u64,
    /// Empty if there is no code at the address.
    pub text: String,
    /// The file and line that it was compiled from, if the code object says.
    pub source: Option<(String, u64)>,
}

/// One instruction that a traced thread has run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The instruction.
    #[serde(flatten)]
    pub at: Site,
    /// The registers that it wrote, with their new values.
    pub writes: Vec<(String, u64)>,
}

/// A mistake in a kernel, or something in it that is not modelled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub message: String,
    /// The block that it happened in.
    pub block: [u32; 3],
    /// The thread, in its block.
    pub thread: [u32; 3],
    /// The instruction.
    pub at: Site,
    /// The other instruction of a race.
    pub other: Option<Site>,
}

/// Why a kernel did not run to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// It was not started, for this reason.
    #[error("{0}")]
    Refused(String),
    /// It was stopped.
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
}

/// How often one instruction ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Count {
    /// The instruction.
    #[serde(flatten)]
    pub at: Site,
    /// Once for each wave.
    pub runs: u64,
    /// The lanes that took part, over all the runs.
    pub lanes: u64,
    /// The passes through shared memory that bank conflicts added.
    pub conflicts: u64,
}

/// What a run did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// For each array among the arguments, whether it changed.
    pub changed: Vec<bool>,
    /// In the order of their addresses, if a profile was asked for.
    pub profile: Vec<Count>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#x}  {}", self.address, self.text)?;
        if !self.function.is_empty() {
            write!(f, "  in {}", printable(&self.function))?;
        }
        self.source
            .iter()
            .try_for_each(|(file, line)| write!(f, ", from {}:{line}", printable(file)))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ([bx, by, bz], [x, y, z]) = (self.block, self.thread);
        write!(
            f,
            "block {bx},{by},{bz}, thread {x},{y},{z}: {}\n  at    {}",
            self.message, self.at
        )?;
        self.other.iter().try_for_each(|other| write!(f, "\n  after {other}"))
    }
}

fn coordinates(index: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

fn index_of(place: [u32; 3], size: [u32; 3]) -> Option<u64> {
    let mut axes = place.into_iter().zip(size).rev();
    axes.try_fold(0u64, |index, (at, size)| {
        index.checked_mul(size.into())?.checked_add(at.into()).filter(|_| at < size)
    })
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().fold(1, |all, side| all.saturating_mul(side.into()))
}

impl<'a> Launch<'a> {
    /// The default for [`max_steps`](Self::max_steps).
    pub const MAX_STEPS: u64 = 100_000_000;

    /// On all the host's cores, with every check.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Launch {
            grid,
            block,
            shared: 0,
            max_steps: Launch::MAX_STEPS,
            jobs: threads::available(),
            allow_races: false,
            allow_unwritten: false,
            profile: false,
            progress: None,
            trace: None,
        }
    }

    /// Hands `show` each step of one thread.
    pub fn trace(
        &mut self,
        block: [u32; 3],
        thread: [u32; 3],
        show: &'a (dyn Fn(&Step) + Sync),
    ) -> Result<(), RunError> {
        let found = index_of(block, self.grid).zip(index_of(thread, self.block));
        let (block, thread) = found
            .ok_or_else(|| RunError::Refused("the thread to trace is not in the launch".into()))?;
        self.trace = Some(Trace { block, thread, show });
        Ok(())
    }

    /// How many blocks there are.
    pub fn blocks(&self) -> u64 {
        volume(self.grid)
    }

    fn threads(&self) -> u64 {
        volume(self.block)
    }

    fn dimensions(&self) -> u64 {
        (0..3)
            .rfind(|&axis| self.grid[axis] > 1 || self.block[axis] > 1)
            .map_or(1, |axis| axis as u64 + 1)
    }

    fn check(&self) -> Result<(), String> {
        for (what, count, most) in [
            ("threads in a block", self.threads(), MOST_THREADS),
            ("blocks", self.blocks(), MOST_BLOCKS),
        ] {
            if !(1..=most).contains(&count) {
                return Err(format!("there must be 1 to {most} {what}, not {count}"));
            }
        }
        Ok(())
    }
}

impl Code<'_> {
    /// The threads in a wave.
    pub fn lanes(&self) -> Result<usize, RunError> {
        Ok(Loaded::new(self).map_err(RunError::Refused)?.lanes)
    }

    /// The arrays change only if the kernel runs to its end. `rows` are the first wave's main registers.
    pub fn run(
        &self,
        launch: &Launch,
        inputs: &mut [Input],
        rows: Option<&mut [u32]>,
    ) -> Result<Report, RunError> {
        launch.check().map_err(RunError::Refused)?;
        let mut loaded = Loaded::new(self).map_err(RunError::Refused)?;
        loaded.prepare(launch, inputs).map_err(RunError::Refused)?;
        let (next, failed) = (AtomicU64::new(0), AtomicU64::new(u64::MAX));
        let work = |mut rows: Option<&mut [u32]>| {
            let mut worker = Worker::new(&loaded, launch, &failed);
            loop {
                let block = next.fetch_add(1, Relaxed);
                if block >= launch.blocks().min(failed.load(Relaxed)) {
                    return Ok(worker.counts());
                }
                if let Err(fault) = worker.run_block(block, rows.take().filter(|_| block == 0)) {
                    failed.fetch_min(block, Relaxed);
                    return Err((block, fault));
                }
                launch.progress.inspect(|progress| progress());
            }
        };
        let jobs = if rows.is_some() { 1 } else { launch.blocks().min(launch.jobs as u64) };
        let mut workers = vec![rows];
        workers.resize_with(jobs.max(1) as usize, || None);
        let count = workers.len();
        let results = threads::map(&mut workers, (count, 1), |rows, _| work(rows.take()));
        if let Some((_, fault)) =
            results.iter().filter_map(|result| result.as_ref().err()).min_by_key(|(block, _)| block)
        {
            return Err(fault.clone().into());
        }
        let arrays = inputs.iter_mut().filter_map(|input| {
            if let Input::Array { bytes, .. } = input { Some(bytes) } else { None }
        });
        let changed = arrays
            .zip(&loaded.memory.regions[FIRST_ARRAY..])
            .map(|(bytes, region)| region.copy_to(bytes))
            .collect();
        Ok(Report { changed, profile: profile(&loaded, results.into_iter().flatten().flatten()) })
    }
}

fn profile(loaded: &Loaded, counts: impl Iterator<Item = (u64, Counts)>) -> Vec<Count> {
    let mut disassembler = Disassembler::new(&loaded.target, Syntax::Exact);
    let mut all: BTreeMap<u64, Count> = BTreeMap::new();
    for (pc, counts) in counts {
        let sum = all.entry(pc).or_insert_with(|| Count {
            at: loaded.site(&mut disassembler, pc),
            runs: 0,
            lanes: 0,
            conflicts: 0,
        });
        (sum.runs, sum.lanes, sum.conflicts) =
            (sum.runs + counts.runs, sum.lanes + counts.lanes, sum.conflicts + counts.conflicts);
    }
    all.into_values().collect()
}

/// Tells which instructions are modelled, without running any.
pub struct Coverage {
    semantics: Semantics,
    layout: Layout,
}

impl Coverage {
    pub fn of(target: &Target) -> Coverage {
        Coverage { semantics: Semantics::of(target), layout: Layout::default() }
    }

    /// The error says what is not modelled.
    pub fn check(&mut self, instruction: &Decoded, lanes: usize) -> Result<(), String> {
        let (memory, figures) = Default::default();
        let setting = planner::Setting {
            semantics: &self.semantics,
            memory: &memory,
            figures: &figures,
            lanes,
        };
        if self.layout.tables.len() > 1 << 14 {
            self.layout = Layout::default();
        }
        setting.plan(instruction, &[], &mut self.layout).map(drop)
    }
}
