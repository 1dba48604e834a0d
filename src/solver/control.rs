//! Learns what the control code has to do with the rest of an instruction.

use super::Error;
use super::model::Model;
use super::oracle::{Oracle, Question};
use super::word::{self, READ_BARRIER, STALL_AND_YIELD, WRITE_BARRIER, Word};
use crate::family::nvidia::USUAL_PACES;

pub const REUSE_SUFFIX: &str = ".reuse";

/// The values of the stall count and yield flag at which `.reuse` is printed.
pub fn reuse_shown(oracle: &mut dyn Oracle, models: &[Model]) -> Result<Vec<u128>, Error> {
    let shows = |model: &Model, word: Word| {
        model.atoms_of(word).any(|atom| atom.text.contains(REUSE_SUFFIX))
    };
    let examples = models
        .iter()
        .filter_map(|model| model.examples.iter().copied().find(|&word| shows(model, word)));
    let words: Vec<Word> =
        examples.flat_map(|word| word::settings(word, STALL_AND_YIELD)).collect();
    let answers = words.iter().zip(oracle.ask(Question::Text, &words)?);
    let shown = answers.filter(|(_, answer)| {
        answer.as_ref().is_some_and(|answer| answer.text.contains(REUSE_SUFFIX))
    });
    let mut values: Vec<u128> =
        shown.map(|(&word, _)| word::extract(word, STALL_AND_YIELD)).collect();
    values.sort_unstable();
    values.dedup();
    Ok(values)
}

/// For each word, tags that say which control codes the oracle lets it have.
pub fn control_tags(oracle: &mut dyn Oracle, examples: &[Word]) -> Result<Vec<Limits>, Error> {
    let variants = |example: Word| {
        let paces = word::settings(example, STALL_AND_YIELD);
        [example & !WRITE_BARRIER, example & !READ_BARRIER].into_iter().chain(paces)
    };
    let words: Vec<Word> = examples.iter().flat_map(|word| variants(word & !word::REUSE)).collect();
    let answers = oracle.ask(Question::Text, &words)?;
    let limits = |answers: &[Option<_>]| Limits {
        barriers: [answers[0].is_some(), answers[1].is_some()],
        paces: (0..32).filter(|&pace| answers[2 + pace].is_some()).map(|pace| 1 << pace).sum(),
    };
    Ok(answers.chunks(34).map(limits).collect())
}

/// The control codes that a form may have.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Whether it may set a write barrier, and a read barrier.
    barriers: [bool; 2],
    /// A bit for each value of the stall count and the yield flag.
    paces: u32,
}

impl Limits {
    /// The oracle lets nearly every instruction set barriers, so only one of variable latency is said to.
    pub fn tags(self, has_variable_latency: bool) -> Vec<String> {
        let barriers = ["write-barrier", "read-barrier"].into_iter().zip(self.barriers);
        let barriers = barriers.filter_map(|(tag, is_allowed)| match is_allowed {
            true => has_variable_latency.then(|| format!("+{tag}")),
            false => Some(format!("+no-{tag}")),
        });
        let paces = (self.paces != USUAL_PACES && self.paces != 0)
            .then(|| format!("+paces={:#x}", self.paces));
        barriers.chain(paces).collect()
    }
}
