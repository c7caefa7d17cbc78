//! Shows on a terminal's last line that long work goes on. Pipes and files get none of it.

use std::fmt::Display;
use std::pin::pin;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::print::harmless;

/// Work that ends sooner would only make the line flicker.
const QUIET_TIME: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(120);

/// The line is wiped when the last clone is dropped.
#[derive(Clone)]
pub(super) struct Progress(ProgressBar);

impl Progress {
    pub(super) fn start(text: impl Display) -> Progress {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let line = ProgressBar::new_spinner().with_style(style.expect("a valid template"));
        let progress = Progress(line.with_finish(ProgressFinish::AndClear));
        progress.say(text);
        progress.0.enable_steady_tick(TICK);
        progress
    }

    pub(super) fn say(&self, text: impl Display) {
        self.0.set_message(harmless(&text.to_string()));
    }

    /// Whether anybody sees it.
    pub(super) fn is_shown(&self) -> bool {
        !self.0.is_hidden()
    }

    /// Wipes the line now, whatever clones are left.
    pub(super) fn end(self) {
        self.0.finish_and_clear();
    }
}

/// Shows `text` while `work` takes its time.
pub(super) async fn during<T>(text: impl Display, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if let Ok(outcome) = tokio::time::timeout(QUIET_TIME, &mut work).await {
        return outcome;
    }
    let _progress = Progress::start(text);
    work.await
}
