//! Learns a SASS spec by asking an oracle, nvdisasm, what chosen words mean.
//!
//! `discover` finds the opcodes, `learn` fits a `model` to each, `roles` and `control` add what the
//! text does not say, `timing` learns latencies from ptxas, `emit` writes the spec, and `check` compares the compiled spec with the oracle.
//! The same answers always give the same spec.

mod check;
mod control;
mod discover;
mod emit;
mod field;
mod learn;
mod mnemonics;
mod model;
mod oracle;
mod roles;
mod table;
#[cfg(test)]
mod tests;
mod text;
pub mod timing;
mod word;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use self::discover::Opcodes;
use self::learn::Learner;
use self::model::Model;
use self::roles::Roles;
use self::text::Dialect;
use crate::threads;

pub use check::Agreement;
pub use emit::{Part, spec};
pub use oracle::{Cached, Nvdisasm, Oracle, Question};
pub use word::Word;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is not an NVIDIA target such as sm_90a")]
    NotAnSm(String),
    #[error("cannot run {}: {source} (`pip install nvidia-cuda-nvdisasm` provides nvdisasm)", program.display())]
    CannotRun { program: PathBuf, source: io::Error },
    #[error("{} gave no answer in {seconds} s and was stopped", program.display())]
    Hung { program: PathBuf, seconds: u64 },
    #[error("{} failed: {reason}", program.display())]
    Failed { program: PathBuf, reason: String },
    #[error("cannot use a temporary file: {0}")]
    Scratch(io::Error),
    #[error("cannot use the cache {}: {source}", path.display())]
    Cache { path: PathBuf, source: io::Error },
    #[error("{target} has no mnemonic `{mnemonic}`")]
    NoSuchMnemonic { target: String, mnemonic: String },
    #[error("the oracle reads no word as an instruction of {0}")]
    NoInstructions(String),
}

/// What to learn.
pub struct Task<'a> {
    pub target: &'a str,
    /// Only the opcodes of these mnemonics, or all if empty.
    pub only: &'a [String],
    /// Words of real code. They are starting points, and show what compilers put in unprinted bits.
    pub real: Vec<Word>,
    /// Threads.
    pub jobs: usize,
}

/// How far learning has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub opcodes: usize,
    pub finished: usize,
    pub probes: usize,
}

/// Everything learned about one target.
pub struct Solution {
    /// The target's name, and any others for it.
    names: Vec<String>,
    dialect: Dialect,
    /// The bits of the opcode that mean nothing.
    idle: Word,
    real: Vec<Word>,
    models: Vec<Model>,
    /// One for each model.
    roles: Vec<Roles>,
    reuse_shown: Vec<u128>,
    /// By the example word of a form.
    control_limits: BTreeMap<Word, control::Limits>,
}

impl Solution {
    pub fn name(&self) -> &str {
        &self.names[0]
    }

    /// Adds it to the list, or only its names if a target there has just the same instructions.
    pub fn join(mut self, others: &mut Vec<Solution>) {
        let text = |solution: &Solution| -> Vec<String> {
            spec(std::slice::from_ref(solution)).into_iter().skip(1).map(|part| part.text).collect()
        };
        let is_alike =
            |other: &&mut Solution| other.opcodes() == self.opcodes() && text(other) == text(&self);
        match others.iter_mut().find(is_alike) {
            Some(other) => other.names.append(&mut self.names),
            None => others.push(self),
        }
    }

    /// Adds the names that NVIDIA's older tools have for it.
    pub fn add_old_names(&mut self) {
        let old = self
            .names
            .iter()
            .filter_map(|name| Some(format!("sm_101{}", name.strip_prefix("sm_110")?)));
        self.names.extend(old.collect::<Vec<_>>());
    }

    pub fn opcodes(&self) -> usize {
        self.models.len()
    }

    /// For each opcode with texts that its model cannot print, one of them.
    pub fn unexplained(&self) -> impl Iterator<Item = &(Word, String)> {
        self.models.iter().filter_map(|model| model.unexplained.first())
    }

    /// For each opcode with illegal words that its model allows, one of them.
    pub fn tolerated(&self) -> impl Iterator<Item = Word> {
        self.models.iter().filter_map(|model| model.tolerated.first().copied())
    }

    /// Makes `name` another name of this target, if its oracle prints nothing differently from `own`.
    /// It may know fewer instructions.
    pub fn adopt(
        &mut self,
        name: &str,
        other: &mut dyn Oracle,
        own: &mut dyn Oracle,
    ) -> Result<(), Error> {
        // PC-relative text is comparable only if no illegal word moves the others.
        let fixed = self.models.iter().filter(|model| {
            model.fields.iter().all(|field| field.coding != field::Coding::Relative)
        });
        let words: Vec<Word> =
            fixed.flat_map(|model| model.examples.iter().rev().take(8)).copied().collect();
        let pairs =
            own.ask(Question::Text, &words)?.into_iter().zip(other.ask(Question::Text, &words)?);
        let same: Vec<bool> =
            pairs.filter_map(|(own, other)| Some(own?.text == other?.text)).collect();
        if !same.is_empty() && !same.contains(&false) {
            self.names.push(name.to_owned());
        }
        Ok(())
    }
}

pub fn solve(
    oracle: &mut dyn Oracle,
    task: Task,
    mut report: impl FnMut(Progress),
) -> Result<Solution, Error> {
    let Task { target, only, mut real, jobs } = task;
    real.iter_mut().for_each(|word| *word &= !(word::CONTROL | word::REUSE));
    real.sort_unstable();
    real.dedup();
    let mut opcodes = Opcodes::discover(oracle, &real)?;
    let dialect = opcodes.dialect();
    let idle = if opcodes.drop_idle_extension(oracle)? { word::EXTENSION } else { 0 };
    if !only.is_empty()
        && let Some(mnemonic) = opcodes.keep_only(only)
    {
        return Err(Error::NoSuchMnemonic {
            target: target.to_owned(),
            mnemonic: mnemonic.clone(),
        });
    }
    let start = |(&opcode, seeds): (&Word, &Vec<(Word, _)>)| {
        Learner::new(opcode, dialect, &seeds.iter().map(|&(word, _)| word).collect::<Vec<_>>())
    };
    let mut learners: Vec<Learner> = opcodes.0.iter().map(start).collect();
    let mut progress = Progress { opcodes: learners.len(), ..Progress::default() };
    run_rounds(oracle, (&mut learners, jobs), &mut progress, &mut report)?;
    threads::each(jobs, &mut learners, Learner::take_second_look);
    run_rounds(oracle, (&mut learners, jobs), &mut progress, &mut report)?;
    let models: Vec<Model> = learners.into_iter().filter_map(Learner::into_model).collect();
    if models.is_empty() {
        return Err(Error::NoInstructions(target.to_owned()));
    }
    let roles = Roles::learn(oracle, &models, &real)?;
    let reuse_shown = control::reuse_shown(oracle, &models)?;
    let examples: Vec<Word> =
        models.iter().flat_map(emit::cases).map(|(_, example)| example).collect();
    let control_limits =
        examples.iter().copied().zip(control::control_tags(oracle, &examples)?).collect();
    Ok(Solution {
        names: vec![target.to_owned()],
        dialect,
        idle,
        real,
        models,
        roles,
        reuse_shown,
        control_limits,
    })
}

/// Asks the questions of all learners in one batch, again and again until they have none.
fn run_rounds(
    oracle: &mut dyn Oracle,
    (learners, jobs): (&mut [Learner], usize),
    progress: &mut Progress,
    mut report: impl FnMut(Progress),
) -> Result<(), Error> {
    loop {
        let busy: Vec<&mut Learner> =
            learners.iter_mut().filter(|learner| !learner.is_done()).collect();
        progress.finished = progress.finished.max(progress.opcodes - busy.len());
        report(*progress);
        if busy.is_empty() {
            return Ok(());
        }
        let words: Vec<Word> = busy.iter().flat_map(|learner| learner.questions()).collect();
        let mut answers = oracle.ask(Question::Text, &words)?.into_iter();
        let shares: Vec<Vec<_>> = busy
            .iter()
            .map(|learner| answers.by_ref().take(learner.questions().len()).collect())
            .collect();
        threads::each(jobs, busy.into_iter().zip(shares), |(learner, answers)| {
            learner.learn(answers)
        });
        progress.probes += words.len();
    }
}
