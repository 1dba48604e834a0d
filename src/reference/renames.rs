//! The other names of a target's mnemonics.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::catalog::Mnemonic;
use super::example::syntax_of;
use super::glossary::Glossary;
use crate::family::Semantics;
use crate::spec::Cube;
use crate::spec::tables::Tables;

/// Each name that is never printed, with the one that is: those that the spec states, and those that it
/// accepts for the same fixed bits.
pub fn renames(
    tables: &Tables,
    semantics: &Semantics,
    glossary: &Glossary,
    mnemonics: &BTreeMap<String, Mnemonic>,
) -> BTreeMap<String, String> {
    let printed: BTreeSet<&str> = mnemonics.values().map(|own| &*own.plain_name).collect();
    let mut by_bits: FxHashMap<Cube, [BTreeSet<&str>; 2]> = FxHashMap::default();
    for mnemonic in tables.mnemonics {
        let name = semantics.plain_name(tables.str(mnemonic.name));
        for form in mnemonic.forms.of(tables.ids).iter().map(|&id| tables.rule(id)) {
            let [old, new] = by_bits.entry(tables.cube(form.fixed)).or_default();
            match printed.contains(name) {
                false => old.extend([name]),
                true => new.extend(syntax_of(form).map(|_| name)),
            }
        }
    }
    let mut pairs: Vec<(&str, &str)> = Vec::new();
    for [old, new] in by_bits.values().filter(|[_, new]| new.len() == 1) {
        pairs.extend(old.iter().copied().zip(new.iter().copied().cycle()));
    }
    pairs.sort();
    pairs.extend(
        glossary.renames().filter(|(old, new)| !printed.contains(old) && printed.contains(new)),
    );
    pairs.into_iter().map(|(old, new)| (old.into(), new.into())).collect()
}
