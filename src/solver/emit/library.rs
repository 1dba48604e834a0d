//! The classes that forms share. A class is known by its body, and gets a name when first seen.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

/// Names that the hand-written start of every spec declares.
const RESERVED: [&str; 9] = ["R", "Rx", "UR", "URx", "P", "UP", "B", "Reuse", "Sass"];

/// The part of the spec that a class is listed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Operands,
    Modifiers,
    Legality,
    Counts,
}

#[derive(Default)]
pub struct Library {
    names: FxHashMap<String, String>,
    /// By name: the section and the declaration.
    entries: BTreeMap<String, (Section, String)>,
}

impl Library {
    /// The name of the declaration that goes on with `body`, which is `wanted` unless that is taken.
    pub fn declare(&mut self, section: Section, wanted: &str, body: String) -> String {
        if let Some(name) = self.names.get(&body) {
            return name.clone();
        }
        // A suffix that comes from the body stays the same when other classes come and go.
        let digest = format!("{:x}", md5::compute(&body));
        let numbered = (3..=digest.len()).map(|len| format!("{wanted}_{}", &digest[..len]));
        let mut candidates = std::iter::once(wanted.to_owned()).chain(numbered);
        let name = candidates
            .find(|name| !RESERVED.contains(&name.as_str()) && !self.entries.contains_key(name))
            .unwrap_or_default();
        let keyword = if section == Section::Counts { "let" } else { "class" };
        self.entries.insert(name.clone(), (section, format!("{keyword} {name}{body}\n")));
        self.names.insert(body, name.clone());
        name
    }

    pub fn section(&self, section: Section) -> String {
        let entries = self.entries.values().filter(|(own, _)| *own == section);
        entries.map(|(_, declaration)| declaration.as_str()).collect()
    }
}
