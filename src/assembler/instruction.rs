//! Hands instructions to the encoder, and evaluates the expressions that it meets in them.
//!
//! A bare word may be a register or a label, and only the encoder knows the registers. So words
//! are first left to it, and one is read as a label only where the line fails without that.

use std::cell::{Cell, OnceCell, RefCell, RefMut};

use super::branches::Branches;
use super::cache::Cache;
use super::diagnostic::{Outcome, Problem};
use super::expression::{Parser, Step, is_lone_number, looks_like_register};
use super::fixup::{Deferred, DeferredTerm, FixupKind};
use super::section::SectionId;
use super::spelling::Aliases;
use super::value::Value;
use super::{Assembler, Format, amd};
use crate::codec::{EncodeError, Place, Scope, Term};
use crate::family::{Encoder, Target};

/// What turns lines into bytes.
pub struct Instructions<'t> {
    /// Owned by the caller, since the encoder borrows from it.
    targets: &'t OnceCell<[Target; 2]>,
    /// Nothing until the target is known.
    pub machine: Option<Machine<'t>>,
    pub cache: Cache,
    pub branches: Branches,
    pub aliases: Aliases,
    /// The instruction being encoded.
    code: Vec<u8>,
}

impl<'t> Instructions<'t> {
    pub fn new(targets: &'t OnceCell<[Target; 2]>) -> Self {
        let (cache, branches, aliases, code) = Default::default();
        Instructions { targets, machine: None, cache, branches, aliases, code }
    }
}

/// The target being assembled for.
pub struct Machine<'t> {
    /// For wave32, and for wave64. They differ only on RDNA.
    targets: &'t [Target; 2],
    encoder: RefCell<Encoder<'t>>,
    encodes_wave64: Cell<bool>,
    has_long_literals: bool,
    /// The size that the next line is tried with first.
    pub wave64: bool,
    /// Whether `.wavefront_size` was given. Without it, each line may be for either size.
    pub wave_size_stated: bool,
}

impl<'t> Machine<'t> {
    pub fn target(&self) -> &'t Target {
        &self.targets[0]
    }

    pub fn variant(&self, wave64: bool) -> &'t Target {
        &self.targets[usize::from(wave64)]
    }

    /// The target at each wave size that the next line may be for, the likelier first.
    pub fn variants(&self, amd: &amd::State) -> Vec<&'t Target> {
        let count = if amd.has_two_wave_sizes() && !self.wave_size_stated { 2 } else { 1 };
        [self.wave64, !self.wave64][..count].iter().map(|&wave64| self.variant(wave64)).collect()
    }

    pub fn encoder(&self, wave64: bool) -> RefMut<'_, Encoder<'t>> {
        let mut encoder = self.encoder.borrow_mut();
        if self.encodes_wave64.replace(wave64) != wave64 {
            encoder.set_context(&self.targets[usize::from(wave64)]);
        }
        encoder
    }
}

/// What stands in for a value that is not known yet.
#[derive(Clone, Copy)]
struct Guess {
    min_bits: u32,
    value: i64,
}

/// A literal holds any value, and no inline constant is 0x1230. The first is for a chip with literals of 64 bits.
/// Failing those a narrow field will do, though some exclude zero.
const GUESSES: [Guess; 4] = [
    Guess { min_bits: 64, value: 0x1230_0000_1230 },
    Guess { min_bits: 32, value: 0x1230 },
    Guess { min_bits: 0, value: 0 },
    Guess { min_bits: 0, value: 1 },
];

/// An expression that the encoder was given. Places in a line are counted from its end.
#[derive(Clone, Copy, PartialEq)]
struct Used {
    from_end: usize,
    place: Place,
    cautious: bool,
    min_bits: u32,
}

/// What one try at a line came across.
#[derive(Default)]
pub struct Findings {
    used: RefCell<Vec<Used>>,
    /// The last place where a word was left to the encoder.
    doubt: Cell<Option<usize>>,
    depends_on_address: bool,
    guessed: Cell<bool>,
    deferred: Cell<bool>,
}

impl Findings {
    /// Whether the line has to be encoded again, once its symbols are known.
    pub fn is_deferred(&self) -> bool {
        self.deferred.get()
    }
}

struct Operands<'s, 'a> {
    assembler: &'s Assembler<'a>,
    /// Places where a bare word is a symbol.
    trusted: &'s [usize],
    guess: Guess,
    findings: &'s Findings,
}

impl Scope for Operands<'_, '_> {
    fn number(&self, text: &str, place: Place) -> Option<Term> {
        let (assembler, findings) = (self.assembler, self.findings);
        if is_lone_number(text) {
            return None;
        }
        let is_counted = place == Place::Label && assembler.dialect().counts_branches();
        let cautious = !is_counted && !self.trusted.contains(&text.len());
        let doubt = || {
            findings.doubt.set(Some(text.len().min(findings.doubt.get().unwrap_or(usize::MAX))));
        };
        if cautious && looks_like_register(text) {
            doubt();
            return None;
        }
        let parsed = &mut *assembler.parsed.borrow_mut();
        let len = assembler.operand_parser(cautious).parse(text, parsed);
        if parsed.doubted {
            doubt();
        }
        let len = len.filter(|&len| !is_lone_number(&text[..len]))?;
        let known = match parsed.constant() {
            None if parsed.modifier.is_empty() => {
                assembler.evaluate(&parsed.steps).ok().and_then(Value::absolute)
            }
            constant => constant,
        };
        if is_counted && known.is_some() {
            // A number there is a count of words, which the encoder asks for next.
            return None;
        }
        // As in LLVM, a distance between labels gets a literal however small it is.
        let varies = known.is_none() || parsed.steps.iter().any(|step| assembler.is_place(step));
        let min_bits = if varies && place == Place::Number { self.guess.min_bits } else { 0 };
        let known = known.filter(|_| min_bits == 0);
        let used = Used { from_end: text.len(), place, cautious, min_bits };
        if !findings.used.borrow().contains(&used) {
            findings.used.borrow_mut().push(used);
        }
        findings.guessed.set(findings.guessed.get() || (varies && place == Place::Number));
        findings.deferred.set(findings.deferred.get() || known.is_none());
        let value = known.unwrap_or_else(|| match place {
            Place::Label => assembler.label_origin().cast_signed(),
            Place::Number => self.guess.value,
        });
        Some(Term { value, len, min_bits })
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn machine(&self) -> Outcome<&Machine<'a>> {
        self.instructions.machine.as_ref().ok_or_else(|| {
            Problem::new("no target is set: pass -t, or start the source with `.target NAME`")
                .fatal()
        })
    }

    pub(super) fn target(&self) -> Option<&'a Target> {
        self.instructions.machine.as_ref().map(Machine::target)
    }

    pub(super) fn use_target(&mut self, target: Target) {
        self.family = target.family();
        let targets = self
            .instructions
            .targets
            .get_or_init(|| [false, true].map(|wave64| target.with_wave64(wave64)));
        let encoder = RefCell::new(Encoder::new(&targets[0]));
        self.instructions.machine = Some(Machine {
            targets,
            encoder,
            encodes_wave64: Cell::new(false),
            has_long_literals: targets[0].property("long-literals").is_some(),
            wave64: target.is_wave64(),
            wave_size_stated: target.is_wave64(),
        });
        self.instructions.cache.clear();
        self.prepare_amd();
        self.dialect().prepare(self);
    }

    pub(super) fn find_target(&self, name: &str) -> Result<Target, String> {
        match (self.options.find_target, &self.options.target) {
            (Some(find), _) => find(name),
            (None, Some(given)) if given.name().eq_ignore_ascii_case(name) => Ok(given.clone()),
            (None, _) => Target::builtin(name).map_err(|error| error.to_string()),
        }
    }

    /// `.target NAME`
    pub(super) fn select_target(&mut self, name: &str) -> Outcome {
        let target =
            self.find_target(name).map_err(|message| Problem::at(name, message).fatal())?;
        let target_name = target.name().to_owned();
        match self.target() {
            None => self.use_target(target),
            Some(set) if set.is_same_isa(&target) => {}
            Some(set) => {
                return Err(
                    Problem::at(name, format!("the target is already {}", set.name())).fatal()
                );
            }
        }
        self.description.target = Some(target_name);
        Ok(())
    }

    /// The address of the next byte, as far as it is known before the sections are placed.
    pub(super) fn address(&self) -> u64 {
        let section = &self.sections[self.sections.current];
        section.address.wrapping_add(section.len())
    }

    /// The address that the next instruction is encoded at. From 0, a number in a label's place is a distance.
    pub(super) fn label_origin(&self) -> u64 {
        if self.takes_distances() { 0 } else { self.address() }
    }

    /// Whether the address of the next byte is still to change: of bare code, only the first section has its own
    /// from the start.
    pub(super) fn is_adrift(&self) -> bool {
        self.format == Format::Raw && self.sections.current != SectionId::default()
    }

    fn operand_parser(&self, cautious: bool) -> Parser<'_> {
        Parser { symbols: &self.symbols, here: self.sections.here(), cautious }
    }

    fn is_place(&self, step: &Step) -> bool {
        let value = match *step {
            Step::Value(value) => Ok(value),
            Step::Symbol(id) => self.symbol_value(id, 0),
            _ => return false,
        };
        value.is_ok_and(|value| value.absolute().is_none())
    }

    /// Runs `encode` until it succeeds, reading more of the line's words as symbols each time.
    /// The error is that of the first try.
    pub(super) fn try_symbols<T, E>(
        &self,
        mut encode: impl FnMut(&dyn Scope) -> Result<T, E>,
    ) -> Result<(T, Findings), E> {
        let (mut trusted, mut guesses, mut first_error) = (Vec::new(), self.guesses(), None);
        loop {
            let findings = Findings::default();
            let scope = Operands {
                assembler: self,
                trusted: &trusted,
                guess: guesses[0],
                findings: &findings,
            };
            let error = match encode(&scope) {
                Ok(result) => return Ok((result, findings)),
                Err(error) => first_error.take().unwrap_or(error),
            };
            let is_further = |doubt: &usize| trusted.last().is_none_or(|last| doubt < last);
            if findings.guessed.get() && guesses.len() > 1 && !trusted.is_empty() {
                guesses = &guesses[1..];
            } else if let Some(doubt) = findings.doubt.get().filter(is_further) {
                trusted.push(doubt);
                guesses = self.guesses();
            } else if findings.guessed.get() && guesses.len() > 1 {
                guesses = &guesses[1..];
            } else {
                return Err(error);
            }
            first_error = Some(error);
        }
    }

    fn guesses(&self) -> &'static [Guess] {
        &GUESSES[usize::from(
            !self.instructions.machine.as_ref().is_some_and(|machine| machine.has_long_literals),
        )..]
    }

    /// The value of a text that is one expression, if that is a number by now.
    pub(super) fn number_in(&self, text: &str) -> Option<i64> {
        let (text, parsed) = (text.trim(), &mut *self.parsed.borrow_mut());
        let len = self.operand_parser(false).parse(text, parsed)?;
        let value = self.evaluate(&parsed.steps).ok()?;
        value.absolute().filter(|_| len == text.len() && parsed.modifier.is_empty())
    }

    /// Encodes a line, or else another spelling of it, which is then returned.
    fn encode_somehow(
        &self,
        text: &str,
        wave64: bool,
        code: &mut Vec<u8>,
    ) -> Result<(Findings, Option<String>), EncodeError> {
        let address = self.address();
        let first = self.encode(text, address, wave64, code);
        // What was taken for a later symbol may be a modifier after a comma.
        if first.as_ref().is_ok_and(|found| !(found.guessed.get() && self.dialect().has_literals()))
        {
            return first.map(|findings| (findings, None));
        }
        let mut other_code = Vec::new();
        let others = self.dialect().alternatives(text, &|text| self.number_in(text));
        let mut encoded: Vec<_> = (others.into_iter().filter(|other| other != text))
            .filter_map(|other| {
                other_code.clear();
                let findings = self.encode(&other, address, wave64, &mut other_code).ok()?;
                Some((findings, other, other_code.clone()))
            })
            .collect();
        encoded.sort_by_key(|(findings, ..)| findings.guessed.get());
        match encoded.into_iter().next() {
            Some((findings, other, bytes)) if first.is_err() || !findings.guessed.get() => {
                *code = bytes;
                Ok((findings, Some(other)))
            }
            _ => first.map(|findings| (findings, None)),
        }
    }

    /// Says so if a line that was refused is right under the target's other syntax.
    fn refusal(&self, text: &str, error: EncodeError) -> Problem {
        let problem = Problem::at(text.get(error.span).unwrap_or(text), error.message);
        let name = self.target().and_then(|own| own.property("other-syntax"));
        let Some(other) = name.and_then(|name| self.find_target(name).ok()) else { return problem };
        let mut encoder = Encoder::new(&other);
        match self.try_symbols(|scope| encoder.encode(text, self.address(), scope, &mut Vec::new()))
        {
            Ok(_) => problem.with_help(format!("the target `{}` takes this line", other.name())),
            Err(_) => problem,
        }
    }

    /// Appends the instruction that `text` spells.
    pub(super) fn instruction(&mut self, text: &str) -> Outcome {
        let &Machine { mut wave64, wave_size_stated, .. } = self.machine()?;
        let text = &*self
            .dialect()
            .rewritten(text, &self.instructions.aliases, &|text| self.number_in(text));
        if self.familiar_branch(text, wave64) {
            return Ok(());
        }
        self.count_registers_for(text)?;
        let mut code = std::mem::take(&mut self.instructions.code);
        let mut result = self.encode_somehow(text, wave64, &mut code);
        // Compilers state the wave size only after the code, in the kernel's descriptor.
        if result.is_err() && !wave_size_stated && self.amd.has_two_wave_sizes() {
            wave64 = !wave64;
            result = self.encode_somehow(text, wave64, &mut code).or(result);
            if result.is_ok() {
                self.change_wave_size(wave64);
            }
        }
        let (findings, respelled) = result.map_err(|error| self.refusal(text, error))?;
        let text = respelled.as_deref().unwrap_or(text);
        if findings.is_deferred() || (findings.depends_on_address && self.is_adrift()) {
            let deferred = self.deferred(text, wave64, &findings);
            self.instructions.branches.learn(&deferred, &code, self.dialect());
            self.sections.active().bytes.extend_from_slice(&code);
            self.defer(code.len(), FixupKind::Instruction(deferred));
        } else {
            if !findings.depends_on_address && findings.used.borrow().is_empty() {
                self.instructions.cache.insert(text, &code);
            }
            self.sections.active().bytes.extend_from_slice(&code);
        }
        self.instructions.code = code;
        Ok(())
    }

    fn encode(
        &self,
        text: &str,
        address: u64,
        wave64: bool,
        code: &mut Vec<u8>,
    ) -> Result<Findings, EncodeError> {
        let Some(machine) = &self.instructions.machine else { return Ok(Findings::default()) };
        let result = self.try_symbols(|scope| {
            code.clear();
            machine.encoder(wave64).encode(text, address, scope, code)
        });
        result.map(|(depends_on_address, findings)| Findings { depends_on_address, ..findings })
    }

    /// Keeps the line with its expressions as they are now, since `.set` may change them later.
    pub(super) fn deferred(&mut self, text: &str, wave64: bool, findings: &Findings) -> Deferred {
        let mut terms = Vec::with_capacity(findings.used.borrow().len());
        for &Used { from_end, place, cautious, min_bits } in findings.used.borrow().iter() {
            let rest = &text[text.len() - from_end..];
            let len = self.operand_parser(cautious).parse(rest, &mut self.parsed.borrow_mut());
            let len = len.unwrap_or(0);
            terms.push(DeferredTerm {
                from_end,
                len,
                place,
                min_bits,
                operand: self.operand(&rest[..len]),
            });
        }
        Deferred {
            text: text.into(),
            terms,
            wave64,
            takes_distances: self.takes_distances(),
            origin: self.input.origin_of(text),
        }
    }

    /// What pads code.
    pub(super) fn no_operation(&self) -> Option<Vec<u8>> {
        let text = self.family.framing().no_operation?;
        let mut code = Vec::new();
        self.encode(text, 0, false, &mut code).ok().map(|_| code).filter(|code| !code.is_empty())
    }
}
