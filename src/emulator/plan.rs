//! What one instruction does, as a straight list of actions that no longer depend on its operands' text.

use std::cell::Cell;
use std::rc::Rc;

use super::operations::Lanes;

/// The uniform temporary that holds the lanes at the instruction.
pub const PATH: u32 = 0;

/// Where an action finds a value.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Known(u64),
    Register(u32),
    Temporary(u32),
    /// Lanes that never change, by their index in [`Layout::tables`].
    Table(u32),
}

/// How an access to memory is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub bytes: u8,
    /// What the address must be a multiple of. If it is 0, an array's elements decide.
    pub alignment: u8,
    /// How many of the bytes must lie inside the memory. The others read as zero.
    pub least: u8,
}

/// How an atomic makes its new value: values 0 to 2 are the old one and the two operands, and each step adds one.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    pub steps: Vec<(usize, [Term; 3])>,
    pub result: Term,
    /// Whether it is part of a loop that reads the place first, which is then no race.
    pub is_retried: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Known(u64),
    Value(usize),
}

/// The first input of one that has an effect is the mask of the lanes that take part.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// These three are places and never actions.
    Path,
    Register(u32),
    Table(u32),
    /// By its index among the operations.
    Pure(usize),
    Spread,
    Ballot,
    Shuffle,
    /// The lanes that have not exited, and the last barrier's true votes and threads.
    Alive,
    Tally,
    /// A word of the load or atomic just before.
    Word(u8),
    Load(Shape),
    Store(Shape),
    Atomic(Shape, Rc<Formula>),
    Jump,
    Exit,
    Converge {
        anywhere: bool,
    },
    Arrive,
    Wait,
    Pause,
    Fail(Rc<str>),
    Write {
        register: u32,
        mask: u64,
    },
}

pub struct Action {
    pub kind: Kind,
    /// Whether it has one value for the wave, and not one for each lane.
    pub is_uniform: bool,
    pub inputs: Box<[Place]>,
    /// A temporary. For an atomic, it is 1 if the old value is used, and for a write, if the value can be moved.
    pub output: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub runs: u64,
    pub lanes: u64,
    pub conflicts: u64,
}

pub struct Plan {
    /// Every write to a register comes last, so that all actions see the old values.
    pub actions: Vec<Action>,
    /// It holds only while these uniform registers have these values.
    pub assumes: Vec<(u32, u64)>,
    /// The temporary with the lanes that it runs in.
    pub lanes: Place,
    pub address: u64,
    pub size: u64,
    /// The index of the plan that last ran after it, which most likely will again.
    pub follower: Cell<usize>,
    pub counts: Cell<Counts>,
}

/// Where registers and constants are kept. A register gets its place when it is first used.
#[derive(Default)]
pub struct Layout {
    /// The file and index of each register with lanes, and of each uniform one.
    pub registers: [Vec<(usize, u32)>; 2],
    slots: rustc_hash::FxHashMap<(usize, u32), u32>,
    pub tables: Vec<Lanes>,
    table_indices: rustc_hash::FxHashMap<Lanes, u32>,
    /// The most that a plan needs, with lanes and uniform.
    pub temporaries: [usize; 2],
}

impl Layout {
    pub fn slot(&mut self, file: usize, index: u32, is_uniform: bool) -> u32 {
        let registers = &mut self.registers[usize::from(is_uniform)];
        *self.slots.entry((file, index)).or_insert_with(|| {
            registers.push((file, index));
            registers.len() as u32 - 1
        })
    }

    pub fn table(&mut self, lanes: Lanes) -> u32 {
        *self.table_indices.entry(lanes).or_insert_with(|| {
            self.tables.push(lanes);
            self.tables.len() as u32 - 1
        })
    }
}
