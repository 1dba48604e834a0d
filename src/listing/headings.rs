//! The C++ names that stand above functions. The demangler is so large that it pushes the printer out of a
//! core's caches, so it does many names in one go.

use std::collections::VecDeque;

use crate::container::{Symbol, SymbolKind, demangle};

/// How many bytes of mangled names are done in one go.
const BATCH: usize = 64 << 10;

#[derive(Default)]
pub struct Headings {
    /// Symbols' names, and what they stand for.
    ready: VecDeque<(String, Option<String>)>,
}

impl Headings {
    /// The C++ name of a function. `later` are the symbols that will be asked for next.
    pub fn of<'a>(
        &mut self,
        symbol: &Symbol,
        later: impl Iterator<Item = &'a Symbol<'a>>,
    ) -> Option<String> {
        if let Some((_, heading)) = self.ready.pop_front_if(|(name, _)| *name == symbol.name) {
            return heading;
        }
        self.ready.clear();
        let mut bytes = 0;
        for later in later.filter(|later| later.kind == SymbolKind::Function) {
            bytes += later.name.len();
            if bytes > BATCH {
                break;
            }
            self.ready.push_back((later.name.to_string(), demangle(&later.name)));
        }
        demangle(&symbol.name)
    }
}
