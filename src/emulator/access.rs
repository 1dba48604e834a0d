//! Loads, stores and atomics: finds each lane's memory, and checks the access.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::memory::{
    Memory, Misfit, PRIVATE_WINDOW, Region, SHARED_WINDOW, Words, base_of, gather, locate, pieces,
};
use super::operations::{Lanes, OPERATIONS};
use super::plan::{Formula, Shape, Term};
use super::shared::{Accessor, Manner, Shared, Stamp};
use super::wave::lanes_in;

/// Shared memory serves this many words at a time, one from each bank.
const BANKS: usize = 32;

/// What stops a run, in one lane of the current wave.
pub struct Mistake {
    pub lane: usize,
    pub message: String,
    /// The other access of a race.
    pub other: Option<Stamp>,
}

impl Mistake {
    pub fn new(lane: usize, message: impl Into<String>) -> Box<Mistake> {
        Box::new(Mistake { lane, message: message.into(), other: None })
    }

    /// A mistake of several lanes, which is reported for the first.
    pub fn among(lanes: u64, message: impl Into<String>) -> Box<Mistake> {
        Mistake::new(lanes.trailing_zeros() as usize, message)
    }
}

pub type Result<T> = std::result::Result<T, Box<Mistake>>;

/// All the memory that one wave can reach.
pub struct Spaces<'a> {
    pub memory: &'a Memory,
    pub shared: &'a mut Shared,
    /// Each lane's words, one lane after the other.
    pub private: &'a mut [u32],
    pub private_len: u64,
    pub wave: usize,
    pub pc: u64,
}

enum Spot<'a> {
    Global(&'a Region, u64),
    Shared(u64),
    Private(u64),
}

impl<'a> Spaces<'a> {
    fn find(&self, lane: usize, address: u64, shape: Shape, writes: bool) -> Result<Spot<'a>> {
        let ((index, offset), verb) = (locate(address), if writes { "writes" } else { "reads" });
        let fault = |place: String| {
            Mistake::new(lane, format!("it {verb} {} bytes at {place}", shape.bytes))
        };
        let (spot, name, len, element) = match self.memory.regions.get(index) {
            _ if index == SHARED_WINDOW => {
                (Spot::Shared(offset), "shared memory", self.shared.len, 1)
            }
            _ if index == PRIVATE_WINDOW => {
                let start = lane as u64 * self.private_len.next_multiple_of(4);
                (
                    Spot::Private(start.wrapping_add(offset)),
                    "the thread's private memory",
                    self.private_len,
                    1,
                )
            }
            Some(region) if writes && region.is_constant => {
                return Err(fault(format!("an address in {}, which is constant", region.name)));
            }
            Some(region) if !region.name.is_empty() => {
                (Spot::Global(region, offset), &*region.name, region.len, region.element)
            }
            _ => return Err(fault(format!("{address:#x}, which is in no array"))),
        };
        let place = || format!("offset {} of {name}", offset.cast_signed());
        match shape.check(offset, len, element) {
            Ok(()) => Ok(spot),
            Err(Misfit::Outside) => {
                Err(fault(format!("{}, which is outside its {len} bytes", place())))
            }
            Err(Misfit::Misaligned(alignment)) => Err(fault(format!(
                "{}, which is misaligned: it must be a multiple of {alignment}",
                place()
            ))),
        }
    }

    fn by(&self, lane: usize) -> Accessor {
        Accessor { wave: self.wave, lane, pc: self.pc }
    }

    pub fn load_one(&mut self, lane: usize, address: u64, shape: Shape) -> Result<Words> {
        Ok(match self.find(lane, address, shape, false)? {
            Spot::Global(region, offset) => region.read(offset, shape),
            Spot::Private(offset) => {
                gather(offset, shape, |index| self.private.get(index).copied().unwrap_or(0))
            }
            Spot::Shared(offset) => self
                .shared
                .read(self.by(lane), offset, shape)
                .map_err(|other| race(lane, "reads", offset, other))?,
        })
    }

    /// The words of the first lane's region, its address, and the bits that must be clear in an address there.
    #[inline]
    fn whole_words(
        &self,
        lanes: u64,
        addresses: &Lanes,
        shape: Shape,
        writes: bool,
    ) -> Option<(&'a [AtomicU32], u64, u64)> {
        let (index, _) = locate(addresses[lanes.trailing_zeros() as usize % 64]);
        let region = self
            .memory
            .regions
            .get(index)
            .filter(|region| shape.bytes >= 4 && !(writes && region.is_constant))?;
        Some((
            &region.words[..region.len as usize / 4],
            base_of(index),
            shape.alignment_in(region.element).max(4) - 1,
        ))
    }

    pub fn load(
        &mut self,
        lanes: u64,
        addresses: &Lanes,
        shape: Shape,
        out: &mut [Box<Lanes>],
    ) -> Result<()> {
        let out = &mut out[..usize::from(shape.bytes).div_ceil(4)];
        // Nearly all accesses to arrays are of whole, aligned words in one of them.
        if let Some((words, base, low_bits)) = self.whole_words(lanes, addresses, shape, false) {
            let mut all_bits = 0;
            let is_inside = (0..).zip(out.iter_mut()).all(|(word, out)| {
                let (start, out) = (base - 4 * word, &mut **out);
                let mut fetch = |lane: usize| {
                    all_bits |= addresses[lane];
                    words
                        .get((addresses[lane].wrapping_sub(start) / 4) as usize)
                        .map(|found| out[lane] = found.load(Relaxed).into())
                        .is_some()
                };
                match lanes {
                    0xffff_ffff => (0..32).all(fetch),
                    u64::MAX => (0..64).all(fetch),
                    _ => lanes_in(lanes).all(&mut fetch),
                }
            });
            if is_inside && all_bits & low_bits == 0 {
                return Ok(());
            }
        }
        for lane in lanes_in(lanes) {
            let words = self.load_one(lane, addresses[lane], shape)?;
            out.iter_mut().zip(words).for_each(|(out, word)| out[lane] = word.into());
        }
        Ok(())
    }

    fn write(
        &mut self,
        lane: usize,
        spot: Spot,
        shape: Shape,
        data: &Words,
        manner: Manner,
    ) -> Result<()> {
        match spot {
            Spot::Global(region, offset) => region.write(offset, shape, data),
            Spot::Private(offset) => {
                pieces(offset, shape, data).for_each(|(index, value, mask)| {
                    self.private[index] = self.private[index] & !mask | value
                })
            }
            Spot::Shared(offset) => self
                .shared
                .write(self.by(lane), offset, shape, data, manner)
                .map_err(|other| race(lane, "writes", offset, other))?,
        }
        Ok(())
    }

    pub fn store(
        &mut self,
        lanes: u64,
        addresses: &Lanes,
        shape: Shape,
        data: &[&Lanes],
    ) -> Result<()> {
        let whole = self.whole_words(lanes, addresses, shape, true);
        lanes_in(lanes).try_for_each(|lane| {
            if let Some((words, base, _)) =
                whole.filter(|(.., low_bits)| addresses[lane] & low_bits == 0)
                && let Some(words) = words
                    .get((addresses[lane].wrapping_sub(base) / 4) as usize..)
                    .and_then(|rest| rest.get(..data.len()))
            {
                words
                    .iter()
                    .zip(data)
                    .for_each(|(word, data)| word.store(data[lane] as u32, Relaxed));
                return Ok(());
            }
            let words =
                std::array::from_fn(|word| data.get(word).map_or(0, |data| data[lane] as u32));
            self.write(
                lane,
                self.find(lane, addresses[lane], shape, true)?,
                shape,
                &words,
                Manner::Write,
            )
        })
    }

    /// `inputs` are the addresses and the two operands. `is_used` says whether the old value is.
    pub fn update(
        &mut self,
        lanes: u64,
        inputs: [&Lanes; 3],
        shape: Shape,
        formula: &Formula,
        is_used: bool,
        out: &mut Lanes,
    ) -> Result<()> {
        let (mut values, mut is_shared) = (Vec::new(), false);
        let joined = |words: Words| u64::from(words[0]) | u64::from(words[1]) << 32;
        for lane in lanes_in(lanes) {
            let mut new = |old| formula.apply([old, inputs[1][lane], inputs[2][lane]], &mut values);
            let spot = self.find(lane, inputs[0][lane], shape, true)?;
            out[lane] = match spot {
                Spot::Global(region, offset) => {
                    out[lane] = self.memory.update(region, offset, shape, new);
                    continue;
                }
                Spot::Private(offset) => joined(gather(offset, shape, |index| self.private[index])),
                Spot::Shared(offset) => {
                    if is_used || !formula.steps.is_empty() {
                        self.shared.expect_written(self.by(lane), offset, shape);
                    }
                    is_shared = true;
                    joined(self.shared.peek(offset, shape))
                }
            };
            let value = new(out[lane]);
            let words =
                std::array::from_fn(|word| value.checked_shr(32 * word as u32).unwrap_or(0) as u32);
            self.write(
                lane,
                spot,
                shape,
                &words,
                if formula.is_retried { Manner::Retried } else { Manner::Atomic },
            )?;
        }
        if is_shared {
            self.shared.after_atomic(self.wave, is_used);
        }
        Ok(())
    }
}

fn race(lane: usize, verb: &str, offset: u64, other: Stamp) -> Box<Mistake> {
    let did = if other.manner == Manner::Read { "read" } else { "wrote" };
    let message = format!(
        "a race: it {verb} offset {offset} of shared memory, which wave {} {did} with no barrier since",
        other.wave
    );
    Box::new(Mistake { lane, message, other: Some(other) })
}

impl Formula {
    fn apply(&self, inputs: [u64; 3], values: &mut Vec<u64>) -> u64 {
        let of = |term: Term, values: &[u64]| match term {
            Term::Known(value) => value,
            Term::Value(index) => values[index],
        };
        values.clear();
        values.extend(inputs);
        for &(operation, terms) in &self.steps {
            let [a, b, c] = terms.map(|term| of(term, values));
            values.push((OPERATIONS[operation].scalar)(a, b, c));
        }
        of(self.result, values)
    }
}

/// How many more passes than the fewest an access to shared memory takes. Lanes go in groups that fill the banks once.
pub fn bank_conflicts(lanes: u64, addresses: &Lanes, shape: Shape) -> u64 {
    let words = usize::from(shape.bytes).div_ceil(4);
    let group = (BANKS / words.next_power_of_two()).max(1);
    let passes = (0..64).step_by(group).map(|start| {
        let members = lanes_in(lanes >> start << start).take_while(|&lane| lane < start + group);
        let offsets = members
            .map(|lane| locate(addresses[lane]))
            .filter(|&(region, _)| region == SHARED_WINDOW);
        let mut touched: Vec<usize> = offsets
            .flat_map(|(_, offset)| (0..words).map(move |word| (offset / 4) as usize + word))
            .collect();
        touched.sort_unstable_by_key(|&word| (word % BANKS, word));
        touched.dedup();
        touched
            .chunk_by(|a, b| a % BANKS == b % BANKS)
            .map(|bank| bank.len() as u64 - 1)
            .max()
            .unwrap_or(0)
    });
    passes.sum()
}
