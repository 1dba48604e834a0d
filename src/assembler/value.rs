//! Evaluates expressions. A value is a number, or an offset from a section or an undefined symbol.

use std::ops::RangeInclusive;

use super::expression::{Space, Step};
use super::limits::NESTING;
use super::section::SectionId;
use super::symbols::{Definition, SymbolId};
use super::{Assembler, Format};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Base {
    Absolute,
    Section(SectionId),
    Undefined(SymbolId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    pub base: Base,
    pub offset: i64,
}

impl Value {
    pub fn number(offset: i64) -> Value {
        Value { base: Base::Absolute, offset }
    }

    pub fn absolute(self) -> Option<i64> {
        (self.base == Base::Absolute).then_some(self.offset)
    }

    pub fn plus(self, amount: i64) -> Value {
        Value { offset: self.offset.wrapping_add(amount), ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Unary {
    Negate,
    Invert,
    Not,
}

impl Unary {
    pub fn apply(self, a: i64) -> i64 {
        match self {
            Unary::Negate => a.wrapping_neg(),
            Unary::Invert => !a,
            Unary::Not => (a == 0).into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Either,
    Both,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Or,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

impl Binary {
    /// The operator that `text` starts with, and its length.
    pub fn read(text: &[u8]) -> Option<(Binary, usize)> {
        Some(match text {
            [b'|', b'|', ..] => (Binary::Either, 2),
            [b'&', b'&', ..] => (Binary::Both, 2),
            [b'=', b'=', ..] => (Binary::Equal, 2),
            [b'!', b'=', ..] | [b'<', b'>', ..] => (Binary::Unequal, 2),
            [b'<', b'=', ..] => (Binary::AtMost, 2),
            [b'>', b'=', ..] => (Binary::AtLeast, 2),
            [b'<', b'<', ..] => (Binary::ShiftLeft, 2),
            [b'>', b'>', ..] => (Binary::ShiftRight, 2),
            [b'<', ..] => (Binary::Less, 1),
            [b'>', ..] => (Binary::Greater, 1),
            [b'+', ..] => (Binary::Add, 1),
            [b'-', ..] => (Binary::Subtract, 1),
            [b'|', ..] => (Binary::Or, 1),
            [b'^', ..] => (Binary::Xor, 1),
            [b'&', ..] => (Binary::And, 1),
            [b'*', ..] => (Binary::Multiply, 1),
            [b'/', ..] => (Binary::Divide, 1),
            [b'%', ..] => (Binary::Remainder, 1),
            _ => return None,
        })
    }

    pub fn precedence(self) -> u8 {
        use Binary::*;
        match self {
            Either => 1,
            Both => 2,
            Equal | Unequal | Less | AtMost | Greater | AtLeast => 3,
            Add | Subtract => 4,
            Or | Xor | And => 5,
            Multiply | Divide | Remainder | ShiftLeft | ShiftRight => 6,
        }
    }

    /// `None` for a division by zero. As in GNU as, a true comparison is -1.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        let shift = u32::try_from(b).unwrap_or(u32::MAX);
        Some(match self {
            Binary::Either => (a != 0 || b != 0).into(),
            Binary::Both => (a != 0 && b != 0).into(),
            Binary::Equal => -i64::from(a == b),
            Binary::Unequal => -i64::from(a != b),
            Binary::Less => -i64::from(a < b),
            Binary::AtMost => -i64::from(a <= b),
            Binary::Greater => -i64::from(a > b),
            Binary::AtLeast => -i64::from(a >= b),
            Binary::Add => a.wrapping_add(b),
            Binary::Subtract => a.wrapping_sub(b),
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::And => a & b,
            Binary::Multiply => a.wrapping_mul(b),
            Binary::Divide | Binary::Remainder if b == 0 => return None,
            Binary::Divide => a.wrapping_div(b),
            Binary::Remainder => a.wrapping_rem(b),
            Binary::ShiftLeft => a.unbounded_shl(shift),
            Binary::ShiftRight => a.cast_unsigned().unbounded_shr(shift).cast_signed(),
        })
    }
}

#[derive(Clone, Copy)]
pub enum Function {
    Max,
    Min,
    Or,
    AlignTo,
    Low32,
    High32,
    TotalVgprs,
    ExtraSgprs,
    PrefetchSize,
    SectionStart,
    SectionSize,
    /// Takes a name, which the parser looks up.
    IndexIn(Space),
}

impl Function {
    pub fn named(name: &str) -> Option<Function> {
        Some(match name {
            "max" => Function::Max,
            "min" => Function::Min,
            "or" => Function::Or,
            "alignto" => Function::AlignTo,
            "lo32" => Function::Low32,
            "hi32" => Function::High32,
            "totalnumvgprs" => Function::TotalVgprs,
            "extrasgprs" => Function::ExtraSgprs,
            "instprefsize" => Function::PrefetchSize,
            "section_start" => Function::SectionStart,
            "section_size" => Function::SectionSize,
            "symtab" => Function::IndexIn(Space::Symtab),
            "dynsym" => Function::IndexIn(Space::Dynsym),
            _ => return None,
        })
    }

    /// Its value, if its arguments alone decide that and it has one.
    pub fn apply(self, numbers: &[i64]) -> Option<i64> {
        let (first, all) = (numbers[0], numbers.iter().copied());
        match self {
            Function::Max => all.max(),
            Function::Min => all.min(),
            Function::Or => all.reduce(|a, b| a | b),
            Function::AlignTo => (first.cast_unsigned())
                .checked_next_multiple_of(numbers[1].cast_unsigned())
                .map(u64::cast_signed),
            Function::Low32 => Some(first & 0xffff_ffff),
            Function::High32 => Some((first >> 32) & 0xffff_ffff),
            _ => None,
        }
    }

    pub fn arity(self) -> RangeInclusive<u32> {
        match self {
            Function::Max | Function::Min | Function::Or => 1..=u32::MAX,
            Function::AlignTo | Function::TotalVgprs => 2..=2,
            Function::ExtraSgprs => 3..=3,
            _ => 1..=1,
        }
    }
}

/// Why an expression has no value.
#[derive(Clone, Copy)]
pub enum Unknown {
    Undefined(SymbolId),
    /// It needs addresses, which exist only once everything is read.
    NotPlaced,
    Invalid(&'static str),
}

impl Assembler<'_> {
    pub(super) fn evaluate(&self, steps: &[Step]) -> Result<Value, Unknown> {
        self.evaluate_nested(steps, 0)
    }

    pub(super) fn explain(&self, unknown: Unknown) -> String {
        match unknown {
            Unknown::Undefined(id) if self.sections.are_placed => {
                format!("`{}` is not defined", self.symbols[id].name)
            }
            Unknown::Undefined(id) => {
                format!("`{}` must be defined before this line", self.symbols[id].name)
            }
            Unknown::NotPlaced => "this needs an address, which is not known yet".to_owned(),
            Unknown::Invalid(reason) => reason.to_owned(),
        }
    }

    /// The value as a number, with a section's address filled in.
    pub(super) fn address_of(&self, value: Value) -> Result<i64, Unknown> {
        match value.base {
            Base::Absolute => Ok(value.offset),
            Base::Undefined(id) => Err(Unknown::Undefined(id)),
            Base::Section(_) if !self.sections.are_placed => Err(Unknown::NotPlaced),
            Base::Section(id) => Ok(value.offset.wrapping_add_unsigned(self.sections[id].address)),
        }
    }

    /// As [`Self::address_of`], but refusing an address that a linker or loader will change.
    pub(super) fn number_of(&self, value: Value) -> Result<i64, Unknown> {
        let number = self.address_of(value)?;
        if value.base != Base::Absolute && self.format == Format::Object {
            return Err(Unknown::Invalid("this address is not known until the file is loaded"));
        }
        Ok(number)
    }

    fn evaluate_nested(&self, steps: &[Step], depth: usize) -> Result<Value, Unknown> {
        match *steps {
            [Step::Value(value)] => return Ok(value),
            [Step::Symbol(id)] => return self.symbol_value(id, depth),
            _ => {}
        }
        let mut stack: Vec<Value> = Vec::new();
        for &step in steps {
            let top = stack.len();
            let (used, value) = match step {
                Step::Value(value) => (0, value),
                Step::Symbol(id) => (0, self.symbol_value(id, depth)?),
                Step::Name { .. } => return Err(Unknown::NotPlaced),
                Step::Unary(operator) => {
                    (1, Value::number(operator.apply(self.number_of(stack[top - 1])?)))
                }
                Step::Binary(operator) => {
                    (2, self.combine(operator, stack[top - 2], stack[top - 1])?)
                }
                Step::Call(function, count) => {
                    (count as usize, self.call(function, &stack[top - count as usize..])?)
                }
            };
            stack.truncate(top - used);
            stack.push(value);
        }
        Ok(stack[0])
    }

    pub(super) fn symbol_value(&self, id: SymbolId, depth: usize) -> Result<Value, Unknown> {
        match &self.symbols[id].definition {
            Definition::Undefined => Ok(Value { base: Base::Undefined(id), offset: 0 }),
            Definition::Number(number) => Ok(Value::number(*number)),
            Definition::Label(value) | Definition::Alias(value) => Ok(*value),
            Definition::Pending(_, known) if let Some(value) = known.get() => Ok(value),
            Definition::Pending(..) if depth >= NESTING => Err(Unknown::Invalid(
                "a symbol here is defined by itself, or nested past the limit of 256",
            )),
            Definition::Pending(expr, known) => {
                let value = self.evaluate_nested(&expr.steps, depth + 1)?;
                // Without the memo, symbols that each use the last one twice take exponential time.
                known.set(Some(value).filter(|value| !matches!(value.base, Base::Undefined(_))));
                Ok(value)
            }
        }
    }

    fn combine(&self, operator: Binary, a: Value, b: Value) -> Result<Value, Unknown> {
        let (a, b) = match (operator, a.base, b.base) {
            (Binary::Add, _, Base::Absolute) => return Ok(a.plus(b.offset)),
            (Binary::Add, Base::Absolute, _) => return Ok(b.plus(a.offset)),
            (Binary::Subtract, _, Base::Absolute) => return Ok(a.plus(b.offset.wrapping_neg())),
            (_, Base::Section(x), Base::Section(y))
                if x == y && (operator == Binary::Subtract || operator.precedence() == 3) =>
            {
                (a.offset, b.offset)
            }
            (Binary::Subtract, Base::Section(_), Base::Section(_))
                if self.sections_are_linked() =>
            {
                (self.address_of(a)?, self.address_of(b)?)
            }
            _ => (self.number_of(a)?, self.number_of(b)?),
        };
        operator.apply(a, b).map(Value::number).ok_or(Unknown::Invalid("division by zero"))
    }

    fn call(&self, function: Function, arguments: &[Value]) -> Result<Value, Unknown> {
        let numbers: Vec<i64> =
            arguments.iter().map(|&value| self.number_of(value)).collect::<Result<_, _>>()?;
        let first = numbers[0];
        let section = || match self.description.section_with_index(first) {
            _ if !self.sections.are_placed => Err(Unknown::NotPlaced),
            Some(id) => Ok(id),
            None => Err(Unknown::Invalid("no `.elf_section` has this index")),
        };
        Ok(Value::number(match function {
            Function::TotalVgprs => self.amd.total_vgprs(first, numbers[1]),
            Function::ExtraSgprs => {
                self.amd.extra_sgprs(first != 0, numbers[1] != 0, numbers[2] != 0)
            }
            Function::PrefetchSize => self.amd.prefetch_size(first),
            Function::SectionStart => {
                return Ok(Value { base: Base::Section(section()?), offset: 0 });
            }
            Function::SectionSize => self.sections[section()?].len().cast_signed(),
            Function::IndexIn(_) => first,
            _ => function.apply(&numbers).ok_or(Unknown::Invalid("cannot align to that"))?,
        }))
    }
}
