//! Itanium against objdump's recorded text, and the bundles and objects that `asm` makes.

use std::fs;

use object::elf::*;
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};

use crate::common::isaloom_with;

/// Made by `tests/vectors/ia64.py`.
const VECTORS: &str = include_str!("../vectors/ia64.tsv");

/// Runs a command for `ia64` with these lines as its input.
fn isaloom(args: &[&str], input: &str) -> String {
    isaloom_with(&[args, &["-t", "ia64"]].concat(), input.as_bytes()).ok()
}

/// One result for each item, which is the bundle at 16 times its index unless `addresses` says more.
fn each(args: &[&str], addresses: &[&str], items: &[impl AsRef<str>]) -> Vec<String> {
    let line = |(index, item): (usize, &str)| match addresses.get(index) {
        Some(address) => format!("{address}: {item}\n"),
        None => format!("{:#x}: {item}\n", 16 * index),
    };
    let input: String = items.iter().map(AsRef::as_ref).enumerate().map(line).collect();
    let results: Vec<_> = isaloom(args, &input).lines().map(str::to_owned).collect();
    assert_eq!(results.len(), items.len());
    results
}

#[track_caller]
fn assert_same(got: &[String], wanted: &[impl AsRef<str>]) {
    assert_eq!(got.len(), wanted.len(), "{got:#?}");
    got.iter().zip(wanted).for_each(|(got, wanted)| assert_eq!(got, wanted.as_ref()));
}

fn assemble(args: &[&str], source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("output");
    isaloom(&[&["asm", "-", "-o", output.to_str().unwrap()], args].concat(), source);
    fs::read(output).unwrap()
}

fn hex_bundles(code: &[u8]) -> Vec<String> {
    code.chunks(16).map(hex::encode).collect()
}

#[track_caller]
fn assert_bundles(source: &str, wanted: &[&str]) {
    assert_same(&each(&["decode"], &[], &hex_bundles(&assemble(&["--raw"], source))), wanted);
}

#[test]
fn vectors_print_as_objdump_does_and_assemble() {
    let rows = VECTORS.lines().map(|line| {
        let (address, rest) = line.split_once(": ").unwrap();
        let (code, text) = rest.split_once('\t').unwrap();
        (address, code, text)
    });
    let (addresses, codes, texts): (Vec<_>, Vec<_>, Vec<_>) = rows.collect();
    let vendor = ["decode", "--syntax", "vendor"];
    assert_same(&each(&vendor, &addresses, &codes), &texts);
    assert_same(&each(&vendor, &addresses, &each(&["encode"], &addresses, &texts)), &texts);
    assert_same(&each(&["encode"], &addresses, &each(&["decode"], &addresses, &codes)), &codes);
}

#[test]
fn random_bytes_round_trip() {
    let mut code = vec![0; 16 * 3000];
    fastrand::Rng::with_seed(64).fill(&mut code);
    let bundles = hex_bundles(&code);
    let texts = each(&["decode"], &[], &bundles);
    assert_same(&each(&["encode"], &[], &texts), &bundles);
    let listing = texts.join("\n");
    assert!(assemble(&["--raw"], &listing) == code);
    assert!(assemble(&["--raw"], &listing.replace(" | ", "\n")) == code);
}

#[test]
fn encode_bundles_loose_instructions() {
    let lines = [
        "(p6) br.ret rp",
        "ld8 r4=[r5];; add r4=1,r4",
        "alloc r2=ar.pfs,1,2,5,8 | movl r3=-1",
        "br 10 <f+0x10>",
    ];
    assert_same(
        &each(&["decode"], &[], &each(&["encode"], &[], &lines)),
        &[
            "[MIB] nop.m 0x0 | nop.i 0x0 | (p06) br.ret.sptk.few b0",
            "[MMI] ld8 r4=[r5];; | adds r4=1,r4 | nop.i 0x0",
            "[MLX] alloc r2=ar.pfs,8,3,8 | movl r3=0xffffffffffffffff",
            "[MIB] nop.m 0x0 | nop.i 0x0 | br.few 0x10",
        ],
    );
}

#[test]
fn automatic_bundles_keep_order_stops_and_labels() {
    assert_bundles(
        "ld8 r4=[r5]; ld8 r6=[r7]; fadd f6=f7,f8;;
         add r4=r4,r6; shl r6=r7,2;; sxt4 r8=r6
         mov r9=ip
         again: mov r10=b0; br.call.sptk rp=again; (p6) br.cond.sptk again;;",
        &[
            "[MMF] ld8 r4=[r5] | ld8 r6=[r7] | fadd.s0 f6=f7,f8;;",
            "[MII] add r4=r4,r6 | shl r6=r7,2;; | sxt4 r8=r6",
            "[MII] nop.m 0x0 | mov r9=ip | nop.i 0x0",
            "[MIB] nop.m 0x0 | mov r10=b0 | br.call.sptk.few b0=0x30",
            "[MIB] nop.m 0x0 | nop.i 0x0 | (p06) br.cond.sptk.few 0x30;;",
        ],
    );
}

#[test]
fn stops_are_added_only_where_a_group_needs_them() {
    let dependent = "mov r4=1; add r5=r4,r4";
    assert_bundles(dependent, &["[MMI] mov r4=1;; | add r5=r4,r4 | nop.i 0x0"]);
    assert_bundles(
        &format!(".explicit; {dependent}"),
        &["[MII] mov r4=1 | add r5=r4,r4 | nop.i 0x0"],
    );
    assert_bundles(
        "cmp.eq p6,p7=r4,r5; (p6) mov r8=1; (p7) mov r8=2; (p8) mov r8=3
         cmp.eq.or p9,p0=r4,r5; cmp.eq.or p9,p0=r4,r6; (p9) br.ret.sptk rp
         alloc r2=ar.pfs,0,1,0,0; ssm psr.i; srlz.d; cover",
        &[
            "[MMI] cmp.eq p6,p7=r4,r5;; | (p06) mov r8=1 | (p07) mov r8=2;;",
            "[MII] (p08) mov r8=3 | cmp.eq.or p9,p0=r4,r5 | cmp.eq.or p9,p0=r4,r6",
            "[MIB] nop.m 0x0 | nop.i 0x0 | (p09) br.ret.sptk.few b0;;",
            "[MMI] alloc r2=ar.pfs,1,1,0 | ssm 0x4000 | nop.i 0x0;;",
            "[MIB] srlz.d | nop.i 0x0 | cover;;",
        ],
    );
}

#[test]
fn implied_registers_and_the_frame_need_stops_too() {
    assert_bundles(
        "alloc r2=ar.pfs,0,8,0,8; br.call.sptk rp=b6
         mov ar.lc=r4; br.cloop.sptk .
         br.ctop.sptk .; mov r4=r33; mov pr=r5,-1; (p6) mov r6=0",
        &[
            "[MII] alloc r2=ar.pfs,8,8,8 | nop.i 0x0 | nop.i 0x0;;",
            "[MIB] nop.m 0x0 | nop.i 0x0 | br.call.sptk.few b0=b6",
            "[MII] nop.m 0x0 | mov.i ar.lc=r4 | nop.i 0x0;;",
            "[MIB] nop.m 0x0 | nop.i 0x0 | br.cloop.sptk.few 0x30;;",
            "[MIB] nop.m 0x0 | nop.i 0x0 | br.ctop.sptk.few 0x40;;",
            "[MII] mov r4=r33 | mov pr=r5,0xfffffffffffffffe;; | (p06) mov r6=0",
        ],
    );
}

/// Each relocation's offset, type, symbol or section, and addend.
fn relocations(file: &object::File, section: &str) -> Vec<(u64, u32, String, i64)> {
    let section = file.section_by_name(section).unwrap();
    let rows = section.relocations().map(|(offset, relocation)| {
        let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
            (relocation.target(), relocation.flags())
        else {
            panic!("{relocation:?}");
        };
        let symbol = file.symbol_by_index(index).unwrap();
        let name = match symbol.name().unwrap() {
            "" => file.section_by_index(symbol.section_index().unwrap()).unwrap().name().unwrap(),
            name => name,
        };
        (offset, r_type, name.to_owned(), relocation.addend())
    });
    rows.collect()
}

/// The expected rows are those of GNU as 2.40.
#[test]
fn objects_have_relocations_and_symbols() {
    let bytes = assemble(
        &[],
        "   .global main#
            .proc main#
         main:
         { .mii; addl r2=@ltoff(@fptr(helper)),gp; add r3=@gprel(table+8),gp; adds r4=@tprel(mine),tp }
         { .mlx; chk.s r2,elsewhere; movl r5=elsewhere+4 }
         { .bbb; br.call.sptk rp=main; br.call.sptk rp=helper; br.call.sptk rp=elsewhere;; }
         { .mlx; nop.m 0; brl.call.sptk rp=elsewhere;; }
            .endp main#
         helper: br.ret.sptk rp;;
            .data
            data1 1
         table: data8 @fptr(main), helper
            data4 @pcrel(elsewhere)
            .common shared,24,8",
    );
    let file = object::File::parse(&*bytes).unwrap();
    let row = |offset, kind, name: &str, addend| (offset, kind, name.to_owned(), addend);
    assert_eq!(
        relocations(&file, ".text"),
        [
            row(0x00, R_IA64_LTOFF_FPTR22, "helper", 0),
            row(0x01, R_IA64_GPREL22, ".data", 9),
            row(0x02, R_IA64_TPREL14, "mine", 0),
            row(0x10, R_IA64_PCREL21M, "elsewhere", 0),
            row(0x11, R_IA64_IMM64, "elsewhere", 4),
            row(0x20, R_IA64_PCREL21B, "main", 0),
            row(0x22, R_IA64_PCREL21B, "elsewhere", 0),
            row(0x31, R_IA64_PCREL60B, "elsewhere", 0),
        ]
    );
    assert_eq!(
        relocations(&file, ".data"),
        [
            row(8, R_IA64_FPTR64LSB, "main", 0),
            row(16, R_IA64_DIR64LSB, ".text", 0x40),
            row(24, R_IA64_PCREL32LSB, "elsewhere", 0)
        ]
    );
    let symbol = |name| file.symbol_by_name(name).unwrap();
    assert!(symbol("main").is_global() && symbol("helper").is_local());
    assert_eq!((symbol("main").kind(), symbol("main").size()), (object::SymbolKind::Text, 0x40));
    assert!(symbol("elsewhere").is_undefined() && symbol("shared").is_common());
    let code = file.section_by_name(".text").unwrap().data().unwrap();
    assert!(each(&["decode"], &[], &hex_bundles(code))[2].contains("| br.call.sptk.few b0=0x40 |"));
}

/// The expected rows and bytes are those of GNU as 2.40.
#[test]
fn a_procedure_s_unwind_entry_starts_at_its_label_and_loads_may_be_shortened() {
    let bytes = assemble(
        &[],
        r#" nop 0;;
            .proc f
            .align 32
         f: .prologue
            .save ar.lc,r2
            mov r2=ar.lc
            .body
         { .mmi; addl r3=@ltoffx(far),gp;; ld8.mov r3=[r3],far+8; nop 0 }
            .endp f
            .ident "one"
            .data
            stringz "a\@b""#,
    );
    let file = object::File::parse(&*bytes).unwrap();
    let row = |offset, kind, name: &str, addend| (offset, kind, name.to_owned(), addend);
    let loads = [row(0x30, R_IA64_LTOFF22X, "far", 0), row(0x31, R_IA64_LDXMOV, "far", 8)];
    assert_eq!(relocations(&file, ".text"), loads);
    assert_eq!(relocations(&file, ".IA_64.unwind")[0], row(0, R_IA64_SEGREL64LSB, ".text", 0x20));
    let contents = |name| file.section_by_name(name).unwrap().data().unwrap();
    assert_eq!((contents(".comment"), contents(".data")), (&b"\0one\0"[..], &b"a@b\0"[..]));
}

#[test]
fn srlz_is_added_where_gnu_as_adds_it() {
    for (source, wanted) in [
        ("rsm psr.ic; mov cr.iip=r8", "srlz.d"),
        ("rsm psr.ic; mov r8=cr.itm", ""),
        ("rsm psr.ic;; .serialize.data; mov cr.iip=r8", ""),
        ("ssm psr.be; ld8 r8=[r9]", "srlz.d"),
        ("ssm psr.be; lfetch [r9]", ""),
        ("sum psr.be; ld8 r8=[r9]", ""),
        ("ssm psr.dfh; getf.sig r8=f40", "srlz.d"),
        ("ssm psr.dfh; getf.sig r8=f8", ""),
        ("mov rr[r3]=r2; ttag r8=r9", "srlz.d"),
        ("mov cr.pta=r2; ttag r8=r9", ""),
        ("mov cr.iva=r2; mov r8=cr.iva", "srlz.i"),
        ("itc.i r2; epc", "srlz.i"),
        ("mov cr.dcr=r2; ld8.s r8=[r9]", "srlz.d"),
        ("mov psr.l=r2; br.ret.sptk rp", "srlz.d"),
        ("rsm psr.dt; br b6; ld8 r8=[r9]", ""),
    ] {
        let text = isaloom(&["decode"], &hex::encode(assemble(&["--raw"], source)));
        let added: String =
            text.split([' ', ';']).filter(|word| word.starts_with("srlz")).collect();
        assert_eq!(added, wanted, "{source}");
    }
}

#[test]
fn a_number_in_a_branch_of_an_object_is_a_distance_unless_a_listing_has_it() {
    let code = |branch: &str| {
        let file = assemble(&[], &format!(".skip 32\n{branch}\n.org 96\nthere:\nlater = 64"));
        let file = object::File::parse(&*file).unwrap();
        file.section_by_name(".text").unwrap().data().unwrap().to_vec()
    };
    let wanted = code("br there;;");
    assert_eq!(code("br 64;;"), wanted);
    assert_eq!(code("br later;;"), wanted);
    assert_eq!(code("[MIB] nop.m 0 | nop.i 0 | br 96;;"), wanted);
}
