//! The static site. It works from `file://`, so every link is relative and names a file.
//!
//! ```text
//! index.html                     the families and their targets
//! legend.html                    how to read a form
//! search-index.js                what the search box on every page looks in
//! FAMILY/index.html              framing and sources
//! FAMILY/semantics.html          the functions that the instructions' semantics call
//! FAMILY/targets/TARGET.html     the mnemonics of a target; TARGET.json is beside it
//! FAMILY/mnemonics/NAME.html     the forms of a mnemonic, each once for all the targets that share it
//! FAMILY/values/NAME.html        a value table too long to stand in a form
//! playground/                    if it has been built
//! ```

mod changes;
mod form;
mod index;
mod mnemonic;
mod playground;
mod search;
mod semantics;

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use self::playground::Playground;
use self::semantics::Functions;
use super::catalog::Catalog;
use crate::family::Family;
use crate::threads;

/// Takes a file's path within the site, and its content.
pub type Sink<'a> = &'a (dyn Fn(&str, &[u8]) -> io::Result<()> + Sync);

/// The targets of one family, oldest first, and the names of their pages.
struct Shelf<'a> {
    family: Family,
    catalogs: &'a [Catalog],
    target_files: BTreeMap<&'a str, String>,
    mnemonic_files: BTreeMap<&'a str, String>,
    /// The mnemonics that differ only in an encoding's ending, by the name without it.
    encodings: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// The other names of each such name, on any target.
    other_names: BTreeMap<&'a str, BTreeSet<&'a str>>,
    functions: Functions<'a>,
    frame: Frame,
}

/// What stands around every page's content.
#[derive(Clone, Copy)]
struct Frame {
    has_playground: bool,
}

/// Writes the site for these targets, of which those of one family are adjacent and oldest first.
pub fn write_site(
    catalogs: &[Catalog],
    playground: Option<&Playground>,
    jobs: usize,
    write: Sink,
) -> io::Result<()> {
    let frame = Frame { has_playground: playground.is_some() };
    let families = catalogs.chunk_by(|a, b| a.target.family() == b.target.family());
    let shelves: Vec<Shelf> = families.map(|catalogs| Shelf::new(catalogs, frame)).collect();
    shelves.iter().try_for_each(|shelf| shelf.write(jobs, write))?;
    playground.map_or(Ok(()), |playground| playground.write(&shelves, frame, jobs, write))?;
    write("style.css", include_bytes!("assets/style.css"))?;
    write("site.js", include_bytes!("assets/site.js"))?;
    write("search.js", include_bytes!("assets/search.js"))?;
    write("search-index.js", &search::index(&shelves)?)?;
    let legend = PreEscaped(include_str!("legend.html").into());
    write("legend.html", frame.page("Legend", "", html! {}, legend).0.as_bytes())?;
    write("index.html", index::home(&shelves, frame).0.as_bytes())
}

impl<'a> Shelf<'a> {
    fn new(catalogs: &'a [Catalog], frame: Frame) -> Self {
        let [mut encodings, mut other_names] = <[BTreeMap<&str, BTreeSet<&str>>; 2]>::default();
        for (name, mnemonic) in catalogs.iter().flat_map(|catalog| &catalog.mnemonics) {
            encodings.entry(&mnemonic.plain_name).or_default().insert(name);
        }
        for (old, new) in catalogs.iter().flat_map(|catalog| &catalog.renames) {
            other_names.entry(old).or_default().insert(new);
            other_names.entry(new).or_default().insert(old);
        }
        Shelf {
            encodings,
            other_names,
            functions: Functions::of(catalogs),
            frame,
            family: catalogs[0].target.family(),
            catalogs,
            target_files: file_names(catalogs.iter().map(Catalog::target)),
            mnemonic_files: file_names(
                catalogs.iter().flat_map(|catalog| catalog.mnemonics.keys().map(String::as_str)),
            ),
        }
    }

    fn title(&self) -> &'static str {
        self.family.framing().title
    }

    fn write(&self, jobs: usize, write: Sink) -> io::Result<()> {
        let folder = self.family.name();
        let write_page =
            |path: String, page: Markup| write(&format!("{folder}/{path}.html"), page.0.as_bytes());
        write_page("index".into(), index::family(self))?;
        if self.has_semantics() {
            write_page("semantics".into(), self.functions.page(self))?;
        }
        threads::try_each(jobs, self.catalogs.iter().enumerate(), |(position, catalog)| {
            let file = &self.target_files[catalog.target()];
            let mut json = Vec::new();
            catalog.write_json(&mut json)?;
            write(&format!("{folder}/targets/{file}.json"), &json)?;
            write_page(format!("targets/{file}"), index::target(self, position))
        })?;
        let linked = self.catalogs.iter().flat_map(Catalog::forms).flat_map(form::long_tables);
        let tables: BTreeMap<_, _> = linked.map(|shared| (&shared.name, &shared.table)).collect();
        threads::try_each(jobs, tables, |(name, table)| {
            write_page(format!("values/{name}"), self.page("Values", form::long_table(table)))
        })?;
        threads::try_each(jobs, &self.mnemonic_files, |(name, file)| {
            write_page(format!("mnemonics/{file}"), mnemonic::page(self, name))
        })
        .map(drop)
    }

    fn has_semantics(&self) -> bool {
        self.catalogs
            .iter()
            .flat_map(|catalog| catalog.mnemonics.values())
            .any(|own| own.does.is_some())
    }

    /// From a page two folders deep.
    fn target_link(&self, catalog: &Catalog) -> Markup {
        let chips = Some(catalog.chips()).filter(|chips| !chips.is_empty());
        html! { a href={ "../targets/" (self.target_files[catalog.target()]) ".html" } title=[chips] { (catalog.target()) } }
    }

    /// The value of `data-t`, by which a page shows something only for these targets.
    fn target_list(&self, catalogs: &[&Catalog]) -> String {
        let files = catalogs.iter().map(|catalog| self.target_files[catalog.target()].as_str());
        files.collect::<Vec<_>>().join(" ")
    }

    /// A page two folders deep.
    fn page(&self, title: &str, content: Markup) -> Markup {
        self.frame.page(
            &format!("{title} · {}", self.title()),
            "../../",
            html! { a href="../index.html" { (self.title()) } },
            content,
        )
    }
}

impl Frame {
    /// `root` leads from the page to the top of the site.
    fn page(self, title: &str, root: &str, navigation: Markup, content: Markup) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" data-root=(root) {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) }
                    link rel="stylesheet" href={ (root) "style.css" };
                    script src={ (root) "site.js" } {}
                    script src={ (root) "search.js" } data-index={ (root) "search-index.js" } defer {}
                }
                body {
                    header {
                        a.home href={ (root) "index.html" } { "isaloom" }
                        (navigation)
                        input #search type="search" hidden placeholder="Search names, code or words" aria-label="Search" autocomplete="off" autocapitalize="off" spellcheck="false";
                        @if self.has_playground { a #playground href={ (root) "playground/index.html" } { "Playground" } }
                        a href={ (root) "legend.html" } { "Legend" }
                        button #theme hidden aria-label="Light or dark" title="Light or dark" { "◐" }
                    }
                    div #results hidden {}
                    main { (content) }
                }
            }
        }
    }
}

/// Equal values together, in the order in which they first come, each with what has it, such as targets.
fn grouped<T: Eq + std::hash::Hash + Copy, O>(
    values: impl Iterator<Item = (T, O)>,
) -> Vec<(T, Vec<O>)> {
    let (mut groups, mut positions) = (Vec::new(), rustc_hash::FxHashMap::default());
    for (value, owner) in values {
        let position = *positions.entry(value).or_insert(groups.len());
        groups.extend((position == groups.len()).then(|| (value, Vec::new())));
        groups[position].1.push(owner);
    }
    groups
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
