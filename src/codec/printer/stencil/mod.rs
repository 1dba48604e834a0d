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

use super::Namer;
use super::exactness::Exactness;
use crate::codec::Arena;
use crate::codec::text::Text;
use crate::spec::tables::{Syntax, Tables};
use crate::spec::{Cube, Word};
use piece::{HOLE_ROOM, Pieces, STENCIL_ROOM, Shelf};
use shape::{Shaper, Shapers, low_half};

/// The bytes of an instruction.
const LEN: usize = 16;
/// The bits of a word's lead: those that nearly always settle its form.
const LEAD_BITS: u32 = 13;
const SLOT_BITS: u32 = 14;
/// Past either, all start again, which keeps memory flat.
const MAX_STENCILS: usize = 1 << 14;
const MAX_SHAPERS: usize = 1 << 12;

/// An instruction's stencil, until the next [`Stencils::find`].
#[derive(Clone, Copy, Default)]
pub struct Found {
    pieces: Pieces,
    pub form: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Stencil {
    shape: u64x2,
    /// It prints the words that need no annotation: those whose `loose` bits have these `defaults`.
    loose: u64x2,
    defaults: u64x2,
    pieces: Pieces,
    shaper: u16,
    /// An older stencil in the same slot.
    next: u16,
    form: u32,
    padding: u32,
}

/// All that the loops read, behind one pointer. Only the pages that get used cost anything.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Store {
    /// By lead: the shaper of the last form met. A wrong one only misses.
    leads: [u16; 1 << LEAD_BITS],
    /// By the hash of a shape: the latest stencil.
    slots: [u16; 1 << SLOT_BITS],
    /// The first of each is no real one, and matches no word.
    shapers: [Shaper; MAX_SHAPERS],
    stencils: [Stencil; MAX_STENCILS],
    shelf: Shelf,
}

pub struct Stencils<'t> {
    tables: Tables<'t>,
    store: Arena<Store>,
    last_shaper: u16,
    last_stencil: u16,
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
    fn new(
        shape: u64x2,
        printed: Option<(Pieces, Cube)>,
        (form, shaper): (u32, u16),
        next: u16,
    ) -> Stencil {
        let impossible = Cube { mask: Word::ZERO, value: Word::ONES };
        let (pieces, Cube { mask, value }) = printed.unwrap_or((Pieces::default(), impossible));
        let (loose, defaults) = (low_half(mask), low_half(value));
        Stencil { shape, loose, defaults, pieces, shaper, next, form, padding: 0 }
    }
}

impl Store {
    #[inline(always)]
    fn shaper(&self, index: u16) -> &Shaper {
        &self.shapers[usize::from(index) % MAX_SHAPERS]
    }

    #[inline(always)]
    fn stencil(&self, index: u16) -> &Stencil {
        &self.stencils[usize::from(index) % MAX_STENCILS]
    }

    #[inline(never)]
    fn find(&self, code: &[[u8; LEN]], lead: impl Fn(u128) -> usize, found: &mut [Found]) -> usize {
        let find = |(&bytes, found): (&[u8; LEN], &mut Found)| {
            let shaper = self.leads[lead(u128::from_le_bytes(bytes)) % self.leads.len()];
            let word = low_half(word_of(bytes));
            let shape = self.shaper(shaper).shape(word);
            let mut stencil = self.stencil(self.slots[slot(shaper, shape)]);
            while (stencil.shape ^ shape) | (word & stencil.loose ^ stencil.defaults) != u64x2::ZERO
                || stencil.shaper != shaper
            {
                cold_path();
                stencil = (stencil.next != 0).then(|| self.stencil(stencil.next))?;
            }
            *found = Found { pieces: stencil.pieces, form: stencil.form };
            Some(())
        };
        code.iter().zip(found).map_while(find).count()
    }
}

impl<'t> Stencils<'t> {
    pub fn new(tables: Tables<'t>) -> Self {
        let mut store = Arena::<Store>::new(size_of::<Store>());
        store.get_mut().stencils[0] = Stencil::new(u64x2::ZERO, None, (0, u16::MAX), 0);
        Stencils {
            tables,
            store,
            last_shaper: 0,
            last_stencil: 0,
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
        if usize::from(self.last_stencil) + found.len() >= MAX_STENCILS
            || usize::from(self.last_shaper) + found.len() >= MAX_SHAPERS
            || self.store.get().shelf.is_full()
        {
            *self = Stencils::new(self.tables);
        }
        let (end, mut count) = (code.len().min(found.len()), 0);
        loop {
            count += self.store.get().find(&code[count..end], &lead, &mut found[count..end]);
            if count == end || !self.prepare(exactness, code[count], &lead) {
                return count;
            }
        }
    }

    /// Gives a function that writes the exact text of an instruction at an address, and gives its length. It
    /// gives up on a label without a `name`.
    #[inline(always)]
    pub fn printer(
        &self,
        name: impl Namer,
    ) -> impl Fn(&[u8; LEN], Found, u64, &mut [u8; STENCIL_ROOM]) -> Option<usize> {
        let shelf = &self.store.get().shelf;
        #[inline(always)]
        move |bytes, Found { pieces, .. }, address, room| {
            let label = |value: u32, room: &mut _| self.label(value, bytes, address, name, room);
            shelf.print(pieces, bytes, label, room)
        }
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
        let store = self.store.get_mut();
        let shaper = self.by_form.entry(form).or_insert_with(|| {
            let shaper = self.maker.of(tables, tables.rule(form))?;
            self.last_shaper += 1;
            store.shapers[usize::from(self.last_shaper)] = shaper;
            Some(self.last_shaper)
        });
        let &mut Some(shaper) = shaper else { return false };
        let lead = &mut store.leads[lead(u128::from_le_bytes(bytes)) % (1 << LEAD_BITS)];
        let misled = std::mem::replace(lead, shaper) != shaper;
        let shape = store.shaper(shaper).shape(low_half(word));
        let stencil = |index: u16| (index != 0).then(|| store.stencil(index));
        let is_new =
            !successors(stencil(store.slots[slot(shaper, shape)]), |older| stencil(older.next))
                .any(|stencil| (stencil.shaper, stencil.shape) == (shaper, shape));
        if is_new {
            self.add(exactness, &word, form, shaper);
        }
        misled || is_new
    }

    /// Adds a word's stencil, or else one that prints no word, so that it is not tried again.
    fn add(&mut self, exactness: &mut Exactness, word: &Word, form: u32, index: u16) {
        let Store { shapers, slots, stencils, shelf, .. } = self.store.get_mut();
        let shaper = &shapers[usize::from(index)];
        let printed = exactness.survey_plain(word, form).and_then(|(survey, loose)| {
            let cutter = cut::Cutter { tables: &self.tables, shaper, word, survey };
            let pieces = (survey.len == LEN).then(|| cutter.cut(&mut self.scratch, shelf))?;
            Some((pieces?, loose))
        });
        let shape = shaper.shape(low_half(*word));
        self.last_stencil += 1;
        let next = std::mem::replace(&mut slots[slot(index, shape)], self.last_stencil);
        stencils[usize::from(self.last_stencil)] =
            Stencil::new(shape, printed, (form, index), next);
    }
}
