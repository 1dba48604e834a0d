//! Parses expressions, with GNU as's operators and precedence, into postfix steps.
//!
//! Parsing changes nothing and takes the longest prefix that is an expression, so the encoder can
//! try it at any operand.

use super::cursor::{escape, split_word};
use super::limits::NESTING;
use super::symbols::{Definition, SymbolId, Symbols};
use super::value::{Binary, Function, Unary, Value};
use crate::codec::{Place, Term};
use crate::family::Family;

#[derive(Clone, Copy)]
pub enum Step {
    Value(Value),
    Symbol(SymbolId),
    /// A name that is not in the table yet, as a range of the parsed text.
    Name {
        start: u32,
        len: u32,
        space: Space,
    },
    Unary(Unary),
    Binary(Binary),
    Call(Function, u32),
}

/// The separate sets of names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Labels,
    /// Indices in the symbol table of a described ELF file.
    Symtab,
    Dynsym,
}

/// An expression whose names are all in the symbol table.
#[derive(Clone)]
pub struct Expr {
    pub steps: Box<[Step]>,
    /// What `sym@rel32@lo` or `@gprel(sym)` asks of the linker: `rel32@lo`, `gprel`.
    pub modifier: Option<Box<str>>,
}

impl Expr {
    pub fn value(value: Value) -> Expr {
        Expr { steps: Box::new([Step::Value(value)]), modifier: None }
    }

    pub fn number(number: i64) -> Expr {
        Expr::value(Value::number(number))
    }
}

/// What the last parse found. It is reused, so that plain numbers allocate nothing.
#[derive(Default)]
pub struct Parsed {
    pub steps: Vec<Step>,
    pub modifier: String,
    /// Whether a doubtful name was refused.
    pub doubted: bool,
    /// Where and why the text stopped being an expression, if an operand was missing.
    pub failure: Option<(usize, &'static str)>,
}

impl Parsed {
    pub fn constant(&self) -> Option<i64> {
        match self.steps[..] {
            [Step::Value(value)] if self.modifier.is_empty() => value.absolute(),
            _ => None,
        }
    }
}

pub struct Parser<'a> {
    pub symbols: &'a Symbols,
    /// The value of `.`.
    pub here: Value,
    /// Refuses names that could be registers or keywords: all but constants and marked labels.
    pub cautious: bool,
}

struct Scan<'a> {
    parser: &'a Parser<'a>,
    text: &'a str,
    at: usize,
    out: &'a mut Parsed,
    depth: usize,
}

impl Parser<'_> {
    /// The length of the longest prefix of `text` that is an expression.
    pub fn parse(&self, text: &str, out: &mut Parsed) -> Option<usize> {
        out.steps.clear();
        out.modifier.clear();
        (out.doubted, out.failure) = (false, None);
        let mut scan = Scan { parser: self, text, at: 0, out, depth: 0 };
        scan.binary(0).map(|()| scan.at)
    }
}

/// As in C. They mean nothing.
const INTEGER_SUFFIXES: [char; 4] = ['u', 'U', 'l', 'L'];

/// Whether `text` starts with a number that no operator follows.
pub fn is_lone_number(text: &str) -> bool {
    let (word, after) = split_word(text.strip_prefix('-').unwrap_or(text));
    let is_local_label = || !word.starts_with("0x") && word.ends_with(['f', 'b']);
    word.starts_with(|c: char| c.is_ascii_digit())
        && Binary::read(after.trim_ascii_start().as_bytes()).is_none()
        && !is_local_label()
        && !word.ends_with(INTEGER_SUFFIXES)
}

/// Evaluates the expressions that need no symbol but `.`, in an instruction at some address.
pub fn evaluate_constant(family: Family) -> impl Fn(&str, Place, u64) -> Option<Term> {
    move |text, place, address| {
        let (symbols, mut parsed) = (&Symbols::default(), Parsed::default());
        let parser = Parser { symbols, here: Value::number(address.cast_signed()), cautious: true };
        let len = parser.parse(text, &mut parsed).filter(|&len| !is_lone_number(&text[..len]))?;
        // Such a number is a count of words, which the encoder asks for next.
        let is_count = super::dialect::of(family).counts_branches()
            && place == Place::Label
            && !text[..len].contains('.');
        Some(Term { value: parsed.constant().filter(|_| !is_count)?, len, min_bits: 0 })
    }
}

/// The value of a text that is one such expression.
pub fn constant_value(text: &str, address: u64) -> Option<i64> {
    let (symbols, mut parsed) = (&Symbols::default(), Parsed::default());
    let parser = Parser { symbols, here: Value::number(address.cast_signed()), cautious: true };
    parser.parse(text.trim(), &mut parsed).filter(|&len| len == text.trim().len())?;
    parsed.constant()
}

/// Whether `word` is a letter or two and a number, as most registers are.
pub fn looks_like_register(word: &str) -> bool {
    let letters = word.bytes().take_while(u8::is_ascii_alphabetic).count();
    let digits = word[letters..].bytes().take_while(u8::is_ascii_digit).count();
    (1..=2).contains(&letters)
        && digits > 0
        && matches!(word.as_bytes().get(letters + digits), None | Some(b'.'))
}

fn integer(word: &str) -> Option<i64> {
    let word = word.trim_end_matches(INTEGER_SUFFIXES);
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', _, ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
}

impl<'a> Scan<'a> {
    fn peek(&mut self) -> &'a [u8] {
        let rest = self.text.as_bytes()[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn fail<T>(&mut self, reason: &'static str) -> Option<T> {
        self.out.failure.get_or_insert((self.at, reason));
        None
    }

    fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek().first() == Some(&mark);
        self.at += usize::from(found);
        found
    }

    fn close(&mut self) -> Option<()> {
        if self.eat(b')') { Some(()) } else { self.fail("expected `)`") }
    }

    fn word(&mut self) -> &'a str {
        let word = split_word(&self.text[self.at..]).0;
        self.at += word.len();
        word
    }

    fn binary(&mut self, least: u8) -> Option<()> {
        self.operand()?;
        loop {
            // Trying a failed operand again at each level of precedence would take exponential time.
            if self.out.doubted || self.out.failure.is_some() {
                return Some(());
            }
            let (end, steps) = (self.at, self.out.steps.len());
            let found =
                Binary::read(self.peek()).filter(|(operator, _)| operator.precedence() >= least);
            let operator = found.and_then(|(operator, len)| {
                self.at += len;
                self.binary(operator.precedence() + 1).map(|()| operator)
            });
            let Some(operator) = operator else {
                self.at = end;
                self.out.steps.truncate(steps);
                return Some(());
            };
            self.push_binary(operator);
        }
    }

    fn push_binary(&mut self, operator: Binary) {
        if let [.., Step::Value(left), Step::Value(right)] = &mut self.out.steps[..]
            && let (Some(a), Some(b)) = (left.absolute(), right.absolute())
            && let Some(result) = operator.apply(a, b)
        {
            *left = Value::number(result);
            self.out.steps.pop();
        } else {
            self.out.steps.push(Step::Binary(operator));
        }
    }

    fn operand(&mut self) -> Option<()> {
        if self.depth > NESTING {
            return self.fail("this expression is nested past the limit of 256");
        }
        self.depth += 1;
        let result = self.unary();
        self.depth -= 1;
        result
    }

    fn unary(&mut self) -> Option<()> {
        let operator = match self.peek().first() {
            Some(b'-') => Unary::Negate,
            Some(b'~') => Unary::Invert,
            Some(b'!') => Unary::Not,
            Some(b'+') => {
                self.at += 1;
                return self.operand();
            }
            _ => return self.primary(),
        };
        self.at += 1;
        self.operand()?;
        if let Some(Step::Value(value)) = self.out.steps.last_mut()
            && let Some(number) = value.absolute()
        {
            *value = Value::number(operator.apply(number));
        } else {
            self.out.steps.push(Step::Unary(operator));
        }
        Some(())
    }

    /// Parses what stands in parentheses that can hold no register.
    fn trusted(&mut self, parse: impl FnOnce(&mut Scan) -> Option<()>) -> Option<()> {
        let parser = Parser { cautious: false, ..*self.parser };
        let (text, at, depth) = (self.text, self.at, self.depth);
        let mut inner = Scan { parser: &parser, text, at, out: self.out, depth };
        parse(&mut inner)?;
        self.at = inner.at;
        self.close()
    }

    fn number(&mut self, number: i64, len: usize) -> Option<()> {
        self.at += len;
        self.out.steps.push(Step::Value(Value::number(number)));
        Some(())
    }

    fn primary(&mut self) -> Option<()> {
        let rest = self.peek();
        match rest {
            [b'(', ..] => {
                self.at += 1;
                self.binary(0)?;
                self.close()
            }
            [b'`', b'(', ..] => {
                self.at += 2;
                self.trusted(|scan| scan.binary(0))
            }
            [b'@', ..] => {
                self.modifier();
                if !self.eat(b'(') {
                    return self.fail("expected `(`");
                }
                self.trusted(|scan| scan.binary(0))
            }
            [b'\'', b'\\', ..] => match escape(&rest[1..]) {
                Some((byte, len)) if rest.get(len + 1) == Some(&b'\'') => {
                    self.number(byte.into(), len + 2)
                }
                _ => self.fail("unknown escape"),
            },
            [b'\'', byte, b'\'', ..] => self.number((*byte).into(), 3),
            [b'0'..=b'9', ..] => {
                let word = split_word(&self.text[self.at..]).0;
                if let Some(number) = integer(word) {
                    return self.number(number, word.len());
                }
                match word.strip_suffix(['f', 'b']) {
                    Some(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                        self.at += word.len();
                        self.symbol(word, Space::Labels, true)
                    }
                    _ => self.fail("expected an integer of at most 64 bits"),
                }
            }
            _ => self.name_or_call(),
        }
    }

    /// A name, bare or in quotes.
    fn name(&mut self) -> Option<&'a str> {
        let name = if self.eat(b'"') {
            let Some((name, _)) = self.text[self.at..].split_once('"') else {
                return self.fail("this string is never closed");
            };
            self.at += name.len() + 1;
            name
        } else {
            self.word()
        };
        if name.is_empty() { self.fail("expected an expression") } else { Some(name) }
    }

    fn name_or_call(&mut self) -> Option<()> {
        let start = self.at;
        let name = self.name()?;
        match self.text.as_bytes().get(self.at) {
            Some(b'(') => {
                let Some(function) = Function::named(name) else {
                    self.at = start;
                    return self.fail("unknown function");
                };
                self.at += 1;
                self.trusted(|scan| scan.arguments(function))
            }
            Some(b'[') => self.fail("unexpected `[`"),
            _ if name == "." => {
                self.out.steps.push(Step::Value(self.parser.here));
                Some(())
            }
            next => {
                let marked = matches!(next, Some(b'@' | b'#')) || name.starts_with(".L");
                self.at += usize::from(next == Some(&b'#'));
                self.symbol(name, Space::Labels, marked || self.text[start..].starts_with('"'))?;
                while self.text[self.at..].starts_with('@') {
                    self.modifier();
                }
                Some(())
            }
        }
    }

    fn modifier(&mut self) {
        self.at += 1;
        let word = self.word();
        if !self.out.modifier.is_empty() {
            self.out.modifier.push('@');
        }
        self.out.modifier.extend(word.chars().map(|c| c.to_ascii_lowercase()));
    }

    fn arguments(&mut self, function: Function) -> Option<()> {
        if let Function::IndexIn(space) = function {
            let name = self.name()?;
            return self.symbol(name, space, true);
        }
        let mut count = 0;
        while count == 0 || self.eat(b',') {
            self.binary(0)?;
            count += 1;
        }
        if !function.arity().contains(&count) {
            return self.fail("this function takes another number of arguments");
        }
        let first = self.out.steps.len() - count as usize;
        let number =
            |step: &Step| if let Step::Value(value) = step { value.absolute() } else { None };
        let numbers: Option<Vec<i64>> = self.out.steps[first..].iter().map(number).collect();
        match numbers.and_then(|numbers| function.apply(&numbers)) {
            Some(result) => {
                drop(self.out.steps.splice(first.., [Step::Value(Value::number(result))]))
            }
            None => self.out.steps.push(Step::Call(function, count)),
        }
        Some(())
    }

    fn symbol(&mut self, name: &'a str, space: Space, marked: bool) -> Option<()> {
        let symbols = self.parser.symbols;
        let start = name.as_ptr().addr() - self.text.as_ptr().addr();
        let step = match symbols.find(space, name).map(|id| (id, &symbols[id].definition)) {
            Some((_, Definition::Number(number))) => Step::Value(Value::number(*number)),
            Some((id, _)) => Step::Symbol(id),
            None => Step::Name { start: start as u32, len: name.len() as u32, space },
        };
        let plain = matches!(step, Step::Value(_)) && !looks_like_register(name);
        if self.parser.cautious && !marked && !plain {
            self.out.doubted = true;
            return None;
        }
        self.out.steps.push(step);
        Some(())
    }
}
