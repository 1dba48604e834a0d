//! nvdisasm as the reference for NVIDIA, through the solver's oracle.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::random::Shape;
use super::reference::{Assembles, Case, Reference, plain};
use crate::solver::{Nvdisasm, Oracle, Question};

const TIME_LIMIT: Duration = Duration::from_secs(600);

pub fn open(program: &Path, target: &str) -> Result<Nvdisasm> {
    Ok(Nvdisasm::new(program, target, TIME_LIMIT, crate::threads::available())?)
}

impl Reference for Nvdisasm {
    fn version(&self) -> String {
        Oracle::version(self)
    }

    /// Most control codes are illegal with some opcode, so all words get one that sets no barrier.
    fn shape(&self) -> Shape {
        Shape { len: 16, usual: 16, set: 0x7f1 << 105, kept: 0x1ffff << 105, batch: 60_000 }
    }

    fn read(&mut self, words: &[Vec<u8>]) -> Result<Vec<Case>> {
        let word = |bytes: &Vec<u8>| Some(u128::from_le_bytes(*bytes.first_chunk()?));
        let words: Vec<u128> = words.iter().filter_map(word).collect();
        let readings = self.ask(Question::Text, &words)?;
        let cases = words.iter().zip(readings).filter_map(|(word, reading)| {
            let reading =
                reading.filter(|it| !it.text.contains("INVALID") && !it.text.contains("???"))?;
            Some(Case {
                address: reading.address,
                bytes: word.to_le_bytes().into(),
                text: plain(&reading.text),
                assembles: Assembles::ToText,
            })
        });
        Ok(cases.collect())
    }
}
