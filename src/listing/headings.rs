//! The C++ names that stand above functions. The demangler is so large that it pushes the printer out of a
//! core's caches, so it does many names in one go.

use std::collections::VecDeque;
use std::ops::Range;

use crate::container::{Symbol, SymbolKind};
use crate::display::push_demangled;

/// A batch ends when it has this many bytes of text.
const BATCH: usize = 128 << 10;

#[derive(Default)]
pub struct Headings {
    text: String,
    /// In `text`: symbols' names, and what they stand for.
    ready: VecDeque<(Range<usize>, Option<Range<usize>>)>,
}

impl Headings {
    /// The C++ name of a function. `later` are the symbols that will be asked for next.
    pub fn of<'a>(
        &mut self,
        symbol: &'a Symbol<'a>,
        later: impl Iterator<Item = &'a Symbol<'a>>,
    ) -> Option<&str> {
        if self.ready.front().is_none_or(|(name, _)| self.text[name.clone()] != symbol.name) {
            self.text.clear();
            self.ready.clear();
            let later = later.filter(|later| later.kind == SymbolKind::Function);
            for symbol in std::iter::once(symbol).chain(later) {
                self.add(&symbol.name);
                if self.text.len() >= BATCH {
                    break;
                }
            }
        }
        Some(&self.text[self.ready.pop_front()?.1?])
    }

    fn add(&mut self, name: &str) {
        let (start, end) = (self.text.len(), self.text.len() + name.len());
        self.text.push_str(name);
        let heading = push_demangled(name, &mut self.text).map(|()| end..self.text.len());
        self.ready.push_back((start..end, heading));
    }
}
