//! The three checks, and the count of what passes them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::Result;

use super::reference::{Assembles, Case, mnemonics, plain};
use crate::codec::{Syntax, Text};
use crate::display::printable;
use crate::family::{Disassembler, Encoder, Target};
use crate::threads;

const CHECKS: [&str; 3] = ["text", "accepts", "exact"];

pub struct Tally<'t> {
    target: &'t Target,
    cases: usize,
    mnemonics: BTreeSet<String>,
    /// For each check, how many cases fail it, and the first failure of each mnemonic.
    failures: [(usize, BTreeMap<String, String>); 3],
}

impl<'t> Tally<'t> {
    pub fn new(target: &'t Target) -> Self {
        Tally { target, cases: 0, mnemonics: BTreeSet::new(), failures: Default::default() }
    }

    pub fn check_all(&mut self, cases: &[Case]) {
        let check_some = |some: &[Case]| {
            let mut checker = Checker::new(self.target);
            some.iter().map(|case| checker.check(case)).collect::<Vec<_>>()
        };
        let verdicts = threads::each(threads::available(), cases.chunks(4096), check_some)
            .into_iter()
            .flatten();
        self.cases += cases.len();
        for (case, verdict) in cases.iter().zip(verdicts) {
            self.mnemonics.extend(mnemonics(&case.text).map(String::from));
            for ((count, examples), failure) in self.failures.iter_mut().zip(verdict) {
                let Some(failure) = failure else { continue };
                *count += 1;
                let mnemonic = mnemonics(&case.text).next().unwrap_or_default();
                examples
                    .entry(mnemonic.into())
                    .or_insert_with(|| format!("{}: {failure}", case.place()));
            }
        }
    }

    /// Returns whether there were cases, and all passed.
    pub fn report(&self, out: &mut impl Write, show: usize) -> Result<bool> {
        writeln!(out, "  {} instructions with {} mnemonics", self.cases, self.mnemonics.len())?;
        for (check, (count, examples)) in CHECKS.iter().zip(&self.failures) {
            writeln!(out, "  {check:8} {count} differ")?;
            let spread = examples.len().div_ceil(show.max(1)).max(1);
            for example in examples.values().step_by(spread).take(show) {
                writeln!(out, "    {}", printable(example))?;
            }
        }
        Ok(self.cases > 0 && self.failures.iter().all(|(count, _)| *count == 0))
    }
}

struct Checker<'t> {
    vendor: Disassembler<'t>,
    exact: Disassembler<'t>,
    encoder: Encoder<'t>,
}

impl<'t> Checker<'t> {
    fn new(target: &'t Target) -> Self {
        Checker {
            vendor: Disassembler::new(target, Syntax::Vendor),
            exact: Disassembler::new(target, Syntax::Exact),
            encoder: Encoder::new(target),
        }
    }

    /// What is wrong, for each of [`CHECKS`].
    fn check(&mut self, case: &Case) -> [Option<String>; 3] {
        let Case { address, bytes, text, .. } = case;
        let ours = decode(&mut self.vendor, bytes, *address);
        let accepted = self.encode(text, *address).and_then(|made| {
            let same = match case.assembles {
                Assembles::ToBytes => made == *bytes,
                Assembles::ToText => decode(&mut self.vendor, &made, *address) == *text,
            };
            if same { Ok(()) } else { Err(hex::encode(&made)) }
        });
        let shown = decode(&mut self.exact, bytes, *address);
        let rebuilt = self
            .encode(&shown, *address)
            .and_then(|made| if made == *bytes { Ok(()) } else { Err(hex::encode(&made)) });
        [
            (ours != *text).then(|| format!("the tool says `{text}`, we say `{ours}`")),
            accepted.err().map(|result| format!("`{text}` gives {result}")),
            rebuilt.err().map(|result| format!("`{shown}` gives {result}")),
        ]
    }

    fn encode(&mut self, text: &str, address: u64) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        match self.encoder.encode_all(text, address, &mut bytes) {
            Ok(()) => Ok(bytes),
            Err(error) => Err(format!("the error: {error}")),
        }
    }
}

pub fn decode(disassembler: &mut Disassembler, bytes: &[u8], address: u64) -> String {
    let mut text = Text::default();
    disassembler.print_all(bytes, address, &mut text);
    // The oracle leaves out the `;` that ends SASS.
    plain(text.as_str().trim_end_matches(" ;"))
}
