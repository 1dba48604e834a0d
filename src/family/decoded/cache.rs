//! Cuts each form into groups of items, and remembers what each group says for the bits that it depends on.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Decoded, Piece};
use crate::codec::Trace;
use crate::spec::Word;
use crate::spec::tables::{Item, Kind, NONE, Role, Rule, Syntax, Tables, flag};

/// The cache starts again past this, which keeps memory flat.
const MOST_PIECES: usize = 1 << 16;

/// Items that make one piece. Forms that have the same ones share it.
struct Group {
    items: Vec<Item>,
    /// Whether its text starts with the mnemonic.
    opens: bool,
    /// The form whose implicit operands and tags these are.
    form: Option<u32>,
    bits: Word,
    has_label: bool,
}

/// All that a piece depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    group: u32,
    bits: Word,
    /// 0 but for a label.
    address: u64,
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Word([first, second, third, framing]) = self.bits;
        state.write_u64(first ^ third);
        state.write_u64(second ^ self.address);
        state.write_u64(framing ^ u64::from(self.group) << 40);
    }
}

#[derive(Default)]
pub struct Pieces {
    /// By form: its groups, once it has been met.
    plans: Vec<Vec<u32>>,
    groups: Vec<Group>,
    group_ids: FxHashMap<(Vec<Item>, bool), u32>,
    known: FxHashMap<Key, Arc<Piece>>,
    node_bits: FxHashMap<u32, Word>,
    made: u64,
    trace: Trace,
}

/// The bits that a rule's registers and unprinted operands depend on, and those of the classes in it. The
/// tables have only those that decide its text.
fn bits_of_rule(tables: &Tables, rule: &Rule, nodes: &mut FxHashMap<u32, Word>) -> Word {
    let facts = tables.facts(rule);
    let registers = facts.registers.of(tables.registers).iter();
    let values =
        registers.flat_map(|register| [register.index, register.count]).filter(|&v| v != NONE);
    let own = values.fold(Word::ZERO, |all, value| all | tables.word(tables.value(value).bits));
    let inner =
        [rule.items, facts.implicit].map(|items| bits_of(tables, items.of(tables.items), nodes));
    own | inner[0] | inner[1]
}

/// The bits that some items depend on. `nodes` has those of the classes that are done.
fn bits_of(tables: &Tables, items: &[Item], nodes: &mut FxHashMap<u32, Word>) -> Word {
    items.iter().fold(Word::ZERO, |all, item| {
        let (value, node) = match item.kind() {
            Kind::Text(_) => (None, None),
            Kind::Number { value, .. } => (Some(value), None),
            Kind::Choice { node } => (None, Some(node)),
            Kind::Label { value, node } => (Some(value), Some(node)),
            Kind::Any(members) => return all | bits_of(tables, members.of(tables.items), nodes),
        };
        let of_node = node.map_or(Word::ZERO, |id| {
            nodes.get(&id).copied().unwrap_or_else(|| {
                let node = tables.node(id);
                let rules = node.rules.of(tables.rules).iter();
                let bits = rules.fold(tables.word(node.bits), |all, rule| {
                    all | bits_of_rule(tables, rule, nodes)
                });
                *nodes.entry(id).or_insert(bits)
            })
        });
        all | of_node | value.map_or(Word::ZERO, |value| tables.word(tables.value(value).bits))
    })
}

fn depends_on_address(tables: &Tables, items: &[Item]) -> bool {
    items.iter().any(|item| match item.kind() {
        Kind::Text(_) => false,
        Kind::Number { value, .. } => tables.value(value).relative != 0,
        Kind::Choice { node } => tables.node(node).flags & u32::from(flag::LABEL) != 0,
        Kind::Label { .. } => true,
        Kind::Any(members) => depends_on_address(tables, members.of(tables.items)),
    })
}

impl Pieces {
    pub fn made(&self) -> u64 {
        self.made
    }

    /// Gives `out` the pieces of an instruction of this form and length, if it is one.
    #[inline]
    pub fn of(
        &mut self,
        (tables, syntax): (&Tables, Syntax),
        (form, len): (u32, usize),
        (word, address): (&Word, u64),
        out: &mut Decoded,
    ) -> Option<()> {
        if self.plans.get(form as usize).is_none_or(Vec::is_empty) {
            self.plan(tables, syntax, form);
        }
        let own = *word & (Word::low(8 * len as u32) | tables.header.given);
        let steps = self.plans[form as usize].len();
        out.pieces.truncate(steps);
        out.tag_bits = 0;
        for step in 0..steps {
            let id = self.plans[form as usize][step];
            let group = &self.groups[id as usize];
            let key = Key {
                group: id,
                bits: own & group.bits,
                address: if group.has_label { address } else { 0 },
            };
            let piece = match self.known.get(&key) {
                Some(piece) => piece,
                None => self.make(tables, syntax, key, word)?,
            };
            out.tag_bits |= piece.tag_bits;
            // The last instruction often had the same, and counting references is slow.
            match out.pieces.get_mut(step) {
                Some(last) if Arc::ptr_eq(last, piece) => {}
                Some(last) => *last = piece.clone(),
                None => out.pieces.push(piece.clone()),
            }
        }
        Some(())
    }

    #[cold]
    fn make(
        &mut self,
        tables: &Tables,
        syntax: Syntax,
        key @ Key { group: id, address, .. }: Key,
        word: &Word,
    ) -> Option<&Arc<Piece>> {
        let Group { items, opens, form, .. } = &self.groups[id as usize];
        self.trace.run_items(tables, items, (word, address), syntax, form.is_some())?;
        let mut piece = Piece::of(tables, &self.trace, word, *opens);
        form.inspect(|&form| piece.add_tags(tables, tables.facts(tables.rule(form)).tags));
        if self.known.len() == MOST_PIECES {
            self.known.clear();
        }
        self.made += 1;
        piece.serial = self.made;
        Some(self.known.entry(key).or_insert(Arc::new(piece)))
    }

    /// An item with a role stands alone. Others stay together, since one modifier may take several.
    #[cold]
    fn plan(&mut self, tables: &Tables, syntax: Syntax, form: u32) {
        let (rule, header) = (tables.rule(form), tables.header);
        let unused = header.untested(syntax);
        let mut add = |items: &[Item], opens: bool, form: Option<u32>| {
            let (bits, has_label) =
                (bits_of(tables, items, &mut self.node_bits), depends_on_address(tables, items));
            self.groups.push(Group {
                items: items.into(),
                opens,
                form,
                bits: bits & !unused,
                has_label,
            });
            self.groups.len() as u32 - 1
        };
        let is_plain = |item: &Item| item.role() == Role::Modifier;
        let is_separator = |item: &Item| matches!(item.kind(), Kind::Text(text) if tables.str(text).trim_matches([' ', ',']).is_empty());
        let (mut plan, mut opens) = (Vec::new(), true);
        for items in rule.items.of(tables.items).chunk_by(|a, b| is_plain(a) && is_plain(b)) {
            if !items.iter().all(is_separator) {
                let opens = items[0].role() != Role::Guard && std::mem::take(&mut opens);
                let id = self.group_ids.entry((items.into(), opens));
                plan.push(*id.or_insert_with(|| add(items, opens, None)));
            }
        }
        plan.push(add(tables.facts(rule).implicit.of(tables.items), false, Some(form)));
        self.plans.resize(header.forms as usize, Vec::new());
        self.plans[form as usize] = plan;
    }
}
