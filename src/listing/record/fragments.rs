//! The JSON of the pieces that have been met, and which of it belongs in the line that is being written.

use rustc_hash::FxHashMap;
use serde::Serialize;
use smol_str::SmolStr;

use super::{push_json, write_escaped};
use crate::codec::{Pen, Text};
use crate::family::{Collector, DecodedOperand, OperandKind, Piece, RegisterRun, TermValue};

/// The largest block that a fragment is copied in.
const BLOCK: usize = 128;

/// The parts of a line that pieces add to.
#[derive(Clone, Copy)]
pub enum List {
    /// The members `guard` and `mnemonic`.
    Head,
    Modifiers,
    Operands,
    Reads,
    Writes,
    Branch,
    Tags,
}

/// Some elements or members, each followed by a comma.
#[derive(Clone, Copy)]
struct Fragment {
    start: u32,
    len: u32,
    /// A line's list has at most one fragment with this number, unless it is 0.
    identity: u32,
    list: List,
}

/// The fragments of one piece.
pub type Range = std::ops::Range<u32>;

#[derive(Default)]
pub struct Fragments {
    json: Text,
    all: Vec<Fragment>,
    /// Equal runs share their JSON, and tags of one name their identity.
    runs: FxHashMap<RegisterRun, Fragment>,
    tags: FxHashMap<SmolStr, u32>,
    line: [Listed; List::Tags as usize + 1],
    line_size: usize,
}

/// One list of a line.
#[derive(Default)]
struct Listed {
    fragments: Vec<Fragment>,
    /// Their identities modulo 64, as bits. It saves searching them.
    sieve: u64,
}

impl Fragments {
    pub fn size(&self) -> usize {
        self.json.len()
    }

    #[inline]
    pub fn begin_line(&mut self) {
        for list in &mut self.line {
            list.fragments.clear();
            list.sieve = 0;
        }
        self.line_size = 0;
    }

    /// No fewer than the bytes of the line's fragments.
    pub fn line_size(&self) -> usize {
        self.line_size
    }

    /// Appends one list of the line. Most of its fragments should fit `N` bytes.
    #[inline(always)]
    pub fn write<const N: usize>(&self, list: List, pen: &mut Pen) {
        for &Fragment { start, len, .. } in &self.line[list as usize].fragments {
            pen.push_part::<N>(&self.json, start as usize, len as usize);
        }
    }

    fn serialise(&mut self, list: List, identity: u32, write: impl FnOnce(&mut Text)) -> Fragment {
        let start = self.json.len();
        write(&mut self.json);
        self.json.push(",");
        Fragment { start: start as u32, len: (self.json.len() - start) as u32, identity, list }
    }

    /// Labels are never kept, so this runs for every branch. serde would take four times as long.
    fn add_operand(&mut self, operand: &DecodedOperand) {
        let runs: Vec<Fragment> = operand.registers.iter().map(|run| self.run(run)).collect();
        let fragment = self.serialise(List::Operands, 0, |json| {
            json.push("{\"text\":\"");
            json.write_within(2 * operand.text.len(), |pen| {
                write_escaped(operand.text.as_bytes(), pen)
            });
            for part in [
                "\",\"role\":\"",
                operand.access.name(),
                "\",\"kind\":\"",
                operand.kind.name(),
                "\"",
            ] {
                json.push(part);
            }
            write_value(operand, json);
            json.push(",\"registers\":[");
            runs.iter().for_each(|run| {
                json.push_again(run.start as usize..(run.start + run.len) as usize)
            });
            json.truncate(json.len() - usize::from(!runs.is_empty()));
            json.push("]}");
        });
        self.all.push(fragment);
    }

    fn add_member(&mut self, list: List, identity: u32, name: &str, value: &impl Serialize) {
        let fragment = self.serialise(list, identity, |json| {
            push_json(&name, json);
            json.push(":");
            push_json(value, json);
        });
        self.all.push(fragment);
    }

    fn run(&mut self, run: &RegisterRun) -> Fragment {
        self.runs.get(run).copied().unwrap_or_else(|| {
            let identity = self.runs.len() as u32 + 1;
            let fragment = self.serialise(List::Reads, identity, |json| push_json(run, json));
            *self.runs.entry(run.clone()).or_insert(fragment)
        })
    }
}

fn write_value(operand: &DecodedOperand, json: &mut Text) {
    let start = json.len();
    json.push(",\"value\":");
    match (operand.kind, operand.value()) {
        (OperandKind::Label, Some(TermValue::Number(at))) => push_json(&at.cast_unsigned(), json),
        (_, Some(TermValue::Number(number))) => push_json(number, json),
        (_, Some(TermValue::Float(number, _))) if number.is_finite() => push_json(number, json),
        (_, Some(TermValue::Name(name))) => push_json(name, json),
        _ => json.truncate(start),
    }
}

impl Collector for Fragments {
    type Kept = Range;

    #[inline(never)]
    fn keep(&mut self, piece: Piece) -> Range {
        let first = self.all.len() as u32;
        piece.mnemonic.inspect(|name| self.add_member(List::Head, 0, "mnemonic", name));
        piece.guard.inspect(|guard| self.add_member(List::Head, 0, "guard", &guard.text));
        for modifier in &piece.modifiers {
            let fragment = self.serialise(List::Modifiers, 0, |json| push_json(modifier, json));
            self.all.push(fragment);
        }
        piece.operands.iter().for_each(|operand| self.add_operand(operand));
        for touch in &piece.touches {
            let read = self.run(&touch.run);
            self.all.extend(touch.reads().then_some(read));
            self.all.extend(touch.writes().then_some(Fragment { list: List::Writes, ..read }));
        }
        piece.branch.inspect(|address| self.add_member(List::Branch, 1, "branch", address));
        for (name, value) in piece.tags {
            let next = self.tags.len() as u32 + 1;
            let identity = *self.tags.entry(name.clone()).or_insert(next);
            self.add_member(List::Tags, identity, &name, &value);
        }
        self.json.reserve(BLOCK);
        first..self.all.len() as u32
    }

    #[inline]
    fn add(&mut self, piece: &Range) {
        for fragment in &self.all[piece.start as usize..piece.end as usize] {
            let list = &mut self.line[fragment.list as usize];
            let bit = 1 << (fragment.identity % 64);
            if list.sieve & bit != 0
                && fragment.identity != 0
                && let Some(earlier) =
                    list.fragments.iter().position(|other| other.identity == fragment.identity)
            {
                // A run stays where it first came, and a later tag replaces an earlier one.
                if let List::Reads | List::Writes = fragment.list {
                    continue;
                }
                list.fragments.remove(earlier);
            }
            list.sieve |= bit;
            list.fragments.push(*fragment);
            self.line_size += fragment.len as usize;
        }
    }
}
