//! One form: its signature, example, diagram and fields.

use maud::{Markup, html};

use crate::reference::UNWRITTEN;
use crate::reference::markup::{Diagram, DrawnField, field_cell};
use crate::reference::model::{Field, Form, Piece, Purpose, Row, Shared, Span, Table};
use crate::spec::Word;

/// A longer table gets a page of its own, since the long ones are those that many forms share.
const MAX_INLINE_ROWS: usize = 16;

/// More spellings than this are folded away.
const MAX_OPEN_SPANS: usize = 12;

/// `id` is its place on the page, and `targets` are the file names of those that have it.
pub fn section(form: &Form, id: &str, targets: &str, target_links: Markup) -> Markup {
    let described =
        || form.fields.iter().enumerate().filter(|(_, field)| field.kind != Purpose::Control);
    html! {
        section id=(id) data-t=(targets) {
            h2 { (signature(form)) }
            p.chips {
                (target_links)
                a.key href={ "#" (id) } title="Link to this form" { (form.key) }
                @for (name, value) in &form.tags { span { (name) @if !value.is_empty() { ": " (value) } } }
            }
            @if form.unwritten { p.caution { (UNWRITTEN) } }
            pre {
                samp { (form.example.text) } "\n"
                small { (form.example.bytes) }
                @if form.example.wave64 { " (wave64)" }
            }
            (diagram(form).draw())
            table.fields {
                @if described().next().is_some() { tr { th { "Field" } th { "Bits" } th { "Use" } th { "Meaning and values" } } }
                @for (index, field) in described() {
                    tr class={ "f" (index) } tabindex="0" {
                        (field_cell(index, &field.label))
                        td { (field.bits) }
                        td { (usage(field)) }
                        td { @if !field.about.is_empty() { div { (field.about) } } (values(field)) }
                    }
                }
            }
            @if !form.constrained.is_empty() { p.faint { "Only some combinations of bits " (form.constrained) " are valid." } }
            @for implicit in &form.implicit { p.faint { "Also " (implicit.role) "s " code { (implicit.registers.join(", ")) } "." } }
        }
    }
}

/// Each operand has its name under it.
fn signature(form: &Form) -> Markup {
    let spell = |pieces: &[Piece]| {
        html! {
            @for piece in pieces {
                @match piece.field.filter(|_| !piece.text.is_empty()) {
                    Some(field) => b class={ "f" (field) } { (piece.text) },
                    None => (piece.text),
                }
            }
        }
    };
    // A comma goes with the operand before it, so that no line starts with one.
    let mut all: Vec<Piece> = Vec::new();
    for mut piece in form.signature.iter().cloned() {
        let before = all
            .last()
            .and_then(|last| last.operand)
            .filter(|&operand| Some(operand) != piece.operand);
        if before.is_some() && piece.text.starts_with(',') {
            all.push(Piece { text: piece.text.remove(0).into(), field: None, operand: before });
        }
        all.push(piece);
    }
    html! {
        @for pieces in all.chunk_by(|a, b| a.operand == b.operand) {
            @match pieces[0].operand {
                Some(operand) => span { (spell(pieces)) small { (form.operands[operand]) } },
                None => (spell(pieces)),
            }
        }
    }
}

fn diagram(form: &Form) -> Diagram<'_> {
    let fields = form.fields.iter().map(|field| DrawnField {
        label: &field.label,
        about: &field.about,
        bits: field.bits.0,
        is_control: field.kind == Purpose::Control,
    });
    Diagram {
        length: form.bits,
        fixed: form.fixed.mask,
        fields: fields.collect(),
        word: form.fixed.value,
        is_instance: false,
        wrong: Word::ZERO,
    }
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
        @if field.spans.len() > 1 { (spans(&field.spans)) }
        @if let Some(widths) = widths(field) { (inline_table(widths, field, "spans ")) }
    }
}

/// The counts of registers by bits, unless the spellings that give them are shown, which are easier to read.
fn widths(field: &Field) -> Option<&Shared> {
    field.values.widths.as_ref().filter(|_| field.spans.len() <= 1)
}

/// The tables that a form's section links to.
pub fn long_tables(form: &Form) -> impl Iterator<Item = &Shared> {
    let shown = form.fields.iter().flat_map(|field| field.values.table.iter().chain(widths(field)));
    shown.filter(|shared| shared.table.rows.len() > MAX_INLINE_ROWS)
}

fn spans(spans: &[Span]) -> Markup {
    let list = html! {
        ul.spans {
            @for Span { registers, modifiers } in spans {
                li {
                    (registers) @if *registers == 1 { " register with " } @else { " registers with " }
                    @for (index, text) in modifiers.iter().enumerate() {
                        @if index > 0 { ", " }
                        @if text.is_empty() { em { "none" } } @else { code { (text) } }
                    }
                }
            }
        }
    };
    match spans.iter().map(|span| span.modifiers.len()).sum::<usize>() {
        ..=MAX_OPEN_SPANS => list,
        _ => html! { details { summary { "How many registers each spelling takes" } (list) } },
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
