//! Contents as a server names them, and how they are grouped into calls.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::PathBuf;
use std::sync::Arc;

use prost::Message;
use tonic::Status;

use super::api;
use super::connection::{Answer, Connection};
use crate::base::digest::Digest;
use crate::base::tree::Entry;
use crate::store::{DiskStore, Store};

/// gRPC's usual limit on a message is 4 MiB, whatever a server states.
const BATCH_BYTES: u64 = 2 << 20;
/// What a blob's name and status add to a batch, at most.
const OVERHEAD_BYTES: u64 = 128;

/// The size is part of the name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlobId {
    pub digest: Digest,
    pub size: u64,
}

/// Something to send.
#[derive(Clone)]
pub struct Blob {
    pub id: BlobId,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Memory(Arc<[u8]>),
    Store(Arc<DiskStore>),
    File(PathBuf),
}

impl BlobId {
    pub fn of(entry: &Entry) -> Option<BlobId> {
        match *entry {
            Entry::File { digest, size, .. } => Some(BlobId { digest, size }),
            _ => None,
        }
    }

    pub fn from_api(name: &Option<api::Digest>) -> Answer<BlobId> {
        let parse = |name: &api::Digest| {
            Some(BlobId {
                digest: name.hash.parse().ok()?,
                size: name.size_bytes.try_into().ok()?,
            })
        };
        let id = name.as_ref().and_then(parse);
        id.ok_or_else(|| Status::data_loss("it sent a digest that is not a SHA-256"))
    }

    pub fn to_api(self) -> api::Digest {
        api::Digest {
            hash: self.digest.to_string(),
            size_bytes: self.size.cast_signed(),
        }
    }
}

impl Blob {
    pub fn of(content: impl Into<Vec<u8>>) -> Blob {
        let content = content.into();
        let (digest, size) = (Digest::of(&content), content.len() as u64);
        Blob {
            id: BlobId { digest, size },
            source: Source::Memory(content.into()),
        }
    }

    pub fn of_message(message: &impl Message) -> Blob {
        Blob::of(message.encode_to_vec())
    }

    pub fn of_json(value: &impl serde::Serialize) -> Answer<Blob> {
        let json = serde_json::to_vec(value);
        json.map(Blob::of)
            .map_err(|cause| Status::invalid_argument(cause.to_string()))
    }

    pub fn stored(id: BlobId, store: &Arc<DiskStore>) -> Blob {
        let source = Source::Store(store.clone());
        Blob { id, source }
    }

    pub fn of_file(id: BlobId, path: PathBuf) -> Blob {
        let source = Source::File(path);
        Blob { id, source }
    }

    pub fn name(&self) -> Option<api::Digest> {
        Some(self.id.to_api())
    }

    pub fn open(&self) -> Answer<Box<dyn Read + Send>> {
        let file = match &self.source {
            Source::Memory(content) => return Ok(Box::new(Cursor::new(content.clone()))),
            Source::Store(store) => store.open_file(&self.id.digest),
            Source::File(path) => File::open(path).ok(),
        };
        let lost = || Status::not_found("a file for it is gone from this machine");
        Ok(Box::new(file.ok_or_else(lost)?))
    }
}

/// What one call moves.
pub enum Transfer<T> {
    Batch(Vec<T>),
    Stream(T),
}

impl Connection {
    /// Batches what fits the server's limit, and streams the rest.
    pub fn transfers<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        size_of: fn(&T) -> u64,
    ) -> Answer<Vec<Transfer<T>>> {
        let capabilities = self.capabilities()?;
        let stated = capabilities.cache_capabilities.as_ref();
        let stated = stated.and_then(|cache| u64::try_from(cache.max_batch_total_size_bytes).ok());
        let limit = stated.filter(|limit| (1..BATCH_BYTES).contains(limit));
        let limit = limit.unwrap_or(BATCH_BYTES);
        let (mut transfers, mut batch, mut total) = (Vec::new(), Vec::new(), 0);
        for item in items {
            let size = size_of(&item).saturating_add(OVERHEAD_BYTES);
            if size > limit {
                transfers.push(Transfer::Stream(item));
                continue;
            }
            if total + size > limit {
                transfers.push(Transfer::Batch(std::mem::take(&mut batch)));
                total = 0;
            }
            batch.push(item);
            total += size;
        }
        transfers.extend((!batch.is_empty()).then_some(Transfer::Batch(batch)));
        Ok(transfers)
    }

    /// The name of a blob in the ByteStream API. `middle` is empty for reading.
    pub fn resource(&self, middle: &str, BlobId { digest, size }: BlobId) -> String {
        let slash = if self.instance.is_empty() { "" } else { "/" };
        format!("{}{slash}{middle}blobs/{digest}/{size}", self.instance)
    }
}
