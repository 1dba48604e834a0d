//! The code objects in a file, each with its target, for the commands that decode them.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use indicatif::ProgressBar;

use super::damage::Damage;
use super::input::map_file;
use super::options::{KernelArgs, TargetArgs, parse_address};
use super::output::report;
use super::{progress, selection};
use crate::api::{Binary, CodeObject, Entry, EntryKind};
use crate::display::printable;
use crate::{Target, TargetError};

#[derive(clap::Args)]
pub struct InputArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    /// The file is bare code for the target given with -t
    #[arg(long)]
    pub raw: bool,
    /// The address of the bare code's first byte
    #[arg(long, value_name = "ADDR", value_parser = parse_address, requires = "raw")]
    pub base: Option<u64>,
}

/// One code object, or the bare code.
pub struct Object {
    /// The file, and the entry if it has several. It is safe to print.
    pub title: String,
    /// Counts from 0, among the readable objects of the chosen targets.
    pub number: usize,
    pub code: CodeObject,
}

enum Content {
    Raw(CodeObject),
    Container {
        file: Binary<'static>,
        entries: Vec<Entry>,
        /// Those that are not machine code for a known target.
        skipped: Vec<Entry>,
        /// Nothing for those that have no spec.
        targets: BTreeMap<String, Option<Target>>,
    },
}

pub struct Objects<'a> {
    /// The file's name. It is safe to print.
    pub name: String,
    pub bytes: Bytes,
    content: Content,
    /// The objects in which this selects nothing may be passed over.
    pub kernel: &'a KernelArgs,
}

impl<'a> Objects<'a> {
    /// Chooses the entries, and warns of those that it must skip.
    pub fn open(args: &InputArgs, path: &Path, kernel: &'a KernelArgs) -> Result<Objects<'a>> {
        let (name, bytes) = (printable(&path.to_string_lossy()).into_owned(), map_file(path)?);
        let content = match args.raw {
            true => Content::Raw(
                CodeObject::bare(&args.target.required()?, bytes.clone(), args.base.unwrap_or(0))
                    .context("--base is too high")?,
            ),
            false => {
                let file = Binary::of(bytes.clone(), Some(path)).context(name.clone())?;
                choose(&args.target, &name, file).map_err(|error| match error.downcast_ref() {
                    // A spec's errors name their own file.
                    Some(TargetError::Spec(_)) => error,
                    _ => error.context(name.clone()),
                })?
            }
        };
        Ok(Objects { name, bytes, content, kernel })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        match &self.content {
            Content::Raw(..) => 1,
            Content::Container { entries, .. } => entries.len(),
        }
    }

    /// The entries that cannot be decoded, as far as they may hold a selected function, with their file.
    pub fn skipped(&self) -> Vec<(&Binary<'static>, &Entry)> {
        let Content::Container { file, skipped, .. } = &self.content else { return Vec::new() };
        let is_wanted = |entry: &&Entry| {
            let has_match = |(_, bytes)| {
                let object = file.code_object(entry, bytes);
                object.has_symbol(&|name| self.kernel.matches(name)).unwrap_or(false)
            };
            !self.kernel.is_given() || file.unpack(entry).map_or(true, has_match)
        };
        skipped.iter().filter(is_wanted).map(|entry| (file, entry)).collect()
    }

    pub fn free_caches(&self) {
        if let Content::Container { file, .. } = &self.content {
            file.free_caches();
        }
    }

    /// A bar over their bytes, drawn only on a terminal and for a long job.
    pub fn progress(&self, wanted: bool) -> ProgressBar {
        match &self.content {
            Content::Raw(_) => progress::bar([self.bytes.len() as u64], wanted),
            Content::Container { entries, .. } => {
                progress::bar(entries.iter().map(|entry| entry.size), wanted)
            }
        }
    }

    /// Unpacks one object at a time. A damaged one is reported, and makes the status a failure.
    pub fn for_each(
        &self,
        bar: &ProgressBar,
        mut visit: impl FnMut(Object) -> Result<()>,
    ) -> Result<ExitCode> {
        let (file, entries, targets) = match &self.content {
            Content::Container { file, entries, targets, .. } => (file, entries, targets),
            Content::Raw(code) => {
                visit(Object { title: self.name.clone(), number: 0, code: code.clone() })?;
                return Ok(ExitCode::SUCCESS);
            }
        };
        let (mut damage, mut done, mut number) = (Damage::default(), 0u64, 0);
        for entry in entries {
            bar.set_position(done);
            done = done.saturating_add(entry.size);
            if self.kernel.is_given() && file.lacks_name(entry, |name| self.kernel.matches(name)) {
                number += 1;
                continue;
            }
            let title =
                if file.is_bare() { self.name.clone() } else { format!("{}, {entry}", self.name) };
            let code = file.unpack(entry).map(|(_, bytes)| file.code_object(entry, bytes));
            let code = code.and_then(|code| code.require_readable().map(|()| code));
            match (code, targets.get(&entry.target).and_then(Option::as_ref)) {
                (Ok(code), Some(target)) => {
                    visit(Object { title, number, code: code.with_target(target.clone()) })?;
                    number += 1;
                }
                (Err(error), _) if entries.len() == 1 => bail!("{title}: {error}"),
                (Err(error), _) => damage.report(bar, format_args!("{title}: {error}"))?,
                (Ok(_), None) => {}
            }
        }
        Ok(damage.status())
    }
}

fn choose(args: &TargetArgs, name: &str, file: Binary<'static>) -> Result<Content> {
    file.require_code()?;
    let (mut chosen, mut skipped, mut targets) = (Vec::new(), Vec::new(), BTreeMap::new());
    for entry in selection::entries(&file, args.target.as_deref())? {
        if entry.kind == EntryKind::Code && !targets.contains_key(&entry.target) {
            let target = args.named(&entry.target).map(Some).or_else(|error| {
                match error.downcast_ref() {
                    Some(TargetError::Unknown { .. } | TargetError::Lacking { .. }) => Ok(None),
                    _ => Err(error),
                }
            })?;
            targets.insert(entry.target.clone(), target);
        }
        match entry.kind {
            _ if entry.damage.is_some() => chosen.push(entry.clone()),
            EntryKind::Code if targets[&entry.target].is_some() => chosen.push(entry.clone()),
            EntryKind::Host => {}
            _ => skipped.push(entry.clone()),
        }
    }
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    skipped.iter().for_each(|entry| *counts.entry(entry.contents()).or_default() += 1);
    let counted = |(what, count): (&String, &usize)| {
        if *count == 1 { what.clone() } else { format!("{what} ({count})") }
    };
    let list = counts.iter().map(counted).collect::<Vec<_>>().join(", ");
    if chosen.is_empty() {
        let advice = targets.keys().find_map(|name| Target::advice_for(name));
        let advice = advice.unwrap_or("`isaloom targets` lists those that it has");
        bail!("it holds only {list}, which isaloom has no spec for; {advice}");
    }
    if !skipped.is_empty() {
        report(
            "warning",
            format_args!(
                "{name}: skipped the entries that are not machine code for a known target: {list}"
            ),
        );
    }
    Ok(Content::Container { file, entries: chosen, skipped, targets })
}
