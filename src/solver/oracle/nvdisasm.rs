//! nvdisasm as an oracle: large batches, several processes, and a way round words that stop it.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use super::process::{self, Output};
use super::{Oracle, Question, Reading, life_ranges};
use crate::solver::Error;
use crate::solver::word::{OPCODE, PROBE_CONTROL, Word};
use crate::threads;

/// Start-up costs as much as 20,000 words, so smaller batches are not worth a process of their own.
const SMALLEST_BATCH: usize = 60_000;
const LARGEST_BATCH: usize = 250_000;
/// No instruction on any GPU. Its error marks how far nvdisasm got.
const MARKER: Word = 0xfff | PROBE_CONTROL;

pub struct Nvdisasm {
    program: PathBuf,
    /// The target's name after `sm_`.
    architecture: String,
    version: String,
    limit: Duration,
    /// How many runs there may be at once.
    jobs: usize,
    ambiguous: Mutex<Vec<Ambiguous>>,
}

/// What the words of one opcode that nvdisasm gave up on have in common. Each costs a run to find,
/// so further words like them are not asked about.
struct Ambiguous {
    example: Word,
    common: Word,
}

impl Nvdisasm {
    /// Checks that `program` runs and knows `target`. No run of it may take longer than `limit`.
    pub fn new(program: &Path, target: &str, limit: Duration, jobs: usize) -> Result<Self, Error> {
        let architecture = target
            .strip_prefix("sm_")
            .filter(|_| crate::family::nvidia::sm_number(target).is_some())
            .ok_or_else(|| Error::NotAnSm(target.to_owned()))?;
        let mut oracle = Self {
            program: program.to_owned(),
            architecture: architecture.to_owned(),
            version: String::new(),
            limit,
            jobs,
            ambiguous: Mutex::default(),
        };
        let output = process::run(program, &["--version"], None, limit)?;
        let number = output.stdout.split_whitespace().find_map(|word| {
            word.strip_prefix('V')
                .filter(|number| number.split('.').all(|part| part.parse::<u32>().is_ok()))
        });
        oracle.version =
            number.ok_or_else(|| oracle.failure("it names no version", &output))?.to_owned();
        let output = oracle.run_raw([MARKER].iter())?;
        if rejected(&output).is_empty() {
            return Err(oracle.failure(&format!("it does not disassemble {target}"), &output));
        }
        Ok(oracle)
    }

    fn failure(&self, what: &str, output: &Output) -> Error {
        let said = output.stderr.lines().next_back().unwrap_or("no message").escape_debug();
        Error::Failed {
            program: self.program.clone(),
            reason: format!("{what} ({}: {said})", output.status),
        }
    }

    fn run_raw<'a>(&self, words: impl Iterator<Item = &'a Word>) -> Result<Output, Error> {
        let bytes: Vec<u8> = words.flat_map(|word| word.to_le_bytes()).collect();
        process::run(
            &self.program,
            &["-b", &format!("SM{}", self.architecture), "-raw"],
            Some(&bytes),
            self.limit,
        )
    }

    fn avoids(&self, word: Word) -> bool {
        let known = threads::lock(&self.ambiguous);
        // nvdisasm takes a word whose low 12 bits are zero for the end of the code.
        word & 0xfff == 0 || known.iter().any(|region| (word ^ region.example) & region.common == 0)
    }

    fn remember_ambiguous(&self, word: Word) {
        let mut known = threads::lock(&self.ambiguous);
        match known.iter_mut().find(|region| (word ^ region.example) & OPCODE == 0) {
            Some(region) => region.common &= !(word ^ region.example),
            None => known.push(Ambiguous { example: word, common: Word::MAX }),
        }
    }

    /// One illegal word makes nvdisasm print errors only, so those words are dropped and it runs again.
    fn disassemble(&self, words: &[Word]) -> Result<Vec<Option<Reading>>, Error> {
        let mut answers = vec![None; words.len()];
        let mut batches = vec![(0..words.len()).collect::<Vec<_>>()];
        while let Some(mut batch) = batches.pop() {
            batch.retain(|&index| !self.avoids(words[index]));
            if batch.is_empty() {
                continue;
            }
            let output = self.run_raw(batch.iter().map(|&index| &words[index]))?;
            if output.status.success() {
                for (address, text) in output.stdout.lines().filter_map(instruction) {
                    if let Some(&index) = batch.get(address as usize / 16) {
                        answers[index] = Some(Reading { address, text: text.into() });
                    }
                }
                continue;
            }
            let rejected = rejected(&output);
            let reached = rejected.last().map_or(0, |place| place + 1);
            let mut kept: Vec<usize> = (0..batch.len())
                .filter(|place| rejected.binary_search(place).is_err())
                .map(|place| batch[place])
                .collect();
            if output.stderr.contains("More than one pattern matched") {
                let rest: Vec<Word> =
                    batch.iter().skip(reached).map(|&index| words[index]).collect();
                let culprit = self.first_ambiguous(&rest)?;
                self.remember_ambiguous(culprit);
                let same_opcode;
                (same_opcode, kept) =
                    kept.iter().partition(|&&index| (words[index] ^ culprit) & OPCODE == 0);
                batches.push(same_opcode);
            } else if kept.len() == batch.len() {
                return Err(self.failure("it stopped without naming a word", &output));
            }
            batches.push(kept);
        }
        Ok(answers)
    }

    /// The message for an ambiguous word has no address. Markers between the words give it one.
    fn first_ambiguous(&self, words: &[Word]) -> Result<Word, Error> {
        let output = self.run_raw(words.iter().flat_map(|word| [word, &MARKER]))?;
        let passed = rejected(&output).last().map_or(0, |place| place / 2 + 1);
        words
            .get(passed)
            .copied()
            .ok_or_else(|| self.failure("it fails on words that it reads apart", &output))
    }

    fn life_ranges(&self, words: &[Word]) -> Result<Vec<Option<Reading>>, Error> {
        let cubin = life_ranges::cubin(&self.architecture, words);
        let output =
            process::run(&self.program, &["-c", "-lrm", "narrow"], Some(&cubin), self.limit)?;
        if !output.status.success() {
            return Err(self.failure("it prints no life ranges", &output));
        }
        Ok(life_ranges::read(&output.stdout, words.len()))
    }
}

impl Oracle for Nvdisasm {
    fn version(&self) -> String {
        format!("nvdisasm {}", self.version)
    }

    fn ask(&mut self, question: Question, words: &[Word]) -> Result<Vec<Option<Reading>>, Error> {
        let size = words.len().div_ceil(self.jobs).clamp(SMALLEST_BATCH, LARGEST_BATCH);
        let answers = match question {
            Question::Text => {
                threads::try_each(self.jobs, words.chunks(size), |batch| self.disassemble(batch))
            }
            Question::Registers => {
                threads::try_each(self.jobs, words.chunks(life_ranges::BATCH), |batch| {
                    self.life_ranges(batch)
                })
            }
        };
        Ok(answers?.into_iter().flatten().collect())
    }
}

/// The places of the words that errors name, in order.
fn rejected(output: &Output) -> Vec<usize> {
    let errors = output.stderr.lines().filter(|line| !line.contains("fatal"));
    let address =
        |line: &str| usize::from_str_radix(line.rsplit_once("address 0x")?.1.trim(), 16).ok();
    let mut places: Vec<usize> = errors.filter_map(address).map(|address| address / 16).collect();
    places.sort_unstable();
    places.dedup();
    places
}

/// The address and text in a listing line such as `/*0010*/  MOV R1, R2 ;`.
pub(super) fn instruction(line: &str) -> Option<(u64, &str)> {
    let (address, rest) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
    let text = rest.split_once(';')?.0;
    Some((u64::from_str_radix(address, 16).ok()?, text.trim()))
}
