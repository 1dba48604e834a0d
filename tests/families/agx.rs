//! Apple's G13: recorded vectors, random bytes, and a small shader.

use std::fs;

use crate::common::isaloom_with;

const SHADER: &str = "tests/samples/collatz.g13.bin";

/// Runs a command that must succeed, with these lines on its standard input.
fn isaloom(args: &[&str], input: &[&str]) -> Vec<String> {
    isaloom_with(args, input.join("\n").as_bytes()).ok().lines().map(Into::into).collect()
}

fn borrowed(lines: &[String]) -> Vec<&str> {
    lines.iter().map(String::as_str).collect()
}

#[test]
fn vectors_decode_and_encode() {
    for target in ["g13", "g13-2022"] {
        let file = fs::read_to_string(format!("tests/vectors/{target}.tsv")).unwrap();
        let rows: Vec<Vec<&str>> = file
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(|line| line.split('\t').collect())
            .collect();
        let column =
            |index: usize| rows.iter().map(|row| row[index.min(row.len() - 1)]).collect::<Vec<_>>();
        let (bytes, exact, vendor) = (column(0), column(1), column(2));
        let decode =
            |syntax, bytes: &[&str]| isaloom(&["decode", "-t", target, "--syntax", syntax], bytes);
        assert_eq!(decode("exact", &bytes), exact);
        assert_eq!(decode("vendor", &bytes), vendor);
        assert_eq!(isaloom(&["encode", "-t", target], &exact), bytes);
        assert_eq!(
            decode("vendor", &borrowed(&isaloom(&["encode", "-t", target], &vendor))),
            vendor
        );
    }
}

#[test]
fn other_spellings_assemble() {
    let pairs = [
        ("get_sr r0, sr80", "get_sr r0, sr80 (thread_position_in_grid.x)"),
        ("mov_imm r0, -1", "mov_imm r0, 4294967295, 0b0"),
        ("mov_imm r0l, 1.0", "mov_imm r0l, 15360"),
        ("bitop 0001, r0, r1, r2", "and r0, r1, r2"),
        ("if_fcmp r0l, eq, 0.0, 0.0, 1", "push_exec r0l, 1"),
        ("IADD R0,R1,0x10, lsl 0", "iadd r0, r1, 16"),
    ];
    let (written, printed): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let bytes = isaloom(&["encode", "-t", "g13"], &written);
    assert_eq!(isaloom(&["decode", "-t", "g13"], &borrowed(&bytes)), printed);
}

#[test]
fn random_bytes_round_trip() {
    let mut random = fastrand::Rng::with_seed(13);
    // Thinning the bits reaches the forms that need many zeros.
    let mut line = |thinning: usize| -> String {
        let mut byte = |at: usize| {
            (0..if at == 0 { 0 } else { thinning })
                .fold(random.u8(..), |byte, _| byte & random.u8(..))
        };
        (0..24).map(|at| format!("{:02x}", byte(at))).collect()
    };
    let bytes: Vec<String> = (0..3000).map(|index| line(index % 4)).collect();
    for target in ["g13", "g13-2022"] {
        let text = isaloom(&["decode", "-t", target], &borrowed(&bytes));
        assert!(text.iter().filter(|line| !line.starts_with('.')).count() > bytes.len() / 4);
        assert_eq!(isaloom(&["encode", "-t", target], &borrowed(&text)), bytes);
    }
}

#[test]
fn the_shader_assembles_to_its_sample() {
    let folder = tempfile::tempdir().unwrap();
    let made = folder.path().join("shader.bin");
    isaloom(
        &["asm", "--raw", "-t", "g13", "tests/samples/collatz.g13.s", "-o", made.to_str().unwrap()],
        &[],
    );
    assert_eq!(fs::read(made).unwrap(), fs::read(SHADER).unwrap());
}

#[test]
fn the_listing_indents_by_nesting_and_labels_the_loop() {
    let listing = isaloom(&["dis", "--raw", "-t", "g13", SHADER], &[]);
    let line = |text: &str| listing.iter().find(|line| line.contains(text)).unwrap();
    let column = |text: &str| line(text).find(text).unwrap();
    assert!(column("mov_imm") < column("push_exec"));
    assert!(column("push_exec") < column("iadd"));
    assert!(column("iadd") < column("bfeil"));
    assert_eq!(column("bfeil"), column("imadd"));
    assert_eq!(column("mov_imm"), column("stop"));

    let label = line("jmp_exec_any")[column("jmp_exec_any")..].split_whitespace().nth(1).unwrap();
    let defined = listing.iter().position(|line| line.trim() == format!("{label}:")).unwrap();
    assert!(listing[defined + 1].contains("and r5"));
}
