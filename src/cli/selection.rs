//! Choosing a container's entries by target, for the commands that need no spec for it.

use anyhow::{Result, bail};

use crate::api::{Binary, Entry};

#[derive(clap::Args)]
pub struct Selection {
    /// Only the entries for this target, such as gfx942, gfx90a:xnack- or sm_90a
    #[arg(short, long)]
    target: Option<String>,
}

impl Selection {
    pub fn entries<'c>(&self, file: &'c Binary) -> Result<Vec<&'c Entry>> {
        entries(file, self.target.as_deref())
    }
}

/// The entries for a target, or all of them.
pub fn entries<'c>(file: &'c Binary, target: Option<&str>) -> Result<Vec<&'c Entry>> {
    let Some(wanted) = target else { return Ok(file.entries().iter().collect()) };
    let matches = |entry: &Entry| entry.is_for(wanted);
    if !file.entries().iter().any(matches) {
        bail!(
            "it has nothing for {wanted}; its targets are: {}",
            targets(file.entries().iter()).join(", ")
        );
    }
    // An entry too damaged to tell may be one of those wanted.
    let unknown = |entry: &Entry| entry.damage.is_some() && entry.target.is_empty();
    Ok(file.entries().iter().filter(|entry| matches(entry) || unknown(entry)).collect())
}

/// The distinct targets of these entries, oldest first.
pub fn targets<'c>(entries: impl Iterator<Item = &'c Entry>) -> Vec<&'c str> {
    let mut targets: Vec<&str> =
        entries.map(|entry| &*entry.target).filter(|name| !name.is_empty()).collect();
    let generation = |name: &str| match name.strip_prefix("gfx").or(name.strip_prefix("sm_")) {
        Some(number) => number.starts_with('1'),
        None => false,
    };
    targets.sort_by_key(|name| (name.get(..1), generation(name), *name));
    targets.dedup();
    targets
}
