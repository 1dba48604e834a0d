//! Tells the kinds of statement apart, and reads labels, assignments and operand expressions.

use std::cell::Cell;

use super::control::Block;
use super::cursor::{Cursor, split_word};
use super::diagnostic::{Outcome, Problem};
use super::elf::Mark;
use super::expression::{Expr, Parser, Space};
use super::pasted::row;
use super::symbols::{Definition, Symbol};
use super::value::{Base, Unknown, Value};
use super::{Assembler, Format};

/// The label that `text` starts with, and what follows it.
pub fn split_label(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => split_word(text),
    };
    let rest = rest.strip_prefix('#').unwrap_or(rest).trim_ascii_start().strip_prefix(':')?;
    (!name.is_empty()).then(|| (name, rest.trim_ascii_start()))
}

impl Assembler<'_> {
    pub(super) fn statement(&mut self, mut text: &str, block: &mut Block) -> Outcome {
        let (word, after) = loop {
            let (word, after) = split_word(text);
            let after = after.trim_ascii_start();
            let may_be_label = matches!(after.as_bytes().first(), Some(b':' | b'#' | b'"'));
            let Some((name, rest)) = may_be_label.then(|| split_label(text)).flatten() else {
                break (word, after);
            };
            if rest.starts_with("file format ") {
                return Ok(());
            }
            text = rest;
            // To GNU as, `name::` is a global label.
            if let Some(rest) = rest.strip_prefix(':').filter(|_| self.dialect().follows_gnu_as()) {
                self.attributes(name)?.binding = object::elf::STB_GLOBAL;
                text = rest.trim_ascii_start();
            }
            self.label(name)?;
        };
        if text.is_empty() {
            return Ok(());
        }
        if self.family.framing().has_bundles
            && let Some(before) = text.strip_suffix(";;")
            && (word.starts_with('.')
                || after.starts_with(['=', '#'])
                || self.macros.find(word).is_some())
        {
            return self.statement(before.trim_ascii_end(), block).map(|()| self.stop());
        }
        let unmarked = after.strip_prefix('#').map_or(after, str::trim_ascii_start);
        if let Some(value) = unmarked.strip_prefix('=').filter(|_| !word.is_empty()) {
            let operands = &mut Cursor::new(value.strip_prefix('=').unwrap_or(value));
            self.count_registers_for(text)?;
            if value.starts_with('=') && self.dialect().follows_gnu_as() {
                self.symbols.equates.add(word, operands.rest());
            }
            self.assign(word, operands)?;
            return operands.finish();
        }
        if let Some(called) = self.macros.find(word) {
            return self.expand(&called, after);
        }
        if text == row::ELLIPSIS {
            return Err(Problem::new(row::ZEROS_LEFT_OUT));
        }
        if word.starts_with('.') {
            return self.directive(word, &mut Cursor::new(after), block);
        }
        let relabelled = self.with_listed_targets(text);
        self.dialect().instruction(self, relabelled.as_deref().unwrap_or(text))
    }

    pub(super) fn label(&mut self, name: &str) -> Outcome {
        self.close_bundle()?;
        if Mark::is_instruction(name) && self.sections.active().is_code() {
            self.insert_lines()?;
        }
        self.listing.note_label(name);
        let (here, known) = (self.sections.here(), self.symbols.find(Space::Labels, name));
        // GNU as lets a label be repeated where it is.
        let is_repeated =
            |id| matches!(self.symbols[id].definition, Definition::Label(place) if place == here);
        if !self.dialect().follows_gnu_as() || !known.is_some_and(is_repeated) {
            self.symbols.define_label(name, here)?;
        }
        self.meter.done.kept += (size_of::<Symbol>() + name.len()) as u64;
        if self.format == Format::Described {
            self.note_label(name);
        }
        Ok(())
    }

    fn directive(&mut self, word: &str, operands: &mut Cursor, block: &mut Block) -> Outcome {
        let lower;
        let mut name = word;
        if word.bytes().any(|byte| byte.is_ascii_uppercase()) {
            lower = word.to_ascii_lowercase();
            name = &lower;
        }
        self.count_registers_for(operands.rest())?;
        let known = self.dialect().directive(self, name, operands)?
            || self.control_directive(name, operands, block)?
            || self.macro_directive(name, operands, block)?
            || self.general_directive(name, operands)?
            || self.symbol_directive(name, operands)?
            || self.emitting_directive(name, operands, block)?;
        if !known {
            return Err(Problem::at(word, format!("unknown directive `{word}`")));
        }
        operands.finish()
    }

    fn emitting_directive(
        &mut self,
        name: &str,
        operands: &mut Cursor,
        block: &mut Block,
    ) -> Outcome<bool> {
        self.close_bundle()?;
        Ok(self.data_directive(name, operands)?
            || self.section_directive(name, operands)?
            || self.elf_directive(name, operands, block)?
            || self.amd_directive(name, operands, block)?
            || self.nvidia_directive(name, operands)?)
    }

    fn general_directive(&mut self, name: &str, operands: &mut Cursor) -> Outcome<bool> {
        match name {
            ".set" | ".equ" | ".equiv" | ".eqv" => {
                let symbol = operands.name()?;
                if name == ".equiv" && self.symbols.is_defined(&symbol) {
                    return Err(Problem::at(&symbol, format!("`{symbol}` is already defined")));
                }
                operands.expect(',')?;
                if name == ".eqv" {
                    self.symbols.equates.add(&symbol, operands.rest());
                }
                self.assign(&symbol, operands)?;
            }
            ".target" => self.select_target(operands.take_rest().trim_matches('"'))?,
            ".error" | ".err" | ".warning" | ".print" => {
                let message =
                    if operands.is_empty() { name.to_owned() } else { operands.text()? };
                if name.starts_with(".err") {
                    return Err(Problem::new(message));
                }
                self.warn(&self.input.origin(), &message);
            }
            ".ident" => {
                let text = operands.string()?;
                if self.format == Format::Object {
                    let id = self.sections.find_or_add(".comment");
                    let bytes = &mut self.sections[id].bytes;
                    // A table of strings starts with an empty one.
                    bytes.resize(bytes.len().max(1), 0);
                    bytes.extend(text.into_iter().chain([0]));
                }
            }
            ".file" => self.debug_file(operands)?,
            ".loc" => self.debug_place(operands)?,
            _ if let Some(name) = name.strip_prefix(".cfi_") => {
                self.frame_directive(name, operands)
            }
            // Hints for a linker that joins several objects.
            ".addrsig" | ".addrsig_sym" => drop(operands.take_rest()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn assign(&mut self, name: &str, operands: &mut Cursor) -> Outcome {
        self.assign_alone(name, operands)?;
        for (name, text) in self.symbols.equates.that_use(name) {
            self.assign_alone(&name, &mut Cursor::new(&text))?;
        }
        Ok(())
    }

    fn assign_alone(&mut self, name: &str, operands: &mut Cursor) -> Outcome {
        if name == "." || name.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(Problem::at(name, "this cannot be assigned; to move on, use `.org`"));
        }
        if self.dialect().alias_register(self, name, operands)? {
            return Ok(());
        }
        let text = self.parse(operands)?;
        if let Some(number) = self.parsed.get_mut().constant() {
            return self.symbols.assign(name, Definition::Number(number));
        }
        let expr = self.symbols.bind(self.parsed.get_mut(), text);
        if expr.modifier.is_some() {
            return Err(Problem::at(text, "a symbol cannot hold a relocation"));
        }
        let definition = match self.evaluate(&expr.steps) {
            Ok(Value { base: Base::Absolute, offset }) => Definition::Number(offset),
            Ok(value @ Value { base: Base::Section(_), .. }) => Definition::Alias(value),
            Err(Unknown::Invalid(reason)) => return Err(Problem::at(text, reason)),
            _ => Definition::Pending(expr, Cell::new(None)),
        };
        self.symbols.assign(name, definition)
    }

    /// Parses the next operand into `self.parsed`, and returns its text.
    pub(super) fn parse<'t>(&mut self, operands: &mut Cursor<'t>) -> Outcome<&'t str> {
        let here = self.sections.here();
        let parser = Parser { symbols: &self.symbols, here, cautious: false };
        let (text, parsed) = (operands.rest(), self.parsed.get_mut());
        match (parser.parse(text, parsed), parsed.failure) {
            (Some(len), None) => Ok(operands.take(len)),
            (_, failure) => {
                let (at, reason) = failure.unwrap_or((0, "expected an expression"));
                Err(Problem::at(split_word(&text[at..]).0, reason))
            }
        }
    }

    pub(super) fn expression(&mut self, operands: &mut Cursor) -> Outcome<Expr> {
        let text = self.parse(operands)?;
        Ok(self.symbols.bind(self.parsed.get_mut(), text))
    }

    /// The next operand, which must have its value by now.
    pub(super) fn known_value(&mut self, operands: &mut Cursor) -> Outcome<Value> {
        let text = self.parse(operands)?;
        if let Some(number) = self.parsed.get_mut().constant() {
            return Ok(Value::number(number));
        }
        let expr = self.symbols.bind(self.parsed.get_mut(), text);
        let value = match self.evaluate(&expr.steps) {
            Ok(_) if expr.modifier.is_some() => Err(Unknown::NotPlaced),
            Ok(Value { base: Base::Undefined(id), .. }) => Err(Unknown::Undefined(id)),
            other => other,
        };
        value.map_err(|unknown| Problem::at(text, self.explain(unknown)))
    }

    pub(super) fn constant(&mut self, operands: &mut Cursor) -> Outcome<i64> {
        let place = operands.rest();
        let number = self.known_value(operands)?.absolute();
        number.ok_or_else(|| Problem::at(place, "expected a number, not an address"))
    }

    pub(super) fn count(&mut self, operands: &mut Cursor) -> Outcome<u64> {
        let place = operands.rest();
        u64::try_from(self.constant(operands)?).map_err(|_| Problem::at(place, "this is negative"))
    }

    /// `[, COUNT]`
    pub(super) fn optional_count(&mut self, operands: &mut Cursor) -> Outcome<Option<u64>> {
        operands.eat(',').then(|| self.count(operands)).transpose()
    }
}
