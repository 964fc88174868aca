//! The Bootlace engine.
