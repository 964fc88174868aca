//! Chooses the store and the executor: this machine's, or remote ones in front of them.

use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::event::Reporter;
use crate::base::tree::Tree;
use crate::config::options::Options;
use crate::config::project::Project;
use crate::exec::Executor;
use crate::exec::local::LocalExecutor;
use crate::store::hash_cache::HashCache;
use crate::store::{DiskStore, Store};

pub fn open(
    project: &Arc<Project>,
    options: &Options,
    hashes: &Arc<HashCache>,
    reporter: &Reporter,
) -> Result<(Arc<dyn Store>, Box<dyn Executor>)> {
    let folder = project.store_folder(&options.settings);
    let store = Arc::new(DiskStore::open(&folder, &options.cancel)?);
    let executor = LocalExecutor::new(
        project.clone(),
        store.clone(),
        hashes.clone(),
        options,
        reporter.clone(),
    );
    match options.uses_remote()? {
        false => Ok((store, Box::new(executor))),
        #[cfg(feature = "remote")]
        true => crate::remote::connect(project, options, reporter, hashes, store, executor),
        #[cfg(not(feature = "remote"))]
        true => Err(
            Error::usage("this bootlace was built without the feature `remote`")
                .help("build it with that feature, or pass `--no-remote`"),
        ),
    }
}

/// Sources are sent to workers, and published in releases.
pub fn keep_secrets_out(sources: &Tree, project: &Project, options: &Options) -> Result<()> {
    let settings = &options.settings;
    let secrets = [&settings.remote_header_file, &settings.remote_client_key];
    for secret in secrets.into_iter().flatten() {
        let file = project.locate(secret).canonicalize().unwrap_or_default();
        let path = file.strip_prefix(&project.root).ok().and_then(Path::to_str);
        if let Some(path) = path.filter(|path| sources.get(path).is_some()) {
            return Err(Error::usage(format!(
                "`{path}` holds credentials, and is among the sources"
            ))
            .help(format!("move it, or add \"!{path}\" to `sources`")));
        }
    }
    Ok(())
}
