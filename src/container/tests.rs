//! The model of the samples, where no command shows it whole. Expected values are as nvdisasm,
//! cuobjdump and readelf print them.

use super::nvidia::attribute::{Attribute, Value, id};
use super::*;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn functions(section: &CodeSection) -> Vec<String> {
    let line = |f: &Function| {
        format!("{} {:x?} kernel={} wave64={}", f.name, f.range, f.is_kernel, f.wave64)
    };
    section.functions.iter().map(line).collect()
}

#[test]
fn a_cubin_has_nested_functions_and_jump_tables() {
    let bytes = sample("saxpy.sm_90a.cubin");
    let object = CodeObject::parse(&bytes).unwrap();
    assert_eq!(
        functions(&object.sections[0]),
        [
            "_ZN4demo5applyEPKiPf 0..500 kernel=true wave64=false",
            "$_ZN4demo5applyEPKiPf$_ZN4demo6squareEf 3d0..500 kernel=false wave64=false"
        ]
    );
    let targets = vec![0x200, 0x240, 0x280, 0x2b0, 0x2e0, 0x340, 0x360, 0x1d0];
    assert_eq!(object.sections[0].jump_tables, [JumpTable { branch: 0x1c0, targets }]);
}

#[test]
fn amd_kernels_know_their_wave_size() {
    for (name, expected) in [
        ("saxpy.gfx942.co", "0..9c kernel=true wave64=true"),
        ("saxpy.gfx1100.co", "0..f8 kernel=true wave64=false"),
    ] {
        let bytes = sample(name);
        let object = CodeObject::parse(&bytes).unwrap();
        assert_eq!(functions(&object.sections[0])[0], format!("saxpy {expected}"));
    }
}

#[test]
fn kernels_are_granted_whole_blocks_of_registers() {
    let granted =
        |name| CodeObject::parse(&sample(name)).unwrap().kernels().unwrap().remove(0).granted;
    assert_eq!(granted("saxpy.gfx942.co"), [("v", 12), ("a", 4), ("s", 18)]);
    assert_eq!(granted("saxpy.gfx1100.co"), [("v", 8), ("a", 8), ("s", 106)]);
    assert_eq!(granted("saxpy.sm_90a.cubin"), [("R", 14)]);
}

#[test]
fn itanium_elf_and_pe_agree() {
    let (elf, pe) = (sample("sum.ia64"), sample("sum.ia64.efi"));
    let (elf, pe) = (CodeObject::parse(&elf).unwrap(), CodeObject::parse(&pe).unwrap());
    assert_eq!(functions(&elf.sections[0]).len(), 2);
    assert_eq!(functions(&elf.sections[0]), functions(&pe.sections[0]));
    assert_eq!(elf.sections[0].bytes[..0x30], pe.sections[0].bytes[..0x30]);
}

#[test]
fn relocations_are_spelled_as_by_nvdisasm() {
    let bytes = sample("saxpy.relocatable.sm_90a.cubin");
    let object = CodeObject::parse(&bytes).unwrap();
    let spell = |r: &Relocation| {
        format!(
            "{} {}",
            r.type_name().unwrap(),
            r.spelling(r.code_address().map(|_| ".L")).unwrap()
        )
    };
    let all: Vec<_> = object.sections.iter().flat_map(|s| &s.relocations).map(spell).collect();
    for expected in [
        "R_CUDA_ABS32_LO_32 32@lo(bias)",
        "R_CUDA_ABS32_HI_32 32@hi((_ZN4demo5applyEPKiPf + .L@srel))",
        "R_CUDA_ABS55_16_34 `(_ZN4demo6squareEf)",
    ] {
        assert!(all.iter().any(|found| found == expected), "{expected} is not in {all:?}");
    }
}

#[test]
fn attributes_locate_the_exits() {
    let bytes = sample("saxpy.sm_90a.cubin");
    let file = elf::Elf::parse(&bytes).unwrap();
    let attributes =
        Attribute::parse_all(file.data(file.section(".nv.info.saxpy").unwrap()).unwrap()).unwrap();
    let with_offsets: Vec<_> = attributes
        .iter()
        .filter(|attribute| attribute.offset_words() != Some(vec![]))
        .map(|attribute| (attribute.name(), attribute.words()))
        .collect();
    assert_eq!(with_offsets, [(Some("EIATTR_EXIT_INSTR_OFFSETS"), vec![0x70, 0x170])]);
}

#[test]
fn only_well_formed_known_attributes_give_their_offsets() {
    let offsets = |id, words: &[u32]| {
        let data: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Attribute { id, value: Value::Data(data.into()) }.offset_words()
    };
    assert_eq!(
        offsets(id::INDIRECT_BRANCH_TARGETS, &[16, 0, 2, 32, 48, 64, 0, 1, 80]),
        Some(vec![0, 3, 4, 5, 8])
    );
    assert_eq!(offsets(id::INDIRECT_BRANCH_TARGETS, &[16, 0, 3, 32]), None);
    assert_eq!(
        offsets(id::MBARRIER_INSTR_OFFSETS, &[16, 255, 0, 0, 32, 255, 8, 0]),
        Some(vec![0, 4])
    );
    assert_eq!(offsets(id::ANNOTATIONS, &[1, 16, 1, 32]), Some(vec![1, 3]));
    assert_eq!(offsets(id::ANNOTATIONS, &[2, 16]), None);
    assert_eq!(offsets(id::MAX_THREADS, &[256, 1, 1]), Some(vec![]));
    assert_eq!(offsets(0xf0, &[16]), None);
}

#[test]
fn target_ids_match_clangs_flags() {
    for (text, flags) in [
        ("gfx90a:xnack+", 0x73f),
        ("gfx900:xnack-", 0x22c),
        ("gfx1100", 0x41),
        ("gfx11-generic", 0x100_0054),
    ] {
        let id = amd::TargetId::parse(&format!("amdgcn-amd-amdhsa--{text}")).unwrap();
        assert_eq!((id.elf_flags(), id.to_string().as_str()), (flags, text));
        assert_eq!(amd::TargetId::from_elf(flags, 4), Some(id));
    }
    assert_eq!(
        amd::TargetId::parse("gfx1100:xnack+").unwrap_err().to_string(),
        "gfx1100 has no xnack feature"
    );
}

/// Everything that the commands do with a file, for its panics. Returns how many objects it read.
fn exercise(bytes: &[u8]) -> usize {
    let Ok(file) = Container::parse(bytes) else { return 0 };
    let read = |entry: &&Entry| {
        let Ok(bytes) = file.load(entry) else { return false };
        CodeObject::parse(&bytes).is_ok_and(|object| object.kernels().is_ok())
    };
    file.entries().iter().filter(read).count()
}

#[test]
fn cut_and_corrupted_samples_never_panic() {
    let names = [
        "libsaxpy.so",
        "saxpy.bundle",
        "saxpy.v2.ccob",
        "saxpy.lz4.fatbin",
        "saxpy.gfx942.co",
        "saxpy.relocatable.sm_90a.cubin",
        "sum.ia64.o",
        "sum.ia64.efi",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for name in names {
        let original = sample(name);
        let whole = exercise(&original);
        let mut noticed = 0;
        for round in 0..600 {
            let mut bytes = original.clone();
            for _ in 0..random.usize(1..4) {
                // Headers and tables lie near the two ends.
                let distance =
                    random.usize(..[128, 1024, bytes.len()][round % 3].min(bytes.len() - 8));
                let at = if random.bool() { distance } else { bytes.len() - 8 - distance } & !3;
                let value =
                    [0, u64::MAX, 1 << 31, i64::MAX as u64, random.u64(..), random.u64(..64)]
                        [random.usize(..6)];
                let width = [1, 4, 8][random.usize(..3)];
                bytes[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
            }
            if round % 10 == 0 {
                bytes.truncate(random.usize(..bytes.len()));
            }
            noticed += usize::from(exercise(&bytes) < whole);
        }
        assert!(noticed >= 50, "{name}: only {noticed} corruptions were noticed");
    }
}
