//! The progress bar of a long job.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Fewer bytes than this are done before a bar could be read.
const LONG_JOB: u64 = 64 << 20;

/// A bar over parts of these sizes in bytes. It is drawn only on a terminal, and for a long job.
pub fn bar(sizes: impl IntoIterator<Item = u64>, wanted: bool) -> ProgressBar {
    let total = sizes.into_iter().fold(0, u64::saturating_add);
    match ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}") {
        Ok(style) if wanted && total >= LONG_JOB => {
            ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear)
        }
        _ => ProgressBar::hidden(),
    }
}
