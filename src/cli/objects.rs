//! The code objects in a file, each with its target, for the commands that decode them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use indicatif::ProgressBar;

use super::binary::Binary;
use super::damage::Damage;
use super::options::{KernelArgs, TargetArgs, parse_address};
use super::output::report;
use super::{progress, selection};
use crate::container::{
    CodeObject, CodeSection, Container, Entry, EntryKind, Format, Symbol, printable,
};
use crate::family::{Target, TargetError};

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
pub struct Object<'a, 't> {
    /// The file, and the entry if it has several. It is safe to print.
    pub title: String,
    /// Counts from 0, among the readable objects of the chosen targets.
    pub number: usize,
    pub target: &'t Target,
    pub bytes: &'a [u8],
    /// Nothing for bare code.
    pub parsed: Option<&'a CodeObject<'a>>,
    pub format: Option<Format>,
    pub sections: &'a [CodeSection<'a>],
    pub symbols: &'a [Symbol<'a>],
}

enum Content<'a> {
    Raw(CodeSection<'a>, Target),
    Container {
        file: Container<'a>,
        entries: Vec<Entry>,
        /// Those that are not machine code for a known target.
        skipped: Vec<Entry>,
        targets: BTreeMap<String, Target>,
    },
}

pub struct Objects<'a> {
    name: String,
    content: Content<'a>,
    kernel: Option<&'a KernelArgs>,
}

impl<'a> Objects<'a> {
    /// Chooses the entries, and warns of those that it must skip.
    pub fn open(args: &InputArgs, path: &Path, bytes: &'a Binary) -> Result<Objects<'a>> {
        let name = printable(&path.to_string_lossy()).into_owned();
        let content = match args.raw {
            true => Content::Raw(
                CodeSection::new("".into(), 0, args.base.unwrap_or(0), 0, bytes)
                    .context("--base is too high")?,
                args.target.required()?,
            ),
            false => choose(&args.target, &name, bytes).map_err(|error| {
                // A spec's errors name their own file.
                if matches!(error.downcast_ref(), Some(TargetError::Spec(_))) {
                    error
                } else {
                    error.context(name.clone())
                }
            })?,
        };
        Ok(Objects { name, content, kernel: None })
    }

    /// Allows passing over the objects in which `kernel` selects nothing.
    pub fn selecting(self, kernel: &'a KernelArgs) -> Objects<'a> {
        Objects { kernel: kernel.is_given().then_some(kernel), ..self }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        match &self.content {
            Content::Raw(..) => 1,
            Content::Container { entries, .. } => entries.len(),
        }
    }

    /// The entries that cannot be decoded, as far as they may hold a selected function, with their file.
    pub fn skipped(&self) -> Vec<(&Container<'a>, &Entry)> {
        let Content::Container { file, skipped, .. } = &self.content else { return Vec::new() };
        let is_wanted = |entry: &&Entry| {
            let Some(kernel) = self.kernel else { return true };
            let Ok(bytes) = file.load(entry) else { return true };
            CodeObject::parse(&bytes).is_ok_and(|object| {
                object.symbols.iter().any(|symbol| kernel.matches(&symbol.name))
            })
        };
        skipped.iter().filter(is_wanted).map(|entry| (file, entry)).collect()
    }

    /// The file's name. It is safe to print.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A bar over their bytes, drawn only on a terminal and for a long job.
    pub fn progress(&self, wanted: bool) -> ProgressBar {
        match &self.content {
            Content::Raw(section, _) => progress::bar([section.bytes.len() as u64], wanted),
            Content::Container { entries, .. } => {
                progress::bar(entries.iter().map(|entry| entry.size), wanted)
            }
        }
    }

    /// Unpacks one object at a time. A damaged one is reported, and makes the status a failure.
    pub fn for_each<'t>(
        &'t self,
        bar: &ProgressBar,
        mut visit: impl FnMut(Object<'_, 't>) -> Result<()>,
    ) -> Result<ExitCode> {
        let (file, entries, targets) = match &self.content {
            Content::Container { file, entries, targets, .. } => (file, entries, targets),
            Content::Raw(section, target) => {
                let sections = std::slice::from_ref(section);
                visit(Object {
                    title: self.name.clone(),
                    number: 0,
                    target,
                    bytes: section.bytes,
                    parsed: None,
                    format: None,
                    sections,
                    symbols: &[],
                })?;
                return Ok(ExitCode::SUCCESS);
            }
        };
        let (mut damage, mut done, mut number) = (Damage::default(), 0u64, 0);
        for entry in entries {
            bar.set_position(done);
            done = done.saturating_add(entry.size);
            if self.kernel.is_some_and(|kernel| file.lacks_name(entry, |name| kernel.matches(name)))
            {
                number += 1;
                continue;
            }
            let title =
                if file.is_bare() { self.name.clone() } else { format!("{}, {entry}", self.name) };
            let bytes = file.load(entry);
            match (
                bytes.as_deref().map_err(Clone::clone).and_then(CodeObject::parse),
                targets.get(&entry.target),
            ) {
                (Ok(object), Some(target)) => {
                    let (sections, symbols) = (&object.sections, &object.symbols);
                    visit(Object {
                        title,
                        number,
                        target,
                        bytes: object.bytes,
                        parsed: Some(&object),
                        format: Some(object.format),
                        sections,
                        symbols,
                    })?;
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

fn choose<'a>(args: &TargetArgs, name: &str, bytes: &'a Binary) -> Result<Content<'a>> {
    let file = bytes.container()?;
    file.require_code()?;
    let (mut chosen, mut targets) = (Vec::new(), BTreeMap::new());
    let mut skipped = Vec::new();
    let mut unsupported = BTreeSet::new();
    for entry in selection::entries(&file, args.target.as_deref())? {
        if entry.kind == EntryKind::Code
            && !targets.contains_key(&entry.target)
            && !unsupported.contains(&entry.target)
        {
            match args.named(&entry.target) {
                Ok(target) => drop(targets.insert(entry.target.clone(), target)),
                Err(error)
                    if matches!(
                        error.downcast_ref(),
                        Some(TargetError::Unknown { .. } | TargetError::Lacking { .. })
                    ) =>
                {
                    unsupported.insert(&entry.target);
                }
                Err(error) => return Err(error),
            }
        }
        match entry.kind {
            _ if entry.damage.is_some() => chosen.push(entry.clone()),
            EntryKind::Code if targets.contains_key(&entry.target) => chosen.push(entry.clone()),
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
        let advice = unsupported.iter().find_map(|name| Target::advice_for(name));
        let advice = advice.unwrap_or("`isaloom targets` lists those that it has");
        return Err(anyhow!("it holds only {list}, which isaloom has no spec for; {advice}"));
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
