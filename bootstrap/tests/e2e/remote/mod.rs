//! The remote cache and executor, against a real server on this machine.

mod access;
mod cache;
mod execution;
mod relay;
pub mod server;

use std::fs;

use serde_json::Value;

use crate::project::{Project, Run};

/// Larger than one message may be, and the same in every run.
const WRITE_LARGE_FILE: &str = r#"seq 800000 > "$out/large""#;
const LARGE_BYTES: usize = 5_488_895;

impl Project {
    /// `bootlace bootstrap --json --explain FLAGS`
    fn bootstrap_with(&self, flags: &[&str]) -> Run {
        self.run(&[&["bootstrap", "--json", "--explain"], flags].concat())
    }

    /// The same, as a new checkout that has built nothing.
    fn afresh(&self, flags: &[&str]) -> Run {
        _ = fs::remove_dir_all(self.path(".bootlace"));
        self.bootstrap_with(flags)
    }
}

impl Run {
    fn of_stages(&self, key: &str) -> Vec<Value> {
        let report = self.json();
        let stages = report["stages"].as_array().unwrap().iter();
        stages.map(|stage| stage[key].clone()).collect()
    }

    fn total(&self, key: &str) -> u64 {
        let counts = self.of_stages(key);
        counts.iter().map(|count| count.as_u64().unwrap()).sum()
    }

    #[track_caller]
    fn has_notes(self, count: usize) -> Run {
        assert_eq!(
            self.stderr.matches("note: ").count(),
            count,
            "{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    fn builds_the_same_as(self, other: &Run) -> Run {
        let this = self.exits(0);
        assert_eq!(this.of_stages("digest"), other.of_stages("digest"));
        this
    }
}
