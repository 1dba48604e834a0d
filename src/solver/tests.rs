//! The solver against our own decoder, on a toy spec.

use std::sync::LazyLock;

use super::oracle::Reading;
use super::word::{self, BODY, OPCODE, PROBE_CONTROL};
use super::*;
use crate::codec::{Syntax, Text};
use crate::family::{Disassembler, Encoder, Target};
use crate::spec::Source;

/// Our decoder as an oracle, which counts the words that it is asked about.
struct Decoder {
    target: Target,
    /// The low bits of its opcodes, so that the search for opcodes need not wait for the decoder.
    opcodes: Vec<Word>,
    asked: usize,
}

impl Decoder {
    fn of(spec: &str, target: &str) -> Self {
        let source = Source { name: "spec".to_owned(), text: spec.to_owned() };
        let target = Target::compile(&[source], Some(target))
            .unwrap_or_else(|error| panic!("{error}\n{spec}"));
        let opcodes =
            spec.split("11:0=0x").skip(1).map(|rest| Word::from_str_radix(&rest[..3], 16).unwrap());
        Self { target, opcodes: opcodes.collect(), asked: 0 }
    }

    fn toy() -> Self {
        Self::of(include_str!("toy.isa"), "toy")
    }

    fn exact(&self, word: Word) -> String {
        let mut text = Text::default();
        Disassembler::new(&self.target, Syntax::Exact).print(&word.to_le_bytes(), 0, 0, &mut text);
        text.as_str().to_owned()
    }

    fn encode(&self, text: &str) -> Word {
        let mut bytes = Vec::new();
        Encoder::new(&self.target).encode(text, 0, &(), &mut bytes).unwrap();
        Word::from_le_bytes(bytes.try_into().unwrap())
    }
}

impl Oracle for Decoder {
    fn version(&self) -> String {
        "decoder 1".to_owned()
    }

    fn ask(&mut self, question: Question, words: &[Word]) -> Result<Vec<Option<Reading>>, Error> {
        self.asked += words.len();
        let mut disassembler = Disassembler::new(&self.target, Syntax::Vendor);
        let answer = |(address, word): (u64, &Word)| {
            self.opcodes.contains(&(word & 0xfff)).then_some(())?;
            let instruction = disassembler.inspect(&word.to_le_bytes(), 0, address);
            instruction.form?;
            let decoded = disassembler.decoded(&word.to_le_bytes(), 0, address);
            let uses = decoded
                .reads()
                .map(|used| ('r', used))
                .chain(decoded.writes().map(|used| ('w', used)));
            let mut registers: Vec<String> = uses
                .flat_map(|(access, used)| {
                    (0..used.count).map(move |step| {
                        format!("{access}{}{}", used.file, used.first.unwrap() + step)
                    })
                })
                .collect();
            registers.sort();
            let text = if question == Question::Text {
                instruction.text.clone()
            } else {
                registers.join(" ")
            };
            Some(Reading { address, text: text.trim().into() })
        };
        Ok((0..).step_by(16).zip(words).map(answer).collect())
    }
}

fn learn(
    oracle: &mut dyn Oracle,
    target: &str,
    only: &[&str],
    real: Vec<Word>,
) -> Result<Solution, Error> {
    let only: Vec<String> = only.iter().map(|&name| name.to_owned()).collect();
    solve(oracle, Task { target, only: &only, real, jobs: 2 }, |_| {})
}

fn text_of(solutions: &[Solution]) -> String {
    spec(solutions).into_iter().map(|part| part.text + "\n").collect()
}

static SOLVED: LazyLock<Solution> =
    LazyLock::new(|| learn(&mut Decoder::toy(), "toy", &[], Vec::new()).unwrap());

fn learned() -> Decoder {
    Decoder::of(&text_of(std::slice::from_ref(&SOLVED)), "toy")
}

/// Random words of every toy opcode, many with whole bytes of zeros or ones.
fn random_words() -> Vec<Word> {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut word = |opcode: Word| {
        let bytes = std::array::from_fn(|_| {
            [0, 0, 0, 1, 4, 0xff, rng.u8(..), rng.u8(..), rng.u8(..)][rng.usize(..9)]
        });
        opcode | PROBE_CONTROL | Word::from_le_bytes(bytes) & BODY
    };
    [0x210, 0x304, 0x381, 0x820, 0x824, 0x947, 0x111]
        .repeat(3000)
        .into_iter()
        .map(&mut word)
        .collect()
}

#[test]
fn the_learned_spec_prints_and_rejects_what_the_original_does() {
    let words = random_words();
    let wanted = Decoder::toy().ask(Question::Text, &words).unwrap();
    for spelling in [".COPY", ".SHIFT", ".F64.F16", "HMUL", "@!PT", "+-0x"] {
        assert!(
            wanted.iter().flatten().any(|reading| reading.text.contains(spelling)),
            "no word has {spelling}"
        );
    }
    for ((word, wanted), got) in
        words.iter().zip(wanted).zip(learned().ask(Question::Text, &words).unwrap())
    {
        assert_eq!(got, wanted, "{word:032x}");
    }
}

#[test]
fn the_learned_spec_reads_and_writes_the_same_registers() {
    let words = random_words();
    let wanted = Decoder::toy().ask(Question::Registers, &words).unwrap();
    for ((word, wanted), got) in
        words.iter().zip(wanted).zip(learned().ask(Question::Registers, &words).unwrap())
    {
        assert_eq!(got, wanted, "{word:032x}");
    }
}

#[test]
fn a_predicate_that_can_be_negated_is_read_whatever_the_life_ranges_say() {
    let spec = include_str!("toy.isa").to_owned()
        + "form \"COPY {R 23:16 read}, {\"{90 |!}{P 89:87}\" write}\" :Toy 11:0=0x555 ignore=86:24,15:12\n";
    let (mut oracle, question) = (Decoder::of(&spec, "toy"), Question::Registers);
    let word = oracle.encode("COPY R5, P1");
    let solution = learn(&mut oracle, "toy", &["COPY"], Vec::new()).unwrap();
    let uses =
        |mut decoder: Decoder| decoder.ask(question, &[word]).unwrap().remove(0).unwrap().text;
    assert_eq!(&*uses(oracle), "rR5 wP1");
    assert_eq!(&*uses(Decoder::of(&text_of(&[solution]), "toy")), "rP1 rR5");
}

#[test]
fn the_check_passes_the_right_spec_and_catches_a_wrong_one() {
    let right = SOLVED.check(&mut Decoder::toy(), &learned().target).unwrap();
    assert!(right.legal > 250 && right.illegal.0 > 0, "{right:?}");
    assert_eq!((right.misprinted, right.refused, right.illegal.1), (vec![], vec![], 0));
    assert_eq!(SOLVED.unexplained().count(), 0);

    let wrong = Decoder::of(&include_str!("toy.isa").replace("|.RM|~|", "|.RP|.RN|"), "toy");
    let found = SOLVED.check(&mut Decoder::toy(), &wrong.target).unwrap();
    assert!(
        !found.misprinted.is_empty()
            && found.misprinted.iter().all(|(_, text)| text.contains(".RM"))
    );
    assert!(found.illegal.1 > 0);
}

#[test]
fn only_keeps_the_named_mnemonics_and_refuses_unknown_ones() {
    let solution = learn(&mut Decoder::toy(), "toy", &["CVT", "BRA"], Vec::new()).unwrap();
    assert_eq!(
        solution.models.iter().map(|model| model.opcode & OPCODE).collect::<Vec<_>>(),
        [0x304, 0x947]
    );
    let error = learn(&mut Decoder::toy(), "toy", &["CVT", "DIV"], Vec::new()).err().unwrap();
    assert_eq!(error.to_string(), "toy has no mnemonic `DIV`");
}

#[test]
fn real_code_needs_no_annotation_for_its_unprinted_bits() {
    let real = Decoder::toy().encode("ADD R1, R2, R3") | 5 << 87 | 0xab << 64;
    assert!(learned().exact(real).contains("!bits"));
    let taught = Decoder::of(
        &text_of(&[learn(&mut Decoder::toy(), "toy", &["ADD"], vec![real]).unwrap()]),
        "toy",
    );
    assert!(taught.exact(real).ends_with("] ADD R1, R2, R3"), "{}", taught.exact(real));
}

#[test]
fn a_starting_word_reveals_an_opcode_that_random_words_miss() {
    let spec = include_str!("toy.isa").to_owned()
        + "form \"RARE {R 23:16 write}\" :Toy 11:0=0x555 63:24=0x123456789a ignore=90:64++15:12\n";
    let word = Decoder::of(&spec, "toy").encode("RARE R5");
    assert!(learn(&mut Decoder::of(&spec, "toy"), "toy", &["RARE"], Vec::new()).is_err());
    let mut taught = Decoder::of(
        &text_of(&[learn(&mut Decoder::of(&spec, "toy"), "toy", &["RARE"], vec![word]).unwrap()]),
        "toy",
    );
    let answers =
        taught.ask(Question::Text, &[word ^ word::bit(17), word ^ word::bit(40)]).unwrap();
    assert_eq!(answers, [Some(Reading { address: 0, text: "RARE R7".into() }), None]);
}

#[test]
fn targets_share_the_forms_that_they_agree_on() {
    let mut other = Decoder::of(&include_str!("toy.isa").replace("}BRA ", "}BRA.FAR "), "toy");
    let solutions = [("old", &mut Decoder::toy()), ("new", &mut other)]
        .map(|(name, oracle)| learn(oracle, name, &["BRA", "CVT"], Vec::new()).unwrap());
    let text = text_of(&solutions);
    let forms: Vec<&str> = text.lines().filter(|line| line.starts_with("form")).collect();
    assert_eq!(
        forms.iter().map(|line| line.split_once(" on ").map(|(_, on)| on)).collect::<Vec<_>>(),
        [Some("old"), Some("new"), None]
    );
    let branch = Decoder::toy().encode("BRA 0x40");
    assert!(Decoder::of(&text, "old").exact(branch).ends_with("BRA 0x40"));
    assert!(Decoder::of(&text, "new").exact(branch).ends_with("BRA.FAR 0x40"));
}

/// Lends an oracle to a cache, so that the test can still count its questions.
impl Oracle for &mut Decoder {
    fn version(&self) -> String {
        Decoder::version(self)
    }

    fn ask(&mut self, question: Question, words: &[Word]) -> Result<Vec<Option<Reading>>, Error> {
        Decoder::ask(self, question, words)
    }
}

#[test]
fn an_interrupted_run_resumes_from_the_cache_and_writes_the_same_spec() {
    let folder = tempfile::tempdir().unwrap();
    let run = || {
        let mut oracle = Decoder::toy();
        let solution = learn(
            &mut Cached::open(&mut oracle, folder.path(), "toy").unwrap(),
            "toy",
            &[],
            Vec::new(),
        )
        .unwrap();
        assert_eq!(text_of(&[solution]), text_of(std::slice::from_ref(&SOLVED)));
        oracle.asked
    };
    let first = run();
    assert_eq!(run(), 0);
    let file = std::fs::File::options()
        .write(true)
        .open(folder.path().join("decoder-1/toy.text"))
        .unwrap();
    file.set_len(file.metadata().unwrap().len() - 9000).unwrap();
    assert!((1..first / 10).contains(&run()));
    assert_eq!(run(), 0);
}
