//! Reads the declarations of semantics. Blocks are told by their indent.

use super::tokens::{Token, tokens};
use super::{
    Expression, Item, Name, Parameter, Pattern, Procedure, RegisterFile, Statement, SyntaxError,
};

type Result<T> = std::result::Result<T, SyntaxError>;

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">=", "in"],
    &[".."],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>", ">>>"],
    &["+", "-"],
    &["*", "/", "%"],
];
/// How deep blocks and expressions may nest.
const DEEPEST: usize = 64;

struct Parser<'a> {
    tokens: Vec<(Token<'a>, usize)>,
    at: usize,
    depth: usize,
}

pub fn parse(text: &str) -> Result<Vec<Item>> {
    let mut parser = Parser { tokens: tokens(text)?, at: 0, depth: 0 };
    let mut items = Vec::new();
    while parser.peek() != Token::End {
        if !parser.take(Token::Line(0)) {
            return Err(
                parser.expected("the end of the line, or a line that fits the indent above")
            );
        }
        items.push(parser.item()?);
    }
    Ok(items)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.at].0
    }

    fn take(&mut self, token: Token) -> bool {
        let is_there = self.peek() == token;
        self.at += usize::from(is_there);
        is_there
    }

    fn mark(&mut self, mark: &'static str) -> bool {
        self.take(Token::Mark(mark))
    }

    fn expected(&self, what: &str) -> SyntaxError {
        SyntaxError(self.tokens[self.at].1, format!("expected {what}"))
    }

    fn expect(&mut self, mark: &'static str) -> Result<()> {
        let is_there = self.mark(mark) || self.take(Token::Word(mark));
        if is_there { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn name(&mut self) -> Result<Name> {
        let Token::Word(word) = self.peek() else { return Err(self.expected("a name")) };
        self.at += 1;
        Ok(word.into())
    }

    /// Counts one more level of the tree. `nested` takes it back.
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(SyntaxError(
                self.tokens[self.at].1,
                format!("this nests more than {DEEPEST} deep"),
            ));
        }
        Ok(())
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.descend()?;
        let result = read(self);
        self.depth = depth;
        result
    }

    /// Items with commas between them, up to and with `close`.
    fn listed<T>(
        &mut self,
        close: &'static str,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.mark(close) {
            items.push(read(self)?);
            if !self.mark(",") {
                return self.expect(close).map(|()| items);
            }
        }
        Ok(items)
    }

    fn item(&mut self) -> Result<Item> {
        match (&*self.name()?, self.peek()) {
            ("def", _) => Ok(Item::Def(self.name()?, self.procedure()?)),
            ("does", Token::Patterns(text)) => {
                let patterns: Option<_> =
                    text.split(',').map(|text| Pattern::parse(text.trim())).collect();
                let patterns = patterns.ok_or_else(|| {
                    self.expected("mnemonics, each with at most six choices in braces")
                })?;
                self.at += 1;
                Ok(Item::Does(patterns, self.procedure()?))
            }
            ("registers", _) => {
                let names = self.listed(":", Parser::register_file)?;
                let Token::Int(bits @ 1..=64) = self.peek() else {
                    return Err(self.expected("their bits, from 1 to 64"));
                };
                self.at += 1;
                let (bits, is_uniform) = (bits as u32, self.take(Token::Word("uniform")));
                let file = |(name, count)| RegisterFile { name, count, bits, is_uniform };
                Ok(Item::Registers(names.into_iter().map(file).collect()))
            }
            _ => Err(self.expected("a mnemonic and its operands")),
        }
    }

    fn register_file(&mut self) -> Result<(Name, Option<u32>)> {
        let name = self.name()?;
        if !self.mark("[") {
            return Ok((name, None));
        }
        let Token::Int(count @ 1..=4096) = self.peek() else {
            return Err(self.expected("a count from 1 to 4096"));
        };
        self.at += 1;
        self.expect("]").map(|()| (name, Some(count as u32)))
    }

    fn procedure(&mut self) -> Result<Procedure> {
        let mut is_open = false;
        let parameter = |parser: &mut Self| {
            if parser.mark("...") {
                is_open = true;
                return Ok(None);
            }
            let (is_optional, name) = (parser.mark("["), parser.name()?);
            if is_optional {
                parser.expect("]")?;
            }
            Ok(Some(Parameter { name, is_optional }))
        };
        let parameters = if self.mark("(") { self.listed(")", parameter)? } else { Vec::new() };
        Ok(Procedure {
            parameters: parameters.into_iter().flatten().collect(),
            is_open,
            body: self.block(0)?,
        })
    }

    /// A colon, and then the rest of the line, or the lines below that are indented more than `outer`.
    fn block(&mut self, outer: usize) -> Result<Vec<Statement>> {
        self.expect(":")?;
        let mut statements = Vec::new();
        match self.peek() {
            Token::Line(indent) if indent > outer => {
                while self.take(Token::Line(indent)) {
                    self.line(indent, &mut statements)?;
                }
            }
            _ => self.line(outer, &mut statements)?,
        }
        Ok(statements)
    }

    fn line(&mut self, indent: usize, statements: &mut Vec<Statement>) -> Result<()> {
        loop {
            statements.push(self.nested(|parser| parser.statement(indent))?);
            if !self.mark(";") {
                return Ok(());
            }
        }
    }

    fn statement(&mut self, indent: usize) -> Result<Statement> {
        let keyword = ["let", "if", "for", "when", "return"]
            .into_iter()
            .find(|word| self.take(Token::Word(word)));
        Ok(match keyword {
            Some("let") => {
                let name = self.name()?;
                self.expect("=")?;
                Statement::Let(name, self.expression()?)
            }
            Some("if") => self.condition(indent)?,
            Some("for") => {
                let name = self.name()?;
                self.expect("in")?;
                Statement::For(name, self.expression()?, self.block(indent)?)
            }
            Some("when") => Statement::When(self.expression()?, self.block(indent)?),
            Some(_) => Statement::Return(self.expression()?),
            None => match (self.expression()?, self.mark("=")) {
                (place, true) => Statement::Assign(place, self.expression()?),
                (value, false) => Statement::Value(value),
            },
        })
    }

    fn condition(&mut self, indent: usize) -> Result<Statement> {
        let (condition, then) = (self.expression()?, self.block(indent)?);
        let mut otherwise = Vec::new();
        if let [(Token::Line(own), _), (Token::Word(word @ ("elif" | "else")), _), ..] =
            self.tokens[self.at..]
            && own == indent
        {
            self.at += 2;
            otherwise = match word {
                "elif" => vec![self.nested(|parser| parser.condition(indent))?],
                _ => self.block(indent)?,
            };
        }
        Ok(Statement::If(condition, then, otherwise))
    }

    fn expression(&mut self) -> Result<Expression> {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            if !parser.mark("?") {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.expect(":")?;
            Ok(Expression::Choice(Box::new([condition, then, parser.expression()?])))
        })
    }

    /// With operators of this level or tighter ones.
    fn binary(&mut self, least: usize) -> Result<Expression> {
        let (depth, mut left) = (self.depth, self.unary()?);
        while let Token::Mark(text) | Token::Word(text) = self.peek() {
            let mut levels = OPERATORS.iter().enumerate().skip(least);
            let found = levels
                .find_map(|(level, all)| Some((level, *all.iter().find(|own| **own == text)?)));
            let Some((level, operator)) = found else { break };
            self.at += 1;
            self.descend()?;
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        if let Some(operator) = ["-", "~", "!"].into_iter().find(|mark| self.mark(mark)) {
            return Ok(Expression::Unary(operator, Box::new(self.nested(Parser::unary)?)));
        }
        let (depth, mut value) = (self.depth, self.primary()?);
        loop {
            value = match self.peek() {
                Token::Member(name) => {
                    self.at += 1;
                    Expression::Member(Box::new(value), name.into())
                }
                _ if self.mark("[") => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    Expression::Index(Box::new([value, index]))
                }
                _ => break,
            };
            self.descend()?;
        }
        self.depth = depth;
        Ok(value)
    }

    fn primary(&mut self) -> Result<Expression> {
        let token = self.peek();
        if matches!(token, Token::Line(_) | Token::End) {
            return Err(self.expected("a value"));
        }
        self.at += 1;
        Ok(match token {
            Token::Int(value) => Expression::Int(value),
            Token::Float(value) => Expression::Float(value),
            Token::Text(text) => Expression::Text(text.into()),
            Token::Modifier(name) => Expression::Modifier(name.into()),
            Token::Word(name) if self.mark("(") => {
                Expression::Call(name.into(), self.listed(")", Parser::expression)?)
            }
            Token::Word(name) => Expression::Name(name.into()),
            Token::Mark("(") => {
                let inner = self.expression()?;
                self.expect(")")?;
                inner
            }
            Token::Mark("[") if self.mark("]") => Expression::List(Vec::new()),
            Token::Mark("[") => self.list()?,
            _ => {
                self.at -= 1;
                return Err(self.expected("a value"));
            }
        })
    }

    fn list(&mut self) -> Result<Expression> {
        let first = self.expression()?;
        if self.take(Token::Word("for")) {
            let name = self.name()?;
            self.expect("in")?;
            let list = self.expression()?;
            return self
                .expect("]")
                .map(|()| Expression::Each(Box::new(first), name, Box::new(list)));
        }
        let mut items = vec![first];
        match self.mark(",") {
            true => items.extend(self.listed("]", Parser::expression)?),
            false => self.expect("]")?,
        }
        Ok(Expression::List(items))
    }
}
