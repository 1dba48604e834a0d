//! The other direction: source lines, legal and not, must get llvm-mc's verdict and its bytes.
//!
//! Each is the text of a random instruction with one change of the kinds that people make.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use fastrand::Rng;

use super::reference::Reference;
use super::tally::decode;
use crate::assembler::{Options, assemble};
use crate::codec::Syntax;
use crate::display::printable;
use crate::family::{Disassembler, Target};
use crate::threads;

#[rustfmt::skip]
const OPERANDS: [&str; 24] = [
    "0", "1", "-1", "64", "65", "-17", "0x1234", "0x12345678", "0.5", "-2.0", "1.5", "0.0",
    "v7", "s7", "v[8:9]", "v[7:8]", "s[8:9]", "s[7:8]", "vcc", "vcc_lo", "exec_lo", "m0", "null", "a7",
];

/// An instruction's text, taken apart.
#[derive(Clone)]
struct Parts<'t> {
    mnemonic: &'t str,
    operands: Vec<String>,
    modifiers: Vec<String>,
}

impl<'t> Parts<'t> {
    fn of(text: &'t str) -> Parts<'t> {
        let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
        let (mut depth, mut operands, mut modifiers) = (0, Vec::new(), Vec::new());
        let is_gap = |c: char| {
            depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
            c == ' ' && depth == 0
        };
        let words: Vec<&str> = rest.split(is_gap).filter(|word| !word.is_empty()).collect();
        let count = words.iter().rposition(|word| word.ends_with(',')).map_or(1, |last| last + 2);
        for (index, word) in words.into_iter().enumerate() {
            if index < count { &mut operands } else { &mut modifiers }.push(word.to_owned());
        }
        Parts { mnemonic, operands, modifiers }
    }

    fn text(&self) -> String {
        [&[self.mnemonic.into()], &self.operands[..], &self.modifiers].concat().join(" ")
    }

    /// `kin` has the same mnemonic, and so operands that are mostly legal. Returns the place of the changed operand.
    fn change(&mut self, kin: &Parts, rng: &mut Rng) -> usize {
        if rng.bool() {
            let suffixes = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];
            let stem = suffixes.iter().find_map(|suffix| self.mnemonic.strip_suffix(suffix));
            self.mnemonic = stem.unwrap_or(self.mnemonic);
        }
        let (at, modifier) =
            (rng.usize(..self.operands.len().max(1)), rng.choice(0..self.modifiers.len()));
        let Some(operand) =
            self.operands.get_mut(at).filter(|word| !word.starts_with("v_") && *word != "::")
        else {
            return at;
        };
        let (plain, comma) =
            (operand.trim_end_matches(','), if operand.ends_with(',') { "," } else { "" });
        match (rng.u8(..10), modifier) {
            (0, Some(modifier)) => drop(self.modifiers.remove(modifier)),
            (1, Some(at)) if !self.modifiers[at].contains([':', '(', '|']) => {
                self.modifiers[at].insert_str(0, "no")
            }
            (2, _) if plain.starts_with(['v', 's']) => *operand = plain.to_owned(),
            (3, _)
                if plain.starts_with(|c: char| c.is_ascii_alphanumeric())
                    && !plain.contains('(') =>
            {
                *operand = format!("{}({plain}){comma}", if rng.bool() { "abs" } else { "neg" })
            }
            (4..7, _) => *operand = format!("{}{comma}", OPERANDS[rng.usize(..OPERANDS.len())]),
            _ => {
                *operand = kin
                    .operands
                    .get(at)
                    .map_or(operand.clone(), |other| other.trim_end_matches(',').to_owned() + comma)
            }
        }
        at
    }
}

pub struct Variant {
    text: String,
    /// The operand that was changed, if the instruction has any.
    operand: String,
}

/// Makes `count` lines of the texts of legal instructions.
pub fn generate(mut texts: Vec<&str>, count: usize, seed: u64) -> Vec<Variant> {
    texts.sort_unstable();
    let (rng, parts): (_, Vec<Parts>) =
        (&mut Rng::with_seed(seed), texts.into_iter().map(Parts::of).collect());
    let groups: Vec<&[Parts]> = parts.chunk_by(|a, b| a.mnemonic == b.mnemonic).collect();
    let line = |_| {
        let group = rng.choice(&groups)?;
        let mut parts = rng.choice(*group)?.clone();
        let at = parts.change(rng.choice(*group)?, rng);
        let operand = parts.operands.get(at).map_or("", |own| own.trim_end_matches(',')).into();
        Some(Variant { text: parts.text(), operand })
    };
    (0..count).filter_map(line).collect()
}

/// Our bytes for a line, or the first error.
fn ours(target: &Target, line: &str) -> Result<Vec<u8>, String> {
    let options = Options { target: Some(target.clone()), raw_base: Some(0), ..Options::default() };
    let source = format!(".wavefront_size {}\n{line}\n", if target.is_wave64() { 64 } else { 32 });
    let made = assemble("line".as_ref(), source.into_bytes().into(), &options);
    made.map(|made| made.bytes)
        .map_err(|error| error.0.iter().take(1).map(|own| &*own.message).collect())
}

/// How a verdict may differ. The last two are on purpose.
const KINDS: [&str; 5] = ["refused", "taken", "bytes", "spelling", "altered"];
const FAULTS: usize = 3;

impl Variant {
    /// Whether llvm-mc took the line only by making something else of it. `read_back` is the text of its bytes.
    fn was_altered(&self, read_back: &str) -> bool {
        let inside = |name| self.operand.strip_prefix(name)?.strip_suffix(')');
        let number = self.operand.parse::<i64>().ok();
        let spellings = [
            Some(self.operand.clone()),
            inside("abs(").map(|plain| format!("|{plain}|")),
            inside("neg(").map(|plain| format!("-{plain}")),
            number.map(|number| format!("{number:#x}")),
            number.map(|number| format!("{:#x}", number as u32)),
            number.map(|number| format!("{:#x}", number as u16)),
        ];
        let count = |text: &str| {
            let is_it = |word: &&str| spellings.iter().flatten().any(|spelling| spelling == word);
            text.split([' ', ',']).filter(is_it).count()
        };
        let mut denied = self.text.split(' ').filter_map(|word| word.strip_prefix("no"));
        // Beside `lit(...)`, it takes a second literal and keeps only one.
        self.text.contains("lit(")
            || count(read_back) < count(&self.text)
            || denied.any(|flag| read_back.split(' ').any(|word| word == flag))
    }
}

/// Returns whether all agree.
pub fn report(
    target: &Target,
    tool: &dyn Reference,
    variants: &[Variant],
    show: usize,
    out: &mut impl Write,
) -> Result<bool> {
    let lines: Vec<&str> = variants.iter().map(|variant| variant.text.as_str()).collect();
    let theirs = tool.assemble(&lines)?;
    let read_back = |bytes: &[u8]| decode(&mut Disassembler::new(target, Syntax::Vendor), bytes, 0);
    let made = threads::each(threads::available(), &lines, |line| ours(target, line));
    // If llvm-mc gives our bytes for their usual text, then only the spelling was foreign to it.
    let usual = |made: &Result<Vec<u8>, String>| made.as_deref().map_or(String::new(), read_back);
    let usual = threads::each(threads::available(), &made, usual);
    let again = tool.assemble(&usual.iter().map(String::as_str).collect::<Vec<_>>())?;
    let verdict = |index: usize| {
        let (line, theirs) = (&lines[index], &theirs[index]);
        let (kind, result) = match &made[index] {
            Ok(bytes) if bytes == theirs => return None,
            Err(_) if theirs.is_empty() => return None,
            Ok(bytes) if theirs.is_empty() => {
                (if again[index] == *bytes { 3 } else { 1 }, hex::encode(bytes))
            }
            Ok(bytes) => {
                let is_altered = |bytes| variants[index].was_altered(&read_back(bytes));
                let kind = if is_altered(theirs) && !is_altered(bytes) { 4 } else { 2 };
                (kind, format!("{}, not {}", hex::encode(bytes), hex::encode(theirs)))
            }
            Err(error) => {
                let kind = if variants[index].was_altered(&read_back(theirs)) { 4 } else { 0 };
                (kind, format!("the error: {error}"))
            }
        };
        Some((kind, format!("`{line}` gives {result}")))
    };
    let differences: Vec<_> = (0..lines.len()).filter_map(verdict).collect();
    let legal = theirs.iter().filter(|bytes| !bytes.is_empty()).count();
    writeln!(out, "  {} lines, of which the tool takes {legal}", lines.len())?;
    for (kind, name) in KINDS.into_iter().enumerate() {
        let found = differences.iter().filter(|(own, _)| *own == kind).map(|(_, text)| text);
        writeln!(out, "  {name:8} {} differ", found.clone().count())?;
        let examples: BTreeMap<_, _> = found.map(|text| (text.split(' ').next(), text)).collect();
        let spread = examples.len().div_ceil(show.max(1)).max(1);
        for example in
            examples.values().step_by(spread).take(if kind < FAULTS { show } else { show.min(2) })
        {
            writeln!(out, "    {}", printable(example))?;
        }
    }
    Ok(differences.iter().all(|(kind, _)| *kind >= FAULTS))
}
