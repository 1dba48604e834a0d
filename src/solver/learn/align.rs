//! Lines the texts of one opcode up in columns, so that each column depends on few bits.
//!
//! An atom goes in the first column after everything that was ever seen before it. Atoms seen in
//! both orders, like the two types of a conversion, share a column. Any alignment spells the texts
//! correctly; a poor one only makes larger tables, and filling those corrects it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::layouts::Layouts;
use crate::solver::model::{Atom, Phrase};
use crate::solver::text::Zone;

pub struct Alignment {
    /// The explained samples.
    pub rows: Vec<usize>,
    pub columns: Vec<Column>,
    pub phrases: Vec<Phrase>,
    pub pivot: Option<usize>,
}

pub struct Column {
    pub zone: Zone,
    /// The phrase in each row.
    pub phrases: Vec<u32>,
}

impl Alignment {
    pub fn new(layouts: &Layouts) -> Self {
        let (rows, sentences): (Vec<usize>, Vec<&[u32]>) = (layouts.sentences.iter().enumerate())
            .filter_map(|(row, sentence)| Some((row, sentence.atoms()?)))
            .unzip();
        let depths = depths(layouts, &sentences);
        let keys: Vec<(Zone, usize)> =
            layouts.atoms.iter().map(|atom| atom.zone).zip(depths).collect();
        let mut order = keys.clone();
        order.sort_unstable();
        order.dedup();
        let column_of: Vec<usize> =
            keys.iter().map(|key| order.partition_point(|other| other < key)).collect();
        let mut columns: Vec<Column> =
            order.iter().map(|&(zone, _)| Column { zone, phrases: vec![0; rows.len()] }).collect();

        let single =
            (0..layouts.atoms.len() as u32).map(|atom| Phrase { atoms: vec![atom], opens: false });
        let mut phrases: Vec<Phrase> = std::iter::once(Phrase::default()).chain(single).collect();
        let mut longer = FxHashMap::default();
        let mut grow = |phrase: u32, atom: Option<u32>| {
            *longer.entry((phrase, atom)).or_insert_with(|| {
                let atoms = phrases[phrase as usize].atoms.iter().copied().chain(atom).collect();
                phrases.push(Phrase { atoms, opens: atom.is_none() });
                phrases.len() as u32 - 1
            })
        };
        for (row, sentence) in sentences.iter().enumerate() {
            for &atom in *sentence {
                let phrase = &mut columns[column_of[atom as usize]].phrases[row];
                *phrase = if *phrase == 0 { atom + 1 } else { grow(*phrase, Some(atom)) };
            }
        }
        let pivot = columns
            .iter()
            .position(|column| column.zone == Zone::Operand && !column.phrases.contains(&0));
        for row in (0..rows.len()).filter(|_| pivot.is_none()) {
            if let Some(column) = columns
                .iter_mut()
                .find(|column| column.zone == Zone::Operand && column.phrases[row] != 0)
            {
                column.phrases[row] = grow(column.phrases[row], None);
            }
        }
        Self { rows, columns, phrases, pivot }
    }
}

/// For each atom, the length of the longest chain of atoms seen before it in its zone.
fn depths(layouts: &Layouts, sentences: &[&[u32]]) -> Vec<usize> {
    let nodes = nodes(&layouts.atoms, layouts.fields.len());
    let count = layouts.atoms.len() + layouts.fields.len();
    let mut pairs = FxHashSet::default();
    for pair in sentences.iter().flat_map(|sentence| sentence.windows(2)) {
        let (before, after) = (pair[0] as usize, pair[1] as usize);
        if layouts.atoms[before].zone == layouts.atoms[after].zone {
            pairs.insert((nodes[before], nodes[after]));
        }
    }
    let mut next = vec![Vec::new(); count];
    pairs.iter().for_each(|&(before, after)| next[before].push(after));
    let reach: Vec<Vec<bool>> = (0..count).map(|node| reachable(&next, node)).collect();
    let mut depths = vec![0; count];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(before, after) in &pairs {
            let depth = depths[before] + usize::from(!reach[after][before]);
            changed |= depth > depths[after];
            depths[after] = depths[after].max(depth);
        }
    }
    nodes.into_iter().map(|node| depths[node]).collect()
}

fn reachable(next: &[Vec<usize>], start: usize) -> Vec<bool> {
    let mut seen = vec![false; next.len()];
    let mut stack = vec![start];
    while let Some(node) = stack.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            stack.extend(&next[node]);
        }
    }
    seen
}

/// Numbers the atoms so that spellings of one operand, which share a field, have one number.
fn nodes(atoms: &[Atom], fields: usize) -> Vec<usize> {
    let mut group: Vec<usize> = (0..fields).collect();
    for atom in atoms {
        for (first, second) in atom.fields().zip(atom.fields().skip(1)) {
            let (kept, merged) = (group[first], group[second]);
            group.iter_mut().filter(|member| **member == merged).for_each(|member| *member = kept);
        }
    }
    atoms
        .iter()
        .enumerate()
        .map(|(place, atom)| atom.fields().next().map_or(fields + place, |field| group[field]))
        .collect()
}
