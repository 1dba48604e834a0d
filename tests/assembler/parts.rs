//! Cubins from nothing, and described files that gain and lose parts.

use isaloom::{CodeObject, Input, Target};
use object::{Object, ObjectSection};

use super::{assemble, sample, section, source_of};
use crate::common::Folder;
use crate::emulator::{assert_interprets, launch, objects};

/// Each of 32 threads stores its mirror image's number, times a constant, by way of shared memory.
const MIRROR: &str = "
.rodata
factor: .long 3
.kernel mirror
.param out, 8
.shared tile, 128
.maxntid 32
index = R0
    S2R index, SR_TID.X
    LDC R4, c[0x3][factor]
    LDC.64 R2, c[0x0][out]
    IMAD R4, R4, index, RZ
    IMAD.SHL.U32 R[2+3], index, 4, RZ
    STS [R5+tile], R4
    BAR.SYNC 0x0
    LOP3.LUT R6, R5, 0x7c, RZ, 0x3c, !PT
    LDS R4, [R6+tile]
    IMAD.WIDE R2, index, 4, R2
    STORE
    EXIT
.end_kernel
";

fn mirror(target: &str) -> String {
    let number: u32 = target[3..].trim_end_matches('a').parse().unwrap();
    let store = match number {
        ..80 => "STG.E.SYS [R2], R4",
        80..90 => "ULDC.64 UR4, c[0x0][0x118]\nSTG.E [R2.64], R4",
        90 => "ULDC.64 UR4, c[0x0][0x208]\nSTG.E desc[UR4][R2.64], R4",
        _ => "LDCU.64 UR4, c[0x0][0x358]\nSTG.E desc[UR4][R2.64], R4",
    };
    MIRROR.replace("STORE", store)
}

#[track_caller]
fn assert_mirrors(object: &CodeObject) {
    let mut out = [0u32; 32];
    launch(object, "mirror", [1, 32], &mut [Input::array("out", &mut out)]);
    assert!(out.into_iter().eq((0..32).rev().map(|n| 3 * n)), "{}", object.target_name());
    assert!(object.check().unwrap().is_empty());
}

fn names(object: &CodeObject) -> Vec<String> {
    let mut names: Vec<_> = object.kernels().unwrap().into_iter().map(|own| own.name).collect();
    names.sort();
    names
}

/// `source` without the lines from the one that starts with `from` up to the next that starts with `to`.
#[track_caller]
fn without(source: &str, from: &str, to: &str) -> String {
    let start = source.find(&format!("\n{from}")).unwrap();
    let len = 1 + source[start + 1..].find(&format!("\n{to}")).unwrap();
    [&source[..start], &source[start + len..]].concat()
}

#[test]
fn a_cubin_from_nothing_runs_on_every_sm() {
    let targets = Target::builtin_names().map(|names| names[0]);
    for target in targets.filter(|name| name.starts_with("sm_")) {
        let source = format!(".target {target}\n{}.kernel idle\nEXIT\n.end_kernel", mirror(target));
        let cubin = assemble(&source).built();
        let object = &objects(&cubin)[0];
        assert_mirrors(object);
        assert_eq!(names(object), ["idle", "mirror"]);
        let kernel = object.kernel("mirror").unwrap();
        assert_eq!((kernel.max_threads, kernel.argument_size), (Some(32), 8), "{target}");
        assert!(assemble(&source_of(&cubin)).built() == cubin, "{target}");
        // NVIDIA's tools find the note by the top byte of the flags.
        let note = object::File::parse(&*cubin)
            .unwrap()
            .section_by_name(".note.nv.cuinfo")
            .map(|note| note.index().0);
        assert_eq!(note.unwrap_or(0), usize::from(cubin[51]), "{target}");
    }
}

#[test]
fn other_tools_sources_get_one_message() {
    for (source, tool) in [
        (".__elf_flags 0x4b054b\nnonsense\nmore", "CuAssembler"),
        ("--:-:1:-:1 S2R tid, SR_TID.X;\n--:-:-:Y:6 EXIT;", "maxas"),
        (".headerflags @\"EF_CUDA_SM90\"\n.elftype @\"ET_EXEC\"", "nvdisasm"),
    ] {
        let run = assemble(&format!(".target sm_90a\n{source}"));
        assert!(run.messages.contains(tool), "{}", run.messages);
        assert_eq!(run.messages.matches("error").count(), 1, "{}", run.messages);
    }
}

#[test]
fn a_cubin_gains_and_loses_a_kernel() {
    for target in ["sm_90a", "sm_120a"] {
        let source = source_of(&sample(&format!("saxpy.{target}.cubin")));
        let larger = assemble(&(source + &mirror(target))).built();
        assert_mirrors(&objects(&larger)[0]);
        let source = source_of(&larger);
        let code = source.lines().find(|line| line.contains(", \".text.saxpy\"")).unwrap();
        let smaller = &objects(&assemble(&without(&source, code, ".elf_section")).built())[0];
        assert_eq!(names(smaller), ["_ZN4demo5applyEPKiPf", "mirror"]);
        assert_mirrors(smaller);
    }
}

#[test]
fn a_code_object_loses_a_kernel_and_gains_a_section_and_a_symbol() {
    let source = source_of(&sample("saxpy.gfx942.co"));
    let source = without(&source, "saxpy:", "_ZN4demo9block_sumEPKfPf:");
    let source = without(&source, "saxpy.kd:", "\t.end_amdhsa_kernel");
    let source = source.replacen("\n\t.end_amdhsa_kernel", "", 1);
    assert!(assemble(&source).messages.contains("the metadata describes `saxpy.kd`"));
    let source = without(&source, "  - .agpr_count", "  - .agpr_count");
    let added = ".section .tables, \"a\"\n.globl squares\nsquares: .byte 1, 4, 9\n";
    let file = assemble(&(source + added)).built();
    assert_eq!(section(&file, ".tables"), [1, 4, 9]);
    let object = &objects(&file)[0];
    assert_eq!(names(object), ["_ZN4demo9block_sumEPKfPf"]);
    assert!(object.check().unwrap().is_empty());
    let source = object.source().unwrap();
    assert!(
        source.contains(".symbol \"squares\"") && !source.contains(".symbol \"saxpy\""),
        "{source}"
    );
}

#[test]
fn a_source_of_one_kernel_takes_the_rest_from_the_original() {
    for (file, target, line) in
        [("kernels.fatbin", "sm_90a", "NOP"), ("kernels.ccob", "gfx942", "s_nop 0")]
    {
        let folder = Folder::with(&[file]);
        let original = objects(&sample(file)).into_iter().find(|own| own.target_name() == target);
        let source = folder.ok(&format!("dis --format source -t {target} -k collatz {file}"));
        assert!(source.lines().count() < 200, "{source}");
        folder.write("one.s", &source);
        folder.ok("asm one.s -o same");
        assert!(folder.read("same") == original.unwrap().bytes());
        let more = format!("\ncollatz:\n.rept 100\n{line}\n.endr\n");
        folder.write("one.s", source.replace("\ncollatz:\n", &more));
        folder.ok("asm one.s -o longer");
        assert_interprets(&objects(&folder.read("longer"))[0]);
        folder.write(file, sample("saxpy.bundle"));
        folder.run("asm one.s -o other").fails(1, file);
    }
}
