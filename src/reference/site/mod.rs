//! The static site. It works from `file://`, so every link is relative and names a file.
//!
//! ```text
//! index.html                     the families and their targets
//! FAMILY/index.html              framing and sources
//! FAMILY/targets/TARGET.html     the mnemonics of a target, with search; TARGET.json is beside it
//! FAMILY/mnemonics/NAME.html     the forms of a mnemonic, each once for all the targets that share it
//! FAMILY/values/NAME.html        a value table too long to stand in a form
//! ```

mod form;
mod index;
mod mnemonic;

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use maud::{DOCTYPE, Markup, html};
use rayon::prelude::*;

use super::catalog::Catalog;
use crate::family::Family;

/// Takes a file's path within the site, and its content.
pub type Sink<'a> = &'a (dyn Fn(&str, &[u8]) -> io::Result<()> + Sync);

/// The targets of one family, oldest first, and the names of their pages.
struct Shelf<'a> {
    family: Family,
    catalogs: &'a [Catalog],
    target_files: BTreeMap<&'a str, String>,
    mnemonic_files: BTreeMap<&'a str, String>,
}

/// Writes the site for these targets, of which those of one family are adjacent and oldest first.
pub fn write_site(catalogs: &[Catalog], write: Sink) -> io::Result<()> {
    let shelves: Vec<Shelf> =
        catalogs.chunk_by(|a, b| a.family == b.family).map(Shelf::new).collect();
    shelves.iter().try_for_each(|shelf| shelf.write(write))?;
    write("style.css", include_bytes!("assets/style.css"))?;
    write("site.js", include_bytes!("assets/site.js"))?;
    write("index.html", index::home(&shelves).0.as_bytes())
}

impl<'a> Shelf<'a> {
    fn new(catalogs: &'a [Catalog]) -> Self {
        Shelf {
            family: catalogs[0].family,
            catalogs,
            target_files: file_names(catalogs.iter().map(Catalog::target)),
            mnemonic_files: file_names(
                catalogs.iter().flat_map(|catalog| catalog.mnemonics.keys().map(String::as_str)),
            ),
        }
    }

    fn title(&self) -> &'static str {
        match self.family {
            Family::Nvidia => "NVIDIA SASS",
            Family::Amd => "AMD GCN, CDNA and RDNA",
            Family::Agx => "Apple AGX",
            Family::Itanium => "Itanium",
            Family::Plain => "Custom instruction set",
        }
    }

    fn write(&self, write: Sink) -> io::Result<()> {
        let folder = self.family.name();
        let write_page =
            |path: String, page: Markup| write(&format!("{folder}/{path}.html"), page.0.as_bytes());
        write_page("index".into(), index::family(self))?;
        self.catalogs.par_iter().enumerate().try_for_each(|(position, catalog)| {
            let file = &self.target_files[catalog.target()];
            let mut json = Vec::new();
            catalog.write_json(&mut json)?;
            write(&format!("{folder}/targets/{file}.json"), &json)?;
            write_page(format!("targets/{file}"), index::target(self, position))
        })?;
        let tables: BTreeMap<_, _> = self.catalogs.iter().flat_map(Catalog::tables).collect();
        let long_tables =
            tables.par_iter().filter(|(_, table)| table.rows.len() > form::MAX_INLINE_ROWS);
        long_tables.try_for_each(|(name, table)| {
            write_page(format!("values/{name}"), self.page("Values", form::long_table(table)))
        })?;
        self.mnemonic_files.par_iter().try_for_each(|(name, file)| {
            write_page(format!("mnemonics/{file}"), mnemonic::page(self, name))
        })
    }

    /// From a page two folders deep.
    fn target_link(&self, target: &str) -> Markup {
        html! { a href={ "../targets/" (self.target_files[target]) ".html" } { (target) } }
    }

    /// A page two folders deep.
    fn page(&self, title: &str, content: Markup) -> Markup {
        page(
            &format!("{title} · {}", self.title()),
            "../../",
            html! { a href="../index.html" { (self.title()) } },
            content,
        )
    }
}

/// `root` leads from the page to the top of the site.
fn page(title: &str, root: &str, navigation: Markup, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="stylesheet" href={ (root) "style.css" };
                script src={ (root) "site.js" } {}
            }
            body {
                header {
                    a href={ (root) "index.html" } { "isaloom reference" }
                    (navigation)
                    button #theme hidden { "Light / dark" }
                }
                main { (content) }
            }
        }
    }
}

/// File names that stay in their folder, need no escaping, and differ even where letter case is ignored.
fn file_names<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, String> {
    const MAX_CHARACTERS: usize = 100;
    // Windows takes these for devices, whatever their extension.
    let mut taken: BTreeSet<String> = ["con", "prn", "aux", "nul"].map(String::from).into();
    let mut file_name = |name: &str| {
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let stem: String = name.chars().take(MAX_CHARACTERS).map(safe).collect();
        let mut candidates =
            std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
        candidates
            .find(|candidate| taken.insert(candidate.to_ascii_lowercase()))
            .unwrap_or_default()
    };
    names.collect::<BTreeSet<_>>().into_iter().map(|name| (name, file_name(name))).collect()
}
