//! The symbol table: labels, numeric local labels, and names that `.set` gives a value.

use std::cell::Cell;
use std::collections::TryReserveError;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::diagnostic::{Outcome, Problem};
use super::equates::Equates;
use super::expression::{Expr, Parsed, Space, Step};
use super::fixup::Operand;
use super::value::Value;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(u32);

pub enum Definition {
    Undefined,
    Label(Value),
    Number(i64),
    /// Set to a place in a section.
    Alias(Value),
    /// Set to an expression that had no value yet, and that value once it is known.
    Pending(Expr, Cell<Option<Value>>),
}

/// What `.globl`, `.type`, `.size` and the like say, in ELF's numbering.
#[derive(Clone, Default)]
pub struct Attributes {
    pub binding: u8,
    pub is_declared_local: bool,
    pub kind: u8,
    pub visibility: u8,
    pub size: Option<Rc<Operand>>,
    /// Set if the linker is to allocate it.
    pub common_alignment: Option<u64>,
    /// What an Itanium tag adds to the address of its bundle.
    pub slot: u8,
    /// Its name in the file, if that is not its name in the source.
    pub alias: Option<Rc<str>>,
}

pub struct Symbol {
    pub name: Rc<str>,
    pub definition: Definition,
    pub attributes: Attributes,
    /// Whether an expression holds this symbol's id, and so must not see a later value.
    bound: bool,
    is_parameter: bool,
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        !matches!(self.definition, Definition::Undefined)
    }
}

#[derive(Default)]
pub struct Symbols {
    symbols: Vec<Symbol>,
    spaces: [FxHashMap<Rc<str>, SymbolId>; 3],
    pub equates: Equates,
}

impl Index<SymbolId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }
}

impl IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id.0 as usize]
    }
}

impl Symbols {
    pub fn find(&self, space: Space, name: &str) -> Option<SymbolId> {
        self.spaces[space as usize].get(name).copied()
    }

    pub fn try_reserve(&mut self, more: usize) -> Result<(), TryReserveError> {
        self.symbols.try_reserve(more)?;
        self.spaces[Space::Labels as usize].try_reserve(more)
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.find(Space::Labels, name).is_some_and(|id| self[id].is_defined())
    }

    pub fn intern(&mut self, space: Space, name: &str) -> SymbolId {
        self.find(space, name).unwrap_or_else(|| self.add(space, name.into()))
    }

    fn add(&mut self, space: Space, name: Rc<str>) -> SymbolId {
        let id = SymbolId(self.symbols.len() as u32);
        self.spaces[space as usize].insert(name.clone(), id);
        let attributes = Attributes::default();
        self.symbols.push(Symbol {
            name,
            definition: Definition::Undefined,
            attributes,
            bound: false,
            is_parameter: false,
        });
        id
    }

    /// Each name's latest symbol, in the order of first mention.
    pub fn iter(&self) -> impl Iterator<Item = (SymbolId, &Symbol)> {
        let all = (0..).map(SymbolId).zip(&self.symbols);
        all.filter(|(id, symbol)| self.find(Space::Labels, &symbol.name) == Some(*id))
    }

    /// Enters the new names that parsing `text` found.
    pub fn bind(&mut self, parsed: &Parsed, text: &str) -> Expr {
        let steps = parsed.steps.iter().map(|&step| {
            let id = match step {
                Step::Name { start, len, space } => {
                    self.intern(space, &text[start as usize..][..len as usize])
                }
                Step::Symbol(id) => id,
                other => return other,
            };
            self[id].bound = true;
            Step::Symbol(id)
        });
        let modifier = (!parsed.modifier.is_empty()).then(|| parsed.modifier.as_str().into());
        Expr { steps: steps.collect(), modifier }
    }

    /// The expression that is just this symbol.
    pub fn mention(&mut self, id: SymbolId) -> Expr {
        self[id].bound = true;
        Expr { steps: Box::new([Step::Symbol(id)]), modifier: None }
    }

    pub fn define_label(&mut self, name: &str, place: Value) -> Outcome<SymbolId> {
        let id = if name.bytes().all(|byte| byte.is_ascii_digit()) {
            // What was `1f` until here is `1b` from here on.
            let ahead = format!("{name}f");
            let id = self.intern(Space::Labels, &ahead);
            let labels = &mut self.spaces[Space::Labels as usize];
            labels.remove(ahead.as_str());
            labels.insert(format!("{name}b").into(), id);
            id
        } else {
            self.intern(Space::Labels, name)
        };
        if self[id].is_defined() {
            return Err(Problem::at(name, format!("`{name}` is already defined")));
        }
        self[id].definition = Definition::Label(place);
        Ok(id)
    }

    /// Has a name stand for its index in a symbol table, unless an earlier entry has that name.
    pub fn define_index(&mut self, space: Space, name: &str, index: u64) {
        let id = self.intern(space, name);
        if !self[id].is_defined() {
            self[id].definition = Definition::Number(index.cast_signed());
        }
    }

    /// A symbol whose value is still to come, in place of any earlier one of its name.
    pub fn declare_parameter(&mut self, name: &str) -> Outcome<SymbolId> {
        self.assign(name, Definition::Undefined)?;
        let id = self.intern(Space::Labels, name);
        (self[id].bound, self[id].is_parameter) = (true, true);
        Ok(id)
    }

    pub fn assign(&mut self, name: &str, definition: Definition) -> Outcome {
        let mut id = self.intern(Space::Labels, name);
        match self[id].definition {
            Definition::Label(_) => {
                return Err(Problem::at(name, format!("`{name}` is already a label")));
            }
            // A parameter that still waits for its offset keeps its symbol.
            Definition::Undefined if !self[id].is_parameter => {}
            _ if self[id].bound => {
                let attributes = self[id].attributes.clone();
                id = self.add(Space::Labels, self[id].name.clone());
                self[id].attributes = attributes;
            }
            _ => {}
        }
        self[id].definition = definition;
        Ok(())
    }
}
