//! Writes what was learned as a spec. Targets share every class, and every form that they agree on.

mod class;
mod form;
mod habits;
mod library;
mod piece;
mod rules;
mod template;

use std::cmp::Reverse;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use self::class::Values;
use self::form::Form;
use self::library::{Library, Section};
use super::Solution;
use super::discover::OPERATION;
use super::word::{self, BODY, OPCODE, REUSE, STALL_AND_YIELD, Word};

pub use form::cases;

/// One file of a spec.
pub struct Part {
    pub name: &'static str,
    pub text: String,
}

/// The spec for these targets, as files in the order that they are read.
pub fn spec(solutions: &[Solution]) -> Vec<Part> {
    let mut library = Library::default();
    let forms: Vec<Vec<Form>> =
        solutions.iter().map(|solution| form::forms(solution, &mut library)).collect();
    let always_ignored = forms
        .iter()
        .flatten()
        .fold(BODY & !REUSE & Word::MAX << 92, |mask, form| mask & form.ignored);
    let section = |title: &str, section| format!("// {title}\n\n{}", library.section(section));
    let operands = section("Operands.", Section::Operands)
        + "\n"
        + &section("How many registers an operand spans, where modifiers decide.", Section::Counts);
    let modifiers =
        section("Modifiers, each named after the first that it prints.", Section::Modifiers)
            + "\n"
            + &section(
                "The legal combinations of bits that no one modifier decides.",
                Section::Legality,
            );
    vec![
        Part { name: "base", text: base(solutions, always_ignored) },
        Part { name: "forms", text: form_lines(solutions, &forms, always_ignored) },
        Part { name: "modifiers", text: modifiers },
        Part { name: "operands", text: operands },
    ]
}

/// ` on TARGETS` for the solutions at these places, or nothing for all.
fn on(solutions: &[Solution], places: &[usize]) -> String {
    let name = |&place: &usize| solutions[place].names[0].clone();
    match places.len() == solutions.len() {
        true => String::new(),
        false => format!(" on {}", template::ranges(places.chunk_by(|a, b| a + 1 == *b), name)),
    }
}

/// The distinct values of `key`, each with ` on` the targets that have it.
fn variants<K: PartialEq>(
    solutions: &[Solution],
    key: impl Fn(&Solution) -> K,
) -> Vec<(K, String)> {
    let mut variants: Vec<(K, String)> = Vec::new();
    for value in solutions.iter().map(&key) {
        if variants.iter().all(|(known, _)| *known != value) {
            let places: Vec<usize> =
                (0..solutions.len()).filter(|&place| key(&solutions[place]) == value).collect();
            variants.push((value, on(solutions, &places)));
        }
    }
    variants
}

/// `ignore` attributes for a mask. A field has at most 64 bits.
fn ignore(mask: Word) -> String {
    let halves = [mask & Word::MAX << 64, mask & Word::MAX >> 64];
    let fields = if mask.count_ones() <= 64 { &[mask][..] } else { &halves };
    fields
        .iter()
        .filter(|&&field| field != 0)
        .map(|&field| format!(" ignore={}", word::spell(field)))
        .collect()
}

fn base(solutions: &[Solution], always_ignored: Word) -> String {
    let mut text = "framing nvidia granule=16\n".to_owned();
    for solution in solutions {
        let _ = writeln!(text, "target {}", solution.names.join(" "));
    }
    let _ = writeln!(
        text,
        "\ngiven {}\nlayout Sass len=16{}\n",
        word::spell(word::CONTROL),
        ignore(always_ignored)
    );
    text += "// Registers. An `x` class stands for several in a row.\n";
    let wide_file = |text: &mut String, file: &str, zero: u64, on: &str| {
        let rules = format!("n={zero} \"{file}Z\" | \"{file}{{dec n}}\" reg={file}");
        let _ = writeln!(text, "class {file}(n){on} = {rules}(n)");
        let _ = writeln!(text, "class {file}x(n, count){on} = {rules}(n, count)");
    };
    wide_file(&mut text, "R", 255, "");
    for (zero, on) in variants(solutions, |solution| solution.dialect.uniform_zero) {
        wide_file(&mut text, "UR", zero, &on);
    }
    for file in ["P", "UP"] {
        let _ =
            writeln!(text, "class {file}(n) = n=7 \"{file}T\" | \"{file}{{dec n}}\" reg={file}(n)");
    }
    text += "class B(n) = \"B{dec n}\" reg=B(n)\n";
    for (shown, on) in variants(solutions, |solution| solution.reuse_shown.clone())
        .into_iter()
        .filter(|(shown, _)| !shown.is_empty())
    {
        let (stall, values) = (word::spell(STALL_AND_YIELD), Values::List(shown).spell());
        text += "\n// nvdisasm shows a reuse flag only with some stall counts and yield flags.\n";
        let _ = writeln!(
            text,
            "class Reuse(flag) first{on}\n  flag=0  \"\"\n  flag=1  \".reuse\" exact"
        );
        let _ =
            writeln!(text, "  flag=1 {stall}={values}  \".reuse\" vendor\n  flag=1  \"\" vendor");
    }
    text
}

fn form_lines(solutions: &[Solution], forms: &[Vec<Form>], always_ignored: Word) -> String {
    struct Line<'a> {
        form: &'a Form,
        text: String,
        places: Vec<usize>,
    }
    let mut lines: Vec<Line> = Vec::new();
    let mut known = FxHashMap::default();
    for (place, form) in forms
        .iter()
        .enumerate()
        .flat_map(|(place, forms)| forms.iter().map(move |form| (place, form)))
    {
        let mut text =
            format!("form {} :Sass{}", form.head, ignore(form.ignored & !always_ignored));
        if let (mask @ 1.., bits) = form.preset {
            let _ = write!(text, " ignore={}={:#x}", word::spell(mask), word::extract(bits, mask));
        }
        let _ = write!(text, " {}", form.tags);
        let line = *known.entry(text.clone()).or_insert_with(|| {
            lines.push(Line { form, text, places: Vec::new() });
            lines.len() - 1
        });
        lines[line].places.push(place);
    }
    // Where two opcodes print the same text the assembler takes the first, so those in use come first.
    let uses = |opcode: Word, mask: Word| -> usize {
        let alike = forms.iter().flatten().filter(|form| (form.opcode ^ opcode) & mask == 0);
        alike.map(|form| form.uses).sum()
    };
    lines.sort_by_cached_key(|&Line { form: Form { mnemonic, opcode, .. }, .. }| {
        let operation = (uses(*opcode, OPERATION) == 0, opcode & OPERATION);
        (mnemonic, operation, Reverse(uses(*opcode, OPCODE)), *opcode)
    });
    let mut text = "// The instructions, by mnemonic.\n".to_owned();
    for group in lines.chunk_by(|a, b| a.form.mnemonic == b.form.mnemonic) {
        text.push('\n');
        for line in group {
            let _ = writeln!(text, "{}{}", line.text, on(solutions, &line.places));
        }
    }
    text
}
