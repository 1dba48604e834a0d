//! What an item accepts, in words: `s<0..101>`, `vcc_lo`.

use rustc_hash::FxHashMap;

use super::text::Text;
use crate::spec::tables::{Format, Item, Kind, Rule, Syntax, Tables, Value, flag};
use crate::spec::{Cube, low_mask};

/// Fields up to this wide are searched for the values that their rules allow.
const SEARCHED_BITS: u8 = 12;

/// The ways to write each item. Finding them can take milliseconds, and a faulty macro asks again and again.
#[derive(Default)]
pub struct Spellings(FxHashMap<Item, Vec<String>>);

impl Spellings {
    pub fn of(&mut self, tables: &Tables, item: Item) -> &[String] {
        self.0.entry(item).or_insert_with(|| {
            let mut all = Vec::new();
            collect(tables, &item, &mut Vec::new(), &mut all);
            all
        })
    }
}

/// `rules` are those around the item, whose tests narrow it.
fn collect<'t>(tables: &Tables<'t>, item: &Item, rules: &mut Vec<&'t Rule>, all: &mut Vec<String>) {
    let node = match item.kind() {
        Kind::Choice { node } => node,
        Kind::Label { .. } => return all.push("<label>".into()),
        _ => return all.extend(spell(tables, item, rules)),
    };
    for rule in tables.node(node).rules.of(tables.rules) {
        if !rule.is(flag::PRINTED)
            || rule.is(flag::INVALID)
            || !allows(tables, rules, &tables.cube(rule.fixed))
        {
            continue;
        }
        rules.push(rule);
        match rule.items.of(tables.items) {
            [only] => collect(tables, only, rules, all),
            items => all.extend(
                items.iter().map(|item| spell(tables, item, rules)).collect::<Option<String>>(),
            ),
        }
        rules.pop();
    }
}

fn allows(tables: &Tables, rules: &[&Rule], cube: &Cube) -> bool {
    rules
        .iter()
        .all(|rule| tables.cube(rule.fixed).overlaps(cube) && tables.guards_allow(rule, cube))
}

/// One string for an item, or nothing if its rules leave it no value.
fn spell<'t>(tables: &Tables<'t>, item: &Item, rules: &mut Vec<&'t Rule>) -> Option<String> {
    match item.kind() {
        Kind::Text(text) => Some(tables.str(text).into()),
        Kind::Number { value, format } => range(tables, tables.value(value), format, rules),
        Kind::Any(members) => {
            members.of(tables.items).iter().map(|member| spell(tables, member, rules)).collect()
        }
        Kind::Choice { node } | Kind::Label { node, .. } => {
            let mut all = Vec::new();
            collect(tables, item, rules, &mut all);
            let optional = all.iter().any(String::is_empty);
            all.retain(|spelling| !spelling.is_empty());
            all.dedup();
            match (&all[..], tables.str(tables.node(node).name)) {
                ([], _) => optional.then(String::new),
                ([only], _) if !optional => Some(only.clone()),
                (_, name) if all.len() > 3 && !name.is_empty() => Some(format!("<{name}>")),
                _ => Some(format!(
                    "{{{}{}}}",
                    all.join("|"),
                    if optional && all.len() > 1 { "|" } else { "" }
                )),
            }
        }
    }
}

/// The numbers that a field can hold, as `<low..high>` with any step.
fn range(tables: &Tables, value: &Value, format: Format, rules: &[&Rule]) -> Option<String> {
    if format.float().is_some() && value.pieces.len > 0 {
        return Some("<float>".into());
    }
    let number = |raw: u64| tables.number_of(value, raw, 0);
    let width = u32::from(value.width);
    let (low, high, step) = if value.width <= SEARCHED_BITS {
        let allowed = |&number: &i64| {
            tables.place(value, number, 0).is_some_and(|cube| allows(tables, rules, &cube))
        };
        let mut numbers: Vec<i64> = (0..1 << width).map(number).filter(allowed).collect();
        numbers.sort_unstable();
        (
            *numbers.first()?,
            *numbers.last()?,
            numbers.windows(2).map(|pair| pair[1].abs_diff(pair[0])).min().unwrap_or(1),
        )
    } else {
        let unused = value.pieces.of(tables.pieces).first().map_or(0, |piece| piece.to);
        let (least, most) = if value.signed != 0 {
            (1 << (width - 1), low_mask(width - 1))
        } else {
            (0, low_mask(width))
        };
        let ends = [least, most >> unused << unused].map(number);
        let (low, high) = if value.scale < 0 { (ends[1], ends[0]) } else { (ends[0], ends[1]) };
        (low, high, value.scale.unsigned_abs() << unused)
    };
    let format = if format == Format::Hex64 && low < 0 { Format::Hex } else { format };
    let print = |number: i64| {
        let mut text = Text::default();
        format.print(number, value.width, Syntax::Exact, &mut text);
        text.as_str().to_owned()
    };
    let origin = if value.relative != 0 { "here + " } else { "" };
    Some(match step {
        _ if low == high && origin.is_empty() => print(low),
        0 | 1 => format!("<{origin}{}..{}>", print(low), print(high)),
        _ => format!("<{origin}{}..{} by {step}>", print(low), print(high)),
    })
}
