//! Reduces a word of a form to its *shape*: no more than what decides the rules that print it.
//!
//! Most fields are tested for one value at most, such as the register that is spelled `RZ`. One addition
//! turns all such fields into a bit each, which says whether the field differs from that value.

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use wide::u64x2;

use super::piece::Hole;
use crate::spec::tables::{Kind, Rule, Run, Syntax, Tables};
use crate::spec::{Cube, Word};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Shaper {
    /// The value that each field is tested for.
    special: u64x2,
    /// The highest bit of each field, and its others.
    highest: u64x2,
    lower: u64x2,
}

/// What some rules ask of a word's bits.
#[derive(Clone, Copy, Default)]
struct Demands {
    /// The bits that some test wants set, and those that some test wants clear. Those that are both count
    /// one by one.
    ones: Word,
    zeros: Word,
    /// The bits that a test covers without the next, or the other way round.
    edges: Word,
}

/// Makes shapers, and remembers the classes that forms share.
#[derive(Default)]
pub struct Shapers(FxHashMap<u32, Demands>);

impl Shaper {
    #[inline(always)]
    pub fn shape(&self, word: u64x2) -> u64x2 {
        let differing = word ^ self.special;
        (((differing & self.lower) + self.lower) | differing) & self.highest
    }

    /// Whether the words of one shape agree in these bits.
    pub fn fixes(&self, bits: Word) -> bool {
        let [low, high] = (self.highest & !(self.lower << 1u32)).to_array();
        (bits & !Word([low, high, 0, 0])).is_zero()
    }
}

/// The limbs of a 16-byte instruction.
#[inline(always)]
pub fn low_half(Word([low, high, ..]): Word) -> u64x2 {
    u64x2::from_array([low, high])
}

/// Each bit's higher neighbour in its limb.
fn next_bits(word: Word) -> Word {
    Word(word.0.map(|limb| limb >> 1))
}

impl Demands {
    fn test(&mut self, Cube { mask, value }: Cube) {
        self.ones |= value;
        self.zeros |= mask ^ value;
        self.edges |= mask ^ next_bits(mask);
    }

    fn tests_of(&mut self, tables: &Tables, rule: &Rule) {
        if !rule.fixed.is_any() {
            self.test(tables.cube(rule.fixed));
        }
        for &guard in rule.guards.of(tables.guards) {
            tables.guard(guard).for_each(|cube| self.test(cube));
        }
    }
}

impl Shapers {
    /// Nothing if the form's text can depend on more than 128 bits.
    pub fn of(&mut self, tables: &Tables, form: &Rule) -> Option<Shaper> {
        let mut demands = Demands::default();
        demands.tests_of(tables, form);
        for &rival in form.rivals.of(tables.ids) {
            demands.tests_of(tables, tables.rule(rival));
        }
        self.items(tables, form.flat, &mut demands);
        let Demands { ones, zeros, edges } = demands;
        let one_way = ones ^ zeros;
        let lower = one_way & next_bits(one_way) & !edges;
        let highest @ Word([_, _, 0, 0]) = (ones | zeros) & !lower else { return None };
        Some(Shaper { special: low_half(ones), highest: low_half(highest), lower: low_half(lower) })
    }

    fn items(&mut self, tables: &Tables, items: Run, demands: &mut Demands) {
        for item in items.of(tables.items) {
            match item.kind() {
                Kind::Text(_) => {}
                Kind::Number { value, format } => {
                    let value = tables.value(value);
                    if value.relative == 0 && Hole::of(tables, value, format).is_none() {
                        demands.ones |= tables.word(value.bits);
                        demands.zeros |= tables.word(value.bits);
                    }
                }
                Kind::Choice { node } | Kind::Label { node, .. } => {
                    let Demands { ones, zeros, edges } = self.node(tables, node);
                    demands.ones |= ones;
                    demands.zeros |= zeros;
                    demands.edges |= edges;
                }
                Kind::Any(members) => self.items(tables, members, demands),
            }
        }
    }

    fn node(&mut self, tables: &Tables, node: u32) -> Demands {
        if let Some(&demands) = self.0.get(&node) {
            return demands;
        }
        let mut demands = Demands::default();
        let rules = tables.node(node).rules.of(tables.rules);
        for rule in rules.iter().filter(|rule| rule.prints_in(Syntax::Exact)) {
            demands.tests_of(tables, rule);
            self.items(tables, rule.flat, &mut demands);
        }
        *self.0.entry(node).or_insert(demands)
    }
}
