//! Sends a server the blobs that it lacks.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::iter;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bazel_remote_apis::google::bytestream::WriteRequest;
use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use tonic::Status;

use super::api::content_addressable_storage_client::ContentAddressableStorageClient as Storage;
use super::api::{self, batch_update_blobs_request};
use super::blobs::{Blob, BlobId, Transfer};
use super::connection::{Answer, Connection, check, in_parallel};

/// So many names fit a message with room to spare.
const NAMES_PER_CALL: usize = 10_000;
const CHUNK_BYTES: u64 = 256 << 10;

impl Connection {
    pub fn upload<'a>(&self, blobs: impl IntoIterator<Item = &'a Blob>) -> Answer<()> {
        let unknown: BTreeMap<BlobId, &Blob> = {
            let present = self.present.lock().unwrap();
            let is_unknown = |blob: &&Blob| blob.id.size > 0 && !present.contains(&blob.id.digest);
            blobs
                .into_iter()
                .filter(is_unknown)
                .map(|blob| (blob.id, blob))
                .collect()
        };
        let ids = Vec::from_iter(unknown.keys().copied());
        let missing = self.find_missing(&ids)?;
        let missing = unknown
            .into_values()
            .filter(|blob| missing.contains(&blob.id));
        let transfers = self.transfers(missing, |blob| blob.id.size)?;
        in_parallel(&transfers, &|transfer| {
            self.retry(|| match transfer {
                Transfer::Batch(blobs) => self.write_batch(blobs),
                Transfer::Stream(blob) => self.write_stream(blob),
            })
        })?;
        self.present
            .lock()
            .unwrap()
            .extend(ids.iter().map(|id| id.digest));
        Ok(())
    }

    fn find_missing(&self, ids: &[BlobId]) -> Answer<HashSet<BlobId>> {
        let mut missing = HashSet::new();
        for ids in ids.chunks(NAMES_PER_CALL) {
            let response = self.call(|channel| async {
                let request = self.request(api::FindMissingBlobsRequest {
                    instance_name: self.instance.clone(),
                    blob_digests: ids.iter().map(|id| id.to_api()).collect(),
                    ..Default::default()
                });
                Storage::new(channel).find_missing_blobs(request).await
            })?;
            for name in response.missing_blob_digests {
                missing.insert(BlobId::from_api(&Some(name))?);
            }
        }
        Ok(missing)
    }

    fn write_batch(&self, blobs: &[&Blob]) -> Answer<()> {
        let part = |blob: &&Blob| {
            let mut data = Vec::new();
            blob.open()?.read_to_end(&mut data)?;
            Ok(batch_update_blobs_request::Request {
                digest: blob.name(),
                data,
                ..Default::default()
            })
        };
        let request = self.request(api::BatchUpdateBlobsRequest {
            instance_name: self.instance.clone(),
            requests: blobs.iter().map(part).collect::<Answer<_>>()?,
            ..Default::default()
        });
        let response = self.wait(Storage::new(self.channel()).batch_update_blobs(request))?;
        let parts = response.into_inner().responses;
        parts.into_iter().try_for_each(|part| check(part.status))
    }

    fn write_stream(&self, blob: &Blob) -> Answer<()> {
        let size = blob.id.size.cast_signed();
        let upload = format!("uploads/{}/", uuid::Uuid::new_v4());
        let mut resource_name = self.resource(&upload, blob.id);
        let (mut content, mut offset) = (blob.open()?, 0);
        let last_progress = Arc::new(Mutex::new(Instant::now()));
        let progress = last_progress.clone();
        // After a failed read the stream ends early, and the size that the server commits shows it.
        let chunks = iter::from_fn(move || {
            let mut data = Vec::new();
            let count = content
                .by_ref()
                .take(CHUNK_BYTES)
                .read_to_end(&mut data)
                .ok()?;
            let write_offset = offset;
            offset += count as i64;
            *progress.lock().unwrap() = Instant::now();
            (count > 0).then(|| WriteRequest {
                resource_name: std::mem::take(&mut resource_name),
                write_offset,
                finish_write: offset == size,
                data,
            })
        });
        let request = self.request(futures_util::stream::iter(chunks));
        let response = self.wait_while(
            ByteStreamClient::new(self.channel()).write(request),
            &mut || self.check_silence(*last_progress.lock().unwrap()),
        )?;
        match response.into_inner().committed_size == size {
            true => Ok(()),
            false => Err(Status::aborted("it kept only a part of a file")),
        }
    }
}
