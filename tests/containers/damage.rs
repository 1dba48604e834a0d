use super::*;

const ZSTD: usize = 0x8000;
const LZ4: usize = 0x2000;

#[test]
fn a_foreign_or_cut_file_is_named() {
    let mut without_gpu_code = sample("sum.ia64");
    without_gpu_code[18] = 62;
    let files: &[(&[u8], &str)] = &[
        (b"", "an empty file"),
        (b"\xfd7zXZ\0\0", "an xz archive, not a code object; unpack it first"),
        (b"// comment\n.version 8.0\n.target sm_80\n", "PTX text"),
        (b"MTLB\x01\x80", "only AIR"),
        (b"\x01\x02\x03", "use `dis --raw -t TARGET`"),
        (&without_gpu_code, "an x86-64 ELF program without GPU code"),
        (&build::archive(&[("a.txt", b"text")]), "a static archive without GPU code"),
        (&sample("saxpy.gfx942.co")[..20], "inside its ELF header"),
        (&sample("saxpy.gfx942.co")[..3000], "this is an AMD code object, but cut"),
        (&sample("saxpy.sm_90a.cubin")[..3000], "this is a cubin, but cut"),
        (&sample("saxpy.v3.ccob")[..1000], "compressed bundle at 0x0: cut"),
    ];
    for (file, message) in files {
        run("info f", &[("f", file)]).fails(message).fails("error: f: ");
    }
}

#[test]
fn damage_to_one_entry_leaves_the_others() {
    let mut file = sample("libsaxpy.so");
    let frame = position(&file, b"\x28\xb5\x2f\xfd");
    file[frame] = 0;
    let header = position(&file, b"CCOB");
    file[header + 4] = 9;
    let run = run("extract f -o out", &[("f", &file)])
        .fails("entry 1 (sm_90a code in .nv_fatbin")
        .fails("has version 9");
    assert_eq!(run.extracted().len(), 5);
}

#[test]
fn a_cut_file_gives_what_is_left() {
    let bundle = sample("saxpy.bundle");
    let cut = run("extract f -o out", &[("f", &bundle[..bundle.len() - 1])]).fails("gfx1100");
    assert!(cut.extracted() == [sample("saxpy.gfx942.co")]);
    let library = sample("libsaxpy.so");
    let cut = run("extract f -o out", &[("f", &library[..position(&library, b"CCOB")])])
        .fails("the section table");
    assert_eq!(cut.extracted().len(), 4);
}

#[test]
fn false_sizes_and_bombs_are_refused() {
    let cubin = sample("saxpy.sm_90a.cubin");
    let (zstd, lz4) = (zstd::bulk::compress(&cubin, 1).unwrap(), lz4_flex::block::compress(&cubin));
    let mut endless = build::bundle(&[(GFX942, b"x")]);
    endless[24..32].fill(0xff);
    let mut overstated = sample("saxpy.v2.ccob");
    overstated[15] = 0xc0;
    let files = [
        (overstated, "its entries end at 17752"),
        (build::fatbin(ZSTD, &zstd, 1 << 40), "the limit is 4 GiB"),
        (build::fatbin(ZSTD, &zstd, 3 << 30), "decompresses to 7640 bytes"),
        (build::fatbin(LZ4, &lz4, 3 << 30), "decompresses to 7640 bytes"),
        (build::fatbin(LZ4, &lz4, 100), "more than the 100 bytes"),
        (build::fatbin(ZSTD, &build::zstd_bomb(b"", 80_000), 100), "more than the 100 bytes"),
        (
            build::fatbin(ZSTD, &build::zstd_bomb(b"", 24 << 10), 3 << 30),
            "does not start like code",
        ),
        (
            build::fatbin(ZSTD, &build::zstd_bomb(&cubin, 24 << 10), 3 << 30),
            "does not start like code",
        ),
        (build::fatbin(ZSTD, &zstd, 3 << 30).repeat(2), "4 GiB and 256 times its size"),
        (build::compressed_bundle(&[0; 100_000]), "does not decompress to an offload bundle"),
        (endless, "claims 18446744073709551615 entries"),
    ];
    for (file, message) in files {
        run("extract f -o out", &[("f", &file)]).fails(message);
    }
}

#[test]
fn reading_stops_after_a_thousand_damaged_entries() {
    let file = build::fatbin(ZSTD, b"", 0).repeat(1500);
    for command in ["info f", "dis f", "stats f", "extract f -o out"] {
        let run = run(command, &[("f", &file)]).fails("stopping after 1000 damaged entries");
        assert_eq!(run.ran.err.lines().count(), 1001, "{command}");
    }
}

#[test]
fn lists_that_are_passed_over_count_towards_the_limit() {
    // Each header is hidden in a damaged entry of the one before, and lists all that follow.
    let count = 1500;
    let entry = build::fields(&[(2, 4), (64, 4), (16, 8), (99, 8), (0, 8), (0, 8), (ZSTD, 8)]);
    let mut file = sample("saxpy.gfx942.co")[..64].to_vec();
    for left in (1..=count).rev() {
        file.extend(build::fields(&[(0xba55_ed50, 4), (1, 2), (16, 2), (80 * left, 8)]));
        file.extend(entry.iter().chain(&[0; 16]));
    }
    file[40..48].fill(0x7f);
    run("info f", &[("f", &file)]).fails("more than 1000000 entries");
}

#[test]
fn only_the_entries_asked_for_are_decompressed() {
    let file = [build::fatbin(ZSTD, b"not zstd", 100), sample("saxpy.bundle")].concat();
    run("info f", &[("f", &file)]).fails("cannot decompress");
    run("info f -t gfx942", &[("f", &file)]).succeeds();
    run("info f --brief", &[("f", &file)]).succeeds();
}

#[test]
fn a_cubin_without_the_kernel_is_decompressed_only_as_far_as_its_names() {
    let mut other = sample("saxpy.sm_90a.cubin");
    while let Some(at) = memchr::memmem::find(&other, b"saxpy") {
        other[at..at + 5].copy_from_slice(b"other");
    }
    // This has a byte more than it claims, which shows only at its end.
    let overlong = build::fatbin(ZSTD, &build::zstd_bomb(&other, 2), other.len() + (2 << 17) - 1);
    let wanted = sample("saxpy.sm_90a.cubin");
    let packed = zstd::bulk::compress(&wanted, 1).unwrap();
    let file = [overlong, build::fatbin(ZSTD, &packed, wanted.len())].concat();
    let listed = run("dis f --kernel sax*y --format json", &[("f", &file)]).succeeds();
    assert!(listed.ran.out.contains(r#""object":1"#), "{}", listed.ran.out);
    run("stats f --kernel saxpy", &[("f", &file)]).succeeds();
    run("dis f --kernel other", &[("f", &file)]).fails("decompresses to more than");
}

#[test]
fn nesting_ends_at_the_limit() {
    type Wrap = fn(&[u8]) -> Vec<u8>;
    let wrappers: [Wrap; 3] = [
        |inner| build::archive(&[("a", inner)]),
        |inner| build::bundle(&[(GFX942, inner)]),
        build::compressed_bundle,
    ];
    for wrap in wrappers {
        let mut file = sample("saxpy.bundle");
        for _ in 1..8 {
            file = wrap(&file);
        }
        assert_eq!(extract(&file).len(), 2);
        run("info f", &[("f", &wrap(&wrap(&file)))]).fails("nested more than 8 deep");
    }
}

#[test]
fn damaged_metadata_leaves_the_functions() {
    let mut file = sample("saxpy.gfx942.co");
    let map = position(&file, b"amdhsa.kernels") - 2;
    file[map] = 0xdf;
    let object = isaloom::Binary::parse(&file).unwrap().code_objects(None).next().unwrap().unwrap();
    assert!(object.kernels().is_err() && object.check().is_err());
    let saxpy = &object.functions().unwrap()[0];
    assert_eq!((saxpy.name(), saxpy.kernel().is_none()), ("saxpy", true));
    assert_eq!(saxpy.stats().unwrap().loops, 1);
}
