//! Binary to source to binary: unedited, edited, and edited in ways that must be refused.

use std::fs;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol};

use super::{assemble, run, sample, section, source_of, tests_path};

const AMD: [&str; 3] = ["saxpy.gfx942.co", "saxpy.gfx942.o", "saxpy.gfx1100.co"];
const CUBINS: [&str; 4] = [
    "saxpy.sm_90a.cubin",
    "saxpy.sm_120a.cubin",
    "saxpy.lineinfo.sm_90a.cubin",
    "saxpy.relocatable.sm_90a.cubin",
];
const ITANIUM: [&str; 3] = ["sum.ia64", "sum.ia64.o", "sum.ia64.efi"];
const APPLY: &str = ".text._ZN4demo5applyEPKiPf";

fn is_instruction(line: &str) -> bool {
    line.split_once('\t').is_some_and(|(_, text)| !text.starts_with(['.', '\t']))
}

/// `source` with `line` before each instruction.
fn spread(source: &str, line: &str) -> String {
    source
        .lines()
        .flat_map(|own| [if is_instruction(own) { line } else { "" }, own, "\n"])
        .collect()
}

#[track_caller]
fn replaced(source: &str, old: &str, new: &str) -> String {
    assert!(source.contains(old), "no `{old}` in the source");
    source.replacen(old, new, 1)
}

#[track_caller]
fn assert_refused(source: &str, reason: &str) {
    let run = assemble(source);
    assert!(run.file.is_none() && run.messages.contains(reason), "{}", run.messages);
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks_exact(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
}

fn symbol(file: &[u8], name: &str) -> (u64, u64) {
    let parsed = object::File::parse(file).unwrap();
    let symbol = parsed.symbol_by_name(name).unwrap();
    (symbol.address(), symbol.size())
}

/// The bytes that a loader would put at `address`.
fn loaded(file: &[u8], address: u64, len: u64) -> &[u8] {
    let parsed = object::File::parse(file).unwrap();
    parsed.segments().find_map(|segment| segment.data_range(address, len).unwrap()).unwrap()
}

#[test]
fn unedited_source_gives_the_same_file() {
    for name in AMD.iter().chain(&CUBINS).chain(&ITANIUM) {
        let file = sample(name);
        let run = assemble(&source_of(&file));
        assert_eq!(run.messages, "", "{name}");
        assert!(run.built() == file, "{name}");
    }
}

#[test]
fn bare_code_round_trips_and_its_branches_follow_an_edit() {
    let (nop, branch_back) =
        ([0, 0, 0x80, 0xbf], |words: u8| [words.wrapping_neg(), 0xff, 0x82, 0xbf]);
    let code = [nop, branch_back(2)].concat();
    let args = ["dis", "--format", "source", "--raw", "-t", "gfx942", "--base", "0x40"];
    let source = String::from_utf8(run(Path::new("."), &args, "code", &code).built()).unwrap();
    assert_eq!(assemble(&source).built(), code);
    let edited = replaced(&source, "s_nop 0", "s_nop 0\ns_nop 0");
    assert_eq!(assemble(&edited).built(), [nop, nop, branch_back(3)].concat());
}

/// Taking the inserted lines out of the edited file's own source must give the original's code,
/// which it can only do if every reference was moved to the right place.
#[test]
fn an_insertion_can_be_undone_from_the_edited_file() {
    let marked = AMD.map(|name| (name, "s_nop 13")).into_iter();
    for (name, line) in marked.chain(CUBINS.map(|name| (name, "@P6 NOP ;"))) {
        let original = sample(name);
        // Some of these lines break up a clause, and taking them out shortens a stall.
        let assemble = |source: &str| {
            run(Path::new("."), &["asm", "--allow", "all"], "edited.s", source.as_bytes())
        };
        let edited = assemble(&spread(&source_of(&original), &format!("{line}\n"))).built();
        let source = source_of(&edited);
        assert!(source.matches(line).count() > 50, "{name}");
        let kept = source.lines().filter(|own| !own.ends_with(line));
        let restored = assemble(&kept.flat_map(|own| [own, "\n"]).collect::<String>()).built();
        for old in object::File::parse(&*original).unwrap().sections() {
            let own = old.name().unwrap();
            let is_compared =
                [".text", ".nv.", ".rel", ".rodata"].map(|start| own.starts_with(start));
            if is_compared.contains(&true) && !own.contains("merc.") && !own.contains("debug") {
                // Padding that has grown stays.
                assert!(
                    section(&restored, own).starts_with(old.data().unwrap()),
                    "{own} of {name}"
                );
            }
        }
    }
}

#[test]
fn amd_entries_addresses_and_segments_follow_an_insertion() {
    let original = sample("saxpy.gfx942.co");
    let edited = assemble(&spread(&source_of(&original), ".rept 40\ns_nop 13\n.endr\n")).built();
    for kernel in ["saxpy", "_ZN4demo9block_sumEPKfPf"] {
        let ((entry, size), (descriptor, _)) =
            (symbol(&edited, kernel), symbol(&edited, &format!("{kernel}.kd")));
        let distance = i64::from_le_bytes(loaded(&edited, descriptor + 16, 8).try_into().unwrap());
        assert_eq!((descriptor.wrapping_add_signed(distance), entry % 256), (entry, 0));
        assert_eq!(words(loaded(&edited, entry + size - 4, 4)), [0xbf81_0000], "s_endpgm");
    }
    let (entry, size) = symbol(&edited, "_ZN4demo9block_sumEPKfPf");
    let code = words(loaded(&edited, entry, size));
    let getpc = code.iter().position(|&word| word == 0xbe80_1c00).unwrap();
    let distance = u64::from(code[getpc + 84]) << 32 | u64::from(code[getpc + 42]);
    assert_eq!((entry + 4 * getpc as u64 + 4).wrapping_add(distance), symbol(&edited, "weights").0);
    let dynamic = symbol(&edited, "_DYNAMIC").0;
    assert!(dynamic > entry + size);
    assert_eq!(loaded(&edited, dynamic, 96), &section(&original, ".dynamic")[..96]);
}

#[test]
fn an_unlinked_files_addends_follow_an_insertion() {
    let addends = |file: &[u8], table| -> Vec<u32> {
        words(section(file, table)).chunks(6).map(|entry| entry[4]).collect()
    };
    let original = sample("saxpy.gfx942.o");
    let edited = assemble(&spread(&source_of(&original), "s_nop 13\n")).built();
    assert_eq!(
        (addends(&original, ".rela.text"), addends(&edited, ".rela.text")),
        (vec![4, 12], vec![8, 20])
    );
    assert_eq!(addends(&edited, ".rela.rodata"), [16, 16]);
}

#[test]
fn cubin_tables_and_return_addresses_follow_an_insertion() {
    let original = sample("saxpy.sm_90a.cubin");
    let run = assemble(&spread(&source_of(&original), "NOP ;\n"));
    assert!(!run.messages.contains("warning"), "{}", run.messages);
    let edited = run.built();
    // The last frame is `saxpy`'s, with its size, and two steps that are counted in words.
    let frame = |file, at: usize| words(&section(file, ".debug_frame")[at..][..4])[0];
    assert_eq!([0x124, 0x12d, 0x138].map(|at| frame(&original, at)), [640, 0x20, 0x3c]);
    assert_eq!([0x124, 0x12d, 0x138].map(|at| frame(&edited, at)), [1024, 0x40, 0x78]);
    // What was at X is now at 2X + 16, and its label at 2X.
    let table = APPLY.replace(".text", ".nv.constant2");
    let doubled: Vec<u32> =
        words(section(&original, &table)).iter().map(|target| 2 * target).collect();
    assert_eq!(words(section(&edited, &table)), doubled);
    let immediate = |file, offset: usize| words(section(file, APPLY))[offset / 4 + 1];
    assert_eq!(immediate(&original, 0x280), 0x2a0);
    assert_eq!(immediate(&edited, 2 * 0x280 + 16), 2 * 0x290 + 32);
    let exits = |offsets: [u32; 2]| [0x0008_1c04, offsets[0], offsets[1]];
    let lists = |file, record: [u32; 3]| {
        words(section(file, ".nv.info.saxpy")).windows(3).any(|w| w == record)
    };
    assert!(lists(&original, exits([0x70, 0x170])) && lists(&edited, exits([0xf0, 0x2f0])));
    // The code doubles, and the padding after it does not.
    assert_eq!([&original, &edited].map(|file| symbol(file, "saxpy").1), [640, 1024]);
}

/// A 64-bit file in which the sections whose names have this start are given addresses.
fn placed(original: &[u8], start: &str, address: impl Fn(usize) -> u64) -> Vec<u8> {
    let (mut placed, headers) = (original.to_vec(), words(&original[..64])[10] as usize);
    let parsed = object::File::parse(original).unwrap();
    for section in parsed.sections().filter(|section| section.name().unwrap().starts_with(start)) {
        let index = section.index().0;
        placed[headers + 64 * index + 16..][..8].copy_from_slice(&address(index).to_le_bytes());
    }
    placed
}

#[test]
fn a_cubins_offsets_count_from_their_section_wherever_it_is_loaded() {
    for name in CUBINS {
        let file = placed(&sample(name), ".text", |index| (index as u64) << 16);
        assert!(assemble(&source_of(&file)).built() == file, "{name}");
    }
}

#[test]
fn an_unlinked_file_with_addresses_comes_back_but_cannot_move() {
    let file = placed(&sample("saxpy.gfx942.o"), ".rodata", |_| 16);
    let source = source_of(&file);
    assert!(assemble(&source).built() == file);
    assert_refused(&spread(&source, "s_nop 0\n"), "its sections have addresses");
}

#[test]
fn the_lines_of_metadata_count_once_against_the_limit() {
    let original = sample("saxpy.gfx942.co");
    let end = ".end_amdgpu_metadata\n";
    let padded = "\n".repeat(50_000) + end + &".zero 0\n".repeat(2000);
    assert!(assemble(&replaced(&source_of(&original), end, &padded)).built() == original);
}

#[test]
fn a_return_address_counted_from_lepc_follows_an_insertion() {
    for base in ["0", "0x1000"] {
        insert_around_lepc(base);
    }
}

fn insert_around_lepc(base: &str) {
    let raw = |command: &[&str], input: &[u8]| {
        let arguments = [command, &["--raw", "--base", base, "-t", "sm_80"]].concat();
        run(Path::new("."), &arguments, "code", input).built()
    };
    let call = |nops: &str, own: u32, after: u32| {
        let code = format!(
            "NOP; NOP; {nops} LEPC R8; MOV R11, {after}; {nops} MOV R20, {own}; CALL.ABS.NOINC R2; EXIT"
        );
        raw(&["asm"], code.as_bytes())
    };
    let source =
        String::from_utf8(raw(&["dis", "--format", "source"], &call("", 0x20, 0x60))).unwrap();
    let inserted =
        |line: &str| if line.contains("LEPC") || line.contains("MOV R20") { "NOP ;\n" } else { "" };
    let edited: String = source.lines().flat_map(|line| [inserted(line), line, "\n"]).collect();
    assert_eq!(assemble(&edited).built(), call("NOP;", 0x30, 0x80));
}

#[test]
fn a_second_form_of_the_code_does_not_outlive_an_edit() {
    let has_second_form = |file: &[u8]| {
        object::File::parse(file).unwrap().section_by_name(".nv.capmerc.text.saxpy").is_some()
    };
    let original = sample("saxpy.sm_120a.cubin");
    assert!(has_second_form(&original));
    let source = source_of(&original);
    let run = assemble(&replaced(&source, "FFMA", "FFMA.FTZ"));
    assert!(run.messages.contains("the second form of the code is left out"), "{}", run.messages);
    assert!(!has_second_form(&run.built()));
}

#[test]
fn too_many_registers_name_the_field_to_raise() {
    let source = source_of(&sample("saxpy.gfx1100.co"));
    let edited = replaced(&source, "\nsaxpy:\n", "\nsaxpy:\nv_mov_b32 v99, 0\n");
    assert_refused(&edited, "raise `.amdhsa_next_free_vgpr` to at least 100");

    let source = source_of(&sample("saxpy.sm_90a.cubin"));
    let edited = replaced(&source, "\nsaxpy:\n", "\nsaxpy:\nLDC.64 R40, c[0x0][0x218] ;\n");
    assert_refused(&edited, "raise `.registers` to at least 44");
    let raised =
        assemble(&replaced(&edited, ".registers 14\nsaxpy:", ".registers 44\nsaxpy:")).built();
    assert!(source_of(&raised).contains(".registers 44\nsaxpy:"));
}

#[test]
fn what_is_not_understood_allows_only_edits_in_place() {
    let source = source_of(&sample("saxpy.sm_90a.cubin"));
    let known = ".nv_info EIATTR_COOP_GROUP_INSTR_OFFSETS";
    let source = source_of(&assemble(&replaced(&source, known, ".nv_info 0xf0")).built());
    assert!(assemble(&replaced(&source, "MUFU.SIN", "MUFU.COS")).file.is_some());
    assert_refused(&spread(&source, "NOP ;\n"), "the attribute 0xf0");

    let source = source_of(&sample("saxpy.gfx942.co"));
    let source = source_of(
        &assemble(&replaced(&source, "s_add_u32 s0, s0, lo32", "s_xor_b32 s0, s0, lo32")).built(),
    );
    assert_refused(&spread(&source, "s_nop 13\n"), "the program counter at 0x1a28");
}

#[test]
fn itanium_code_can_change_but_not_move() {
    let original = sample("sum.ia64");
    let source = source_of(&original);
    let edited = assemble(&replaced(&source, "nop.i 0x0", "nop.i 0x1")).built();
    assert_eq!(edited.len(), original.len());
    assert_eq!(edited.iter().zip(&original).filter(|(a, b)| a != b).count(), 1);
    let longer = replaced(&source, "\t[M", "\t[MII] nop.m 0\nnop.i 0\nnop.i 0\n\t[M");
    assert_refused(&longer, "Itanium code and data hold addresses");
}

#[test]
fn an_itanium_object_without_unwind_tables_can_move() {
    let original = sample("sum.ia64.o");
    let bundle = "[MII] nop.m 0\nnop.i 0\nnop.i 0\n";
    let edited =
        assemble(&replaced(&source_of(&original), "\nsum:\n", &format!("\nsum:\n{bundle}")))
            .built();
    let site = |file| words(section(file, ".rela.text"))[0];
    assert_eq!(site(&edited), site(&original) + 16);
    assert_eq!(symbol(&edited, "sum").1, symbol(&original, "sum").1 + 16);
}

#[test]
fn a_kernel_can_be_renamed() {
    let source = source_of(&sample("saxpy.gfx942.co")).replace("saxpy", "scale_and_add");
    let renamed = assemble(&source).built();
    assert_eq!(symbol(&renamed, "scale_and_add").0 % 256, 0);
    assert_eq!(source_of(&renamed).matches(".hash_table").count(), 2);
}

#[test]
fn names_stay_names() {
    let mut file = sample("saxpy.gfx942.co");
    while let Some(at) = file.windows(8).position(|bytes| bytes == b"weights\0") {
        file[at..at + 7].copy_from_slice(b"\n.end\x1b\"");
    }
    let source = source_of(&file);
    assert!(!source.contains('\x1b'));
    assert!(assemble(&source).built() == file);
}

#[test]
fn a_damaged_file_is_refused_or_comes_back_unchanged() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut rebuilt = 0;
    for name in ["saxpy.gfx942.co", "saxpy.relocatable.sm_90a.cubin"].repeat(25) {
        let mut file = sample(name);
        for _ in 0..4 {
            let at = random.usize(64..file.len());
            file[at] ^= 1 << random.u8(..8);
        }
        if let Some(source) = run(Path::new("."), &["dis", "--format", "source"], name, &file).file
        {
            assert!(assemble(&String::from_utf8(source).unwrap()).built() == file, "{name}");
            rebuilt += 1;
        }
    }
    assert!(rebuilt > 25);
}

/// Applies each `diff` block of the manual to the sample that it names, and compares the messages
/// with the `text` block after it. Blocks for one sample build on each other.
#[test]
fn the_worked_edits_do_what_the_manual_says() {
    let manual =
        fs::read_to_string(tests_path("../docs/assembler.md")).unwrap().replace("\r\n", "\n");
    let blocks: Vec<&str> = manual.split("```").skip(1).step_by(2).collect();
    let (mut current, mut source, mut edits) = ("", String::new(), 0);
    for (at, block) in blocks.iter().enumerate() {
        let Some((name, diff)) =
            block.strip_prefix("diff\n# ").and_then(|rest| rest.split_once('\n'))
        else {
            continue;
        };
        if name != current {
            (current, source) = (name, source_of(&sample(name)));
        }
        let side = |other: char| -> String {
            diff.lines()
                .filter(|line| !line.starts_with(other))
                .flat_map(|line| [&line[1..], "\n"])
                .collect()
        };
        source = replaced(&source, &side('+'), &side('-'));
        let run = assemble(&source);
        let shown = blocks.get(at + 1).and_then(|next| next.strip_prefix("text\n")).unwrap_or("");
        let first = run.messages.lines().next();
        match shown.lines().next().and_then(|line| line.split_once("edited.s")) {
            Some((_, rest)) => assert!(first.unwrap().ends_with(rest), "{first:?}"),
            None => assert_eq!(first, shown.lines().next()),
        }
        assert_eq!(run.file.is_none(), shown.starts_with("error"));
        assert!(run.file.is_none_or(|file| file != sample(name)));
        edits += 1;
    }
    assert!(edits >= 3);
}

#[test]
fn the_target_must_be_the_header_s() {
    let source = source_of(&sample("saxpy.gfx942.co"));
    let run = assemble(&source.replacen(".target gfx942", ".target gfx950", 1));
    assert!(run.file.is_none() && run.messages.contains("a file for gfx942"), "{}", run.messages);
}

#[test]
fn an_unedited_source_must_give_the_original() {
    let source = source_of(&sample("saxpy.gfx942.co"));
    assemble(&format!("\u{feff}{}", source.replace('\n', "\r\n"))).built();
    let (text, sums) = source.rsplit_once(".original_checksum ").unwrap();
    let run = assemble(&format!("{text}.original_checksum 1,{}", sums.split_once(',').unwrap().1));
    assert!(run.file.is_none() && run.messages.contains("is unedited"), "{}", run.messages);
}
