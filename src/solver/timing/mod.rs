//! Learns the fixed latencies of an SM from the stalls that ptxas writes.
//!
//! No gap that ptxas leaves is too short, so the least gap between two classes bounds their latency from
//! above. It is the latency itself where nothing else can have asked for it: such a gap is *tight*.

mod chains;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::oracle::process;
use super::{Error, mnemonics};
use crate::analysis::timing::{Classes, Order};
use crate::analysis::{Analyzer, Gap, Routine};
use crate::container::CodeObject;
use crate::family::Target;

/// Longer gaps say nothing of a latency.
const LONGEST: u32 = 48;
/// A least gap that was tight less often than this may have been so by chance.
const SUPPORT: usize = 8;

pub struct Ptxas {
    program: PathBuf,
    limit: Duration,
    /// Such as `13.5.76`.
    pub version: String,
    isa_version: String,
}

impl Ptxas {
    pub fn new(program: &Path, limit: Duration) -> Result<Ptxas, Error> {
        let about = process::run(program, &["--version"], None, limit)?.stdout;
        let version = about.split_whitespace().find_map(|word| word.strip_prefix('V'));
        // It names its newest version of PTX only when it refuses a later one.
        let refusal =
            process::run(program, &[], Some(b".version 99.0\n.target sm_80\n"), limit)?.stderr;
        let newest = refusal.split('\'').nth(1);
        let (version, newest) = version.zip(newest).ok_or_else(|| Error::Failed {
            program: program.to_owned(),
            reason: "it does not say its version as ptxas does".into(),
        })?;
        Ok(Ptxas {
            program: program.into(),
            limit,
            version: version.into(),
            isa_version: newest.into(),
        })
    }

    pub fn knows(&self, target: &str) -> bool {
        let help = process::run(&self.program, &["--help"], None, self.limit);
        help.is_ok_and(|help| help.stdout.contains(&format!("'{target}'")))
    }

    /// The cubin of the chains.
    pub fn chains(&self, target: &str) -> Result<Vec<u8>, Error> {
        let sm = crate::family::nvidia::sm_number(target)
            .ok_or_else(|| Error::NotAnSm(target.into()))?
            .into();
        let cubin = tempfile::NamedTempFile::new().map_err(Error::Scratch)?;
        let arguments = ["-arch", target, "-o", &cubin.path().to_string_lossy()];
        let ptx = chains::module(target, sm, &self.isa_version);
        let output = process::run(&self.program, &arguments, Some(ptx.as_bytes()), self.limit)?;
        if !output.status.success() {
            let reason =
                output.stderr.lines().find(|line| line.contains("error")).unwrap_or("").into();
            return Err(Error::Failed { program: self.program.clone(), reason });
        }
        std::fs::read(cubin.path()).map_err(Error::Scratch)
    }
}

/// The gaps between two mnemonics.
#[derive(Clone, Copy)]
struct Least {
    gap: u32,
    /// How many of that length were tight.
    tight: usize,
}

type ByMnemonics = BTreeMap<(String, String), Least>;

/// What was seen of one SM.
#[derive(Default)]
pub struct Evidence {
    /// By order, file, and the two classes.
    gaps: BTreeMap<(Order, String, String, String), ByMnemonics>,
    /// By class: every stall, and whether it orders other instructions.
    stalls: BTreeMap<String, (Vec<u8>, bool)>,
    /// By class: whether a result was ever read by another class with no barrier, and ever had one.
    barriers: BTreeMap<String, (bool, bool)>,
}

/// The rows of the `timing classes` table.
pub fn class_rows() -> Vec<String> {
    mnemonics::classes().into_iter().map(|(class, members)| format!("{class} {members}")).collect()
}

impl Evidence {
    pub fn add(&mut self, target: &Target, cubin: &CodeObject) {
        let classes = Classes::new(class_rows().iter().map(String::as_str));
        let mut analyzer = Analyzer::new(target);
        for routine in Routine::all(Some(cubin), &cubin.sections, target.family(), None) {
            let schedule = analyzer.observe_timing(&routine, &classes, LONGEST);
            for (class, control, orders) in
                schedule.instructions.into_iter().filter(|row| !row.0.is_empty())
            {
                let (stalls, is_ordering) = self.stalls.entry(class.clone()).or_default();
                stalls.push(control.stall);
                *is_ordering = orders;
                self.barriers.entry(class).or_default().1 |= control.write.is_some();
            }
            schedule.gaps.into_iter().for_each(|gap| self.add_gap(gap));
        }
    }

    fn add_gap(&mut self, gap: Gap) {
        let Gap { order, file, classes: [first, second], mnemonics: [a, b], cycles, is_tight } =
            gap;
        let whole = |class: &str| class.split('/').next().unwrap_or("").to_owned();
        if order == Order::ReadAfterWrite && whole(&first) != whole(&second) {
            self.barriers.entry(whole(&first)).or_default().0 = true;
        }
        let seen = self.gaps.entry((order, file, first, second)).or_default();
        let least = seen.entry((a, b)).or_insert(Least { gap: cycles, tight: 0 });
        if cycles < least.gap {
            *least = Least { gap: cycles, tight: 0 };
        }
        least.tight += usize::from(is_tight && cycles == least.gap);
    }

    /// The rows of each of its tables.
    pub fn tables(&self) -> Vec<(String, String)> {
        let mut rows: BTreeMap<(String, &str), String> = BTreeMap::new();
        let variable = self.barriers.iter().filter(|(_, (without, with))| *with && !without);
        let variable: BTreeSet<&str> = variable.map(|(class, _)| class.as_str()).collect();
        for ((order, file, first, second), seen) in &self.gaps {
            let least = seen.values().map(|least| least.gap).min().unwrap_or(0);
            let tight = seen.values().filter(|least| least.tight > 0).map(|least| least.gap);
            let support: usize =
                seen.values().filter(|own| own.gap == least).map(|own| own.tight).sum();
            // An instruction is seldom held up for the sake of a register that it writes, and so such a gap
            // shows only what is enough.
            let sure = match order {
                Order::ReadAfterWrite if support >= SUPPORT => least,
                Order::ReadAfterWrite => least.saturating_sub(2).max(2).min(least),
                _ => 1,
            };
            let cell = match (tight.clone().min().filter(|&gap| gap == least), tight.max()) {
                _ if variable.contains(first.as_str()) => continue,
                (None, _) if *order != Order::ReadAfterWrite => continue,
                (_, Some(..=2)) if *order != Order::ReadAfterWrite => continue,
                (Some(_), Some(most)) if most == sure => sure.to_string(),
                (Some(_), Some(most)) => format!("{sure}..{most}"),
                (_, most) => format!("..{}", most.unwrap_or(least)),
            };
            let row =
                rows.entry((format!("{}.{file}", order.name()), first)).or_insert(first.clone());
            let _ = write!(row, " {second}={cell}");
        }
        let mut tables: Vec<_> = rows.into_iter().map(|((table, _), row)| (table, row)).collect();
        let mut stalls: BTreeMap<u8, Vec<&str>> = BTreeMap::new();
        for (class, (seen, orders)) in &self.stalls {
            let mut seen = seen.clone();
            // A stall of 0 waits longest of all.
            seen.sort_unstable_by_key(|stall| stall.wrapping_sub(1));
            // A branch or a barrier may have a short stall in one rare use only, so the usual one counts.
            stalls.entry(seen[if *orders { seen.len() / 2 } else { 0 }]).or_default().push(class);
        }
        tables.extend(
            stalls.iter().map(|(stall, classes)| {
                ("stalls".into(), format!("{stall} {}", classes.join(" ")))
            }),
        );
        tables.push(("variable".into(), Vec::from_iter(variable).join(" ")));
        tables
    }
}

/// The text of a spec's file, for these targets.
pub fn spec_text(learned: &[(&Target, Evidence)]) -> String {
    let mut text =
        "// The cycles between dependent instructions. docs/tags.md explains the tables.\n\n"
            .to_owned();
    text += "timing classes\n";
    class_rows().iter().for_each(|row| text.extend(["  ", row, "\n"]));
    let all: Vec<_> =
        learned.iter().map(|(target, evidence)| (*target, evidence.tables())).collect();
    for (place, (target, tables)) in all.iter().enumerate() {
        let suffix = match all[..place].iter().find(|(other, _)| other.is_same_isa(target)) {
            Some((_, first)) if first == tables => continue,
            Some(_) => format!("@{}", target.chip()),
            None => String::new(),
        };
        for rows in tables.chunk_by(|a, b| a.0 == b.0) {
            let _ = writeln!(text, "\ntiming {}{suffix} on {}", rows[0].0, target.name());
            rows.iter().for_each(|(_, row)| text.extend(["  ", row, "\n"]));
        }
    }
    text
}
