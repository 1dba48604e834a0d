//! Rules as written, before any class is given its arguments.

use super::error::Span;
use super::tables::{Format, Role};

#[derive(Clone, Debug)]
pub enum Expr {
    Bits {
        high: u32,
        low: u32,
    },
    Binary {
        value: u64,
        width: u32,
    },
    Constant(i64),
    Name(String),
    Pc,
    Slice {
        of: Box<Expr>,
        high: u32,
        low: u32,
    },
    Invert(Box<Expr>),
    Signed(Box<Expr>),
    /// Highest piece first.
    Concat(Vec<Expr>),
    Pick(Box<Expr>, Vec<Expr>),
    Arithmetic(Box<Expr>, char, Box<Expr>),
}

pub type Template = Vec<Item>;

#[derive(Debug)]
pub enum Item {
    Text(String),
    Number(Format, Expr, Role),
    /// A class, or a template parameter.
    Use(String, Vec<Argument>, Role),
    Group(Template, Role),
    Label(Expr, Template, Role),
    /// `None` is an invalid value.
    Enumeration(Expr, Vec<Option<Template>>),
    Optional(Template),
    Any(Template),
}

#[derive(Debug)]
pub enum Argument {
    Value(Expr),
    Template(Template),
}

#[derive(Debug)]
pub enum Allowed {
    Range(Expr, Expr),
    /// `0b1x0x`
    Pattern {
        mask: u64,
        value: u64,
    },
}

#[derive(Debug)]
pub enum Test {
    Among { value: Expr, allowed: Vec<Allowed>, negated: bool },
    Same(Expr, Expr),
}

#[derive(Debug)]
pub enum Length {
    Bits(Expr, u32),
    /// `len={15 4|6}`, in bytes.
    Either {
        bit: u32,
        short: u32,
        long: u32,
    },
}

#[derive(Debug)]
pub struct Register {
    pub file: String,
    pub index: Option<Expr>,
    pub count: Expr,
}

#[derive(Debug, Default)]
pub struct Rule {
    pub span: Span,
    /// The row that stamped it out.
    pub row: Option<Span>,
    pub template: (Template, Span),
    pub tests: Vec<(Test, Span)>,
    pub length: Option<Length>,
    pub ignored: Vec<(Expr, Expr)>,
    pub registers: Vec<Register>,
    pub implicit: Template,
    pub tags: Vec<(String, String)>,
    pub flags: u8,
    pub ordered: bool,
}

pub struct Class {
    pub parameters: Vec<String>,
    pub rules: Vec<Rule>,
}
