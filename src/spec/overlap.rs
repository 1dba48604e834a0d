//! Decides which rule wins where several match, and finds the rules that never do.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use super::pattern::{Pattern, covers};
use super::tables::Syntax;
use super::word::{Cube, Word};

pub struct Candidate<'a> {
    pub pattern: &'a Pattern,
    /// The syntaxes that print it, as bits.
    pub syntaxes: u8,
    pub ordered: bool,
    /// Tests that constant arguments passed. They make a rule narrower, though its pattern can't show it.
    pub decided: usize,
}

pub enum Fault {
    Overlap { rules: [usize; 2], witness: Word },
    Cycle(usize),
    TooComplex(usize),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Ranking {
    /// The printed rules, strongest first.
    pub order: Vec<usize>,
    /// For each rule, the overlapping rules that beat it, strongest first.
    pub rivals: Vec<Vec<usize>>,
}

/// The ranking, and which rules can never win.
pub fn rank(rules: &[Candidate]) -> Result<(Ranking, Vec<bool>), Vec<Fault>> {
    let cubes = rules
        .iter()
        .enumerate()
        .map(|(index, rule)| rule.pattern.cubes().map_err(|_| vec![Fault::TooComplex(index)]));
    let cubes = cubes.collect::<Result<Vec<_>, _>>()?;
    let mut rivals = vec![Vec::new(); rules.len()];
    let mut faults = Vec::new();
    let mut pairs = Vec::new();
    touching(
        rules,
        (0..rules.len()).filter(|&index| rules[index].syntaxes != 0).collect(),
        &mut pairs,
    );
    pairs.sort_unstable();
    for [a, b] in pairs {
        let Some(both) = cubes[a].iter().find_map(|x| cubes[b].iter().find_map(|y| x.meet(y)))
        else {
            continue;
        };
        let narrowness = |rule: &Candidate| (rule.decided, Reverse(rule.syntaxes.count_ones()));
        let strength = match (covers(&cubes[b], &cubes[a]), covers(&cubes[a], &cubes[b])) {
            _ if rules[a].ordered && rules[b].ordered => Ordering::Greater,
            (true, true) => narrowness(&rules[a]).cmp(&narrowness(&rules[b])),
            (a_inside, b_inside) => a_inside.cmp(&b_inside),
        };
        match strength {
            Ordering::Greater => rivals[b].push(a),
            Ordering::Less => rivals[a].push(b),
            Ordering::Equal => faults.push(Fault::Overlap { rules: [a, b], witness: both.value }),
        }
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    let mut order = strongest_first(&rivals).map_err(|rule| vec![Fault::Cycle(rule)])?;
    let mut place = vec![0; rules.len()];
    order.iter().enumerate().for_each(|(at, &rule)| place[rule] = at);
    rivals.iter_mut().for_each(|rivals| rivals.sort_by_key(|&rival| place[rival]));
    order.retain(|&rule| rules[rule].syntaxes != 0);
    let dead = (0..rules.len()).map(|rule| {
        let loses_in = |syntax: Syntax| {
            let prints = |index: usize| rules[index].syntaxes & syntax as u8 != 0;
            let stronger = rivals[rule]
                .iter()
                .filter(|&&rival| prints(rival))
                .flat_map(|&rival| &cubes[rival]);
            !prints(rule) || covers(&stronger.copied().collect::<Vec<Cube>>(), &cubes[rule])
        };
        rules[rule].syntaxes != 0 && loses_in(Syntax::Exact) && loses_in(Syntax::Vendor)
    });
    let dead = dead.collect();
    Ok((Ranking { order, rivals }, dead))
}

/// The pairs among `group` whose fixed bits overlap. Splitting on the bits that all of them fix keeps
/// this near linear for opcode tables.
fn touching(rules: &[Candidate], mut group: Vec<usize>, pairs: &mut Vec<[usize; 2]>) {
    let fixed = |index: usize| &rules[index].pattern.fixed;
    let shared = group.iter().fold(Word::ONES, |shared, &index| shared & fixed(index).mask);
    let key = |index: &usize| (fixed(*index).value & shared).0;
    group.sort_by_key(key);
    if group.first().map(key) != group.last().map(key) {
        return group
            .chunk_by(|a, b| key(a) == key(b))
            .for_each(|part| touching(rules, part.to_vec(), pairs));
    }
    for (at, &a) in group.iter().enumerate() {
        let meets = |&&b: &&usize| {
            rules[a].syntaxes & rules[b].syntaxes != 0 && fixed(a).overlaps(fixed(b))
        };
        pairs.extend(group[at + 1..].iter().filter(meets).map(|&b| [a.min(b), a.max(b)]));
    }
}

/// An order in which every rule follows its rivals, or a rule that is caught in a cycle.
fn strongest_first(rivals: &[Vec<usize>]) -> Result<Vec<usize>, usize> {
    let mut waiting: Vec<usize> = rivals.iter().map(Vec::len).collect();
    let mut beaten = vec![Vec::new(); rivals.len()];
    for (rule, rivals) in rivals.iter().enumerate() {
        rivals.iter().for_each(|&rival| beaten[rival].push(rule));
    }
    let mut ready: BinaryHeap<_> =
        (0..rivals.len()).filter(|&rule| waiting[rule] == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(rule)) = ready.pop() {
        order.push(rule);
        for &weaker in &beaten[rule] {
            waiting[weaker] -= 1;
            if waiting[weaker] == 0 {
                ready.push(Reverse(weaker));
            }
        }
    }
    waiting.iter().position(|&count| count > 0).map_or(Ok(order), Err)
}
