//! The servers that the settings name.

use super::options::{Options, RemoteUse};
use crate::base::error::{Error, Result};
use crate::base::text::one_line;

/// Holds what a header file would.
pub const HEADERS_VARIABLE: &str = "BOOTLACE_REMOTE_HEADERS";

/// Where a server of the Remote Execution API listens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub is_secure: bool,
    /// `HOST:PORT`
    pub authority: String,
}

impl Address {
    /// No error repeats `url`, which may hold a password.
    fn parse(setting: &str, url: &str) -> Result<Address> {
        let refuse = |cause: &str| Error::usage(format!("the URL of `{setting}` {cause}"));
        let form = "write grpc://HOST:PORT, or grpcs://HOST:PORT for TLS";
        let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
        let is_secure = match scheme.to_ascii_lowercase().as_str() {
            "grpc" => false,
            "grpcs" => true,
            _ => return Err(refuse("starts with neither grpc:// nor grpcs://").help(form)),
        };
        let authority = rest.trim_end_matches('/');
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.:[]".contains(letter);
        let port = authority
            .rsplit_once(':')
            .filter(|_| !authority.ends_with(']'));
        if authority.contains('@') {
            Err(refuse("holds credentials, which messages would show")).map_err(|error| {
                error.help(format!("send them as a header, in {HEADERS_VARIABLE}"))
            })
        } else if authority.contains('/') {
            Err(refuse("has a path").help("name an instance with `remote-instance`"))
        } else if authority.is_empty()
            || !authority.chars().all(is_plain)
            || port.is_some_and(|(host, port)| host.is_empty() || port.parse::<u16>().is_err())
        {
            Err(refuse("names no host and port").help(form))
        } else {
            Ok(Address {
                is_secure,
                authority: authority.to_owned(),
            })
        }
    }
}

impl Options {
    /// The cache that this run may use.
    pub(crate) fn remote_cache(&self) -> Result<Option<Address>> {
        let cache = self.server("remote-cache", &self.settings.remote_cache)?;
        Ok(cache.or(self.remote_executor()?))
    }

    /// The executor that this run may use.
    pub(crate) fn remote_executor(&self) -> Result<Option<Address>> {
        self.server("remote-executor", &self.settings.remote_executor)
    }

    /// An empty URL is none, as a CI variable is where its secret is withheld.
    fn server(&self, setting: &str, url: &Option<String>) -> Result<Option<Address>> {
        url.as_ref()
            .filter(|url| self.remote != RemoteUse::Off && !url.trim().is_empty())
            .map(|url| Address::parse(setting, url))
            .transpose()
    }

    /// How messages and stored results name a server: by its URL and the instance.
    pub(crate) fn name_of(&self, address: &Address) -> String {
        let scheme = if address.is_secure { "grpcs" } else { "grpc" };
        let url = format!("{scheme}://{}", address.authority);
        match self.settings.remote_instance.as_deref() {
            None | Some("") => url,
            Some(instance) => format!("{url} ({})", one_line(instance)),
        }
    }

    /// Whether this run takes a stored result that came from `cache`, or else from `executor`. A run
    /// that would not have asked that server does not.
    pub(crate) fn trusts(&self, cache: Option<&String>, executor: Option<&String>) -> bool {
        let is_named = |name: &String, address: Result<Option<Address>>| {
            address
                .is_ok_and(|address| address.is_some_and(|address| self.name_of(&address) == *name))
        };
        match cache {
            Some(cache) => is_named(cache, self.remote_cache()),
            None => executor.is_none_or(|executor| is_named(executor, self.remote_executor())),
        }
    }

    /// Whether this run may use any server.
    pub(crate) fn uses_remote(&self) -> Result<bool> {
        Ok(self.remote_cache()?.is_some())
    }

    /// Refuses `task` in a session that may take results from a server.
    pub(crate) fn refuse_remote(&self, task: &str) -> Result<()> {
        match self.uses_remote()? {
            true => Err(
                Error::usage(format!("{task} must not rest on a remote server"))
                    .help("open the session with `RemoteUse::Off`"),
            ),
            false => Ok(()),
        }
    }
}

#[cfg(feature = "remote")]
mod of_executor {
    use std::collections::BTreeMap;
    use std::fs::File;
    use std::path::PathBuf;

    use super::{Error, Options, Result};
    use crate::base::error::IoContext;
    use crate::config::project::Project;

    const DEFAULT_JOBS: usize = 32;

    impl Options {
        pub(crate) fn remote_jobs(&self) -> usize {
            let jobs = self.settings.remote_jobs;
            jobs.map_or(DEFAULT_JOBS.max(self.jobs()), Into::into)
        }

        /// An empty value takes back the manifest's.
        pub(crate) fn remote_platform(&self, project: &Project) -> BTreeMap<String, String> {
            let mut platform = project.manifest.remote_platform.clone();
            platform.extend(self.settings.remote_platform.clone());
            platform.retain(|_, value| !value.is_empty());
            platform
        }

        pub(crate) fn remote_watcher(&self, project: &Project) -> Result<PathBuf> {
            let Some(watcher) = &self.settings.remote_watcher else {
                return Err(Error::usage("a remote executor needs `remote-watcher`")
                    .help("name a `bootlace` program that its workers can run"));
            };
            let watcher = project.locate(watcher);
            File::open(&watcher).cannot("read", &watcher)?;
            Ok(watcher)
        }
    }
}
