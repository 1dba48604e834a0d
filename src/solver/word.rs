//! The parts of a SASS word that the solver takes as known, and small helpers on bit masks.

/// One instruction. Bit 0 is the lowest bit of its first byte.
pub type Word = u128;

/// The bits that pick an opcode. Each opcode is learned apart from the others.
pub const OPCODE: Word = 0xfff | EXTENSION;
/// The bit that Turing added to the opcode.
pub const EXTENSION: Word = 1 << 91;
/// The control code, which the framing prints.
pub const CONTROL: Word = 0x1ffff << 105;
/// The stall count and yield flag, which decide whether `.reuse` is shown.
pub const STALL_AND_YIELD: Word = 0x1f << 105;
/// The barrier set when the result is written; 7 means none.
pub const WRITE_BARRIER: Word = 7 << 110;
/// The barrier set when the operands have been read; 7 means none.
pub const READ_BARRIER: Word = 7 << 113;
/// The control code of every probe: it sets no barrier and lets `.reuse` show.
pub const PROBE_CONTROL: Word = 0x7f1 << 105;
/// The operand reuse flags.
pub const REUSE: Word = 0xf << 122;
/// The bits that probes vary within an opcode.
pub const BODY: Word = !(OPCODE | CONTROL);

pub const fn bit(index: u32) -> Word {
    1 << index
}

/// The indices of the set bits, lowest first.
pub fn ones(mut mask: Word) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(index)
    })
}

/// The runs of set bits as masks, lowest first.
pub fn runs(mut mask: Word) -> impl Iterator<Item = Word> {
    std::iter::from_fn(move || {
        let run = mask & !mask.wrapping_add(mask & mask.wrapping_neg());
        mask &= !run;
        (run != 0).then_some(run)
    })
}

/// `word` with the bits under `mask` taken from `source`.
pub const fn splice(word: Word, mask: Word, source: Word) -> Word {
    word & !mask | source & mask
}

/// The bits of `word` under `mask`, packed together.
pub fn extract(word: Word, mask: Word) -> u128 {
    ones(mask).enumerate().fold(0, |value, (place, index)| value | (word >> index & 1) << place)
}

/// The inverse of [`extract`].
pub fn deposit(value: u128, mask: Word) -> Word {
    ones(mask).enumerate().fold(0, |word, (place, index)| word | (value >> place & 1) << index)
}

/// `word` with each setting of the bits under `mask`, in numerical order.
pub fn settings(word: Word, mask: Word) -> impl Iterator<Item = Word> {
    (0..1 << mask.count_ones()).map(move |value| word & !mask | deposit(value, mask))
}

/// A mask as the description language spells a field: `45:44++14:9`.
pub fn spell(mask: Word) -> String {
    let mut pieces: Vec<String> = runs(mask)
        .map(|run| match (127 - run.leading_zeros(), run.trailing_zeros()) {
            (high, low) if high == low => low.to_string(),
            (high, low) => format!("{high}:{low}"),
        })
        .collect();
    pieces.reverse();
    pieces.join("++")
}

/// A random word in which about one bit in `2^thinning` is set.
pub fn random(rng: &mut fastrand::Rng, thinning: u32) -> Word {
    (0..thinning).fold(Word::MAX, |word, _| word & rng.u128(..))
}

/// A generator that depends only on an opcode and a step, so that runs repeat and the cache hits.
pub fn seeded(opcode: Word, step: u64) -> fastrand::Rng {
    let mut mixer = fastrand::Rng::with_seed((extract(opcode, OPCODE) as u64) << 32 | step);
    fastrand::Rng::with_seed(mixer.u64(..))
}
