//! Text to bytes, with the family's framing. It reads both syntaxes.

use super::itanium::{self, SlotEncoder};
use super::{Framing, Target, data, nvidia};
use crate::codec::{EncodeError, Parser, Place, Scope, Term, mnemonic_span};
use crate::spec::Cube;
use crate::spec::tables::Tables;

/// [`Scope::number`], for an instruction at some address.
pub type Evaluate<'e> = &'e dyn Fn(&str, Place, u64) -> Option<Term>;

pub(super) struct ScopeAt<'e>(pub Evaluate<'e>, pub u64);

impl Scope for ScopeAt<'_> {
    fn number(&self, text: &str, place: Place) -> Option<Term> {
        self.0(text, place, self.1)
    }
}

pub struct Encoder<'t> {
    tables: Tables<'t>,
    context: Cube,
    parser: Parser<'t>,
}

impl<'t> Encoder<'t> {
    pub fn new(target: &'t Target) -> Self {
        let tables = target.tables();
        Encoder { tables, context: target.context(), parser: Parser::new(tables) }
    }

    /// Switches to a variant of the same target, such as its wave64 one.
    pub fn set_context(&mut self, target: &Target) {
        self.context = target.context();
    }

    /// Encodes the slots of Itanium bundles one by one.
    pub(crate) fn slots(&mut self) -> SlotEncoder<'_, 't> {
        SlotEncoder { parser: &mut self.parser }
    }

    /// Appends one instruction, and says whether its bytes may depend on `address`. For Itanium it
    /// appends whole bundles, as [`Encoder::encode_all`] does.
    pub fn encode(
        &mut self,
        text: &str,
        address: u64,
        scope: &dyn Scope,
        out: &mut Vec<u8>,
    ) -> Result<bool, EncodeError> {
        let encoded = match self.tables.family().framing() {
            Framing { has_control: true, .. } => {
                nvidia::encode(&mut self.parser, &self.tables, text, address, scope)?
            }
            Framing { has_bundles: true, .. } => {
                return self.encode_all(text, address, out).map(|()| true);
            }
            _ => self.parser.encode(text, self.context, address, scope)?,
        };
        out.extend_from_slice(&encoded.word.to_bytes()[..encoded.len]);
        Ok(encoded.relative)
    }

    /// Appends a line as `decode` prints it: instructions and data, joined by ` | `.
    pub fn encode_all(
        &mut self,
        line: &str,
        base: u64,
        out: &mut Vec<u8>,
    ) -> Result<(), EncodeError> {
        self.encode_with(line, base, &|_, _, _| None, out)
    }

    /// The same, with expressions where numbers stand.
    pub fn encode_with(
        &mut self,
        line: &str,
        base: u64,
        evaluate: Evaluate,
        out: &mut Vec<u8>,
    ) -> Result<(), EncodeError> {
        if self.tables.family().framing().has_bundles {
            return itanium::encode_line(self.slots(), line, base, evaluate, out);
        }
        let start = out.len();
        for text in instructions(line) {
            let address = base.wrapping_add((out.len() - start) as u64);
            let scope = &ScopeAt(evaluate, address);
            let result = data::encode(text, scope, out)
                .unwrap_or_else(|| self.encode(text, address, scope, out).map(drop));
            result.map_err(|error| within(line, text, error))?;
        }
        Ok(())
    }
}

/// Moves an error about `part` to its place in `text`.
pub(super) fn within(text: &str, part: &str, error: EncodeError) -> EncodeError {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    EncodeError { span: start + error.span.start..start + error.span.end, ..error }
}

/// Splits at ` | `, except in an expression, and before a call such as `instskip(NEXT)`, which goes on with
/// AMD's `s_delay_alu`.
fn instructions(line: &str) -> impl Iterator<Item = &str> {
    let goes_on = |rest: &str| {
        rest.starts_with(|c: char| c.is_ascii_digit() || "(~-".contains(c))
            || rest[mnemonic_span(rest.as_bytes()).end..].starts_with('(')
    };
    let bars = line.match_indices(" | ").map(|(at, _)| at);
    let ends = bars.filter(move |&at| !goes_on(&line[at + 3..])).chain([line.len()]);
    ends.scan(0, |start, end| Some(&line[std::mem::replace(start, end + 3)..end]))
}
