//! Takes an order to a worker as an action of the protocol, and brings back the reply.
//!
//! The server is told never to cache these actions. Its key would not cover the files of the worker,
//! and a second run of a nondeterministic action would be answered with the first.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bazel_remote_apis::google::protobuf;
use tonic::{Code, Status};

use super::api::{self, command, platform};
use super::blobs::{Blob, BlobId};
use super::connection::{Answer, Connection, check};
use super::download::lost_file;
use super::order::{self, Order, Reply, Task};
use crate::base::scan::FileDigests;
use crate::config::search_path::search_path;
use crate::store::DiskStore;
use crate::store::hash_cache::HashCache;

/// What the watcher may take beyond the script's own time.
const OVERHEAD: Duration = Duration::from_secs(120);
/// The longest time-out that the protocol can state: 10,000 years.
const LONGEST: Duration = Duration::from_secs(315_576_000_000);

pub struct Courier {
    pub server: Arc<Connection>,
    pub store: Arc<DiskStore>,
    pub hashes: Arc<HashCache>,
    pub root: PathBuf,
    pub platform: BTreeMap<String, String>,
    pub watcher: PathBuf,
    pub watcher_blob: OnceLock<Answer<Blob>>,
}

/// A folder of the input root, and the blobs that make it up.
pub struct Folder {
    listing: Blob,
    files: Vec<Blob>,
}

/// What goes with an order to run a script.
pub struct Luggage<'a> {
    pub step: &'a Folder,
    pub inputs: &'a Folder,
    pub timeout: Duration,
    pub is_abandoned: &'a dyn Fn() -> bool,
}

impl Folder {
    pub fn of(files: BTreeMap<String, Blob>) -> Folder {
        let nodes = files
            .iter()
            .map(|(name, blob)| file_node(name, blob, false));
        Folder {
            listing: Blob::of_message(&api::Directory {
                files: nodes.collect(),
                ..Default::default()
            }),
            files: files.into_values().collect(),
        }
    }

    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.files.iter().chain([&self.listing])
    }
}

impl Courier {
    /// Gives the reply and the log. The files that a reply names are then in the store.
    pub fn deliver(&self, task: Task, luggage: Option<&Luggage>) -> Answer<(Reply, Vec<u8>)> {
        let capabilities = self.server.capabilities()?;
        let execution = capabilities.execution_capabilities.as_ref();
        if !execution.is_some_and(|execution| execution.exec_enabled) {
            return Err(Status::unimplemented("it does not execute actions"));
        }
        let root = self.root.clone();
        let order = Blob::of_json(&Order { root, task })?;
        match self.try_deliver(&order, luggage) {
            // An input or an output was dropped, or a worker was.
            Err(status) if is_worth_another_try(&status) && !self.server.is_down() => {
                self.server.present.lock().unwrap().clear();
                self.try_deliver(&order, luggage)
            }
            outcome => outcome,
        }
    }

    fn try_deliver(&self, order: &Blob, luggage: Option<&Luggage>) -> Answer<(Reply, Vec<u8>)> {
        let server = &self.server;
        let timeout = luggage.map_or(Duration::ZERO, |luggage| luggage.timeout);
        let limit = timeout.saturating_add(OVERHEAD).min(LONGEST);
        let folders = luggage.into_iter().flat_map(|luggage| {
            [
                (order::INPUTS_FOLDER, luggage.inputs),
                (order::STEP_FOLDER, luggage.step),
            ]
        });
        let watcher = self.watcher()?;
        let root = Blob::of_message(&api::Directory {
            files: vec![
                file_node(order::ORDER_FILE, order, false),
                file_node(order::WATCHER_FILE, watcher, true),
            ],
            directories: Vec::from_iter(folders.clone().map(|(name, folder)| api::DirectoryNode {
                name: name.to_owned(),
                digest: folder.listing.name(),
            })),
            ..Default::default()
        });
        let command = Blob::of_message(&self.command());
        let action = Blob::of_message(&api::Action {
            command_digest: command.name(),
            input_root_digest: root.name(),
            timeout: Some(protobuf::Duration {
                seconds: limit.as_secs().cast_signed(),
                nanos: 0,
            }),
            do_not_cache: true,
            platform: Some(self.platform()),
            ..Default::default()
        });
        let inputs = folders.flat_map(|(_, folder)| folder.blobs());
        server.upload(inputs.chain([watcher, order, &root, &command, &action]))?;

        let is_abandoned = || luggage.is_some_and(|luggage| (luggage.is_abandoned)());
        let response = server.execute(action.id, limit, &is_abandoned)?;
        check(response.status)?;
        if response.cached_result {
            return Err(Status::unimplemented(
                "it answers from its cache when told not to",
            ));
        }
        self.collect(response.result.unwrap_or_default())
    }

    /// The first caller sends it, and the others wait for that.
    fn watcher(&self) -> Answer<&Blob> {
        let send = || {
            let path = &self.watcher;
            let metadata = fs::metadata(path)?;
            let (digest, size) = (self.hashes.digest(path, &metadata)?, metadata.len());
            let blob = Blob::of_file(BlobId { digest, size }, path.clone());
            self.server.upload([&blob]).map(|()| blob)
        };
        let sent = self.watcher_blob.get_or_init(send);
        sent.as_ref().map_err(Status::clone)
    }

    #[expect(
        deprecated,
        reason = "servers before version 2.2 know only those fields"
    )]
    fn command(&self) -> api::Command {
        let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
        let program = format!("./{}", order::WATCHER_FILE);
        api::Command {
            arguments: owned(&[&program, order::WATCHER_FLAG, order::VERSION]),
            environment_variables: vec![command::EnvironmentVariable {
                name: "PATH".to_owned(),
                value: search_path().to_string_lossy().into_owned(),
            }],
            output_paths: owned(&[order::LOG_FILE, order::OUTPUTS_FOLDER, order::REPLY_FILE]),
            output_files: owned(&[order::LOG_FILE, order::REPLY_FILE]),
            output_directories: owned(&[order::OUTPUTS_FOLDER]),
            platform: Some(self.platform()),
            ..Default::default()
        }
    }

    fn platform(&self) -> api::Platform {
        let properties = self.platform.clone().into_iter();
        let properties = properties.map(|(name, value)| platform::Property { name, value });
        api::Platform {
            properties: properties.collect(),
        }
    }

    fn collect(&self, result: api::ActionResult) -> Answer<(Reply, Vec<u8>)> {
        let output = |path| {
            let file = result.output_files.iter().find(|file| file.path == path);
            file.map(|file| BlobId::from_api(&file.digest)).transpose()
        };
        let (Some(reply), 0) = (output(order::REPLY_FILE)?, result.exit_code) else {
            return Err(self.complaint(result));
        };
        let log = output(order::LOG_FILE)?;
        let mut contents = self.server.read(log.into_iter().chain([reply]))?;
        let mut take = |id| contents.remove(&id).ok_or_else(lost_file);
        let reply = serde_json::from_slice(&take(reply)?)
            .map_err(|cause| Status::unimplemented(format!("a reply is garbled: {cause}")))?;
        if let Reply::Executed(execution) = &reply {
            let files = execution.files.iter();
            let ids = files.map(|&(digest, size)| BlobId { digest, size });
            self.server.read_into(&self.store, ids)?;
            if !execution
                .result
                .files()
                .all(|digest| self.store.has(&digest))
            {
                return Err(lost_file());
            }
        }
        Ok((reply, log.map(take).transpose()?.unwrap_or_default()))
    }

    /// Why a watcher left no reply, in the first words that it printed.
    fn complaint(&self, result: api::ActionResult) -> Status {
        let stored = BlobId::from_api(&result.stderr_digest).ok();
        let stored = self.server.read(stored).unwrap_or_default();
        let printed = stored.into_values().next().unwrap_or(result.stderr_raw);
        let printed = String::from_utf8_lossy(&printed);
        let cause = match printed.trim().lines().next() {
            Some(line) => line.trim_start_matches("error: ").to_owned(),
            None => format!("exit code {}", result.exit_code),
        };
        Status::unimplemented(format!("a worker could not run the watcher ({cause})"))
    }
}

fn file_node(name: &str, blob: &Blob, is_executable: bool) -> api::FileNode {
    api::FileNode {
        name: name.to_owned(),
        digest: blob.name(),
        is_executable,
        ..Default::default()
    }
}

/// A failure of the connection has been retried already.
fn is_worth_another_try(status: &Status) -> bool {
    use Code::*;
    std::error::Error::source(status).is_none()
        && matches!(
            status.code(),
            FailedPrecondition | DataLoss | Internal | Unavailable | Aborted
        )
}
