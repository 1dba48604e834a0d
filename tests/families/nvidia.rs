//! The shipped SASS specs: recorded vectors, random words, and the spellings that are special cases.

const TARGETS: [&str; 7] = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90a", "sm_100a", "sm_120a"];

/// The lines that a command prints for these items, without the final `;`.
fn isaloom(args: &[&str], items: &[String]) -> Vec<String> {
    let out = crate::common::isaloom_with(args, items.join("\n").as_bytes()).out;
    let tidy =
        |line: &str| line.trim_end_matches(';').split_whitespace().collect::<Vec<_>>().join(" ");
    out.lines().map(tidy).collect()
}

fn decode(target: &str, syntax: &str, items: &[String]) -> Vec<String> {
    isaloom(&["decode", "-t", target, "--syntax", syntax], items)
}

fn encode(target: &str, items: &[String]) -> Vec<String> {
    isaloom(&["encode", "-t", target], items)
}

#[test]
fn vectors_decode_and_encode() {
    for target in TARGETS {
        let rows = include_str!("../vectors/nvidia.tsv")
            .lines()
            .map(|line| line.split('\t').collect::<Vec<_>>());
        let rows: Vec<_> = rows.filter(|row| row[0] == target).collect();
        assert!(rows.len() > 150, "{target}");
        let column =
            |index: usize| rows.iter().map(|row| row[index].to_owned()).collect::<Vec<_>>();
        let placed = |items: &[String]| -> Vec<String> {
            rows.iter().zip(items).map(|(row, item)| format!("{}: {item}", row[1])).collect()
        };
        let (bytes, text) = (column(2), column(3));
        assert_eq!(decode(target, "vendor", &placed(&bytes)), text);
        assert_eq!(decode(target, "vendor", &placed(&encode(target, &placed(&text)))), text);
        let exact = decode(target, "exact", &placed(&bytes));
        assert_eq!(encode(target, &placed(&exact)), bytes);
        let annotated: Vec<_> = exact.iter().filter(|line| line.contains("!bits")).collect();
        assert!(annotated.len() * 50 < exact.len(), "{target}: {annotated:#?}");
    }
}

#[test]
fn random_words_round_trip() {
    let mut random = fastrand::Rng::with_seed(90);
    for target in TARGETS {
        let mut word = |_| {
            let word = random.u128(..) & (random.u128(..) | 0xfff);
            format!("{:032x}", word.swap_bytes())
        };
        let words: Vec<String> = (0..8000).map(&mut word).collect();
        let text = decode(target, "exact", &words);
        let known = text.iter().filter(|line| line.starts_with('[')).count();
        assert!((200..2000).contains(&known), "{target}: {known}");
        assert_eq!(encode(target, &text), words);
    }
}

#[test]
fn general_spellings_assemble_to_the_special_cases() {
    let pairs = [
        ("IMAD.U32 R0, RZ, RZ, R1", "IMAD.MOV.U32 R0, RZ, RZ, R1"),
        ("IMAD.U32 R0, R1, 0x4, RZ", "IMAD.SHL.U32 R0, R1, 0x4, RZ"),
        ("IMAD.U32 R0, R1, 0x10000, RZ", "IMAD.U32 R0, R1, 0x10000, RZ"),
        ("@PT LDS R0, [R1+0x0]", "LDS R0, [R1]"),
        ("IADD3 R0, PT, PT, R1, R2, R3", "IADD3 R0, R1, R2, R3"),
    ];
    let (written, printed): (Vec<_>, Vec<_>) =
        pairs.map(|(written, printed)| (written.to_owned(), printed)).into_iter().unzip();
    assert_eq!(decode("sm_90a", "vendor", &encode("sm_90a", &written)), printed);
}

#[test]
fn the_descriptor_that_nvdisasm_hides_has_a_name() {
    let bytes = encode("sm_86", &["LDG.E R0, desc(UR8)[R2.64]".to_owned()]);
    assert_eq!(decode("sm_86", "vendor", &bytes), ["LDG.E R0, [R2.64]"]);
    assert!(decode("sm_86", "exact", &bytes)[0].ends_with("] LDG.E R0, desc(UR8)[R2.64]"));
}

#[test]
fn a_conversion_gets_the_opcode_that_its_types_belong_to() {
    let texts = ["I2F.U32.RP R6, R17", "I2F.U64.RP R6, R16"].map(String::from);
    for target in TARGETS {
        let bytes = encode(target, &texts);
        assert_eq!([&bytes[0][..4], &bytes[1][..4]], ["0673", "1273"], "{target}");
    }
}
