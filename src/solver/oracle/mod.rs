//! The oracle: whatever can say what a word means. The solver knows nothing else of the vendor.

mod cache;
mod life_ranges;
mod nvdisasm;
pub mod process;

pub use cache::Cached;
pub use nvdisasm::Nvdisasm;

use super::Error;
use super::word::Word;

/// What the oracle printed for a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// Where the word stood, which PC-relative operands show.
    pub address: u64,
    /// The instruction, without the final `;`.
    pub text: Box<str>,
}

/// What can be asked about words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// The instruction's text.
    Text,
    /// The registers it touches, as words such as `wR4 wR5 rUR8`: `r` is read and `w` written.
    Registers,
}

pub trait Oracle {
    /// The tool and its version, for the spec's header and the cache's name.
    fn version(&self) -> String;

    /// One answer for each word, `None` where the word is no instruction.
    fn ask(&mut self, question: Question, words: &[Word]) -> Result<Vec<Option<Reading>>, Error>;
}
