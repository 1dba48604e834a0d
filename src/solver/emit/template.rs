//! Spells tokens and fields in the description language.

use super::library::{Library, Section};
use super::piece::Token;
use crate::solver::field::{Coding, Field};
use crate::solver::roles::Count;
use crate::solver::text::{Dialect, Kind};
use crate::solver::word::{self, Word, bit};

/// What one form knows of its opcode's fields.
pub struct Operands<'a> {
    pub dialect: Dialect,
    pub fields: &'a [Field],
    /// For each field, how many registers it spans, as a value of the language.
    pub counts: Vec<String>,
}

/// The parameters of a class: name and argument. Outside a class, values stand for themselves.
#[derive(Default)]
pub struct Scope {
    pub in_class: bool,
    pub parameters: Vec<(String, String)>,
}

impl Scope {
    /// What to write for `argument`: a parameter called something like `name`.
    pub fn bind(&mut self, name: &str, argument: String) -> String {
        if !self.in_class {
            return argument;
        }
        if let Some((name, _)) = self.parameters.iter().find(|(_, known)| *known == argument) {
            return name.clone();
        }
        let same = self
            .parameters
            .iter()
            .filter(|(other, _)| other.trim_end_matches(|c: char| c.is_ascii_digit()) == name)
            .count();
        let name = if same == 0 { name.to_owned() } else { format!("{name}{}", same + 1) };
        self.parameters.push((name.clone(), argument));
        name
    }
}

pub fn escape(text: &str) -> String {
    text.chars().flat_map(|c| ["{}|\"\\$".contains(c).then_some('\\'), Some(c)]).flatten().collect()
}

/// Runs of consecutive members as a list such as `1,4,8..11`.
pub fn ranges<'a, T: 'a>(
    runs: impl Iterator<Item = &'a [T]>,
    name: impl Fn(&T) -> String,
) -> String {
    let range = |run: &[T]| match run {
        [first, _, .., last] => format!("{}..{}", name(first), name(last)),
        _ => run.iter().map(&name).collect::<Vec<_>>().join(","),
    };
    runs.map(range).collect::<Vec<_>>().join(",")
}

/// A count as a value. A long list is given a name.
pub fn count(count: &Count, mnemonic: &str, library: &mut Library) -> String {
    if count.bits == 0 {
        return format!("#{}", count.values[0]);
    }
    let values: Vec<String> = count.values.iter().map(u32::to_string).collect();
    let pick = format!("pick({}, {})", word::spell(count.bits), values.join(", "));
    if values.len() <= 4 {
        pick
    } else {
        library.declare(Section::Counts, &format!("{mnemonic}_count"), format!(" = {pick}"))
    }
}

impl Operands<'_> {
    pub fn spell(&self, tokens: &[Token], scope: &mut Scope) -> String {
        let mut text = String::new();
        let mut rest = tokens;
        while let Some((token, after)) = rest.split_first() {
            rest = after;
            text += &match token {
                Token::Text(text) => escape(text),
                Token::Fixed(hole) => self.dialect.spell(*hole),
                Token::Field(field) => format!("{{{}}}", self.item(*field, scope)),
                Token::Reuse(index) => {
                    format!("{{Reuse {}}}", scope.bind("reuse", word::spell(bit(*index))))
                }
                Token::Open(role) => {
                    let (inner, after) = rest
                        .split_at(rest.iter().take_while(|&token| *token != Token::Close).count());
                    rest = after;
                    with_role(&self.spell(inner, scope), role)
                }
                Token::Close => String::new(),
            };
        }
        text
    }

    /// The name of the parameter that holds the bits under `mask`.
    pub fn bind_field(&self, mask: Word, scope: &mut Scope) -> String {
        let field = self.fields.iter().find(|field| field.mask == mask);
        let file = field.and_then(|field| field.kind.file());
        scope.bind(&file.map_or_else(|| "imm".to_owned(), str::to_lowercase), word::spell(mask))
    }

    /// A field's class or format, and its value.
    fn item(&self, place: usize, scope: &mut Scope) -> String {
        let field = &self.fields[place];
        let mut value = self.bits(field, scope);
        let lowest = field.runs[0].weight;
        if let Some(file) = field.kind.file() {
            if lowest > 0 {
                value += &format!("++0b{:01$}", 0, lowest as usize);
            }
            if let Coding::Plus(bias) = field.coding {
                value += &format!("+{bias}");
            }
            return match self.counts[place].as_str() {
                count if count == "#1" || !matches!(field.kind, Kind::R | Kind::UR) => {
                    format!("{file} {value}")
                }
                count if count.starts_with('#') => format!("{file}x {value}, {count}"),
                count => format!("{file}x {value}, {}", scope.bind("count", count.to_owned())),
            };
        }
        if field.coding == Coding::F32 && lowest == 16 {
            return format!("bf16 {value}");
        }
        // Flips cannot tell whether bit 63 is a sign. nvdisasm prints such numbers without one.
        if field.signed && field.span() < 64 {
            value = format!("signed({value})");
        }
        match lowest {
            0 => {}
            1..4 => value += &format!("*{}", 1 << lowest),
            _ => value += &format!("*{:#x}", 1u64 << lowest),
        }
        match field.coding {
            Coding::Plain if field.span() == 64 => format!("hex64 {value}"),
            Coding::Plain => format!("hex {value}"),
            Coding::Relative => format!("label pc+16+{value}"),
            Coding::Plus(bias) => format!("hex {value}+{bias}"),
            Coding::Negated => format!("hex #0-{value}"),
            Coding::F16 => format!("f16 {value}"),
            Coding::F32 => format!("f32 {value}"),
            Coding::F64 => format!("f64 {value}"),
        }
    }

    /// A field's bits by falling weight, with zeros in any gaps.
    fn bits(&self, field: &Field, scope: &mut Scope) -> String {
        let plain = field.runs.iter().all(|run| !run.inverted)
            && field.runs.windows(2).all(|pair| {
                pair[0].low < pair[1].low && pair[0].weight + pair[0].width == pair[1].weight
            });
        if plain {
            return self.bind_field(field.mask, scope);
        }
        let mut pieces = Vec::new();
        let mut weight = field.runs[0].weight;
        for run in &field.runs {
            if run.weight > weight {
                pieces.push(format!("0b{:01$}", 0, (run.weight - weight) as usize));
            }
            pieces.push(format!(
                "{}{}",
                if run.inverted { "~" } else { "" },
                self.bind_field(run.mask(), scope)
            ));
            weight = run.weight + run.width;
        }
        pieces.reverse();
        pieces.join("++")
    }
}

/// Gives a role to a template: to its item if it is a single class or number, or else to a group.
pub fn with_role(template: &str, role: &str) -> String {
    let inner = template.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    match inner.filter(|inner| {
        inner.starts_with(|c: char| c.is_ascii_alphabetic()) && !inner.contains('{')
    }) {
        Some(item) => format!("{{{item} {role}}}"),
        None => format!("{{\"{template}\" {role}}}"),
    }
}
