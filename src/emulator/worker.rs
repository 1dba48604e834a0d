//! Runs blocks, one after another, on one thread of the host. A block's waves take turns in a fixed order.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::access::Mistake;
use super::barriers::Barriers;
use super::execute::{Machine, Request, Runner};
use super::load::Loaded;
use super::plan::{Counts, Layout, Plan};
use super::planner::Setting;
use super::shared::{Shared, join};
use super::wave::{BARRIERS, Path, State, Wave, lanes_in};
use super::{Fault, Launch, Step};
use crate::codec::Syntax;
use crate::family::Disassembler;

/// The steps that a wave takes before the next one has its turn.
const TURN: u64 = 1 << 14;
/// An instruction counts one more step for each so many actions, so that the limit bounds time.
const ACTIONS_IN_STEP: usize = 64;
/// So many plans are kept for one instruction under different modes or indices.
const MOST_VARIANTS: usize = 1024;

/// A mistake, with the wave and the instruction that made it.
type Stop = (usize, u64, Box<Mistake>);

pub struct Worker<'a> {
    loaded: &'a Loaded<'a>,
    launch: &'a Launch<'a>,
    /// The lowest block that has failed. Higher ones give up.
    failed: &'a AtomicU64,
    setting: Setting<'a>,
    disassembler: Disassembler<'a>,
    layout: Layout,
    plans: Vec<Plan>,
    /// The indices of the plans for each address, and of the one that ran last.
    by_address: FxHashMap<u64, Vec<usize>>,
    latest: usize,
    start: Option<Plan>,
    machine: Machine,
    waves: Vec<Wave>,
    shared: Shared,
    barriers: Barriers,
    block: u64,
    steps: u64,
}

impl<'a> Worker<'a> {
    pub fn new(loaded: &'a Loaded<'a>, launch: &'a Launch<'a>, failed: &'a AtomicU64) -> Self {
        let mut machine = Machine::new(loaded.lanes);
        machine.conflicts = launch.profile.then_some(0);
        let mut shared = Shared::default();
        shared.allows_races = launch.allow_races;
        let waves =
            (0..launch.threads().div_ceil(loaded.lanes as u64)).map(|_| Wave::default()).collect();
        Worker {
            loaded,
            launch,
            failed,
            setting: loaded.setting(),
            disassembler: Disassembler::new(&loaded.target, Syntax::Exact),
            layout: Layout::default(),
            plans: Vec::new(),
            by_address: FxHashMap::default(),
            latest: 0,
            start: None,
            machine,
            waves,
            shared,
            barriers: Barriers::default(),
            block: 0,
            steps: 0,
        }
    }

    /// `rows` are the first wave's main registers, a word for each lane, before and after.
    pub fn run_block(&mut self, block: u64, rows: Option<&mut [u32]>) -> Result<(), Box<Fault>> {
        (self.block, self.steps) = (block, 0);
        let result = self.run_waves(rows);
        // A read of what nothing wrote is the cause of what follows, unless that shows it to be a race.
        let unwritten = self.shared.unwritten.filter(|_| !self.launch.allow_unwritten);
        let (wave, pc, mistake) = match (result, unwritten) {
            (Err(stop), _) if stop.2.other.is_some() => stop,
            (_, Some((by, offset))) => (
                by.wave,
                by.pc,
                Mistake::new(
                    by.lane,
                    format!("it reads offset {offset} of shared memory, which nothing has written"),
                ),
            ),
            (Err(stop), None) => stop,
            (Ok(()), None) => return Ok(()),
        };
        let thread = (wave * self.loaded.lanes + mistake.lane) as u64;
        let mut site = |pc| self.loaded.site(&mut self.disassembler, pc);
        Err(Box::new(Fault {
            message: mistake.message,
            block: super::coordinates(block, self.launch.grid),
            thread: super::coordinates(thread, self.launch.block),
            at: site(pc),
            other: mistake.other.map(|stamp| site(pc >> 32 << 32 | u64::from(stamp.pc))),
        }))
    }

    /// The address and counts of each plan that has run.
    pub fn counts(&self) -> Vec<(u64, Counts)> {
        let all = self.plans.iter().map(|plan| (plan.address, plan.counts.get()));
        all.filter(|(_, counts)| counts.runs > 0).collect()
    }

    fn run_waves(&mut self, mut rows: Option<&mut [u32]>) -> Result<(), Stop> {
        self.shared.reset(self.loaded.shared_len);
        self.barriers.reset(self.waves.len(), self.loaded.lanes);
        (0..self.waves.len()).try_for_each(|wave| self.start_wave(wave))?;
        rows.iter_mut().for_each(|rows| self.exchange(rows, true));
        while let Some(unfinished) = self.waves.iter().position(|wave| !wave.paths.is_empty()) {
            let before = self.steps;
            (0..self.waves.len()).try_for_each(|wave| self.take_turn(wave))?;
            if self.failed.load(Relaxed) < self.block {
                self.shared.unwritten = None;
                return Ok(());
            }
            if self.steps == before && !self.waves[unfinished].paths.is_empty() {
                return Err(self.deadlock(unfinished));
            }
        }
        rows.iter_mut().for_each(|rows| self.exchange(rows, false));
        Ok(())
    }

    fn deadlock(&self, wave: usize) -> Stop {
        for (wave, own) in self.waves.iter().enumerate() {
            for path in &own.paths {
                if let State::Waiting { barrier, at, .. } = path.state {
                    let message = format!(
                        "barrier {barrier} cannot be passed, since the threads that it waits for never arrive"
                    );
                    return (wave, at, Mistake::among(path.lanes, message));
                }
            }
        }
        let Path { pc, lanes, .. } = self.waves[wave].paths[0];
        (wave, pc, Mistake::among(lanes, "it waits for threads of its warp that never arrive"))
    }

    fn grow(&mut self) {
        self.machine.grow(&self.layout);
        self.waves
            .iter_mut()
            .for_each(|wave| wave.registers.grow(self.layout.registers.each_ref().map(Vec::len)));
    }

    fn start_wave(&mut self, index: usize) -> Result<(), Stop> {
        let (loaded, lanes) = (self.loaded, self.loaded.lanes as u64);
        let [x, y, z] = super::coordinates(self.block, self.launch.grid);
        let given = [("block", 0, x), ("block", 1, y), ("block", 2, z), ("wave", 0, index as u32)];
        let given = given.map(|(file, at, value)| {
            (self.layout.slot(loaded.semantics.file(file).unwrap_or(0), at, true), value)
        });
        if self.start.is_none() {
            self.start = Some(
                self.setting
                    .start(&loaded.target, &mut self.layout)
                    .map_err(|cause| (index, loaded.entry, Mistake::new(0, cause)))?,
            );
            self.grow();
        }
        let present = u64::MAX >> (64 - (self.launch.threads() - index as u64 * lanes).min(lanes));
        let wave = &mut self.waves[index];
        wave.reset(loaded.entry, present, (loaded.private_len.div_ceil(4) * lanes) as usize);
        given
            .into_iter()
            .for_each(|(slot, value)| wave.registers.uniform[slot as usize] = value.into());
        let mut spaces = loaded.spaces(&mut self.shared, &mut wave.private, index, loaded.entry);
        let runner = Runner { lanes: present, alive: present, tally: 0, is_released: false };
        let done = self.start.iter().try_for_each(|plan| {
            self.machine.execute(
                plan,
                &self.layout.tables,
                &runner,
                &mut wave.registers,
                &mut spaces,
            )
        });
        self.machine.requests.clear();
        done.map_err(|mistake| (index, loaded.entry, mistake))
    }

    /// Copies rows of 32 bits to the first wave's main registers, or from them.
    fn exchange(&mut self, rows: &mut [u32], to_registers: bool) {
        let (semantics, lanes) = (&self.loaded.semantics, self.loaded.lanes);
        let Some(file) = semantics.files.get(semantics.main_file).filter(|file| !file.is_uniform)
        else {
            return;
        };
        let (parts, mask) = ((32 / file.bits).max(1), u32::MAX >> 32u32.saturating_sub(file.bits));
        for (row, number) in rows.chunks_mut(lanes).zip(0..) {
            for part in 0..parts {
                let (slot, shift) = (
                    self.layout.slot(semantics.main_file, number * parts + part, false),
                    part * file.bits,
                );
                self.grow();
                for (word, lane) in
                    row.iter_mut().zip(self.waves[0].registers.vector[slot as usize].iter_mut())
                {
                    match to_registers {
                        true => *lane = (*word >> shift & mask).into(),
                        false => *word = *word & !(mask << shift) | (*lane as u32) << shift,
                    }
                }
            }
        }
    }

    fn take_turn(&mut self, index: usize) -> Result<(), Stop> {
        let end = self.steps + TURN;
        while self.steps < end
            && let Some(mut path) = self.next_path(index)
        {
            loop {
                if self.steps >= end {
                    self.waves[index].push(path);
                    return Ok(());
                }
                let Some(size) =
                    self.step(index, &mut path).map_err(|mistake| (index, path.pc, mistake))?
                else {
                    continue;
                };
                let pauses =
                    self.machine.requests.iter().any(|request| matches!(request, Request::Pause));
                match self.serve(index, path, size) {
                    Some(next) if pauses => {
                        self.waves[index].pause(next);
                        return Ok(());
                    }
                    Some(next) => path = next,
                    None => break,
                }
            }
        }
        Ok(())
    }

    fn next_path(&mut self, index: usize) -> Option<Path> {
        let wave = &mut self.waves[index];
        let can_run = |path: &Path| match path.state {
            State::Ready | State::Released => true,
            State::Waiting { barrier, generation, .. } => {
                self.barriers.passed(barrier, generation).is_some()
            }
            State::Converging { .. } => false,
        };
        // The lanes that a path waits for may have exited or broken out since.
        let is_stale = |path: &Path| matches!(path.state, State::Converging { since, .. } if since < wave.steps);
        let at = wave
            .paths
            .iter()
            .rposition(can_run)
            .or_else(|| wave.paths.iter().rposition(is_stale))?;
        let path = wave.paths.remove(at);
        if let State::Waiting { barrier, generation, .. } = path.state
            && let Some((tally, clock)) = self.barriers.passed(barrier, generation)
        {
            wave.tally = tally;
            join(&mut self.shared.clocks[index], clock);
        }
        Some(Path {
            state: if path.state == State::Released { path.state } else { State::Ready },
            ..path
        })
    }

    /// Runs one instruction. Gives its size if it has requests, and otherwise moves the path on.
    #[inline]
    fn step(&mut self, index: usize, path: &mut Path) -> Result<Option<u64>, Box<Mistake>> {
        let (loaded, wave) = (self.loaded, &mut self.waves[index]);
        let fits = |&at: &usize| {
            let plan = &self.plans[at];
            plan.address == path.pc
                && plan
                    .assumes
                    .iter()
                    .all(|&(slot, value)| wave.registers.uniform[slot as usize] == value)
        };
        let likely = self.plans.get(self.latest).map(|latest| latest.follower.get()).filter(fits);
        let Some(at) = likely.or_else(|| self.by_address.get(&path.pc)?.iter().copied().find(fits))
        else {
            return self.prepare(index, path);
        };
        self.plans[std::mem::replace(&mut self.latest, at)].follower.set(at);
        let plan = &self.plans[at];
        if self.steps >= self.launch.max_steps {
            let message = format!(
                "the block has run {} steps, which is the limit; if its loop is not endless, raise that",
                self.launch.max_steps
            );
            return Err(Mistake::among(path.lanes, message));
        }
        let traced = self
            .launch
            .trace
            .as_ref()
            .map(|trace| (trace, trace.thread.wrapping_sub((index * loaded.lanes) as u64)));
        let traced = traced.filter(|&(trace, lane)| {
            trace.block == self.block && lane < loaded.lanes as u64 && path.lanes >> lane & 1 == 1
        });
        if traced.is_some() {
            self.machine.writes = Some(Vec::new());
        }
        let mut spaces = loaded.spaces(&mut self.shared, &mut wave.private, index, path.pc);
        let runner = Runner {
            lanes: path.lanes,
            alive: wave.alive,
            tally: wave.tally,
            is_released: path.state == State::Released,
        };
        self.machine.execute(
            plan,
            &self.layout.tables,
            &runner,
            &mut wave.registers,
            &mut spaces,
        )?;
        if let [Request::Converge(..)] = self.machine.requests[..] {
            return Ok(Some(plan.size));
        }
        self.steps += 1 + (plan.actions.len() / ACTIONS_IN_STEP) as u64;
        wave.steps += 1;
        if let Some(conflicts) = self.machine.conflicts.as_mut().map(std::mem::take) {
            let (old, lanes) =
                (plan.counts.get(), self.machine.lanes_of(plan, &wave.registers).count_ones());
            plan.counts.set(Counts {
                runs: old.runs + 1,
                lanes: old.lanes + u64::from(lanes),
                conflicts: old.conflicts + conflicts,
            });
        }
        if let Some((trace, lane)) = traced {
            let writes = self
                .machine
                .writes
                .take()
                .into_iter()
                .flatten()
                .filter(|(.., lanes)| lanes >> lane & 1 == 1);
            let writes = writes.map(|(is_uniform, slot, _)| {
                let ((file, number), registers) = (
                    self.layout.registers[usize::from(is_uniform)][slot as usize],
                    &wave.registers,
                );
                let value = if is_uniform {
                    registers.uniform[slot as usize]
                } else {
                    registers.vector[slot as usize][lane as usize]
                };
                (loaded.register_name(file, number), value)
            });
            (trace.show)(&Step {
                at: loaded.site(&mut self.disassembler, path.pc),
                writes: writes.collect(),
            });
        }
        path.state = State::Ready;
        if !self.machine.requests.is_empty() {
            return Ok(Some(plan.size));
        }
        path.pc += plan.size;
        Ok(None)
    }

    /// Makes the plan that a path needs next.
    #[cold]
    fn prepare(&mut self, index: usize, path: &Path) -> Result<Option<u64>, Box<Mistake>> {
        if self.loaded.end == Some(path.pc) {
            self.steps += 1;
            self.machine.requests.push(Request::Exit(path.lanes));
            return Ok(Some(0));
        }
        let uniforms = &self.waves[index].registers.uniform;
        let plan = self
            .loaded
            .decode(&mut self.disassembler, path.pc)
            .and_then(|found| self.setting.plan(&found, uniforms, &mut self.layout));
        let plan = plan.map_err(|cause| Mistake::among(path.lanes, cause))?;
        let variants = self.by_address.entry(path.pc).or_default();
        match variants.get(MOST_VARIANTS - 1) {
            Some(&last) => {
                self.plans[last] = Plan { counts: self.plans[last].counts.clone(), ..plan }
            }
            None => {
                variants.push(self.plans.len());
                self.plans.push(plan);
            }
        }
        self.grow();
        Ok(None)
    }

    /// Does what the last instruction asked for, and gives the path that goes on now, if one does.
    fn serve(&mut self, index: usize, path: Path, size: u64) -> Option<Path> {
        let (wave, next) = (&mut self.waves[index], path.pc + size);
        let (mut rest, first_new) = (path.lanes, wave.paths.len());
        for request in self.machine.requests.drain(..) {
            match request {
                Request::Jump(lanes, target) if lanes & rest == path.lanes => {
                    return Some(Path { pc: target, ..path });
                }
                Request::Jump(lanes, target) => {
                    wave.push(Path { pc: target, lanes: lanes & rest, state: State::Ready });
                    rest &= !lanes;
                }
                Request::Exit(lanes) if lanes & rest != 0 => {
                    (wave.alive, rest) = (wave.alive & !(lanes & rest), rest & !lanes);
                    self.barriers.after_exit((index, wave), &mut self.shared);
                }
                Request::Converge(lanes, needed, anywhere) => {
                    wave.push(Path { pc: next, lanes: rest & !lanes, state: State::Ready });
                    return (lanes & rest != 0).then(|| {
                        wave.converge(Path { lanes: lanes & rest, ..path }, needed, anywhere)
                    })?;
                }
                Request::Arrive(lanes, details) => {
                    self.barriers.arrive((index, wave), lanes, details, &mut self.shared)
                }
                Request::Wait(lanes, barrier) => {
                    let barrier = barrier as usize % BARRIERS;
                    let state = State::Waiting {
                        barrier,
                        generation: wave.arrivals[barrier].1,
                        at: path.pc,
                    };
                    wave.push(Path { pc: next, lanes: lanes & rest, state });
                    rest &= !lanes;
                }
                Request::Exit(_) | Request::Pause => {}
            }
        }
        let on = Path { pc: next, lanes: rest, state: State::Ready };
        if wave.paths.len() == first_new {
            return lanes_in(rest).next().map(|_| on);
        }
        // The lowest address goes first, so that a loop ends before what follows it runs.
        wave.push(on);
        wave.paths[first_new..].sort_by_key(|path| std::cmp::Reverse(path.pc));
        None
    }
}
