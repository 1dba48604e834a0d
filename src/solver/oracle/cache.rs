//! Keeps an oracle's answers on disk, word by word, so that an interrupted or repeated run is quick.
//!
//! A cache file is a series of blocks, each a length and a zstd frame of text lines. Blocks are only
//! appended, and one cut short by an interruption is dropped when the file is next opened.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Oracle, Question, Reading};
use crate::solver::Error;
use crate::solver::word::Word;

pub struct Cached<O> {
    oracle: O,
    text: Store,
    registers: Store,
}

struct Store {
    path: PathBuf,
    file: File,
    answers: FxHashMap<Word, Option<Reading>>,
}

impl<O: Oracle> Cached<O> {
    /// Opens the cache in `folder` for this oracle's version and `target`.
    pub fn open(oracle: O, folder: &Path, target: &str) -> Result<Self, Error> {
        let folder = folder.join(oracle.version().replace(' ', "-"));
        let open = |kind: &str| {
            let path = folder.join(format!("{target}.{kind}"));
            fs::create_dir_all(&folder)
                .and_then(|()| Store::open(&path))
                .map_err(|source| Error::Cache { path, source })
        };
        Ok(Self { text: open("text")?, registers: open("registers")?, oracle })
    }
}

impl<O: Oracle> Oracle for Cached<O> {
    fn version(&self) -> String {
        self.oracle.version()
    }

    fn ask(&mut self, question: Question, words: &[Word]) -> Result<Vec<Option<Reading>>, Error> {
        let store = match question {
            Question::Text => &mut self.text,
            Question::Registers => &mut self.registers,
        };
        let mut seen = FxHashSet::default();
        let new: Vec<Word> = words
            .iter()
            .copied()
            .filter(|word| !store.answers.contains_key(word) && seen.insert(*word))
            .collect();
        if !new.is_empty() {
            let answers = self.oracle.ask(question, &new)?;
            store
                .append(&new, &answers)
                .map_err(|source| Error::Cache { path: store.path.clone(), source })?;
            store.answers.extend(new.into_iter().zip(answers));
        }
        Ok(words.iter().map(|word| store.answers[word].clone()).collect())
    }
}

impl Store {
    fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let mut answers = FxHashMap::default();
        let mut rest = bytes.as_slice();
        while let Some((lines, after)) = next_block(rest) {
            answers.extend(lines.lines().filter_map(entry));
            rest = after;
        }
        if !rest.is_empty() {
            file.set_len((bytes.len() - rest.len()) as u64)?;
        }
        Ok(Self { path: path.to_owned(), file, answers })
    }

    fn append(&mut self, words: &[Word], answers: &[Option<Reading>]) -> io::Result<()> {
        let mut lines = String::new();
        for (word, answer) in words.iter().zip(answers) {
            let _ = match answer {
                Some(Reading { address, text }) => writeln!(lines, "{word:x}\t{address:x}\t{text}"),
                None => writeln!(lines, "{word:x}"),
            };
        }
        let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
        encoder.include_checksum(true)?;
        encoder.write_all(lines.as_bytes())?;
        let frame = encoder.finish()?;
        self.file.write_all(&[&(frame.len() as u64).to_le_bytes(), frame.as_slice()].concat())
    }
}

fn next_block(bytes: &[u8]) -> Option<(String, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (frame, rest) =
        rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    Some((String::from_utf8(zstd::decode_all(frame).ok()?).ok()?, rest))
}

fn entry(line: &str) -> Option<(Word, Option<Reading>)> {
    let mut cells = line.splitn(3, '\t');
    let word = Word::from_str_radix(cells.next()?, 16).ok()?;
    let reading = match (cells.next(), cells.next()) {
        (Some(address), Some(text)) => {
            Some(Reading { address: u64::from_str_radix(address, 16).ok()?, text: text.into() })
        }
        _ => None,
    };
    Some((word, reading))
}
