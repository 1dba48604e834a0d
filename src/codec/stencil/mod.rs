//! Prints 16-byte instructions from *stencils*: the text that all words of a [shape](shape) share, with holes
//! for their numbers. A thousand or two of them cover a large library, so they stay in a core's cache.

mod cut;
mod piece;
mod shape;

use std::hint::cold_path;
use std::iter::successors;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use wide::u64x2;

use super::exactness::Exactness;
use super::printer::Namer;
use super::text::Text;
use crate::spec::tables::{Syntax, Tables};
use crate::spec::{Cube, Word};
use piece::{HOLE_ROOM, Piece, Pieces, STENCIL_ROOM};
use shape::{Shaper, Shapers, low_half};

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

/// An instruction and its stencil, until the next [`Stencils::find`].
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Found {
    pub bytes: [u8; LEN],
    pieces: Pieces,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Stencil {
    shape: u64x2,
    /// It prints the words that need no annotation: those whose `loose` bits have these `defaults`.
    loose: u64x2,
    defaults: u64x2,
    pieces: Pieces,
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
fn slot(shaper: u16, shape: u64x2) -> usize {
    let [low, high] = shape.to_array();
    let mixed = (low ^ high.rotate_right(7)).wrapping_add(shaper.into());
    (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize
}

#[inline(always)]
fn word_of(bytes: [u8; LEN]) -> Word {
    let [low, high] = bytemuck::cast(bytes);
    Word([u64::from_le(low), u64::from_le(high), 0, 0])
}

impl Stencil {
    /// Without its pieces and the cube of their words, it prints none.
    fn new(shape: u64x2, printed: Option<(Pieces, Cube)>, shaper: u16, next: u16) -> Stencil {
        let impossible = Cube { mask: Word::ZERO, value: Word::ONES };
        let (pieces, Cube { mask, value }) = printed.unwrap_or((Pieces::default(), impossible));
        Stencil { shape, loose: low_half(mask), defaults: low_half(value), pieces, shaper, next }
    }
}

impl<'t> Stencils<'t> {
    pub fn new(tables: Tables<'t>) -> Self {
        let mut stencils = Vec::with_capacity(USUAL_STENCILS);
        stencils.push(Stencil::new(u64x2::ZERO, None, u16::MAX, 0));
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
        let (end, mut count) = (code.len().min(found.len()), 0);
        loop {
            count += self.find_known(&code[count..end], &lead, &mut found[count..end]);
            if count == end || !self.prepare(exactness, code[count], &lead) {
                return count;
            }
        }
    }

    #[inline(always)]
    fn find_known(
        &self,
        code: &[[u8; LEN]],
        lead: impl Fn(u128) -> usize,
        found: &mut [Found],
    ) -> usize {
        let (leads, slots) = (&*self.leads, &*self.slots);
        let (shapers, stencils) = (&self.shapers[..], &self.stencils[..]);
        let find = |(&bytes, found): (&[u8; LEN], &mut Found)| {
            let shaper = leads[lead(u128::from_le_bytes(bytes)) % leads.len()];
            let word = low_half(word_of(bytes));
            let shape = shapers.get(usize::from(shaper))?.shape(word);
            let mut stencil = stencils.get(usize::from(slots[slot(shaper, shape)]))?;
            while (stencil.shape ^ shape) | (word & stencil.loose ^ stencil.defaults) != u64x2::ZERO
                || stencil.shaper != shaper
            {
                cold_path();
                stencil = stencils.get(usize::from(stencil.next)).filter(|_| stencil.next != 0)?;
            }
            *found = Found { bytes, pieces: stencil.pieces };
            Some(())
        };
        code.iter().zip(found).map_while(find).count()
    }

    /// Writes the exact text of an instruction, and gives its length. It gives up on a label
    /// without a `name`.
    #[inline(always)]
    pub fn print(
        &self,
        found: &Found,
        address: u64,
        name: impl Namer,
        room: &mut [u8; STENCIL_ROOM],
    ) -> Option<usize> {
        found.pieces.print(
            &self.pieces,
            bytemuck::cast_ref(found),
            #[inline(always)]
            move |value: u32, room: &mut _| self.label(value, &found.bytes, address, name, room),
            room,
        )
    }

    #[cold]
    #[inline(never)]
    fn label(
        &self,
        value: u32,
        bytes: &[u8; LEN],
        address: u64,
        name: impl Namer,
        room: &mut [u8; HOLE_ROOM],
    ) -> Option<usize> {
        let target = self.tables.number(self.tables.value(value), &word_of(*bytes), address);
        name(target as u64, room)
    }

    /// Learns what a word that was not found needs, and says whether that was anything.
    #[cold]
    #[inline(never)]
    fn prepare(
        &mut self,
        exactness: &mut Exactness,
        bytes: [u8; LEN],
        lead: impl Fn(u128) -> usize,
    ) -> bool {
        let (tables, word) = (&self.tables, word_of(bytes));
        let Some(form) = tables.form(&word, Syntax::Exact) else { return false };
        let shaper = self.by_form.entry(form).or_insert_with(|| {
            self.shapers.push(self.maker.of(tables, tables.rule(form))?);
            Some(self.shapers.len() as u16 - 1)
        });
        let &mut Some(shaper) = shaper else { return false };
        let lead = &mut self.leads[lead(u128::from_le_bytes(bytes)) % (1 << LEAD_BITS)];
        let misled = std::mem::replace(lead, shaper) != shaper;
        let shape = self.shapers[usize::from(shaper)].shape(low_half(word));
        let stencil = |index: u16| (index != 0).then(|| &self.stencils[usize::from(index)]);
        let is_new =
            !successors(stencil(self.slots[slot(shaper, shape)]), |older| stencil(older.next))
                .any(|stencil| (stencil.shaper, stencil.shape) == (shaper, shape));
        if is_new {
            self.add(exactness, &word, form, shaper);
        }
        misled || is_new
    }

    /// Adds a word's stencil, or else one that prints no word, so that it is not tried again.
    fn add(&mut self, exactness: &mut Exactness, word: &Word, form: u32, index: u16) {
        let shaper = &self.shapers[usize::from(index)];
        let printed = exactness.survey_plain(word, form).and_then(|(survey, loose)| {
            let cutter = cut::Cutter { tables: &self.tables, shaper, word, survey };
            let pieces =
                (survey.len == LEN).then(|| cutter.cut(&mut self.scratch, &mut self.pieces))?;
            Some((pieces?, loose))
        });
        let shape = shaper.shape(low_half(*word));
        let next =
            std::mem::replace(&mut self.slots[slot(index, shape)], self.stencils.len() as u16);
        self.stencils.push(Stencil::new(shape, printed, index, next));
    }
}
