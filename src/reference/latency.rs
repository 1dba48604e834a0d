//! When a SASS mnemonic's results can be read, from the spec's `timing` tables.

use serde::Serialize;

use super::model::Form;
use crate::analysis::timing::{FILES, Order, parse_cell};
use crate::spec::tables::Tables;

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Latency {
    /// The mnemonic, with any modifiers that put it in a class of its own.
    pub spelling: String,
    /// Whether a reader has to wait for a barrier.
    pub variable: bool,
    pub results: Vec<Cycles>,
}

/// The cycles that ptxas leaves before a register of one file is read. They depend on the reader.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Cycles {
    pub file: &'static str,
    /// Nothing if no reader was seen to follow as soon as it could.
    pub least: Option<u8>,
    pub most: u8,
    /// For a reader of the writer's own class, as in a chain of them.
    pub chained: Option<u8>,
}

pub struct Latencies<'t> {
    /// Spellings, each with its class.
    members: Vec<(&'t str, &'t str)>,
    variable: Vec<&'t str>,
    /// A file, the class that writes to it, and the cells of its readers.
    rows: Vec<(&'static str, &'t str, &'t str)>,
}

impl<'t> Latencies<'t> {
    pub fn of(tables: &Tables<'t>) -> Self {
        let mut all = Latencies { members: Vec::new(), variable: Vec::new(), rows: Vec::new() };
        for (table, row) in tables.notes("timing") {
            let (class, rest) = row.split_once(' ').unwrap_or((row, ""));
            // The halves of a wide result have rows of their own, such as `wide/high`.
            let class = class.split('/').next().unwrap_or(class);
            match table.split_once('.').unwrap_or((table, "")) {
                ("classes", _) => all.members.extend(rest.split(' ').map(|member| (member, class))),
                ("variable", _) => all.variable.extend(row.split(' ')),
                (order, file) if order == Order::ReadAfterWrite.name() => {
                    let file = FILES.iter().find(|(name, _)| *name == file);
                    all.rows.extend(file.map(|&(file, _)| (file, class, rest)))
                }
                _ => {}
            }
        }
        // A spelling that is in no class is one.
        for class in all.rows.iter().map(|row| row.1).chain(all.variable.iter().copied()) {
            if all.members.iter().all(|&(member, _)| member != class) {
                all.members.push((class, class));
            }
        }
        all.members.sort();
        all
    }

    pub fn of_mnemonic(&self, mnemonic: &str, forms: &[Form]) -> Vec<Latency> {
        let written = forms
            .iter()
            .flat_map(|form| &form.fields)
            .filter(|field| !["", "read"].contains(&field.role));
        let files: Vec<&str> = written
            .flat_map(|field| &field.values.registers)
            .map(|registers| &*registers.file)
            .collect();
        let is_spelled = |modifier: &str| {
            forms.iter().flat_map(|form| &form.signature).any(|piece| piece.text.contains(modifier))
        };
        let own = self.members.iter().filter(|&&(member, class)| {
            let mut words = member.split('.');
            // The classes hold for all targets, so one may name a modifier that this target lacks.
            words.next() == Some(mnemonic) && (member == class || words.all(is_spelled))
        });
        let latency = |&(spelling, class): &(&str, &str)| {
            let variable = self.variable.contains(&class) && !files.is_empty();
            let fixed = FILES.iter().filter(|(file, _)| !variable && files.contains(file));
            let results: Vec<_> = fixed.filter_map(|(file, _)| self.cycles(file, class)).collect();
            (variable || !results.is_empty()).then(|| Latency {
                spelling: spelling.into(),
                variable,
                results,
            })
        };
        own.filter_map(latency).collect()
    }

    fn cycles(&self, file: &'static str, class: &str) -> Option<Cycles> {
        let rows = self.rows.iter().filter(|row| (row.0, row.1) == (file, class));
        let cells = rows.flat_map(|row| row.2.split(' ').filter_map(parse_cell));
        let tight = cells.clone().filter(|(_, least, _)| least.is_some()).map(|(.., safe)| safe);
        let own = cells.clone().filter(|&(reader, least, _)| reader == class && least.is_some());
        let chained = own.map(|(.., safe)| safe).max();
        let most = tight.clone().max().or(cells.map(|(.., safe)| safe).min())?;
        Some(Cycles { file, least: tight.min(), most, chained })
    }
}
