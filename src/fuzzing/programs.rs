//! Checks of the scheduler, the repairs and the emulator.

use std::path::Path;

use super::engine::{assert_no_error, with_target};
use crate::assembler::{Options, assemble};
use crate::codec::Syntax;
use crate::emulator::npy::Array;
use crate::spec::Source;
use crate::{Binary, Input, Launch, Target};

/// The kinds of finding that `--fix` cannot repair, and that have a place in bare code.
const BEYOND_REPAIR: [&str; 5] =
    ["bad-branch", "illegal-operands", "misaligned", "not-checked", "unknown-instruction"];

/// The instructions among some bytes, as source. Each branch goes to one of the lines, and on SASS the low bit of
/// an instruction's last byte says whether it keeps its control code.
fn listed(target: &Target, code: &[u8]) -> String {
    let found: Vec<_> = target.disassemble(code, 0, Syntax::Exact).collect();
    let mut source = String::new();
    for (index, instruction) in found.iter().enumerate() {
        source += &format!("at{index}:\n");
        let mut text = instruction.text.clone();
        if let Some(address) = instruction.branch {
            let line = (address >> 2) as usize % found.len();
            text = text.replace(&format!("{address:#x}"), &format!("at{line}"));
        }
        let open = text.split_once("] ").filter(|(control, _)| {
            control.starts_with("[B") && instruction.bytes.last().is_some_and(|last| last & 1 == 0)
        });
        if instruction.mnemonic.is_some() {
            source += open.map_or(&*text, |(_, rest)| rest);
            source += "\n";
        }
    }
    source
}

/// What `--fix` writes has no finding that has a repair.
pub fn repairs(data: &[u8]) {
    let Some((target, code)) = with_target(data) else { return };
    let mut options =
        Options { target: Some(target.clone()), raw_base: Some(0), ..Options::default() };
    options.checks.fix = true;
    BEYOND_REPAIR.iter().for_each(|kind| options.checks.allow(kind).unwrap());
    let width = if target.is_wave64() { ".wavefront_size 64\n" } else { "" };
    let source = format!("{width}{}", listed(&target, code));
    if let Ok(made) = assemble(Path::new("fuzz.s"), source.into_bytes().into(), &options) {
        assert_no_error(&target.check(&made.bytes, 0).unwrap(), |kind| {
            BEYOND_REPAIR.contains(&kind)
        });
    }
}

fn small_launch() -> Launch<'static> {
    let mut launch = Launch::new([2, 1, 1], [70, 1, 1]);
    (launch.max_steps, launch.jobs, launch.profile, launch.shared) = (2000, 1, true, 1024);
    launch
}

/// Runs bare code, with registers that hold addresses in an array or small numbers.
fn run_bare(target: &Target, code: &[u8]) {
    let mut array = [7u32; 256];
    let mut registers: Vec<u32> =
        (0..16 * 64).map(|at| [at % 64 * 4, 0x48][at as usize / 64 % 2]).collect();
    for rows in [&mut [][..], &mut registers] {
        let mut launch = small_launch();
        if !rows.is_empty() {
            (launch.grid, launch.block) = ([1; 3], [32, 1, 1]);
        }
        let _ = target.run(code, &launch, &mut [Input::array("a", &mut array)], rows);
    }
}

/// Any code, bare or in a file, ends or is stopped. The emulator has no `unsafe`, so a wild access would panic.
pub fn emulator(data: &[u8]) {
    if let Some((target, code)) = with_target(data) {
        return run_bare(&target, code);
    }
    let Ok(file) = Binary::parse(data) else { return };
    for object in file.code_objects(None).take(1).flatten() {
        for kernel in object.kernels().unwrap_or_default().iter().take(2) {
            let mut arrays = [[3u32; 256]; 8];
            let is_given = |kind: &Option<String>| {
                kind.as_ref().is_none_or(|kind| !kind.starts_with("hidden"))
            };
            let arguments = kernel.arguments.iter().filter(|own| is_given(&own.kind));
            let mut inputs: Vec<_> = (arguments.zip(&mut arrays))
                .map(
                    |(own, array)| {
                        if own.size == 8 { Input::array("a", array) } else { Input::value(100) }
                    },
                )
                .collect();
            let _ = object.run(&kernel.name, &small_launch(), &mut inputs);
        }
    }
}

/// Any semantics of a small instruction set are refused or can be run.
pub fn semantics(data: &[u8]) {
    const FORMS: &str = "target toy\nclass R(n) = \"r{dec n}\" reg=r(n)
form \"op{6 |.sat} {R 2:0 update}, {R 5:3 read}\" len=1 7=0\nform \"at [{R 2:0 read}+{hex 6:3 read}]\" len=1 7=1\n";
    let text = format!("{FORMS}{}", String::from_utf8_lossy(data));
    if let Ok(target) = Target::compile(&[Source { name: "fuzz.isa".into(), text }], None) {
        run_bare(&target, &[0x11, 0x4a, 0x99]);
    }
}

/// A file is refused, or has its data after its header.
pub fn npy(data: &[u8]) {
    if let Ok(mut array) = Array::parse(data.into()) {
        assert!(array.data().len() < data.len());
    }
}
