//! Resolves the names in a rule: its values, and the pattern that its tests make.

use rustc_hash::FxHashMap;

use super::ast::{Allowed, Expr, Rule, Test};
use super::error::suggest;
use super::ir::Item;
use super::number::{Bit, Number, Result};
use super::parser::MAX_DEPTH;
use super::pattern::{Pattern, complement};
use super::word::{Cube, MAX_LEN, Word};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Argument {
    Value(Number),
    Template(Vec<Item>),
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub lets: &'a FxHashMap<String, Expr>,
    pub parameters: &'a [String],
    pub arguments: &'a [Argument],
    /// In a short form, its length: instruction bits from here up read as zero.
    pub cut: Option<u32>,
    pub depth: usize,
}

/// What a rule's tests come to.
#[derive(Default)]
pub struct Tests {
    /// Nothing if they can't pass.
    pub pattern: Option<Pattern>,
    pub bits: Word,
    /// How many hold whatever the word is.
    pub decided: usize,
    /// Whether the arguments settled any part of them.
    pub folded: bool,
}

impl<'a> Scope<'a> {
    pub fn argument(&self, name: &str) -> Option<&'a Argument> {
        self.parameters
            .iter()
            .position(|parameter| parameter == name)
            .map(|index| &self.arguments[index])
    }

    pub fn value(&self, expr: &Expr) -> Result<Number> {
        if self.depth > MAX_DEPTH {
            return Err(format!("this nests more than {MAX_DEPTH} deep"));
        }
        let inner = Scope { depth: self.depth + 1, ..*self };
        let field = |expr: &Expr| inner.value(expr)?.into_field();
        Number::of_field(match expr {
            &Expr::Bits { high, low } => {
                let present =
                    |at: u32| self.cut.is_none_or(|cut| at < cut || at >= 8 * MAX_LEN as u32);
                let bit = |at: u32| Bit { at: present(at).then_some(at as u8), flip: false };
                (low..=high).map(bit).collect()
            }
            &Expr::Binary { value, width } => (0..width)
                .map(|at| Bit { at: None, flip: at < 64 && value >> at & 1 == 1 })
                .collect(),
            Expr::Slice { of, high, low } => {
                let whole = field(of)?;
                let missing = || format!("this field has {} bits, so no bit {high}", whole.len());
                whole.get(*low as usize..=*high as usize).ok_or_else(missing)?.to_vec()
            }
            Expr::Invert(of) => {
                field(of)?.into_iter().map(|bit| Bit { flip: !bit.flip, ..bit }).collect()
            }
            Expr::Concat(pieces) => {
                pieces.iter().rev().map(field).collect::<Result<Vec<_>>>()?.concat()
            }
            Expr::Constant(constant) => return Ok(Number::constant(*constant)),
            Expr::Pc => return Ok(Number { relative: true, ..Number::constant(0) }),
            Expr::Name(name) => return inner.named(name),
            Expr::Signed(of) => {
                return Ok(Number { signed: true, ..Number::of_field(field(of)?)? });
            }
            Expr::Pick(of, picks) => {
                let chooser = Number::of_field(field(of)?)?;
                if picks.len() as u128 != 1 << chooser.width() {
                    return Err(format!(
                        "`pick` needs a constant for each value of its {} bits",
                        chooser.width()
                    ));
                }
                let picks = picks.iter().map(|pick| inner.constant(pick)).collect::<Result<_>>()?;
                return Ok(Number { picks, ..chooser });
            }
            Expr::Arithmetic(left, operator, right) => {
                return inner.value(left)?.arithmetic(*operator, inner.value(right)?);
            }
        })
    }

    fn named(&self, name: &str) -> Result<Number> {
        match (self.argument(name), self.lets.get(name)) {
            (Some(Argument::Value(number)), _) => Ok(number.clone()),
            (Some(Argument::Template(_)), _) => {
                Err(format!("`{name}` is a template here, not a value"))
            }
            // A `let` weighs more than other nesting, which keeps chains of them from taking exponential time.
            (None, Some(expr)) => {
                Scope { parameters: &[], depth: self.depth + 16, ..*self }.value(expr)
            }
            (None, None) => {
                let known = self.parameters.iter().chain(self.lets.keys()).map(String::as_str);
                Err(format!("there is no value `{name}`{}", suggest(name, known)))
            }
        }
    }

    pub fn constant(&self, expr: &Expr) -> Result<i64> {
        self.value(expr)?.as_constant().ok_or_else(|| "expected a constant".into())
    }

    pub fn tests(&self, rule: &Rule) -> super::error::Result<Tests> {
        let mut tests = Tests { pattern: Some(Pattern::default()), ..Tests::default() };
        for (test, span) in &rule.tests {
            self.apply(test, &mut tests).map_err(|message| span.error(message))?;
            // Later tests may make sense only for the arguments that pass this one.
            if tests.pattern.is_none() {
                tests.folded = true;
                break;
            }
        }
        Ok(tests)
    }

    fn apply(&self, test: &Test, tests: &mut Tests) -> Result<()> {
        let (subjects, guards) = match test {
            Test::Among { value, allowed, negated } => {
                let number = self.value(value)?;
                let cubes = self.among(&number, allowed)?;
                let cubes = if *negated {
                    complement(&cubes).map_err(|_| "this test has too many cases")?
                } else {
                    cubes
                };
                (vec![number], vec![cubes])
            }
            Test::Same(left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                if !left.is_plain() || !right.is_plain() || left.width() != right.width() {
                    return Err("`==` compares plain fields of the same width".into());
                }
                let agree =
                    |mask: u64, value: u64| left.cube(mask, value)?.meet(&right.cube(mask, value)?);
                let guards = (0..left.width()).map(|at| {
                    [0, 1 << at].into_iter().filter_map(|value| agree(1 << at, value)).collect()
                });
                let guards = guards.collect();
                (vec![left, right], guards)
            }
        };
        for number in subjects {
            tests.bits |= number.bits();
            tests.decided += usize::from(number.bits().is_zero());
            tests.folded |= !number.is_plain() || number.bits().count() != number.width();
        }
        for cubes in guards {
            tests.pattern.take_if(|pattern| !pattern.require(cubes));
        }
        Ok(())
    }

    fn among(&self, number: &Number, allowed: &[Allowed]) -> Result<Vec<Cube>> {
        if number.relative {
            return Err("an address can't be tested".into());
        }
        let mut cubes = Vec::new();
        for allowed in allowed {
            match allowed {
                Allowed::Range(low, high) => {
                    cubes.extend(number.cubes_between(self.constant(low)?, self.constant(high)?))
                }
                Allowed::Pattern { mask, value } if number.is_plain() => {
                    cubes.extend(number.cube(*mask, *value))
                }
                Allowed::Pattern { .. } => {
                    return Err("only plain bits can be tested against `0b…x`".into());
                }
            }
        }
        Ok(cubes)
    }
}
