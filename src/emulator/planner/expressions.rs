//! The values of expressions, and the types of numbers.

use std::rc::Rc;

use super::graph::Input;
use super::{Planner, Result, Value};
use crate::emulator::operations::{OPERATIONS, Type, named};
use crate::emulator::plan::Kind;
use crate::spec::semantics::Expression;

const LONGEST_LIST: i64 = 1 << 12;

/// A constant as a float of another type.
fn converted(from: Type, bits: u64, to: Type) -> Option<u64> {
    let value = match from {
        Type::Int => bits.cast_signed() as f64,
        Type::F64 => f64::from_bits(bits),
        Type::F32 => return None,
    };
    match to {
        Type::Int => None,
        Type::F32 => Some((value as f32).to_bits().into()),
        Type::F64 => Some(value.to_bits()),
    }
}

impl<'a> Planner<'a> {
    pub(super) fn evaluate(&mut self, expression: &'a Expression) -> Result<Value<'a>> {
        self.deeper(|planner| planner.value_of(expression))
    }

    fn value_of(&mut self, expression: &'a Expression) -> Result<Value<'a>> {
        match expression {
            &Expression::Int(value) => Ok(Value::int(value)),
            Expression::Float(value) => Ok(Value::Number(Type::F64, Input::Known(value.to_bits()))),
            Expression::Text(text) => Ok(Value::Text(text.clone())),
            Expression::Modifier(name) => Ok(Value::int(self.modifier(name).is_some())),
            Expression::Name(name) => match (self.variable(name), name) {
                (Some(at), _) => Ok(self.variables[at].value.clone()),
                (_, name) if let Some(file) = self.setting.semantics.file(name) => {
                    Ok(Value::File(file))
                }
                _ => self.call(name, Vec::new()),
            },
            Expression::List(items) => {
                items.iter().map(|item| self.evaluate(item)).collect::<Result<_>>().map(Value::List)
            }
            Expression::Each(item, name, list) => {
                let list = self.list(list)?;
                let each = list.iter().map(|value| {
                    self.declare(name, value.clone(), false);
                    let made = self.evaluate(item);
                    self.variables.pop();
                    made
                });
                each.collect::<Result<_>>().map(Value::List)
            }
            Expression::Call(name, arguments) => {
                let arguments = arguments
                    .iter()
                    .map(|argument| self.evaluate(argument))
                    .collect::<Result<_>>()?;
                self.call(name, arguments)
            }
            Expression::Unary("!", value) => {
                let holds = self.condition(value)?;
                Ok(Value::integer(self.graph.integer("==", &[holds, Input::Known(0)])))
            }
            Expression::Unary(operator, value) => {
                let value = self.evaluate(value)?;
                self.apply(operator, &[value])
            }
            Expression::Binary(operator @ ("&&" | "||"), sides) => {
                let (left, is_or) = (self.condition(&sides[0])?, *operator == "||");
                if left == Input::Known(is_or.into()) {
                    return Ok(Value::int(is_or));
                }
                let right = self.condition(&sides[1])?;
                Ok(Value::integer(self.graph.integer(&operator[..1], &[left, right])))
            }
            Expression::Binary(operator, sides) => {
                let (left, right) = (self.evaluate(&sides[0])?, self.evaluate(&sides[1])?);
                self.binary(operator, left, right)
            }
            Expression::Choice(parts) => match self.condition(&parts[0])? {
                Input::Known(holds) => self.evaluate(&parts[if holds != 0 { 1 } else { 2 }]),
                holds => {
                    let (then, otherwise) = (self.evaluate(&parts[1])?, self.evaluate(&parts[2])?);
                    self.apply("?", &[Value::integer(holds), then, otherwise])
                }
            },
            Expression::Index(parts) => {
                let (whole, index) = (self.evaluate(&parts[0])?, self.evaluate(&parts[1])?);
                self.index(whole, index)
            }
            Expression::Member(whole, name) => match self.evaluate(whole)? {
                Value::Operand(operand) => Ok(self.member(operand, name)),
                Value::None => Ok(Value::int(0)),
                _ => {
                    Err(format!("the semantics ask for `.{name}` of something that is no operand"))
                }
            },
        }
    }

    fn binary(&mut self, operator: &str, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        let is_equal = |holds: bool| Value::int(holds == (operator == "=="));
        Ok(match (operator, left, right) {
            ("==" | "!=", Value::Text(a), Value::Text(b)) => is_equal(a == b),
            ("==" | "!=", Value::None, other) | ("==" | "!=", other, Value::None) => {
                is_equal(matches!(other, Value::None))
            }
            ("in", Value::Text(word), Value::Text(words)) => {
                Value::int(words.split(' ').any(|own| own == &*word))
            }
            ("+", Value::Text(a), Value::Text(b)) if a.len() + b.len() < 256 => {
                Value::Text(format!("{a}{b}").into())
            }
            ("+", Value::List(a), Value::List(b)) if a.len() + b.len() < LONGEST_LIST as usize => {
                Value::List(a.iter().chain(b.iter()).cloned().collect())
            }
            ("..", from, to) => {
                let (from, to) = (self.known(&from)?, self.known(&to)?);
                if to.saturating_sub(from) > LONGEST_LIST {
                    return Err(format!(
                        "the semantics make a list of more than {LONGEST_LIST} items"
                    ));
                }
                self.steps += to.saturating_sub(from).max(0) as usize;
                Value::List((from..to).map(Value::int).collect())
            }
            (">", a, b) => self.apply("<", &[b, a])?,
            (">=", a, b) => self.apply("<=", &[b, a])?,
            (_, a, b) => self.apply(operator, &[a, b])?,
        })
    }

    fn index(&mut self, whole: Value<'a>, index: Value<'a>) -> Result<Value<'a>> {
        let outside = || "this form of the instruction is not modelled".to_owned();
        match whole {
            Value::Text(text) => {
                let letter =
                    text.get(self.known(&index)? as usize..).and_then(|rest| rest.get(..1));
                Ok(Value::Text(letter.unwrap_or("").into()))
            }
            Value::List(items) => match self.integer(&index)? {
                Input::Known(at) => items.get(at as usize).cloned().ok_or_else(outside),
                // An index past the end gives the first item.
                index => (1..).zip(items.iter().skip(1)).try_fold(
                    items.first().cloned().ok_or_else(outside)?,
                    |chosen, (at, item)| {
                        let is_it =
                            Value::integer(self.graph.integer("==", &[index, Input::Known(at)]));
                        self.apply("?", &[is_it, item.clone(), chosen])
                    },
                ),
            },
            whole => {
                let (file, slot) = self.register(&whole, index)?;
                let file = &self.setting.semantics.files[file];
                let value = self.graph.value(
                    Kind::Register(slot),
                    Vec::new(),
                    file.is_uniform,
                    u64::MAX >> (64 - file.bits),
                );
                Ok(Value::integer(value))
            }
        }
    }

    /// Picks the operation that has these types. A constant takes the type of the floats beside it.
    pub(super) fn apply(&mut self, name: &str, arguments: &[Value<'a>]) -> Result<Value<'a>> {
        let numbers: Vec<(Type, Input)> =
            arguments.iter().map(|value| self.number(value)).collect::<Result<_>>()?;
        let candidates =
            || named(name).iter().filter(|&&index| OPERATIONS[index].inputs.len() == numbers.len());
        let is_exact = |index: &&usize| {
            OPERATIONS[**index].inputs.iter().eq(numbers.iter().map(|(own, _)| own))
        };
        let fitted = |&index: &usize| {
            let fit = |(&wanted, &(own, input)): (&Type, &(Type, Input))| match input {
                _ if own == wanted => Some(input),
                Input::Known(bits) => converted(own, bits, wanted).map(Input::Known),
                Input::Node(_) => None,
            };
            Some((
                index,
                OPERATIONS[index]
                    .inputs
                    .iter()
                    .zip(&numbers)
                    .map(fit)
                    .collect::<Option<Vec<_>>>()?,
            ))
        };
        // The widest type that fits is taken, so that constants alone lose nothing.
        let (index, inputs) =
            candidates().filter(is_exact).chain(candidates().rev()).find_map(fitted).ok_or_else(
                || {
                    let types: Vec<_> =
                        numbers.iter().map(|(own, _)| format!("{own:?}").to_lowercase()).collect();
                    format!(
                        "the semantics use `{name}` on ({}), and there is no such function",
                        types.join(", ")
                    )
                },
            )?;
        Ok(Value::Number(OPERATIONS[index].output, self.graph.pure(index, &inputs)))
    }

    /// An operand stands for what the spec's `read` makes of it, and a register file for its register 0.
    pub(super) fn number(&mut self, value: &Value<'a>) -> Result<(Type, Input)> {
        let read = match *value {
            Value::Number(own, input) => return Ok((own, input)),
            Value::None => return Ok((Type::Int, Input::Known(0))),
            Value::Operand(_) => self.call("read", vec![value.clone()])?,
            Value::File(_) => self.index(value.clone(), Value::int(0))?,
            _ => return Err("the semantics use a text or a list as a number".into()),
        };
        self.deeper(|planner| planner.number(&read))
    }

    pub(super) fn integer(&mut self, value: &Value<'a>) -> Result<Input> {
        match self.number(value)? {
            (Type::Int, input) => Ok(input),
            _ => Err("the semantics use a float as an integer".into()),
        }
    }

    /// One value for the wave: that of the first lane that runs.
    pub(super) fn uniform(&mut self, value: &Value<'a>) -> Result<Input> {
        let input = self.integer(value)?;
        Ok(self.graph.first(input, self.mask))
    }

    pub(super) fn known(&mut self, value: &Value<'a>) -> Result<i64> {
        match self.integer(value)? {
            Input::Known(value) => Ok(value.cast_signed()),
            Input::Node(_) => {
                Err("the semantics need a constant, and have a value of run time".into())
            }
        }
    }

    /// 0 or 1.
    pub(super) fn condition(&mut self, expression: &'a Expression) -> Result<Input> {
        let value = self.evaluate(expression)?;
        let input = self.integer(&value)?;
        Ok(self.graph.integer("!=", &[input, Input::Known(0)]))
    }

    pub(super) fn list(&mut self, expression: &'a Expression) -> Result<Rc<[Value<'a>]>> {
        match self.evaluate(expression)? {
            Value::List(items) => Ok(items),
            _ => Err("the semantics loop over something that is no list".into()),
        }
    }
}
