//! What every layer speaks of: digests, trees, patterns, errors, events and cancelling.

pub mod cancel;
pub mod caveat;
pub mod derivation;
pub mod digest;
pub mod error;
pub mod event;
pub mod files;
pub mod ids;
pub mod lock;
pub mod pattern;
pub mod quote;
pub mod reason;
pub mod scan;
pub mod text;
pub mod tree;
