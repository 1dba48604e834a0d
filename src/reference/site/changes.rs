//! What happened to a mnemonic between one target and the next.

use super::grouped;
use crate::reference::catalog::Mnemonic;
use crate::reference::model::Form;

/// Kinds of change, each with the keys of the forms that it touches. One that came or went touches none.
pub fn between<'a>(
    old: Option<&'a Mnemonic>,
    new: Option<&'a Mnemonic>,
) -> Vec<(&'static str, Vec<&'a str>)> {
    let (old, new) = match (old, new) {
        (None, None) => return Vec::new(),
        (None, Some(_)) => return vec![("introduced", Vec::new())],
        (Some(_), None) => return vec![("dropped", Vec::new())],
        (Some(old), Some(new)) => (&old.forms, &new.forms),
    };
    let find = |forms: &'a [Form], key: &str| forms.iter().find(|form| form.key == key);
    let added_or_changed = new.iter().filter_map(|form| {
        let change =
            find(old, &form.key).map_or(Some("new form"), |before| difference(before, form))?;
        Some((change, form.key.as_str()))
    });
    let removed = old
        .iter()
        .filter(|form| find(new, &form.key).is_none())
        .map(|form| ("form dropped", form.key.as_str()));
    grouped(added_or_changed.chain(removed))
}

/// The greatest difference between two forms with one key.
fn difference(old: &Form, new: &Form) -> Option<&'static str> {
    let fields = || old.fields.iter().zip(&new.fields);
    if old.fields.len() != new.fields.len() {
        Some(if old.fields.len() < new.fields.len() { "more fields" } else { "fewer fields" })
    } else if old.bits != new.bits || fields().any(|(old, new)| old.bits != new.bits) {
        Some("fields moved or resized")
    } else if old.fixed != new.fixed {
        Some("other fixed bits")
    } else {
        fields().any(|(old, new)| old.values != new.values).then_some("other values in a field")
    }
}
