//! The server behind the live page.

mod app;
mod choices;
mod guard;
mod server;

pub(crate) use app::{App, Runner};
pub(crate) use server::listen;
