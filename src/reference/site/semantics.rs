//! The text of the specs' semantics, in which each function's name leads to its definition.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::{Shelf, grouped};
use crate::family::Semantics;
use crate::reference::catalog::Catalog;
use crate::spec::semantics::{Item, Name, parse};

/// What the semantics of one family share.
pub struct Functions<'a> {
    /// Each text with the functions that it defines, and the targets that have it.
    texts: Vec<(&'a str, Vec<Name>, Vec<&'a Catalog>)>,
    names: BTreeSet<Name>,
}

impl<'a> Functions<'a> {
    pub fn of(catalogs: &'a [Catalog]) -> Self {
        let texts = catalogs.iter().flat_map(|catalog| {
            Semantics::shared_texts(&catalog.target).into_iter().map(move |text| (text, catalog))
        });
        let defined = |text| {
            let items = parse(text).into_iter().flatten();
            items
                .filter_map(|item| if let Item::Def(name, _) = item { Some(name) } else { None })
                .collect()
        };
        let texts: Vec<(_, Vec<Name>, _)> = grouped(texts)
            .into_iter()
            .map(|(text, catalogs)| (text, defined(text), catalogs))
            .collect();
        let names = texts.iter().flat_map(|(_, names, _)| names).cloned().collect();
        Functions { texts, names }
    }

    /// `page` leads to [`Functions::page`].
    pub fn linked(&self, text: &str, page: &str) -> Markup {
        let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let (mut start, mut is_quoted) = (0, false);
        let pieces = text.as_bytes().chunk_by(|a, b| is_name(a) == is_name(b)).map(|bytes| {
            let (before, piece) = (&text[..start], &text[start..start + bytes.len()]);
            start += bytes.len();
            is_quoted ^= piece.matches('"').count() % 2 == 1;
            let is_own = before.ends_with(['.', '{', '|', ':']) || before.ends_with("def ");
            (piece, !is_quoted && !is_own && self.names.contains(piece))
        });
        html! {
            @for (piece, is_function) in pieces {
                @if is_function { a href={ (page) "#" (piece) } { (piece) } } @else { (piece) }
            }
        }
    }

    pub fn page(&self, shelf: &Shelf) -> Markup {
        let mut placed = BTreeSet::new();
        let content = html! {
            h1 { "Functions of the semantics" }
            p { "An instruction's semantics call these, and a few that the emulator has built in. The last block is common to all families." }
            @for (text, names, catalogs) in &self.texts {
                @for name in names.iter().filter(|&name| placed.insert(name)) { span id=(name) {} }
                pre.semantics {
                    @if catalogs.len() < shelf.catalogs.len() {
                        small { "on" @for catalog in catalogs { " " (catalog.target()) } } "\n"
                    }
                    (self.linked(text, ""))
                }
            }
        };
        let family = html! { a href="index.html" { (shelf.title()) } };
        shelf.frame.page(&format!("Semantics · {}", shelf.title()), "../", family, content)
    }
}
