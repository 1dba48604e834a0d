//! Works out the skeletons that a form's text can have; see [`skeleton`](super::tables::skeleton).

use super::ir::{Item, Node};
use super::tables::Format;
use super::tables::skeleton::{MAX_COMMAS, class};

/// What some text adds to a skeleton.
#[derive(Clone, Copy)]
struct Piece {
    commas: u32,
    /// Whether the last comma, this text's or an earlier one, is still without its letter or digit.
    open: bool,
    /// Byte 0 has the classes that it can give an earlier open comma, and byte n those of its nth comma.
    classes: u64,
}

/// A node's pieces, when it follows a closed comma and when it follows an open one.
type Pieces = [Vec<Piece>; 2];

pub struct Skeletons(Vec<Pieces>);

impl Piece {
    const fn empty(open: bool) -> Piece {
        Piece { commas: 0, open, classes: 0 }
    }

    fn then(self, next: Piece) -> Piece {
        let classes = self.classes | next.classes << (8 * self.commas);
        Piece { commas: (self.commas + next.commas).min(MAX_COMMAS), open: next.open, classes }
    }
}

/// Keeps one piece for each count of commas, which bounds the work.
fn merged(pieces: impl Iterator<Item = Piece>) -> Vec<Piece> {
    let mut kept: Vec<Piece> = Vec::new();
    for piece in pieces {
        match kept.iter_mut().find(|other| (other.commas, other.open) == (piece.commas, piece.open))
        {
            Some(other) => other.classes |= piece.classes,
            None => kept.push(piece),
        }
    }
    kept
}

impl Skeletons {
    pub fn new(nodes: &[Node]) -> Skeletons {
        let mut all = Skeletons(Vec::new());
        for node in nodes {
            let pieces = [false, true].map(|open| {
                merged(node.rules.iter().flat_map(|rule| all.items(&rule.items, open)))
            });
            all.0.push(pieces);
        }
        all
    }

    /// A text can be this form's only if its skeleton has no bit outside one of these.
    pub fn of_form(&self, items: &[Item]) -> Vec<u64> {
        self.items(items, false)
            .iter()
            .map(|piece| piece.classes & !0xff | 1 << piece.commas)
            .collect()
    }

    fn items(&self, items: &[Item], open: bool) -> Vec<Piece> {
        items.iter().fold(vec![Piece::empty(open)], |before, item| {
            merged(before.into_iter().flat_map(|piece| {
                self.item(item, piece.open).into_iter().map(move |next| piece.then(next))
            }))
        })
    }

    fn item(&self, item: &Item, open: bool) -> Vec<Piece> {
        let letter = |open: bool, classes: u8| Piece {
            commas: 0,
            open: false,
            classes: if open { classes.into() } else { 0 },
        };
        match item {
            Item::Text(text) => {
                vec![text.bytes().fold(Piece::empty(open), |piece, byte| match byte {
                    b',' => piece.then(Piece { commas: 1, ..Piece::empty(true) }),
                    _ if byte.is_ascii_alphanumeric() => {
                        piece.then(letter(piece.open, class(byte)))
                    }
                    _ => piece,
                })]
            }
            Item::Number(
                Format::Dec | Format::Dec2 | Format::Hex | Format::Hex64 | Format::HexUp,
                ..,
            ) => vec![letter(open, class(b'0'))],
            Item::Number(Format::HexBare, ..) => vec![letter(open, u8::MAX)],
            // Floats have names too: INF, QNAN and SNAN.
            Item::Number(..) => {
                vec![letter(open, class(b'0') | class(b'I') | class(b'Q') | class(b'S'))]
            }
            Item::Choice(node, _) | Item::Label(_, node, _) => {
                self.0[*node][usize::from(open)].clone()
            }
            Item::Any(members) => {
                let in_any_order = |piece: Piece| {
                    [false, true].map(|open| Piece {
                        open,
                        classes: u64::MAX >> (56 - 8 * piece.commas),
                        ..piece
                    })
                };
                let in_order = self.items(members, open);
                if in_order.iter().all(|piece| piece.commas == 0) {
                    in_order
                } else {
                    merged(in_order.into_iter().flat_map(in_any_order))
                }
            }
        }
    }
}
