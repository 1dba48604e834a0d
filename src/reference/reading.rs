//! What each bit of one instruction means. `explain` draws it in a terminal, and the playground in a page.

use super::bits::{Bits, union};
use super::example::syntax_of;
use super::fields::{Found, Layout, Source, layout};
use super::glossary::Glossary;
use super::model::{Purpose, text_of};
use super::naming::{Name, Names};
use super::spell::{Speller, without_separators};
use crate::codec::{Syntax, Text};
use crate::display::printable;
use crate::family::{Decoded, Disassembler, Semantics, Target, Traced, nvidia};
use crate::spec::tables::{Kind, Rule, Tables};
use crate::spec::{Cube, Word};

/// All its text is safe to print.
#[derive(Default)]
pub struct Reading {
    pub text: String,
    /// Nothing for bytes that are no instruction.
    pub mnemonic: Option<String>,
    /// Its description, or why it does not decode.
    pub remarks: Vec<String>,
    /// Its bytes, if it decodes and has whole ones.
    pub hex: Option<String>,
    pub drawing: Option<Drawing>,
    /// `reads` or `writes`, and the registers.
    pub registers: Vec<(&'static str, String)>,
    /// In bytes.
    pub len: usize,
}

pub struct Drawing {
    pub word: Word,
    /// In bits.
    pub length: u32,
    pub fixed: Word,
    pub ignored: Word,
    /// The bits that keep it from decoding.
    pub wrong: Word,
    pub fields: Vec<ReadField>,
}

pub struct ReadField {
    pub name: Name,
    pub bits: Word,
    pub meaning: String,
    pub is_control: bool,
}

pub struct Reader<'t> {
    speller: Speller<'t>,
    disassembler: Disassembler<'t>,
    glossary: Glossary<'t>,
    semantics: Semantics,
    context: Cube,
    syntax: Syntax,
}

impl<'t> Reader<'t> {
    pub fn new(target: &'t Target, syntax: Syntax) -> Self {
        Reader {
            speller: Speller::new(target.tables()),
            disassembler: Disassembler::new(target, syntax),
            glossary: Glossary::new(&target.tables()),
            semantics: Semantics::of(target),
            context: target.context(),
            syntax,
        }
    }

    /// What stands at `offset` in `code`, which starts at `base`.
    pub fn read(&mut self, code: &[u8], offset: usize, base: u64) -> Reading {
        let instruction = self.disassembler.inspect(code, offset, base);
        let found = match instruction.form {
            Some(form) => Reading {
                registers: registers(&self.disassembler.decoded(code, offset, base)),
                ..self.known(&instruction, form, &code[offset..][..instruction.len])
            },
            None => self.unknown(&instruction, code.len() - offset),
        };
        Reading { text: printable(&instruction.text).into(), len: instruction.len, ..found }
    }

    fn known(&mut self, instruction: &Traced, form: u32, bytes: &[u8]) -> Reading {
        let (tables, mnemonic) = (self.speller.tables, instruction.mnemonic());
        self.speller.syntax = self.syntax;
        let form = tables.rule(form);
        let mut remarks =
            Vec::from_iter(tables.about(mnemonic).map(|about| printable(about).into()));
        // An Itanium slot is no whole number of bytes.
        let is_slot = tables.family().framing().has_bundles;
        let length = if is_slot { form.form_bits.into() } else { 8 * bytes.len() as u32 };
        let layout = layout(&mut self.speller, form, &self.context, Some(&instruction.word));
        let entries = self.glossary.of(self.semantics.plain_name(mnemonic));
        remarks.extend(entries.is_unwritten(&layout).then(|| super::UNWRITTEN.into()));
        let names = Names::of(&mut self.speller, &layout, &entries);
        Reading {
            mnemonic: Some(printable(mnemonic).into()),
            remarks,
            hex: (!is_slot).then(|| hex::encode(bytes)),
            drawing: Some(self.drawing(&layout, names, instruction, length, Word::ZERO)),
            ..Reading::default()
        }
    }

    fn unknown(&mut self, instruction: &Traced, available: usize) -> Reading {
        let (tables, word) = (self.speller.tables, instruction.word);
        let only = |remark: String| Reading { remarks: vec![remark], ..Reading::default() };
        let is_slot = tables.family().framing().has_bundles;
        if is_slot && instruction.text.starts_with('.') {
            return only(format!("A bundle has 16 bytes, and the input ends after {available}."));
        }
        let present = if is_slot { Word::ONES } else { Word::of_bytes(available) };
        let Some((form, syntax)) = nearest(&tables, &word, present) else {
            return only("No instruction can stand here.".into());
        };
        self.speller.syntax = syntax;
        let layout = layout(&mut self.speller, form, &self.context, Some(&word));
        let names = Names::of(&mut self.speller, &layout, &self.glossary.of(""));
        let mut remarks = vec![
            "This is no known instruction. The nearest form is:".into(),
            printable(&text_of(&names.signature)).into(),
        ];

        let needed = tables.length(form, form.bits);
        let invalid = layout
            .fields_and_constraints()
            .filter(|field| self.meaning(field, instruction).is_none());
        let invalid = union(invalid.map(|field| field.bits)) & present;
        let differing = (word ^ layout.fixed.value) & layout.fixed.mask & present;
        if !differing.is_zero() {
            remarks.push(format!("Its fixed bits differ at {}.", Bits(differing)));
        }
        if !is_slot && needed > available {
            remarks.push(format!("It has {needed} bytes, and the input ends after {available}."));
        } else if !invalid.is_zero() {
            remarks.push(format!("Bits {} hold a value that it does not allow.", Bits(invalid)));
        } else if differing.is_zero() {
            remarks.push(
                "Its fields rule each other out, or a literal is missing from its end.".into(),
            );
        }
        let length = (present & Word::low(form.form_bits.into())).extent();
        let drawing = self.drawing(&layout, names, instruction, length, differing | invalid);
        Reading { remarks, drawing: Some(drawing), ..Reading::default() }
    }

    /// What a field says in this instruction. Nothing if its value is invalid.
    fn meaning(&self, field: &Found, instruction: &Traced) -> Option<String> {
        let item = match field.source {
            Source::Item(item, _) | Source::Selector(item, _) => item,
            Source::Control(index) => {
                let mut code = Text::default();
                nvidia::print_control(&instruction.word, &mut code);
                let mut parts = code.as_str().trim_matches(['[', ']', ' ']).split(':');
                return parts.nth(index).map(Into::into);
            }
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
            (None, _) => self.speller.text(item, &Cube::of(instruction.word, Word::ONES))?,
        };
        Some(printable(without_separators(&text)).into())
    }

    fn drawing(
        &self,
        layout: &Layout,
        names: Names,
        instruction: &Traced,
        length: u32,
        wrong: Word,
    ) -> Drawing {
        let whole = Word::low(length);
        let read = |(field, name): (&Found, Name)| ReadField {
            meaning: match self.meaning(field, instruction) {
                None => "invalid".into(),
                Some(text) if text.is_empty() => "(not printed)".into(),
                Some(text) if field.purpose == Purpose::Operand => {
                    format!("{text}  ({})", field.role.name())
                }
                Some(text) => text,
            },
            name: Name {
                label: printable(&name.label).into(),
                about: printable(&name.about).into(),
            },
            bits: field.bits & whole,
            is_control: field.purpose == Purpose::Control,
        };
        let fields: Vec<ReadField> = layout.fields.iter().zip(names.fields).map(read).collect();
        let fixed = layout.fixed.mask & whole;
        let ignored = fields.iter().fold(whole & !fixed, |left, field| left & !field.bits);
        Drawing { word: instruction.word, length, fixed, ignored, wrong, fields }
    }
}

fn registers(instruction: &Decoded) -> Vec<(&'static str, String)> {
    let uses = [("reads", instruction.distinct_reads()), ("writes", instruction.distinct_writes())];
    let spell = |(heading, runs): (_, Vec<_>)| {
        (heading, Vec::from_iter(runs.iter().map(ToString::to_string)).join(", "))
    };
    uses.into_iter().filter(|(_, runs)| !runs.is_empty()).map(spell).collect()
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
