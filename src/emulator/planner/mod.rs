//! Turns an instruction and its semantics into a [`Plan`].
//!
//! The semantics are run once, with the instruction's operands and modifiers as constants. What depends on
//! registers or memory becomes actions. An instruction is refused if it has a modifier that they never ask about.

mod builtins;
mod effects;
mod expressions;
mod graph;
mod operands;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::graph::{Graph, Input};
use self::operands::{Marks, Operand};
use super::memory::Memory;
use super::operations::Type;
use super::plan::{Kind, Layout, Plan};
use crate::codec::Syntax;
use crate::family::Target;
use crate::family::{Decoded, Semantics};
use crate::spec::semantics::{Expression, Name, Procedure, Statement};

/// Limits on what one instruction's semantics may take, since a user's spec may recurse or loop for ever.
const DEEPEST: usize = 200;
const MOST_STEPS: usize = 1 << 22;

/// The error says what is not modelled, or what is wrong with the semantics.
type Result<T> = std::result::Result<T, String>;

#[derive(Clone)]
enum Value<'a> {
    None,
    Number(Type, Input),
    Text(Name),
    List(Rc<[Value<'a>]>),
    Operand(Operand<'a>),
    File(usize),
}

impl Value<'_> {
    fn int(value: impl Into<i64>) -> Self {
        Value::integer(Input::Known(value.into().cast_unsigned()))
    }

    /// An integer that need not be constant.
    fn integer(input: Input) -> Self {
        Value::Number(Type::Int, input)
    }
}

/// What is the same for every instruction of a launch.
pub struct Setting<'a> {
    pub semantics: &'a Semantics,
    pub memory: &'a Memory,
    pub figures: &'a FxHashMap<String, u64>,
    pub lanes: usize,
}

struct Variable<'a> {
    name: &'a str,
    value: Value<'a>,
    /// Only a `let` can be changed. Assigning to another name writes its operand.
    is_local: bool,
    /// How many conditions on lanes stood around its declaration.
    conditions: usize,
}

struct Planner<'a> {
    setting: &'a Setting<'a>,
    instruction: &'a Decoded,
    /// The wave's uniform registers now, for `known`.
    uniforms: &'a [u64],
    graph: Graph<'a>,
    assumes: Vec<(u32, u64)>,
    name: Name,
    operands: Rc<[Value<'a>]>,
    marks: Marks<'a>,
    variables: Vec<Variable<'a>>,
    /// Where the current function's variables start.
    frame: usize,
    /// The lanes in which effects happen, and the conditions that led there.
    mask: Input,
    conditions: Vec<Input>,
    depth: usize,
    steps: usize,
}

impl Setting<'_> {
    pub fn plan(
        &self,
        instruction: &Decoded,
        uniforms: &[u64],
        layout: &mut Layout,
    ) -> Result<Plan> {
        let mnemonic = instruction.mnemonic().ok_or("these bytes are no known instruction")?;
        let mut planner = Planner::new(self, instruction, uniforms, layout);
        planner.operands = operands::values(instruction.operands().zip(0..));
        planner.name = self.semantics.plain_name(mnemonic).into();
        let mask = planner.call("guard", Vec::new())?;
        planner.mask = planner.uniform(&mask)?;
        planner.run(mnemonic, planner.operands.clone())?;
        planner.marks.require_all_read()?;
        Ok(planner.finish())
    }

    /// The plan that sets up a wave.
    pub fn start(&self, target: &Target, layout: &mut Layout) -> Result<Plan> {
        let nothing = Decoded::new(target, Syntax::Exact);
        let mut planner = Planner::new(self, &nothing, &[], layout);
        planner.call("start", Vec::new())?;
        Ok(planner.finish())
    }
}

impl<'a> Planner<'a> {
    fn new(
        setting: &'a Setting<'a>,
        instruction: &'a Decoded,
        uniforms: &'a [u64],
        layout: &'a mut Layout,
    ) -> Self {
        let mut graph = Graph::new(layout, setting.lanes);
        Planner {
            setting,
            instruction,
            uniforms,
            mask: graph.value(Kind::Path, Vec::new(), true, graph.all_lanes()),
            graph,
            assumes: Vec::new(),
            name: "".into(),
            operands: Rc::new([]),
            marks: Marks::of(instruction),
            variables: Vec::new(),
            frame: 0,
            conditions: Vec::new(),
            depth: 0,
            steps: 0,
        }
    }

    fn finish(self) -> Plan {
        let (actions, lanes) = self.graph.finish(self.mask);
        let (address, size) = (self.instruction.address(), self.instruction.size() as u64);
        Plan {
            actions,
            assumes: self.assumes,
            lanes,
            address,
            size,
            follower: Default::default(),
            counts: Default::default(),
        }
    }

    /// Does what a mnemonic does, on these operands.
    fn run(&mut self, mnemonic: &str, operands: Rc<[Value<'a>]>) -> Result<Value<'a>> {
        let semantics = self.setting.semantics;
        let meaning = semantics.meaning(mnemonic).ok_or("the instruction is not modelled")?;
        let mut bound: Vec<_> = meaning
            .captures
            .iter()
            .map(|&(name, text)| (&**name, Value::Text(text.into())))
            .collect();
        let (parameters, mut rest) = (&meaning.procedure.parameters, &operands[..]);
        for (at, parameter) in parameters.iter().enumerate() {
            let required = parameters[at..].iter().filter(|later| !later.is_optional).count();
            let takes = !parameter.is_optional
                || rest.len() > required && {
                    let verdict = self.call(
                        "optional",
                        vec![rest[0].clone(), Value::Text(parameter.name.clone())],
                    )?;
                    self.known(&verdict)? != 0
                };
            let value = match takes {
                true => rest
                    .split_off_first()
                    .ok_or("this form of the instruction is not modelled")?
                    .clone(),
                false => Value::None,
            };
            if let ("_", Value::Operand(operand)) = (&*parameter.name, &value) {
                self.marks.forget(operand);
            }
            bound.push((&parameter.name, value));
        }
        if !rest.is_empty() && !meaning.procedure.is_open {
            return Err("this form of the instruction is not modelled".into());
        }
        let name = std::mem::replace(&mut self.name, semantics.plain_name(mnemonic).into());
        let outer = std::mem::replace(&mut self.operands, operands);
        let result = self.enter(meaning.procedure, bound);
        (self.name, self.operands) = (name, outer);
        result
    }

    /// Calls one of the spec's functions, or else a built-in one.
    fn call(&mut self, name: &str, arguments: Vec<Value<'a>>) -> Result<Value<'a>> {
        let Some(procedure) = self.setting.semantics.functions.get(name) else {
            return self.builtin(name, arguments);
        };
        if procedure.parameters.len() != arguments.len() {
            return Err(format!(
                "the semantics give `{name}` {} arguments, and it takes {}",
                arguments.len(),
                procedure.parameters.len()
            ));
        }
        self.enter(
            procedure,
            procedure.parameters.iter().map(|parameter| &*parameter.name).zip(arguments),
        )
    }

    fn enter(
        &mut self,
        procedure: &'a Procedure,
        bound: impl IntoIterator<Item = (&'a str, Value<'a>)>,
    ) -> Result<Value<'a>> {
        let outer = std::mem::replace(&mut self.frame, self.variables.len());
        bound.into_iter().for_each(|(name, value)| self.declare(name, value, false));
        let (body, last) = match &procedure.body[..] {
            [body @ .., Statement::Value(last)] => (body, Some(last)),
            body => (body, None),
        };
        let result = match (self.statements(body)?, last) {
            (Some(returned), _) => returned,
            (None, Some(last)) => self.evaluate(last)?,
            (None, None) => Value::None,
        };
        self.variables.truncate(std::mem::replace(&mut self.frame, outer));
        Ok(result)
    }

    fn declare(&mut self, name: &'a str, value: Value<'a>, is_local: bool) {
        self.variables.push(Variable { name, value, is_local, conditions: self.conditions.len() });
    }

    fn variable(&self, name: &str) -> Option<usize> {
        (self.frame..self.variables.len()).rfind(|&at| self.variables[at].name == name)
    }

    /// Runs something one level down, within the limits.
    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        if self.depth > DEEPEST || self.steps > MOST_STEPS {
            return Err(format!(
                "its semantics nest more than {DEEPEST} deep, or take more than {MOST_STEPS} steps"
            ));
        }
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// What they return, if they do.
    fn statements(&mut self, statements: &'a [Statement]) -> Result<Option<Value<'a>>> {
        for statement in statements {
            if let Some(returned) = self.deeper(|planner| planner.statement(statement))? {
                return Ok(Some(returned));
            }
        }
        Ok(None)
    }

    fn block(&mut self, statements: &'a [Statement]) -> Result<Option<Value<'a>>> {
        let count = self.variables.len();
        let returned = self.statements(statements);
        self.variables.truncate(count);
        returned
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<Option<Value<'a>>> {
        match statement {
            Statement::Let(name, value) => {
                let value = self.evaluate(value)?;
                self.declare(name, value, true);
            }
            Statement::Assign(place, value) => {
                let value = self.evaluate(value)?;
                self.assign(place, value)?;
            }
            Statement::If(condition, then, otherwise) => {
                let holds = self.condition(condition)?;
                if let Input::Known(holds) = holds {
                    return self.block(if holds != 0 { then } else { otherwise });
                }
                self.in_lanes(holds, then)?;
                if !otherwise.is_empty() {
                    let fails = self.graph.integer("==", &[holds, Input::Known(0)]);
                    self.in_lanes(fails, otherwise)?;
                }
            }
            Statement::For(name, list, body) => {
                for item in self.list(list)?.iter() {
                    self.declare(name, item.clone(), false);
                    let returned = self.block(body)?;
                    self.variables.pop();
                    if returned.is_some() {
                        return Ok(returned);
                    }
                }
            }
            Statement::When(mask, body) => {
                let mask = self.evaluate(mask)?;
                let mask = [self.uniform(&mask)?, Input::Known(self.graph.all_lanes())];
                let outer = std::mem::replace(&mut self.mask, self.graph.integer("&", &mask));
                let returned = self.block(body);
                self.mask = outer;
                return returned;
            }
            Statement::Return(value) => return self.evaluate(value).map(Some),
            Statement::Value(value) => drop(self.evaluate(value)?),
        }
        Ok(None)
    }

    /// Runs a block in the lanes where a condition holds that is only known at run time.
    fn in_lanes(&mut self, condition: Input, body: &'a [Statement]) -> Result<()> {
        let (outer, lanes) = (self.mask, self.graph.ballot(condition));
        self.mask = self.graph.integer("&", &[outer, lanes]);
        self.conditions.push(condition);
        let returned = self.block(body)?;
        self.conditions.pop();
        self.mask = outer;
        returned.map_or(Ok(()), |_| {
            Err("the semantics return under a condition that is not constant".into())
        })
    }

    fn assign(&mut self, place: &'a Expression, mut value: Value<'a>) -> Result<()> {
        if let Expression::Name(name) = place
            && let Some(at) = self.variable(name).filter(|&at| self.variables[at].is_local)
        {
            for condition in self.variables[at].conditions..self.conditions.len() {
                let condition = Value::integer(self.conditions[condition]);
                value = self.apply("?", &[condition, value, self.variables[at].value.clone()])?;
            }
            self.variables[at].value = value;
            return Ok(());
        }
        let (whole, index) = match place {
            Expression::Index(parts) => {
                (self.evaluate(&parts[0])?, Some(self.evaluate(&parts[1])?))
            }
            Expression::Name(name)
                if self.variable(name).is_none()
                    && let Some(file) = self.setting.semantics.file(name) =>
            {
                (Value::File(file), Some(Value::int(0)))
            }
            _ => (self.evaluate(place)?, None),
        };
        match (whole, index) {
            (Value::None, None) => Ok(()),
            (operand @ Value::Operand(_), None) => {
                self.call("write", vec![operand, value]).map(drop)
            }
            (whole @ (Value::Operand(_) | Value::File(_)), Some(index)) => {
                let (file, slot) = self.register(&whole, index)?;
                let (file, value) = (&self.setting.semantics.files[file], self.integer(&value)?);
                self.graph.write(slot, file.is_uniform, file.bits, self.mask, value);
                Ok(())
            }
            _ => {
                Err("the semantics assign to something that is no variable, operand or register"
                    .into())
            }
        }
    }
}
