//! Random words that reach every encoding, whether or not our spec knows it.
//!
//! Uniform words almost never hit an opcode that needs many fixed bits, and are mostly the few with
//! none. So most words are mutations of what the tool has already read, with equal weight for each
//! mnemonic, and the rest are fresh, from very sparse to very dense. The search starts
//! from random words of each of our forms, since the rarest would take it too long to find.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::reference::{Case, mnemonics};
use crate::codec::Examples;
use crate::family::Target;

/// How many words of one mnemonic are kept to mutate.
const KEPT_PER_MNEMONIC: usize = 32;
const STARTS_PER_FORM: usize = 8;

/// What words for a tool look like.
pub struct Shape {
    /// The longest instruction, and the least that a word is given.
    pub len: usize,
    pub usual: usize,
    /// Among the first 128 bits, those in `kept` always have their value in `set`.
    pub set: u128,
    pub kept: u128,
    /// How many words are worth one start of the tool.
    pub batch: usize,
}

pub struct Words {
    rng: Rng,
    shape: Shape,
    /// Words still to be drawn, before any mutations.
    starts: Vec<Vec<u8>>,
    pool: BTreeMap<String, Vec<Case>>,
}

impl Words {
    pub fn new(target: &Target, seed: u64, shape: Shape) -> Words {
        let mut examples = Examples::new(target.tables(), seed);
        // An Itanium form is one slot, not a bundle, and fresh words find those easily.
        let forms = if target.framing().has_bundles { 0 } else { target.tables().header.forms };
        let starts = (0..forms).flat_map(|form| [form; STARTS_PER_FORM]);
        let starts = starts.filter_map(|form| examples.varied(form, target.context()));
        let starts = starts.map(|word| word.to_bytes()[..shape.len].to_vec()).collect();
        Words { rng: Rng::with_seed(seed), shape, starts, pool: BTreeMap::new() }
    }

    pub fn draw(&mut self) -> Vec<Vec<u8>> {
        let Words { rng, shape, starts, pool } = self;
        let groups: Vec<&Vec<Case>> = pool.values().collect();
        let word = |_| {
            let len = if rng.u8(..8) == 0 { shape.len } else { shape.usual };
            let mut word = noise(rng, len);
            if groups.is_empty() || rng.u8(..8) == 0 {
                // Opcodes are in the first 32 bits, which must not all be sparse.
                let start = rng.usize(..3);
                rng.fill(&mut word[start..4]);
            } else {
                let group = groups[rng.usize(..groups.len())];
                let parent = &group[rng.usize(..group.len())].bytes;
                word.splice(..parent.len().min(len), parent.iter().copied());
                (0..rng.u8(1..4)).for_each(|_| mutate(rng, &mut word, parent.len() + 4));
            }
            word
        };
        let mut words = std::mem::take(starts);
        words.extend((words.len()..shape.batch).map(word));
        for word in &mut words {
            let fixed = shape.set.to_le_bytes().into_iter().zip(shape.kept.to_le_bytes());
            word.iter_mut().zip(fixed).for_each(|(byte, (set, kept))| *byte = *byte & !kept | set);
        }
        // A crash of the tool loses a run of words, which must not all be of one form.
        rng.shuffle(&mut words);
        words
    }

    pub fn learn(&mut self, cases: Vec<Case>) {
        for case in &cases {
            for mnemonic in mnemonics(&case.text) {
                let group = self.pool.entry(mnemonic.into()).or_default();
                if group.len() < KEPT_PER_MNEMONIC {
                    group.push(case.clone());
                } else {
                    group[self.rng.usize(..KEPT_PER_MNEMONIC)] = case.clone();
                }
            }
        }
    }

    /// The text of some cases of each mnemonic.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.pool.values().flatten().map(|case| case.text.as_str())
    }

    /// One case for each mnemonic, in their order.
    pub fn examples(&self) -> impl Iterator<Item = &Case> {
        self.pool.values().filter_map(|group| group.last())
    }
}

/// Bytes with none, an eighth, half, seven eighths or all of their bits set.
fn noise(rng: &mut Rng, len: usize) -> Vec<u8> {
    let density = rng.u8(..8);
    let byte = |_| match density {
        0 | 1 => 0,
        2 | 3 => rng.u8(..) & rng.u8(..) & rng.u8(..),
        4 | 5 => rng.u8(..),
        6 => rng.u8(..) | rng.u8(..) | rng.u8(..),
        _ => 0xff,
    };
    (0..len).map(byte).collect()
}

/// Flips a bit or rewrites a field, within the first `reach` bytes.
fn mutate(rng: &mut Rng, word: &mut [u8], reach: usize) {
    let bits = 8 * reach.min(word.len());
    let start = rng.usize(..bits);
    if rng.u8(..3) == 0 {
        return word[start / 8] ^= 1 << (start % 8);
    }
    let source = noise(rng, word.len());
    let widest = if rng.u8(..4) == 0 { 40 } else { 10 };
    for at in start..bits.min(start + rng.usize(2..=widest)) {
        word[at / 8] ^= (word[at / 8] ^ source[at / 8]) & 1 << (at % 8);
    }
}
