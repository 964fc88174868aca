//! The store and the executor over Bazel's Remote Execution API, version 2.
//!
//! Both stand in front of this machine's own, and fall back on them. `docs/remote.md` says what is
//! trusted.

mod blobs;
mod cache;
mod channel;
mod connection;
mod courier;
mod download;
mod entry;
mod executor;
mod headers;
mod operation;
mod order;
mod slots;
mod upload;
pub mod watcher;

use std::sync::Arc;

use bazel_remote_apis::build::bazel::remote::execution::v2 as api;

use crate::base::error::Result;
use crate::base::event::Reporter;
use crate::config::options::Options;
use crate::config::project::Project;
use crate::exec::Executor;
use crate::exec::local::LocalExecutor;
use crate::store::hash_cache::HashCache;
use crate::store::{DiskStore, Store};
use cache::RemoteStore;
use connection::Connection;
use courier::Courier;
use executor::RemoteExecutor;
pub use order::WATCHER_FLAG;

/// Gives what a run uses in place of `store` and `executor`. Nothing is sent before the first
/// action is looked up.
pub fn connect(
    project: &Arc<Project>,
    options: &Options,
    reporter: &Reporter,
    hashes: &Arc<HashCache>,
    store: Arc<DiskStore>,
    executor: LocalExecutor,
) -> Result<(Arc<dyn Store>, Box<dyn Executor>)> {
    let open = |address| Connection::new(address, project, options, reporter.clone());
    let cache_address = options.remote_cache()?;
    let cache = cache_address.clone().map(open).transpose()?;
    let executor: Box<dyn Executor> = match options.remote_executor()? {
        None => Box::new(executor),
        Some(address) => {
            let is_cache_too = Some(&address) == cache_address.as_ref();
            let shared = cache.clone().filter(|_| is_cache_too);
            let courier = Courier {
                server: shared.map_or_else(|| open(address), Ok)?,
                store: store.clone(),
                hashes: hashes.clone(),
                root: project.root.clone(),
                platform: options.remote_platform(project),
                watcher: options.remote_watcher(project)?,
                watcher_blob: Default::default(),
            };
            Box::new(RemoteExecutor::new(
                courier, executor, project, options, reporter,
            ))
        }
    };
    let store: Arc<dyn Store> = match cache {
        Some(server) => Arc::new(RemoteStore::new(server, store, &options.settings)),
        None => store,
    };
    Ok((store, executor))
}
