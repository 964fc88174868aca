//! Plans a stage into actions, keys and schedules them, and explains why each ran.

mod builder;
mod cache;
pub mod clean;
mod execute;
mod explain;
mod key;
pub mod materials;
mod plan;
mod schedule;
pub mod stage;
mod stage0;
pub mod state;
mod steps;
mod tool_guard;
pub mod tools;
mod variables;

pub use builder::Builder;
