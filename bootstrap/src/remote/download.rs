//! Fetches blobs, and checks each against its digest.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Mutex;

use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use bazel_remote_apis::google::bytestream::{ReadRequest, ReadResponse};
use tonic::{Code, Status, Streaming};

use super::api;
use super::api::content_addressable_storage_client::ContentAddressableStorageClient as Storage;
use super::blobs::{BlobId, Transfer};
use super::connection::{Answer, Connection, check, in_parallel};
use crate::base::digest::Digest;
use crate::store::DiskStore;

/// Records, listings and logs are read into memory.
const MEMORY_BYTES: u64 = 256 << 20;

/// Takes a blob's content in, and says whether it was sound.
type Sink<'a> = &'a (dyn Fn(BlobId, &mut dyn Read) -> Answer<bool> + Sync);

impl Connection {
    /// Leaves out those that the server has lost or spoilt.
    pub fn read(&self, ids: impl IntoIterator<Item = BlobId>) -> Answer<HashMap<BlobId, Vec<u8>>> {
        let contents = Mutex::new(HashMap::new());
        let ids = ids.into_iter().filter(|id| id.size <= MEMORY_BYTES);
        self.download(ids.collect(), &|id, reader| {
            let mut content = Vec::new();
            let is_sound = Digest::of_copy(reader, &mut content)? == id.digest;
            contents
                .lock()
                .unwrap()
                .extend(is_sound.then_some((id, content)));
            Ok(is_sound)
        })?;
        Ok(contents.into_inner().unwrap())
    }

    /// Adds to `store` those that it lacks, unless the server has lost or spoilt them.
    pub fn read_into(
        &self,
        store: &DiskStore,
        ids: impl IntoIterator<Item = BlobId>,
    ) -> Answer<()> {
        let mut ids = BTreeSet::from_iter(ids);
        ids.retain(|id| !store.has(&id.digest));
        self.download(ids, &|id, reader| {
            let written = store.write(reader, &id.digest, Path::new("a download"));
            written.map_err(|error| Status::out_of_range(error.message))
        })
    }

    fn download(&self, mut ids: BTreeSet<BlobId>, sink: Sink) -> Answer<()> {
        if let Some(empty) = ids.iter().find(|id| id.size == 0).copied() {
            ids.remove(&empty);
            sink(empty, &mut io::empty())?;
        }
        let take = |id: BlobId, content: Answer<&mut dyn Read>| {
            match content.and_then(|content| sink(id, &mut content.take(id.size))) {
                Ok(true) => {}
                Err(status) if status.code() != Code::NotFound => return Err(status),
                _ => self.report(&lost_file(), "what needs it is built again"),
            }
            Ok(())
        };
        in_parallel(
            &self.transfers(ids, |id| id.size)?,
            &|transfer| match transfer {
                Transfer::Batch(ids) => self.read_batch(ids)?.into_iter().try_for_each(|part| {
                    let mut content = &*part.data;
                    let content = check(part.status).map(|()| &mut content as &mut dyn Read);
                    take(BlobId::from_api(&part.digest)?, content)
                }),
                Transfer::Stream(id) => {
                    let mut download = Download::new(self, *id);
                    take(*id, Ok(&mut download))?;
                    download.failure.map_or(Ok(()), Err)
                }
            },
        )
    }

    fn read_batch(&self, ids: &[BlobId]) -> Answer<Vec<api::batch_read_blobs_response::Response>> {
        let response = self.call(|channel| async {
            let request = self.request(api::BatchReadBlobsRequest {
                instance_name: self.instance.clone(),
                digests: ids.iter().map(|id| id.to_api()).collect(),
                ..Default::default()
            });
            Storage::new(channel).batch_read_blobs(request).await
        })?;
        Ok(response.responses)
    }
}

pub fn lost_file() -> Status {
    Status::data_loss("it has lost or spoilt a file")
}

/// A large blob. A stream that is dropped goes on where it was; one that fails ends early.
struct Download<'a> {
    server: &'a Connection,
    id: BlobId,
    stream: Option<Streaming<ReadResponse>>,
    chunk: Cursor<Vec<u8>>,
    received: u64,
    failure: Option<Status>,
}

impl Download<'_> {
    fn new(server: &Connection, id: BlobId) -> Download<'_> {
        Download {
            server,
            id,
            stream: None,
            chunk: Cursor::default(),
            received: 0,
            failure: None,
        }
    }

    fn next_chunk(&mut self) -> Answer<Vec<u8>> {
        let server = self.server;
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => {
                let request = server.request(ReadRequest {
                    resource_name: server.resource("", self.id),
                    read_offset: self.received.cast_signed(),
                    read_limit: 0,
                });
                server
                    .wait(ByteStreamClient::new(server.channel()).read(request))?
                    .into_inner()
            }
        };
        let data = server.wait(async {
            loop {
                match stream.message().await? {
                    Some(chunk) if chunk.data.is_empty() => {}
                    Some(chunk) => return Ok(chunk.data),
                    None => return Err(Status::not_found("")),
                }
            }
        })?;
        self.stream = Some(stream);
        self.received += data.len() as u64;
        Ok(data)
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            match self.server.retry(|| self.next_chunk()) {
                Ok(data) => self.chunk = Cursor::new(data),
                Err(status) if status.code() == Code::NotFound => {}
                Err(status) => {
                    // The one warning should name this, and not the file that it cuts short.
                    self.server.give_up(&status);
                    self.failure = Some(status);
                }
            }
        }
        self.chunk.read(buffer)
    }
}
