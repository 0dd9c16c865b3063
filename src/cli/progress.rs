//! A progress bar for long work, drawn only on a terminal.

use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::report::escape::visible;

/// Work that ends sooner shows no bar.
const QUIET_PERIOD: Duration = Duration::from_millis(250);
const TEMPLATE: &str = "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left";

/// The bars of work that runs side by side. indicatif draws nothing when standard error is not a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Runs `work`, showing what it reports as (done, total) under `label`.
pub(super) fn with_progress<T>(label: &str, work: impl FnOnce(&(dyn Fn(u64, u64) + Sync)) -> T) -> T {
    let bar = ProgressBar::hidden()
        .with_style(ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(visible(label).into_owned());
    let bar = BARS.add(bar);
    let result = work(&|done, total| {
        if bar.elapsed() > QUIET_PERIOD {
            bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
        }
    });
    bar.finish_and_clear();
    BARS.remove(&bar);
    result
}
