//! Plans a stage into actions, keys and schedules them, and explains why each ran.

mod backend;
mod builder;
mod cache;
pub mod clean;
mod commanded;
mod execute;
mod explain;
pub mod interpreter;
mod key;
mod launcher;
pub mod materials;
mod plan;
mod schedule;
pub mod seed;
mod setup;
pub mod stage;
mod stage0;
pub mod state;
mod steps;
mod systems;
mod tool_guard;
pub mod tools;
mod variables;

pub use builder::Builder;
