//! Runs source text: conditionals, repeats, includes, and the limits on all of them.

use std::ops::Range;
use std::rc::Rc;

use super::Assembler;
use super::cursor::{Cursor, split_word};
use super::diagnostic::{Frame, Origin, Outcome, Problem};
use super::input::Flow;
use super::limits::NESTING;
use super::meter::Forecast;
use super::reader::{Reader, Statement};
use super::statement::split_label;

/// A range of text being read, and the conditionals open in it.
pub struct Block<'t> {
    pub reader: Reader<'t>,
    /// Each open `.if`, and whether its `.else` has been seen.
    conditions: Vec<(Origin, bool)>,
}

/// The directives that open and close one kind of block.
pub struct Brackets {
    pub opens: fn(&str) -> bool,
    /// The first ends the block. Others, such as `.else`, only end a part of it.
    pub closers: &'static [&'static str],
    pub dividers: &'static [&'static str],
}

const CONDITIONAL: Brackets = Brackets {
    opens: |name| name.starts_with(".if"),
    closers: &[".endif"],
    dividers: &[".else", ".elseif"],
};

pub const REPEAT: Brackets = Brackets {
    opens: |name| matches!(name, ".rept" | ".rep" | ".irp" | ".irpc"),
    closers: &[".endr"],
    dividers: &[],
};

/// A block that was passed without running it.
pub struct Skipped<'t> {
    pub body: Range<usize>,
    /// The directive that ended it, in lower case, and the statement that starts with it.
    pub closer: &'static str,
    pub statement: Statement<'t>,
}

impl Assembler<'_> {
    /// Assembles a range of the frame's text. Problems inside it are reported, not returned.
    pub(super) fn run(&mut self, frame: &Rc<Frame>, range: Range<usize>) -> Outcome {
        if self.input.depth > NESTING {
            let message = "macros, repeats and includes are nested past the limit of 256";
            return Err(Problem::new(message).fatal());
        }
        if self.input.depth > 0 {
            self.count_text(range.len())?;
        }
        self.input.depth += 1;
        let outer =
            (std::mem::replace(&mut self.input.frame, frame.clone()), self.input.current.clone());
        let reader = Reader::new(&frame.text.content, range);
        let mut block = Block { reader, conditions: Vec::new() };
        while self.input.flow == Flow::Continue {
            if let (1, Some(progress)) = (self.input.depth, self.options.progress) {
                progress(block.reader.position());
            }
            match self.run_batch(&mut block) {
                Ok(true) => {}
                Ok(false) => break,
                Err(problem) => self.report(problem),
            }
        }
        if let (Flow::Continue, Some((origin, _))) = (self.input.flow, block.conditions.first()) {
            self.report(Problem::from(origin, "this has no `.endif`"));
        }
        (self.input.frame, self.input.current) = outer;
        self.input.depth -= 1;
        Ok(())
    }

    pub(super) fn next_statement<'t>(
        &mut self,
        block: &mut Block<'t>,
    ) -> Outcome<Option<Statement<'t>>> {
        let statement = block.reader.next(self.dialect().punctuation()).map_err(|unreadable| {
            let origin =
                Origin { frame: self.input.frame.clone(), span: unreadable.at..unreadable.at };
            Problem::from(&origin, unreadable.reason).fatal()
        })?;
        self.count_lines(block.reader.take_count())?;
        Ok(statement)
    }

    /// Passes statements up to the end of the block, or of this part of it.
    pub(super) fn skip<'t>(
        &mut self,
        block: &mut Block<'t>,
        brackets: &Brackets,
    ) -> Outcome<Skipped<'t>> {
        let (start, mut depth, mut name) = (block.reader.position(), 0, String::new());
        while let Some(mut statement) = self.next_statement(block)? {
            let mut text = &*statement.text;
            while let Some((_, rest)) = split_label(text) {
                text = rest;
            }
            if !text.starts_with('.') {
                continue;
            }
            split_word(text).0.clone_into(&mut name);
            name.make_ascii_lowercase();
            let among = |list: &[&'static str]| list.iter().copied().find(|word| *word == name);
            let closer = among(brackets.closers);
            if (brackets.opens)(&name) {
                depth += 1;
            } else if depth > 0 {
                depth -= usize::from(closer.is_some());
            } else if let Some(closer) = closer.or(among(brackets.dividers)) {
                let labels = statement.text.len() - text.len();
                if labels > 0 {
                    (statement.text, statement.start) =
                        (text.to_owned().into(), statement.start + labels);
                }
                return Ok(Skipped { body: start..statement.start, closer, statement });
            }
        }
        Err(Problem::new(format!("this has no `{}`", brackets.closers[0])))
    }

    /// Runs a directive that decides what is read next. Returns whether `name` is one.
    pub(super) fn control_directive(
        &mut self,
        name: &str,
        operands: &mut Cursor,
        block: &mut Block,
    ) -> Outcome<bool> {
        match name {
            ".rept" | ".rep" => self.repeat(operands, block)?,
            ".include" => self.include(operands)?,
            ".else" | ".elseif" | ".endif" => {
                let open = block.conditions.pop();
                let (origin, seen_else) = open.ok_or_else(|| Problem::new("no `.if` is open"))?;
                if name != ".endif" {
                    operands.take_rest();
                    let result = self.skip(block, &Brackets { dividers: &[], ..CONDITIONAL });
                    result.map_err(|problem| Problem::from(&origin, problem.message()))?;
                    if seen_else {
                        return Err(Problem::new("this `.if` already has its `.else`"));
                    }
                }
            }
            ".endr" => return Err(Problem::new("no `.rept` or `.irp` is open")),
            ".end" => self.input.flow = Flow::Stop,
            _ if name.starts_with(".if") => self.conditional(name, operands, block)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn conditional(&mut self, name: &str, operands: &mut Cursor, block: &mut Block) -> Outcome {
        let origin = self.input.origin();
        let mut holds = self.condition(name, operands);
        let mut seen_else = false;
        while !holds {
            let part = self.skip(block, &CONDITIONAL);
            let part = part.map_err(|problem| Problem::from(&origin, problem.message()))?;
            self.input.point_at(&part.statement);
            match part.closer {
                ".else" => (holds, seen_else) = (true, true),
                ".elseif" => {
                    let operands = &mut Cursor::new(&part.statement.text[".elseif".len()..]);
                    holds = self.condition(".if", operands);
                }
                _ => return Ok(()),
            }
        }
        block.conditions.push((origin, seen_else));
        Ok(())
    }

    /// A faulty condition is reported and taken as false, so that its `.endif` still matches.
    fn condition(&mut self, name: &str, operands: &mut Cursor) -> bool {
        self.meter.decisions += 1;
        let result = self.test(name, operands).and_then(|holds| operands.finish().map(|()| holds));
        operands.take_rest();
        result.unwrap_or_else(|problem| {
            self.report(problem);
            false
        })
    }

    fn test(&mut self, name: &str, operands: &mut Cursor) -> Outcome<bool> {
        Ok(match name {
            ".if" | ".ifne" => self.constant(operands)? != 0,
            ".ifeq" => self.constant(operands)? == 0,
            ".ifgt" => self.constant(operands)? > 0,
            ".ifge" => self.constant(operands)? >= 0,
            ".iflt" => self.constant(operands)? < 0,
            ".ifle" => self.constant(operands)? <= 0,
            ".ifdef" => self.symbols.is_defined(&operands.name()?),
            ".ifndef" | ".ifnotdef" => !self.symbols.is_defined(&operands.name()?),
            ".ifb" | ".ifnb" => operands.take_rest().is_empty() == (name == ".ifb"),
            ".ifc" | ".ifnc" => {
                let pair = operands.take_rest().split_once(',');
                let (a, b) = pair.ok_or_else(|| Problem::new("expected two texts and a comma"))?;
                (a.trim() == b.trim()) == (name == ".ifc")
            }
            ".ifeqs" | ".ifnes" => {
                let first = operands.string()?;
                operands.expect(',')?;
                (first == operands.string()?) == (name == ".ifeqs")
            }
            _ => return Err(Problem::new(format!("unknown conditional `{name}`"))),
        })
    }

    fn repeat(&mut self, operands: &mut Cursor, block: &mut Block) -> Outcome {
        let literal = operands.rest().bytes().all(|byte| byte.is_ascii_digit());
        self.meter.decisions += u64::from(!literal);
        let count = self.count(operands);
        let before = self.meter.done.lines;
        let body = self.skip(block, &REPEAT)?.body;
        let lines = (self.meter.done.lines - before - 1).max(1);
        let (forecast, frame) = (Forecast::of_copies(&self.meter, lines), self.input.frame.clone());
        self.rounds(forecast, count?, |assembler, _| assembler.run(&frame, body.clone()))
    }
}
