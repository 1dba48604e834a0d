//! Documents instruction sets from their tables: the site, its JSON and `explain`.
//!
//! [`fields`] walks a form and splits it into fields, for one word or for all of them, and [`naming`] says
//! what each is. [`reading`] gathers that for one instruction. [`values`] says what each field can hold,
//! and [`catalog`] gathers that, with an example, for every form of a target. The rest only present it.

mod bits;
mod catalog;
mod contents;
mod diagram;
mod example;
mod explain;
mod fields;
mod glossary;
mod latency;
#[cfg(any(feature = "cli", feature = "playground"))]
mod markup;
mod model;
mod naming;
mod reading;
mod renames;
#[cfg(feature = "cli")]
mod site;
mod spans;
mod spell;
mod values;

pub use catalog::Catalog;
pub use explain::explain;
#[cfg(feature = "playground")]
pub use reading::Reader;
#[cfg(feature = "cli")]
pub use site::{Playground, write_site};

const UNWRITTEN: &str =
    "This form decodes, but no compiler is known to write it for this target, so it may not run.";
