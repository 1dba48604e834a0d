//! The built-in functions that give a value and change nothing. docs/semantics.md lists them.

use super::graph::Input;
use super::operands::Operand;
use super::{Planner, Result, Value};
use crate::codec::format::integer;
use crate::emulator::floats::{FORMATS, ROUNDINGS};
use crate::emulator::operations::{Type, named};
use crate::emulator::plan::Kind;

fn position(names: impl IntoIterator<Item = &'static str>, wanted: &str) -> Result<Value<'static>> {
    let found = names.into_iter().position(|name| name.eq_ignore_ascii_case(wanted));
    found.map(|index| Value::int(index as i64)).ok_or_else(|| format!("`{wanted}` is not modelled"))
}

fn text<'a>(text: &str) -> Value<'a> {
    Value::Text(text.into())
}

impl<'a> Planner<'a> {
    pub(super) fn builtin(&mut self, name: &str, arguments: Vec<Value<'a>>) -> Result<Value<'a>> {
        if let Some(value) = self.about_instruction(name, &arguments)? {
            return Ok(value);
        }
        if let Some(input) = self.across_lanes(name, &arguments)? {
            return Ok(input);
        }
        let retyped = |planner: &mut Self, value: &Value<'a>, to| {
            Ok::<_, String>(Value::Number(to, planner.number(value)?.1))
        };
        match (name, &arguments[..]) {
            ("none", []) => Ok(Value::None),
            ("len", [Value::List(items)]) => Ok(Value::int(items.len() as i64)),
            ("words", [Value::Text(words)]) => {
                Ok(Value::List(words.split([' ', '_', 'x']).map(text).collect()))
            }
            ("pieces", [Value::Text(name)]) => Ok(Value::List(name.split('_').map(text).collect())),
            ("number", [Value::Text(word)]) => {
                let digits = word.trim_start_matches(|c: char| !c.is_ascii_digit());
                let digits = if digits.starts_with("0x") {
                    digits
                } else {
                    digits.split(|c: char| !c.is_ascii_digit()).next().unwrap_or("")
                };
                Ok(Value::int(
                    integer(digits.as_bytes())
                        .map(|(value, _)| value)
                        .or(digits.parse().ok())
                        .unwrap_or(0),
                ))
            }
            ("digit", [Value::Text(word), at]) => {
                let at = self.known(at)? as usize;
                Ok(Value::int(word.chars().nth(at).and_then(|c| c.to_digit(16)).unwrap_or(0)))
            }
            ("launch", [Value::Text(figure)]) => Ok(Value::int(
                self.setting.figures.get(&**figure).map_or(0, |value| value.cast_signed()),
            )),
            ("unknown", [Value::Text(what)]) => Err(format!("{what} is not modelled")),
            ("bits", [value]) => retyped(self, value, Type::Int),
            ("as_f64", [value]) => retyped(self, value, Type::F64),
            ("as_f32", [value]) => {
                let low = self.apply("&", &[value.clone(), Value::int(u32::MAX)])?;
                retyped(self, &low, Type::F32)
            }
            ("f32", [value @ Value::Number(Type::F32, _)])
            | ("f64", [value @ Value::Number(Type::F64, _)]) => Ok(value.clone()),
            ("decode", [bits, Value::Text(format)]) => self.apply(
                "decode bits",
                &[bits.clone(), position(FORMATS.iter().map(|own| own.name), format)?],
            ),
            ("encode", [value, Value::Text(format), Value::Text(rounding)]) => {
                let (format, rounding) = (
                    position(FORMATS.iter().map(|own| own.name), format)?,
                    position(ROUNDINGS.map(|own| own.0), rounding)?,
                );
                let value = self.builtin("f64", vec![value.clone()])?;
                self.apply("encode bits", &[value, format, rounding])
            }
            ("fma", [factors @ .., Value::Text(rounding)]) => {
                self.apply(&format!("fma {rounding}"), factors)
            }
            _ if !named(name).is_empty() => self.apply(name, &arguments),
            _ => self.effect(name, &arguments),
        }
    }

    fn about_instruction(
        &mut self,
        name: &str,
        arguments: &[Value<'a>],
    ) -> Result<Option<Value<'a>>> {
        let instruction = self.instruction;
        Ok(Some(match (name, arguments) {
            ("name", []) => Value::Text(self.name.clone()),
            ("operands", []) => Value::List(self.operands.clone()),
            ("modifiers", []) => {
                Value::List(instruction.modifiers().map(|modifier| text(&modifier.name)).collect())
            }
            ("predicate", []) => instruction
                .guard()
                .map_or(Value::None, |guard| Value::Operand(Operand::guard(guard))),
            ("pc", []) => Value::int(instruction.address().cast_signed()),
            ("next", []) => {
                Value::int(instruction.address().cast_signed() + instruction.size() as i64)
            }
            ("tag", [Value::Text(name)]) => text(instruction.tag(name).unwrap_or("")),
            ("field", [high, low]) => match (self.known(high)?, self.known(low)?) {
                (high @ 0..192, low @ 0..192) if (0..64).contains(&(high - low)) => Value::int(
                    instruction.word.get(low as u32, (high - low + 1) as u32).cast_signed(),
                ),
                _ => return Err("the semantics name a field that no instruction has".into()),
            },
            ("ignore", [Value::Text(names)]) => {
                self.marks.ignore(names);
                Value::None
            }
            ("choices", [Value::Text(names)]) => {
                let present = instruction
                    .modifiers()
                    .filter(|modifier| names.split(' ').any(|name| name == &*modifier.name));
                Value::List(
                    present
                        .filter_map(|modifier| self.modifier(&modifier.name))
                        .map(|modifier| text(&modifier.name))
                        .collect(),
                )
            }
            ("numbers", [Value::Text(name)]) => Value::List(
                self.modifier(name)
                    .into_iter()
                    .flat_map(|modifier| &modifier.numbers)
                    .map(|&number| Value::int(number))
                    .collect(),
            ),
            ("word", [Value::Text(name), default]) => self
                .modifier(name)
                .and_then(|modifier| modifier.value.as_deref())
                .map_or(default.clone(), text),
            ("run", [Value::Text(mnemonic), Value::List(operands)]) => {
                self.run(mnemonic, operands.clone())?
            }
            _ => return Ok(None),
        }))
    }

    fn across_lanes(&mut self, name: &str, arguments: &[Value<'a>]) -> Result<Option<Value<'a>>> {
        let all = self.graph.all_lanes();
        let input = match (name, arguments) {
            ("lanes", []) => Input::Known(self.graph.lanes as u64),
            ("lane", []) => self.graph.table(std::array::from_fn(|lane| lane as u64)),
            ("active", []) => self.mask,
            ("path", []) => self.graph.value(Kind::Path, Vec::new(), true, all),
            ("alive", []) => self.graph.value(Kind::Alive, Vec::new(), true, all),
            ("tally", []) => self.graph.value(Kind::Tally, Vec::new(), true, u64::MAX),
            ("ballot", [value]) => {
                let value = self.integer(value)?;
                let lanes = self.graph.ballot(value);
                self.graph.integer("&", &[lanes, self.mask])
            }
            ("known", [register]) => {
                let register = self.integer(register)?;
                let Some(&Kind::Register(slot)) =
                    self.graph.kind(register).filter(|_| self.graph.is_uniform(register))
                else {
                    return Err(
                        "the semantics use `known` on something that is no uniform register".into(),
                    );
                };
                let value = self.uniforms.get(slot as usize).copied().unwrap_or(0);
                if !self.assumes.contains(&(slot, value)) {
                    self.assumes.push((slot, value));
                }
                Input::Known(value)
            }
            ("shuffle" | "first" | "spread", [value, rest @ ..]) => {
                let (own, value) = self.number(value)?;
                let moved = match (name, rest) {
                    ("shuffle", [lane]) => {
                        let lane = self.integer(lane)?;
                        self.graph.shuffle(value, lane)
                    }
                    ("first", []) => self.graph.first(value, self.mask),
                    ("spread", []) => self.graph.spread(value),
                    _ => return Ok(None),
                };
                return Ok(Some(Value::Number(own, moved)));
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::integer(input)))
    }
}
