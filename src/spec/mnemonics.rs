//! Finds the words that a form's text can start with, by which the parser looks forms up.

use std::collections::BTreeSet;

use super::ir::{Item, Node};
use super::tables::{Format, Role, flag, is_word_byte};

const MAX_WORDS: usize = 4096;

type Words = BTreeSet<String>;

pub fn of(items: &[Item], nodes: &[Node]) -> Result<Vec<String>, String> {
    let mut whole = Words::new();
    let open = extend(Words::from([String::new()]), items, nodes, &mut whole)?;
    whole.extend(open);
    if whole.contains("") {
        return Err("a form's text starts with its mnemonic, after an optional `guard` item".into());
    }
    Ok(whole.into_iter().collect())
}

/// Continues the unfinished words `open` through `items`. Those that end go to `whole`.
fn extend(
    mut open: Words,
    items: &[Item],
    nodes: &[Node],
    whole: &mut Words,
) -> Result<Words, String> {
    for item in items {
        if open.is_empty() {
            break;
        }
        let mut next = Words::new();
        match item {
            Item::Choice(_, Role::Guard) => continue,
            Item::Text(text) => {
                for word in open {
                    let text = if word.is_empty() { text.trim_start() } else { text };
                    let end = text.bytes().take_while(|&byte| is_word_byte(byte)).count();
                    if end == text.len() { &mut next } else { &mut *whole }
                        .insert(word + &text[..end]);
                }
            }
            Item::Number(Format::Dec, number, _) if number.width() <= 8 => {
                for raw in 0..1 << number.width() {
                    next.extend(open.iter().map(|word| format!("{word}{}", number.at(raw))));
                }
            }
            Item::Number(..) | Item::Label(..) => {
                return Err("only a `dec` of at most 8 bits can be part of a mnemonic".into());
            }
            Item::Choice(node, _) => {
                for rule in nodes[*node].rules.iter().filter(|rule| rule.flags & flag::INVALID == 0)
                {
                    next.extend(extend(open.clone(), &rule.items, nodes, whole)?);
                }
            }
            Item::Any(members) => next = extend(open, members, nodes, whole)?,
        }
        if next.len() + whole.len() > MAX_WORDS {
            return Err(format!("this form has more than {MAX_WORDS} mnemonics"));
        }
        open = next;
    }
    Ok(open)
}
