//! The pages that lead to the mnemonics: the home page, and one for each family and target.

use maud::{Markup, PreEscaped, html};

use super::{Frame, Shelf};
use crate::family::Family;
use crate::reference::catalog::Catalog;

pub fn home(shelves: &[Shelf], frame: Frame) -> Markup {
    let content = html! {
        h1 { "Instruction set reference" }
        p { "Every form of every instruction, made from the same descriptions that isaloom disassembles and assembles with." }
        p { "Search all targets by a name, an old name, a pasted line or ordinary words. The " a href="legend.html" { "legend" } " says how to read a page." }
        @for shelf in shelves {
            h2 { a href={ (shelf.family.name()) "/index.html" } { (shelf.title()) } }
            (targets(shelf, &format!("{}/", shelf.family.name())))
        }
    };
    frame.page("isaloom reference", "", html! {}, content)
}

/// `folder` leads from the page to the family's folder.
fn targets(shelf: &Shelf, folder: &str) -> Markup {
    html! {
        table.targets {
            tr { th { "Target" } th { "Chips" } th { "Mnemonics" } th { "Forms" } th { "Data" } }
            @for catalog in shelf.catalogs {
                @let path = format!("{folder}targets/{}", shelf.target_files[catalog.target()]);
                tr {
                    td { a href={ (path) ".html" } { (catalog.target()) } }
                    td { (catalog.chips()) }
                    td { (catalog.mnemonics.len()) }
                    td { (catalog.forms().count()) }
                    td { a href={ (path) ".json" } { "JSON" } }
                }
            }
        }
    }
}

pub fn family(shelf: &Shelf) -> Markup {
    let prose = match shelf.family {
        Family::Nvidia => include_str!("families/nvidia.html"),
        Family::Amd => include_str!("families/amd.html"),
        Family::Agx => include_str!("families/agx.html"),
        Family::Itanium => include_str!("families/itanium.html"),
        Family::Plain => include_str!("families/plain.html"),
    };
    shelf.frame.page(
        shelf.title(),
        "../",
        html! {},
        html! { h1 { (shelf.title()) } (targets(shelf, "")) (PreEscaped(prose))
            @if shelf.has_semantics() { p { a href="semantics.html" { "The functions that the semantics call" } } }
        },
    )
}

pub fn target(shelf: &Shelf, position: usize) -> Markup {
    let catalog = &shelf.catalogs[position];
    let file = &shelf.target_files[catalog.target()];
    let link = |name: &str, file: &str| html! { a href={ "../mnemonics/" (shelf.mnemonic_files[name]) ".html?t=" (file) } { (name) } };
    const MAX_NAME_COLUMN: usize = 32;
    let widest = catalog.mnemonics.keys().map(String::len).max().unwrap_or(0);
    let content = html! {
        h1 data-target=(file) { (catalog.target()) }
        p { (catalog.chips()) }
        p.chips {
            @for other in shelf.catalogs.iter().filter(|other| other.target() != catalog.target()) { (shelf.target_link(other)) }
            a href={ (file) ".json" } { "JSON" }
        }
        @if let Some(previous) = shelf.catalogs[..position].last() {
            @for (change, has, names) in changes(previous, catalog) {
                @if !names.is_empty() {
                    details {
                        summary { (change) " since " (previous.target()) ": " (names.len()) }
                        p.chips { @for name in names { (link(name, &shelf.target_files[has.target()])) } }
                    }
                }
            }
        }
        p.faint { (catalog.mnemonics.len()) " mnemonics" }
        ul.mnemonics style={ "--name:" (widest.min(MAX_NAME_COLUMN)) "ch" } {
            @for (name, mnemonic) in &catalog.mnemonics {
                li {
                    (link(name, file))
                    @match &mnemonic.about {
                        Some(about) => span { (about) },
                        None => span.faint { "Meaning unknown." },
                    }
                }
            }
        }
    };
    shelf.page(catalog.target(), content)
}

/// The mnemonics that only one of two targets has, by what became of them, with the target that has them.
fn changes<'c>(
    old: &'c Catalog,
    new: &'c Catalog,
) -> [(&'static str, &'c Catalog, Vec<&'c String>); 3] {
    let only = |has: &'c Catalog, lacks: &'c Catalog| {
        has.mnemonics.keys().filter(|name| !lacks.mnemonics.contains_key(*name))
    };
    let successors: Vec<&str> = only(old, new).filter_map(|name| old.name_in(new, name)).collect();
    let (renamed, added) = only(new, old).partition(|name| successors.contains(&name.as_str()));
    let dropped = only(old, new).filter(|name| old.name_in(new, name).is_none());
    [("New", new, added), ("Renamed", new, renamed), ("Dropped", old, dropped.collect())]
}
