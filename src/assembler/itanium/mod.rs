//! Itanium source: bundles in braces, bundles as listings print them, and loose instructions.
//!
//! Each instruction is encoded when it is read, and waits in the open bundle for its template.
//! Loose ones are bundled automatically, with a stop wherever `group` finds that one is needed.

mod data;
mod dialect;
mod directives;
mod group;
mod names;
mod relocation;
mod settling;
mod unwind;

use rustc_hash::FxHashMap;

pub use self::dialect::Itanium;
use self::group::{Facts, Group};
use self::settling::{Serialization, Unsettled};
use super::cursor::Cursor;
use super::diagnostic::{Origin, Outcome, Problem};
use super::expression::Expr;
use super::fixup::{FixupKind, Operand};
use super::section::SectionId;
use super::{Assembler, Format};
use crate::codec::mnemonic_span;
use crate::family::itanium::{
    BUNDLE_LEN, Bundle, Encodings, Packer, Position, Statement, Templates, slots_of, without_names,
};

/// Listings give the slots of a bundle addresses that are this far apart.
const SLOT_STEP: usize = 6;

/// The modifier of the symbol that a `ld8.mov` names.
const MARKED_LOAD: &str = "ld8.mov";

/// How the open bundle was started.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Automatic,
    /// By `[MII]`. It ends when it is full.
    Listed,
    /// By `.mii` alone. It also ends at an instruction that does not suit it.
    Suggested,
    Braced,
}

#[derive(Default)]
pub struct Bundler {
    open: Option<(Packer, Style)>,
    /// The `{` that is not closed yet.
    brace: Option<Origin>,
    /// Where each section's last bundle is, for a stop that comes after it.
    last: FxHashMap<SectionId, usize>,
    /// The last instruction's bundle plus the number of its slot, as a relocation has it.
    latest: usize,
    /// Whether `.explicit` has said that the author's stops are all there are.
    explicit: bool,
    group: Group,
    unsettled: Unsettled,
    /// Labels written `[name:]`, which wait for the next instruction.
    tags: Vec<String>,
    names: names::Names,
    declared: directives::Declared,
    unwind: unwind::Unwind,
}

impl Assembler<'_> {
    pub(super) fn itanium_statement(&mut self, text: &str) -> Outcome {
        let (text, stop) =
            text.strip_suffix(";;").map_or((text, false), |text| (text.trim_ascii_end(), true));
        let result = match text {
            "" => Ok(()),
            "{" => self.open_brace(),
            "}" => self.close_brace(),
            // As `decode` prints a bundle. Elsewhere a bar is an operator.
            _ if text.starts_with(['[', '|']) => {
                slots_of(text).try_for_each(|text| self.prefixed_slot(text.trim_ascii()))
            }
            _ => self.prefixed_slot(text),
        };
        if stop {
            self.stop();
        }
        result
    }

    /// An instruction, after any tags and template.
    fn prefixed_slot(&mut self, mut text: &str) -> Outcome {
        while let Some((tag, rest)) = text.strip_prefix('[').and_then(|text| text.split_once(":]"))
        {
            self.bundler.tags.push(tag.trim_ascii().trim_end_matches('#').to_owned());
            text = rest.trim_ascii_start();
        }
        let Statement { templates, instruction, .. } =
            Statement::parse(text).map_err(|why| Problem::at(text, why))?;
        if let Some(templates) = templates {
            self.choose_template(templates, Style::Listed)?;
        }
        let in_listed_bundle = matches!(self.bundler.open, Some((_, Style::Listed)));
        if instruction.is_empty() || (!in_listed_bundle && self.data_statement(instruction)?) {
            return Ok(());
        }
        let instruction = without_names(instruction);
        let respelled = self.respell(&instruction)?;
        let (guard, rest) = respelled.split_at(mnemonic_span(respelled.as_bytes()).start);
        match rest.strip_prefix("ld8.mov").and_then(|operands| operands.split_once(',')) {
            Some((load, symbol)) => self.marked_load(&format!("{guard}ld8{load}"), symbol),
            None => self.slot(&respelled),
        }
    }

    /// A load from the linkage table, which the linker may turn into a move if the symbol is near.
    fn marked_load(&mut self, load: &str, symbol: &str) -> Outcome {
        self.slot(load)?;
        let operands = &mut Cursor::new(symbol);
        let expr = Expr { modifier: Some(MARKED_LOAD.into()), ..self.expression(operands)? };
        if self.format == Format::Object {
            let operand = Operand { expr, origin: self.input.origin() };
            self.defer_at(self.bundler.latest, 0, FixupKind::Integer(operand));
        }
        operands.finish()
    }

    fn open_brace(&mut self) -> Outcome {
        if self.bundler.brace.replace(self.input.origin()).is_some() {
            self.bundler.open = None;
            self.report(Problem::new("the bundle before this one has no `}`"));
        }
        self.open_bundle(Templates::defined(), Style::Braced)
    }

    fn close_brace(&mut self) -> Outcome {
        self.bundler.brace.take().ok_or_else(|| Problem::new("no `{` is open"))?;
        self.bundler.unwind.end_bundle();
        self.emit_bundle()
    }

    fn choose_template(&mut self, templates: Templates, style: Style) -> Outcome {
        match &mut self.bundler.open {
            Some((packer, Style::Braced)) if packer.is_empty() => {
                *packer = Packer::new(templates);
                Ok(())
            }
            Some((_, Style::Braced)) => Err(Problem::new("a template comes first in its bundle")),
            _ => self.open_bundle(templates, style),
        }
    }

    fn open_bundle(&mut self, templates: Templates, style: Style) -> Outcome {
        self.emit_bundle()?;
        self.bundler.open = Some((Packer::new(templates), style));
        self.require_alignment()
    }

    fn require_alignment(&mut self) -> Outcome {
        let is_described = self.format == Format::Described;
        let section = self.sections.active();
        if !is_described {
            section.align = section.align.max(BUNDLE_LEN as u64);
        }
        if !section.len().is_multiple_of(BUNDLE_LEN as u64) {
            return Err(Problem::new(
                "a bundle starts at a multiple of 16 bytes; put `.align 16` before this",
            ));
        }
        Ok(())
    }

    /// Ends the open bundle, since what follows needs an address of its own.
    pub(super) fn close_bundle(&mut self) -> Outcome {
        self.bundler.group.forget_predicates();
        match self.bundler.open {
            Some((packer, Style::Braced | Style::Listed | Style::Suggested))
                if packer.is_empty() =>
            {
                Ok(())
            }
            Some((_, Style::Braced)) => {
                Err(Problem::new("inside a bundle there can be only instructions"))
            }
            _ => self.emit_bundle(),
        }
    }

    /// Ends the last bundle of the source.
    pub(super) fn finish_bundles(&mut self) -> Outcome {
        self.emit_bundle()?;
        self.define_tags(0)?;
        match self.bundler.brace.take() {
            Some(brace) => Err(Problem::from(&brace, "this bundle has no `}`")),
            None => Ok(()),
        }
    }

    fn emit_bundle(&mut self) -> Outcome {
        let is_wanted =
            |(packer, style): &(Packer, Style)| *style != Style::Automatic || !packer.is_empty();
        let Some((packer, _)) = self.bundler.open.take().filter(is_wanted) else { return Ok(()) };
        // Data or a change of section may have come between a template and its first slot.
        self.require_alignment()?;
        let bundle = packer.finish(&mut self.machine()?.encoder(false).slots());
        let bytes = &mut self.sections.active().bytes;
        let offset = bytes.len();
        bytes.extend(bundle.to_bytes());
        self.bundler.last.insert(self.sections.current, offset);
        Ok(())
    }

    pub(super) fn stop(&mut self) {
        self.bundler.group.end();
        match &mut self.bundler.open {
            Some((packer, _)) if !packer.is_empty() => packer.stop(),
            _ => {
                let Some(&offset) = self.bundler.last.get(&self.sections.current) else { return };
                let bytes = &mut self.sections.active().bytes[offset..][..BUNDLE_LEN];
                if let Some(bundle) = Bundle::read(bytes) {
                    bytes.copy_from_slice(&bundle.with_final_stop().to_bytes());
                }
            }
        }
    }

    /// A tag is the address of its instruction's bundle plus the number of its slot.
    fn define_tags(&mut self, slot: usize) -> Outcome {
        for tag in std::mem::take(&mut self.bundler.tags) {
            let id = self.symbols.define_label(&tag, self.sections.here().plus(slot as i64))?;
            self.symbols[id].attributes.slot = slot as u8;
        }
        Ok(())
    }

    fn slot(&mut self, text: &str) -> Outcome {
        if self.next_amendment().is_some_and(|amendment| amendment.follows_stop) {
            self.stop();
        }
        if !self.is_adrift() && self.place_plainly(text)? {
            self.bundler.group.lose_track();
        } else {
            self.place_with_symbols(text)?;
        }
        match self.bundler.open {
            Some((packer, Style::Automatic | Style::Listed | Style::Suggested))
                if packer.is_full() =>
            {
                self.emit_bundle()
            }
            _ => Ok(()),
        }
    }

    /// The short way for a listing's line that has no symbol and suits the next slot.
    fn place_plainly(&mut self, text: &str) -> Outcome<bool> {
        let Some((mut packer, Style::Listed)) = self.bundler.open else { return Ok(false) };
        let (Some(unit), address) = (packer.next_unit(), self.address()) else { return Ok(false) };
        let bits = self.machine()?.encoder(false).slots().on(unit, text, address, &());
        let slot =
            bits.and_then(|bits| packer.place(&Encodings::only(unit, bits), Position::Anywhere));
        self.bundler.open = Some((packer, Style::Listed));
        slot.map_or(Ok(false), |slot| self.note_slot(slot, &packer).map(|()| true))
    }

    fn note_slot(&mut self, slot: usize, packer: &Packer) -> Outcome {
        let bundle = self.sections.active().bytes.len();
        self.bundler.latest = bundle + slot;
        self.note_instruction(bundle + slot * SLOT_STEP, b"");
        if self.bundler.unwind.is_in(self.sections.current) {
            self.bundler.unwind.place(bundle / BUNDLE_LEN, slot..packer.used());
        }
        self.define_tags(slot)
    }

    /// Adds a `srlz` in a group of its own. The mnemonic is named here because no spec marks it.
    fn serialize(&mut self, kind: Serialization) -> Outcome {
        let tags = std::mem::take(&mut self.bundler.tags);
        self.stop();
        self.slot(if kind == Serialization::Data { "srlz.d" } else { "srlz.i" })?;
        if kind == Serialization::Instruction {
            self.stop();
        }
        self.bundler.tags = tags;
        Ok(())
    }

    /// Whether a number in a branch is a distance, as to GNU as. In a listing's bundle and in bare code it is an address.
    pub(super) fn takes_distances(&self) -> bool {
        self.format == Format::Object
            && !self.listing.is_open
            && self.bundler.open.is_some_and(|(_, style)| style != Style::Listed)
    }

    fn place_with_symbols(&mut self, text: &str) -> Outcome {
        if self.bundler.open.is_none() {
            self.open_bundle(Templates::defined(), Style::Automatic)?;
        }
        // Every unit is tried before a word is taken for a symbol, or an M slot would read
        // `mov r1=ip` as the address of something called `ip`.
        let (address, machine) = (self.label_origin(), self.machine()?);
        let (encodings, findings) = self
            .try_symbols(|scope| machine.encoder(false).slots().on_any(text, address, scope))
            .map_err(|error| {
                Problem::at(text.get(error.span.clone()).unwrap_or(text), error.message)
            })?;
        let facts = Facts::of(machine.target(), &encodings);
        let is_automatic = matches!(self.bundler.open, Some((_, Style::Automatic)));
        // A listing shows what a file holds, right or wrong.
        let is_listed = matches!(self.bundler.open, Some((_, Style::Listed)))
            || self.format == Format::Described;
        if let Some(rule) = facts.illegal.as_ref().filter(|_| !is_listed) {
            return Err(Problem::at(text, rule.clone()));
        }
        let group = &self.bundler.group;
        let finds_stops = is_automatic && !self.bundler.explicit;
        if let Some(serialization) =
            self.bundler.unsettled.serialization_before(&facts.states).filter(|_| finds_stops)
        {
            self.serialize(serialization)?;
            return self.place_with_symbols(text);
        }
        if finds_stops && group.must_end_before(&facts)
            || !is_listed && facts.opens_group && group.has_instructions
        {
            self.stop();
        }
        let Some((packer, style)) = &mut self.bundler.open else { return Ok(()) };
        let position = match style {
            // A call returns to the next bundle, so nothing may follow it in its own.
            Style::Automatic if facts.is_branch => Position::LastSlot,
            Style::Braced | Style::Suggested if facts.needs_last_slot => Position::LastSlot,
            _ if facts.closes_group && !is_listed => Position::BeforeStop,
            _ => Position::Anywhere,
        };
        let Some(slot) = packer.place(&encodings, position) else {
            // A stop that a repair adds may need a bundle to be split.
            let style = if *style == Style::Suggested { Style::Automatic } else { *style };
            let may_split = style == Style::Automatic || !self.ledger.amendments.lines.is_empty();
            if !may_split || packer.is_empty() && (is_automatic || style != Style::Automatic) {
                return Err(Problem::at(text, packer.refusal(&encodings, position)));
            }
            // Its address changes with its bundle, so it is encoded again.
            self.open_bundle(Templates::defined(), style)?;
            return self.place_with_symbols(text);
        };
        let packer = *packer;
        self.note_slot(slot, &packer)?;
        self.bundler.group.add(&facts);
        self.bundler.unsettled.add(&facts.states);
        // GNU as follows no branch, and takes what comes after one to start afresh.
        if facts.always_leaves() {
            self.bundler.unsettled.settle(Serialization::Instruction);
        }
        if !is_listed && facts.closes_group {
            self.stop();
        }
        if findings.is_deferred() || self.is_adrift() {
            let kind = FixupKind::Slot(self.deferred(text, false, &findings), slot);
            let offset = self.sections.active().bytes.len();
            self.defer_at(offset, BUNDLE_LEN, kind);
        }
        Ok(())
    }
}
