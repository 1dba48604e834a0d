//! A wave's registers, and the paths that its lanes are on.

use super::operations::{Lanes, MOST_LANES};

pub const BARRIERS: usize = 32;

pub fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % MOST_LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

#[derive(Default)]
pub struct Registers {
    pub uniform: Vec<u64>,
    #[allow(clippy::vec_box, reason = "a result is moved in by swapping boxes")]
    pub vector: Vec<Box<Lanes>>,
}

impl Registers {
    pub fn grow(&mut self, [vector, uniform]: [usize; 2]) {
        self.vector.resize_with(vector.max(self.vector.len()), || Box::new([0; MOST_LANES]));
        self.uniform.resize(uniform.max(self.uniform.len()), 0);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Ready,
    /// It may pass the point where it waited for other lanes.
    Released,
    /// It waits for other lanes, which may wait `anywhere` or must come here. `since` is the wave's count of steps.
    Converging {
        anywhere: bool,
        since: u64,
    },
    /// It waits at the instruction `at` until a barrier is past this generation.
    Waiting {
        barrier: usize,
        generation: u64,
        at: u64,
    },
}

/// Lanes that run together.
#[derive(Clone, Copy)]
pub struct Path {
    pub pc: u64,
    pub lanes: u64,
    pub state: State,
}

#[derive(Default)]
pub struct Wave {
    pub registers: Registers,
    pub private: Vec<u32>,
    /// The last one that can run does, so that an inner branch is done before an outer one goes on.
    pub paths: Vec<Path>,
    /// The lanes that have not exited.
    pub alive: u64,
    pub steps: u64,
    pub pauses: u64,
    /// For each barrier: the lanes that have arrived while others have not, and its generation then.
    pub arrivals: [(u64, u64); BARRIERS],
    /// The true votes at the last barrier that it passed, and above them the threads that voted.
    pub tally: u64,
}

impl Wave {
    pub fn reset(&mut self, entry: u64, lanes: u64, private_words: usize) {
        self.registers.uniform.fill(0);
        self.registers.vector.iter_mut().for_each(|register| register.fill(0));
        self.private.clear();
        self.private.resize(private_words, 0);
        self.paths = vec![Path { pc: entry, lanes, state: State::Ready }];
        (self.alive, self.steps, self.pauses, self.arrivals, self.tally) =
            (lanes, 0, 0, Default::default(), 0);
    }

    /// Lanes that wait at one barrier go on together.
    pub fn push(&mut self, path: Path) {
        let is_alike = |other: &&mut Path| {
            matches!(path.state, State::Waiting { .. })
                && (other.pc, other.state) == (path.pc, path.state)
        };
        match self.paths.iter_mut().find(is_alike) {
            Some(other) => other.lanes |= path.lanes,
            None => self.paths.extend((path.lanes != 0).then_some(path)),
        }
    }

    /// Looks among the other paths for the lanes that `path` needs. Gives the path back if it is worth trying again.
    pub fn converge(&mut self, mut path: Path, needed: u64, anywhere: bool) -> Option<Path> {
        let is_partner = |other: &Path| {
            matches!(other.state, State::Converging { .. }) && other.lanes & needed != 0
        };
        let (pc, before) = (path.pc, path.lanes);
        self.paths
            .extract_if(.., |other| is_partner(other) && other.pc == pc)
            .for_each(|other| path.lanes |= other.lanes);
        if path.lanes != before {
            return Some(path);
        }
        let is_elsewhere = |other: &&mut Path| {
            is_partner(other) && matches!(other.state, State::Converging { anywhere: true, .. })
        };
        let gathered = self
            .paths
            .iter_mut()
            .filter(is_elsewhere)
            .fold(path.lanes, |lanes, other| lanes | other.lanes);
        if anywhere && needed & self.alive & !gathered == 0 {
            self.paths
                .iter_mut()
                .filter(is_elsewhere)
                .for_each(|other| other.state = State::Released);
            return Some(Path { state: State::Released, ..path });
        }
        self.push(Path { state: State::Converging { anywhere, since: self.steps }, ..path });
        None
    }

    /// Lets the other paths run first.
    pub fn pause(&mut self, path: Path) {
        /// Lanes that spin may need those that wait for them, so after so many pauses these go on, as on a GPU.
        const PATIENCE: u64 = 1024;
        self.paths.insert(0, path);
        self.pauses += 1;
        let waiting = self
            .paths
            .iter_mut()
            .filter(|other| matches!(other.state, State::Converging { anywhere: false, .. }));
        waiting
            .filter(|_| self.pauses.is_multiple_of(PATIENCE))
            .for_each(|other| other.state = State::Released);
    }
}
