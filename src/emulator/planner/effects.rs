//! The built-in functions that reach memory, or change where and when lanes run.

use std::rc::Rc;

use super::graph::Input;
use super::{Planner, Result, Value};
use crate::emulator::memory::WIDEST_ACCESS;
use crate::emulator::plan::{Kind, Shape};

impl<'a> Planner<'a> {
    pub(super) fn effect(&mut self, name: &str, arguments: &[Value<'a>]) -> Result<Value<'a>> {
        let mut inputs = vec![self.mask];
        let kind = match (name, arguments) {
            ("load", [address, bytes, alignment, least @ ..]) if least.len() <= 1 => {
                let shape = self.shape(bytes, alignment, least.first().unwrap_or(bytes))?;
                return self.load(address, shape);
            }
            ("store", [address, bytes, alignment, Value::List(words)]) => {
                let shape = self.shape(bytes, alignment, bytes)?;
                let words = words
                    .get(..usize::from(shape.bytes).div_ceil(4))
                    .ok_or("the semantics store too few words")?;
                for value in [address].into_iter().chain(words) {
                    inputs.push(self.in_each_lane(value)?);
                }
                Kind::Store(shape)
            }
            (
                "atomic" | "retried_atomic",
                [address, bytes, Value::Text(function), x, y, more @ ..],
            ) => {
                let shape = self.shape(bytes, bytes, bytes)?;
                for value in [address, x, y] {
                    inputs.push(self.in_each_lane(value)?);
                }
                return self.atomic(inputs, shape, (function, more), name != "atomic");
            }
            ("jump", [target]) => {
                let target = self.integer(target)?;
                self.graph.effect(
                    Kind::Jump,
                    vec![self.mask, target],
                    self.graph.is_uniform(target),
                );
                return Ok(Value::None);
            }
            ("converge", [lanes, anywhere]) => {
                inputs.push(self.in_each_lane(lanes)?);
                Kind::Converge { anywhere: self.known(anywhere)? != 0 }
            }
            ("arrive", [_, _, _]) | ("wait", [_]) => {
                for value in arguments {
                    inputs.push(self.uniform(value)?);
                }
                if name == "wait" { Kind::Wait } else { Kind::Arrive }
            }
            ("exit", []) => Kind::Exit,
            ("pause", []) => Kind::Pause,
            ("fail", [Value::Text(message)]) => Kind::Fail((**message).into()),
            _ => {
                return Err(format!(
                    "the semantics use `{name}`, and there is no such name for these arguments"
                ));
            }
        };
        self.graph.effect(kind, inputs, false);
        Ok(Value::None)
    }

    fn in_each_lane(&mut self, value: &Value<'a>) -> Result<Input> {
        let input = self.integer(value)?;
        Ok(self.graph.spread(input))
    }

    fn shape(
        &mut self,
        bytes: &Value<'a>,
        alignment: &Value<'a>,
        least: &Value<'a>,
    ) -> Result<Shape> {
        let (bytes, alignment, least) =
            (self.known(bytes)?, self.known(alignment)?, self.known(least)?);
        let is_size =
            matches!(bytes, 1 | 2) || bytes % 4 == 0 && (4..=WIDEST_ACCESS as i64).contains(&bytes);
        if !is_size
            || !matches!(alignment, 0 | 1 | 2 | 4 | 8 | 16 | 32)
            || !(1..=bytes).contains(&least)
        {
            return Err(format!(
                "an access of {bytes} bytes that is aligned to {alignment} is not modelled"
            ));
        }
        Ok(Shape { bytes: bytes as u8, alignment: alignment as u8, least: least as u8 })
    }

    fn load(&mut self, address: &Value<'a>, shape: Shape) -> Result<Value<'a>> {
        let (address, count) = (self.integer(address)?, shape.bytes.div_ceil(4));
        if let Input::Known(address) = address
            && let Some(words) = self.setting.memory.constant(address, shape)
        {
            return Ok(Value::List(
                words[..count.into()].iter().map(|&word| Value::int(word)).collect(),
            ));
        }
        let is_uniform = self.graph.is_uniform(address);
        let load = self.graph.effect(Kind::Load(shape), vec![self.mask, address], is_uniform);
        let possible = u64::MAX >> (64 - 8 * shape.bytes.min(4));
        let word = |index| {
            Value::integer(self.graph.value(Kind::Word(index), vec![load], is_uniform, possible))
        };
        Ok(Value::List((0..count).map(word).collect()))
    }

    fn atomic(
        &mut self,
        inputs: Vec<Input>,
        shape: Shape,
        (function, more): (&str, &[Value<'a>]),
        is_retried: bool,
    ) -> Result<Value<'a>> {
        let unknowns = self.graph.unknowns();
        let result = self.call(function, [&unknowns.map(Value::integer), more].concat())?;
        let result = self.integer(&result)?;
        let formula = self
            .graph
            .formula(unknowns, result, is_retried)
            .filter(|_| matches!(shape.bytes, 4 | 8));
        let formula =
            formula.ok_or("an atomic must have 4 or 8 bytes, and use nothing but its arguments")?;
        let atomic = self.graph.effect(Kind::Atomic(shape, Rc::new(formula)), inputs, false);
        let possible = u64::MAX >> (64 - 8 * shape.bytes);
        Ok(Value::integer(self.graph.value(Kind::Word(0), vec![atomic], false, possible)))
    }
}
