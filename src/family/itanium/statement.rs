//! Reads slots as they are printed, `[MII] (p06) add r1=r2,r3;;`, and encodes a line of them.

use std::borrow::Cow;

use super::slot::natural;
use super::{Encodings, Frame, Packer, Position, SlotEncoder, Templates, Unit};
use crate::codec::EncodeError;
use crate::family::data;
use crate::family::encoder::{Evaluate, ScopeAt, within};

/// An instruction with what the framing puts around it. Any of the three may be missing.
pub struct Statement<'t> {
    /// Starts a bundle.
    pub templates: Option<Templates>,
    pub instruction: &'t str,
    pub stop: bool,
}

impl<'t> Statement<'t> {
    pub fn parse(text: &'t str) -> Result<Statement<'t>, &'static str> {
        let text = text.trim_ascii();
        let (text, stop) = text.strip_suffix(";;").map_or((text, false), |text| (text, true));
        let Some((name, rest)) = text.strip_prefix('[').and_then(|text| text.split_once(']'))
        else {
            return Ok(Statement { templates: None, instruction: text.trim_ascii(), stop });
        };
        let templates = Templates::named(name.trim_ascii())
            .ok_or("the templates are MII, MLX, MMI, MFI, MMF, MIB, MBB, BBB, MMB and MFB")?;
        Ok(Statement { templates: Some(templates), instruction: rest.trim_ascii(), stop })
    }
}

/// Splits a line at the bars between slots. A bar before `@` joins two names of an `fclass` mask, and
/// one before a number is an operator.
pub fn slots_of(line: &str) -> impl Iterator<Item = &str> {
    let is_divider = |&at: &usize| {
        !line[at + 1..].trim_ascii_start().starts_with(|c: char| c == '@' || c.is_ascii_digit())
    };
    let ends = line.match_indices('|').map(|(at, _)| at).filter(is_divider).chain([line.len()]);
    ends.scan(0, |start, end| Some(&line[std::mem::replace(start, end + 1)..end]))
}

/// Respells what only the framing can read.
fn respell(text: &str) -> Result<Cow<'_, str>, &'static str> {
    if let Some((head, sizes)) = Frame::split_alloc(text) {
        let sizes: Option<Vec<u64>> = sizes.split(',').map(natural).collect();
        let sizes =
            sizes.and_then(|sizes| sizes.try_into().ok()).ok_or("expected four register counts")?;
        return Ok(format!("{head}{}", Frame::new(sizes)?.operands()).into());
    }
    Ok(without_names(text))
}

/// Turns objdump's `1a0 <name+0x10>` into `0x1a0`.
pub fn without_names(text: &str) -> Cow<'_, str> {
    let (mut respelled, mut rest) = (String::new(), text);
    while let Some((before, named)) = rest.split_once(" <")
        && !named.starts_with([' ', '<', '=', '>'])
        && let Some((_, after)) = named
            .split_once(">,")
            .or_else(|| named.rsplit_once('>').filter(|(_, end)| end.is_empty()))
    {
        let head = before.trim_end_matches(|c: char| c.is_ascii_hexdigit());
        let prefix = if head.ends_with("0x") { "" } else { "0x" };
        respelled.extend([
            head,
            prefix,
            &before[head.len()..],
            if after.is_empty() { "" } else { "," },
        ]);
        rest = after;
    }
    if respelled.is_empty() { text.into() } else { (respelled + rest).into() }
}

/// The bundles of one line. An instruction without a template goes wherever it fits.
struct Line<'e, 'p, 't> {
    encoder: SlotEncoder<'p, 't>,
    evaluate: Evaluate<'e>,
    out: &'e mut Vec<u8>,
    /// The address that `out` starts at.
    base: u64,
    packer: Packer,
    has_template: bool,
}

impl Line<'_, '_, '_> {
    fn address(&self) -> u64 {
        self.base.wrapping_add(self.out.len() as u64)
    }

    fn close(&mut self) {
        if !self.packer.is_empty() || self.has_template {
            self.out.extend(self.packer.finish(&mut self.encoder).to_bytes());
        }
        (self.packer, self.has_template) = (Packer::new(Templates::defined()), false);
    }

    fn add(&mut self, text: &str) -> Result<(), EncodeError> {
        let whole = |message: &str| EncodeError { message: message.into(), span: 0..text.len() };
        if text.trim_ascii_start().starts_with('.') {
            self.close();
            return data::encode(text, &ScopeAt(self.evaluate, self.address()), self.out)
                .unwrap_or_else(|| Err(whole("unknown directive")));
        }
        let Statement { templates, instruction, stop } = Statement::parse(text).map_err(whole)?;
        if let Some(templates) = templates {
            self.close();
            (self.packer, self.has_template) = (Packer::new(templates), true);
        }
        let respelled = respell(instruction).map_err(whole)?;
        self.place(&respelled).map_err(|error| match respelled {
            Cow::Borrowed(_) => within(text, instruction, error),
            Cow::Owned(_) => whole(&error.message),
        })?;
        if stop {
            self.packer.stop();
        }
        Ok(())
    }

    fn place(&mut self, text: &str) -> Result<(), EncodeError> {
        let address = self.address();
        let scope = &ScopeAt(self.evaluate, address);
        let in_next_slot = self.packer.next_unit().and_then(|unit| {
            Some(Encodings::only(unit, self.encoder.on(unit, text, address, scope)?))
        });
        if in_next_slot.is_some_and(|found| self.packer.place(&found, Position::Anywhere).is_some())
        {
            return Ok(());
        }
        let encodings = self.encoder.on_any(text, address, scope)?;
        // Some branches are legal only in the last slot, and none is wrong there.
        let is_branch = encodings.units().eq([Unit::B]) && !self.has_template;
        let position = if is_branch { Position::LastSlot } else { Position::Anywhere };
        if self.packer.place(&encodings, position).is_some() {
            return Ok(());
        }
        if self.has_template || self.packer.is_empty() {
            return Err(EncodeError {
                message: self.packer.refusal(&encodings, position),
                span: 0..text.len(),
            });
        }
        self.close();
        self.place(text)
    }
}

/// Appends the bundles of a line as `decode` prints it. `address` is that of the first.
pub fn encode_line(
    encoder: SlotEncoder,
    line: &str,
    address: u64,
    evaluate: Evaluate,
    out: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    let base = address.wrapping_sub(out.len() as u64);
    let mut bundles = Line {
        encoder,
        evaluate,
        out,
        base,
        packer: Packer::new(Templates::defined()),
        has_template: false,
    };
    let pieces = slots_of(line).flat_map(|text| text.split_inclusive(";;"));
    for text in pieces.filter(|text| !text.trim_ascii().is_empty()) {
        bundles.add(text).map_err(|error| within(line, text, error))?;
    }
    bundles.close();
    Ok(())
}
