//! The mnemonics that one `does` is for, such as `v_add_{t:f16|f32}`.

use super::Name;

enum Part {
    Text(String),
    /// One of these texts, or without any, whatever stands there. It is kept under the name, if there is one.
    Choice(Option<Name>, Vec<String>),
}

pub struct Pattern(Vec<Part>);

/// Matching tries every way, which takes too long past this many choices.
const MOST_CHOICES: usize = 6;

impl Pattern {
    /// Nothing if its braces are wrong, or too many.
    pub fn parse(text: &str) -> Option<Pattern> {
        let mut pieces = text.split('{');
        let mut parts = vec![Part::Text(pieces.next()?.into())];
        for piece in pieces {
            let (inside, after) = piece.split_once('}')?;
            let (name, choices) = match inside.split_once(':') {
                Some((name, choices)) => (Some(name), choices.split('|').collect()),
                None if inside.contains('|') => (None, inside.split('|').collect()),
                None => (Some(inside), Vec::new()),
            };
            parts.push(Part::Choice(
                name.map(Into::into),
                choices.into_iter().map(Into::into).collect(),
            ));
            parts.push(Part::Text(after.into()));
        }
        (parts.len() <= 2 * MOST_CHOICES + 1).then_some(Pattern(parts))
    }

    /// The named choices, if the mnemonic fits.
    pub fn captures<'m>(&self, mnemonic: &'m str) -> Option<Vec<(&Name, &'m str)>> {
        captures(&self.0, mnemonic)
    }
}

fn captures<'p, 'm>(parts: &'p [Part], text: &'m str) -> Option<Vec<(&'p Name, &'m str)>> {
    match parts.split_first() {
        None => text.is_empty().then(Vec::new),
        Some((Part::Text(own), rest)) => captures(rest, text.strip_prefix(own.as_str())?),
        Some((Part::Choice(name, choices), rest)) => (0..=text.len()).find_map(|len| {
            let (taken, after) = text.split_at_checked(len)?;
            let fits = if choices.is_empty() {
                len > 0
            } else {
                choices.iter().any(|choice| choice == taken)
            };
            let mut found = fits.then(|| captures(rest, after))??;
            found.extend(name.as_ref().map(|name| (name, taken)));
            Some(found)
        }),
    }
}
