//! Occupancy, the costs of loops, `grep` and drawn graphs.

use super::{Folder, records};

#[test]
fn occupancy_names_its_limit_and_what_would_raise_it() {
    let folder = Folder::with(&["kernels.fatbin", "kernels.ccob"]);
    let occupancy = |options: &str| {
        records(&folder.ok(&format!("stats -k collatz --format json {options}")))[0]["occupancy"]
            .clone()
    };
    // An SM holds 2,048 threads and 228 KiB, and reserves 1 KiB for each block.
    assert_eq!(occupancy("kernels.fatbin -t sm_90a --block 256")["blocks"], 8);
    let limited = occupancy("kernels.fatbin -t sm_90a --block 256 --shared 61440");
    assert_eq!((&limited["blocks"], &limited["limit"]), (&3.into(), &"shared memory".into()));
    assert_eq!(limited["to_raise"]["shared memory"], 61440 - (228 * 1024 / 4 - 1024));
    // A compute unit has 64 KiB and four SIMDs.
    assert_eq!(occupancy("kernels.ccob -t gfx942 --block 256 --shared 32768")["waves"], 2);
}

#[test]
fn a_loop_has_its_cycles_and_bank_conflicts() {
    let folder = Folder::new();
    let body =
        "top: [B------:R-:W-:Y:S04] FFMA R0, R2, R4, R6\n[B------:R-:W-:Y:S04] FFMA R1, R2, R3, R5
        [B------:R-:W-:Y:S05] @P0 BRA `(top)\n[B------:R-:W-:Y:S05] EXIT";
    folder.assemble("sm_90a", "code", body);
    let found =
        &records(&folder.ok("stats --raw -t sm_90a code --format json"))[0]["loop_costs"][0];
    assert_eq!(
        [&found["issue_cycles"], &found["bank_conflicts"], &found["mix"]["float"]],
        [13, 1, 2]
    );
}

#[test]
fn grep_searches_every_entry_of_every_file() {
    let folder = Folder::with(&["libsaxpy.so", "saxpy.gfx1100.co"]);
    let found = records(
        &folder.ok("grep ^(FFMA|v_fmac) libsaxpy.so saxpy.gfx1100.co -k saxpy --format json"),
    );
    let mut targets: Vec<_> = found.iter().map(|found| found["target"].as_str().unwrap()).collect();
    targets.sort_unstable();
    targets.dedup();
    assert_eq!(targets, ["gfx1100", "gfx942", "sm_120a", "sm_90a"]);
    assert_eq!(folder.run("grep HGMMA libsaxpy.so").status, 1);
    assert_eq!(folder.run("grep ( libsaxpy.so").status, 2);
}

#[test]
fn a_drawn_graph_keeps_names_as_text() {
    let folder = Folder::with(&["saxpy.gfx942.co"]);
    let mut file = folder.read("saxpy.gfx942.co");
    while let Some(at) = memchr::memmem::find(&file, b"saxpy") {
        file[at..at + 5].copy_from_slice(b"<b&c>");
    }
    folder.write("odd.co", file);
    for format in ["svg", "html"] {
        let drawn = folder.ok(&format!("cfg odd.co --format {format}"));
        assert!(drawn.contains("&lt;b&amp;c&gt;") && !drawn.contains("<b&c>"), "{drawn}");
        assert!(drawn.contains("v_fmac_f32") && drawn.contains("<path"));
    }
}
