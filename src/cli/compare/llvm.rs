//! llvm-mc as the reference for AMD.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use crate::threads;
use rustc_hash::{FxHashMap, FxHashSet};

use super::random::Shape;
use super::reference::{Assembles, Case, Reference, plain, run_on, version_of};

/// llvm-mc prints no addresses and skips what it cannot read, so this follows every word. It is the
/// one instruction with room for a constant that has the same opcode in every generation.
const MARKER: [u8; 4] = [0x5a, 0xa5, 0x4d, 0xb0];
const MARKER_TEXT: &str = "s_movk_i32 s77, 0xa55a";
/// Two harmless words. LLVM crashes on an instruction whose literal is cut off.
const PADDING: &str = "0 0 0 128 0 0 0 128";
const BATCH: usize = 10_000;
/// About how many words' text a crash takes with it, in llvm-mc's output buffer.
const LOST_IN_CRASH: usize = 200;

/// What to do about the words whose text a crash lost.
#[derive(Clone, Copy, PartialEq)]
enum OnCrash {
    /// Random words are cheaper to replace than to recover.
    Skip,
    /// Halve them until the culprit stands alone.
    Isolate,
}

pub struct LlvmMc {
    program: PathBuf,
    arguments: Vec<String>,
    version: String,
    /// The texts of random words so far.
    explored: FxHashSet<String>,
}

impl LlvmMc {
    pub fn new(program: &Path, target: &str, wave64: bool) -> Result<Self> {
        let mut arguments = vec!["-triple=amdgcn-amd-amdhsa".into(), format!("-mcpu={target}")];
        arguments.extend(wave64.then(|| "-mattr=+wavefrontsize64".into()));
        let tool = LlvmMc {
            program: program.into(),
            arguments,
            version: version_of(program)?,
            explored: FxHashSet::default(),
        };
        if tool.run_disassembler(&[&[0; 4]])?.is_empty() {
            bail!("{} ({}) does not disassemble {target}", program.display(), tool.version);
        }
        Ok(tool)
    }

    fn run(&self, mode: &str, input: &str) -> Result<String> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(mode).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        Ok(String::from_utf8_lossy(&run_on(&mut command, input.as_bytes())?.stdout).into_owned())
    }

    /// The first instruction of each word, as far as llvm-mc got before any crash.
    fn run_disassembler(&self, words: &[&[u8]]) -> Result<Vec<Option<String>>> {
        let mut input = String::new();
        let mut block = |bytes: &[u8], end: &str| {
            input.push('[');
            for &byte in bytes {
                input.extend([itoa::Buffer::new().format(byte), " "]);
            }
            input.extend([end, "]\n"]);
        };
        for word in words {
            block(word, PADDING);
            block(&MARKER, "");
        }
        let (mut texts, mut first) = (Vec::new(), None);
        for line in self.run("-disassemble", &input)?.lines().map(str::trim) {
            if line == MARKER_TEXT {
                texts.push(first.take());
            } else if first.is_none() && !line.starts_with('.') && !line.is_empty() {
                first = Some(plain(line));
            }
        }
        Ok(texts)
    }

    fn disassemble_batch(&self, words: &[&[u8]], on_crash: OnCrash) -> Result<Vec<Option<String>>> {
        let mut texts = Vec::new();
        while texts.len() < words.len() {
            texts.extend(self.run_disassembler(&words[texts.len()..])?);
            let rest = words.get(texts.len()..).unwrap_or_default();
            let suspects = &rest[..rest.len().min(LOST_IN_CRASH)];
            if on_crash == OnCrash::Skip || suspects.len() <= 1 {
                texts.extend(suspects.iter().map(|_| None));
            } else {
                for half in suspects.chunks(suspects.len().div_ceil(2)) {
                    texts.extend(self.disassemble_batch(half, on_crash)?);
                }
            }
        }
        Ok(texts)
    }

    /// The bytes of each line. One that llvm-mc refuses, or crashes on, has none.
    fn assemble_batch(&self, batch: &[&str]) -> Result<Vec<Vec<u8>>> {
        let mut input = String::new();
        // A comment is LLVM's note that an operand is invalid.
        for (index, line) in batch.iter().enumerate().filter(|(_, line)| !line.contains("/*")) {
            writeln!(input, "case{index}: {line}")?;
        }
        writeln!(input, "case{}:", batch.len())?;
        let (mut made, mut index) = (vec![Vec::new(); batch.len()], 0);
        for line in self.run("-show-encoding", &input)?.lines() {
            if let Some(label) = line.strip_prefix("case").and_then(|rest| rest.strip_suffix(':')) {
                index = label.parse()?;
            } else if let Some((_, list)) = line.split_once("encoding: [") {
                let byte = |text: &str| u8::from_str_radix(text.strip_prefix("0x")?, 16).ok();
                let bytes: Option<_> = list.trim_end_matches(']').split(',').map(byte).collect();
                made[index] = bytes.unwrap_or_default();
            }
        }
        // A crash loses the lines after it, and some before. They are halved until the culprit stands alone.
        if index < batch.len() && batch.len() > 1 {
            made.truncate(index);
            for half in batch[index..].chunks((batch.len() - index).div_ceil(2)) {
                made.extend(self.assemble_batch(half)?);
            }
        }
        Ok(made)
    }

    fn disassemble(&self, words: &[Vec<u8>], on_crash: OnCrash) -> Result<Vec<Case>> {
        let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).filter(|word| safe(word)).collect();
        let disassemble = |batch| self.disassemble_batch(batch, on_crash);
        let texts = threads::try_each(threads::available(), words.chunks(BATCH), disassemble)?
            .into_iter()
            .flatten();
        let case = |(word, text): (&&[u8], Option<String>)| {
            Some(Case {
                address: 0,
                bytes: word.to_vec(),
                text: text?,
                assembles: Assembles::ToText,
            })
        };
        Ok(words.iter().zip(texts).filter_map(case).collect())
    }
}

fn texts(cases: &[Case]) -> Vec<&str> {
    cases.iter().map(|case| case.text.as_str()).collect()
}

/// Leaves out the marker, and the two kinds of word that crash LLVM too often to find one by one.
fn safe(word: &[u8]) -> bool {
    let crashes = match *word {
        // SDWA with a reserved selector.
        [0xf9, second, _, top, _, result, a, b, ..] if second & 1 == 0 && top < 0x80 => {
            let is_compare = top >> 1 == 0x3e;
            a & 7 == 7 || b & 7 == 7 || !is_compare && (result & 7 == 7 || result >> 3 & 3 == 3)
        }
        // A buffer instruction whose scalar offset is a literal.
        [_, _, _, 0xe0..=0xe3 | 0xe8..=0xeb, _, _, _, 0xff, ..] => true,
        _ => false,
    };
    !crashes && !word.chunks(4).any(|dword| dword == MARKER)
}

impl Reference for LlvmMc {
    fn version(&self) -> String {
        self.version.clone()
    }

    fn shape(&self) -> Shape {
        Shape { len: 20, usual: 8, set: 0, kept: 0, batch: 40_000 }
    }

    fn read(&mut self, words: &[Vec<u8>]) -> Result<Vec<Case>> {
        let mut cases = self.disassemble(words, OnCrash::Isolate)?;
        for (bytes, case) in self.assemble(&texts(&cases))?.into_iter().zip(&mut cases) {
            if !bytes.is_empty() && case.bytes.starts_with(&bytes) {
                (case.bytes, case.assembles) = (bytes, Assembles::ToBytes);
            }
        }
        Ok(cases)
    }

    /// Most random words have bits that LLVM drops. What it assembles from their text stands in for
    /// them, if that reads as the same text.
    fn explore(&mut self, words: &[Vec<u8>]) -> Result<Vec<Case>> {
        let mut read = self.disassemble(words, OnCrash::Skip)?;
        read.retain(|case| self.explored.insert(case.text.clone()));
        let (mut cases, mut cleaned) = (Vec::new(), FxHashMap::default());
        for (bytes, case) in self.assemble(&texts(&read))?.into_iter().zip(read) {
            // On gfx950 LLVM reads a literal after VOP3, yet assembles `lit(1)` there without one. It also
            // cuts a `lit64(...)` short after a 32-bit literal.
            let whole = case.bytes.starts_with(&bytes)
                && !["lit(", "lit64("].iter().any(|mark| case.text.contains(mark));
            match bytes.is_empty() {
                true => {}
                false if whole => cases.push(Case { bytes, ..case }),
                false => drop(cleaned.insert(bytes, case.text)),
            }
        }
        let again =
            self.disassemble(&cleaned.keys().cloned().collect::<Vec<_>>(), OnCrash::Skip)?;
        cases.extend(again.into_iter().filter(|case| cleaned[&case.bytes] == case.text));
        cases.iter_mut().for_each(|case| case.assembles = Assembles::ToBytes);
        Ok(cases)
    }

    fn assemble(&self, lines: &[&str]) -> Result<Vec<Vec<u8>>> {
        let batches: Result<_> =
            threads::try_each(threads::available(), lines.chunks(BATCH), |batch| {
                self.assemble_batch(batch)
            });
        Ok(batches?.concat())
    }
}
