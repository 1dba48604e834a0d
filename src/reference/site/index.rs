//! The pages that lead to the mnemonics: the home page, and one for each family and target.

use maud::{Markup, PreEscaped, html};

use super::{Shelf, page};
use crate::family::Family;

pub fn home(shelves: &[Shelf]) -> Markup {
    let content = html! {
        h1 { "Instruction set reference" }
        p { "Every form of every instruction, made from the same descriptions that isaloom disassembles and assembles with." }
        @for shelf in shelves {
            h2 { a href={ (shelf.family.name()) "/index.html" } { (shelf.title()) } }
            (targets(shelf, &format!("{}/", shelf.family.name())))
        }
        h2 { "Reading a form" }
        p {
            "In a signature, " code { "{a|b}" } " is one of two texts, " code { "{a}" } " may be left out, "
            code { "I" } " is an integer, " code { "FI" } " a float and " code { "LABEL" } " a code address. Any other name stands for "
            "the values listed under the diagram. A diagram has bit 0, the lowest bit of the first byte, at its top right. Grey bits are "
            "fixed, and hatched ones are ignored. Point at a field, or tab to it, to light its bits."
        }
    };
    page("isaloom reference", "", html! {}, content)
}

/// `folder` leads from the page to the family's folder.
fn targets(shelf: &Shelf, folder: &str) -> Markup {
    html! {
        table {
            tr { th { "Target" } th { "Mnemonics" } th { "Forms" } th { "Data" } }
            @for catalog in shelf.catalogs {
                @let path = format!("{folder}targets/{}", shelf.target_files[catalog.target()]);
                tr {
                    td { a href={ (path) ".html" } { (catalog.target()) } }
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
    page(
        shelf.title(),
        "../",
        html! {},
        html! { h1 { (shelf.title()) } (targets(shelf, "")) (PreEscaped(prose)) },
    )
}

pub fn target(shelf: &Shelf, position: usize) -> Markup {
    let catalog = &shelf.catalogs[position];
    let file = &shelf.target_files[catalog.target()];
    let link = |name: &str, file: &str| html! { a href={ "../mnemonics/" (shelf.mnemonic_files[name]) ".html?t=" (file) } { (name) } };
    const MAX_NAME_COLUMN: usize = 32;
    let widest = catalog.mnemonics.keys().map(String::len).max().unwrap_or(0);
    let content = html! {
        h1 { (catalog.target()) }
        p.chips {
            @for other in shelf.catalogs.iter().filter(|other| other.target != catalog.target) { (shelf.target_link(other.target())) }
            a href={ (file) ".json" } { "JSON" }
        }
        @if let Some(previous) = shelf.catalogs[..position].last() {
            @for (change, has, lacks) in [("New", catalog, previous), ("Dropped", previous, catalog)] {
                @let names: Vec<_> = has.mnemonics.keys().filter(|name| !lacks.mnemonics.contains_key(*name)).collect();
                @if !names.is_empty() {
                    details {
                        summary { (change) " since " (previous.target()) ": " (names.len()) }
                        p.chips { @for name in names { (link(name, &shelf.target_files[has.target()])) } }
                    }
                }
            }
        }
        input #search type="search" hidden placeholder="Search mnemonics and descriptions" aria-label="Search" autocomplete="off" autocapitalize="off" spellcheck="false";
        p #count .faint aria-live="polite" { (catalog.mnemonics.len()) " mnemonics" }
        ul #mnemonics style={ "--name:" (widest.min(MAX_NAME_COLUMN)) "ch" } {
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
