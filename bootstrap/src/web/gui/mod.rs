//! The server behind the live page.

mod app;
mod choices;
mod files;
mod guard;
mod history;
mod server;
mod tasks;

pub(crate) use app::{App, Runner};
pub(crate) use server::listen;
