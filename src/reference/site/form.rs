//! One form: its signature, example, diagram and fields.

use maud::{Markup, html};

use crate::family::nvidia::CONTROL_FIELDS;
use crate::reference::diagram::{Owner, Segment, segments};
use crate::reference::model::{Field, Form, Purpose, Row, Shared, Table};
use crate::spec::Word;

/// A longer table gets a page of its own, since the long ones are those that many forms share.
pub const MAX_INLINE_ROWS: usize = 16;

pub fn section(form: &Form, targets: Markup) -> Markup {
    let described =
        || form.fields.iter().enumerate().filter(|(_, field)| field.kind != Purpose::Control);
    let bits: Vec<Word> = form.fields.iter().map(|field| field.bits.0).collect();
    html! {
        section {
            h2 {
                @for piece in &form.signature {
                    @match piece.field.filter(|_| !piece.text.is_empty()) {
                        Some(field) => b class={ "f" (field) } { (piece.text) },
                        None => (piece.text),
                    }
                }
            }
            p.chips {
                (targets)
                span title="lookup key" { (form.key) }
                @for (name, value) in &form.tags { span { (name) @if !value.is_empty() { ": " (value) } } }
            }
            pre {
                samp { (form.example.text) } "\n"
                small { (form.example.bytes) }
                @if form.example.wave64 { " (wave64)" }
            }
            div.bits aria-hidden="true" { @for segment in segments(form.bits, form.fixed.mask, &bits) { (diagram_box(form, &segment)) } }
            table {
                @if described().next().is_some() { tr { th { "Field" } th { "Bits" } th { "Use" } th { "Values" } } }
                @for (index, field) in described() {
                    tr class={ "f" (index) } tabindex="0" {
                        td { b { (field.name) } }
                        td { (field.bits) }
                        td { (usage(field)) }
                        td { (values(field)) }
                    }
                }
            }
            @if !form.constrained.is_empty() { p.faint { "Only some combinations of bits " (form.constrained) " are valid." } }
            @for implicit in &form.implicit { p.faint { "Also " (implicit.role) "s " code { (implicit.registers.join(", ")) } "." } }
        }
    }
}

fn diagram_box(form: &Form, segment: &Segment) -> Markup {
    let (class, label, title) = match &segment.owner {
        Owner::Fixed => {
            let digit = |bit| if form.fixed.value.bit(bit) { '1' } else { '0' };
            ("fixed".into(), (segment.low..=segment.high()).rev().map(digit).collect(), None)
        }
        Owner::Ignored => ("ignored".into(), String::new(), None),
        Owner::Fields(users) => {
            let field = &form.fields[users[0]];
            match CONTROL_FIELDS
                .iter()
                .find(|control| field.kind == Purpose::Control && control.name == field.name)
            {
                Some(control) => ("control".into(), field.name.clone(), Some(control.about)),
                None => {
                    let class = users[1..].iter().fold(format!("f{}", users[0]), |class, user| {
                        format!("{class} also-f{user}")
                    });
                    (class, field.name.clone(), None)
                }
            }
        }
    };
    let high = (segment.width > 1).then(|| segment.high());
    html! { i class=(class) style={ "--w:" (segment.width) } data-h=[high] data-l=(segment.low) title=[title] { u { (label) } } }
}

/// `write: 1 or 2 × R`.
fn usage(field: &Field) -> Markup {
    html! {
        @match field.role {
            "" => (field.kind.name()),
            "update" => "read and write",
            role => (role),
        }
        @for (index, registers) in field.values.registers.iter().enumerate() {
            @if index == 0 { ": " } @else { " or " }
            @match Vec::from_iter(&registers.counts)[..] {
                [only] => (only),
                [few, many] => { (few) " or " (many) }
                [least, .., most] => { (least) " to " (most) }
                [] => {}
            }
            "\u{a0}×\u{a0}" code { (registers.file) }
        }
    }
}

fn values(field: &Field) -> Markup {
    let values = &field.values;
    html! {
        @if let Some(range) = values.range {
            div {
                code { (range.spell(range.min)) } " to " code { (range.spell(range.max)) }
                @if range.step > 1 { ", scaled by " (range.step) }
                @if range.relative { ", from this instruction's address" }
            }
        }
        @if let Some(table) = &values.table { (inline_table(table, field, "")) }
        @if let Some(widths) = &values.widths { (inline_table(widths, field, "spans ")) }
    }
}

/// `verb` goes before each text.
fn inline_table(Shared { name, table }: &Shared, field: &Field, verb: &str) -> Markup {
    const PREVIEW_ROWS: usize = 3;
    let shown = if table.rows.len() > MAX_INLINE_ROWS { PREVIEW_ROWS } else { table.rows.len() };
    let numbered = !table.bits.0.is_zero();
    html! {
        div.values {
            @if numbered && table.bits != field.bits {
                small { @if table.bits.0.count() == 1 { "by bit " } @else { "by bits " } (table.bits) }
            }
            @for row in &table.rows[..shown] { code { @if numbered { small { (row_values(row)) } } (verb) (row_text(row)) } }
            @if shown < table.rows.len() { a href={ "../values/" (name) ".html" } { "all " (table.rows.len()) "…" } }
        }
    }
}

pub fn long_table(table: &Table) -> Markup {
    let numbered = !table.bits.0.is_zero();
    html! {
        h1 { "Values" @if numbered { " of bits " (table.bits) } }
        table {
            tr { @if numbered { th { "Value" } } th { "Text" } }
            @for row in &table.rows { tr { @if numbered { td { (row_values(row)) } } td { code { (row_text(row)) } } } }
        }
    }
}

fn row_values(row: &Row) -> String {
    let spell = |&[first, last, step]: &[u64; 3]| match step {
        _ if first == last => first.to_string(),
        1 => format!("{first}–{last}"),
        _ => format!("{first},{}…{last}", first + step),
    };
    row.values.iter().map(spell).collect::<Vec<_>>().join(",")
}

fn row_text(row: &Row) -> Markup {
    html! {
        @if row.text.is_empty() { em { "none" } } @else { (row.text) }
        @if let Some(last) = &row.last_text { " … " (last) }
    }
}
