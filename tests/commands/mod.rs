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
#[cfg(all(unix, feature = "solver"))]
mod solve;
