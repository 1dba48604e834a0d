//! A mnemonic's page.

use maud::{Markup, html};

use super::{Shelf, changes, form, grouped};
use crate::reference::catalog::{Catalog, Mnemonic};
use crate::reference::latency::{Cycles, Latency};

/// Longer semantics start folded, so that the forms are in view.
const MAX_OPEN_LINES: usize = 4;

/// The targets that have a mnemonic, oldest first.
type Versions<'a> = [(&'a Mnemonic, &'a Catalog)];

pub fn page(shelf: &Shelf, name: &str) -> Markup {
    let versions =
        shelf.catalogs.iter().filter_map(|catalog| Some((catalog.mnemonics.get(name)?, catalog)));
    let versions: &Versions = &Vec::from_iter(versions);
    let plain_name = versions[0].0.plain_name.as_str();
    let encodings =
        Vec::from_iter(shelf.encodings[plain_name].iter().filter(|&&other| other != name));
    let content = html! {
        h1 { (name) }
        @match versions.iter().find_map(|(mnemonic, _)| mnemonic.about.as_ref()) {
            Some(about) => p.lead { (about) },
            None => p.faint { "Meaning unknown." },
        }
        @if let Some(others) = shelf.other_names.get(plain_name) {
            p.names { "Other names: " @for other in others { (other_name(shelf, other, &name[plain_name.len()..])) " " } }
        }
        @if !encodings.is_empty() {
            p.names { "Other encodings: " @for other in encodings { (link(shelf, other)) " " } }
        }
        p {
            label hidden {
                "Target "
                select #target autocomplete="off" {
                    option value="" { "every target" }
                    @for (_, catalog) in versions {
                        option value=(shelf.target_files[catalog.target()]) {
                            (catalog.target()) @if !catalog.chips().is_empty() { " · " (catalog.chips()) }
                        }
                    }
                }
            }
        }
        (history(shelf, name))
        (latencies(shelf, versions))
        (semantics(shelf, versions))
        (forms(shelf, versions))
    };
    shelf.page(name, content)
}

fn link(shelf: &Shelf, name: &str) -> Markup {
    html! { a href={ (shelf.mnemonic_files[name]) ".html" } { code { (name) } } }
}

/// A link to its page with the same ending, or else with any. A name that no target prints has none.
fn other_name(shelf: &Shelf, plain_name: &str, ending: &str) -> Markup {
    let pages = shelf.encodings.get(plain_name);
    let page =
        pages.and_then(|pages| pages.get(&*format!("{plain_name}{ending}")).or(pages.first()));
    page.map_or_else(|| html! { code { (plain_name) } }, |name| link(shelf, name))
}

fn history(shelf: &Shelf, name: &str) -> Markup {
    let step = |old: &Catalog, new: &Catalog| {
        let (before, after) = (old.mnemonics.get(name), new.mnemonics.get(name));
        let successor = before.filter(|_| after.is_none()).and_then(|_| old.name_in(new, name));
        let gone = old.mnemonics.keys().filter(|_| before.is_none() && after.is_some());
        let mut gone = gone.filter(|gone| !new.mnemonics.contains_key(*gone));
        let predecessor = gone.find(|gone| old.name_in(new, gone) == Some(name));
        match (successor, predecessor, &changes::between(before, after)[..]) {
            (Some(other), ..) => Some(html! { "renamed to " (link(shelf, other)) }),
            (_, Some(other), _) => Some(html! { "renamed from " (link(shelf, other)) }),
            (.., []) => None,
            (.., changes) => Some(html! {
                @for (change, keys) in changes { div { (change) @if !keys.is_empty() { ": " code { (keys.join(", ")) } } } }
            }),
        }
    };
    let steps =
        shelf.catalogs.windows(2).filter_map(|pair| Some((pair, step(&pair[0], &pair[1])?)));
    let steps: Vec<_> = steps.collect();
    html! {
        @if !steps.is_empty() {
            details open[steps.len() <= 2] {
                summary { "What changed between targets" }
                table {
                    @for (pair, step) in &steps { tr { td { (pair[0].target()) " → " (pair[1].target()) } td { (step) } } }
                }
            }
        }
    }
}

fn target_names(catalogs: &[&Catalog]) -> String {
    catalogs.iter().map(|catalog| catalog.target()).collect::<Vec<_>>().join(", ")
}

fn latencies(shelf: &Shelf, versions: &Versions) -> Markup {
    let rows = versions
        .iter()
        .flat_map(|&(mnemonic, catalog)| mnemonic.latency.iter().map(move |own| (own, catalog)));
    let mut rows = grouped(rows);
    rows.sort_by_key(|(latency, _)| &latency.spelling);
    html! {
        @if !rows.is_empty() {
            details #latency open[rows.len() <= 2] {
                summary { "Latency" }
                table {
                    @for (latency, catalogs) in &rows {
                        tr data-t=(shelf.target_list(catalogs)) {
                            td { code { (latency.spelling) } }
                            td { (cycles(latency)) }
                            td.faint { (target_names(catalogs)) }
                        }
                    }
                }
            }
        }
    }
}

fn cycles(latency: &Latency) -> Markup {
    html! {
        @if latency.variable { "Variable: a reader waits for a barrier." }
        @for &Cycles { file, least, most, chained } in &latency.results {
            div {
                @match least {
                    None => { "At most " (most) }
                    Some(least) if least == most => (most),
                    Some(least) => { (least) " to " (most) }
                }
                " cycles until " code { (file) } " is read"
                @if least.is_some_and(|least| least < most) {
                    ", depending on the reader"
                    @if let Some(chained) = chained { "; " strong { (chained) } " for another of its kind" }
                }
                "."
            }
        }
    }
}

fn semantics(shelf: &Shelf, versions: &Versions) -> Markup {
    let all = grouped(
        versions.iter().filter_map(|&(mnemonic, catalog)| Some((mnemonic.does.as_ref()?, catalog))),
    );
    html! {
        @for (does, catalogs) in &all {
            details open[does.text.lines().count() <= MAX_OPEN_LINES] data-t=(shelf.target_list(catalogs)) {
                summary { "Semantics" @if catalogs.len() < versions.len() { " on " (target_names(catalogs)) } }
                pre.semantics { (shelf.functions.linked(&does.text, "../semantics.html")) }
                @if !does.captures.is_empty() {
                    p.faint {
                        "Here "
                        @for (index, (name, text)) in does.captures.iter().enumerate() {
                            @if index > 0 { ", " }
                            code { (name) } " is " code { "\"" (text) "\"" }
                        }
                        "."
                    }
                }
            }
        }
    }
}

fn forms(shelf: &Shelf, versions: &Versions) -> Markup {
    let forms = versions
        .iter()
        .flat_map(|&(mnemonic, catalog)| mnemonic.forms.iter().map(move |form| (form, catalog)));
    let mut forms = grouped(forms);
    // The generations of one form stand together.
    let keys: Vec<&str> = forms.iter().map(|(form, _)| form.key.as_str()).collect();
    forms.sort_by_cached_key(|(form, _)| keys.iter().position(|&key| key == form.key));
    let places: Vec<String> = (forms.iter())
        .map(|(form, catalogs)| format!("{}-{}", catalogs[0].target(), form.key))
        .collect();
    let ids = super::file_names(places.iter().map(String::as_str));
    html! {
        @for ((form, catalogs), place) in forms.iter().zip(&places) {
            @let links = html! { @for catalog in catalogs { (shelf.target_link(catalog)) } };
            (form::section(form, &ids[place.as_str()], &shelf.target_list(catalogs), links))
        }
    }
}
