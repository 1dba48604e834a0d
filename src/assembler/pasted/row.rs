//! The columns that listings put around an instruction, and the lines that they put around the code.
//!
//! | Tool | Line |
//! |---|---|
//! | objdump, applegpu | `1a0: BYTES text` |
//! | gdb | `=> 0x7fff01a0 <+16>: BYTES text` |
//! | cuobjdump, nvdisasm | `/*01a0*/ text ; /* 0xWORD */`, and the other word on the next line |
//! | llvm-objdump | `text // 0000000001A0: WORDS` |
//! | ours | `text // 0x01a0: BYTES` |

use crate::codec::mnemonic_span;
use crate::family::itanium::{BUNDLE_LEN, slot_start};
use crate::family::{Family, Target, hex};

/// How many lines after a bundle's first are searched for its other slots.
const BUNDLE_LINES: usize = 8;

/// A statement with what a listing says beside it.
#[derive(Default)]
pub struct Row<'t> {
    pub address: Option<u64>,
    /// How far into its function it is, which gdb gives.
    pub offset: Option<u64>,
    /// Its own, and on an Itanium bundle's first slot all the bundle's. They may be cut short.
    pub bytes: Vec<u8>,
    pub text: &'t str,
    /// Whether it is from our own listing.
    pub is_ours: bool,
}

/// Splits off a hexadecimal number, and gives its count of digits too.
fn split_hex(text: &str) -> Option<(u64, usize, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_hexdigit).count());
    Some((u64::from_str_radix(digits, 16).ok()?, digits.len(), rest))
}

fn without_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// Splits off the groups of hexadecimal digits that `text` starts with.
fn split_groups<'t>(text: &'t str, target: &Target) -> (&'t str, &'t str) {
    let mut rest = text.trim_ascii_start();
    loop {
        let word = rest.split_ascii_whitespace().next().unwrap_or("");
        let after = rest[word.len()..].trim_ascii_start();
        let next = after.split_ascii_whitespace().next().unwrap_or("");
        // A few mnemonics are hex too: `fadd32`, and Itanium's `fc`, which only its operand tells from a byte.
        let is_mnemonic = target.tables().mnemonic(word.as_bytes()).is_some()
            && (word.len() > 2 || !is_group(next) && !is_text_column(after, target));
        if !is_group(word) || is_mnemonic {
            return (&text[..text.len() - rest.len()], rest);
        }
        rest = after;
    }
}

fn is_group(word: &str) -> bool {
    let digits = without_prefix(word).unwrap_or(word);
    !digits.is_empty()
        && digits.len().is_multiple_of(2)
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether this is what a listing may have after the bytes.
pub fn is_text_column(text: &str, target: &Target) -> bool {
    let text = text.as_bytes();
    matches!(text, [] | [b'[' | b'<' | b'.' | b'(', ..])
        || text.starts_with(b"data8")
        || target.tables().mnemonic(&text[mnemonic_span(text)]).is_some()
}

/// `are_words` says that groups of eight digits are little-endian, even where that cannot be seen.
fn bytes_of(groups: &str, are_words: bool, family: Family) -> Vec<u8> {
    let groups = if are_words { groups.replace(' ', " 0x") } else { groups.to_owned() };
    hex::parse(&groups, family).unwrap_or_default()
}

impl<'t> Row<'t> {
    /// `before` is the line up to the statement, and `after` all that follows the statement. `previous` is
    /// the address of the row before.
    pub fn read(
        [before, text, after]: [&'t str; 3],
        previous: Option<u64>,
        target: &Target,
    ) -> Option<Row<'t>> {
        let before = before.trim_start_matches('\u{feff}').trim_ascii();
        if target.framing().has_control
            && let Some(row) = Row::between_comments(before, text, after)
        {
            return Some(row);
        }
        let line_end = after.lines().next().unwrap_or("");
        let Some(mut row) = Row::after_columns(text, previous, target) else {
            return Row::before_comment(text, line_end, target).filter(|_| before.is_empty());
        };
        if target.framing().has_bundles {
            row.gather_bundle(after, target);
        }
        Some(row)
    }

    fn between_comments(before: &str, text: &'t str, after: &str) -> Option<Row<'t>> {
        let address = before.strip_prefix("/*").and_then(split_hex);
        let address = address.filter(|&(_, digits, rest)| digits >= 4 && rest == "*/");
        let mut row = Row { address: address.map(|found| found.0), text, ..Row::default() };
        let line = after.lines().next().unwrap_or("");
        let mut rest = line.split("//").next()?.find("/*").map_or("", |at| &after[at..]);
        while row.bytes.len() < 16
            && let Some(comment) = rest.trim_ascii_start().strip_prefix("/*")
            && let Some((word, 16, end)) =
                without_prefix(comment.trim_ascii_start()).and_then(split_hex)
            && let Some(next) = end.trim_ascii_start().strip_prefix("*/")
        {
            row.bytes.extend(word.to_le_bytes());
            rest = next;
        }
        (row.address.is_some() || !row.bytes.is_empty()).then_some(row)
    }

    fn after_columns(text: &'t str, previous: Option<u64>, target: &Target) -> Option<Row<'t>> {
        let text = text.strip_prefix("=>").unwrap_or(text).trim_ascii_start();
        let prefixed = without_prefix(text);
        let (address, _, rest) = split_hex(prefixed.unwrap_or(text))?;
        let (name, rest) = match rest.trim_ascii_start().strip_prefix('<') {
            Some(named) => named.split_once(">:").map(|(name, rest)| (Some(name), rest))?,
            None => (None, rest.strip_prefix(':')?),
        };
        let ((groups, text), family) = (split_groups(rest, target), target.family());
        let are_words = name.is_some() && groups.split_ascii_whitespace().all(|g| g.len() == 8);
        let groups = groups.replace('\t', " ");
        let bytes =
            bytes_of(groups.trim_ascii_end(), are_words && family.framing().shows_words, family);
        // With neither bytes nor `0x`, it is a label such as `1:`, unless it is a slot of a bundle.
        let is_slot = family.framing().has_bundles
            && (text.starts_with('[') && !text.contains(":]") && address % BUNDLE_LEN as u64 == 0
                || previous.is_some_and(|at| address.wrapping_sub(at) == slot_start(1) as u64));
        let offset = name.map(|name| name.rsplit_once('+').and_then(|(_, n)| n.parse().ok()));
        let row = Row {
            address: Some(address),
            offset: offset.map(|offset| offset.unwrap_or(0)),
            // gdb names a branch's target in a comment.
            text: text.split(" # ").next()?.trim_ascii_end(),
            bytes,
            is_ours: false,
        };
        (prefixed.is_some() || !row.bytes.is_empty() || is_slot).then_some(row)
    }

    fn before_comment(text: &'t str, line_end: &str, target: &Target) -> Option<Row<'t>> {
        let comment = line_end.split_once("//")?.1.trim_ascii();
        let (prefixed, family) = (without_prefix(comment), target.family());
        let (address, digits, rest) = split_hex(prefixed.unwrap_or(comment))?;
        let is_ours = prefixed.is_some();
        let groups =
            rest.strip_prefix(':').map(|rest| split_groups(rest, target).0.trim_ascii_end());
        let bytes = groups.map(|groups| bytes_of(groups, !is_ours, family));
        let is_row = match &bytes {
            Some(bytes) if is_ours => !bytes.is_empty(),
            Some(_) => family.framing().shows_words && digits >= 12,
            None => is_ours && family.framing().has_bundles && matches!(address % 16, 6 | 12),
        };
        let bytes = bytes.unwrap_or_default();
        is_row.then_some(Row { address: Some(address), offset: None, bytes, text, is_ours })
    }

    /// objdump spreads a bundle's bytes over three lines.
    fn gather_bundle(&mut self, after: &str, target: &Target) {
        let Some(start) = self.address.filter(|at| at % BUNDLE_LEN as u64 == 0) else { return };
        let lines = after.lines().skip(1).take(BUNDLE_LINES);
        for next in lines.filter_map(|line| Row::after_columns(line.trim_ascii(), None, target)) {
            let wanted = start.wrapping_add(self.bytes.len() as u64);
            if self.bytes.len() < BUNDLE_LEN && next.address == Some(wanted) {
                self.bytes.extend(next.bytes);
            }
        }
    }
}

/// The name in a listing's heading: `0000000000001a00 <name>:`, or `Function : name`.
pub fn heading_name(text: &str) -> Option<&str> {
    let objdump = || split_hex(text)?.2.strip_prefix(" <")?.strip_suffix(">:");
    text.strip_prefix("Function : ").filter(|name| !name.contains(' ')).or_else(objdump)
}

/// Whether this is one of the lines that a tool writes around the code.
pub fn is_banner(text: &str) -> bool {
    const STARTS: [&str; 6] = [
        "Disassembly of section ",
        "code for sm_",
        "Fatbin ",
        "========",
        "Dump of assembler code",
        "End of assembler dump",
    ];
    const FATBIN_FIELDS: [&str; 8] = [
        "arch",
        "code version",
        "producer",
        "host",
        "compile_size",
        "identifier",
        "ptxasOptions",
        "compressed",
    ];
    STARTS.iter().any(|start| text.starts_with(start))
        || FATBIN_FIELDS.contains(&text.split(" =").next().unwrap_or(text))
        || text.ends_with(" shader:")
        || text
            .split_once(':')
            .is_some_and(|(_, rest)| rest.trim_start().starts_with("file format "))
}

pub const ELLIPSIS: &str = "...";
pub const ZEROS_LEFT_OUT: &str =
    "objdump writes `...` for zeros that it leaves out; list the code again with `-z`";
pub const TEXT_LEFT_OUT: &str =
    "this line has bytes but no instruction; write the instruction, or delete the line";
