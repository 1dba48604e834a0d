//! The questions that everything here asks of the tables: which rule wins, and what a field holds.

use crate::spec::tables::{
    Fork, Header, Item, Kind, Mnemonic, NONE, Node, Rule, Run, Syntax, Tables, Value, flag,
    mnemonic_hash,
};
use crate::spec::{Cube, Word, low_mask};

impl Header {
    /// The given bits that no rule of this syntax tests.
    #[inline]
    pub fn untested(&self, syntax: Syntax) -> Word {
        self.given & !self.tested_given[usize::from(syntax == Syntax::Vendor)]
    }
}

impl<'t> Tables<'t> {
    #[inline(always)]
    pub fn passes(&self, rule: &Rule, word: &Word) -> bool {
        (rule.fixed.is_any() || self.cube(rule.fixed).matches(word))
            && (rule.guards.len == 0 || self.passes_guards(rule, word))
    }

    fn passes_guards(&self, rule: &Rule, word: &Word) -> bool {
        rule.guards
            .of(self.guards)
            .iter()
            .all(|&guard| self.guard(guard).any(|cube| cube.matches(word)))
    }

    /// Whether each of the rule's guards could pass for some word in `known`.
    #[inline(always)]
    pub fn guards_allow(&self, rule: &Rule, known: &Cube) -> bool {
        rule.guards.len == 0 || self.each_guard_allows(rule, known)
    }

    fn each_guard_allows(&self, rule: &Rule, known: &Cube) -> bool {
        rule.guards
            .of(self.guards)
            .iter()
            .all(|&guard| self.guard(guard).any(|cube| cube.overlaps(known)))
    }

    /// The bits that the rule tests.
    #[inline]
    pub fn tested(&self, rule: &Rule) -> Word {
        if rule.guards.len == 0 {
            return self.word(rule.fixed.mask);
        }
        let guards = rule.guards.of(self.guards).iter().flat_map(|&guard| self.guard(guard));
        guards.fold(self.word(rule.fixed.mask), |bits, cube| bits | cube.mask)
    }

    #[inline(always)]
    fn winner(&self, order: &[u32], word: &Word, syntax: Syntax) -> Option<u32> {
        for &id in order {
            let rule = self.rule(id);
            if rule.prints_in(syntax) && self.passes(rule, word) {
                return (!rule.is(flag::INVALID)).then_some(id);
            }
        }
        None
    }

    #[inline]
    pub fn choose(&self, node: &Node, word: &Word, syntax: Syntax) -> Option<u32> {
        self.winner(node.order.of(self.ids), word, syntax)
    }

    #[inline]
    pub(super) fn root_fork(&self) -> &'t Fork {
        &self.forks[self.header.root_fork as usize]
    }

    #[inline]
    pub fn form(&self, word: &Word, syntax: Syntax) -> Option<u32> {
        let mut fork = self.root_fork();
        while fork.mask != 0 {
            fork = self.descend(fork, word);
        }
        self.winner(fork.ids.of(self.ids), word, syntax)
    }

    /// The address of the last label in these items, found without printing them.
    pub fn label(&self, items: Run, word: &Word, address: u64, syntax: Syntax) -> Option<u64> {
        items.of(self.items).iter().rev().find_map(|item| match item.kind() {
            Kind::Label { value, .. } => Some(self.number(self.value(value), word, address) as u64),
            Kind::Choice { node } => {
                let rule = self.rule(self.choose(self.node(node), word, syntax)?);
                rule.is(flag::LABEL).then(|| self.label(rule.items, word, address, syntax))?
            }
            Kind::Any(members) => self.label(members, word, address, syntax),
            Kind::Text(_) | Kind::Number { .. } => None,
        })
    }

    #[inline]
    pub(super) fn descend(&self, fork: &Fork, word: &Word) -> &'t Fork {
        let index =
            (word.0[usize::from(fork.low / 64)] >> (fork.low % 64)) as u32 & u32::from(fork.mask);
        &self.forks[self.ids[(fork.ids.start + index) as usize] as usize]
    }

    /// Whether the rule is printed in this syntax, and its tests could each pass for some word in `known`.
    pub fn could_pass(&self, rule: &Rule, known: &Cube, syntax: Syntax) -> bool {
        rule.prints_in(syntax)
            && self.cube(rule.fixed).overlaps(known)
            && self.guards_allow(rule, known)
    }

    /// The rule that wins in every word of `known`, if there is one.
    pub fn decided(&self, node: &Node, known: &Cube, syntax: Syntax) -> Option<u32> {
        let could_pass = |&id: &u32| self.could_pass(self.rule(id), known, syntax);
        let id = node.order.of(self.ids).iter().copied().find(could_pass)?;
        let rule = self.rule(id);
        (!rule.is(flag::INVALID) && (self.tested(rule) & !known.mask).is_zero()).then_some(id)
    }

    /// Whether these items have one text in all the words of `known`, at any one address.
    pub fn is_decided(&self, items: &[Item], known: &Cube, syntax: Syntax) -> bool {
        items.iter().all(|item| match item.kind() {
            Kind::Text(_) => true,
            Kind::Number { value, .. } => {
                (self.word(self.value(value).bits) & !known.mask).is_zero()
            }
            Kind::Choice { node } | Kind::Label { node, .. } => {
                self.decided(self.node(node), known, syntax).is_some_and(|id| {
                    self.is_decided(self.rule(id).items.of(self.items), known, syntax)
                })
            }
            Kind::Any(members) => self.is_decided(members.of(self.items), known, syntax),
        })
    }

    /// The length in bytes of an instruction of this form whose rules need `bits` bits.
    #[inline]
    pub fn length(&self, form: &Rule, bits: u8) -> usize {
        let needed = usize::from(bits.max(form.bits)).div_ceil(8);
        let granule = self.header.granule as usize;
        match needed > usize::from(form.form_bits).div_ceil(8) {
            true if granule.is_power_of_two() => (needed + granule - 1) & !(granule - 1),
            true => needed.next_multiple_of(granule),
            false => needed,
        }
    }

    pub fn mnemonic(&self, name: &[u8]) -> Option<&'t Mnemonic> {
        let slots = self.header.mnemonic_slots.of(self.ids);
        let probes = (mnemonic_hash(name)..).map(|slot| slots[slot & (slots.len() - 1)]);
        let mut found =
            probes.take_while(|&index| index != NONE).map(|index| &self.mnemonics[index as usize]);
        found.find(|mnemonic| {
            let known = mnemonic.name.of(self.text);
            known == name || known.eq_ignore_ascii_case(name)
        })
    }

    /// The description of a mnemonic: its own, or that of the longest `prefix*`.
    pub fn about(&self, mnemonic: &str) -> Option<&'t str> {
        let closeness = |pattern: &str| match pattern.strip_suffix('*') {
            Some(prefix) => mnemonic.starts_with(prefix).then_some(prefix.len()),
            None => (pattern == mnemonic).then_some(usize::MAX),
        };
        let fitting = self
            .pairs(self.header.abouts)
            .filter_map(|(pattern, text)| Some((closeness(pattern)?, text)));
        fitting.max_by_key(|(closeness, _)| *closeness).map(|(_, text)| text)
    }

    /// The number that a field's bits `raw` stand for, in an instruction at `address`.
    #[inline(always)]
    pub fn number_of(&self, value: &Value, raw: u64, address: u64) -> i64 {
        let unused = 64 - u32::from(value.width.max(1));
        let base = match value.picks.len {
            0 if value.signed != 0 => ((raw << unused) as i64) >> unused,
            0 => raw as i64,
            _ => value.picks.of(self.constants)[raw as usize],
        };
        let origin = if value.relative != 0 { address as i64 } else { 0 };
        base.wrapping_mul(value.scale).wrapping_add(value.bias).wrapping_add(origin)
    }

    #[inline(always)]
    pub fn number(&self, value: &Value, word: &Word, address: u64) -> i64 {
        self.number_of(value, self.raw(value, word), address)
    }

    /// The words in which `value` is `number`, if it fits.
    #[inline]
    pub fn place(&self, value: &Value, number: i64, address: u64) -> Option<Cube> {
        let origin = if value.relative != 0 { address as i64 } else { 0 };
        let scaled = number.wrapping_sub(value.bias).wrapping_sub(origin);
        let base = match value.scale {
            1 => scaled,
            scale if scale > 0 && value.signed == 0 => (scaled as u64 / scale as u64) as i64,
            scale => scaled.checked_div(scale)?,
        };
        let raw = base as u64 & low_mask(value.width.into());
        let flipped = raw ^ value.xor;
        let mut word = Word::ZERO;
        for piece in value.pieces.of(self.pieces) {
            word.0[usize::from(piece.low / 64)] |=
                (flipped >> piece.to & low_mask(piece.width.into())) << (piece.low % 64);
        }
        // Reading it back catches all that can go wrong: range, alignment, constant and repeated bits.
        (self.number(value, &word, address) == number)
            .then(|| Cube { mask: self.word(value.bits), value: word })
    }
}
