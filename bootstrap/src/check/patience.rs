//! How long to wait for a trial build. A miscompiled program, or one under libfaketime, may never end.

use std::time::Duration;

use crate::build::stage::Finished;

const GRACE: Duration = Duration::from_secs(8);
const SLOWDOWN: u32 = 5;

/// A time limit for actions like these, which are expected to take `factor` times as long.
pub fn patience<'a>(actions: impl IntoIterator<Item = &'a Finished>, factor: u32) -> Duration {
    let times = actions.into_iter().map(|done| done.result.milliseconds);
    GRACE + SLOWDOWN * factor * Duration::from_millis(times.max().unwrap_or_default())
}
