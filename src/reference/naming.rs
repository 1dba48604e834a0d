//! Says what each operand and field of a form is, from the spec's glossary or else from its role.

use super::fields::{Found, Layout, Source};
use super::glossary::{Entries, fits};
use super::model::{Piece, Purpose};
use super::spell::{Speller, add_once, leading_separator};
use crate::family::nvidia::CONTROL_FIELDS;
use crate::spec::glossary::Slot;
use crate::spec::tables::Role;

/// A longer modifier goes by its label in a signature.
const MAX_SPELLED_MODIFIER: usize = 44;
/// A modifier that the glossary lacks is labelled by its spellings, if they are no longer than this.
const MAX_SPELLED_LABEL: usize = 20;

/// A field that more entries explain than this is named after none of them.
const MOST_MEANINGS: usize = 3;

#[derive(Clone, Default)]
pub struct Name {
    pub label: String,
    pub about: String,
}

pub struct Names {
    pub signature: Vec<Piece>,
    pub operands: Vec<String>,
    pub fields: Vec<Name>,
}

impl Name {
    fn new(label: &str, about: &str) -> Name {
        Name { label: label.into(), about: about.into() }
    }
}

impl Names {
    pub fn of(speller: &mut Speller, layout: &Layout, entries: &Entries) -> Names {
        let operands = operands(layout, entries);
        let name = |(index, field): (usize, &Found)| {
            let operand = field.operand.and_then(|operand| operands.get(operand));
            match (field.purpose, field.source, operand) {
                (_, Source::Control(control), _) => {
                    Name::new(&field.name, CONTROL_FIELDS[control].about)
                }
                (Purpose::Predicate, ..) => Name::new("guard", ""),
                (Purpose::Constraint, ..) => Name::new("limited", ""),
                (Purpose::Operand, _, Some(operand)) => part(layout, entries, index, operand),
                (_, Source::Selector(..), Some(operand)) => {
                    Name::new(&format!("{} mode", operand.label), "")
                }
                (_, Source::Selector(item, known) | Source::Item(item, known), _) => {
                    let own = modifier(field, &speller.words(item, &known), entries);
                    let owner =
                        operand.map_or(String::new(), |operand| operand.label.clone() + " ");
                    Name { label: owner + &own.label, ..own }
                }
            }
        };
        let fields: Vec<Name> = layout.fields.iter().enumerate().map(name).collect();
        let shorten = |piece: &Piece| match piece.field {
            Some(field) if piece.text.len() > MAX_SPELLED_MODIFIER => {
                let text = format!("{}<{}>", leading_separator(&piece.text), fields[field].label);
                Piece { text, ..*piece }
            }
            _ => piece.clone(),
        };
        Names {
            signature: layout.signature.iter().map(shorten).collect(),
            operands: operands.into_iter().map(|operand| operand.label).collect(),
            fields,
        }
    }
}

/// By the first list of slots that fits. Operands that would share a name are numbered.
fn operands(layout: &Layout, entries: &Entries) -> Vec<Name> {
    let shapes = (0..).map(|operand| layout.shape_of(operand));
    let operands: Vec<(Role, String)> = layout.operands.iter().copied().zip(shapes).collect();
    let by_role = |(role, _): &(Role, String)| match role {
        Role::Write => Name::new("destination", ""),
        Role::Update => Name::new("source and destination", ""),
        _ => Name::new("source", ""),
    };
    let names = match entries.operands.iter().find_map(|slots| assign(slots, &operands)) {
        Some(slots) => {
            slots.iter().rev().map(|slot| Name::new(&spaced(slot.name), slot.about)).collect()
        }
        None => Vec::from_iter(operands.iter().map(by_role)),
    };
    let numbered = |(index, name): (usize, &Name)| {
        let count = |names: &[Name]| names.iter().filter(|other| other.label == name.label).count();
        match count(&names) {
            1 => name.clone(),
            _ => Name::new(&format!("{} {}", name.label, count(&names[..=index])), &name.about),
        }
    };
    names.iter().enumerate().map(numbered).collect()
}

/// A slot for each operand, the last first.
fn assign<'s>(slots: &'s [Slot<'s>], operands: &[(Role, String)]) -> Option<Vec<&'s Slot<'s>>> {
    // For each count of operands, a way for the slots so far to take the last that many.
    let mut ways: Vec<Option<Vec<&Slot>>> = vec![None; operands.len() + 1];
    ways[0] = Some(Vec::new());
    for slot in slots.iter().rev() {
        let later = ways.clone();
        ways[0] = later[0].clone().filter(|_| slot.is_optional);
        for (count, (role, shape)) in operands.iter().rev().enumerate() {
            let has_role = *role == Role::Update || (*role == Role::Write) == slot.is_written;
            let rest = if slot.repeats { &ways[count] } else { &later[count] };
            let taken = rest.as_ref().filter(|_| has_role && fits(slot.shapes, shape));
            ways[count + 1] = (taken.map(|rest| [&rest[..], &[slot]].concat()))
                .or_else(|| later[count + 1].clone().filter(|_| slot.is_optional));
        }
    }
    ways.pop()?
}

/// One register or number of an operand. The first carries the operand's description.
fn part(layout: &Layout, entries: &Entries, index: usize, operand: &Name) -> Name {
    let field = &layout.fields[index];
    let is_sibling =
        |other: &&Found| other.purpose == Purpose::Operand && other.operand == field.operand;
    let place = layout.fields[..index].iter().filter(is_sibling).count();
    let count = layout.fields.iter().filter(is_sibling).count();
    if count == 1 {
        return operand.clone();
    }
    let shape = field.operand.map(|operand| layout.shape_of(operand)).unwrap_or_default();
    let named =
        entries.parts.iter().find(|(shapes, names)| names.len() == count && fits(shapes, &shape));
    let own = named.map_or(format!("part {}", place + 1), |(_, names)| spaced(names[place]));
    Name::new(&format!("{} {own}", operand.label), if place == 0 { &operand.about } else { "" })
}

/// Each word is explained by the first entry that has it.
fn modifier(field: &Found, words: &[&str], entries: &Entries) -> Name {
    let mut found = Vec::new();
    for word in words {
        if let Some(entry) = entries.modifiers.iter().position(|entry| fits(entry.words, word)) {
            add_once(&mut found, entry);
        }
    }
    found.sort_unstable();
    let abouts: Vec<&str> = found.iter().map(|&entry| entries.modifiers[entry].about).collect();
    let label = match (found.first(), words.first()) {
        _ if found.len() > MOST_MEANINGS => "options".into(),
        (Some(&entry), _) => spaced(entries.modifiers[entry].name),
        (None, None) if field.name.contains('I') => "number".into(),
        (None, Some(first)) if field.name.len() > MAX_SPELLED_LABEL => format!("{first}…"),
        (None, _) => field.name.clone(),
    };
    Name { label, about: abouts.join(" ") }
}

fn spaced(name: &str) -> String {
    name.replace('-', " ")
}
