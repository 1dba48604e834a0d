//! Chooses probes: for the empty cells of tables, at random to test the model, and among the words
//! that the model forbids, to find legal ones that no single change leads to.

use rustc_hash::FxHashSet;

use super::evidence::Evidence;
use crate::solver::model::Model;
use crate::solver::table::{Cell, Table};
use crate::solver::word::{self, BODY, REUSE, Word};

/// How often a cell must be illegal, each time in another legal word, to count as illegal itself.
fn tries_needed(table: &Table) -> u8 {
    match table.cells.len() {
        0..=4 => 6,
        5..=32 => 4,
        33..=512 => 2,
        _ => 1,
    }
}

/// Marks the cells that have been tried in vain, and counts the tries of the others.
pub fn mark_illegal(table: &mut Table, evidence: &Evidence) -> Vec<u8> {
    let (mask, needed) = (table.axes.mask() | REUSE, tries_needed(table));
    let mut tries = vec![0u8; table.cells.len()];
    if !table.cells.contains(&Cell::Unknown) {
        return tries;
    }
    for sample in &evidence.samples {
        let Some(parent) = sample.parent.filter(|parent| (parent ^ sample.word) & !mask == 0)
        else {
            continue;
        };
        let cell = table.axes.index(sample.word);
        if table.cells[cell] == Cell::Unknown
            && evidence.find(parent).is_some_and(|parent| parent.text().is_some())
        {
            tries[cell] = tries[cell].saturating_add(1);
            if tries[cell] >= needed && sample.text().is_none() {
                table.cells[cell] = Cell::Illegal;
            }
        }
    }
    tries
}

/// Asks about at most `limit` unknown cells, each in a legal word where no other table forbids it.
/// Returns the cells that other tables forbid wherever they are tried.
pub fn fill(
    table: &Table,
    tries: &[u8],
    model: &Model,
    limit: usize,
    evidence: &mut Evidence,
    rng: &mut fastrand::Rng,
) -> Vec<usize> {
    let needed = tries_needed(table);
    let mut cells: Vec<usize> = (0..tries.len())
        .filter(|&cell| table.cells[cell] == Cell::Unknown && tries[cell] < needed + 2)
        .collect();
    rng.shuffle(&mut cells);
    let mut forbidden = Vec::new();
    let mut asked = 0;
    for cell in cells {
        if asked >= limit {
            break;
        }
        let mut wanted = needed.saturating_sub(tries[cell]).max(1);
        let (mut possible, mut found) = (false, false);
        for _ in 0..24 {
            let context = context(model, rng);
            let Some(word) = table.axes.move_to(cell, context & !REUSE, rng) else { continue };
            possible = true;
            if !model.forbids(word) && evidence.ask(word, Some(context)) {
                found = true;
                wanted -= 1;
                // Most cells of a large table are legal at the first try.
                if wanted == 0 || tries[cell] == 0 && table.cells.len() > 32 {
                    break;
                }
            }
        }
        asked += usize::from(found);
        if possible && !found {
            forbidden.push(cell);
        }
    }
    forbidden
}

/// Tries the illegal cells of a table once more, in words that the other tables mind least. The
/// first tries may have failed for a reason that was found only later.
pub fn retry(table: &Table, model: &Model, evidence: &mut Evidence, rng: &mut fastrand::Rng) {
    let objections =
        |word: Word| model.tables().filter(|table| table.at(word) == Cell::Illegal).count();
    let tries = usize::from(tries_needed(table));
    for cell in (0..table.cells.len()).filter(|&cell| table.cells[cell] == Cell::Illegal) {
        let candidate = |_| {
            let context = context(model, rng);
            Some((table.axes.move_to(cell, context & !REUSE, rng)?, context))
        };
        let mut candidates: Vec<(Word, Word)> = (0..4 * tries).filter_map(candidate).collect();
        candidates.sort_by_cached_key(|&(word, _)| objections(word));
        for (word, context) in candidates.into_iter().take(tries) {
            evidence.ask(word, Some(context));
        }
    }
}

/// Random bits in which some fields have special values.
fn noise(model: &Model, rng: &mut fastrand::Rng) -> Word {
    let thinning = [1, 1, 2, 3][rng.usize(..4)];
    let mut word = word::random(rng, thinning);
    // Many reuse flags are illegal, and would hide what else the word could show.
    word &= if rng.u8(..3) == 0 { word } else { !REUSE };
    let special_share = [0, 2, 3, 6][rng.usize(..4)];
    for field in &model.fields {
        if rng.u8(..10) < special_share {
            word = word::splice(word, field.mask, field.random_special(rng));
        }
    }
    word
}

/// A random word that the model does not forbid.
pub fn plausible(model: &Model, rng: &mut fastrand::Rng) -> Word {
    let source = noise(model, rng);
    let mut word = context(model, rng);
    let strict: Vec<&Table> =
        model.tables().filter(|table| table.cells.contains(&Cell::Illegal)).collect();
    let free = strict.iter().fold(BODY, |free, table| free & !table.axes.mask());
    word = word::splice(word & !REUSE, free, source);
    for table in &strict {
        let changed = word::splice(word, table.axes.mask(), source);
        if strict.iter().all(|table| table.at(changed) != Cell::Illegal) {
            word = changed;
        }
    }
    word
}

/// The bits that legality depends on.
fn strict_bits(model: &Model) -> Word {
    let strict = model.tables().filter(|table| table.cells.contains(&Cell::Illegal));
    strict.fold(0, |mask, table| mask | table.axes.bits) & !REUSE
}

/// Whether legal words are islands among many bits, as with conversions between many formats.
pub fn is_sparse(model: &Model) -> bool {
    let registers = model.register_masks().fold(0, |all, mask| all | mask);
    model.gates.iter().any(|gate| {
        (gate.axes.bits & !registers).count_ones() >= 5 && gate.legal_cells() * 2 < gate.cells.len()
    })
}

/// Asks about at most `limit` forbidden combinations of the bits that legality depends on.
pub fn explore(
    model: &Model,
    limit: usize,
    evidence: &mut Evidence,
    rng: &mut fastrand::Rng,
) -> usize {
    let mask = strict_bits(model);
    if mask == 0 || limit == 0 {
        return 0;
    }
    let plain = evidence.samples.iter().filter(|sample| sample.word & REUSE == 0);
    let mut seen: FxHashSet<Word> = plain.map(|sample| sample.word & mask).collect();
    let combinations = 1usize << mask.count_ones().min(24);
    let mut asked = 0;
    for attempt in 0..(2 * combinations).min(limit * 8) {
        let context = context(model, rng);
        let bits = match attempt % 2 {
            // An odd stride visits every combination, in a scattered order.
            0 => word::deposit(attempt as u128 / 2 * 0x9e37_79b9, mask),
            _ => context ^ word::random(rng, 3),
        };
        let word = word::splice(context & !REUSE, mask, bits);
        if asked < limit && model.forbids(word) && seen.insert(word & mask) {
            asked += usize::from(evidence.ask(word, None));
        }
    }
    asked
}

fn context(model: &Model, rng: &mut fastrand::Rng) -> Word {
    model.examples[rng.u32(..model.examples.len() as u32) as usize]
}
