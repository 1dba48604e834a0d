//! The targets that can be named: those of a user's specs, and then the built-in ones.

use super::{Target, TargetError};
use crate::spec::{Source, Spec};

/// The built-in targets, and any that have been added.
///
/// ```
/// use isaloom::{Source, Targets};
///
/// let text = "framing plain granule=1\ntarget toy\nform \"halt\" len=1 7:0=0\n";
/// let mut targets = Targets::default();
/// targets.add(vec![Source { name: "toy.isa".into(), text: text.into() }])?;
/// assert_eq!(targets.find("toy")?.encode("halt", 0)?, [0]);
/// assert_eq!(targets.find("gfx942")?.name(), "gfx942");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Targets {
    /// Each spec, with the names of each of its instruction sets.
    specs: Vec<(Vec<Source>, Vec<Vec<String>>)>,
}

impl Targets {
    /// Adds the targets of one spec. They take the place of earlier ones with the same names.
    pub fn add(&mut self, sources: Vec<Source>) -> Result<(), TargetError> {
        let names = Spec::read(&sources)?.targets().to_vec();
        self.specs.push((sources, names));
        Ok(())
    }

    /// The target with this name, in any letter case.
    pub fn find(&self, name: &str) -> Result<Target, TargetError> {
        let has_it = |names: &[Vec<String>]| {
            names.iter().flatten().any(|known| known.eq_ignore_ascii_case(name))
        };
        if let Some((sources, _)) = self.specs.iter().rfind(|(_, names)| has_it(names)) {
            return Target::compile(sources, Some(name));
        }
        Target::builtin(name).map_err(|error| match error {
            TargetError::Unknown { name, .. } if !self.specs.is_empty() => TargetError::Unknown {
                name,
                hint: format!("; beside the built-in targets, the spec has {}", self.listed()),
            },
            error => error,
        })
    }

    /// The one instruction set that has been added.
    pub fn only_added(&self) -> Result<Target, TargetError> {
        match self.added().collect::<Vec<_>>()[..] {
            [names] => self.find(&names[0]),
            _ => Err(TargetError::Ambiguous(self.listed())),
        }
    }

    /// The names of each instruction set that has been added, its main name first.
    pub fn added(&self) -> impl Iterator<Item = &Vec<String>> {
        self.specs.iter().flat_map(|(_, names)| names)
    }

    /// The names of every instruction set, the built-in ones first.
    pub fn names(&self) -> Vec<Vec<String>> {
        let is_kept =
            |name: &&&str| !self.added().flatten().any(|added| added.eq_ignore_ascii_case(name));
        let builtin = Target::builtin_names()
            .map(|names| names.iter().filter(is_kept).map(|&name| name.into()).collect());
        builtin
            .chain(self.added().cloned())
            .filter(|names: &Vec<String>| !names.is_empty())
            .collect()
    }

    fn listed(&self) -> String {
        self.added().flatten().map(String::as_str).collect::<Vec<_>>().join(", ")
    }
}
