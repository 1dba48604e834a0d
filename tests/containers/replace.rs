use super::*;

fn replace(file: &[u8], old: &[u8], new: &[u8]) -> Run {
    run("replace f old new -o out", &[("f", file), ("old", old), ("new", new), ("out", b"before")])
}

/// The same code object with one bit changed in a name.
fn edited(old: &[u8]) -> Vec<u8> {
    let mut new = old.to_vec();
    new[position(old, b"saxpy")] ^= 1;
    new
}

/// The same code object followed by bytes that do not compress.
fn grown(old: &[u8], extra: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(4);
    old.iter().copied().chain((0..extra).map(|_| random.u8(1..))).collect()
}

/// Checks that the entries that were `old`, and no others, became `new`, and returns the result.
#[track_caller]
fn check(file: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let out = replace(file, old, new).succeeds().file("out");
    let expected: Vec<_> = extract(file)
        .into_iter()
        .map(|entry| if entry == old { new.to_vec() } else { entry })
        .collect();
    assert!(extract(&out) == expected);
    assert_eq!(summary(&out), summary(file), "kinds and compression stay");
    out
}

#[test]
fn a_file_of_its_own_takes_any_size() {
    let (cubin, object) = (sample("saxpy.sm_90a.cubin"), sample("saxpy.gfx942.co"));
    let zlib = build::compressed_bundle(&build::bundle(&[
        (GFX942, &object),
        (GFX1100, &sample("saxpy.gfx1100.co")),
    ]));
    let cases = [
        (
            &cubin,
            ["saxpy.plain.fatbin", "saxpy.lz4.fatbin", "saxpy.zstd.fatbin"].map(sample).to_vec(),
        ),
        (
            &object,
            vec![sample("saxpy.bundle"), sample("saxpy.v2.ccob"), sample("saxpy.v3.ccob"), zlib],
        ),
    ];
    for (old, mut files) in cases {
        files.push(files.concat());
        for file in files {
            assert!(check(&file, old, old) == file, "replacing it by itself changes nothing");
            check(&file, old, &edited(old));
            let larger = grown(old, 8000);
            check(&check(&file, old, &larger), &larger, old);
        }
    }
}

#[test]
fn a_library_changes_only_in_its_device_sections() {
    let library = sample("libsaxpy.so");
    let (start, bundle) = (position(&library, b"\x50\xed\x55\xba"), sample("saxpy.bundle"));
    let end = position(&library, &bundle) + bundle.len();
    for (name, extra) in
        [("saxpy.sm_90a.cubin", 0), ("saxpy.sm_120a.cubin", 0), ("saxpy.gfx942.co", 800)]
    {
        let old = sample(name);
        let out = check(&library, &old, &grown(&edited(&old), extra));
        assert!(out[..start] == library[..start] && out[end..] == library[end..]);
    }
}

#[test]
fn an_edit_fits_where_lz4_was_used() {
    let old = sample("saxpy.sm_90a.cubin");
    let file = build::coff(".nv_fatb", &sample("saxpy.lz4.fatbin"));
    assert_eq!(check(&file, &old, &edited(&old)).len(), file.len());
}

#[test]
fn a_compressed_bundle_gets_the_hash_that_clang_gives_it() {
    let old = sample("saxpy.gfx942.co");
    let there_and_back =
        check(&check(&sample("saxpy.v3.ccob"), &old, &edited(&old)), &edited(&old), &old);
    assert_eq!(there_and_back[16..32], sample("saxpy.v3.ccob")[16..32]);
}

#[test]
fn what_does_not_fit_is_refused_with_the_shortfall() {
    let old = sample("saxpy.sm_90a.cubin");
    let file = build::coff(".nv_fatb", &sample("saxpy.plain.fatbin"));
    let run = replace(&file, &old, &grown(&old, 64)).fails("needs 64 more bytes");
    assert_eq!(run.file("out"), b"before");
    replace(&build::archive(&[("k.cubin", &old)]), &old, &grown(&old, 2)).fails("2 bytes too long");
}

#[test]
fn the_wrong_code_object_is_refused() {
    let (library, old) = (sample("libsaxpy.so"), sample("saxpy.sm_90a.cubin"));
    replace(&library, &edited(&old), &old).fails("no entry equals");
    replace(&library[..30_000], &old, &edited(&old)).fails("a damaged file is not rewritten");
    replace(&library, &old, b"NOP ;").fails("the new code object: this is text");
    replace(&library, &old, &sample("saxpy.sm_120a.cubin"))
        .fails("is for sm_120a, and the old one for sm_90a");
    replace(&library, &old, &sample("saxpy.relocatable.sm_90a.cubin")).fails("is relocatable");
}

#[test]
fn ptx_can_be_replaced_too() {
    let file = sample("saxpy.zstd.fatbin");
    let old = &extract(&file)[2];
    check(&file, old, &[old, &b"// edited\n"[..]].concat());
}
