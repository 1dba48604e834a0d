//! `isaloom run --coverage`: which of a file's instructions the emulator can't run.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use crate::api::Coverage;
use crate::cli::objects::Objects;
use crate::cli::output::Output;

pub fn report(objects: &Objects, mut out: Output) -> Result<ExitCode> {
    let mut coverage = Coverage::default();
    let status = objects.for_each(&objects.progress(true), |object| {
        objects.kernel.routines(&object.code).map(|routines| coverage.add(&routines))
    })?;
    let (total, mut gaps) = (coverage.instructions, Vec::from_iter(coverage.gaps));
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
