//! The language in which a spec says what its instructions compute. docs/semantics.md describes it.
//!
//! The spec compiler checks each declaration's syntax and keeps its text. `family::Semantics` parses that again.

mod parser;
mod pattern;
mod tokens;

use std::sync::Arc;

pub use parser::parse;
pub use pattern::Pattern;

/// The keywords that start its declarations.
pub const KEYWORDS: [&str; 3] = ["registers", "def", "does"];

pub type Name = Arc<str>;

/// What is wrong, at an offset in the text.
#[derive(Debug)]
pub struct SyntaxError(pub usize, pub String);

pub enum Expression {
    Int(i64),
    Float(f64),
    Text(Name),
    Name(Name),
    /// Whether the instruction has this modifier.
    Modifier(Name),
    List(Vec<Expression>),
    /// `[item for name in list]`
    Each(Box<Expression>, Name, Box<Expression>),
    Call(Name, Vec<Expression>),
    Unary(&'static str, Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    Choice(Box<[Expression; 3]>),
    Index(Box<[Expression; 2]>),
    Member(Box<Expression>, Name),
}

pub enum Statement {
    Let(Name, Expression),
    Assign(Expression, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    For(Name, Expression, Vec<Statement>),
    /// Runs its block in the lanes of a mask.
    When(Expression, Vec<Statement>),
    Return(Expression),
    Value(Expression),
}

pub struct Parameter {
    pub name: Name,
    pub is_optional: bool,
}

pub struct Procedure {
    pub parameters: Vec<Parameter>,
    /// Whether more operands may follow those that are named.
    pub is_open: bool,
    pub body: Vec<Statement>,
}

pub struct RegisterFile {
    pub name: Name,
    /// Nothing for a register that stands alone, and has no number.
    pub count: Option<u32>,
    pub bits: u32,
    /// Whether a wave has one of each, and not one for each lane.
    pub is_uniform: bool,
}

pub enum Item {
    Registers(Vec<RegisterFile>),
    Def(Name, Procedure),
    Does(Vec<Pattern>, Procedure),
}
