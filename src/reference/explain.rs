//! One instruction as a bit diagram for the terminal, with a line for each field.

use std::fmt::Write;

use super::bits::{Bits, hex_bytes};
use super::diagram::{Owner, ROW_BITS, Segment, segments};
use super::example::syntax_of;
use super::fields::{Found, Layout, Source, layout};
use super::model::Purpose;
use super::spell::{Seen, Speller};
use crate::codec::{Syntax, Text};
use crate::container::printable;
use crate::family::{Decoded, Disassembler, Family, Target, Traced, nvidia};
use crate::spec::tables::{Kind, Rule, Tables};
use crate::spec::{Cube, Word};

/// ANSI colours: red is kept for bits that are wrong.
const FIELD_COLOURS: [&str; 5] = ["32", "34", "33", "35", "36"];
const FAINT: &str = "2";
const WRONG: &str = "1;31";

/// Draws each instruction in `code`, and says whether all of them decode. It stops at the first that
/// does not, since where the next one starts is then unknown, except within an Itanium bundle.
pub fn explain(
    target: &Target,
    code: &[u8],
    base: u64,
    syntax: Syntax,
    colour: bool,
) -> (String, bool) {
    let mut disassembler = Disassembler::new(target, syntax);
    let mut sheet = Sheet {
        speller: Speller::new(target.tables()),
        context: target.context(),
        colour,
        out: String::new(),
    };
    let (mut offset, mut all_known) = (0, true);
    while offset < code.len() && (all_known || target.family() == Family::Itanium) {
        sheet.out += if offset == 0 { "" } else { "\n" };
        let instruction = disassembler.inspect(code, offset, base);
        match instruction.form {
            Some(form) => {
                sheet.known(&instruction, form, syntax, &code[offset..][..instruction.len]);
                sheet.registers(&disassembler.decoded(code, offset, base));
            }
            None => sheet.unknown(&instruction, code.len() - offset),
        }
        all_known &= instruction.form.is_some();
        offset += instruction.len;
    }
    (sheet.out, all_known)
}

struct Sheet<'t> {
    speller: Speller<'t>,
    context: Cube,
    colour: bool,
    out: String,
}

/// A line of the table under the diagram.
struct Line {
    colour: &'static str,
    cells: [String; 5],
}

impl<'t> Sheet<'t> {
    fn known(&mut self, instruction: &Traced, form: u32, syntax: Syntax, bytes: &[u8]) {
        let tables = self.speller.tables;
        self.speller.syntax = syntax;
        let form = tables.rule(form);
        self.line(&printable(&instruction.text));
        if let Some(about) = tables.about(instruction.mnemonic()) {
            self.line(&printable(about));
        }
        // An Itanium slot is no whole number of bytes.
        let length = if tables.family() == Family::Itanium {
            form.form_bits.into()
        } else {
            8 * bytes.len() as u32
        };
        if tables.family() != Family::Itanium {
            self.line(&hex_bytes(bytes));
        }
        let layout = layout(&mut self.speller, form, &self.context, Some(&instruction.word));
        self.draw(&layout, instruction, length, Word::ZERO);
    }

    fn registers(&mut self, instruction: &Decoded) {
        for (heading, uses) in
            [("reads", instruction.distinct_reads()), ("writes", instruction.distinct_writes())]
        {
            if !uses.is_empty() {
                let names: Vec<String> = uses.iter().map(ToString::to_string).collect();
                self.line(&format!("{heading:7}{}", names.join(", ")));
            }
        }
    }

    fn unknown(&mut self, instruction: &Traced, available: usize) {
        let (tables, word) = (self.speller.tables, instruction.word);
        let is_slot = tables.family() == Family::Itanium;
        self.line(&printable(&instruction.text));
        if is_slot && instruction.text.starts_with('.') {
            return self
                .line(&format!("A bundle has 16 bytes, and the input ends after {available}."));
        }
        let present = if is_slot {
            Word::ONES
        } else {
            Word::low(8 * available.min(crate::spec::MAX_LEN) as u32)
        };
        let Some((form, syntax)) = nearest(&tables, &word, present) else {
            return self.line("No instruction can stand here.");
        };
        self.speller.syntax = syntax;
        let layout = layout(&mut self.speller, form, &self.context, Some(&word));
        let signature: String = layout.signature.iter().map(|piece| piece.text.as_str()).collect();
        self.line(&format!(
            "This is no known instruction. The nearest form is:\n{}",
            printable(&signature)
        ));

        let needed = tables.length(form, form.bits);
        let invalid = |field: &&Found| self.text_of(field, instruction).is_none();
        let invalid = layout
            .fields
            .iter()
            .chain(&layout.constraints)
            .filter(invalid)
            .fold(Word::ZERO, |bits, field| bits | field.bits)
            & present;
        let differing = (word ^ layout.fixed.value) & layout.fixed.mask & present;
        if !differing.is_zero() {
            self.line(&format!("Its fixed bits differ at {}.", Bits(differing)));
        }
        if !is_slot && needed > available {
            self.line(&format!("It has {needed} bytes, and the input ends after {available}."));
        } else if !invalid.is_zero() {
            self.line(&format!("Bits {} hold a value that it does not allow.", Bits(invalid)));
        } else if differing.is_zero() {
            self.line("Its fields rule each other out, or a literal is missing from its end.");
        }
        self.draw(
            &layout,
            instruction,
            (present & Word::low(form.form_bits.into())).extent(),
            differing | invalid,
        );
    }

    fn line(&mut self, text: &str) {
        self.out += text.trim_end();
        self.out.push('\n');
    }

    fn paint(&self, colour: &str, text: &str) -> String {
        if self.colour && !colour.is_empty() {
            format!("\x1b[{colour}m{text}\x1b[0m")
        } else {
            text.into()
        }
    }

    /// What a field says in this instruction. Nothing if its value is invalid.
    fn text_of(&self, field: &Found, instruction: &Traced) -> Option<String> {
        let (Source::Item(item, _) | Source::Selector(item, _)) = field.source else {
            let mut code = Text::default();
            nvidia::print_control(&instruction.word, &mut code);
            let Source::Control(index) = field.source else { return None };
            return code
                .as_str()
                .trim_matches(['[', ']', ' '])
                .split(':')
                .nth(index)
                .map(Into::into);
        };
        // The printed text has the address in it, which the speller does not know.
        let printed = instruction.parts.iter().find(|part| part.item == item && !part.implicit);
        let text = match (printed, item.kind()) {
            (Some(part), _) => instruction.text_of(part).into(),
            (None, Kind::Choice { node }) if matches!(field.source, Source::Selector(..)) => {
                let tables = &self.speller.tables;
                tables
                    .choose(tables.node(node), &instruction.word, self.speller.syntax)
                    .map(|_| String::new())?
            }
            (None, _) => self.speller.full(
                item,
                &Cube::of(instruction.word, Word::ONES),
                &mut Vec::new(),
                &mut Seen::default(),
            )?,
        };
        Some(printable(text.trim_matches([' ', ','])).into())
    }

    fn draw(&mut self, layout: &Layout, instruction: &Traced, length: u32, wrong: Word) {
        let word = &instruction.word;
        let whole = Word::low(length);
        let bits: Vec<Word> = layout.fields.iter().map(|field| field.bits & whole).collect();
        let segments = segments(length, layout.fixed.mask, &bits);
        self.line("");
        for row in segments.chunk_by(|a, b| a.low / ROW_BITS == b.low / ROW_BITS) {
            self.draw_row(row, layout, word, wrong);
        }
        self.line("");

        let line = |colour, key: &str, bits: Word, name: &str, text: String| {
            let value = if bits.is_zero() { String::new() } else { Bits(bits).value_in(word) };
            Line {
                colour,
                cells: [key.into(), Bits(bits).to_string(), value, printable(name).into(), text],
            }
        };
        let mut lines = vec![Line {
            colour: FAINT,
            cells: ["", "BITS", "VALUE", "FIELD", "MEANING"].map(Into::into),
        }];
        lines.push(line("", "=", layout.fixed.mask & whole, "fixed", String::new()));
        for (index, field) in layout.fields.iter().enumerate() {
            let meaning = match (self.text_of(field, instruction), field.source) {
                (None, _) => "invalid".into(),
                (Some(text), Source::Control(index)) => {
                    format!("{text}  ({})", nvidia::CONTROL_FIELDS[index].about)
                }
                (Some(text), _) if text.is_empty() => "(not printed)".into(),
                (Some(text), _) if field.purpose == Purpose::Operand => {
                    format!("{text}  ({})", field.role.name())
                }
                (Some(text), _) => text,
            };
            lines.push(line(colour_of(index), &key_of(index), bits[index], &field.name, meaning));
        }
        let ignored = bits.iter().fold(whole & !layout.fixed.mask, |left, &bits| left & !bits);
        lines.extend(
            (!ignored.is_zero()).then(|| line(FAINT, ".", ignored, "ignored", String::new())),
        );

        let width = |column: usize| {
            lines.iter().map(|line| line.cells[column].chars().count()).max().unwrap_or(0).min(32)
        };
        let widths = [0, 1, 2, 3].map(width);
        for Line { colour, cells } in &lines {
            let mut text = String::new();
            for (cell, width) in cells.iter().zip(widths) {
                let _ = write!(text, "{cell:width$}  ");
            }
            self.line(&self.paint(colour, (text + &cells[4]).trim_end()));
        }
    }

    /// The bit numbers, the bits and the fields' keys of one row, with bit 0 on the right.
    fn draw_row(&mut self, row: &[Segment], layout: &Layout, word: &Word, wrong: Word) {
        let missing = ROW_BITS - row.iter().map(|segment| segment.width).sum::<u32>();
        let indent = " ".repeat(2 * missing as usize);
        let [mut numbers, mut digits, mut keys, mut marks] = [(); 4].map(|()| indent.clone());
        for segment in row.iter().rev() {
            let room = 2 * segment.width as usize - 1;
            let (colour, key) = match &segment.owner {
                Owner::Fixed => ("", "=".repeat(room)),
                Owner::Ignored => (FAINT, ".".repeat(room)),
                Owner::Fields(fields) => {
                    let named = format!(
                        "{} {}",
                        key_of(fields[0]),
                        printable(&layout.fields[fields[0]].name)
                    );
                    (
                        colour_of(fields[0]),
                        if named.chars().count() <= room { named } else { key_of(fields[0]) },
                    )
                }
            };
            let bits = || (segment.low..=segment.high()).rev();
            let digit = |bit| {
                self.paint(
                    if wrong.bit(bit) { WRONG } else { colour },
                    if word.bit(bit) { "1" } else { "0" },
                )
            };
            let _ = write!(digits, "|{}", bits().map(digit).collect::<Vec<_>>().join(" "));
            let _ = write!(keys, "|{}", self.paint(colour, &format!("{key:^room$.room$}")));
            marks.extend(bits().map(|bit| if wrong.bit(bit) { " ^" } else { "  " }));
            let (high, low) = (segment.high().to_string(), segment.low.to_string());
            let _ = match room.checked_sub(high.len()) {
                Some(left) if segment.width > 1 && left > low.len() => {
                    write!(numbers, " {high}{low:>left$}")
                }
                _ if low.len() <= room => write!(numbers, " {low:>room$}"),
                _ => write!(numbers, " {:room$}", ""),
            };
        }
        self.line(&self.paint(FAINT, numbers.trim_end()));
        self.line(&(digits + "|"));
        if !marks.trim().is_empty() {
            self.line(&self.paint(WRONG, marks.trim_end()));
        }
        self.line(&(keys + "|"));
    }
}

fn colour_of(field: usize) -> &'static str {
    FIELD_COLOURS[field % FIELD_COLOURS.len()]
}

/// A letter that fits in the box of a single bit.
fn key_of(field: usize) -> String {
    ('a'..='z').chain('A'..='Z').nth(field).unwrap_or('*').into()
}

/// The form whose fixed bits differ from `word` in the fewest of the bits `present`.
fn nearest<'t>(tables: &Tables<'t>, word: &Word, present: Word) -> Option<(&'t Rule, Syntax)> {
    let framing = Cube::of(*word, tables.header.given);
    let forms = tables.rules[..tables.header.forms as usize]
        .iter()
        .filter(|form| tables.cube(form.fixed).overlaps(&framing));
    forms.filter_map(|form| Some((form, syntax_of(form)?))).min_by_key(|(form, _)| {
        let fixed = tables.cube(form.fixed);
        let differing = ((*word ^ fixed.value) & fixed.mask & present).count();
        (differing, !tables.passes(form, word), std::cmp::Reverse((fixed.mask & present).count()))
    })
}
