//! Covers a table with rules: patterns of bits, after the special cases that override them.

use std::cmp::Reverse;

use super::habits::Habits;
use crate::solver::table::{Cell, Specials, Table};
use crate::solver::word::{self, Word};

#[derive(Clone, Debug)]
pub struct Rule {
    /// The bits tested, and their values.
    pub mask: Word,
    pub bits: Word,
    /// Fields that must hold one of these values.
    pub specials: Vec<Specials>,
    pub cell: Cell,
}

impl Rule {
    pub fn matches(&self, word: Word) -> bool {
        word & self.mask == self.bits
            && self.specials.iter().all(|field| field.values.contains(&(word & field.mask)))
    }
}

/// The rules of a table, the first that matches deciding. Rules with the same specials never
/// overlap, and among them the one that real code uses comes first. `silent` is the empty text.
pub fn cover(table: &Table, silent: Option<Cell>, habits: &Habits) -> Vec<Rule> {
    let axes = &table.axes;
    let size = 1 << axes.bits.count_ones();
    let popularity = habits.popularity(table);
    let specials_of = |layer: usize| -> Vec<Specials> {
        axes.specials(layer * size)
            .filter_map(|(field, value)| Some(Specials { mask: field.mask, values: vec![value?] }))
            .collect()
    };
    let masks = |specials: &[Specials]| specials.iter().map(|field| field.mask).collect::<Vec<_>>();
    let mut layers: Vec<usize> = (0..table.cells.len() / size).collect();
    layers.sort_by_cached_key(|&layer| (specials_of(layer).len(), masks(&specials_of(layer))));
    let mut rules: Vec<Rule> = Vec::new();
    for layer in layers {
        let specials = specials_of(layer);
        let applies = |rule: &&Rule| {
            let met = |field: &Specials| {
                specials
                    .iter()
                    .any(|own| own.mask == field.mask && field.values.contains(&own.values[0]))
            };
            rule.specials.iter().all(met)
        };
        let inherited: Vec<&Rule> = rules.iter().filter(applies).collect();
        // What each cell still needs: nothing, if it is right already.
        let needs = (0..size).map(|cell| {
            let bits = word::deposit(cell as u128, axes.bits);
            let now = inherited
                .iter()
                .find(|rule| bits & rule.mask == rule.bits)
                .map_or(Cell::Illegal, |rule| rule.cell);
            Some(table.cells[layer * size + cell]).filter(|&wanted| wanted != now)
        });
        let mut needs: Vec<Option<Cell>> = needs.collect();
        // A special rule is tried first, so it must also offer the plainer ways to get its text.
        for (cell, &value) in table.cells[layer * size..][..size].iter().enumerate() {
            if matches!(value, Cell::Value(_))
                && Some(value) != silent
                && needs[cell].is_none()
                && needs.contains(&Some(value))
            {
                needs[cell] = Some(value);
            }
        }
        let default = word::extract(habits.default, axes.bits) as usize;
        let mut new = Vec::new();
        for (free, cell, value) in cubes(needs, &popularity[layer * size..][..size], default) {
            let mask = word::deposit(!free as u128, axes.bits);
            let rule = Rule {
                mask,
                bits: word::deposit(cell as u128, axes.bits) & mask,
                specials: specials.clone(),
                cell: value,
            };
            if !rules.iter_mut().any(|other| absorb(other, &rule)) {
                new.push(rule);
            }
        }
        rules.splice(..0, new);
    }
    rules
}

/// Whether each rule is narrower than every later one that it overlaps, so that order is not needed.
pub fn are_nested(rules: &[Rule]) -> bool {
    let disjoint = |a: &Rule, b: &Rule| (a.bits ^ b.bits) & a.mask & b.mask != 0;
    let within = |a: &Rule, b: &Rule| {
        b.mask & !a.mask == 0
            && a.specials.len() > b.specials.len()
            && b.specials.iter().all(|field| a.specials.contains(field))
    };
    rules
        .iter()
        .enumerate()
        .all(|(place, a)| rules[place + 1..].iter().all(|b| disjoint(a, b) || within(a, b)))
}

/// Adds the special value of `rule` to the list of `other`, if they differ in nothing else.
fn absorb(other: &mut Rule, rule: &Rule) -> bool {
    let alike = (other.mask, other.bits, other.cell) == (rule.mask, rule.bits, rule.cell)
        && other
            .specials
            .iter()
            .map(|field| field.mask)
            .eq(rule.specials.iter().map(|field| field.mask));
    let mut differing = other.specials.iter_mut().zip(&rule.specials).filter(|(a, b)| a != b);
    match (differing.next(), differing.next()) {
        (Some((list, one)), None) if alike => list.values.extend(&one.values),
        _ => return false,
    }
    true
}

/// Disjoint cubes over the cells in need: the free bits of each, one of its cells, and its value.
fn cubes(
    mut needs: Vec<Option<Cell>>,
    popularity: &[usize],
    default: usize,
) -> Vec<(usize, usize, Cell)> {
    let mut order: Vec<usize> = (0..needs.len()).collect();
    order.sort_by_key(|&cell| Reverse(popularity[cell]));
    let mut cubes = Vec::new();
    for cell in order {
        let Some(value) = needs[cell].filter(|&value| value != Cell::Unknown) else { continue };
        let (mut members, mut free) = (vec![cell], 0);
        // Bits that make no difference to the text are freed before those whose other value is unknown.
        for unknown_will_do in [false, true] {
            for place in (0..needs.len().ilog2()).map(|place| 1 << place) {
                let joins = |&member: &usize| matches!(needs[member ^ place], Some(other) if other == value || other == Cell::Unknown);
                let useful = members.iter().any(|member| needs[member ^ place] == Some(value));
                // The encoder fills free bits with the default, which must give real code its own word.
                let habitual = popularity[cell] == 0 || (cell ^ default) & place == 0;
                if free & place == 0
                    && habitual
                    && (useful || unknown_will_do)
                    && members.iter().all(joins)
                {
                    members.extend(members.clone().into_iter().map(|member| member ^ place));
                    free |= place;
                }
            }
        }
        members.into_iter().for_each(|member| needs[member] = None);
        cubes.push((free, cell, value));
    }
    // In numerical order, unless that would put a rule before a more popular one of the same text.
    let mut sorted = cubes.clone();
    sorted.sort_by_key(|&(free, cell, _)| cell & !free);
    for &(_, _, value) in &cubes {
        let by_popularity = cubes.iter().filter(|cube| cube.2 == value);
        sorted
            .iter_mut()
            .filter(|cube| cube.2 == value)
            .zip(by_popularity)
            .for_each(|(place, cube)| *place = *cube);
    }
    sorted
}
