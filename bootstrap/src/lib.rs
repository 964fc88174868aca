//! Takes a self-hosting compiler through its stages, and proves that it rebuilds itself bit for bit.
//!
//! A [`Project`] is a `bootstrap.toml` and its sources. A [`Session`] builds its stages, tells an
//! [`Observer`] what happens as [`Event`]s, and gives results as data. It prints nothing.
//!
//! ```no_run
//! use bootlace::{Options, Project, Session};
//!
//! let session = Session::open(Project::load("bootstrap.toml")?, Options::default())?;
//! let proof = session.bootstrap()?;
//! match proof.proven() {
//!     Some(stage) => println!("the proven compiler is in {}", stage.folder.display()),
//!     None => proof.differences.iter().for_each(|file| println!("{} differs", file.path)),
//! }
//! # Ok::<(), bootlace::Error>(())
//! ```
//!
//! An `xtask` that wants the whole command line instead calls [`cli::main`].

#![warn(missing_docs)]

mod action;
mod cancel;
mod clean;
pub mod cli;
mod compare;
mod conditions;
pub mod diff;
mod digest;
mod doctor;
mod document;
mod error;
mod event;
mod evidence;
mod files;
mod guards;
mod history;
mod independence;
mod layout;
mod lock;
pub mod manifest;
mod pattern;
mod plan;
mod project;
mod proof;
mod rebuild;
mod recorder;
mod release;
mod report;
mod repro;
mod run;
mod scan;
mod session;
mod settings;
mod sources;
mod stage;
mod stage0;
mod stamps;
mod step;
mod store;
mod surroundings;
mod tools;
mod trace;
mod tree;
mod verdict;
mod verify;
mod web;

pub use action::ActionId;
pub use cancel::Cancel;
pub use clean::clean;
pub use conditions::Condition;
pub use digest::Digest;
pub use doctor::{Check, Diagnosis, doctor};
pub use error::{Error, ErrorKind, Failure, Place, Result};
pub use event::{Event, Observer};
pub use evidence::Evidence;
pub use history::Reason;
pub use project::{MANIFEST_FILE, Project};
pub use proof::Proof;
pub use release::{Artifact, Delivery, Installation, Release, ReleaseRequest, host_triple};
pub use report::{Materials, StageReport};
pub use repro::{Finding, Repro, ReproOptions, ReproVerdict, Trial, TrialStatus};
pub use session::{Options, Session};
pub use settings::{SETTINGS_FILE, Settings};
pub use stage::{Stage, StageId};
pub use tools::{FoundTool, find_program};
pub use tree::{Difference, Entry, Tree};
pub use verdict::{DEFAULT_LAST_STAGE, Judgement, Verdict};
pub use verify::{Verification, VerifyVerdict};
