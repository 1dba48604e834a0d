//! The commands that are the same for every family, and the manual.

#[cfg(unix)]
mod compare;
mod items;
mod language;
mod listing;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod output;
mod pasted;
#[cfg(all(unix, feature = "solver"))]
mod solve;
