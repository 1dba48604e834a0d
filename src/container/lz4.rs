//! An LZ4 block compressor that finds the cheapest parse.
//!
//! lz4_flex only compresses fast, which leaves a cubin larger than the one that it must replace.

const SHORTEST_MATCH: usize = 4;
const WINDOW: usize = 65535;
/// The format wants the last bytes as literals, and no match to start shortly before them.
const FINAL_LITERALS: usize = 5;
const NO_MATCH_ZONE: usize = 12;
/// A match this long is taken as it is, which keeps runs of equal bytes from taking quadratic time.
const LONG_MATCH: usize = 256;
const CANDIDATES: usize = 128;

#[derive(Clone, Copy, Default)]
struct Match {
    length: u32,
    distance: u16,
}

/// The longest match at each position.
fn longest_matches(bytes: &[u8]) -> Vec<Match> {
    const NONE: u32 = u32::MAX;
    let mut matches = vec![Match::default(); bytes.len()];
    let mut latest = vec![NONE; 1 << 16];
    let mut previous = vec![NONE; WINDOW + 1];
    for at in 0..bytes.len().saturating_sub(NO_MATCH_ZONE) {
        let word = u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]);
        let mut candidate = std::mem::replace(
            &mut latest[(word.wrapping_mul(0x9e37_79b1) >> 16) as usize],
            at as u32,
        );
        previous[at & WINDOW] = candidate;
        if at > 0 && matches[at - 1].length as usize > LONG_MATCH {
            matches[at] = Match { length: matches[at - 1].length - 1, ..matches[at - 1] };
            continue;
        }
        let ahead = &bytes[at..bytes.len() - FINAL_LITERALS];
        for _ in 0..CANDIDATES {
            let (from, best) = (candidate as usize, matches[at].length as usize);
            if candidate == NONE || at - from > WINDOW || best == ahead.len() || best > LONG_MATCH {
                break;
            }
            if bytes[from + best] == ahead[best] {
                let length = ahead.iter().zip(&bytes[from..]).take_while(|(a, b)| a == b).count();
                if length > best {
                    matches[at] = Match { length: length as u32, distance: (at - from) as u16 };
                }
            }
            candidate = previous[from & WINDOW];
        }
    }
    matches
}

/// The bytes that a length takes beyond its four bits in the token.
fn extension_size(length: usize) -> usize {
    if length < 15 { 0 } else { 1 + (length - 15) / 255 }
}

fn push_extension(out: &mut Vec<u8>, length: usize) {
    if let Some(rest) = length.checked_sub(15) {
        out.extend(std::iter::repeat_n(255, rest / 255));
        out.push((rest % 255) as u8);
    }
}

/// `bytes` must be shorter than 4 GiB.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut matches = longest_matches(bytes);
    // From the back, cut each match to the length that makes the rest cheapest, or to nothing.
    let mut cost = vec![0; bytes.len() + 1];
    let mut literals = 0;
    for at in (0..bytes.len()).rev() {
        let as_literal = cost[at + 1] + 1 + extension_size(literals + 1) - extension_size(literals);
        let longest = matches[at].length as usize;
        let lengths =
            if longest > LONG_MATCH { longest..=longest } else { SHORTEST_MATCH..=longest };
        let price = |length: usize| {
            (cost[at + length] + 3 + extension_size(length - SHORTEST_MATCH), length)
        };
        let cheapest = lengths.map(price).min().filter(|&(price, _)| price <= as_literal);
        let (price, length) = cheapest.unwrap_or((as_literal, 0));
        (cost[at], matches[at].length) = (price, length as u32);
        literals = if length == 0 { literals + 1 } else { 0 };
    }

    let mut out = Vec::new();
    let mut at = 0;
    loop {
        let literals = matches[at..].iter().take_while(|found| found.length == 0).count();
        let found = matches.get(at + literals);
        let extra = found.map_or(0, |found| found.length as usize - SHORTEST_MATCH);
        out.push((literals.min(15) << 4 | extra.min(15)) as u8);
        push_extension(&mut out, literals);
        out.extend(&bytes[at..at + literals]);
        let Some(found) = found else { return out };
        out.extend(found.distance.to_le_bytes());
        push_extension(&mut out, extra);
        at += literals + found.length as usize;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn blocks_decompress_and_beat_the_fast_compressor() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut ours, mut fast) = (0, 0);
        for length in (0..40).chain([300, 5000, 150_000]) {
            let mut bytes = Vec::new();
            while bytes.len() < length {
                match random.u8(..3) {
                    0 => bytes.extend(std::iter::repeat_n(0, random.usize(..700))),
                    1 => bytes.extend((0..random.usize(..300)).map(|_| random.u8(..4))),
                    _ => bytes.extend_from_within(
                        random.usize(..=bytes.len()).max(bytes.len().saturating_sub(900))..,
                    ),
                }
            }
            bytes.truncate(length);
            let block = super::compress(&bytes);
            assert_eq!(lz4_flex::block::decompress(&block, length).unwrap(), bytes);
            ours += block.len();
            fast += lz4_flex::block::compress(&bytes).len();
        }
        assert!(ours < fast, "{ours} against {fast}");
    }
}
