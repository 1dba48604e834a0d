//! Parses the inside of a token: values and templates.

use super::ast::{Allowed, Argument, Expr, Item, Template};
use super::error::{Diagnostic, Result, Span};
use super::lexer::Token;
use super::tables::{Format, Role};

pub const MAX_DEPTH: usize = 256;

pub struct Cursor<'a> {
    token: &'a Token,
    at: usize,
    depth: usize,
}

/// What a bare decimal number means where it stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Bare {
    Bit,
    Constant,
}

impl<'a> Cursor<'a> {
    pub fn new(token: &'a Token) -> Self {
        Cursor { token, at: 0, depth: 0 }
    }

    fn rest(&self) -> &'a str {
        &self.token.text[self.at..]
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        let Token { text, span } = self.token;
        // After a family's substitution, positions in the token are no longer positions in the file.
        match self.rest().chars().next() {
            Some(c) if text.is_ascii() && text.len() == span.end - span.start => Span {
                start: span.start + self.at,
                end: span.start + self.at + c.len_utf8(),
                ..*span
            }
            .error(message),
            _ => span.error(format!("{}, after `{}`", message.into(), &text[..self.at])),
        }
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    pub fn expect(&mut self, prefix: &str) -> Result<()> {
        if self.eat(prefix) { Ok(()) } else { Err(self.error(format!("expected `{prefix}`"))) }
    }

    pub fn finish(&self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.error("unexpected text")) }
    }

    fn take(&mut self, keeps: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !keeps(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    pub fn skip_spaces(&mut self) {
        self.take(char::is_whitespace);
    }

    pub fn comma(&mut self) -> bool {
        let found = self.eat(",");
        self.skip_spaces();
        found
    }

    fn word(&mut self) -> &'a str {
        self.take(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    pub fn name(&mut self) -> Result<&'a str> {
        if !self.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.error("expected a name"));
        }
        Ok(self.word())
    }

    fn integer(&mut self) -> Result<i64> {
        let negative = self.eat("-");
        let radix = if self.eat("0x") { 16 } else { 10 };
        let magnitude = u64::from_str_radix(self.word(), radix)
            .map_err(|_| self.error("expected a number of at most 64 bits"))?;
        Ok(if negative { (magnitude as i64).wrapping_neg() } else { magnitude as i64 })
    }

    /// A bit number or a length.
    pub fn small(&mut self) -> Result<u32> {
        u8::try_from(self.integer()?)
            .map(u32::from)
            .map_err(|_| self.error("expected a number from 0 to 255"))
    }

    fn bit_range(&mut self) -> Result<(u32, u32)> {
        let high = self.small()?;
        let low = if self.eat(":") { self.small()? } else { high };
        if low > high {
            Err(self.error("write a field with its high bit first"))
        } else {
            Ok((high, low))
        }
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err(self.error(format!("this nests more than {MAX_DEPTH} deep")))
        } else {
            Ok(())
        }
    }

    pub fn value(&mut self, bare: Bare) -> Result<Expr> {
        let depth = self.depth;
        let mut sum = self.product(bare)?;
        while let Some(operator) =
            ['+', '-'].into_iter().find(|&operator| self.rest().starts_with(operator))
        {
            self.at += 1;
            sum = Expr::Arithmetic(sum.into(), operator, self.product(Bare::Constant)?.into());
        }
        self.depth = depth;
        Ok(sum)
    }

    fn product(&mut self, bare: Bare) -> Result<Expr> {
        let mut product = self.concatenation(bare)?;
        while self.eat("*") {
            product =
                Expr::Arithmetic(product.into(), '*', self.concatenation(Bare::Constant)?.into());
        }
        Ok(product)
    }

    fn concatenation(&mut self, bare: Bare) -> Result<Expr> {
        // Each term counts, since a chain of operators makes a tree as deep as it is long.
        self.deepen()?;
        let first = self.atom(bare)?;
        if !self.rest().starts_with("++") {
            return Ok(first);
        }
        let mut pieces = vec![first];
        while self.eat("++") {
            pieces.push(self.atom(Bare::Bit)?);
        }
        Ok(Expr::Concat(pieces))
    }

    fn atom(&mut self, bare: Bare) -> Result<Expr> {
        let rest = self.rest();
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if self.eat("~") {
            self.deepen()?;
            return Ok(Expr::Invert(self.atom(Bare::Bit)?.into()));
        }
        if self.eat("0b") {
            let digits = self.word();
            let value = u64::from_str_radix(digits, 2)
                .map_err(|_| self.error("expected 1 to 64 binary digits"))?;
            return Ok(Expr::Binary { value, width: digits.len() as u32 });
        }
        if self.eat("#") {
            return if self.rest().starts_with(char::is_alphabetic) {
                self.atom(bare)
            } else {
                self.integer().map(Expr::Constant)
            };
        }
        if rest.starts_with("0x") || rest.starts_with('-') {
            return self.integer().map(Expr::Constant);
        }
        if after_digits.len() < rest.len() {
            if bare == Bare::Constant
                && !after_digits.starts_with(':')
                && !after_digits.starts_with("++")
            {
                return self.integer().map(Expr::Constant);
            }
            return self.bit_range().map(|(high, low)| Expr::Bits { high, low });
        }
        let whole = if self.eat("(") {
            let inner = self.value(bare)?;
            self.expect(")").map(|()| inner)?
        } else {
            self.named()?
        };
        if !self.eat("[") {
            return Ok(whole);
        }
        let (high, low) = self.bit_range()?;
        self.expect("]").map(|()| Expr::Slice { of: whole.into(), high, low })
    }

    fn named(&mut self) -> Result<Expr> {
        let name = self.name().map_err(|_| self.error("expected a field, a constant or a name"))?;
        if !(["signed", "pick"].contains(&name) && self.eat("(")) {
            return Ok(if name == "pc" { Expr::Pc } else { Expr::Name(name.into()) });
        }
        let field = Box::new(self.value(Bare::Bit)?);
        let mut picks = Vec::new();
        while name == "pick" && self.comma() {
            picks.push(self.value(Bare::Constant)?);
        }
        self.expect(")")?;
        Ok(if name == "pick" { Expr::Pick(field, picks) } else { Expr::Signed(field) })
    }

    /// The right side of a test: `1,4,8..11` or `0b1x0x`.
    pub fn allowed(&mut self) -> Result<Vec<Allowed>> {
        let mut allowed = Vec::new();
        loop {
            let digits = self.rest().strip_prefix("0b").and_then(|rest| rest.split(',').next());
            if let Some(digits) = digits.filter(|digits| digits.contains('x')) {
                let number = |digits: String| {
                    u64::from_str_radix(&digits, 2).map_err(|_| self.error("expected 0, 1 or x"))
                };
                let open = number(digits.replace('1', "0").replace('x', "1"))?;
                allowed.push(Allowed::Pattern {
                    mask: !open,
                    value: number(digits.replace('x', "0"))?,
                });
                self.at += 2 + digits.len();
            } else {
                let low = self.value(Bare::Constant)?;
                let high = if self.eat("..") { self.value(Bare::Constant)? } else { low.clone() };
                allowed.push(Allowed::Range(low, high));
            }
            if !self.comma() {
                return Ok(allowed);
            }
        }
    }

    pub fn quoted(&mut self) -> Result<Template> {
        self.expect("\"")?;
        let template = self.template(&['"'])?;
        self.expect("\"").map(|()| template)
    }

    /// Text and items, up to one of `ends`.
    fn template(&mut self, ends: &[char]) -> Result<Template> {
        let mut items = Vec::new();
        while let Some(c) = self.rest().chars().next().filter(|c| !ends.contains(c)) {
            if c == '{' {
                items.push(self.item()?);
                continue;
            }
            self.eat("\\");
            let c = self.rest().chars().next().filter(|c| (' '..='~').contains(c));
            let c = c.ok_or_else(|| self.error("a template holds only printable ASCII"))?;
            self.at += 1;
            match items.last_mut() {
                Some(Item::Text(text)) => text.push(c),
                _ => items.push(Item::Text(c.into())),
            }
        }
        Ok(items)
    }

    fn item(&mut self) -> Result<Item> {
        self.expect("{")?;
        let depth = self.depth;
        self.deepen()?;
        let item = if self.eat("?") {
            Item::Optional(self.template(&['}'])?)
        } else if self.eat("any ") {
            Item::Any(self.template(&['}'])?)
        } else if self.rest().starts_with('"') {
            Item::Group(self.quoted()?, self.role()?)
        } else if self.at_enumeration() {
            self.enumeration()?
        } else {
            self.call()?
        };
        self.depth = depth;
        self.expect("}").map(|()| item)
    }

    /// Whether the item at hand has a `|` of its own, or starts with a bit number.
    fn at_enumeration(&self) -> bool {
        let rest = self.rest();
        let (mut depth, mut quoted) = (0, false);
        let mut bytes = rest.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => drop(bytes.next()),
                b'"' if depth == 0 => quoted = !quoted,
                b'|' if depth == 0 && !quoted => return true,
                b'{' => depth += 1,
                b'}' if depth == 0 => break,
                b'}' => depth -= 1,
                _ => {}
            }
        }
        rest.starts_with(|c: char| c.is_ascii_digit())
    }

    fn enumeration(&mut self) -> Result<Item> {
        let field = self.value(Bare::Bit)?;
        self.expect(" ")?;
        let mut entries = Vec::new();
        loop {
            let invalid =
                (self.rest().starts_with("~|") || self.rest().starts_with("~}")) && self.eat("~");
            entries.push(if invalid { None } else { Some(self.template(&['|', '}'])?) });
            if !self.eat("|") {
                return Ok(Item::Enumeration(field, entries));
            }
        }
    }

    fn call(&mut self) -> Result<Item> {
        let name = self.name()?;
        self.skip_spaces();
        if let Some(format) = Format::named(name) {
            return Ok(Item::Number(format, self.value(Bare::Bit)?, self.role()?));
        }
        if name == "label" {
            let address = self.value(Bare::Bit)?;
            let unlabelled = match self.comma() {
                true => self.template_argument()?,
                false => vec![Item::Number(Format::Hex, address.clone(), Role::Modifier)],
            };
            return Ok(Item::Label(address, unlabelled, self.role()?));
        }
        let mut arguments = Vec::new();
        let mut more = Role::named(self.rest().split('}').next().unwrap_or_default()).is_none();
        while more {
            arguments.push(match self.rest().starts_with(['"', '{']) {
                true => Argument::Template(self.template_argument()?),
                false => Argument::Value(self.value(Bare::Bit)?),
            });
            more = self.comma();
        }
        Ok(Item::Use(name.into(), arguments, self.role()?))
    }

    fn template_argument(&mut self) -> Result<Template> {
        if self.rest().starts_with('{') { Ok(vec![self.item()?]) } else { self.quoted() }
    }

    fn role(&mut self) -> Result<Role> {
        self.skip_spaces();
        let start = self.at;
        Role::named(self.word()).ok_or_else(|| {
            self.at = start;
            self.error("expected `read`, `write`, `update`, `guard` or `}`")
        })
    }
}
