//! A target's semantics, parsed: its register files, its functions and what each mnemonic does.

use rustc_hash::FxHashMap;

use super::Target;
use crate::spec::semantics::{Item, Name, Pattern, Procedure, RegisterFile, parse};

/// The functions that every spec has.
const PRELUDE: &str = include_str!("../../specs/prelude.isa");

pub struct Semantics {
    pub files: Vec<RegisterFile>,
    /// The first file that the target itself declares.
    pub main_file: usize,
    pub functions: FxHashMap<Name, Procedure>,
    instructions: Vec<(Vec<Pattern>, Procedure, Name)>,
    /// The endings of mnemonics that only name an encoding.
    endings: Vec<String>,
}

/// What a mnemonic does.
pub struct Meaning<'s, 'm> {
    pub procedure: &'s Procedure,
    pub captures: Vec<(&'s Name, &'m str)>,
    /// The declaration, as the spec has it.
    pub text: &'s str,
}

impl Semantics {
    pub fn of(target: &Target) -> Semantics {
        let endings =
            target.property("encoding-endings").into_iter().flat_map(|list| list.split('/'));
        let endings = endings.map(Into::into).collect();
        let (files, functions, instructions) = Default::default();
        let mut semantics = Semantics { files, main_file: 0, functions, instructions, endings };
        semantics.add(PRELUDE);
        semantics.main_file = semantics.files.len();
        target.tables().notes("semantics").for_each(|(_, text)| semantics.add(text));
        semantics
    }

    /// The text of the declarations that are about no one instruction: register files and functions.
    pub fn shared_texts(target: &Target) -> Vec<&str> {
        let tables = target.tables();
        let own = tables.notes("semantics").filter(|&(keyword, _)| keyword != "does");
        own.map(|(_, text)| text).chain([PRELUDE]).collect()
    }

    fn add(&mut self, text: &str) {
        for item in parse(text).expect("the spec compiler has parsed it") {
            match item {
                Item::Registers(files) => self.files.extend(files),
                Item::Def(name, procedure) => drop(self.functions.insert(name, procedure)),
                Item::Does(patterns, procedure) => {
                    self.instructions.push((patterns, procedure, text.into()))
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.instructions.is_empty()
    }

    pub fn file(&self, name: &str) -> Option<usize> {
        self.files.iter().position(|file| &*file.name == name)
    }

    pub fn plain_name<'m>(&self, mnemonic: &'m str) -> &'m str {
        self.endings
            .iter()
            .fold(mnemonic, |name, ending| name.strip_suffix(ending.as_str()).unwrap_or(name))
    }

    pub fn meaning<'m>(&self, mnemonic: &'m str) -> Option<Meaning<'_, 'm>> {
        let name = self.plain_name(mnemonic);
        self.instructions.iter().find_map(|(patterns, procedure, text)| {
            Some(Meaning {
                procedure,
                captures: patterns.iter().find_map(|pattern| pattern.captures(name))?,
                text,
            })
        })
    }
}
