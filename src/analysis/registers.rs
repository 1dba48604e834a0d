//! One numbering for all the registers of a family, so that a set of them is a few words.

use std::ops::{BitAnd, BitOr, Range, Sub};
use std::sync::Arc;

use super::conventions;
use super::facts::Access;
use crate::codec::Text;
use crate::family::{RegisterRun, Target};
use crate::spec::low_mask;
use crate::spec::tables::{NONE, Tables};

const WORDS: usize = 13;
/// How many registers all of a target's files may have together.
const MOST_REGISTERS: usize = WORDS * 64;

/// A register file as the specs name it. A file of size 1 is a register that has only a name.
#[derive(Clone)]
pub struct File<Name = Box<str>> {
    pub name: Name,
    pub span: Span,
}

/// Numbers files from 0, in the order given. The build script lists those of each built-in spec.
pub const fn numbered<const N: usize>(sizes: [(&'static str, u16); N]) -> [File<&'static str>; N] {
    let mut files = [const { File { name: "", span: Span { start: 0, end: 0 } } }; N];
    let (mut index, mut start) = (0, 0);
    while index < N {
        let (name, size) = sizes[index];
        files[index] = File { name, span: Span { start, end: start + size } };
        (index, start) = (index + 1, start + size);
    }
    assert!(start as usize <= MOST_REGISTERS);
    files
}

/// The registers of one of the files. It fails the build if a spec no longer declares that.
pub const fn named(files: &[File<&str>], name: &str) -> Span {
    let mut at = 0;
    while !is_same(files[at].name.as_bytes(), name.as_bytes()) {
        at += 1;
    }
    files[at].span
}

const fn is_same(one: &[u8], other: &[u8]) -> bool {
    match (one, other) {
        ([a, one @ ..], [b, other @ ..]) => *a == *b && is_same(one, other),
        _ => one.is_empty() && other.is_empty(),
    }
}

/// AGX counts 16-bit halves.
const HALVES: &str = "rh";

/// The files that the analyses follow, the main one first.
#[derive(Clone)]
pub struct Files {
    all: Arc<[File]>,
    /// By a name's [`digest`]: the place of the first file that has it.
    firsts: Arc<[u16; 256]>,
}

/// A number that few files' names share.
#[inline]
fn digest(name: &str) -> usize {
    let ends = [name.bytes().next(), name.bytes().next_back()].map(|byte| byte.unwrap_or(0));
    ends[0].wrapping_mul(7).wrapping_add(ends[1]).into()
}

/// The files that a spec's rules name, each with as many registers as those can reach.
fn named_in<'t>(tables: &Tables<'t>) -> Vec<(&'t str, u64)> {
    let mut files: Vec<(&str, u64)> = Vec::new();
    for register in tables.registers {
        let greatest = |value: u32| tables.greatest(tables.value(value)).max(0).cast_unsigned();
        let first = if register.index == NONE { 0 } else { greatest(register.index) };
        let (name, size) = (tables.str(register.file), first + greatest(register.count));
        match files.iter_mut().find(|(known, _)| *known == name) {
            Some((_, known)) => *known = size.max(*known),
            None => files.push((name, size)),
        }
    }
    files.sort_by_key(|&(name, size)| (name != "r", name != "p", std::cmp::Reverse(size)));
    files
}

impl Files {
    pub fn of(target: &Target) -> Files {
        let built_in = conventions::of(target.family()).files();
        if built_in.is_empty() {
            return Files::as_far_as_fit(&named_in(&target.tables()));
        }
        Files::new(
            built_in.iter().map(|file| File { name: file.name.into(), span: file.span }).collect(),
        )
    }

    fn new(all: Arc<[File]>) -> Files {
        let mut firsts = [0; 256];
        for (place, file) in all.iter().enumerate().rev() {
            firsts[digest(&file.name)] = place as u16;
        }
        Files { all, firsts: Arc::new(firsts) }
    }

    fn as_far_as_fit(sizes: &[(&str, u64)]) -> Files {
        let mut end = 0;
        let files = sizes.iter().map(|&(name, size)| {
            let start = end;
            end = size.saturating_add(start.into()).min(MOST_REGISTERS as u64) as u16;
            File { name: name.into(), span: Span { start, end } }
        });
        Files::new(files.collect())
    }

    /// Says so if the target has more registers than liveness can follow.
    pub fn require_room(target: &Target) -> Result<(), String> {
        if !conventions::of(target.family()).files().is_empty() {
            return Ok(());
        }
        let sizes = named_in(&target.tables()).into_iter().map(|(_, size)| size);
        match sizes.fold(0, u64::saturating_add) {
            count if count > MOST_REGISTERS as u64 => Err(format!(
                "{} has {count} registers, past the limit of {MOST_REGISTERS} that liveness follows",
                target.name()
            )),
            _ => Ok(()),
        }
    }

    pub fn all(&self) -> &[File] {
        &self.all
    }

    pub fn named(&self, name: &str) -> Option<&File> {
        self.all.iter().find(|file| &*file.name == name)
    }

    /// The place of the file that holds these registers.
    pub fn place_of(&self, span: Span) -> u16 {
        self.all.partition_point(|file| file.span.end <= span.start) as u16
    }

    /// The place of their file, and their numbers. Nothing if the file is not followed.
    #[inline]
    pub fn find(&self, used: &RegisterRun) -> Option<(u16, Span)> {
        let name = used.file.as_str();
        let first = self.firsts[digest(name)];
        // The names are too short for a call of `memcmp` to pay.
        let is_named = |(file, _): &(&File, u16)| {
            file.name.len() == name.len() && file.name.bytes().eq(name.bytes())
        };
        let (&File { span: file, .. }, place) =
            self.all[first.into()..].iter().zip(first..).find(is_named)?;
        let number = |index: u32| file.start + index.min(file.len().into()) as u16;
        let first = used.first.unwrap_or(0);
        let span = Span { start: number(first), end: number(first.saturating_add(used.count)) };
        (span.len() > 0).then_some((place, span))
    }

    /// Such as `R4` or `v2-v5`.
    pub fn name(&self, span: Span) -> String {
        let mut text = Text::default();
        self.for_each_run(&Set::of(span), &mut text, |text| text.push(" "));
        text.as_str().trim_end().into()
    }

    /// Appends each run of registers in a set, and calls `after`.
    pub fn for_each_run(&self, set: &Set, out: &mut Text, mut after: impl FnMut(&mut Text)) {
        for file in self.all() {
            let mut next = file.span.start;
            while let Some(first) = set.find(next..file.span.end, true) {
                next = set.find(first..file.span.end, false).unwrap_or(file.span.end);
                file.print(first, out);
                if next - first > 1 {
                    out.push("-");
                    file.print(next - 1, out);
                }
                after(out);
            }
        }
    }
}

impl File {
    fn print(&self, register: u16, out: &mut Text) {
        let index = i64::from(register - self.span.start);
        out.push(self.prefix());
        if &*self.name == HALVES {
            out.push_decimal(index / 2);
            out.push(if index % 2 == 0 { "l" } else { "h" });
        } else if self.span.len() > 1 {
            out.push_decimal(index);
        }
    }

    /// What its registers' names start with.
    pub fn prefix(&self) -> &str {
        if &*self.name == HALVES { "r" } else { &self.name }
    }

    /// How many whole registers of this file it takes to hold those in `set`.
    pub fn count(&self, set: &Set) -> u32 {
        let count = set.count_in(self.span);
        if &*self.name == HALVES { count.div_ceil(2) } else { count }
    }
}

/// Consecutive registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u16,
    pub end: u16,
}

impl Span {
    pub const fn single(register: u16) -> Span {
        Span { start: register, end: register + 1 }
    }

    pub(super) const fn through(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    pub fn len(self) -> u16 {
        self.end - self.start
    }

    #[inline]
    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn common(self, other: Span) -> Option<Span> {
        self.overlaps(other)
            .then(|| Span { start: self.start.max(other.start), end: self.end.min(other.end) })
    }

    /// Its registers' numbers modulo 64, as bits. Spans that overlap have a bit in common.
    #[inline]
    pub fn sieve(self) -> u64 {
        low_mask(self.len().into()).rotate_left(self.start.into())
    }

    /// Each word of a set that it touches, and its bits there.
    fn words(self) -> impl Iterator<Item = (usize, u64)> {
        let (start, end) = (usize::from(self.start), usize::from(self.end));
        (start / 64..end.div_ceil(64)).map(move |word| {
            let (low, high) = (start.saturating_sub(word * 64), (end - word * 64).min(64));
            (word, u64::MAX << low & u64::MAX >> (64 - high))
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Set([u64; WORDS]);

impl Set {
    pub fn of(span: Span) -> Set {
        let mut set = Set::default();
        set.insert(span);
        set
    }

    pub fn of_all<'a>(accesses: impl Iterator<Item = &'a Access>) -> Set {
        let mut set = Set::default();
        accesses.for_each(|access| set.insert(access.span));
        set
    }

    pub fn insert(&mut self, span: Span) {
        span.words().for_each(|(word, bits)| self.0[word] |= bits);
    }

    pub fn overlaps(&self, span: Span) -> bool {
        span.words().any(|(word, bits)| self.0[word] & bits != 0)
    }

    pub fn is_empty(&self) -> bool {
        *self == Set::default()
    }

    pub fn toggle(&mut self, register: u16) {
        self.0[usize::from(register / 64)] ^= 1 << (register % 64);
    }

    pub fn members(self) -> impl Iterator<Item = u16> {
        let from = move |start| self.find(start..MOST_REGISTERS as u16, true);
        std::iter::successors(from(0), move |&last| from(last + 1))
    }

    fn count_in(&self, span: Span) -> u32 {
        span.words().map(|(word, bits)| (self.0[word] & bits).count_ones()).sum()
    }

    /// The first register in the range that is, or is not, a member.
    fn find(&self, range: Range<u16>, member: bool) -> Option<u16> {
        Span { start: range.start, end: range.end }.words().find_map(|(word, bits)| {
            let found = if member { self.0[word] } else { !self.0[word] } & bits;
            (found != 0).then(|| word as u16 * 64 + found.trailing_zeros() as u16)
        })
    }

    fn combine(self, other: Set, operation: impl Fn(u64, u64) -> u64) -> Set {
        Set(std::array::from_fn(|word| operation(self.0[word], other.0[word])))
    }
}

impl BitOr for Set {
    type Output = Set;

    fn bitor(self, other: Set) -> Set {
        self.combine(other, |a, b| a | b)
    }
}

impl BitAnd for Set {
    type Output = Set;

    fn bitand(self, other: Set) -> Set {
        self.combine(other, |a, b| a & b)
    }
}

impl Sub for Set {
    type Output = Set;

    fn sub(self, other: Set) -> Set {
        self.combine(other, |a, b| a & !b)
    }
}
