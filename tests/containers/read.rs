use serde_json::json;

use super::*;

#[test]
fn fatbins_give_the_cubins_that_went_in() {
    let cubins = [sample("saxpy.sm_90a.cubin"), sample("saxpy.sm_120a.cubin")];
    for method in ["lz4", "zstd"] {
        let file = sample(&format!("saxpy.{method}.fatbin"));
        assert_eq!(
            summary(&file),
            ["sm_90a code", "sm_120a code", "sm_80 PTX"].map(|what| format!("{what} {method}"))
        );
        let files = extract(&file);
        assert!(files[..2] == cubins);
        assert!(files[2].trim_ascii_end().ends_with(b"}"), "PTX ends without padding");
    }
    assert!(extract(&sample("saxpy.plain.fatbin")) == cubins[..1]);
}

#[test]
fn bundles_give_the_code_objects_that_went_in() {
    let objects = [sample("saxpy.gfx942.co"), sample("saxpy.gfx1100.co")];
    let zlib = build::compressed_bundle(&sample("saxpy.bundle"));
    let version_1 = [b"CCOB\x01\0\0\0", &zlib[12..]].concat();
    let twice = build::compressed_bundle(&zlib);
    let files = [
        sample("saxpy.bundle"),
        sample("saxpy.v2.ccob"),
        version_1,
        sample("saxpy.v3.ccob"),
        zlib,
        twice,
    ];
    for file in &files {
        assert!(extract(file) == objects);
    }
    assert_eq!(extract(&files.concat()).len(), 2 * files.len());
}

#[test]
fn a_host_library_lists_both_vendors() {
    let run =
        run("extract libsaxpy.so -o out", &[("libsaxpy.so", &sample("libsaxpy.so"))]).succeeds();
    let names: Vec<_> = run.ran.out.lines().map(|line| &line["out/libsaxpy.".len()..]).collect();
    let expected = "1.sm_90a.cubin 2.sm_120a.cubin 3.sm_80.ptx 4.sm_90a.cubin 6.gfx942.co 7.gfx1100.co 9.gfx942.co 10.gfx1100.co";
    assert_eq!(names.join(" "), expected);
}

#[test]
fn a_target_selects_entries() {
    let files = [("f", &sample("libsaxpy.so")[..])];
    assert!(
        run("extract f -t SM_120 -o out", &files).succeeds().extracted()
            == [sample("saxpy.sm_120a.cubin")]
    );
    run("info f -t gfx90a", &files)
        .fails("nothing for gfx90a; its targets are: gfx942, gfx1100, sm_80, sm_90a, sm_120a");
}

#[test]
fn archives_objects_and_packages_are_searched() {
    let (fatbin, object) = (sample("saxpy.plain.fatbin"), sample("saxpy.gfx942.co"));
    let among_data =
        [&b"CCOB and __CLANG_OFFLOAD_BUNDLE__ by chance"[..], &fatbin, b"more"].concat();
    let file = build::archive(&[
        ("notes.txt", b"odd"),
        ("a.obj", &build::coff(".nv_fatb", &fatbin)),
        ("b.obj", &build::coff(".rdata", &among_data)),
        ("c.co", &object),
        ("d.bin", &build::package("gfx942", &object)),
    ]);
    assert_eq!(summary(&file), ["sm_90a code", "sm_90a code", "gfx942 code", "gfx942 code"]);
    assert!(
        entries(&file)[0]["place"].as_str().unwrap().starts_with("a.obj, .nv_fatb, fatbin at 0x")
    );
    assert!(extract(&file)[3] == object);
}

#[test]
fn kernels_show_their_resources() {
    let pick = |kernel: &Value| {
        let keys = [
            "demangled",
            "registers",
            "scalar_registers",
            "shared_memory",
            "wave_size",
            "argument_size",
        ];
        json!(keys.map(|key| &kernel[key]))
    };
    let amd = &entries(&sample("saxpy.gfx942.co"))[0]["kernels"];
    assert_eq!(
        pick(&amd[1]),
        json!(["demo::block_sum(float const*, float*)", 6, 14, 1024, 64, 16])
    );
    assert_eq!(amd[0]["arguments"][2]["kind"], "global_buffer");
    let nvidia = &entries(&sample("saxpy.sm_90a.cubin"))[0]["kernels"];
    assert_eq!(
        pick(&nvidia[0]),
        json!(["demo::apply(int const*, float*)", 14, null, 1536, 32, 16])
    );
    let sizes: Vec<_> =
        nvidia[1]["arguments"].as_array().unwrap().iter().map(|a| &a["size"]).collect();
    assert_eq!(json!(sizes), json!([4, 4, 8, 8]));
}

#[test]
fn the_target_comes_from_either_cubin_abi_and_from_amd_flags() {
    let with_header = |name: &str, abi: [u8; 2], flags: u32| {
        let mut bytes = sample(name);
        bytes[7..9].copy_from_slice(&abi);
        bytes[48..52].copy_from_slice(&flags.to_le_bytes());
        let entry = &entries(&bytes)[0];
        ["target", "features", "format"].map(|key| entry[key].as_str().unwrap()).join("|")
    };
    assert_eq!(with_header("saxpy.sm_90a.cubin", [51, 7], 0x5a_0d5a), "sm_90a||cubin ABI 7");
    assert_eq!(with_header("saxpy.sm_120a.cubin", [65, 8], 0x600_7802), "sm_120a||cubin ABI 8");
    assert_eq!(
        with_header("saxpy.gfx942.co", [64, 2], 0xe2f),
        "gfx906|:sramecc+:xnack-|AMD code object v4"
    );
    assert_eq!(with_header("saxpy.gfx942.co", [64, 4], 0xf0), "amdgpu-0xf0||AMD code object v6");
}

#[test]
fn itanium_comes_in_three_formats() {
    let files = [
        (sample("sum.ia64"), "ELF64 little-endian", 2),
        (sample("sum.ia64.efi"), "PE/COFF", 2),
        (build::hpux_program(&[0; 32]), "ELF32 big-endian", 1),
    ];
    for (file, format, functions) in files {
        let entry = &entries(&file)[0];
        assert_eq!(
            json!([entry["target"], entry["format"], entry["functions"]]),
            json!(["ia64", format, functions])
        );
    }
}

#[test]
fn a_metal_archive_gives_its_shaders() {
    let symbols = [("_agc.main.constant_program", 0), ("_agc.main", 4)];
    let shader = build::mach_o(build::APPLE_GPU, "__text", b"\x88\x00\x08\x00\x88\x00", &symbols);
    let slice = build::mach_o(build::APPLE_GPU, "__compute", &shader, &[]);
    let file = build::metal_archive(&[(build::AIR, b"MTLB"), (build::APPLE_GPU, &slice)]);
    assert_eq!(summary(&file), ["AIR", "g13 code"]);
    let entry = &entries(&file)[1];
    assert_eq!(
        json!([entry["place"], entry["functions"], entry["sections"][0]["size"]]),
        json!(["slice 2, __compute", 2, 6])
    );
    assert!(extract(&file)[1] == shader);
    assert_eq!(summary(&shader), ["g13 code"]);
}

#[test]
fn names_stay_text() {
    let mut object = sample("saxpy.gfx942.co");
    while let Some(at) = memchr::memmem::find(&object, b"saxpy") {
        object[at..at + 5].copy_from_slice("\u{1b}\n\u{9b}J".as_bytes());
    }
    let file = build::bundle(&[
        ("hip-gfx/../../\u{1b}[2J", &object),
        ("hip-gfx/../../\u{1b}[2J", &object),
    ]);
    for line in ["info f", "info f --format json", "extract f -o out"] {
        let run = run(line, &[("f", &file)]).succeeds();
        assert!(!run.ran.out.contains(['\u{1b}', '\u{9b}']), "{line}: {}", run.ran.out);
    }
    assert_eq!(entries(&file)[0]["kernels"][0]["name"], "\u{1b}\n\u{9b}J");
    let run = run("extract f -o out", &[("f", &file)]);
    assert_eq!(std::fs::read_dir(run.folder.path("out")).unwrap().count(), 2);
    assert_eq!(std::fs::read_dir(run.folder.path("")).unwrap().count(), 2);
}

#[test]
fn packages_of_version_2_and_kpack_archives_give_their_objects() {
    let objects = [sample("saxpy.gfx942.co"), sample("saxpy.gfx1100.co")];
    let entries = [("gfx942", &*objects[0]), ("gfx1100", &*objects[1])];
    let archive = build::kpack("lib/libsaxpy.so", &entries);
    assert!(extract(&build::package_of_several(&entries)) == objects);
    assert!(extract(&archive) == objects);
    let source = String::from_utf8(sample("saxpy.gfx942.s")).unwrap().replacen(
        "s_endpgm",
        "s_nop 7\ns_endpgm",
        1,
    );
    let new = run("asm a.s -o new", &[("a.s", source.as_bytes())]).succeeds().file("new");
    let files = [("f", &*archive), ("old", &objects[0]), ("new", &new)];
    let replaced = run("replace f old new -o g", &files).succeeds().file("g");
    assert!(extract(&replaced) == [new, objects[1].clone()]);
}

#[test]
fn a_library_finds_the_archive_that_has_its_code() {
    let (folder, object) = (Folder::new(), sample("saxpy.gfx942.co"));
    let marker = rmpv::Value::Map(vec![
        ("kernel_name".into(), "lib/libsaxpy.so".into()),
        ("kpack_search_paths".into(), vec![rmpv::Value::from("all_@GFXARCH@.kpack")].into()),
    ]);
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &marker).unwrap();
    folder.write("marker", bytes);
    folder.write("lib.s", ".section .rocm_kpack_ref\n.incbin \"marker\"");
    folder.ok("asm -t ia64 lib.s -o lib.so");
    folder.run("dis lib.so").fails(1, "in the archive all_@GFXARCH@.kpack");
    folder.write("all_gfx942.kpack", build::kpack("lib/libsaxpy.so", &[("gfx942", &object)]));
    assert!(folder.ok("dis lib.so").contains("saxpy:"));
    let library = folder.read("lib.so");
    let found = isaloom::Binary::parse_at(&library, folder.path("lib.so")).unwrap();
    assert!(found.code_objects(None).map(|own| own.unwrap().bytes().to_vec()).eq([object]));
}
