//! The web page: served by `gui`, and written by `--report`. It shows events and `--json` documents,
//! and has no build logic: a button runs the command line that the page shows.

mod choices;
mod guard;
mod html;
mod record;
mod server;
mod workbench;

pub(crate) use html::report;
pub(crate) use record::Record;
pub(crate) use server::listen;
pub(crate) use workbench::{Runner, Workbench};
