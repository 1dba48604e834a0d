//! `dis`

use std::fs;
use std::io::Read;
use std::process::Stdio;

use crate::common::{Folder, command, isaloom, isaloom_with};

const AMD: &str = "tests/samples/saxpy.gfx942.co";
const CUBIN: &str = "tests/samples/saxpy.sm_90a.cubin";

#[test]
fn every_label_that_a_branch_uses_is_defined() {
    for file in [AMD, CUBIN, "tests/samples/sum.ia64"] {
        let listing = isaloom(&["dis", file]).ok();
        let words = listing.split(|c: char| !c.is_alphanumeric() && !"._:".contains(c));
        let used: Vec<&str> =
            words.filter(|word| word.starts_with(".L_") && !word.ends_with(':')).collect();
        assert!(!used.is_empty(), "{file}");
        assert!(used.iter().all(|label| listing.contains(&format!("\n{label}:\n"))), "{listing}");
    }
}

#[test]
fn a_line_s_comment_decodes_to_its_text() {
    let listing = isaloom(&["dis", AMD, "--kernel", "saxpy"]).ok();
    let lines = listing.lines().filter(|line| line.starts_with(' ') && !line.contains(".L_"));
    let (texts, items): (String, String) = lines
        .map(|line| line.split_once("// ").unwrap())
        .map(|(text, item)| (format!("{}\n", text.trim()), format!("{item}\n")))
        .unzip();
    assert!(texts.contains("v_fmac_f32_e32"));
    assert_eq!(isaloom_with(&["decode", "-t", "gfx942"], items.as_bytes()).ok(), texts);
}

#[test]
fn kernels_are_chosen_by_either_name() {
    let listing = isaloom(&["dis", CUBIN, "--kernel", "demo::app*"]).ok();
    assert!(
        listing.contains("// demo::apply(int const*, float*)\n_ZN4demo5applyEPKiPf:\n")
            && !listing.contains("\nsaxpy:")
    );
    isaloom(&["dis", CUBIN, "--kernel", "gemm"]).fails(1, "no function matches `gemm`");
}

#[test]
fn vendor_layouts_follow_the_reference_tools() {
    let has = |file: &str, line: &str| {
        let listing = isaloom(&["dis", "--syntax", "vendor", file]).ok();
        assert!(listing.lines().any(|found| found == line), "{line:?} is not in\n{listing}");
    };
    has(AMD, "0000000000001900 <saxpy>:");
    has(
        AMD,
        "\ts_cbranch_execz 30                                         // 00000000191C: BF88001E <saxpy+0x98>",
    );
    has(CUBIN, "        /*0130*/               @P0 BRA `(.L_x_1) ;");
    has(CUBIN, "        /*0440*/                   NOP;");
}

#[test]
fn relocations_stand_in_for_their_operands() {
    let listing = isaloom(&["dis", "tests/samples/saxpy.relocatable.sm_90a.cubin"]).ok();
    assert!(
        listing.contains("32@lo((_ZN4demo5applyEPKiPf + .L_")
            && listing.contains("CALL.ABS.NOINC `(_ZN4demo6squareEf)"),
        "{listing}"
    );
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    let code: Vec<u8> = (0..100_003).map(|_| random.u8(..) & random.u8(..)).collect();
    for target in ["gfx1100", "g13", "ia64", "sm_90a"] {
        let list =
            |jobs: &str| isaloom_with(&["dis", "--raw", "-t", target, "-j", jobs, "-"], &code).ok();
        let listing = list("1");
        assert!(listing == list("3"), "{target}");
        let hex: String = listing
            .lines()
            .filter_map(|line| line.split_once("// 0x")?.1.split_once(": "))
            .map(|(_, hex)| hex)
            .collect();
        assert!(
            hex::decode(hex).unwrap() == code,
            "{target}: the listing does not hold each byte once"
        );
    }
}

#[test]
fn each_of_many_functions_has_its_own_heading() {
    // Enough text for several batches. Every seventh name is no C++ name.
    let stem = |number: usize| format!("{}{number:03}", "f".repeat(297));
    let name = |number| format!("_Z{}{}i", if number % 7 == 0 { 400 } else { 300 }, stem(number));
    let body = ":\n".to_owned() + &"s_nop 0\n".repeat(20) + "s_endpgm\n";
    let function = |number| format!(".type {0},@function\n{0}{body}", name(number));
    let folder = Folder::new();
    folder.write("many.s", (0..600).map(function).collect::<String>());
    folder.ok("asm -t gfx942 many.s -o many.co");
    for (options, step) in [("-j1", 1), ("-j3", 1), ("-j1 --kernel 0i", 10)] {
        let listing = folder.ok(&format!("dis many.co {options}"));
        let openings = listing.split("\n\n").filter_map(|part| part.split_once(":\n"));
        let expected = (0..600).step_by(step).map(|number| match number % 7 {
            0 => name(number),
            _ => format!("// {}(int)\n{}", stem(number), name(number)),
        });
        assert!(openings.map(|(opening, _)| opening).eq(expected), "{options}");
    }
}

#[test]
fn the_same_branch_leads_to_another_label_each_time() {
    let listing = isaloom_with(
        &["dis", "--raw", "-t", "gfx942", "-"],
        &hex::decode("000080bffeff82bf").unwrap().repeat(50),
    )
    .ok();
    let targets = listing.lines().filter_map(|line| line.trim().strip_prefix("s_branch "));
    let expected = (0..50).map(|index| format!(".L_{:x}", 8 * index));
    assert!(targets.filter_map(|rest| rest.split(' ').next()).eq(expected), "{listing}");
}

#[test]
fn a_base_address_moves_the_labels() {
    let listing = isaloom_with(
        &["dis", "--raw", "-t", "gfx942", "--base", "0x7000", "-"],
        &hex::decode("000080bffeff82bf").unwrap(),
    )
    .ok();
    assert!(
        listing.contains(".L_7000:\n    s_nop 0") && listing.contains("s_branch .L_7000"),
        "{listing}"
    );
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("code");
    fs::write(&path, hex::decode("000080bf").unwrap().repeat(200_000)).unwrap();
    let mut child = command()
        .args(["dis", "--raw", "-t", "gfx942"])
        .arg(path)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn a_failure_leaves_the_output_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (cut, out) = (folder.path().join("cut.co"), folder.path().join("out.s"));
    fs::write(&cut, &fs::read(AMD).unwrap()[..2000]).unwrap();
    fs::write(&out, "before").unwrap();
    isaloom(&["dis", cut.to_str().unwrap(), "-o", out.to_str().unwrap()]).fails(1, "cut.co");
    isaloom(&["dis", AMD, "--kernel", "absent", "-o", out.to_str().unwrap()]).fails(1, "absent");
    assert_eq!(
        (fs::read_to_string(&out).unwrap().as_str(), fs::read_dir(folder.path()).unwrap().count()),
        ("before", 2)
    );
}

#[test]
fn names_send_no_escape_codes() {
    let mut file = fs::read(AMD).unwrap();
    for at in 0..file.len() - 5 {
        if &file[at..at + 5] == b"saxpy" {
            file[at..at + 5].copy_from_slice(b"\x1b[2J\n");
        }
    }
    for syntax in ["exact", "vendor"] {
        let listing = isaloom_with(&["dis", "--syntax", syntax, "-"], &file).ok();
        assert!(listing.contains("\\u{1b}[2J\\n") && !listing.contains('\x1b'), "{listing}");
    }
}

#[test]
fn a_relocated_constant_keeps_its_index_register() {
    let folder = crate::common::Folder::with(&["saxpy.relocatable.sm_90a.cubin"]);
    let listing = folder.ok("dis --syntax vendor saxpy.relocatable.sm_90a.cubin");
    let is_indexed =
        |line: &&str| line.contains(" LDC ") && line.contains("c[R") && line.contains("+`(");
    assert!(listing.lines().any(|line| is_indexed(&line)), "{listing}");
}
