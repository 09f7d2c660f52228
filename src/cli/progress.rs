//! Progress on standard error, drawn only when that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar for `total` steps, which clears itself when dropped.
pub fn bar(total: u64, label: &str) -> ProgressBar {
    styled(ProgressBar::new(total), "{msg} {wide_bar} {human_pos}/{human_len} ({eta} left)", label)
}

/// A counter for work of unknown length, which clears itself when dropped.
pub fn spinner(label: &str) -> ProgressBar {
    styled(ProgressBar::new_spinner(), "{spinner} {msg} {human_pos} ({elapsed})", label)
}

fn styled(bar: ProgressBar, template: &str, label: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    let bar =
        bar.with_style(style).with_message(label.to_owned()).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}
