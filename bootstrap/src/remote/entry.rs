//! How results lie in a server's action cache.
//!
//! A key's entry is that of an action that is never run, with the key as its argument. Its output
//! files are records, the latest first: one for each state of the outside paths, and named after it.
//! A record is a result as JSON. The files that it names are blobs like any other.

use serde::{Deserialize, Serialize};
use tonic::Code;

use super::api::{self, action_cache_client::ActionCacheClient};
use super::blobs::{Blob, BlobId};
use super::connection::{Answer, Connection};
use crate::base::digest::Digest;
use crate::base::tree::Tree;
use crate::store::{ActionResult, Store};

/// A change to the format of entries or records needs another name.
const FORMAT: &str = "bootlace-result-v1";
pub const RECORDS_PER_KEY: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// So that a server which mixes up its entries gives misses.
    key: Digest,
    pub result: ActionResult,
    outside_size: u64,
    trace_size: u64,
}

impl Record {
    /// Nothing for a result that was not watched, which no other machine could check.
    pub fn new(key: Digest, result: ActionResult, store: &dyn Store) -> Option<Record> {
        let watched = result.watched?;
        let size = |digest| Some(store.open_file(&digest)?.metadata().ok()?.len());
        Some(Record {
            key,
            outside_size: size(watched.outside)?,
            trace_size: size(watched.trace)?,
            result,
        })
    }

    pub fn parse(key: &Digest, json: &[u8]) -> Option<Record> {
        let record: Record = serde_json::from_slice(json).ok()?;
        let result = &record.result;
        (record.key == *key && result.watched.is_some() && stays_inside(result)).then_some(record)
    }

    pub fn outside(&self) -> BlobId {
        BlobId {
            digest: self.result.watched.expect("a record was watched").outside,
            size: self.outside_size,
        }
    }

    /// All the blobs that it names.
    pub fn files(&self) -> impl Iterator<Item = BlobId> {
        let trace = self.result.watched.map(|watched| BlobId {
            digest: watched.trace,
            size: self.trace_size,
        });
        let written = self.result.written.iter();
        let written = written.filter_map(|(_, entry)| BlobId::of(entry));
        written.chain(trace).chain([self.outside()])
    }
}

/// Whether writing its files touches nothing but `$out`: no path climbs, or goes through a link.
pub fn stays_inside(result: &ActionResult) -> bool {
    let mut tree = Tree::default();
    result.written.iter().all(|(path, entry)| {
        let is_plain = path.split('/').all(|name| !matches!(name, "" | "." | ".."));
        let is_free = tree.obstacle(path, entry).is_none();
        tree.insert(path.clone(), entry.clone());
        is_plain && is_free
    })
}

/// The action of a key's entry, and what it names. A server must have them before the entry.
pub fn action_blobs(key: &Digest) -> [Blob; 2] {
    let command = Blob::of_message(&api::Command {
        arguments: vec![FORMAT.to_owned(), key.to_string()],
        ..Default::default()
    });
    let action = Blob::of_message(&api::Action {
        command_digest: command.name(),
        input_root_digest: Blob::of([]).name(),
        ..Default::default()
    });
    [action, command]
}

impl Connection {
    pub fn get_entry(&self, key: &Digest) -> Answer<Vec<api::OutputFile>> {
        let [action, _] = action_blobs(key);
        let answer = self.call(|channel| async {
            let request = self.request(api::GetActionResultRequest {
                instance_name: self.instance.clone(),
                action_digest: action.name(),
                ..Default::default()
            });
            ActionCacheClient::new(channel)
                .get_action_result(request)
                .await
        });
        match answer {
            Err(status) if status.code() == Code::NotFound => Ok(Vec::new()),
            answer => Ok(answer?
                .output_files
                .into_iter()
                .take(RECORDS_PER_KEY)
                .collect()),
        }
    }

    pub fn set_entry(&self, key: &Digest, records: &[api::OutputFile]) -> Answer<()> {
        let [action, _] = action_blobs(key);
        let entry = api::ActionResult {
            output_files: records.to_vec(),
            // Some servers refuse a result that encodes to nothing.
            execution_metadata: Some(api::ExecutedActionMetadata {
                worker: FORMAT.to_owned(),
                ..Default::default()
            }),
            ..Default::default()
        };
        self.call(|channel| async {
            let request = self.request(api::UpdateActionResultRequest {
                instance_name: self.instance.clone(),
                action_digest: action.name(),
                action_result: Some(entry.clone()),
                ..Default::default()
            });
            ActionCacheClient::new(channel)
                .update_action_result(request)
                .await
        })?;
        Ok(())
    }
}
