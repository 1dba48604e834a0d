//! The JSON of the pieces that have been met, and which of it belongs in the line that is being written.

use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;
use serde::Serialize;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{push_json, write_escaped};
use crate::codec::{Pen, Text};
use crate::family::{
    DecodedOperand, Keeper, OperandKind, Piece, RegisterRun, TermValue, TracedPiece, Wording,
};

/// The largest block that a fragment is copied in.
const BLOCK: usize = 128;

/// The parts of a line that pieces add to.
#[derive(Clone, Copy)]
#[repr(u32)]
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
pub struct Fragment {
    start: u32,
    len: u32,
    /// The number of its run of registers, or of its set of tags.
    identity: u32,
    list: List,
}

/// The fragments of one piece. A register operand has two, which then need no memory of their own.
pub type OfPiece = SmallVec<[Fragment; 2]>;

type Tags = Vec<(SmolStr, SmolStr)>;

#[derive(Default)]
pub struct Fragments {
    json: Text,
    /// Equal runs share their JSON, and so do equal sets of tags.
    runs: FxHashMap<RegisterRun, Fragment>,
    tags: FxHashMap<Tags, Fragment>,
    tag_sets: Vec<Tags>,
    /// The set that two make together, by their numbers.
    joined_tags: FxHashMap<(u32, u32), Fragment>,
    line: [Vec<Fragment>; List::Tags as usize + 1],
    line_size: usize,
}

impl Fragments {
    pub fn size(&self) -> usize {
        self.json.len()
    }

    #[inline]
    pub fn begin_line(&mut self) {
        self.line.iter_mut().for_each(Vec::clear);
        self.line_size = 0;
    }

    /// No fewer than the bytes of the line's fragments.
    pub fn line_size(&self) -> usize {
        self.line_size
    }

    /// Appends one list of the line. Most of its fragments should fit `N` bytes.
    #[inline(always)]
    pub fn write<const N: usize>(&self, list: List, pen: &mut Pen) {
        for &Fragment { start, len, .. } in &self.line[list as usize] {
            pen.push_part::<N>(&self.json, start as usize, len as usize);
        }
    }

    fn serialise(&mut self, list: List, identity: u32, write: impl FnOnce(&mut Text)) -> Fragment {
        let start = self.json.len();
        write(&mut self.json);
        self.json.push(",");
        Fragment { start: start as u32, len: (self.json.len() - start) as u32, identity, list }
    }

    /// This runs for every branch, since a label depends on its place. serde would take four times as long.
    fn operand(&mut self, operand: &DecodedOperand) -> Fragment {
        let runs: OfPiece = operand.registers.iter().map(|run| self.run(run)).collect();
        self.serialise(List::Operands, 0, |json| {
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
        })
    }

    fn member(&mut self, list: List, name: &str, value: &impl Serialize) -> Fragment {
        self.serialise(list, 0, |json| {
            ["\"", name, "\":"].into_iter().for_each(|part| json.push(part));
            push_json(value, json);
        })
    }

    /// A later tag replaces an earlier one of its name.
    fn tag_set(&mut self, all: impl IntoIterator<Item = (SmolStr, SmolStr)>) -> Fragment {
        let mut tags = Tags::new();
        for tag in all {
            tags.retain(|(name, _)| *name != tag.0);
            tags.push(tag);
        }
        self.tags.get(&tags).copied().unwrap_or_else(|| {
            let fragment = self.serialise(List::Tags, self.tag_sets.len() as u32, |json| {
                for (name, value) in &tags {
                    push_json(name, json);
                    json.push(":");
                    push_json(value, json);
                    json.push(",");
                }
                json.truncate(json.len() - 1);
            });
            self.tag_sets.push(tags.clone());
            *self.tags.entry(tags).or_insert(fragment)
        })
    }

    #[inline(never)]
    fn join_tags(&mut self, earlier: u32, later: u32) -> Fragment {
        self.joined_tags.get(&(earlier, later)).copied().unwrap_or_else(|| {
            let joined = self
                .tag_set([earlier, later].map(|set| self.tag_sets[set as usize].clone()).concat());
            *self.joined_tags.entry((earlier, later)).or_insert(joined)
        })
    }

    fn run(&mut self, run: &RegisterRun) -> Fragment {
        self.runs.get(run).copied().unwrap_or_else(|| {
            let identity = self.runs.len() as u32;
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

impl Keeper for Fragments {
    type Kept = OfPiece;

    #[inline(never)]
    fn keep(&mut self, traced: &TracedPiece) -> OfPiece {
        let (piece, wording) = (Piece::of(traced), Wording::of(traced));
        let mut all = OfPiece::new();
        all.extend(wording.mnemonic.map(|name| self.member(List::Head, "mnemonic", &name)));
        all.extend(wording.guard.map(|guard| self.member(List::Head, "guard", &guard.text)));
        for modifier in &wording.modifiers {
            all.push(self.serialise(List::Modifiers, 0, |json| push_json(modifier, json)));
        }
        all.extend(wording.operands.iter().map(|operand| self.operand(operand)));
        for touch in &piece.touches {
            let read = self.run(&touch.run);
            all.extend(touch.reads().then_some(read));
            all.extend(touch.writes().then_some(Fragment { list: List::Writes, ..read }));
        }
        all.extend(piece.branch.map(|address| self.member(List::Branch, "branch", &address)));
        all.extend(
            (!piece.tags.is_empty())
                .then(|| self.tag_set(piece.tags.into_iter().map(|tag| (tag.name, tag.value)))),
        );
        self.json.reserve(BLOCK);
        all
    }
}

impl Fragments {
    #[inline(always)]
    pub fn add(&mut self, piece: &OfPiece) {
        for &(mut fragment) in piece {
            prefetch_index(self.json.as_bytes(), fragment.start as usize);
            prefetch_index(self.json.as_bytes(), fragment.start as usize + BLOCK - 1);
            let list = &mut self.line[fragment.list as usize];
            match (fragment.list, &list[..]) {
                (_, []) => {}
                (List::Reads | List::Writes, runs)
                    if runs.iter().any(|run| run.identity == fragment.identity) =>
                {
                    continue;
                }
                (List::Branch, _) => list.clear(),
                (List::Tags, &[Fragment { identity: earlier, .. }]) => {
                    list.clear();
                    fragment = self.join_tags(earlier, fragment.identity);
                }
                _ => {}
            }
            self.line[fragment.list as usize].push(fragment);
            self.line_size += fragment.len as usize;
        }
    }
}
