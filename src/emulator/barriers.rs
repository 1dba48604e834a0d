//! A block's barriers. A wave arrives when all its lanes that have not exited do.

use super::shared::{Clock, Shared, join};
use super::wave::{BARRIERS, Wave};

#[derive(Clone, Copy, Default)]
struct Barrier {
    /// How often it has been passed.
    generation: u64,
    waves: u64,
    /// The threads that it waits for, or 0 for all.
    expected: u64,
    /// Votes, as in [`Wave::tally`], and what the waves have done: so far, and when it was last passed.
    tally: [u64; 2],
    clocks: [Clock; 2],
}

#[derive(Default)]
pub struct Barriers {
    all: [Barrier; BARRIERS],
    /// A bit for each that has been used.
    used: u64,
    /// What the waves did that have exited.
    exited: Clock,
    running: u64,
    lanes: u64,
}

impl Barriers {
    pub fn reset(&mut self, waves: usize, lanes: usize) {
        super::wave::lanes_in(self.used).for_each(|index| self.all[index] = Barrier::default());
        (self.used, self.exited, self.running, self.lanes) =
            (0, Clock::default(), waves as u64, lanes as u64);
    }

    pub fn arrive(
        &mut self,
        (index, wave): (usize, &mut Wave),
        lanes: u64,
        [number, expected, votes]: [u64; 3],
        shared: &mut Shared,
    ) {
        let number = number as usize % BARRIERS;
        let barrier = &mut self.all[number];
        wave.arrivals[number] = (wave.arrivals[number].0 | lanes, barrier.generation);
        barrier.expected = expected;
        barrier.tally[0] +=
            u64::from(lanes.count_ones()) << 32 | u64::from((votes & lanes).count_ones());
        self.used |= 1 << number;
        self.count((index, wave), number, shared);
    }

    /// Some of a wave's lanes have exited, and no barrier waits for those.
    pub fn after_exit(&mut self, (index, wave): (usize, &mut Wave), shared: &mut Shared) {
        if wave.alive == 0 {
            self.running -= 1;
            shared.release(index, &mut self.exited);
        }
        super::wave::lanes_in(self.used)
            .for_each(|number| self.count((index, wave), number, shared));
    }

    fn count(&mut self, (index, wave): (usize, &mut Wave), number: usize, shared: &mut Shared) {
        let (barrier, arrived) = (&mut self.all[number], &mut wave.arrivals[number].0);
        if *arrived != 0 && wave.alive & !*arrived == 0 {
            (*arrived, barrier.waves) = (0, barrier.waves + 1);
            shared.release(index, &mut barrier.clocks[0]);
        }
        let needed = if barrier.expected == 0 {
            self.running
        } else {
            barrier.expected.div_ceil(self.lanes)
        };
        if barrier.waves >= needed.max(1) {
            join(&mut barrier.clocks[0], &self.exited);
            (barrier.generation, barrier.waves) = (barrier.generation + 1, 0);
            (barrier.tally, barrier.clocks) =
                ([0, barrier.tally[0]], [Clock::default(), barrier.clocks[0]]);
        }
    }

    /// The votes and the clock of a barrier, if it has been passed since this generation.
    pub fn passed(&self, number: usize, generation: u64) -> Option<(u64, &Clock)> {
        let barrier = &self.all[number];
        (barrier.generation > generation).then_some((barrier.tally[1], &barrier.clocks[1]))
    }
}
