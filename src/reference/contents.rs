//! What each class can hold, which stands for it in a signature. A class's own name means nothing to a reader.

use super::spell::add_once;
use crate::spec::tables::{Item, Kind, NONE, Rule, Tables, flag};

const INTEGER: &str = "I";
const FLOAT: &str = "FI";
/// A register file with a longer prefix, such as `ttmp`, is left out where there is an everyday one beside it.
const MAX_EVERYDAY_PREFIX: usize = 2;

/// By node: the prefixes of numbered registers, and the kinds of number.
pub struct Contents<'t>(Vec<Vec<&'t str>>);

impl<'t> Contents<'t> {
    pub fn of(tables: &Tables<'t>) -> Self {
        let mut all: Vec<Vec<&str>> = Vec::with_capacity(tables.nodes.len());
        // A node uses only the nodes before it.
        for node in tables.nodes {
            let mut held = Vec::new();
            for rule in node.rules.of(tables.rules).iter().filter(|rule| rule.is(flag::PRINTED)) {
                if let Some(register) = tables.facts(rule).registers.of(tables.registers).first() {
                    let index = tables.values.get(register.index as usize);
                    if register.index != NONE && index.is_some_and(|index| index.pieces.len > 0) {
                        let prefix = prefix(tables, rule).unwrap_or(tables.str(register.file));
                        add_once(&mut held, prefix);
                    }
                    continue;
                }
                for item in rule.items.of(tables.items) {
                    match item.kind() {
                        Kind::Number { format, .. } if format.float().is_some() => {
                            add_once(&mut held, FLOAT)
                        }
                        Kind::Number { .. } => add_once(&mut held, INTEGER),
                        Kind::Choice { node } => {
                            all[node as usize].iter().for_each(|&own| add_once(&mut held, own))
                        }
                        _ => {}
                    }
                }
            }
            all.push(held);
        }
        Contents(all)
    }

    /// Such as `R`, `FI` or `s|v|I`. Nothing for a class of words and integers, which is better spelled out.
    pub fn placeholder(&self, node: u32) -> Option<String> {
        let (mut numbers, mut files): (Vec<&str>, Vec<&str>) =
            self.0[node as usize].iter().partition(|&&held| held == INTEGER || held == FLOAT);
        if files.iter().any(|file| file.len() <= MAX_EVERYDAY_PREFIX) {
            files.retain(|file| file.len() <= MAX_EVERYDAY_PREFIX);
        }
        if files.is_empty() {
            return numbers.contains(&FLOAT).then(|| FLOAT.into());
        }
        numbers.sort_by_key(|number| number.len());
        Some([files, numbers].concat().join("|"))
    }
}

/// The letters that a rule's text starts with.
fn prefix<'t>(tables: &Tables<'t>, rule: &Rule) -> Option<&'t str> {
    let of_item = |item: &Item| match item.kind() {
        Kind::Text(text) => {
            tables.str(text).split(|c: char| !c.is_ascii_alphabetic()).find(|word| !word.is_empty())
        }
        Kind::Choice { node } => {
            tables.node(node).rules.of(tables.rules).iter().find_map(|rule| prefix(tables, rule))
        }
        _ => None,
    };
    rule.items.of(tables.items).first().and_then(of_item)
}
