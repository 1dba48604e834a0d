//! The unwind tables of a procedure. A directive describes the next instruction, so its record waits for a slot.

mod directives;
mod records;

use std::collections::VecDeque;
use std::ops::Range;

use object::elf;
use rustc_hash::FxHashMap;

use self::records::Record;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::expression::Expr;
use crate::assembler::section::SectionId;
use crate::assembler::value::{Base, Value};
use crate::assembler::{Assembler, Format};
use crate::family::itanium::BUNDLE_LEN;

const VERSION: u64 = 1 << 48;
/// The flags of a procedure whose personality routine handles exceptions and cleans up.
const HANDLERS: u64 = 3 << 32;

#[derive(Default)]
pub struct Unwind {
    /// Where the open procedure starts.
    start: Option<Value>,
    placed: Vec<(Record, u64)>,
    waiting: Vec<Record>,
    /// A directive that names several registers describes as many instructions. These are the later ones.
    later: VecDeque<Record>,
    /// The bundle of the last instruction and the slot after it, unless a `}` has followed.
    last: Option<(usize, u64)>,
    open_prologues: u64,
    /// How many prologues were open at each `.label_state`.
    states: FxHashMap<u64, u64>,
    /// What the last `.prologue` says is saved, and in which general register first.
    implied: (u8, u8),
    personality: Option<Expr>,
    is_forced: bool,
    /// Where its information is, once that is written.
    information: Option<Value>,
}

impl Unwind {
    pub fn open(&mut self, start: Value) {
        *self = Unwind { start: Some(start), ..Unwind::default() };
    }

    pub fn is_in(&self, section: SectionId) -> bool {
        self.start.is_some_and(|start| start.base == Base::Section(section))
    }

    pub fn end_bundle(&mut self) {
        self.last = None;
    }

    /// Gives the waiting records the time of an instruction in these slots of a bundle.
    pub fn place(&mut self, bundle: usize, slots: Range<usize>) {
        let first = 3 * bundle as u64;
        // A region starts right after the instruction before it, and so takes in the no-ops between the two.
        let after_last =
            self.last.filter(|(last, _)| last + 1 >= bundle).map_or(first, |(_, slot)| slot);
        let regions =
            self.waiting.iter().rposition(Record::starts_region).map_or(0, |last| last + 1);
        let time =
            |index: usize| if index < regions { after_last } else { first + slots.start as u64 };
        self.placed.extend(
            self.waiting.drain(..).enumerate().map(|(index, record)| (record, time(index))),
        );
        self.waiting.extend(self.later.pop_front());
        self.last = Some((bundle, first + slots.end as u64));
    }
}

impl Assembler<'_> {
    /// Makes current the section that has this part of the tables for `code`.
    fn enter_unwind_section(&mut self, code: SectionId, is_table: bool) -> Outcome {
        let (name, group) = (&self.sections[code].name, self.sections[code].group);
        let name = match (name.strip_prefix(".gnu.linkonce.t."), is_table) {
            (Some(rest), true) => format!(".gnu.linkonce.ia64unw.{rest}"),
            (Some(rest), false) => format!(".gnu.linkonce.ia64unwi.{rest}"),
            (None, _) => {
                let (part, suffix) =
                    (if is_table { "" } else { "_info" }, if name == ".text" { "" } else { name });
                format!(".IA_64.unwind{part}{suffix}")
            }
        };
        self.enter_section(&name, group);
        let section = self.sections.active();
        section.flags |= elf::SHF_ALLOC;
        if is_table {
            (section.kind, section.describes) = (elf::SHT_IA_64_UNWIND, Some(code));
            section.flags |= elf::SHF_LINK_ORDER;
        }
        self.align(8, None, u64::MAX)
    }

    fn emit_linked(&mut self, expr: Expr, modifier: &str) {
        self.emit_address(8, Expr { modifier: Some(modifier.into()), ..expr }, self.input.origin());
    }

    /// Writes the open procedure's information, if it has any, and stays in that section.
    fn write_information(&mut self, code: SectionId) -> Outcome {
        let (unwind, bundles) =
            (&mut self.bundler.unwind, self.sections[code].len() / BUNDLE_LEN as u64);
        unwind.last = None;
        unwind.place(bundles as usize, 0..0);
        let says_nothing = matches!(
            unwind.placed[..],
            [] | [(Record::Prologue(None), _)] | [(Record::Prologue(None), _), (Record::Body, _)]
        );
        if unwind.information.is_some() || says_nothing && !unwind.is_forced {
            return Ok(());
        }
        let mut bytes =
            if says_nothing { Vec::new() } else { records::encode(&unwind.placed, 3 * bundles) };
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        let personality = unwind.personality.take();
        let header =
            VERSION | personality.as_ref().map_or(0, |_| HANDLERS) | (bytes.len() as u64 / 8);
        self.enter_unwind_section(code, false)?;
        self.bundler.unwind.information = Some(self.sections.here());
        self.fill(&[&header.to_le_bytes()[..], &bytes].concat(), 1)?;
        personality.into_iter().for_each(|routine| self.emit_linked(routine, "ltoff@fptr"));
        Ok(())
    }

    /// The open procedure's start and section. Only a new object has unwind tables.
    fn unwound(&self) -> Option<(Value, SectionId)> {
        match self.bundler.unwind.start.filter(|_| self.format == Format::Object)? {
            start @ Value { base: Base::Section(code), .. } => Some((start, code)),
            _ => None,
        }
    }

    /// Writes the procedure's entry in the table, and goes back to its code.
    pub(super) fn close_unwind(&mut self, entry: Option<Value>) -> Outcome {
        let Some((opened, code)) = self.unwound() else { return Ok(()) };
        // Padding may stand between `.proc` and the label.
        let start = entry.filter(|entry| entry.base == opened.base).unwrap_or(opened);
        let previous = self.sections.previous;
        self.write_information(code)?;
        if let Some(information) = std::mem::take(&mut self.bundler.unwind).information {
            let end = Value { offset: self.sections[code].len().cast_signed(), ..start };
            self.enter_unwind_section(code, true)?;
            for place in [start, end, information] {
                self.emit_linked(Expr::value(place), "segrel");
            }
        }
        (self.sections.current, self.sections.previous) = (code, previous);
        Ok(())
    }
}
