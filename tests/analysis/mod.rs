//! `check`, `cfg`, `stats`, `diff`, `dis --live` and `dis --lines`.

mod check;
mod diff;
mod liveness;
mod tuning;
mod views;

use serde_json::Value;

use crate::common::{Folder, Ran, sample};

fn records(output: &str) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
