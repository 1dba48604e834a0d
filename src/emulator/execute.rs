//! Carries out one plan for the lanes of one path.

use std::mem::swap;

use super::access::{Mistake, Result, Spaces, bank_conflicts};
use super::memory::{WIDEST_ACCESS, Words};
use super::operations::{Lanes, MOST_LANES, OPERATIONS, Operation, ballot, each_lane};
use super::plan::{Action, Kind, Layout, PATH, Place, Plan};
use super::wave::{Registers, lanes_in};

/// What an instruction asks of the scheduler. Each request starts with the lanes that make it.
#[derive(Clone, Copy)]
pub enum Request {
    Jump(u64, u64),
    Exit(u64),
    /// The instruction has not run, since these lanes need the others in the second mask.
    Converge(u64, u64, bool),
    /// With the barrier, the threads that it expects, and the lanes that vote true.
    Arrive(u64, [u64; 3]),
    Wait(u64, u64),
    Pause,
}

/// What is known of the path that runs.
pub struct Runner {
    pub lanes: u64,
    pub alive: u64,
    pub tally: u64,
    pub is_released: bool,
}

pub struct Machine {
    operations: &'static [Operation],
    temporaries: Registers,
    /// Each result is made here, and then swapped into its place.
    spare: Box<Lanes>,
    loaded: [Box<Lanes>; WIDEST_ACCESS / 4],
    loaded_uniform: Words,
    is_wide: bool,
    pub requests: Vec<Request>,
    /// If they are wanted: the passes that bank conflicts have added, and the writes with their lanes.
    pub conflicts: Option<u64>,
    pub writes: Option<Vec<(bool, u32, u64)>>,
}

#[derive(Clone, Copy)]
struct Values<'v> {
    registers: &'v Registers,
    temporaries: &'v Registers,
    tables: &'v [Lanes],
}

impl<'v> Values<'v> {
    #[inline(always)]
    fn one(self, place: Place) -> u64 {
        match place {
            Place::Known(value) => value,
            Place::Register(slot) => self.registers.uniform[slot as usize],
            Place::Temporary(index) | Place::Table(index) => {
                self.temporaries.uniform[index as usize]
            }
        }
    }

    #[inline(always)]
    fn all(self, place: Place) -> &'v Lanes {
        match place {
            Place::Register(slot) => &self.registers.vector[slot as usize],
            Place::Temporary(index) => &self.temporaries.vector[index as usize],
            Place::Table(index) => &self.tables[index as usize],
            Place::Known(_) => &[0; MOST_LANES],
        }
    }
}

impl Machine {
    pub fn new(lanes: usize) -> Machine {
        let blank = || Box::new([0; MOST_LANES]);
        Machine {
            operations: &OPERATIONS,
            temporaries: Registers::default(),
            spare: blank(),
            loaded: std::array::from_fn(|_| blank()),
            loaded_uniform: Words::default(),
            is_wide: lanes > 32,
            requests: Vec::new(),
            conflicts: None,
            writes: None,
        }
    }

    pub fn grow(&mut self, layout: &Layout) {
        self.temporaries.grow(layout.temporaries);
    }

    /// The lanes in which the plan just ran.
    pub fn lanes_of(&self, plan: &Plan, registers: &Registers) -> u64 {
        Values { registers, temporaries: &self.temporaries, tables: &[] }.one(plan.lanes)
    }

    /// Leaves what the instruction asks for in `requests`.
    #[inline]
    pub fn execute(
        &mut self,
        plan: &Plan,
        tables: &[Lanes],
        runner: &Runner,
        registers: &mut Registers,
        spaces: &mut Spaces,
    ) -> Result<()> {
        let all_lanes = if self.is_wide { u64::MAX } else { u32::MAX.into() };
        let last_lane = if self.is_wide { 63 } else { 31 };
        self.temporaries.uniform[PATH as usize] = runner.lanes;
        for action in &plan.actions {
            let values = Values { registers, temporaries: &self.temporaries, tables };
            let (inputs, output) = (&*action.inputs, action.output as usize);
            if action.is_uniform {
                let value = match (&action.kind, inputs) {
                    (&Kind::Pure(index), &[a, b, c]) => {
                        (self.operations[index].scalar)(values.one(a), values.one(b), values.one(c))
                    }
                    (&Kind::Write { register, mask }, &[lanes, value]) => {
                        if values.one(lanes) != 0 {
                            registers.uniform[register as usize] = values.one(value) & mask;
                            self.writes
                                .iter_mut()
                                .for_each(|writes| writes.push((true, register, u64::MAX)));
                        }
                        continue;
                    }
                    (Kind::Alive, _) => runner.alive,
                    (Kind::Tally, _) => runner.tally,
                    (Kind::Ballot, &[value]) => ballot(values.all(value), self.is_wide),
                    (Kind::Shuffle, &[value, lane]) => {
                        values.all(value)[values.one(lane) as usize & last_lane]
                    }
                    (&Kind::Word(index), _) => self.loaded_uniform[usize::from(index)].into(),
                    (&Kind::Load(shape), &[lanes, address]) => {
                        if let Some(lane) = lanes_in(values.one(lanes)).next() {
                            self.loaded_uniform =
                                spaces.load_one(lane, values.one(address), shape)?;
                        }
                        continue;
                    }
                    (Kind::Jump, &[lanes, target]) => {
                        let lanes = values.one(lanes);
                        self.requests
                            .extend((lanes != 0).then(|| Request::Jump(lanes, values.one(target))));
                        continue;
                    }
                    _ => continue,
                };
                self.temporaries.uniform[output] = value;
                continue;
            }
            let spare = &mut self.spare;
            match (&action.kind, inputs) {
                (&Kind::Pure(index), &[a, b, c]) => (self.operations[index].vector)(
                    spare,
                    [values.all(a), values.all(b), values.all(c)],
                    self.is_wide,
                ),
                (&Kind::Write { register, mask }, &[lanes, value]) => {
                    let (lanes, new, old) = (
                        values.one(lanes),
                        values.all(value),
                        &*registers.vector[register as usize],
                    );
                    match (lanes == all_lanes, value) {
                        (true, Place::Temporary(index)) if output == 1 => {
                            swap(spare, &mut self.temporaries.vector[index as usize])
                        }
                        (true, _) => {
                            each_lane(spare, [new; 3], self.is_wide, |new, _, _| new & mask)
                        }
                        _ => each_lane(
                            spare,
                            [new, old, &LANE_BITS],
                            self.is_wide,
                            |new, old, bit| if lanes & bit != 0 { new & mask } else { old },
                        ),
                    }
                    swap(spare, &mut registers.vector[register as usize]);
                    self.writes.iter_mut().for_each(|writes| writes.push((false, register, lanes)));
                    continue;
                }
                (Kind::Spread, &[value]) => {
                    let value = values.one(value);
                    each_lane(spare, [&LANE_BITS; 3], self.is_wide, |_, _, _| value)
                }
                (Kind::Shuffle, &[value, lane]) => {
                    let from = values.all(value);
                    each_lane(spare, [values.all(lane); 3], self.is_wide, |lane, _, _| {
                        from[lane as usize & last_lane & 63]
                    })
                }
                (&Kind::Word(index), _) => swap(spare, &mut self.loaded[usize::from(index)]),
                _ => match self.affect(action, tables, runner, registers, spaces)? {
                    true => continue,
                    false => return Ok(()),
                },
            }
            swap(&mut self.spare, &mut self.temporaries.vector[output]);
        }
        Ok(())
    }

    /// Says whether the rest of the plan runs.
    fn affect(
        &mut self,
        action: &Action,
        tables: &[Lanes],
        runner: &Runner,
        registers: &Registers,
        spaces: &mut Spaces,
    ) -> Result<bool> {
        let values = Values { registers, temporaries: &self.temporaries, tables };
        let (lanes, inputs) = (values.one(action.inputs[0]), &action.inputs[1..]);
        if lanes == 0 {
            return Ok(true);
        }
        if let (
            Some(conflicts),
            &(Kind::Load(shape) | Kind::Store(shape) | Kind::Atomic(shape, _)),
        ) = (&mut self.conflicts, &action.kind)
        {
            *conflicts += bank_conflicts(lanes, values.all(inputs[0]), shape);
        }
        match (&action.kind, inputs) {
            (&Kind::Load(shape), &[address]) => {
                spaces.load(lanes, values.all(address), shape, &mut self.loaded)?
            }
            (&Kind::Store(shape), &[address, ref words @ ..]) => {
                let data: [_; WIDEST_ACCESS / 4] =
                    std::array::from_fn(|word| values.all(*words.get(word).unwrap_or(&address)));
                spaces.store(lanes, values.all(address), shape, &data[..words.len()])?
            }
            (Kind::Atomic(shape, formula), &[address, x, y]) => {
                let inputs = [address, x, y].map(|place| values.all(place));
                spaces.update(
                    lanes,
                    inputs,
                    *shape,
                    formula,
                    action.output != 0,
                    &mut self.loaded[0],
                )?
            }
            (Kind::Jump, &[targets]) => {
                let (targets, mut left) = (values.all(targets), lanes);
                while let Some(first) = lanes_in(left).next() {
                    let same = lanes_in(left)
                        .filter(|&lane| targets[lane] == targets[first])
                        .fold(0, |same, lane| same | 1 << lane);
                    self.requests.push(Request::Jump(same, targets[first]));
                    left &= !same;
                }
            }
            (&Kind::Converge { anywhere }, &[masks]) => {
                let needed =
                    lanes_in(lanes).fold(0, |needed, lane| needed | values.all(masks)[lane]);
                if needed & runner.alive & !runner.lanes != 0 && !runner.is_released {
                    self.requests = vec![Request::Converge(lanes, needed, anywhere)];
                    return Ok(false);
                }
            }
            (Kind::Arrive, &[barrier, threads, votes]) => self.requests.push(Request::Arrive(
                lanes,
                [barrier, threads, votes].map(|place| values.one(place)),
            )),
            (Kind::Wait, &[barrier]) => {
                self.requests.push(Request::Wait(lanes, values.one(barrier)))
            }
            (Kind::Exit, _) => self.requests.push(Request::Exit(lanes)),
            (Kind::Pause, _) => self.requests.push(Request::Pause),
            (Kind::Fail(message), _) => return Err(Mistake::among(lanes, &**message)),
            _ => {}
        }
        Ok(true)
    }
}

const LANE_BITS: Lanes = {
    let (mut bits, mut lane) = ([0; MOST_LANES], 0);
    while lane < MOST_LANES {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};
