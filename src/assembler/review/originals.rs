//! What a source from `dis` records of the original's functions.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use crate::analysis::{Analyzer, Subject};
use crate::assembler::Assembler;
use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::source::quoted;
use crate::family::Target;

const FINGERPRINTS_ON_A_LINE: usize = 8;

/// Writes an `.original_function` line for each routine.
pub fn write_originals(subject: &Subject, target: &Target, out: &mut impl Write) -> io::Result<()> {
    let mut analyzer = Analyzer::new(target);
    for routine in subject.routines(target.family()) {
        let name = quoted(routine.name().as_bytes());
        let head = format!(".original_function {name}, {:#010x}", subject.digest(&routine));
        let found = analyzer.check(&routine, subject.kernel(&routine));
        for row in found.chunks(FINGERPRINTS_ON_A_LINE).chain(found.is_empty().then_some(&[][..])) {
            out.write_all(head.as_bytes())?;
            row.iter().try_for_each(|finding| write!(out, ", {:#010x}", finding.fingerprint))?;
            writeln!(out)?;
        }
    }
    Ok(())
}

/// What the original file's functions of one name were like. Local functions may share a name.
#[derive(Default)]
pub struct Original {
    pub digests: Vec<u32>,
    /// How many findings had each fingerprint.
    pub findings: FxHashMap<u32, usize>,
}

impl Assembler<'_> {
    /// `.original_function "NAME", DIGEST [, FINGERPRINT]...`
    pub(in crate::assembler) fn original_function(&mut self, operands: &mut Cursor) -> Outcome {
        let (name, mut numbers) = (operands.text()?, Vec::new());
        while operands.eat(',') {
            numbers.push(self.count(operands)? as u32);
        }
        let (&digest, fingerprints) =
            numbers.split_first().ok_or_else(|| operands.expected("a digest"))?;
        let original = self.ledger.originals.entry(name).or_default();
        original.digests.push(digest);
        original.digests.dedup();
        fingerprints
            .iter()
            .for_each(|&fingerprint| *original.findings.entry(fingerprint).or_default() += 1);
        Ok(())
    }
}
