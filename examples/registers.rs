//! Counts the registers that bare code reads and writes: `registers TARGET FILE`. The benchmark times it.

use std::error::Error;

use isaloom::{RegisterRun, Syntax, Target};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, target, file] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: registers TARGET FILE".into());
    };
    let (mut decoder, code) =
        (Target::builtin(target)?.decoder(Syntax::Exact), std::fs::read(file)?);
    let (mut offset, mut reads, mut writes) = (0, 0, 0);
    let count = |run: &RegisterRun| u64::from(run.count);
    while let Some(instruction) = decoder.decode(&code, offset, 0) {
        reads += instruction.reads().map(count).sum::<u64>();
        writes += instruction.writes().map(count).sum::<u64>();
        offset += instruction.size();
    }
    println!("{reads} reads, {writes} writes");
    Ok(())
}
