//! Symbols from `.eqv`, or Itanium's `==`, whose values follow those of the symbols that they use.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::is_name_byte;

/// A symbol's name and the text of its value.
type Equate = (Rc<str>, Rc<str>);

/// Those that use each name, in the order of the source.
#[derive(Default)]
pub struct Equates(FxHashMap<Box<str>, Vec<Equate>>);

impl Equates {
    pub fn add(&mut self, name: &str, text: &str) {
        let equate: Equate = (name.into(), text.into());
        let words = text.split(|c: char| c.is_ascii() && !is_name_byte(c as u8));
        for word in words.filter(|word| !word.is_empty()).collect::<FxHashSet<_>>() {
            self.0.entry(word.into()).or_default().push(equate.clone());
        }
    }

    /// All that change with `name`, each after those that it uses.
    pub fn that_use(&self, name: &str) -> Vec<Equate> {
        let users = |name: &str| self.0.get(name).into_iter().flatten();
        if self.0.is_empty() {
            return Vec::new();
        }
        let (mut seen, mut finished) = (FxHashSet::from_iter([name]), Vec::new());
        let mut open = vec![(None, users(name))];
        while let Some((own, rest)) = open.last_mut() {
            match rest.find(|(user, _)| seen.insert(user)) {
                Some(user) => open.push((Some(user), users(&user.0))),
                None => {
                    finished.extend(own.cloned());
                    open.pop();
                }
            }
        }
        finished.reverse();
        finished
    }
}
