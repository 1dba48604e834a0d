//! Looks up what a spec says to people about a mnemonic.

use super::fields::Layout;
use super::spell::words_in;
use crate::spec::glossary::{Entry, Slot};
use crate::spec::tables::Tables;

pub struct Glossary<'t>(Vec<Entry<'t>>);

pub struct Modifier<'t> {
    pub name: &'t str,
    pub words: &'t str,
    pub about: &'t str,
}

/// The entries for one mnemonic, each kind in the spec's order.
#[derive(Default)]
pub struct Entries<'g> {
    pub operands: Vec<&'g [Slot<'g>]>,
    /// Each with the shapes that it is for.
    pub parts: Vec<(&'g str, &'g [&'g str])>,
    pub modifiers: Vec<Modifier<'g>>,
    pub keywords: Vec<&'g str>,
    /// For each such spelling, what follows the mnemonic.
    unwritten: Vec<&'g str>,
}

/// Whether `text` fits one of a list of patterns, in which `*` stands for any text.
pub fn fits(patterns: &str, text: &str) -> bool {
    patterns.split(',').any(|pattern| {
        let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
        let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
        let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        let after = |rest| {
            middle.split('*').try_fold(rest, |rest: &str, piece| Some(rest.split_once(piece)?.1))
        };
        inner.and_then(after).is_some()
    })
}

impl<'t> Glossary<'t> {
    pub fn new(tables: &Tables<'t>) -> Self {
        let parse = |(keyword, tokens): (&str, &'t str)| {
            Entry::parse(keyword, &Vec::from_iter(tokens.split('\n')))
                .expect("the spec compiler has parsed it")
        };
        Glossary(tables.notes("glossary").map(parse).collect())
    }

    /// `mnemonic` is without an encoding's ending.
    pub fn of(&self, mnemonic: &str) -> Entries<'_> {
        let mut found = Entries::default();
        for entry in &self.0 {
            match *entry {
                Entry::Operands { mnemonics, ref slots } if fits(mnemonics, mnemonic) => {
                    found.operands.push(slots)
                }
                Entry::Parts { shapes, ref names } => found.parts.push((shapes, names)),
                Entry::Modifier { mnemonics, name, words, about } if fits(mnemonics, mnemonic) => {
                    found.modifiers.push(Modifier { name, words, about })
                }
                Entry::Keywords { mnemonics, words } if fits(mnemonics, mnemonic) => {
                    found.keywords.push(words)
                }
                Entry::Unwritten { spellings } => {
                    let split =
                        spellings.split(',').map(|own| own.split_once('.').unwrap_or((own, "")));
                    let own = split.filter(|(pattern, _)| fits(pattern, mnemonic));
                    found.unwritten.extend(own.map(|(_, modifiers)| modifiers))
                }
                _ => {}
            }
        }
        found
    }

    /// Old names, each with the new one.
    pub fn renames(&self) -> impl Iterator<Item = (&'t str, &'t str)> {
        self.0.iter().filter_map(|entry| match *entry {
            Entry::Renamed { old, new } => Some((old, new)),
            _ => None,
        })
    }
}

impl Entries<'_> {
    /// Whether every instruction of this form has a spelling that no compiler is known to write.
    pub fn is_unwritten(&self, layout: &Layout) -> bool {
        let constant = layout.signature.iter().filter(|piece| piece.field.is_none());
        let words: Vec<&str> = constant.flat_map(|piece| words_in(&piece.text)).collect();
        self.unwritten.iter().any(|modifiers| words_in(modifiers).all(|word| words.contains(&word)))
    }
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(
            fits("FADD,*_atomic_*", "flat_atomic_add") && fits("*P", "P") && fits("*[*]*", "c[I]")
        );
        assert!(!fits("FADD", "FADD2") && !fits("a*a", "a") && !fits("*b*a*", "ab"));
    }
}
