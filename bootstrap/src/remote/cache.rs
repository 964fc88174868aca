//! The store of this machine, with a server's cache behind it.
//!
//! A result is fetched whole, and only then recorded here, marked with its origin. So nothing later
//! in the run needs the server. Results go the other way in the background.

use std::collections::BTreeMap;
use std::fs::File;
use std::iter;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use tonic::Status;

use super::api;
use super::blobs::{Blob, BlobId};
use super::connection::{Answer, Connection, in_parallel};
use super::entry::{RECORDS_PER_KEY, Record, action_blobs};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::config::settings::Settings;
use crate::store::{ActionResult, DiskStore, Store, WhichHold};

pub struct RemoteStore {
    server: Arc<Connection>,
    local: Arc<DiskStore>,
    /// Nothing if the cache is only read.
    writer: Mutex<Option<Writer>>,
}

struct Writer {
    queue: Sender<(Digest, Change)>,
    thread: JoinHandle<()>,
}

enum Change {
    /// A result of this run, which replaces the server's for the same outside paths.
    Record(ActionResult),
    /// One of an earlier run, which does not.
    Offer(ActionResult),
    Forget,
}

impl RemoteStore {
    pub fn new(server: Arc<Connection>, local: Arc<DiskStore>, settings: &Settings) -> RemoteStore {
        let writer = (settings.remote_read_only != Some(true)).then(|| {
            let (server, local) = (server.clone(), local.clone());
            let (queue, changes) = mpsc::channel();
            let thread = thread::spawn(move || {
                if let Err(status) = write_all(&server, &local, &changes) {
                    server.report(&status, "no more results are sent to it");
                }
            });
            Writer { queue, thread }
        });
        RemoteStore {
            server,
            local,
            writer: Mutex::new(writer),
        }
    }

    fn send(&self, key: Digest, change: Change) {
        if let Some(writer) = &*self.writer.lock().unwrap() {
            _ = writer.queue.send((key, change));
        }
    }

    /// Takes a few rounds of calls, however many keys there are.
    fn try_fetch(&self, keys: &[Digest], which_hold: WhichHold) -> Answer<()> {
        let (server, local) = (&*self.server, &*self.local);
        let mut candidates = self.records(keys)?;
        server.read_into(local, candidates.iter().map(|(_, record)| record.outside()))?;
        let results = Vec::from_iter(candidates.iter().map(|(_, record)| &record.result));
        let mut holds = which_hold(&results).into_iter();
        candidates.retain(|_| holds.next() == Some(true));
        candidates.dedup_by_key(|(key, _)| *key);
        server.read_into(
            local,
            candidates.iter().flat_map(|(_, record)| record.files()),
        )?;
        for (key, record) in candidates {
            if record.files().all(|id| local.has(&id.digest)) {
                let result = ActionResult {
                    fetched_from: Some(server.name.clone()),
                    ..record.result
                };
                let recorded = local.record(key, &result);
                recorded.map_err(|error| Status::out_of_range(error.message))?;
            }
        }
        Ok(())
    }

    /// By key, and then the latest first.
    fn records(&self, keys: &[Digest]) -> Answer<Vec<(Digest, Record)>> {
        let mut ids = Vec::new();
        for (key, files) in get_entries(&self.server, keys)? {
            for file in files {
                ids.push((key, BlobId::from_api(&file.digest)?));
            }
        }
        let contents = self.server.read(ids.iter().map(|(_, id)| *id))?;
        let parse = |(key, id)| Some((key, Record::parse(&key, contents.get(&id)?)?));
        Ok(ids.into_iter().filter_map(parse).collect())
    }
}

fn get_entries(
    server: &Connection,
    keys: &[Digest],
) -> Answer<BTreeMap<Digest, Vec<api::OutputFile>>> {
    server.capabilities()?;
    let entries = Mutex::new(BTreeMap::new());
    in_parallel(keys, &|key| {
        let entry = server.get_entry(key)?;
        entries.lock().unwrap().insert(*key, entry);
        Ok(())
    })?;
    Ok(entries.into_inner().unwrap())
}

fn write_all(
    server: &Connection,
    local: &Arc<DiskStore>,
    changes: &Receiver<(Digest, Change)>,
) -> Answer<()> {
    while let Ok(first) = changes.recv() {
        let capabilities = server.capabilities()?;
        let cache = capabilities.cache_capabilities.as_ref();
        let update = cache.and_then(|cache| cache.action_cache_update_capabilities);
        if !update.is_some_and(|update| update.update_enabled) {
            return Err(Status::permission_denied(
                "it takes no results from this client",
            ));
        }
        write(
            server,
            local,
            iter::once(first).chain(changes.try_iter()).collect(),
        )?;
    }
    Ok(())
}

/// Of two clients that write one entry at once, one loses its record. That costs only time.
fn write(
    server: &Connection,
    local: &Arc<DiskStore>,
    changes: Vec<(Digest, Change)>,
) -> Answer<()> {
    let before = get_entries(server, &Vec::from_iter(changes.iter().map(|(key, _)| *key)))?;
    let (mut entries, mut blobs) = (before.clone(), Vec::new());
    for (key, change) in changes {
        let entry = entries.entry(key).or_default();
        let (result, replaces) = match change {
            Change::Record(result) => (result, true),
            Change::Offer(result) => (result, false),
            Change::Forget => {
                entry.clear();
                continue;
            }
        };
        let Some(record) = Record::new(key, result, &**local) else {
            continue;
        };
        let path = record.outside().digest.to_string();
        let is_new = entry.iter().all(|file| file.path != path);
        if replaces || is_new && record.files().all(|id| local.lists(&id.digest)) {
            let json = Blob::of_json(&record)?;
            entry.retain(|file| file.path != path);
            entry.truncate(RECORDS_PER_KEY - 1);
            let digest = json.name();
            entry.insert(
                0,
                api::OutputFile {
                    path,
                    digest,
                    ..Default::default()
                },
            );
            blobs.extend(
                record
                    .files()
                    .map(|id| Blob::stored(id, local))
                    .chain([json]),
            );
        }
    }
    let changed = entries
        .into_iter()
        .filter(|(key, entry)| before[key] != *entry);
    let changed = Vec::from_iter(changed);
    blobs.extend(changed.iter().flat_map(|(key, _)| action_blobs(key)));
    server.upload(&blobs)?;
    in_parallel(&changed, &|(key, entry)| server.set_entry(key, entry))
}

impl Store for RemoteStore {
    fn fetch(&self, keys: &[Digest], which_hold: WhichHold) {
        if !keys.is_empty()
            && let Err(status) = self.try_fetch(keys, which_hold)
        {
            self.server.give_up(&status);
        }
    }

    fn offer(&self, key: Digest, result: &ActionResult) {
        if result.fetched_from.is_none() {
            self.send(key, Change::Offer(result.clone()));
        }
    }

    fn find(
        &self,
        key: &Digest,
        is_wanted: &mut dyn FnMut(&ActionResult) -> bool,
    ) -> Option<ActionResult> {
        self.local.find(key, is_wanted)
    }

    fn record(&self, key: Digest, result: &ActionResult) -> Result<()> {
        self.send(key, Change::Record(result.clone()));
        self.local.record(key, result)
    }

    fn forget(&self, key: Digest) -> Result<()> {
        self.send(key, Change::Forget);
        self.local.forget(key)
    }

    fn lists(&self, digest: &Digest) -> bool {
        self.local.lists(digest)
    }

    fn open_file(&self, digest: &Digest) -> Option<File> {
        self.local.open_file(digest)
    }

    fn copy_in(&self, origin: &Path, digest: &Digest) -> Result<bool> {
        self.local.copy_in(origin, digest)
    }

    fn move_in(&self, origin: &Path, digest: &Digest) -> Result<bool> {
        self.local.move_in(origin, digest)
    }

    fn add(&self, content: &[u8]) -> Result<Digest> {
        self.local.add(content)
    }

    fn close(&self, limit: u64) -> Result<bool> {
        if let Some(Writer { queue, thread }) = self.writer.lock().unwrap().take() {
            drop(queue);
            thread.join().expect("the writer does not panic");
        }
        self.local.close(limit)
    }
}
