//! The progress bar of a long job.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Fewer bytes than this are done before a bar could be read.
const LONG_JOB: u64 = 64 << 20;
/// The same, for jobs that take much longer over each byte.
const LONG_SLOW_JOB: u64 = 4 << 20;

/// A bar over parts of these sizes in bytes. It is drawn only on a terminal, and for a long job.
pub fn bar(sizes: impl IntoIterator<Item = u64>, wanted: bool) -> ProgressBar {
    let total = sizes.into_iter().fold(0, u64::saturating_add);
    styled("{wide_bar} {bytes}/{total_bytes}", total, wanted && total >= LONG_JOB)
}

/// For a slow job on `size` bytes that cannot tell how far it is: what it is doing, and for how long.
pub fn spinner(doing: &'static str, size: u64, wanted: bool) -> ProgressBar {
    let spinner = styled("{spinner} {msg} {elapsed}", size, wanted && size >= LONG_SLOW_JOB);
    if !spinner.is_hidden() {
        spinner.set_message(doing);
        spinner.enable_steady_tick(Duration::from_millis(200));
    }
    spinner
}

/// A bar over a kernel's blocks.
pub fn blocks(count: u64, wanted: bool) -> ProgressBar {
    let bar = styled("{wide_bar} {pos}/{len} blocks, {elapsed}", count, wanted);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(500));
    }
    bar
}

fn styled(template: &str, total: u64, shown: bool) -> ProgressBar {
    match ProgressStyle::with_template(template) {
        Ok(style) if shown => {
            ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear)
        }
        _ => ProgressBar::hidden(),
    }
}
