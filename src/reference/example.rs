//! The simplest instruction of each form, under each mnemonic that the form can print.

use std::cmp::Reverse;

use super::bits::{Bits, union};
use super::model::Example;
use super::values::MAX_SELECTOR_BITS;
use crate::codec::{Examples, Part, Printer, Syntax, Text, Trace, mnemonic_span};
use crate::family::nvidia::Control;
use crate::family::{Disassembler, Encoder, Target};
use crate::spec::tables::{Kind, Role, Rule, Tables, flag, is_word_byte, start};
use crate::spec::{Cube, MAX_LEN, Word};

/// The syntax to show a form in. Nothing for one that is never printed.
pub fn syntax_of(form: &Rule) -> Option<Syntax> {
    [Syntax::Exact, Syntax::Vendor]
        .into_iter()
        .find(|&syntax| form.prints_in(syntax) && !form.is(flag::INVALID))
}

pub struct Sample {
    pub mnemonic: String,
    pub word: Word,
    pub tags: Vec<(String, String)>,
}

pub struct Sampler<'t> {
    target: &'t Target,
    tables: Tables<'t>,
    words: Examples<'t>,
    trace: Trace,
    text: Text,
    printer: Printer<'t>,
    disassembler: Disassembler<'t>,
    encoder: Encoder<'t>,
}

impl<'t> Sampler<'t> {
    pub fn new(target: &'t Target) -> Self {
        let tables = target.tables();
        Sampler {
            target,
            tables,
            words: Examples::new(tables, 0),
            trace: Trace::default(),
            text: Text::default(),
            printer: Printer::new(tables, Syntax::Exact),
            disassembler: Disassembler::new(target, Syntax::Exact),
            encoder: Encoder::new(target),
        }
    }

    /// A word for each of the form's mnemonics. None if no word was found that decodes as this form.
    pub fn samples(&mut self, form: u32, syntax: Syntax) -> Vec<Sample> {
        let given = match self.target.framing().has_control {
            true => Control { stall: 1, yields: false, write: None, read: None, wait: 0 }.cube(),
            false => self.target.context(),
        };
        let word = self.words.plain(form, given).map(|word| self.simplest(form, word));
        let Some(first) = word.and_then(|word| self.sample(form, word, syntax)) else {
            return Vec::new();
        };
        let naming =
            Bits(self.naming_bits() & !self.tables.word(self.tables.rule(form).fixed.mask));
        let (word, mut samples) = (first.word, vec![first]);
        for value in 0..1 << naming.0.count().min(MAX_SELECTOR_BITS) {
            let other = self.sample(
                form,
                naming.holding(value).or_else(&Cube::of(word, Word::ONES)).value,
                syntax,
            );
            samples.extend(
                other.filter(|other| samples.iter().all(|known| known.mnemonic != other.mnemonic)),
            );
        }
        samples
    }

    /// Clears the bits that a word can do without, or sets one if that spares its text an annotation.
    fn simplest(&mut self, form: u32, mut word: Word) -> Word {
        let rule = self.tables.rule(form);
        let free = Word::low(rule.form_bits.into())
            & !self.tables.word(rule.fixed.mask)
            & !self.tables.header.given;
        if self.operands_if_plain(form, &word).is_none() {
            let near = free.bits().map(|bit| word ^ Word::single(bit));
            let plain = near.filter_map(|word| Some((self.operands_if_plain(form, &word)?, word)));
            return plain
                .min_by_key(|&(operands, _)| Reverse(operands))
                .map_or(word, |(_, word)| word);
        }
        for cleared in (word & free).bits().map(Word::single) {
            if self.operands_if_plain(form, &(word ^ cleared)).is_some() {
                word = word ^ cleared;
            }
        }
        word
    }

    /// How many operands a word has, if it is of this form and its text needs no annotation.
    fn operands_if_plain(&mut self, form: u32, word: &Word) -> Option<usize> {
        self.trace.run(&self.tables, word, 0, Syntax::Exact).filter(|_| self.trace.form == form)?;
        self.text.clear();
        self.printer
            .print(word, MAX_LEN, 0, &mut self.text)
            .filter(|_| self.text.len() == self.trace.text.len())?;
        Some(self.trace.parts.iter().filter(|part| part.outermost).count())
    }

    fn sample(&mut self, form: u32, word: Word, syntax: Syntax) -> Option<Sample> {
        self.trace.run(&self.tables, &word, 0, syntax).filter(|_| self.trace.form == form)?;
        let text = self.trace.text.as_str();
        let tags = self
            .trace
            .tags(&self.tables)
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()));
        Some(Sample {
            mnemonic: text[mnemonic_span(text.as_bytes())].into(),
            word,
            tags: tags.collect(),
        })
    }

    /// The bits that can change the mnemonic of the instruction last traced.
    fn naming_bits(&self) -> Word {
        let tables = &self.tables;
        let mnemonic = mnemonic_span(self.trace.text.as_bytes());
        let letters = (0..=u8::MAX).filter(|&byte| is_word_byte(byte)).map(start::of);
        let letters = letters.fold(start::NUMBER, |all, letter| all | letter);
        let rules = |node| tables.node(node).order.of(tables.ids).iter().map(|&id| tables.rule(id));
        let continues_word = |kind: Kind| match kind {
            Kind::Choice { node } => rules(node).any(|rule| rule.starts & letters != 0),
            _ => true,
        };
        let naming = self.trace.parts.iter().filter(|part| {
            part.role != Role::Guard
                && !part.implicit
                && part.span.start <= mnemonic.end
                && continues_word(part.item.kind())
        });
        let own_bits = |part: &Part| match part.item.kind() {
            Kind::Choice { node } => union(rules(node).map(|rule| tables.tested(rule))),
            _ => part.bits(tables),
        };
        union(naming.map(own_bits)) & !tables.header.given
    }

    /// The bytes of a word, with whatever its family puts around it, and their text.
    pub fn example(&mut self, word: &Word) -> Option<Example> {
        let wave64 = !self.target.context().matches(word);
        let mut text = Text::default();
        let len = self.printer.print(word, MAX_LEN, 0, &mut text)?.len;
        let mut bytes = Vec::new();
        match self.target.framing().has_bundles {
            true => self.encoder.encode_all(text.as_str(), 0, &mut bytes).ok()?,
            false => bytes.extend(&word.to_bytes()[..len]),
        }
        text.clear();
        self.disassembler.set_context(&self.target.with_wave64(wave64));
        self.disassembler.print_all(&bytes, 0, &mut text);
        Some(Example { text: text.as_str().into(), bytes: hex::encode(&bytes), wave64 })
    }
}
