//! Lines pasted from a listing.
//!
//! A row's bytes are the instruction as long as they print as its text. A branch to a number goes to the
//! row that has that address in the same function, wherever that row ends up: the number becomes a label,
//! which is defined when the function's last row has been read.

mod line;
pub(super) mod row;
mod spelling;

use std::collections::BTreeMap;

pub use self::line::{LineCodec, Records};
use self::row::Row;
use self::spelling::{Speller, labels, tokens, with_replaced};
use super::Assembler;
use super::control::Block;
use super::diagnostic::{Origin, Outcome, Problem};
use super::expression::evaluate_constant;
use super::input::Flow;
use super::reader::Statement;
use super::statement::split_label;
use super::value::Value;
use crate::codec::mnemonic_span;
use crate::family::Family;
use crate::family::itanium::{self, BUNDLE_LEN, without_names};
use crate::spec::tables::{Kind, flag};

/// How far from a statement its columns are looked for.
const COLUMN_BYTES: usize = 2048;

#[derive(Default)]
pub struct Listing<'t> {
    /// Whether a number that a branch names is an address in the listing.
    pub is_open: bool,
    /// Whether instructions came before the first row, so that the source must be read again.
    pub began_late: bool,
    has_instructions: bool,
    /// Of the rows' bytes.
    bytes: flate2::Crc,
    speller: Option<Box<Speller<'t>>>,
    function: Function,
    /// How many functions are done, which keeps their labels apart.
    functions: usize,
    /// The addresses that the last row may count its branch from, the likelier first.
    last: Vec<u64>,
    /// Whether the statement being read is that row.
    is_row: bool,
    /// Whether a label that may start a function has come since that row.
    follows_name: bool,
}

/// Rows whose addresses belong together.
#[derive(Default)]
struct Function {
    places: Vec<(u64, Value)>,
    lowest: Option<u64>,
    has_foreign_rows: bool,
    /// The addresses that branches name, each with the first branch that does.
    targets: BTreeMap<u64, Origin>,
}

impl Listing<'_> {
    /// Whether the rows' bytes are all of this file, which no edit has then changed.
    pub fn gave(&self, file: &[u8]) -> bool {
        self.bytes.amount() == file.len() as u32
            && u64::from(self.bytes.sum()) == super::elf::checksum(file)
    }

    pub fn note_label(&mut self, name: &str) {
        self.follows_name |= !name.starts_with(|c: char| c == '.' || c.is_ascii_digit());
    }

    fn label(&self, address: u64) -> String {
        format!(".Llisted{}_{address:x}", self.functions)
    }
}

impl Assembler<'_> {
    /// Runs a statement that may be a row.
    #[inline(never)]
    pub(super) fn listed_statement(&mut self, statement: &Statement, block: &mut Block) -> Outcome {
        let (frame, text) = (self.input.frame.clone(), &*statement.text);
        if let Some(name) = row::heading_name(text) {
            return self.label(name);
        }
        let (before, rest) = frame.text.content.split_at(statement.start);
        let before =
            &before[before.ceil_char_boundary(before.len().saturating_sub(COLUMN_BYTES))..];
        let after = &rest[text.len()..rest.floor_char_boundary(text.len() + COLUMN_BYTES)];
        let parts = [before.rsplit('\n').next().unwrap_or(""), text, after];
        let previous = self.listing.last.last().copied();
        let Some(row) = self.target().and_then(|target| Row::read(parts, previous, target)) else {
            let is_remembered = self.remembered_instruction(text);
            return if is_remembered { Ok(()) } else { self.statement(text, block) };
        };
        if !std::mem::replace(&mut self.listing.is_open, true) && self.listing.has_instructions {
            (self.listing.began_late, self.input.flow) = (true, Flow::Stop);
            return Ok(());
        }
        self.note_row(&row)?;
        let mut text = row.text;
        while let Some((name, rest)) =
            split_label(text).filter(|_| !self.family.framing().has_bundles)
        {
            self.label(name)?;
            text = rest;
        }
        if text.is_empty() {
            // objdump gives the last bytes of a long Itanium instruction a line of their own.
            let is_harmless = row.bytes.is_empty() || self.family.framing().has_bundles;
            return if is_harmless { Ok(()) } else { Err(Problem::new(row::TEXT_LEFT_OUT)) };
        }
        let machine = self.machine()?;
        let (variants, target) = (machine.variants(&self.amd), machine.target());
        let speller = self.listing.speller.get_or_insert_with(|| Box::new(Speller::new(target)));
        let full = variants.into_iter().find_map(|target| speller.in_full(&row, text, target));
        let text = full.as_deref().unwrap_or(text);
        if self.remembered_instruction(text) {
            return Ok(());
        }
        self.listing.is_row = row.address.is_some();
        let result = self.statement(text, block);
        self.listing.is_row = false;
        result
    }

    /// Records where a row ends up.
    fn note_row(&mut self, row: &Row) -> Outcome {
        // The row of a bundle's first slot has all the bundle's bytes.
        if !self.family.framing().has_bundles || row.bytes.len() == BUNDLE_LEN {
            self.listing.bytes.update(&row.bytes);
        }
        let Some(address) = row.address else { return Ok(()) };
        let previous = self.listing.last.last().copied();
        // cuda-gdb counts a branch's target from the start of the function.
        let offset = row.offset.filter(|_| self.family.framing().has_control);
        self.listing.last.clear();
        self.listing.last.extend(offset.into_iter().chain([address]));
        if self.family.framing().has_bundles {
            if !address.is_multiple_of(BUNDLE_LEN as u64) {
                return Ok(());
            }
            self.close_bundle()?;
        }
        // A cubin's functions all start at 0, and the headings between them may not have been pasted.
        let follows_name = std::mem::take(&mut self.listing.follows_name);
        if self.listing.function.lowest == Some(address)
            || follows_name && previous.is_some_and(|previous| address < previous)
            || offset == Some(0) && previous.is_some()
        {
            self.end_listed_function();
        }
        let (here, Listing { function, last, .. }) = (self.sections.here(), &mut self.listing);
        function.places.extend(last.iter().map(|&address| (address, here)));
        function.lowest = Some(function.lowest.map_or(address, |lowest| lowest.min(address)));
        function.has_foreign_rows |= !row.is_ours;
        self.meter.done.kept += size_of::<(u64, Value)>() as u64;
        Ok(())
    }

    /// Defines the labels that stand for the addresses which the function's branches name.
    pub(super) fn end_listed_function(&mut self) {
        let Function { mut places, has_foreign_rows, targets, .. } =
            std::mem::take(&mut self.listing.function);
        places.sort_by_key(|&(address, _)| address);
        places.dedup();
        // Our listing of bare code names what lies outside it by number, and must assemble as it is.
        let mut zeros =
            places.iter().map(|&(at, place)| place.plus(at.cast_signed().wrapping_neg()));
        let zero =
            zeros.next().filter(|&first| !has_foreign_rows && zeros.all(|zero| zero == first));
        for (address, origin) in targets {
            let first = places.partition_point(|&(at, _)| at < address);
            let mut found = places[first..].iter().take_while(|&&(at, _)| at == address);
            let (place, other) = (found.next().map(|&(_, place)| place), found.next());
            let place = place.or(zero.map(|zero| zero.plus(address.cast_signed())));
            if place.is_none() || other.is_some() {
                let count = if place.is_none() { "no line" } else { "more than one line" };
                let message = format!(
                    "this branch goes to {address:#x}, and {count} of the listed function has that \
                     address; branch to a label instead"
                );
                self.report(Problem::from(&origin, message));
            }
            let place = place.unwrap_or(self.sections.here());
            let defined = self.symbols.define_label(&self.listing.label(address), place);
            self.check(defined);
        }
        self.listing.functions += 1;
    }

    /// An instruction with labels for the listed addresses that it names, if it names any.
    #[inline]
    pub(super) fn with_listed_targets(&mut self, text: &str) -> Option<String> {
        self.listing.has_instructions = true;
        self.listing.is_open.then(|| self.relabel(text)).flatten()
    }

    fn relabel(&mut self, whole: &str) -> Option<String> {
        let text = match self.family {
            Family::Itanium => itanium::Statement::parse(whole).ok()?.instruction,
            _ => whole,
        };
        let machine = self.instructions.machine.as_ref()?;
        let (target, tables) = (machine.variant(machine.wave64), machine.target().tables());
        let body = text.strip_prefix('[').and_then(|text| Some(text.split_once(']')?.1));
        let body = body.unwrap_or(text).as_bytes();
        let forms = tables.mnemonic(&body[mnemonic_span(body)])?.forms.of(tables.ids);
        if !forms.iter().any(|&form| tables.rule(form).is(flag::LABEL))
            || tokens(text).any(|token| token == ".")
        {
            return None;
        }
        let encode = |address: u64| {
            let (mut code, mut encoder) = (Vec::new(), machine.encoder(machine.wave64));
            let evaluate = &evaluate_constant(self.family);
            encoder.encode_with(&without_names(text), address, evaluate, &mut code).ok()?;
            Some(code)
        };
        let alignment = self.family.framing().bundle_len() as u64;
        let bases = self.listing.last.iter().copied().chain([self.address()]);
        let (base, code) =
            bases.map(|at| at - at % alignment).find_map(|at| Some((at, encode(at)?)))?;
        // On a line that has no address, a distance is only a distance.
        if !self.listing.is_row
            && encode(base.wrapping_add(BUNDLE_LEN as u64)).as_ref() == Some(&code)
        {
            return None;
        }
        let origin = self.input.origin();
        let speller = self.listing.speller.get_or_insert_with(|| Box::new(Speller::new(target)));
        let mut found = speller.inspect(&code, 0, base, target);
        while found.branch.is_none() {
            let next = found.address.wrapping_sub(base) as usize + found.len;
            code.get(next)?;
            found = speller.inspect(&code, next, base, target);
        }
        let is_relative = |&(_, part): &(_, usize)| matches!(found.parts[part].item.kind(), Kind::Label { value, .. } if tables.value(value).relative != 0);
        let places = labels(&found).filter(is_relative).map(|(span, part)| {
            let address = found.parts[part].number.unwrap_or(0).cast_unsigned();
            self.listing.function.targets.entry(address).or_insert_with(|| origin.clone());
            (span, self.listing.label(address))
        });
        let labelled = with_replaced(&found.text, places);
        // The framing's part of the text stays as it was written, or left out.
        let labelled = match self.family {
            Family::Itanium => itanium::Statement::parse(&labelled).ok()?.instruction,
            Family::Nvidia if !text.starts_with('[') => labelled.split_once("] ")?.1,
            _ => &labelled,
        };
        let start = text.as_ptr().addr() - whole.as_ptr().addr();
        Some(with_replaced(whole, [(start..start + text.len(), labelled)].into_iter()))
    }
}
