//! The web page: served by `gui`, and written by `--report`. It shows events and `--json` documents,
//! and has no build logic: a button runs the command line that the page shows.

mod basis;
#[cfg(feature = "web")]
pub mod gui;
mod html;
mod logs;
mod record;
#[cfg(feature = "web")]
mod trusted;

pub(crate) use html::report;
pub(crate) use record::Record;
