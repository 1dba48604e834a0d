//! The declarations that explain instructions to people: names for operands, words on modifiers, and the like.
//!
//! The spec compiler checks each and keeps its tokens. The reference parses those again.

pub const KEYWORDS: [&str; 6] =
    ["operands", "parts", "modifier", "keywords", "renamed", "unwritten"];

/// Lists are separated by commas, and `*` in one of their members stands for any text.
pub enum Entry<'t> {
    Operands {
        mnemonics: &'t str,
        slots: Vec<Slot<'t>>,
    },
    /// Names for the registers and numbers in an operand of some shape.
    Parts {
        shapes: &'t str,
        names: Vec<&'t str>,
    },
    Modifier {
        mnemonics: &'t str,
        name: &'t str,
        words: &'t str,
        about: &'t str,
    },
    /// More words by which a search finds them.
    Keywords {
        mnemonics: &'t str,
        words: &'t str,
    },
    Renamed {
        old: &'t str,
        new: &'t str,
    },
    /// Spellings such as `LDG.256` that decode, but that no compiler is known to write.
    Unwritten {
        spellings: &'t str,
    },
}

/// `[=]NAME[?|...][:SHAPES] ["TEXT"]`
pub struct Slot<'t> {
    pub name: &'t str,
    pub is_written: bool,
    pub is_optional: bool,
    pub repeats: bool,
    pub shapes: &'t str,
    pub about: &'t str,
}

/// Fitting slots to operands tries every way, which takes too long past this many.
const MOST_SLOTS: usize = 16;

fn quoted(token: &str) -> Option<&str> {
    token.strip_prefix('"')?.strip_suffix('"')
}

impl<'t> Entry<'t> {
    /// The error says what was expected.
    pub fn parse(keyword: &str, tokens: &[&'t str]) -> Result<Entry<'t>, &'static str> {
        match (keyword, tokens) {
            ("operands", _) => {
                let usage = "expected `operands MNEMONICS` and 1 to 16 of `[=]NAME[?|...][:SHAPES] [\"TEXT\"]`";
                let (mnemonics, rest) = tokens.split_first().ok_or(usage)?;
                Ok(Entry::Operands { mnemonics, slots: slots(rest).ok_or(usage)? })
            }
            ("parts", [shapes, names @ ..]) if !names.is_empty() => {
                Ok(Entry::Parts { shapes, names: names.into() })
            }
            ("parts", _) => Err("expected `parts SHAPES NAME...`"),
            ("modifier", [mnemonics, name, words, about]) if let Some(about) = quoted(about) => {
                Ok(Entry::Modifier { mnemonics, name, words, about })
            }
            ("modifier", _) => Err("expected `modifier MNEMONICS NAME WORDS \"TEXT\"`"),
            ("keywords", [mnemonics, words]) if let Some(words) = quoted(words) => {
                Ok(Entry::Keywords { mnemonics, words })
            }
            ("keywords", _) => Err("expected `keywords MNEMONICS \"WORDS\"`"),
            ("renamed", [old, new]) => Ok(Entry::Renamed { old, new }),
            ("renamed", _) => Err("expected `renamed OLD NEW`"),
            (_, [spellings]) => Ok(Entry::Unwritten { spellings }),
            _ => Err("expected `unwritten MNEMONIC[.MODIFIER][,...]`"),
        }
    }
}

fn slots<'t>(tokens: &[&'t str]) -> Option<Vec<Slot<'t>>> {
    let mut slots: Vec<Slot> = Vec::new();
    for token in tokens {
        match quoted(token) {
            Some(about) => slots.last_mut().filter(|slot| slot.about.is_empty())?.about = about,
            None => slots.push(slot(token)?),
        }
    }
    (1..=MOST_SLOTS).contains(&slots.len()).then_some(slots)
}

fn slot(token: &str) -> Option<Slot<'_>> {
    let (head, shapes) = token.split_once(':').unwrap_or((token, "*"));
    let counted = head.strip_prefix('=').unwrap_or(head);
    let name = counted.strip_suffix('?').or(counted.strip_suffix("...")).unwrap_or(counted);
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '-');
    is_plain.then_some(Slot {
        name,
        is_written: counted != head,
        is_optional: name != counted,
        repeats: counted.ends_with("..."),
        shapes,
        about: "",
    })
}
