//! Rules with every argument filled in: what lowering hands to the table writer.

use super::number::Number;
use super::overlap::Ranking;
use super::pattern::Pattern;
use super::tables::{Format, Role};
use super::word::{Cube, Word};

/// An index into [`Program::nodes`]. A node refers only to nodes before it.
pub type NodeId = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Item {
    Text(String),
    Number(Format, Number, Role),
    Choice(NodeId, Role),
    Label(Number, NodeId, Role),
    Any(Vec<Item>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Register {
    pub file: String,
    pub index: Option<Number>,
    pub count: Number,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Rule {
    pub pattern: Pattern,
    pub ignored: Cube,
    pub items: Vec<Item>,
    pub implicit: Vec<Item>,
    pub registers: Vec<Register>,
    pub tags: Vec<(String, String)>,
    /// The declared length; 0 if there is none.
    pub bits: u32,
    pub short_bits: u32,
    pub flags: u8,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub name: String,
    pub rules: Vec<Rule>,
    pub ranking: Ranking,
    /// The bits that it tests, prints or ignores.
    pub accounted: Word,
}

pub struct Program {
    pub given: Word,
    pub nodes: Vec<Node>,
    pub forms: Vec<Rule>,
    pub ranking: Ranking,
    /// For each form, the words that its text can start with.
    pub mnemonics: Vec<Vec<String>>,
}

/// The bits that these items account for.
pub fn accounted(items: &[Item], nodes: &[Node]) -> Word {
    items.iter().fold(Word::ZERO, |bits, item| {
        bits | match item {
            Item::Text(_) => Word::ZERO,
            Item::Number(_, number, _) => number.bits(),
            Item::Choice(node, _) | Item::Label(_, node, _) => nodes[*node].accounted,
            Item::Any(members) => accounted(members, nodes),
        }
    })
}
