//! What semantics can ask of an instruction's operands and modifiers, and which of those they have asked about.

use std::rc::Rc;

use super::graph::Input;
use super::{Planner, Result, Value};
use crate::emulator::operations::Type;
use crate::family::{
    Access, Decoded, DecodedOperand, Modifier, OperandKind, RegisterRun, Term, TermValue,
};

const GUARD_PLACE: usize = usize::MAX;

/// An operand, or one of its terms.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    whole: &'a DecodedOperand,
    term: Option<&'a Term>,
    /// Among the instruction's operands.
    place: usize,
}

pub fn values<'a>(operands: impl Iterator<Item = (&'a DecodedOperand, usize)>) -> Rc<[Value<'a>]> {
    operands.map(|(whole, place)| Value::Operand(Operand { whole, term: None, place })).collect()
}

impl<'a> Operand<'a> {
    pub fn guard(whole: &'a DecodedOperand) -> Self {
        Operand { whole, term: None, place: GUARD_PLACE }
    }

    fn terms(&self) -> &'a [Term] {
        self.term.map_or(&self.whole.terms, std::slice::from_ref)
    }

    /// Its suffixes, and the functions around it.
    fn words(self) -> impl Iterator<Item = &'a str> {
        let suffixes = self.terms().iter().flat_map(|term| &term.suffixes);
        suffixes.chain(&self.whole.functions).map(|word| &**word)
    }

    fn runs(&self) -> &'a [RegisterRun] {
        match self.term.map(|term| &term.value) {
            None => &self.whole.registers,
            Some(TermValue::Register(run)) => std::slice::from_ref(run),
            Some(_) => &[],
        }
    }

    fn kind(&self) -> &'static str {
        match (self.whole.kind, self.terms().first().map(|term| &term.value)) {
            (OperandKind::Address, _) if self.term.is_none() => "address",
            (OperandKind::Label, Some(TermValue::Number(_))) => "label",
            (_, Some(TermValue::Register(_))) => "register",
            (_, Some(TermValue::Number(_))) => "number",
            (_, Some(TermValue::Float(..))) => "float",
            _ => "name",
        }
    }
}

/// The modifiers, and the marks on operands, that the semantics have yet to ask about.
pub struct Marks<'a>(Vec<(Option<usize>, &'a str)>);

impl<'a> Marks<'a> {
    pub fn of(instruction: &'a Decoded) -> Self {
        let mut marks: Vec<_> =
            instruction.modifiers().map(|modifier| (None, &*modifier.name)).collect();
        for (operand, place) in instruction
            .operands()
            .zip(0..)
            .chain(instruction.guard().map(|guard| (guard, GUARD_PLACE)))
        {
            let flags = [
                (operand.negated, "negated"),
                (operand.absolute, "absolute"),
                (operand.inverted, "inverted"),
            ];
            let flags = flags.into_iter().filter_map(|(is_set, name)| is_set.then_some(name));
            let words = Operand { whole: operand, term: None, place }.words();
            marks.extend(flags.chain(words).map(|name| (Some(place), name)));
        }
        Marks(marks)
    }

    fn read(&mut self, place: Option<usize>, name: &str) {
        self.0.retain(|&mark| mark != (place, name));
    }

    /// Lets these words pass wherever they stand, or with `*`, all.
    pub fn ignore(&mut self, names: &str) {
        self.0.retain(|(_, mark)| names != "*" && !names.split(' ').any(|name| name == *mark));
    }

    pub fn forget(&mut self, operand: &Operand) {
        self.0.retain(|(place, _)| *place != Some(operand.place));
    }

    pub fn require_all_read(&self) -> Result<()> {
        match self.0.first() {
            None => Ok(()),
            Some((None, name)) => Err(format!("the modifier `{name}` is not modelled")),
            Some((Some(GUARD_PLACE), name)) => {
                Err(format!("`{name}` is not modelled on the guard"))
            }
            Some((Some(place), name)) => {
                Err(format!("`{name}` is not modelled on operand {}", place + 1))
            }
        }
    }
}

impl<'a> Planner<'a> {
    pub(super) fn modifier(&mut self, name: &str) -> Option<&'a Modifier> {
        self.marks.read(None, name);
        self.instruction.modifier(name)
    }

    pub(super) fn member(&mut self, operand: Operand<'a>, name: &str) -> Value<'a> {
        self.marks.read(Some(operand.place), name);
        let (whole, terms) = (operand.whole, operand.terms());
        let first = terms.first().map(|term| &term.value);
        match name {
            "kind" => Value::Text(operand.kind().into()),
            "name" => {
                Value::Text(if let Some(TermValue::Name(name)) = first { name } else { "" }.into())
            }
            "file" => Value::Text(operand.runs().first().map_or("", |run| &run.file).into()),
            "index" => Value::int(operand.runs().first().and_then(|run| run.first).unwrap_or(0)),
            "count" => Value::int(operand.runs().iter().map(|run| run.count).sum::<u32>()),
            "number" => match first {
                Some(TermValue::Float(value, _)) => {
                    Value::Number(Type::F64, Input::Known(value.to_bits()))
                }
                _ => Value::int(terms.iter().find_map(Term::number).unwrap_or(0)),
            },
            "bits" => match first {
                Some(&TermValue::Float(_, Some(bits))) => Value::int(bits.cast_signed()),
                _ => Value::None,
            },
            "bracket" => Value::int(terms.iter().map(|term| term.bracket).max().unwrap_or(0)),
            "terms" => Value::List(
                terms
                    .iter()
                    .map(|term| Value::Operand(Operand { term: Some(term), ..operand }))
                    .collect(),
            ),
            "written" => Value::int(whole.access != Access::Read),
            "source" => {
                let is_earlier = |other: &&Value| matches!(other, Value::Operand(other) if other.whole.access == Access::Read && (other.place < operand.place || whole.access != Access::Read));
                Value::int(self.operands.iter().filter(is_earlier).count() as i64)
            }
            "negated" => Value::int(whole.negated),
            "absolute" => Value::int(whole.absolute),
            "inverted" => Value::int(whole.inverted),
            _ => Value::int(operand.words().any(|word| word == name)),
        }
    }

    /// The file and slot of a register that is counted from the start of a file, or from an operand's first.
    pub(super) fn register(&mut self, whole: &Value<'a>, index: Value<'a>) -> Result<(usize, u32)> {
        let (semantics, mut index) = (self.setting.semantics, self.known(&index)?);
        let file = match whole {
            &Value::File(file) => file,
            Value::Operand(operand) => {
                let mut runs = operand.runs();
                while let [run, _, ..] = runs
                    && index >= run.count.into()
                {
                    (index, runs) = (index - i64::from(run.count), &runs[1..]);
                }
                let run = runs.first().ok_or_else(|| {
                    format!("the operand `{}` is not modelled", operand.whole.text)
                })?;
                index = index.saturating_add(run.first.unwrap_or(0).into());
                semantics
                    .file(&run.file)
                    .ok_or_else(|| format!("the register `{run}` is not modelled"))?
            }
            _ => {
                return Err(
                    "the semantics index something that is no list, operand or register file"
                        .into(),
                );
            }
        };
        if !(0..semantics.files[file].count.unwrap_or(1).into()).contains(&index) {
            return Err(format!("there is no register {}{index}", semantics.files[file].name));
        }
        Ok((file, self.graph.layout.slot(file, index as u32, semantics.files[file].is_uniform)))
    }
}
