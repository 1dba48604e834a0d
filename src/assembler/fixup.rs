//! Bytes that wait for a later symbol or for an address, and how they are filled in.

use std::iter::repeat;

use smallvec::SmallVec;

use super::branches::Encodings;
use super::data::integer_bytes;
use super::diagnostic::{Origin, Outcome, Problem};
use super::expression::{Expr, Step};
use super::section::SectionId;
use super::symbols::SymbolId;
use super::value::{Base, Binary, Unknown, Value};
use super::{Assembler, amd};
use crate::codec::{EncodeError, Place, Scope, Term};
use crate::container::amd::relocation::is_relative;

pub struct Fixup {
    pub section: SectionId,
    pub offset: usize,
    pub len: usize,
    pub kind: FixupKind,
}

pub enum FixupKind {
    Integer(Operand),
    Instruction(Deferred),
    /// An Itanium instruction, and its slot in the bundle.
    Slot(Deferred, usize),
    Descriptor(amd::Kernel),
}

/// An expression and where it was written.
pub struct Operand {
    pub expr: Expr,
    pub origin: Origin,
}

impl Operand {
    pub fn number(number: i64, origin: Origin) -> Operand {
        Operand { expr: Expr::number(number), origin }
    }
}

/// An instruction to encode again.
pub struct Deferred {
    pub text: Box<str>,
    pub terms: Vec<DeferredTerm>,
    pub wave64: bool,
    /// Whether a number in a label's place is a distance.
    pub takes_distances: bool,
    pub origin: Origin,
}

pub struct DeferredTerm {
    /// Where it starts, counted from the end of the instruction's text.
    pub from_end: usize,
    pub len: usize,
    pub place: Place,
    pub min_bits: u32,
    pub operand: Operand,
}

impl Fixup {
    /// The least bytes of memory that it takes.
    fn memory(&self) -> usize {
        let steps = |operand: &Operand| size_of_val(&*operand.expr.steps);
        size_of::<Fixup>()
            + match &self.kind {
                FixupKind::Integer(operand) => steps(operand),
                FixupKind::Instruction(line) | FixupKind::Slot(line, _) => {
                    let terms =
                        line.terms.iter().map(|term| size_of_val(term) + steps(&term.operand));
                    line.text.len() + terms.sum::<usize>()
                }
                FixupKind::Descriptor(_) => 0,
            }
    }

    /// Whether it asks for a distance from its own place, by one of AMD's modifiers.
    pub fn is_relative(&self) -> bool {
        let asks = |operand: &&Operand| operand.expr.modifier.as_deref().is_some_and(is_relative);
        self.operands().iter().any(asks)
    }

    pub fn operands(&self) -> Vec<&Operand> {
        match &self.kind {
            FixupKind::Integer(operand) => vec![operand],
            FixupKind::Instruction(line) | FixupKind::Slot(line, _) => {
                line.terms.iter().map(|term| &term.operand).collect()
            }
            FixupKind::Descriptor(_) => Vec::new(),
        }
    }
}

impl Expr {
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.steps.iter().filter_map(|step| match step {
            Step::Symbol(id) => Some(*id),
            _ => None,
        })
    }
}

/// A value that is not a plain number, for the file format to turn into one.
pub struct Reference<'f> {
    pub fixup: &'f Fixup,
    /// Where it stands in an instruction. `None` in data.
    pub term: Option<&'f DeferredTerm>,
    pub expr: &'f Expr,
    /// What the expression asks of the linker, in so many words or not.
    pub modifier: Option<&'f str>,
    pub value: Value,
}

impl DeferredTerm {
    /// The bytes at the end of an AMD instruction that hold it.
    pub fn literal_len(&self) -> usize {
        if self.min_bits == 64 { 8 } else { 4 }
    }

    fn relative_modifier<'m>(&self) -> &'m str {
        if self.min_bits == 64 { "rel64" } else { "rel32" }
    }
}

pub type Link<'l> = &'l mut dyn FnMut(&Assembler, &Reference) -> Result<i64, String>;

/// Links a file whose addresses are final.
pub fn link_in_place(assembler: &Assembler, reference: &Reference) -> Result<i64, String> {
    let address = assembler.address_of(reference.value).map_err(|why| assembler.explain(why))?;
    match reference.modifier {
        None => Ok(address),
        Some(modifier) => assembler.dialect().apply_modifier(
            modifier,
            address,
            assembler.field_address(reference),
        ),
    }
}

/// Gives the encoder the final values, at the places where it wanted them before.
struct Replay<'r>(SmallVec<[(&'r DeferredTerm, i64); 2]>);

impl Scope for Replay<'_> {
    fn number(&self, text: &str, place: Place) -> Option<Term> {
        let mut terms = self.0.iter();
        let &(term, value) = terms.find(|(t, _)| t.from_end == text.len() && t.place == place)?;
        Some(Term { value, len: term.len, min_bits: term.min_bits })
    }

    fn is_needed(&self) -> bool {
        !self.0.is_empty()
    }
}

/// An AMD line with its values written out. Those that were given a literal keep it, by `lit(...)`,
/// even if an inline constant would now do.
fn with_literals(line: &Deferred, replay: &Replay) -> String {
    let mut terms = replay.0.clone();
    terms.sort_by_key(|(term, _)| std::cmp::Reverse(term.from_end));
    let (mut text, mut copied) = (String::new(), 0);
    for (term, value) in terms {
        let start = line.text.len() - term.from_end;
        if let Some(before) = line.text.get(copied..start) {
            text += before;
            text += &match term.min_bits {
                0 => value.to_string(),
                64 => format!("lit64({value:#x})"),
                _ => format!("lit({value})"),
            };
            copied = start + term.len;
        }
    }
    text + &line.text[copied..]
}

/// What to say if the error is at a label, which the encoder took until its address was known.
fn out_of_reach(
    line: &Deferred,
    replay: &Replay,
    address: u64,
    error: &EncodeError,
) -> Option<String> {
    let (_, label) = replay.0.iter().find(|(term, _)| {
        term.place == Place::Label && error.span.contains(&(line.text.len() - term.from_end))
    })?;
    let distance = label.wrapping_sub_unsigned(address);
    Some(format!("this label is {distance} bytes away, which is too far or not aligned"))
}

impl Assembler<'_> {
    /// Has the last `len` bytes filled in later.
    pub(super) fn defer(&mut self, len: usize, kind: FixupKind) {
        let offset = self.sections.active().bytes.len() - len;
        self.defer_at(offset, len, kind);
    }

    pub(super) fn defer_at(&mut self, offset: usize, len: usize, kind: FixupKind) {
        let fixup = Fixup { section: self.sections.current, offset, len, kind };
        self.meter.done.kept += fixup.memory() as u64;
        self.fixups.push(fixup);
    }

    /// The address that a PC-relative modifier counts from. An AMD literal ends its instruction.
    pub(super) fn field_address(&self, reference: &Reference) -> i64 {
        let Fixup { section, offset, len, .. } = *reference.fixup;
        let offset =
            offset + reference.term.map_or(0, |term| len.saturating_sub(term.literal_len()));
        self.sections[section].address.wrapping_add(offset as u64).cast_signed()
    }

    /// Fills in every fixup, now that the sections have their addresses.
    pub(super) fn resolve_fixups(&mut self, link: Link) {
        self.sections.are_placed = true;
        if self.meter.only_measures() {
            return;
        }
        let fixups = std::mem::take(&mut self.fixups);
        let (mut bytes, mut branches) = (Vec::new(), Encodings::default());
        for fixup in &fixups {
            bytes.clear();
            let result = self.resolve(fixup, link, &mut branches, &mut bytes);
            if self.check(result).is_some() {
                self.sections[fixup.section].bytes[fixup.offset..][..fixup.len]
                    .copy_from_slice(&bytes);
            } else if self.reports.has_enough_errors() {
                break;
            }
        }
        self.fixups = fixups;
    }

    fn resolve<'f>(
        &mut self,
        fixup: &'f Fixup,
        link: Link,
        branches: &mut Encodings<'f>,
        bytes: &mut Vec<u8>,
    ) -> Outcome {
        match &fixup.kind {
            FixupKind::Integer(operand) => {
                let number = self.link(fixup, None, operand, link)?;
                let encoded = integer_bytes(number, fixup.len, self.encoding.big_endian);
                bytes.extend(
                    &encoded.map_err(|why| Problem::from(&operand.origin, why))?[..fixup.len],
                );
            }
            FixupKind::Instruction(line) | FixupKind::Slot(line, _) => {
                self.encode_again(fixup, line, link, branches, bytes)?
            }
            FixupKind::Descriptor(kernel) => bytes.extend(self.descriptor(fixup, kernel)?.0),
        }
        Ok(())
    }

    fn link(
        &self,
        fixup: &Fixup,
        term: Option<&DeferredTerm>,
        operand: &Operand,
        link: Link,
    ) -> Outcome<i64> {
        let Operand { expr, origin } = operand;
        let value = match (self.value_of(operand), self.relative_to(fixup, term, expr)) {
            (Err(_), Some(value)) => {
                let modifier = match (self.dialect().relative_modifier(), fixup.len) {
                    (Some(modifier), _) => modifier,
                    (_, 8) if term.is_none() => "rel64",
                    _ => term.map_or("rel32", DeferredTerm::relative_modifier),
                };
                let reference = Reference { fixup, term, expr, modifier: Some(modifier), value };
                return link(self, &reference).map_err(|why| Problem::from(origin, why));
            }
            (value, _) => value?,
        };
        let slot = match (term, &*expr.steps) {
            (Some(term), &[Step::Symbol(id)]) if term.place == Place::Label => {
                self.symbols[id].attributes.slot
            }
            _ => 0,
        };
        let value = value.plus(-i64::from(slot));
        let is_counted =
            self.dialect().counts_branches() && term.is_some_and(|t| t.place == Place::Label);
        match value.absolute() {
            Some(_) if is_counted => {
                Err(Problem::from(origin, "a branch takes a label, or a number defined before it"))
            }
            Some(number) if expr.modifier.is_none() => Ok(number),
            _ => {
                // To LLVM, an address in a literal counts from that literal, unless it ends in a subtraction.
                let is_relative = self.dialect().has_literals()
                    && term.is_some_and(|term| term.place == Place::Number)
                    && !matches!(expr.steps.last(), Some(Step::Binary(Binary::Subtract)));
                let modifier = expr
                    .modifier
                    .as_deref()
                    .or(term.filter(|_| is_relative).map(DeferredTerm::relative_modifier));
                link(self, &Reference { fixup, term, expr, modifier, value })
                    .map_err(|why| self.unresolved(fixup, operand, why))
            }
        }
    }

    /// If an expression is an address less one in the fixup's own section, the address that is as far from the
    /// fixup. A linker can fill that in.
    fn relative_to(
        &self,
        fixup: &Fixup,
        term: Option<&DeferredTerm>,
        expr: &Expr,
    ) -> Option<Value> {
        if self.sections_are_linked() || expr.modifier.is_some() {
            return None;
        }
        let literal = term.filter(|_| self.dialect().has_literals());
        let field =
            (fixup.offset + literal.map_or(0, |term| fixup.len - term.literal_len())) as i64;
        let counted_from = |start: i64| {
            let step = |&step: &Step| match self.evaluate(&[step]) {
                Ok(Value { base, offset }) if base == Base::Section(fixup.section) => {
                    Step::Value(Value::number(offset - start))
                }
                _ => step,
            };
            let is_operand = |step: &Step| matches!(step, Step::Value(_) | Step::Symbol(_));
            let steps = expr.steps.iter().map(|own| if is_operand(own) { step(own) } else { *own });
            self.evaluate(&steps.collect::<Vec<_>>()).ok()
        };
        counted_from(field).filter(|&value| counted_from(field + 1) == Some(value.plus(1)))
    }

    /// The problem of an operand that has no value, for this reason.
    fn unresolved(&self, fixup: &Fixup, operand: &Operand, reason: String) -> Problem {
        Problem::from(&operand.origin, self.as_bad_register(fixup, operand).unwrap_or(reason))
    }

    /// A register that is out of range, such as `v256`, has been taken for a symbol. If that is what
    /// the operand is, this is what the encoder says of it.
    fn as_bad_register(&self, fixup: &Fixup, operand: &Operand) -> Option<String> {
        let (FixupKind::Instruction(line) | FixupKind::Slot(line, _)) = &fixup.kind else {
            return None;
        };
        let [Step::Symbol(id)] = *operand.expr.steps else { return None };
        let (machine, name) = (self.instructions.machine.as_ref()?, &*self.symbols[id].name);
        let file = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let tables = machine.target().tables();
        let mut files = tables.registers.iter().map(|register| tables.str(register.file));
        if self.symbols.is_defined(name)
            || file == name
            || !files.any(|known| known.eq_ignore_ascii_case(file))
        {
            return None;
        }
        let others = line.terms.iter().filter(|term| !term.operand.expr.symbols().eq([id]));
        let number = |term: &DeferredTerm| self.evaluate(&term.operand.expr.steps).ok()?.absolute();
        let replay = Replay(others.map(|term| (term, number(term).unwrap_or(0))).collect());
        let mut encoder = machine.encoder(line.wave64);
        let error = match fixup.kind {
            FixupKind::Slot(..) => encoder.slots().on_any(&line.text, 0, &replay).err(),
            _ => encoder.encode(&line.text, 0, &replay, &mut Vec::new()).err(),
        };
        let is_about_it = |error: &EncodeError| {
            line.text.get(error.span.clone()).is_some_and(|culprit| culprit.contains(name))
        };
        error.filter(is_about_it).map(|error| error.message)
    }

    fn value_of(&self, operand: &Operand) -> Outcome<Value> {
        let value = self.evaluate(&operand.expr.steps);
        value.map_err(|unknown| Problem::from(&operand.origin, self.explain(unknown)))
    }

    /// The number that an operand stands for, once the sections are placed.
    pub(super) fn final_number(&self, operand: &Operand) -> Outcome<i64> {
        let number = self.number_of(self.value_of(operand)?);
        number.map_err(|unknown| Problem::from(&operand.origin, self.explain(unknown)))
    }

    fn encode_again<'l>(
        &self,
        fixup: &Fixup,
        line: &'l Deferred,
        link: Link,
        branches: &mut Encodings<'l>,
        code: &mut Vec<u8>,
    ) -> Outcome {
        let own = self.sections[fixup.section].address.wrapping_add(fixup.offset as u64);
        let address = if line.takes_distances { 0 } else { own };
        let linked = |term: &'l DeferredTerm| {
            let value = self.link(fixup, Some(term), &term.operand, link)?;
            let is_number =
                || self.value_of(&term.operand).is_ok_and(|value| value.absolute().is_some());
            let counts_from_own =
                line.takes_distances && term.place == Place::Label && !is_number();
            Ok((term, if counts_from_own { value.wrapping_sub_unsigned(own) } else { value }))
        };
        let replay = Replay(line.terms.iter().map(linked).collect::<Outcome<_>>()?);
        let branch = match replay.0[..] {
            [(term, label)] if self.dialect().counts_branches() => {
                line.counted_branch(term, label.wrapping_sub_unsigned(address))
            }
            _ => None,
        };
        if let Some(known) = branch.and_then(|branch| branches.get(&branch)) {
            code.extend_from_slice(known);
            return Ok(());
        }
        let mut encoder = self.machine()?.encoder(line.wave64);
        let mut result = match fixup.kind {
            FixupKind::Slot(_, slot) => {
                code.extend(&self.sections[fixup.section].bytes[fixup.offset..][..fixup.len]);
                encoder.slots().replace(code, slot, &line.text, address, &replay).map(|()| true)
            }
            _ => encoder.encode(&line.text, address, &replay, code),
        };
        if result.is_err() && self.dialect().has_literals() {
            result = encoder.encode(&with_literals(line, &replay), address, &(), code).or(result);
        }
        result.map_err(|error| {
            let message = out_of_reach(line, &replay, address, &error).unwrap_or(error.message);
            Problem::from(&line.origin.narrowed(error.span), message)
        })?;
        if code.len() != fixup.len {
            let message = "a later symbol changes this instruction's length; define it earlier";
            return Err(Problem::from(&line.origin, message));
        }
        branches.extend(branch.map(|branch| (branch, code[..].into())));
        Ok(())
    }

    /// Reports the names that fixups wait for in vain, where no linker could supply them.
    pub(super) fn report_undefined(&mut self) {
        if !self.sections_are_linked() {
            return;
        }
        self.sections.are_placed = true;
        let fixups = std::mem::take(&mut self.fixups);
        let operands = fixups.iter().flat_map(|fixup| repeat(fixup).zip(fixup.operands()));
        for (fixup, operand) in operands {
            let is_local =
                |id: SymbolId| self.symbols[id].attributes.binding == object::elf::STB_LOCAL;
            let unknown = match self.evaluate(&operand.expr.steps) {
                Ok(Value { base: Base::Undefined(id), .. }) if is_local(id) => {
                    Unknown::Undefined(id)
                }
                Ok(_) => continue,
                Err(unknown) => unknown,
            };
            self.report(self.unresolved(fixup, operand, self.explain(unknown)));
            if self.reports.has_enough_errors() {
                break;
            }
        }
    }
}
