//! `isaloom run --coverage`: which of a file's instructions the emulator can't run.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::cli::objects::Objects;
use crate::cli::options::KernelArgs;
use crate::cli::output::Output;
use crate::cli::routines::selected;
use crate::codec::Syntax;
use crate::emulator::Coverage;
use crate::family::{Decoded, Disassembler};
use crate::spec::Word;

pub fn report(objects: &Objects, kernel: &KernelArgs, mut out: Output) -> Result<ExitCode> {
    let (mut total, mut gaps) = (0u64, BTreeMap::<(String, String), u64>::new());
    let status = objects.for_each(&objects.progress(true), |object| {
        let (mut coverage, mut found) = (Coverage::of(object.target), Decoded::default());
        let mut disassembler = Disassembler::new(object.target, Syntax::Exact);
        let mut verdicts = FxHashMap::default();
        for routine in selected(&object, kernel) {
            let is_wave64 =
                routine.function.map_or(object.target.is_wave64(), |function| function.wave64);
            disassembler.set_context(&object.target.with_wave64(is_wave64));
            let mut offset = routine.range.start;
            while offset < routine.range.end {
                disassembler.decode(routine.code(), offset, routine.section.address, &mut found);
                let control = found.control().map_or(Word::ZERO, |control| control.cube().mask);
                let key = (found.word & Word::low(8 * found.size() as u32) & !control, is_wave64);
                let verdict = verdicts
                    .entry(key)
                    .or_insert_with(|| coverage.check(&found, if is_wave64 { 64 } else { 32 }));
                if let Err(reason) = verdict {
                    *gaps
                        .entry((found.mnemonic().unwrap_or("data").into(), reason.clone()))
                        .or_default() += 1;
                }
                (offset, total) = (offset + found.size(), total + 1);
            }
        }
        Ok(())
    })?;
    let mut gaps: Vec<_> = gaps.into_iter().collect();
    gaps.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    for ((mnemonic, reason), count) in &gaps {
        writeln!(out, "{count:8}  {mnemonic}: {reason}")?;
    }
    writeln!(
        out,
        "{} of {total} instructions are modelled",
        total - gaps.iter().map(|(_, count)| count).sum::<u64>()
    )?;
    out.finish().map(|()| status)
}
