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
//! An `xtask` that wants the whole command line instead calls `cli::main`. One that does not can turn
//! off the default features, `cli` and `web`, and builds neither the argument parser nor the server.

#![warn(missing_docs)]

// The layers. Each may use only those before it, as `tests/layers.rs` checks.
mod sys;

mod base;

mod config;

mod store;

mod exec;

#[cfg(feature = "remote")]
mod remote;

pub mod diff;

mod build;

mod check;

mod release;

mod session;

#[cfg(feature = "cli")]
mod web;

#[cfg(feature = "cli")]
pub mod cli;

pub use base::cancel::Cancel;
pub use base::caveat::CaveatKind;
pub use base::derivation::{Derivation, Traces};
pub use base::digest::Digest;
pub use base::error::{Error, ErrorKind, Failure, Place, Result};
pub use base::event::{Event, Observer, StageReport};
pub use base::ids::{ActionId, StageId};
pub use base::reason::Reason;
pub use base::tree::{Difference, Entry, Tree};
pub use build::clean::{Cleaning, Removal, clean, clean_up};
pub use build::materials::{Materials, OutsideFolder};
pub use build::seed::{SeedKind, SeedLink};
pub use build::stage::Stage;
pub use build::tools::FoundTool;
pub use check::audit::{Accepted, Audit, Caveat};
pub use check::bisect::{BisectOptions, BisectVerdict, Bisection, Culprit};
pub use check::conditions::Condition;
pub use check::doctor::{Check, Diagnosis};
pub use check::evidence::Evidence;
pub use check::origin::Origin;
pub use check::promote::Promotion;
pub use check::proof::Proof;
pub use check::repro::{Finding, Repro, ReproOptions, ReproVerdict, Trial, TrialStatus};
pub use check::verdict::{DEFAULT_LAST_STAGE, Judgement, Verdict};
pub use check::verify::{Verification, VerifyVerdict};
pub use config::manifest;
pub use config::options::{Options, RemoteUse};
pub use config::project::{MANIFEST_FILE, Project};
pub use config::search_path::find_program;
pub use config::settings::{SETTINGS_FILE, Settings};
pub use release::install::{InstallRequest, Installation, Uninstallation, uninstall};
pub use release::signing::check::{Signature, SignerRole};
pub use release::signing::keys::SigningKey;
pub use release::verify_signed::{ArchiveOutcome, BadSignature, RebuiltArchive, VerifyRequest};
pub use release::{Artifact, Delivery, Release, ReleaseRequest, Revision};
pub use session::{Session, doctor};
pub use sys::host::host_triple;
