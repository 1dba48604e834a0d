//! Splits an instruction's text into atoms (the guard, the mnemonic, each modifier, each operand)
//! and takes the numbers out of them, leaving holes that fields can explain.

/// Where an atom stands in the text, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Zone {
    Guard,
    Mnemonic,
    Modifier,
    Operand,
}

/// The kind of number in a hole: a register of some file, an integer or a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    R,
    UR,
    P,
    UP,
    B,
    Hex,
    Float,
}

/// Stands for a hole in an atom's text.
pub const HOLE: char = '\u{1}';

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hole {
    pub kind: Kind,
    /// A register's number, an integer in two's complement, or the bits of an `f64`.
    pub value: u64,
}

/// What differs between GPUs in how registers are spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// The number of `URZ`.
    pub uniform_zero: u64,
}

impl Kind {
    pub const REGISTERS: [Kind; 5] = [Kind::R, Kind::UR, Kind::P, Kind::UP, Kind::B];

    /// The register file's name, which is also the prefix of its registers.
    pub fn file(self) -> Option<&'static str> {
        Self::REGISTERS
            .iter()
            .position(|&kind| kind == self)
            .map(|index| ["R", "UR", "P", "UP", "B"][index])
    }
}

impl Dialect {
    /// Tells from printed instructions whether there are 64 uniform registers or 256.
    pub fn of<'a>(mut texts: impl Iterator<Item = &'a str>) -> Self {
        let number =
            |after: &str| after.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
        let wide =
            texts.any(|text| text.split("UR").skip(1).filter_map(number).any(|number| number > 63));
        Self { uniform_zero: if wide { 255 } else { 63 } }
    }

    /// The number and name of the register that reads as zero or true, if the file has one.
    pub fn constant(self, kind: Kind) -> Option<(u64, &'static str)> {
        match kind {
            Kind::R => Some((255, "RZ")),
            Kind::UR => Some((self.uniform_zero, "URZ")),
            Kind::P => Some((7, "PT")),
            Kind::UP => Some((7, "UPT")),
            _ => None,
        }
    }

    /// Calls `atom` with each atom of `text`, with [`HOLE`] in place of the numbers returned.
    pub fn split(self, text: &str, mut atom: impl FnMut(Zone, &str)) -> Vec<Hole> {
        let mut holes = Vec::new();
        let mut buffer = String::new();
        let mut rest = text.trim();
        if rest.starts_with('@') {
            let (guard, after) = rest.split_once(' ').unwrap_or((rest, ""));
            atom(Zone::Guard, self.punch(guard, &mut buffer, &mut holes));
            rest = after.trim_start();
        }
        let (mut head, operands) = rest.split_once(' ').unwrap_or((rest, ""));
        let mut zone = Zone::Mnemonic;
        while !head.is_empty() {
            let end =
                head.bytes().skip(1).position(|byte| byte == b'.').map_or(head.len(), |at| at + 1);
            atom(zone, &head[..end]);
            (zone, head) = (Zone::Modifier, &head[end..]);
        }
        for operand in operands.split(", ").map(str::trim).filter(|operand| !operand.is_empty()) {
            atom(Zone::Operand, self.punch(operand, &mut buffer, &mut holes));
        }
        holes
    }

    fn punch<'b>(self, mut text: &str, buffer: &'b mut String, holes: &mut Vec<Hole>) -> &'b str {
        buffer.clear();
        while let Some(first) = text.chars().next() {
            // Digits after a dot are a suffix (`.64`), and digits in braces a set (`{3,1}`).
            let may_be_number = !buffer.ends_with(['.', '{', ',']);
            let length = match self.number(text).filter(|_| may_be_number) {
                Some((hole, length)) => {
                    holes.push(hole);
                    buffer.push(HOLE);
                    length
                }
                None => {
                    let length = word_length(text).max(first.len_utf8());
                    if !(first == ' ' && buffer.ends_with(' ')) {
                        buffer.push_str(&text[..length]);
                    }
                    length
                }
            };
            text = &text[length..];
        }
        buffer
    }

    /// The number that `text` starts with, and its length.
    fn number(self, text: &str) -> Option<(Hole, usize)> {
        let negative = text.starts_with('-');
        let sign = usize::from(negative);
        let word = &text[sign..sign + word_length(&text[sign..])];
        if let Some(digits) = word.strip_prefix("0x") {
            let magnitude = u64::from_str_radix(digits, 16).ok()?;
            let value = if negative { magnitude.wrapping_neg() } else { magnitude };
            return Some((Hole { kind: Kind::Hex, value }, sign + word.len()));
        }
        if !negative && let Some(hole) = self.register(word) {
            return Some((hole, word.len()));
        }
        let (value, length) = float(text)?;
        Some((Hole { kind: Kind::Float, value }, length))
    }

    fn register(self, word: &str) -> Option<Hole> {
        Kind::REGISTERS.into_iter().find_map(|kind| {
            let number = word.strip_prefix(kind.file()?)?;
            let constant =
                self.constant(kind).filter(|&(_, name)| name == word).map(|(value, _)| value);
            Some(Hole { kind, value: constant.or_else(|| number.parse().ok())? })
        })
    }

    /// A register or integer as the oracle spells it.
    pub fn spell(self, hole: Hole) -> String {
        match (self.constant(hole.kind), hole.kind.file()) {
            (Some((number, name)), _) if number == hole.value => name.to_owned(),
            (_, Some(file)) => format!("{file}{}", hole.value),
            _ if hole.kind == Kind::Float => f64::from_bits(hole.value).to_string(),
            _ if (hole.value as i64) < 0 => format!("-{:#x}", hole.value.wrapping_neg()),
            _ => format!("{:#x}", hole.value),
        }
    }
}

pub fn word_length(text: &str) -> usize {
    text.bytes()
        .position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_')
        .unwrap_or(text.len())
}

/// Stands for every NaN of one sign, since nvdisasm 12 calls them all quiet.
pub const NAN: u64 = 0x7ff8 << 48;

/// The bits and length of the float that `text` starts with. The space that nvdisasm puts after
/// some floats belongs to them.
fn float(text: &str) -> Option<(u64, usize)> {
    let sign = u64::from(text.starts_with('-')) << 63;
    let start = usize::from(text.starts_with(['-', '+']));
    let unsigned = &text[start..];
    let named = [("INF", f64::INFINITY.to_bits()), ("QNAN", NAN), ("SNAN", NAN)];
    let (bits, length) = match named
        .into_iter()
        .find(|(name, _)| start == 1 && unsigned.starts_with(name))
    {
        Some((name, bits)) => (bits, name.len()),
        None if text.starts_with('+') => return None,
        None => {
            let digits =
                |from: usize| unsigned.bytes().skip(from).take_while(u8::is_ascii_digit).count();
            let mut length = Some(digits(0)).filter(|&count| count > 0)?;
            for separator in [".", "e+", "e-"] {
                if unsigned[length..].starts_with(separator) && digits(length + separator.len()) > 0
                {
                    length += separator.len() + digits(length + separator.len());
                }
            }
            if word_length(&unsigned[length..]) > 0 {
                return None;
            }
            (unsigned[..length].parse::<f64>().ok()?.to_bits(), length)
        }
    };
    let space = usize::from(unsigned[length..].starts_with(' '));
    Some((sign | bits, start + length + space))
}

/// How many times the oracle admits, in the text itself, that a value has no meaning.
pub fn blemishes(text: &str) -> usize {
    text.matches("INVALID").count() + text.matches("???").count()
}
