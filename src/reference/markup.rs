//! Bit diagrams in HTML: of a form for the site, and of one instruction for the playground.

use maud::{Markup, html};

use super::diagram::{Owner, Segment, key_of, segments};
use crate::spec::Word;

/// How many letters fit in the width of one bit, in a wide diagram and in a narrow one. See `.bits` in style.css.
const LETTERS_PER_BIT: [f32; 2] = [3.2, 1.79];

pub struct DrawnField<'a> {
    pub label: &'a str,
    pub about: &'a str,
    pub bits: Word,
    pub is_control: bool,
}

pub struct Diagram<'a> {
    pub length: u32,
    pub fixed: Word,
    pub fields: Vec<DrawnField<'a>>,
    pub word: Word,
    /// Whether all of `word` is shown, and not only its fixed bits.
    pub is_instance: bool,
    pub wrong: Word,
}

impl Diagram<'_> {
    pub fn draw(&self) -> Markup {
        let bits: Vec<Word> = self.fields.iter().map(|field| field.bits).collect();
        html! {
            div.bits.instance[self.is_instance] aria-hidden="true" { @for segment in segments(self.length, self.fixed, &bits) { (self.segment(&segment)) } }
        }
    }

    /// A label that its box would cut off gives way to the field's letter.
    fn segment(&self, segment: &Segment) -> Markup {
        let (mut class, user) = match &segment.owner {
            Owner::Fixed => ("fixed".to_owned(), None),
            Owner::Ignored => ("ignored".into(), None),
            Owner::Fields(users) => {
                let others = users[1..].iter().map(|user| format!(" also-f{user}"));
                let control = self.fields[users[0]].is_control.then(|| " control".into());
                (
                    format!("f{}", users[0]) + &others.chain(control).collect::<String>(),
                    Some(users[0]),
                )
            }
        };
        let bits = || (segment.low..=segment.high()).rev();
        if bits().any(|bit| self.wrong.bit(bit)) {
            class += " wrong";
        }
        let field = user.map(|user| &self.fields[user]);
        let fits = LETTERS_PER_BIT.map(|letters| {
            field.is_some_and(|field| {
                field.label.chars().count() as f32 + 0.3 <= letters * segment.width as f32
            })
        });
        let title = field.map(|field| if field.is_control { field.about } else { field.label });
        html! {
            i class=(class) style={ "--w:" (segment.width) } data-h=[(segment.width > 1).then(|| segment.high())] data-l=(segment.low) title=[title] {
                @if self.is_instance || segment.owner == Owner::Fixed {
                    s { @for bit in bits() { (u8::from(self.word.bit(bit))) } }
                }
                @if let Some((user, field)) = user.zip(field) {
                    @match fits {
                        [_, true] => u { (field.label) },
                        [true, _] => { u.wide { (field.label) } u.narrow { (key_of(user)) } }
                        _ => u { (key_of(user)) },
                    }
                }
            }
        }
    }
}

/// The cell that starts a field's row: its letter in the diagram, and its label.
pub fn field_cell(index: usize, label: &str) -> Markup {
    html! { td { kbd { (key_of(index)) } b { (label) } } }
}

#[cfg(feature = "playground")]
impl super::reading::Reading {
    pub fn markup(&self) -> Markup {
        html! {
            section {
                h2 { (self.text) }
                @for remark in &self.remarks { p { (remark) } }
                @if let Some(hex) = &self.hex { p.faint { code { (hex) } } }
                @if let Some(drawing) = &self.drawing {
                    @let fields = drawing.fields.iter().map(|field| DrawnField {
                        label: &field.name.label,
                        about: &field.name.about,
                        bits: field.bits,
                        is_control: field.is_control,
                    });
                    (Diagram {
                        length: drawing.length,
                        fixed: drawing.fixed,
                        fields: fields.collect(),
                        word: drawing.word,
                        is_instance: true,
                        wrong: drawing.wrong,
                    }.draw())
                    table.fields {
                        tr { th { "Field" } th { "Bits" } th { "Here" } th { "Meaning" } }
                        @for (index, field) in drawing.fields.iter().enumerate() {
                            tr class={ "f" (index) @if field.is_control { " control" } } tabindex="0" {
                                (field_cell(index, &field.name.label))
                                td { (super::bits::Bits(field.bits)) }
                                td { code { (field.meaning) } }
                                td { (field.name.about) }
                            }
                        }
                    }
                }
                @for (heading, registers) in &self.registers { p.faint { "It " (heading) " " code { (registers) } "." } }
            }
        }
    }
}
