//! The walk over a form that splits it into fields.
//!
//! A class becomes one field unless looking inside it tells more: it holds operands, or several
//! registers and numbers, or only decorates another class. The bits by which such a class picks its
//! rule are then a field of their own.

use std::cmp::Reverse;

use super::bits::union;
use super::model::{Piece, Purpose};
use super::spell::{Speller, leading_separator, without_separators};
use super::values::MAX_SELECTOR_BITS;
use crate::family::nvidia;
use crate::spec::tables::{Item, Kind, Role, Rule};
use crate::spec::{Cube, Word};

/// A longer choice of names for an operand is shown by the first.
const MAX_SPELLED_OPERAND: usize = 16;

/// A field, as the walk finds it.
pub struct Found {
    /// What it prints, in brief: `R`, `.RM|.RP|.RZ`.
    pub name: String,
    pub purpose: Purpose,
    pub role: Role,
    /// The operand that it is part of, or whose spelling it picks.
    pub operand: Option<usize>,
    pub bits: Word,
    pub source: Source,
    /// The same operand as other rules around it print it, perhaps with another width.
    pub variants: Vec<(Item, Cube)>,
}

impl Found {
    fn new(name: &str, purpose: Purpose, role: Role, bits: Word, source: Source) -> Found {
        Found {
            name: name.into(),
            purpose,
            role,
            operand: None,
            bits,
            source,
            variants: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// The whole of an item, with what is known about the bits around it.
    Item(Item, Cube),
    /// The bits that pick a rule of this item, whose parts are other fields.
    Selector(Item, Cube),
    /// An entry of [`nvidia::CONTROL_FIELDS`].
    Control(usize),
}

#[derive(Default)]
pub struct Layout {
    pub signature: Vec<Piece>,
    /// The role of each operand that is printed.
    pub operands: Vec<Role>,
    pub fields: Vec<Found>,
    pub fixed: Cube,
    /// Classes that print nothing, and only rule out some combinations of the fields.
    pub constraints: Vec<Found>,
}

struct Walk<'a, 't> {
    speller: &'a mut Speller<'t>,
    word: Option<&'a Word>,
    /// The bits that the form prints as numbers.
    printed: Word,
    /// The operand that the walk is in.
    operand: Option<usize>,
    layout: Layout,
}

/// Splits a form as it reads for `word`, or without one, at its fullest. `context` holds the framing's bits.
pub fn layout(speller: &mut Speller, form: &Rule, context: &Cube, word: Option<&Word>) -> Layout {
    let tables = speller.tables;
    let fixed = tables.cube(form.fixed);
    let mut walk = Walk {
        printed: speller.shape_of_rule(form).printed,
        speller,
        word,
        operand: None,
        layout: Layout { fixed, ..Layout::default() },
    };
    walk.rule(form, &fixed.or_else(context), Role::Modifier, true);
    let mut layout = walk.layout;
    // The space after the predicate.
    if let Some(first) = layout.signature.iter_mut().find(|piece| !piece.text.is_empty()) {
        first.text = first.text.trim_start().into();
    }
    // Bits that nothing but a constraint tests still need a field.
    let mut owned = layout.fields.iter().fold(layout.fixed.mask, |owned, field| owned | field.bits);
    let only_owner = |constraint: &mut Found| {
        let before = owned;
        owned |= constraint.bits;
        owned != before
    };
    let owners: Vec<Found> = layout.constraints.extract_if(.., only_owner).collect();
    layout.fields.extend(owners);
    if tables.family().framing().has_control {
        let controls = nvidia::CONTROL_FIELDS.iter().enumerate().map(|(index, field)| {
            let bits = Cube::field(field.low, field.width, 0).mask;
            Found::new(field.name, Purpose::Control, Role::Modifier, bits, Source::Control(index))
        });
        layout.fields.extend(controls);
    }
    let own = !tables.header.given;
    layout.fixed = Cube::of(layout.fixed.value, layout.fixed.mask & own);
    layout
}

impl<'t> Walk<'_, 't> {
    /// `certain` says that no other rule could stand here.
    fn rule(&mut self, rule: &Rule, known: &Cube, role: Role, certain: bool) {
        for item in self.speller.children(rule) {
            let shape = self.speller.shape(item);
            let role = match item.role() {
                Role::Modifier if shape.guards && shape.operands == 0 => Role::Guard,
                // Inside an operand, what is neither register nor number only decorates it.
                Role::Modifier if shape.atoms > 0 => role,
                own => own,
            };
            if self.operand.is_some() || matches!(role, Role::Modifier | Role::Guard) {
                self.item(item, known, role, certain);
                continue;
            }
            let pieces = self.layout.signature.len();
            self.operand = Some(self.layout.operands.len());
            self.item(item, known, role, certain);
            self.operand = None;
            self.layout.operands.extend((self.layout.signature.len() > pieces).then_some(role));
        }
    }

    fn item(&mut self, item: Item, known: &Cube, role: Role, certain: bool) {
        let tables = self.speller.tables;
        let bits = self.speller.bits(item) & !known.mask & !tables.header.given;
        let brief = self.speller.brief(item, known).unwrap_or_default();
        if let Kind::Choice { node } = item.kind() {
            let live: Vec<&Rule> =
                self.speller.live(node, known).into_iter().map(|id| tables.rule(id)).collect();
            if let [only] = live[..]
                && brief.is_empty()
                && certain
            {
                self.layout.fixed = self.layout.fixed.or_else(&tables.cube(only.fixed));
            }
            if let Some(rule) = self.rule_to_enter(node, &live, bits, role) {
                let certain = certain && live.len() == 1;
                if certain {
                    self.layout.fixed = self.layout.fixed.or_else(&tables.cube(rule.fixed));
                }
                let inner = self.speller.within(rule, known);
                let covered =
                    union(self.speller.children(rule).map(|child| self.speller.bits(child)));
                let printed_elsewhere = self.printed & !self.speller.shape(item).printed;
                let selector =
                    bits & (!covered | inner.mask) & !self.layout.fixed.mask & !printed_elsewhere;
                let first = self.layout.fields.len();
                self.rule(rule, &inner, role, certain);
                match &mut self.layout.fields[first..] {
                    // The class's other rules, such as `off`, are more values of its only field.
                    [only] if only.bits == bits && live.len() > 1 => {
                        only.source = Source::Item(item, *known)
                    }
                    _ => self.add_variants(first, &live, known),
                }
                let source = Source::Selector(item, *known);
                let field = Found {
                    operand: self.layout.fields[first..].iter().find_map(|field| field.operand),
                    ..Found::new("mode", Purpose::Modifier, Role::Modifier, selector, source)
                };
                return self.layout.fields.extend((!selector.is_zero()).then_some(field));
            }
        }
        self.leaf(Source::Item(item, *known), bits, role, brief);
    }

    /// Matches the operands from field `first` on with the items of `rules` that print the same bits.
    fn add_variants(&mut self, first: usize, rules: &[&Rule], known: &Cube) {
        let speller = &*self.speller;
        for field in &mut self.layout.fields[first..] {
            let (Source::Item(item, _), Purpose::Operand) = (field.source, field.purpose) else {
                continue;
            };
            let same = |&other: &Item| speller.shape(other).printed == speller.shape(item).printed;
            for rule in rules.iter().filter(|_| rules.len() > 1) {
                field.variants.extend(
                    speller
                        .children(rule)
                        .filter(same)
                        .map(|other| (other, speller.within(rule, known))),
                );
            }
        }
    }

    fn leaf(&mut self, source: Source, bits: Word, role: Role, brief: String) {
        if brief.is_empty() {
            let bits = bits & !self.layout.fixed.mask;
            let constraint = Found::new("limited", Purpose::Constraint, role, bits, source);
            return self.layout.constraints.extend((!bits.is_zero()).then_some(constraint));
        }
        let operand = self.operand;
        if bits.is_zero() && role == Role::Modifier {
            return self.layout.signature.push(Piece { text: brief, field: None, operand });
        }
        let bare = without_braces(&brief);
        let (purpose, name, text) = match role {
            Role::Guard => (Purpose::Predicate, "predicate".into(), String::new()),
            Role::Modifier => (Purpose::Modifier, bare.to_owned(), brief.clone()),
            _ => {
                let name = match bare.split_once('|') {
                    Some((first, _))
                        if bare.len() > MAX_SPELLED_OPERAND && !first.contains('{') =>
                    {
                        format!("{first}|…")
                    }
                    _ => bare.to_owned(),
                };
                let text = format!("{}{name}", leading_separator(&brief));
                (Purpose::Operand, name, text)
            }
        };
        self.layout.signature.push(Piece { text, field: Some(self.layout.fields.len()), operand });
        self.layout
            .fields
            .push(Found { operand, ..Found::new(&name, purpose, role, bits, source) });
    }

    /// The rule to go on with, unless the class is best seen as one field.
    fn rule_to_enter(
        &self,
        node: u32,
        live: &[&'t Rule],
        bits: Word,
        role: Role,
    ) -> Option<&'t Rule> {
        let speller = &*self.speller;
        let tables = speller.tables;
        let varying = |rule: &Rule| {
            speller.children(rule).filter(|&child| !speller.bits(child).is_zero()).count()
        };
        let atoms = |rule: &Rule| {
            speller
                .children(rule)
                .filter(|&child| speller.shape(child).atoms > 0)
                .collect::<Vec<_>>()
        };
        let letters = |rule: &Rule| {
            let text =
                |item: Item| if let Kind::Text(text) = item.kind() { tables.str(text) } else { "" };
            speller
                .children(rule)
                .flat_map(|item| text(item).bytes())
                .filter(u8::is_ascii_lowercase)
                .count()
        };
        let fullest = live.iter().copied().min_by_key(|rule| {
            let shape = speller.shape_of_rule(rule);
            (
                Reverse((shape.operands, shape.atoms, varying(rule))),
                tables.word(rule.fixed.mask).count(),
                // Of two ways to write an address, `desc[UR][R]` says more about its parts than `[R+UR]`.
                Reverse(if shape.atoms > 1 { letters(rule) } else { 0 }),
            )
        })?;
        let shape = speller.shape_of_rule(fullest);
        let enter = match role {
            Role::Guard => false,
            Role::Modifier if shape.operands > 0 => true,
            Role::Modifier if varying(fullest) > 1 => {
                live.len() == 1 || bits.count() > MAX_SELECTOR_BITS
            }
            Role::Modifier => live.len() == 1 && tables.str(tables.node(node).name).is_empty(),
            _ if shape.atoms == 0 || live.iter().any(|rule| speller.is_register(rule)) => false,
            _ => shape.atoms > 1 || live.iter().all(|rule| atoms(rule) == atoms(fullest)),
        };
        let chosen =
            |word| tables.choose(tables.node(node), word, speller.syntax).map(|id| tables.rule(id));
        self.word.map_or(Some(fullest), chosen).filter(|_| enter)
    }
}

/// A choice without the separators and braces around it.
fn without_braces(brief: &str) -> &str {
    let text = without_separators(brief);
    let inner = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    // In `{a}{b}`, the first brace and the last are no pair.
    let inner = inner.filter(|inner| inner.find('{') <= inner.find('}'));
    inner.map_or(text, |inner| inner.trim_matches([' ', ',', '|']))
}

impl Layout {
    pub fn fields_and_constraints(&self) -> impl Iterator<Item = &Found> + Clone {
        self.fields.iter().chain(&self.constraints)
    }

    /// The pieces of the signature that are constant or stand for an operand.
    pub fn without_modifiers(&self) -> impl Iterator<Item = &Piece> {
        let is_operand = move |field: usize| self.fields[field].purpose == Purpose::Operand;
        self.signature.iter().filter(move |piece| piece.field.is_none_or(is_operand))
    }

    /// An operand's part of the signature, without its modifiers: `c[I][R+I]`.
    pub fn shape_of(&self, operand: usize) -> String {
        let pieces = self.without_modifiers().filter(|piece| piece.operand == Some(operand));
        pieces.flat_map(|piece| piece.text.chars()).filter(|&c| c != ' ').collect()
    }
}
