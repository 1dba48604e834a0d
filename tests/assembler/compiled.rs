//! clang's assembly output gives the code object that clang itself makes.

use std::collections::BTreeSet;

use object::{Object, ObjectSymbol};

use super::{assemble, sample, section, source_of};

fn exported(file: &[u8]) -> BTreeSet<(String, u64, u64)> {
    let parsed = object::File::parse(file).unwrap();
    parsed
        .dynamic_symbols()
        .map(|s| (s.name().unwrap().to_owned(), s.address(), s.size()))
        .collect()
}

#[test]
fn compiler_output_assembles_to_the_compilers_own_object() {
    for target in ["gfx942", "gfx1100"] {
        let source = String::from_utf8(sample(&format!("saxpy.{target}.s"))).unwrap();
        let (ours, theirs) = (assemble(&source).built(), sample(&format!("saxpy.{target}.co")));
        for name in [".text", ".rodata", ".note", ".dynamic"] {
            assert_eq!(section(&ours, name), section(&theirs, name), "{name} of {target}");
        }
        assert_eq!(ours[..24], theirs[..24]);
        assert_eq!(ours[48..52], theirs[48..52], "the flags");
        assert_eq!(exported(&ours), exported(&theirs));
    }
}

#[test]
fn addresses_in_data_are_left_to_the_loader() {
    let file = assemble(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"
         .globl shared
         s_getpc_b64 s[0:1]
         s_add_u32 s0, s0, shared@gotpcrel32@lo+4
         s_addc_u32 s1, s1, shared@gotpcrel32@hi+12
         .data
         shared: .quad private + 4
         private: .quad 0",
    )
    .built();
    let parsed = object::File::parse(&*file).unwrap();
    let start = |name| object::ObjectSection::address(&parsed.section_by_name(name).unwrap());
    let words: Vec<u64> = section(&file, ".rela.dyn")
        .chunks(8)
        .map(|w| u64::from_le_bytes(w.try_into().unwrap()))
        .collect();
    let (relative, absolute_of_first_symbol) = (13, 1 << 32 | 3);
    assert_eq!(
        words,
        [start(".data"), relative, start(".data") + 12, start(".got"), absolute_of_first_symbol, 0]
    );
    let distance = (start(".got") - (start(".text") + 4)) as u32;
    assert_eq!(section(&file, ".text")[8..12], distance.to_le_bytes());
    assert_eq!(assemble(&source_of(&file)).built(), file);
}

#[test]
fn a_common_symbol_is_global_unless_it_is_declared_local() {
    let source = ".target gfx942\n.data\n.quad used\n.type typed,@object\n.local kept
        .comm used,4,4\n.comm typed,4,4\n.comm kept,4,4\n.lcomm own,4";
    let names = exported(&assemble(source).built()).into_iter().map(|(name, ..)| name);
    assert_eq!(names.collect::<Vec<_>>(), ["typed", "used"]);
}
