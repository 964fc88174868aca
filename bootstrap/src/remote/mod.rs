//! The store and the executor over Bazel's Remote Execution API, version 2.
//!
//! Both stand in front of this machine's own, and fall back on them. `docs/remote.md` says what is
//! trusted.

mod blobs;
mod cache;
mod channel;
mod connection;
mod download;
mod entry;
mod headers;
mod upload;

use std::sync::Arc;

use bazel_remote_apis::build::bazel::remote::execution::v2 as api;

use crate::base::error::Result;
use crate::base::event::Reporter;
use crate::config::options::Options;
use crate::config::project::Project;
use crate::exec::Executor;
use crate::exec::local::LocalExecutor;
use crate::store::{DiskStore, Store};
use cache::RemoteStore;
use connection::Connection;

/// Gives what a run uses in place of `store` and `executor`. Nothing is sent before the first
/// action is looked up.
pub fn connect(
    project: &Arc<Project>,
    options: &Options,
    reporter: &Reporter,
    store: Arc<DiskStore>,
    executor: LocalExecutor,
) -> Result<(Arc<dyn Store>, Box<dyn Executor>)> {
    let open = |address| Connection::new(address, project, options, reporter.clone());
    let cache = options.remote_cache()?.map(open).transpose()?;
    let store: Arc<dyn Store> = match cache {
        Some(server) => Arc::new(RemoteStore::new(server, store, &options.settings)),
        None => store,
    };
    Ok((store, Box::new(executor)))
}
