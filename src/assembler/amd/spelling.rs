//! What llvm-mc's parser forgives: commas left out or left over, lists of registers, and older modifiers.

use crate::assembler::cursor::split_word;
use crate::assembler::spelling::Number;

/// No instruction has more operands than this, dual ones aside.
const MOST_OPERANDS: usize = 8;

/// Splits at commas, and at blanks that are not inside an expression.
fn items(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, c) in text.char_indices() {
        depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
        let (before, after) = (text[start..at].trim(), text[at..].trim_start());
        let is_open = before.ends_with(|c| "+-*/%&^<>=!~:".contains(c))
            || before.starts_with(['|', '-']) && before.matches('|').count() == 1;
        // A sign that touches what follows starts an operand.
        let goes_on = after
            .starts_with(|c| "*/%&^<>=:[".contains(c) && (c != '[' || before.len() == 1))
            || after.starts_with(['+', '-', '|']) && after[1..].starts_with(' ');
        if depth == 0 && (c == ',' || c.is_ascii_whitespace() && !is_open && !goes_on) {
            items.push(before);
            start = at + 1;
        }
    }
    items.push(text[start..].trim());
    items.retain(|item| !item.is_empty());
    items
}

/// `[s0, s1]` as `s[0:1]`, and `[vcc_lo, vcc_hi]` as `vcc`.
fn register_run(item: &str, number: Number) -> Option<String> {
    let members: Vec<&str> =
        item.strip_prefix('[')?.strip_suffix(']')?.split(',').map(str::trim).collect();
    match members[..] {
        [only] => return Some(only.into()),
        [low, high]
            if low.ends_with("_lo") && low.strip_suffix("_lo") == high.strip_suffix("_hi") =>
        {
            return low.strip_suffix("_lo").map(String::from);
        }
        _ => {}
    }
    let register = |member: &str| {
        let (file, index) = member.split_at(member.find(|c: char| !c.is_ascii_alphabetic())?);
        let index = match index.strip_prefix('[') {
            Some(inside) => number(inside.strip_suffix(']')?)?,
            None => index.parse().ok()?,
        };
        Some((file.to_owned(), index))
    };
    let (file, first) = register(members[0])?;
    let last = first.checked_add(members.len() as i64 - 1)?;
    let is_run = members.iter().zip(first..=last).all(|(member, index)| {
        register(member).is_some_and(|found| found.0 == file && found.1 == index)
    });
    is_run.then(|| format!("{file}[{first}:{last}]"))
}

/// `dfmt:` and `nfmt:`, or `format:`, may stand before a buffer's last operand.
fn move_format(items: &mut Vec<String>) {
    let mut take = |name: &str| {
        let at = items.iter().position(|item| item.starts_with(name))?;
        Some(items.remove(at)[name.len()..].to_owned())
    };
    let format = match (take("dfmt:"), take("nfmt:")) {
        (None, None) => take("format:"),
        (data, number) => {
            let [data, number] = [data.unwrap_or("1".into()), number.unwrap_or("0".into())];
            Some(format!("({data})+16*({number})"))
        }
    };
    items.extend(format.map(|format| format!("format:{format}")));
}

pub fn alternatives(text: &str, number: Number) -> Vec<String> {
    if let Some((x, y)) = text.split_once("::").filter(|(_, y)| !y.contains("::")) {
        let [x, y] = [x, y].map(|half| alternatives(half.trim(), number).into_iter().next());
        return x.zip(y).map(|(x, y)| format!("{x} :: {y}")).into_iter().collect();
    }
    let (mnemonic, operands) = split_word(text);
    let plain = |item| register_run(item, number).unwrap_or_else(|| item.to_owned());
    let mut items: Vec<String> = items(operands).into_iter().map(plain).collect();
    move_format(&mut items);
    // A count that saturates is the count if it fits, and otherwise waits for nothing.
    if let Some(at) =
        items.iter().position(|item| item.contains("cnt_sat(")).filter(|_| items.len() < 6)
    {
        let count = items.remove(at).replacen("_sat", "", 1);
        let rest = items.join(" ").replace('&', " ");
        let both = [format!("{mnemonic} {count} {rest}"), format!("{mnemonic} {rest}")];
        return both.iter().flat_map(|text| alternatives(text, number)).collect();
    }
    // A bare word may be an operand or a modifier, so each boundary between the two is tried.
    let is_named = |item: &String| item[split_word(item).0.len()..].trim_start().starts_with(':');
    let most = items.iter().position(is_named).unwrap_or(items.len()).min(MOST_OPERANDS);
    let spell = |count: usize| {
        let line = format!("{mnemonic} {} {}", items[..count].join(", "), items[count..].join(" "));
        line.trim_end().to_owned()
    };
    // Without the comma before it, an item with a sign would join the last one in a sum.
    let is_signed = |item: &String| item.starts_with(['-', '+']);
    let least = items.iter().rposition(is_signed).map_or(most.min(1), |last| last + 1);
    let mut lines: Vec<String> = (least..=most).rev().map(spell).collect();
    // An export has no comma after its target.
    if !items.get(1).is_some_and(is_signed) {
        lines.extend(lines.clone().iter().map(|line| line.replacen(", ", " ", 1)));
    }
    lines
}
