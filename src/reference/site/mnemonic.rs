//! A mnemonic's page.

use maud::{Markup, html};
use rustc_hash::FxHashMap;

use super::{Shelf, form};
use crate::reference::changes;
use crate::reference::model::Form;

pub fn page(shelf: &Shelf, name: &str) -> Markup {
    let versions: Vec<_> = shelf
        .catalogs
        .iter()
        .map(|catalog| (catalog.target(), catalog.mnemonics.get(name)))
        .collect();
    let present = || versions.iter().filter_map(|&(target, mnemonic)| Some((target, mnemonic?)));

    let mut forms: Vec<(&Form, Vec<&str>)> = Vec::new();
    let mut positions: FxHashMap<&Form, usize> = FxHashMap::default();
    for (target, mnemonic) in present() {
        for form in &mnemonic.forms {
            let position = *positions.entry(form).or_insert(forms.len());
            match forms.get_mut(position) {
                Some((_, targets)) => targets.push(target),
                None => forms.push((form, vec![target])),
            }
        }
    }
    // The generations of one form stand together.
    let keys: Vec<&str> = forms.iter().map(|(form, _)| form.key.as_str()).collect();
    forms.sort_by_cached_key(|(form, _)| keys.iter().position(|&key| key == form.key));

    let history = versions
        .windows(2)
        .map(|pair| (pair[0].0, pair[1].0, changes::between(pair[0].1, pair[1].1)));
    let history: Vec<_> = history.filter(|(.., changes)| !changes.is_empty()).collect();
    let content = html! {
        h1 { (name) }
        @match present().find_map(|(_, mnemonic)| mnemonic.about.as_ref()) {
            Some(about) => p { (about) },
            None => p.faint { "Meaning unknown." },
        }
        @if !history.is_empty() {
            details open[history.len() <= 2] {
                summary { "What changed between targets" }
                table {
                    @for (old, new, changes) in &history {
                        tr {
                            td { (old) " → " (new) }
                            td { @for (change, keys) in changes { div { (change) @if !keys.is_empty() { ": " code { (keys.join(", ")) } } } } }
                        }
                    }
                }
            }
        }
        @if present().count() > 1 {
            p {
                label hidden {
                    "Show the forms of "
                    select #target {
                        option { "every target" }
                        @for (target, _) in present() { option value=(shelf.target_files[target]) { (target) } }
                    }
                }
            }
        }
        @for (form, targets) in &forms { (form::section(form, html! { @for target in targets { (shelf.target_link(target)) } })) }
    };
    shelf.page(name, content)
}
