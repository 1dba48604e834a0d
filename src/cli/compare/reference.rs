//! What the reference tools have in common.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use super::random::Shape;
use super::{binutils, llvm};
use crate::family::{Family, Target};

/// An instruction, or an Itanium bundle, as the tool reads it.
#[derive(Clone)]
pub struct Case {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub text: String,
    pub assembles: Assembles,
}

/// What is asked of the tool's text in our assembler.
#[derive(Clone, Copy, PartialEq)]
pub enum Assembles {
    /// The tool's own assembler gives these bytes back, so ours must.
    ToBytes,
    /// The text may lose bits, so it need only give bytes with the same text.
    ToText,
}

impl Case {
    /// The address, if there is one, and the bytes, as `decode` takes them.
    pub fn place(&self) -> String {
        match self.address {
            0 => hex::encode(&self.bytes),
            address => format!("{address:#x}: {}", hex::encode(&self.bytes)),
        }
    }
}

pub trait Reference {
    /// The tool's name and version.
    fn version(&self) -> String;

    fn shape(&self) -> Shape;

    /// The words that the tool takes for instructions. A word may have bytes to spare.
    fn read(&mut self, words: &[Vec<u8>]) -> Result<Vec<Case>>;

    /// Like `read`, for random words: only the readings that the tool itself stands by.
    fn explore(&mut self, words: &[Vec<u8>]) -> Result<Vec<Case>> {
        self.read(words)
    }

    /// The bytes that each line assembles to, which are none if it is refused.
    fn assemble(&self, _: &[&str]) -> Result<Vec<Vec<u8>>> {
        bail!("{} is no assembler, so there is nothing to compare lines with", self.version())
    }
}

pub fn open(target: &Target, wave64: bool, tool: Option<&Path>) -> Result<Box<dyn Reference>> {
    let name = target.name();
    let tool = |usual: &'static str| tool.unwrap_or(Path::new(usual));
    Ok(match target.family() {
        Family::Amd => Box::new(llvm::LlvmMc::new(tool("llvm-mc-22"), name, wave64)?),
        Family::Itanium => Box::new(binutils::Objdump::new(tool("ia64-linux-gnu-objdump"))?),
        #[cfg(feature = "solver")]
        Family::Nvidia => Box::new(super::nvdisasm::open(tool("nvdisasm"), name)?),
        _ => bail!("there is no reference tool to compare {name} with"),
    })
}

/// The text with single spaces, since the tools pad theirs.
pub fn plain(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The mnemonics in a text, without predicates, bundle templates or dotted modifiers.
pub fn mnemonics(text: &str) -> impl Iterator<Item = &str> {
    text.split(" | ").enumerate().filter_map(move |(slot, part)| {
        // Only a bundle, which opens with its template, has further instructions after a bar.
        let word = part.split(' ').find(|word| !word.starts_with(['@', '(', '[']))?;
        (slot == 0 || text.starts_with('[')).then(|| word.split(['.', ';']).next()).flatten()
    })
}

/// Runs the tool on a file that holds `input`. A tool that fails on some words still says much.
pub fn run_on(command: &mut Command, input: &[u8]) -> Result<Output> {
    let mut file = NamedTempFile::new().context("cannot create a temporary file")?;
    file.write_all(input).context("cannot write a temporary file")?;
    output_of(command.arg(file.path()).stderr(Stdio::null()))
}

/// The line of `--version` that holds the number.
pub fn version_of(program: &Path) -> Result<String> {
    let output = output_of(Command::new(program).arg("--version"))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let line = text.lines().find(|line| line.contains(|c: char| c.is_ascii_digit()));
    Ok(plain(line.with_context(|| format!("{} names no version", program.display()))?))
}

fn output_of(command: &mut Command) -> Result<Output> {
    let output = command.stdin(Stdio::null()).output();
    let program = command.get_program().display();
    output.with_context(|| format!("cannot run {program}; install it, or name it with --tool"))
}
