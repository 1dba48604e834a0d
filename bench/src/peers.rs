//! The peers that are libraries. Each runs in a process of its own, so that it is timed like the others.

use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use iced_x86::{SpecializedFormatter, SpecializedFormatterTraitOptions};
use object::{Object, ObjectSection};
use yaxpeax_arch::{Decoder, U8Reader};

/// iced's fastest settings that need no unsafe code.
struct Fast;

impl SpecializedFormatterTraitOptions for Fast {
    const ENABLE_DB_DW_DD_DQ: bool = false;
}

/// The code of an x86-64 program.
pub fn x86_code(program: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(program)?;
    let file = object::File::parse(&bytes[..])?;
    Ok(file.section_by_name(".text").context("no .text")?.data()?.to_vec())
}

pub fn x86_instructions(code: &[u8]) -> usize {
    iced_x86::Decoder::new(64, code, 0).into_iter().count()
}

/// `count` of the instructions in some code, which is repeated if it has fewer.
pub fn x86_sample(code: &[u8], count: usize) -> Vec<u8> {
    let valid = iced_x86::Decoder::new(64, code, 0).into_iter().filter(|found| !found.is_invalid());
    let all: Vec<&[u8]> = valid.map(|found| &code[found.ip() as usize..][..found.len()]).collect();
    all.into_iter().cycle().take(count).flatten().copied().collect()
}

/// What examples/registers.rs does.
pub fn iced_registers(code: &[u8]) -> Result<()> {
    let (mut decoder, mut factory) =
        (iced_x86::Decoder::new(64, code, 0), iced_x86::InstructionInfoFactory::new());
    let (mut instruction, mut registers) = (iced_x86::Instruction::default(), 0);
    while decoder.can_decode() {
        decoder.decode_out(&mut instruction);
        registers += factory.info(&instruction).used_registers().len();
    }
    Ok(writeln!(io::stdout(), "{registers}")?)
}

pub fn iced(code: &[u8]) -> Result<()> {
    let mut decoder = iced_x86::Decoder::new(64, code, 0);
    let mut formatter = SpecializedFormatter::<Fast>::new();
    let (mut instruction, mut text) = (iced_x86::Instruction::default(), String::new());
    while decoder.can_decode() {
        decoder.decode_out(&mut instruction);
        formatter.format(&instruction, &mut text);
        text.push('\n');
        if text.len() > 1 << 17 || !decoder.can_decode() {
            io::stdout().write_all(text.as_bytes())?;
            text.clear();
        }
    }
    Ok(())
}

pub fn yaxpeax(code: &[u8]) -> Result<()> {
    // It panics on a few instructions, which are then left out.
    std::panic::set_hook(Box::new(|_| {}));
    let mut out = BufWriter::with_capacity(1 << 17, io::stdout().lock());
    let mut text = String::new();
    for bundle in code.chunks(16) {
        text.clear();
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let decoded = yaxpeax_ia64::InstDecoder::default().decode(&mut U8Reader::new(bundle));
            decoded.map(|bundle| writeln!(text, "{bundle}"))
        }));
        out.write_all(text.as_bytes())?;
    }
    Ok(out.flush()?)
}
