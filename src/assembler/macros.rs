//! `.macro`, `.irp` and `.irpc`: text with arguments filled in.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Write;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Assembler;
use super::control::{Block, Brackets, REPEAT};
use super::cursor::{Cursor, is_name_byte, split_word};
use super::diagnostic::{Entry, Frame, Outcome, Problem, Provenance, Text};
use super::input::Flow;
use super::limits::{EXPANSION_BYTES, LINE_BYTES, NESTING, RECURSIONS};
use super::meter::{Forecast, Work, out_of_memory};
use super::reader::Reader;

const MACRO: Brackets =
    Brackets { opens: |name| name == ".macro", closers: &[".endm", ".endmacro"], dividers: &[] };

#[derive(Default)]
pub struct Macros {
    defined: FxHashMap<Rc<str>, Rc<Macro>>,
    /// The value of `\@`.
    expansions: u64,
    open: usize,
    /// Under `.altmacro`, an argument may be `%EXPRESSION` or `<TEXT>`, and a parameter needs no `\`.
    is_alternate: bool,
}

impl Macros {
    pub fn find(&self, name: &str) -> Option<Rc<Macro>> {
        self.defined.get(name).cloned()
    }
}

pub struct Macro {
    name: Rc<str>,
    parameters: Vec<Parameter>,
    text: Rc<Text>,
    body: Range<usize>,
    least_lines: Cell<Option<u64>>,
    /// While it is being expanded: how often it has been used since, counting that use.
    uses: Cell<u32>,
}

struct Parameter {
    name: String,
    default: String,
    required: bool,
    takes_rest: bool,
}

/// Takes one argument. Commas separate arguments, and so do blanks that touch no operator.
fn argument<'t>(operands: &mut Cursor<'t>) -> &'t str {
    let text = operands.rest().as_bytes();
    let is_operator = |byte: u8| b"+-*/%&|^<>=!~".contains(&byte);
    let (mut len, mut depth, mut quoted) = (0, 0usize, false);
    while let Some(&byte) = text.get(len) {
        match byte {
            b'\\' if quoted && text.get(len + 1) == Some(&b'"') => len += 1,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => break,
            b' ' | b'\t' if depth == 0 => {
                let after = text[len..].trim_ascii_start();
                let joins = after.first().is_some_and(|&next| is_operator(next) && next != b'%')
                    || after.starts_with(b"% ");
                if !joins && !is_operator(text[len - 1]) {
                    break;
                }
                len = text.len() - after.len() - 1;
            }
            _ => {}
        }
        len += 1;
    }
    let argument = operands.take(len);
    operands.eat(',');
    let unquoted = argument.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.unwrap_or(argument)
}

/// Takes an argument `<TEXT>`, in which `!` escapes the next character.
fn bracketed(operands: &mut Cursor) -> Option<String> {
    let (mut characters, mut text) = (operands.rest().strip_prefix('<')?.chars(), String::new());
    loop {
        match characters.next()? {
            '>' => break,
            '!' => text.extend(characters.next()),
            other => text.push(other),
        }
    }
    operands.take(operands.rest().len() - characters.as_str().len());
    operands.eat(',');
    Some(text)
}

/// `body` with each parameter written as `\name\()`. A `&` beside one only bounds its name.
fn with_marked_parameters(mut body: &str, arguments: &[(&str, Cow<str>)]) -> String {
    let mut marked = String::with_capacity(body.len());
    while let Some(start) = body.bytes().position(is_name_byte) {
        let (before, (word, after)) = (&body[..start], split_word(&body[start..]));
        if arguments.iter().any(|(name, _)| *name == word) {
            let joined = before.strip_suffix('\\').or(before
                .strip_suffix('&')
                .filter(|rest| rest.is_empty() && marked.bytes().last().is_some_and(is_name_byte)));
            marked.extend([joined.unwrap_or(before), "\\", word, "\\()"]);
            body = after.strip_prefix('&').unwrap_or(after);
        } else {
            marked.extend([before, word]);
            body = after;
        }
    }
    marked + body
}

fn parameters(operands: &mut Cursor) -> Outcome<Vec<Parameter>> {
    let (mut parameters, mut names) = (Vec::new(), FxHashSet::default());
    operands.eat(',');
    while !operands.is_empty() {
        let name = operands.word("a parameter's name")?;
        if !names.insert(name) {
            return Err(Problem::at(name, "another parameter has this name"));
        }
        let qualifier = if operands.eat(':') { operands.word("`req` or `vararg`")? } else { "" };
        if !matches!(qualifier, "" | "req" | "vararg") {
            return Err(Problem::at(qualifier, "expected `req` or `vararg`"));
        }
        let default = if operands.eat('=') { argument(operands) } else { "" };
        operands.eat(',');
        parameters.push(Parameter {
            name: name.to_owned(),
            default: default.to_owned(),
            required: qualifier == "req",
            takes_rest: qualifier == "vararg",
        });
    }
    Ok(parameters)
}

/// `body` with `\name`, `\@` and `\()` replaced. It keeps its line breaks.
fn substitute(body: &str, arguments: &[(&str, Cow<str>)], serial: u64) -> Outcome<String> {
    let mut text = String::with_capacity(body.len() + body.len() / 4);
    let (mut rest, mut line_start) = (body, 0);
    while let Some((before, after)) = rest.split_once('\\') {
        if let Some(at) = before.rfind('\n') {
            line_start = text.len() + at;
        }
        text.push_str(before);
        let word = split_word(after).0;
        let find = |name: &str| arguments.iter().find(|(parameter, _)| *parameter == name);
        // In `\reg.64` the parameter is `reg`, unless one is named `reg.64`.
        let used = if let Some((name, value)) = find(word).or_else(|| find(word.split('.').next()?))
        {
            text.try_reserve(value.len() + after.len()).map_err(|_| out_of_memory())?;
            text.push_str(value);
            name.len()
        } else if after.starts_with('@') {
            let _ = write!(text, "{serial}");
            1
        } else if after.starts_with("()") {
            2
        } else {
            text.push('\\');
            0
        };
        rest = &after[used..];
        if text.len() - line_start > LINE_BYTES {
            return Err(Problem::new("this expands to a line past the limit of 1 MiB").fatal());
        }
        if text.len() > EXPANSION_BYTES {
            return Err(Problem::new("this macro expands past the limit of 256 MiB").fatal());
        }
    }
    text.push_str(rest);
    Ok(text)
}

impl Assembler<'_> {
    /// Runs a directive about macros. Returns whether `name` is one.
    pub(super) fn macro_directive(
        &mut self,
        name: &str,
        operands: &mut Cursor,
        block: &mut Block,
    ) -> Outcome<bool> {
        match name {
            ".macro" => self.define_macro(operands, block)?,
            ".irp" | ".irpc" => self.iterate(name == ".irpc", operands, block)?,
            ".purgem" => {
                let name = operands.word("a macro's name")?;
                let purged = self.macros.defined.remove(name);
                purged.ok_or_else(|| Problem::at(name, "no macro has this name"))?;
            }
            ".exitm" if self.macros.open > 0 => self.input.flow = Flow::LeaveMacro,
            ".exitm" | ".endm" | ".endmacro" => return Err(Problem::new("no macro is open")),
            ".altmacro" | ".noaltmacro" => self.macros.is_alternate = name == ".altmacro",
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn define_macro(&mut self, operands: &mut Cursor, block: &mut Block) -> Outcome {
        let body = self.skip(block, &MACRO)?.body;
        let name = operands.word("the macro's name")?;
        if self.macros.defined.contains_key(name) {
            return Err(Problem::at(name, format!("macro `{name}` is already defined")));
        }
        let (parameters, text) = (parameters(operands)?, self.input.frame.text.clone());
        let (least_lines, uses) = Default::default();
        let defined = Macro { name: name.into(), parameters, text, body, least_lines, uses };
        self.macros.defined.insert(defined.name.clone(), Rc::new(defined));
        // The macro may have the name of an instruction.
        self.instructions.cache.clear();
        self.meter.decisions += 1;
        Ok(())
    }

    /// The lines that a use of the macro is sure to read, which is those before its first directive.
    /// It shows at once that macros which each use the last several times will pass the limit.
    fn least_lines(&self, called: &Macro, depth: usize) -> u64 {
        if let Some(known) = called.least_lines.replace(Some(0)).or((depth > NESTING).then_some(0))
        {
            called.least_lines.set(Some(known));
            return known;
        }
        let (mut reader, mut lines) =
            (Reader::new(&called.text.content, called.body.clone()), 0u64);
        while let Ok(Some(statement)) = reader.next(self.dialect().punctuation()) {
            let used = match self.macros.defined.get(split_word(&statement.text).0) {
                Some(inner) => self.least_lines(inner, depth + 1),
                None if statement.text.starts_with(['.', '\\']) || statement.text.contains(':') => {
                    break;
                }
                None => 0,
            };
            lines = lines.saturating_add(used).saturating_add(1);
        }
        called.least_lines.set(Some(lines));
        lines
    }

    pub(super) fn expand(&mut self, called: &Macro, operands: &str) -> Outcome {
        Work { lines: self.least_lines(called, 0), ..Work::default() }.check()?;
        let uses = called.uses.get();
        if uses > RECURSIONS {
            let message =
                format!("macro `{}` uses itself past the limit of a million times", called.name);
            return Err(Problem::new(message).fatal());
        }
        let arguments = self.arguments(called, &mut Cursor::new(operands))?;
        let caller = Some((self.input.origin(), Entry::Macro(called.name.clone())));
        let (text, range) = self.filled_in(&called.text, &called.body, &arguments)?;
        self.macros.expansions += 1;
        self.macros.open += 1;
        called.uses.set(uses + 1);
        let result = self.run(&Rc::new(Frame { text, caller }), range);
        if uses == 0 {
            called.uses.set(0);
        }
        self.macros.open -= 1;
        if self.input.flow == Flow::LeaveMacro {
            self.input.flow = Flow::Continue;
        }
        result
    }

    fn filled_in(
        &self,
        text: &Rc<Text>,
        body: &Range<usize>,
        arguments: &[(&str, Cow<str>)],
    ) -> Outcome<(Rc<Text>, Range<usize>)> {
        let mut source = &text.content[body.clone()];
        let marked;
        if self.macros.is_alternate {
            marked = with_marked_parameters(source, arguments);
            source = &marked;
        }
        if !source.contains('\\') {
            return Ok((text.clone(), body.clone()));
        }
        let content = substitute(source, arguments, self.macros.expansions)?;
        let range = 0..content.len();
        let provenance = Provenance::Expansion { of: text.clone(), start: body.start };
        Ok((Rc::new(Text { content: content.into(), provenance }), range))
    }

    fn arguments<'t>(
        &mut self,
        called: &'t Macro,
        operands: &mut Cursor<'t>,
    ) -> Outcome<Vec<(&'t str, Cow<'t, str>)>> {
        let parameters = &called.parameters;
        let mut values: Vec<(&str, Cow<str>)> =
            parameters.iter().map(|p| (p.name.as_str(), p.default.as_str().into())).collect();
        let mut next = 0;
        while !operands.is_empty() {
            let (word, after) = split_word(operands.rest());
            let after = after.trim_ascii_start();
            let is_keyword = after.starts_with('=') && !after.starts_with("==");
            if let Some(named) = parameters.iter().position(|p| is_keyword && p.name == word) {
                operands.take(word.len());
                operands.eat('=');
                next = named;
            }
            let Some(parameter) = parameters.get(next) else {
                let message = format!(
                    "too many arguments: macro `{}` takes {}",
                    called.name,
                    parameters.len()
                );
                return Err(Problem::at(operands.rest(), message));
            };
            if let Some(text) = self.macros.is_alternate.then(|| bracketed(operands)).flatten() {
                (values[next].1, next) = (text.into(), next + 1);
                continue;
            }
            let rest = operands.rest();
            let mut text =
                if parameter.takes_rest { operands.take_rest() } else { argument(operands) };
            // Under `.altmacro`, GNU as leaves a string its quotes.
            if self.macros.is_alternate && self.dialect().follows_gnu_as() && !parameter.takes_rest
            {
                let quoted = rest.get(..text.len() + 2);
                text =
                    quoted.filter(|own| own.starts_with('"') && own.ends_with('"')).unwrap_or(text);
            }
            match text.strip_prefix('%').filter(|_| self.macros.is_alternate) {
                Some(expression) => {
                    let cursor = &mut Cursor::new(expression);
                    values[next].1 = self.constant(cursor)?.to_string().into();
                    cursor.finish()?;
                    self.meter.decisions += 1;
                }
                None if text.is_empty() => {}
                None => values[next].1 = text.into(),
            }
            next += 1;
        }
        match parameters.iter().zip(&values).find(|(p, (_, value))| p.required && value.is_empty())
        {
            Some((missing, _)) => {
                Err(Problem::new(format!("macro `{}` needs `{}`", called.name, missing.name)))
            }
            None => Ok(values),
        }
    }

    /// `.irp NAME, VALUES`, or `.irpc NAME, CHARACTERS`.
    fn iterate(&mut self, by_character: bool, operands: &mut Cursor, block: &mut Block) -> Outcome {
        let body = self.skip(block, &REPEAT)?.body;
        let name = operands.word("a parameter's name")?;
        operands.eat(',');
        let mut values = vec![argument(operands)];
        if by_character && !values[0].is_empty() {
            values = values[0].split_inclusive(|_| true).collect();
        }
        while !by_character && !operands.is_empty() {
            values.push(argument(operands));
        }
        let outer = self.input.frame.clone();
        self.rounds(Forecast::of_variants(&self.meter), values.len() as u64, |assembler, index| {
            let argument = (name, values[index as usize].into());
            let (text, range) = assembler.filled_in(&outer.text, &body, &[argument])?;
            assembler.meter.done.lines += 1;
            assembler.run(&Rc::new(Frame { text, caller: outer.caller.clone() }), range)
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::assembler::{Options, assemble};

    #[test]
    fn recursion_is_counted_for_each_outermost_use() {
        let run = |uses: &str| {
            let tree = ".macro tree n\n.if \\n\n tree (\\n-1)\n tree (\\n-1)\n.else\n.byte 0\n.endif\n.endm\n";
            let options = Options { raw_base: Some(0), ..Options::default() };
            let made =
                assemble("tree.s".as_ref(), [tree, uses].concat().into_bytes().into(), &options);
            made.map(|made| made.bytes.len()).map_err(|error| error.to_string())
        };
        assert_eq!(run("tree 8\n tree 8\n tree 8"), Ok(768));
        assert!(run("tree 60").unwrap_err().contains("macro `tree` uses itself past the limit"));
    }
}
