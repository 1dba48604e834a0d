//! A block's shared memory, which notices races between waves and reads of what nothing wrote.
//!
//! Each wave has a vector clock. Barriers join the clocks, and so do atomics whose old value is used. A store of
//! the value that is already there changes nothing in any order, and so is no race.

use super::memory::{Words, gather, pieces};
use super::plan::Shape;

pub const MOST_WAVES: usize = 32;
pub type Clock = [u32; MOST_WAVES];

pub fn join(clock: &mut Clock, other: &Clock) {
    clock.iter_mut().zip(other).for_each(|(own, other)| *own = (*own).max(*other));
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Manner {
    #[default]
    Read,
    Write,
    Atomic,
    /// An atomic that is tried again until it finds what a plain read saw.
    Retried,
}

/// One access to a word.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    time: u32,
    /// The low half of its instruction's address.
    pub pc: u32,
    pub wave: u8,
    bytes: u8,
    pub manner: Manner,
}

#[derive(Clone, Copy, Default)]
struct History {
    /// A bit for each byte that has ever been written.
    written: u8,
    write: Stamp,
    /// The waves that have stored the value that is there now.
    writers: u32,
    /// The latest reads of two waves.
    reads: [Stamp; 2],
}

/// Who makes an access.
#[derive(Clone, Copy)]
pub struct Accessor {
    pub wave: usize,
    pub lane: usize,
    pub pc: u64,
}

#[derive(Default)]
pub struct Shared {
    pub len: u64,
    words: Vec<u32>,
    histories: Vec<History>,
    pub clocks: [Clock; MOST_WAVES],
    /// What the waves knew at their atomics.
    released: Clock,
    /// The first read of what nothing had written, with its offset. It may yet turn out to be one side of a race.
    pub unwritten: Option<(Accessor, u64)>,
    pub allows_races: bool,
}

fn bytes_in(mask: u32) -> u8 {
    ((mask & 0x0101_0101).wrapping_mul(0x0102_0408) >> 24) as u8
}

impl Shared {
    pub fn reset(&mut self, len: u64) {
        let count = len.div_ceil(4) as usize;
        self.words.clear();
        self.words.resize(count, 0);
        self.histories.clear();
        self.histories.resize(count, History::default());
        self.clocks =
            std::array::from_fn(|wave| std::array::from_fn(|other| (other == wave).into()));
        (self.len, self.released, self.unwritten) = (len, Clock::default(), None);
    }

    /// Adds what a wave has done to a clock that others will join.
    pub fn release(&mut self, wave: usize, to: &mut Clock) {
        join(to, &self.clocks[wave]);
        self.clocks[wave][wave] = self.clocks[wave][wave].saturating_add(1);
    }

    pub fn after_atomic(&mut self, wave: usize, acquires: bool) {
        let mut released = self.released;
        self.release(wave, &mut released);
        self.released = released;
        if acquires {
            join(&mut self.clocks[wave], &released);
        }
    }

    fn stamp(&self, by: Accessor, mask: u32, manner: Manner) -> Stamp {
        Stamp {
            time: self.clocks[by.wave][by.wave],
            pc: by.pc as u32,
            wave: by.wave as u8,
            bytes: bytes_in(mask),
            manner,
        }
    }

    /// The error is the earlier access, if nothing orders the two.
    fn order(&self, earlier: Stamp, own: Stamp) -> Result<(), Stamp> {
        use Manner::{Atomic, Read, Retried};
        let is_ordered =
            earlier.time <= self.clocks[usize::from(own.wave)][usize::from(earlier.wave)];
        let may_meet = matches!(
            (earlier.manner, own.manner),
            (Atomic | Retried, Atomic | Retried) | (Read, Retried) | (Retried, Read)
        );
        if is_ordered || earlier.bytes & own.bytes == 0 || may_meet || self.allows_races {
            Ok(())
        } else {
            Err(earlier)
        }
    }

    pub fn peek(&self, offset: u64, shape: Shape) -> Words {
        gather(offset, shape, |index| self.words.get(index).copied().unwrap_or(0))
    }

    pub fn expect_written(&mut self, by: Accessor, offset: u64, shape: Shape) {
        // Compilers widen a load over padding, so one written byte is enough.
        let is_written = |(index, _, mask): (usize, u32, u32)| {
            self.histories.get(index).is_some_and(|history| history.written & bytes_in(mask) != 0)
        };
        if self.unwritten.is_none() && !pieces(offset, shape, &Words::default()).any(is_written) {
            self.unwritten = Some((by, offset));
        }
    }

    pub fn read(&mut self, by: Accessor, offset: u64, shape: Shape) -> Result<Words, Stamp> {
        self.expect_written(by, offset, shape);
        for (index, _, mask) in pieces(offset, shape, &Words::default()) {
            let mut own = self.stamp(by, mask, Manner::Read);
            let Some(history) = self.histories.get(index) else { break };
            if history.writers >> by.wave & 1 == 0 {
                self.order(history.write, own)?;
            }
            let reads = &mut self.histories[index].reads;
            if reads[0].wave != own.wave {
                reads.swap(0, 1);
            }
            own.bytes |= if (reads[0].wave, reads[0].time) == (own.wave, own.time) {
                reads[0].bytes
            } else {
                0
            };
            reads[0] = own;
        }
        Ok(self.peek(offset, shape))
    }

    pub fn write(
        &mut self,
        by: Accessor,
        offset: u64,
        shape: Shape,
        data: &Words,
        manner: Manner,
    ) -> Result<(), Stamp> {
        for (index, value, mask) in pieces(offset, shape, data) {
            let (mut own, history) = (self.stamp(by, mask, manner), self.histories[index]);
            if self.words[index] & mask == value && own.bytes & !history.written == 0 {
                self.histories[index].writers |= u32::from(manner == Manner::Write) << by.wave;
                continue;
            }
            [history.write]
                .into_iter()
                .chain(history.reads)
                .try_for_each(|earlier| self.order(earlier, own))?;
            own.bytes |= if (history.write.wave, history.write.time) == (own.wave, own.time) {
                history.write.bytes
            } else {
                0
            };
            self.histories[index] = History {
                written: history.written | own.bytes,
                write: own,
                writers: 1 << by.wave,
                ..history
            };
            self.words[index] = self.words[index] & !mask | value;
        }
        Ok(())
    }
}
