//! Every form of a target, described.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::bits::{Bits, union};
use super::example::{Sample, Sampler, syntax_of};
use super::fields::{Layout, layout};
use super::glossary::Glossary;
use super::latency::{Latencies, Latency};
use super::model::{Field, Form, Implicit, Purpose, Table, text_of};
use super::naming::Names;
use super::renames::renames;
use super::spans::spans;
use super::spell::Speller;
use super::values::Valuer;
use crate::family::itanium::Unit;
use crate::family::{Semantics, Target};
use crate::spec::tables::Rule;
use crate::spec::{Cube, Word};

/// Raised when the JSON changes in a way that could break a reader.
const SCHEMA: u32 = 1;

pub struct Catalog {
    pub(super) target: Target,
    pub(super) mnemonics: BTreeMap<String, Mnemonic>,
    /// Names from other targets, each with the name that it has here. Both lack an encoding's ending.
    pub(super) renames: BTreeMap<String, String>,
    /// The signatures of forms that are left out because no instruction was found to have them.
    pub unreachable: Vec<String>,
}

#[derive(Serialize)]
pub struct Mnemonic {
    pub about: Option<String>,
    /// Without an ending that only names an encoding.
    #[serde(skip)]
    pub plain_name: String,
    /// The place of its first form in the spec.
    #[serde(skip)]
    pub first_form: u32,
    #[serde(skip)]
    pub keywords: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub does: Option<Does>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub latency: Vec<Latency>,
    pub forms: Vec<Form>,
}

/// What a mnemonic computes.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Does {
    /// The declaration, as the spec has it.
    pub text: String,
    /// What the names in its pattern stand for in this mnemonic.
    pub captures: BTreeMap<String, String>,
}

impl Mnemonic {
    fn new(
        name: &str,
        first_form: u32,
        target: &Target,
        glossary: &Glossary,
        semantics: &Semantics,
    ) -> Mnemonic {
        let plain_name = semantics.plain_name(name);
        let does = semantics.meaning(name).map(|meaning| Does {
            text: meaning.text.into(),
            captures: (meaning.captures.iter())
                .map(|&(name, text)| (name.to_string(), text.into()))
                .collect(),
        });
        Mnemonic {
            about: target.tables().about(name).map(Into::into),
            plain_name: plain_name.into(),
            keywords: glossary.of(plain_name).keywords.join(" "),
            first_form,
            does,
            latency: Vec::new(),
            forms: Vec::new(),
        }
    }
}

impl Catalog {
    pub fn of(target: &Target) -> Catalog {
        let target = &target.with_wave64(false);
        let tables = target.tables();
        let (mut speller, mut valuer, mut sampler) =
            (Speller::new(tables), Valuer::default(), Sampler::new(target));
        let mut catalog = Catalog {
            target: target.clone(),
            mnemonics: BTreeMap::new(),
            renames: BTreeMap::new(),
            unreachable: Vec::new(),
        };
        let (glossary, semantics) = (Glossary::new(&tables), Semantics::of(target));
        let mut keys: FxHashMap<String, u32> = FxHashMap::default();
        for (id, rule) in (0..tables.header.forms).zip(tables.rules) {
            let Some(syntax) = syntax_of(rule) else { continue };
            speller.syntax = syntax;
            let layout = layout(&mut speller, rule, &target.context(), None);
            let mut found = false;
            for Sample { mnemonic, word, tags } in sampler.samples(id, syntax) {
                let Some(example) = sampler.example(&word) else { continue };
                let entries = glossary.of(semantics.plain_name(&mnemonic));
                let names = Names::of(&mut speller, &layout, &entries);
                let fields: Vec<Field> = (layout.fields.iter().zip(names.fields))
                    .map(|(field, name)| Field {
                        name: field.name.clone(),
                        label: name.label,
                        about: name.about,
                        kind: field.purpose,
                        role: if field.purpose == Purpose::Operand {
                            field.role.name()
                        } else {
                            ""
                        },
                        bits: Bits(field.bits),
                        values: valuer.of(&mut speller, rule, field),
                        spans: spans(&speller, &layout, field),
                    })
                    .collect();
                let mut key = key(&mnemonic, &layout);
                let uses = keys.entry(key.clone()).and_modify(|uses| *uses += 1).or_insert(1);
                if *uses > 1 {
                    key += &format!("~{uses}");
                }
                // Bits that the form tests but no field prints are fixed, as far as this example goes.
                let used = fields.iter().fold(layout.fixed.mask, |used, field| used | field.bits.0);
                let fixed = layout
                    .fixed
                    .or_else(&Cube::of(word, tables.tested(rule) & !used & !tables.header.given));
                let form = Form {
                    key,
                    mnemonic: mnemonic.clone(),
                    unwritten: entries.is_unwritten(&layout),
                    signature: names.signature,
                    operands: names.operands,
                    bits: rule.form_bits.into(),
                    fixed,
                    ignored: Bits(Word::low(rule.form_bits.into()) & !used & !fixed.mask),
                    fields,
                    constrained: Bits(union(layout.constraints.iter().map(|own| own.bits))),
                    implicit: implicit(
                        &speller,
                        rule,
                        &tables.cube(rule.fixed).or_else(&target.context()),
                    ),
                    tags: tags.into_iter().chain(units(target, rule)).collect(),
                    example,
                };
                let new = |name: &String| Mnemonic::new(name, id, target, &glossary, &semantics);
                catalog.mnemonics.entry(mnemonic).or_insert_with_key(new).forms.push(form);
                found = true;
            }
            if !found {
                catalog.unreachable.push(text_of(&layout.signature));
            }
        }
        let latencies = Latencies::of(&tables);
        for (name, mnemonic) in &mut catalog.mnemonics {
            mnemonic.latency = latencies.of_mnemonic(name, &mnemonic.forms);
        }
        catalog.renames = renames(&tables, &semantics, &glossary, &catalog.mnemonics);
        catalog
    }

    pub fn target(&self) -> &str {
        self.target.name()
    }

    /// Its generation and the products that have it, as far as the spec says: `Hopper: H100, H200`.
    pub(super) fn chips(&self) -> String {
        let known = ["generation", "products"].map(|name| self.target.property(name));
        known.into_iter().flatten().collect::<Vec<_>>().join(": ")
    }

    /// What `other` calls a mnemonic of this target, if it has renamed that.
    pub(super) fn name_in<'o>(&self, other: &'o Catalog, name: &str) -> Option<&'o str> {
        let plain = &self.mnemonics.get(name)?.plain_name;
        let renamed = other.renames.get(plain)?;
        let find = |name: &str| other.mnemonics.get_key_value(name).map(|(name, _)| name.as_str());
        find(&format!("{renamed}{}", &name[plain.len()..])).or_else(|| find(renamed))
    }

    pub(super) fn forms(&self) -> impl Iterator<Item = &Form> {
        self.mnemonics.values().flat_map(|mnemonic| &mnemonic.forms)
    }

    /// The value tables, by name.
    fn tables(&self) -> BTreeMap<&str, &Table> {
        let values = self.forms().flat_map(|form| &form.fields).map(|field| &field.values);
        let shared = values.flat_map(|values| [&values.table, &values.widths]).flatten();
        shared.map(|shared| (&*shared.name, &*shared.table)).collect()
    }

    pub(super) fn write_json(&self, out: impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Document<'a> {
            schema: u32,
            target: &'a str,
            family: &'a str,
            generation: Option<&'a str>,
            products: Option<&'a str>,
            mnemonics: &'a BTreeMap<String, Mnemonic>,
            renames: &'a BTreeMap<String, String>,
            tables: BTreeMap<&'a str, &'a Table>,
        }
        let Catalog { target, mnemonics, renames, .. } = self;
        let document = Document {
            schema: SCHEMA,
            target: target.name(),
            family: target.family().name(),
            generation: target.property("generation"),
            products: target.property("products"),
            mnemonics,
            renames,
            tables: self.tables(),
        };
        crate::display::write_json(out, &document)
    }
}

/// The signature without its modifiers and spaces: `LDTRAM_R_a[URI]`.
fn key(mnemonic: &str, layout: &Layout) -> String {
    let text = text_of(layout.without_modifiers());
    let (head, operands) = text.split_once(' ').unwrap_or((&text, ""));
    let suffix = head.split('.').skip(1).filter(|part| !part.is_empty());
    let name = suffix.fold(mnemonic.to_owned(), |name, part| name + "." + part);
    let operands = operands.split([',', ' ', '=']).map(|word| word.trim_end_matches('.'));
    let operands = operands.filter(|word| !word.is_empty() && !word.ends_with(':'));
    operands.fold(name, |key, word| key + "_" + &word.replace('+', ""))
}

fn implicit<'t>(speller: &Speller<'t>, form: &Rule, known: &Cube) -> Vec<Implicit> {
    let tables = &speller.tables;
    let mut by_role: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for &item in tables.facts(form).implicit.of(tables.items) {
        let registers = speller.registers(item, known);
        let names = registers.iter().map(|(register, _)| speller.register_name(register));
        by_role.entry(item.role().name()).or_default().extend(names);
    }
    let implicit =
        |(role, names): (_, BTreeSet<_>)| Implicit { role, registers: names.into_iter().collect() };
    by_role.into_iter().map(implicit).filter(|implicit| !implicit.registers.is_empty()).collect()
}

/// For Itanium, a tag that names the units on which a form runs.
fn units(target: &Target, form: &Rule) -> Option<(String, String)> {
    let tables = target.tables();
    let runs_on = |unit: &Unit| {
        tables.cube(form.fixed).overlaps(&Bits(tables.header.given).holding(*unit as u64))
    };
    let names = || {
        Unit::ALL.into_iter().filter(runs_on).map(|unit| format!("{unit:?}")).collect::<Vec<_>>()
    };
    target.framing().has_bundles.then(|| ("unit".into(), names().join(",")))
}
