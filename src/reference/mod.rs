//! Documents instruction sets from their tables: the site, its JSON and `explain`.
//!
//! [`fields`] walks a form and splits it into fields, for one word or for all of them. [`values`] says
//! what each field can hold, and [`catalog`] gathers that, with an example, for every form of a target.
//! The rest only present it.

mod bits;
mod catalog;
mod changes;
mod diagram;
mod example;
mod explain;
mod fields;
mod model;
mod site;
mod spell;
mod values;

pub use bits::hex_bytes;
pub use catalog::Catalog;
pub use explain::explain;
pub use site::write_site;
