//! Prints 16-byte instructions from *stencils*: the text that all words of a [shape](shape) share, with holes
//! for their numbers. A thousand or two of them cover a large library, so they stay in a core's cache.

mod cut;
mod piece;
mod shape;

use std::hint::cold_path;

use rustc_hash::FxHashMap;

use super::exactness::Exactness;
use super::key::{Key, Test};
use super::printer::Namer;
use super::text::Text;
use crate::spec::tables::{Syntax, Tables};
use crate::spec::{MAX_LEN, Word};
pub use piece::STENCIL_ROOM;
use piece::{HOLE_ROOM, Piece};
use shape::{Shaper, Shapers};

/// The bytes of an instruction.
const LEN: usize = 16;
/// The bits of a word's lead: those that nearly always settle its form.
const LEAD_BITS: u32 = 13;
const SLOT_BITS: u32 = 14;
/// Past either, all start again, which keeps memory flat.
const MAX_STENCILS: usize = 1 << 14;
const MAX_SHAPERS: usize = 1 << 12;
/// Growing a vector to this touches twice the memory.
const USUAL_STENCILS: usize = 1 << 12;

/// Names a stencil, until the next [`Stencils::find`].
#[derive(Clone, Copy, Default)]
pub struct Found(u32);

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Stencil {
    shape: Key,
    /// Passed by the words that it prints: those that need no annotation.
    plain: Test,
    first_piece: u32,
    shaper: u16,
    /// An older stencil in the same slot.
    next: u16,
}

pub struct Stencils<'t> {
    tables: Tables<'t>,
    /// By lead: the shaper of the last form met. A wrong one only misses.
    leads: Box<[u16; 1 << LEAD_BITS]>,
    /// The first of each is no real one, and matches no word.
    shapers: Vec<Shaper>,
    stencils: Vec<Stencil>,
    /// By the hash of a shape: the latest stencil.
    slots: Box<[u16; 1 << SLOT_BITS]>,
    pieces: Vec<Piece>,
    by_form: FxHashMap<u32, Option<u16>>,
    maker: Shapers,
    scratch: Text,
}

#[inline(always)]
fn slot(shaper: u16, Key { low, high }: Key) -> usize {
    const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (low ^ u64::from(shaper)).wrapping_mul(MIX) ^ high.rotate_right(7);
    (mixed.wrapping_mul(MIX) >> (64 - SLOT_BITS)) as usize
}

impl<'t> Stencils<'t> {
    pub fn new(tables: Tables<'t>) -> Self {
        let mut stencils = Vec::with_capacity(USUAL_STENCILS);
        let (shape, plain) = (Key::default(), Test::IMPOSSIBLE);
        stencils.push(Stencil { shape, plain, first_piece: 0, shaper: u16::MAX, next: 0 });
        Stencils {
            tables,
            leads: bytemuck::zeroed_box(),
            shapers: vec![Shaper::default()],
            stencils,
            slots: bytemuck::zeroed_box(),
            pieces: Vec::with_capacity(4 * USUAL_STENCILS),
            by_form: FxHashMap::default(),
            maker: Shapers::default(),
            scratch: Text::default(),
        }
    }

    /// Finds the stencils of the first instructions in `code`, up to one that has none, and counts them.
    #[inline(never)]
    pub fn find(
        &mut self,
        exactness: &mut Exactness,
        code: &[[u8; LEN]],
        lead: impl Fn(u128) -> usize,
        found: &mut [Found],
    ) -> usize {
        if self.stencils.len() + found.len() > MAX_STENCILS || self.shapers.len() > MAX_SHAPERS {
            *self = Stencils::new(self.tables);
        }
        for (index, (&bytes, found)) in code.iter().zip(found.iter_mut()).enumerate() {
            let instruction = u128::from_le_bytes(bytes);
            let (key, lead) = (Key::from(instruction), lead(instruction) % (1 << LEAD_BITS));
            let stencil = match self.look_up(self.leads[lead], key) {
                Some(stencil) => stencil,
                None => self.prepare(exactness, key, lead),
            };
            if !stencil.plain.passes(key) {
                return index;
            }
            *found = Found(stencil.first_piece);
        }
        code.len().min(found.len())
    }

    /// Writes the exact text of the instruction in `bytes`, and gives its length. It gives up on a label
    /// without a `name`.
    #[inline(always)]
    pub fn print(
        &self,
        Found(first_piece): Found,
        (bytes, address): (&[u8; MAX_LEN], u64),
        name: impl Namer,
        room: &mut [u8; STENCIL_ROOM],
    ) -> Option<usize> {
        piece::print(
            (&self.pieces, first_piece as usize),
            bytes,
            #[inline(always)]
            move |value: u32, room: &mut _| self.label(value, bytes, address, name, room),
            room,
        )
    }

    #[cold]
    #[inline(never)]
    fn label(
        &self,
        value: u32,
        bytes: &[u8; MAX_LEN],
        address: u64,
        name: impl Namer,
        room: &mut [u8; HOLE_ROOM],
    ) -> Option<usize> {
        let target = self.tables.number(self.tables.value(value), &Word::load(bytes), address);
        name(target as u64, room)
    }

    #[inline(always)]
    fn look_up(&self, shaper: u16, key: Key) -> Option<&Stencil> {
        let shape = self.shapers.get(usize::from(shaper))?.shape(key);
        let mut index = self.slots[slot(shaper, shape)];
        loop {
            let stencil = self.stencils.get(usize::from(index))?;
            if stencil.shape.low == shape.low
                && stencil.shape.high == shape.high
                && stencil.shaper == shaper
            {
                return Some(stencil);
            }
            cold_path();
            index = Some(stencil.next).filter(|&next| next != 0)?;
        }
    }

    /// The stencil of a word that its lead did not find.
    #[cold]
    #[inline(never)]
    fn prepare(&mut self, exactness: &mut Exactness, key: Key, lead: usize) -> &Stencil {
        let (tables, word) = (&self.tables, Word([key.low, key.high, 0, 0]));
        let Some(form) = tables.form(&word, Syntax::Exact) else { return &self.stencils[0] };
        let shaper = self.by_form.entry(form).or_insert_with(|| {
            self.shapers.push(self.maker.of(tables, tables.rule(form))?);
            Some(self.shapers.len() as u16 - 1)
        });
        let &mut Some(shaper) = shaper else { return &self.stencils[0] };
        self.leads[lead] = shaper;
        if self.look_up(shaper, key).is_none() {
            self.add(exactness, &word, form, shaper);
        }
        self.look_up(shaper, key).unwrap_or(&self.stencils[0])
    }

    /// Adds a word's stencil, or else one that prints no word, so that it is not tried again.
    fn add(&mut self, exactness: &mut Exactness, word: &Word, form: u32, index: u16) {
        let (shaper, first_piece) = (&self.shapers[usize::from(index)], self.pieces.len() as u32);
        let plain = exactness.survey_plain(word, form).and_then(|(survey, loose)| {
            let cutter = cut::Cutter { tables: &self.tables, shaper, word, survey };
            (survey.len == LEN).then(|| cutter.cut(&mut self.scratch, &mut self.pieces))??;
            Some(Test { mask: Key::low_half(loose.mask), value: Key::low_half(loose.value) })
        });
        let shape = shaper.shape(Key::low_half(*word));
        let next =
            std::mem::replace(&mut self.slots[slot(index, shape)], self.stencils.len() as u16);
        let plain = plain.unwrap_or(Test::IMPOSSIBLE);
        self.stencils.push(Stencil { shape, plain, first_piece, shaper: index, next });
    }
}
