//! Rules whose tests are worked out: their lengths, their ranking, and the errors in either.

use super::ast::{self, Length};
use super::error::{Diagnostic, Result, Span};
use super::overlap::{Candidate, Fault, Ranking, rank};
use super::pattern::Pattern;
use super::scope::{Scope, Tests};
use super::tables::flag;
use super::word::{Cube, MAX_LEN};

/// A rule whose tests are worked out, before its template is.
pub struct Tested<'a> {
    pub source: &'a ast::Rule,
    pub scope: Scope<'a>,
    pub pattern: Pattern,
    pub tests: Tests,
    /// For a form, its length and that of its short twin.
    pub bits: Option<(u32, u32)>,
}

/// Where to point at a rule: the row if it has one, since a family's form line is shared.
fn place(rule: &ast::Rule) -> Span {
    rule.row.unwrap_or(rule.span)
}

/// Adds the form, or with `len={..}` its short and long halves.
pub fn test_form<'a>(
    form: &'a ast::Rule,
    scope: Scope<'a>,
    granule: u32,
    out: &mut Vec<Tested<'a>>,
) -> Result<()> {
    let halves = match form.length {
        None => return Err(form.span.error("this form has no `len`")),
        Some(Length::Bits(..)) => vec![(declared_bits(form, scope)?, None, Cube::ANY)],
        Some(Length::Either { bit, short, long }) if bit < 8 * short && short < long => {
            vec![
                (8 * short, Some(8 * short), Cube::field(bit, 1, 0)),
                (8 * long, None, Cube::field(bit, 1, 1)),
            ]
        }
        Some(_) => {
            return Err(form
                .span
                .error("write the shorter length first, and have the length bit inside it"));
        }
    };
    let (before, mut short_bits) = (out.len(), 0);
    for (bits, cut, length_bit) in halves {
        let in_bytes = !matches!(form.length, Some(Length::Bits(_, 1)));
        if bits == 0 || bits > 8 * MAX_LEN as u32 || (in_bytes && bits % (8 * granule) != 0) {
            return Err(form.span.error(format!(
                "a length is a multiple of {granule} bytes, and at most {MAX_LEN}"
            )));
        }
        let scope = Scope { cut, ..scope };
        let mut tests = scope.tests(form)?;
        tests.bits |= length_bit.mask;
        if let Some(mut pattern) = tests.pattern.take()
            && pattern.require(vec![length_bit])
        {
            out.push(Tested {
                source: form,
                scope,
                pattern,
                tests,
                bits: Some((bits, short_bits)),
            });
            short_bits = bits;
        }
    }
    if out.len() == before {
        return Err(form.span.error("this form can never match: its tests contradict each other, or a value does not fit its field"));
    }
    Ok(())
}

pub fn declared_bits(rule: &ast::Rule, scope: Scope) -> Result<u32> {
    let bits = match &rule.length {
        None => return Ok(0),
        Some(Length::Bits(count, unit)) => {
            scope.constant(count).map(|count| count.saturating_mul((*unit).into()))
        }
        Some(Length::Either { .. }) => Err("only a form can choose its length by a bit".into()),
    };
    match bits.map_err(|message| rule.span.error(message))? {
        bits @ 0..=192 => Ok(bits as u32),
        _ => Err(rule.span.error(format!("an instruction has at most {MAX_LEN} bytes"))),
    }
}

pub fn ranked(rules: &[Tested]) -> std::result::Result<(Ranking, Vec<bool>), Vec<Diagnostic>> {
    let candidates = rules.iter().map(|rule| Candidate {
        pattern: &rule.pattern,
        syntaxes: rule.source.flags & flag::PRINTED,
        ordered: rule.source.ordered,
        decided: if rule.bits.is_some() { 0 } else { rule.tests.decided },
    });
    let explain = |fault: Fault| match fault {
        Fault::Overlap { rules: [a, b], witness } => {
            let (a, b) = (&rules[a], &rules[b]);
            let bits = a.bits.map_or((a.tests.bits | b.tests.bits).extent(), |(bits, _)| {
                bits.max(b.bits.map_or(0, |b| b.0))
            });
            let hex: String = witness.to_bytes()[..bits.div_ceil(8).max(1) as usize]
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            let message = format!(
                "two rules overlap and neither is narrower: both match the bytes {hex}; narrow one, or mark them `first`"
            );
            place(b.source)
                .error(message)
                .note(place(a.source), "the other rule")
                .note(b.source.span, "stamped from this")
                .note(a.source.span, "the other is stamped from this")
        }
        Fault::Cycle(rule) => place(rules[rule].source)
            .error("the order of `first` rules here contradicts their narrowness"),
        Fault::TooComplex(rule) => {
            place(rules[rule].source).error("this rule's tests have too many combinations")
        }
    };
    rank(&candidates.collect::<Vec<_>>())
        .map_err(|faults| faults.into_iter().take(1000).map(explain).collect())
}

pub fn unreachable(index: usize, all: &[Tested], ranking: &Ranking) -> Diagnostic {
    let error =
        place(all[index].source).error("this rule can never match: others win on all its words");
    ranking.rivals[index]
        .iter()
        .fold(error, |error, &rival| error.note(place(all[rival].source), "this one wins"))
}
