//! One server: its channel, and the waiting, retrying and giving up that all calls to it share.
//!
//! The engine has threads and no tasks, so every call blocks its caller.

use std::collections::HashSet;
use std::error::Error as _;
use std::iter;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use bazel_remote_apis::google::{protobuf, rpc};
use prost::Message;
use tokio::runtime::{self, Runtime};
use tonic::metadata::MetadataMap;
use tonic::transport::Channel;
use tonic::{Code, Request, Response, Status};

use super::api::capabilities_client::CapabilitiesClient;
use super::api::{self, digest_function};
use super::channel::{endpoint, metadata};
use super::headers::headers;
use crate::base::cancel::Cancel;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::event::Reporter;
use crate::base::text::one_line;
use crate::config::options::Options;
use crate::config::project::Project;
use crate::config::remote::Address;

const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
/// The pause before each retry.
const PAUSES: [Duration; 3] = [
    Duration::from_millis(100),
    Duration::from_millis(400),
    Duration::from_millis(1600),
];
/// How often a waiting call looks for Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(25);
const CALLS_AT_ONCE: usize = 16;

/// What a server gave, or why it did not.
pub type Answer<T> = Result<T, Status>;

pub struct Connection {
    /// Its URL and instance.
    pub name: String,
    pub instance: String,
    /// How long the server may be silent.
    pub timeout: Duration,
    cancel: Cancel,
    /// The blobs that the server is known to have.
    pub present: Mutex<HashSet<Digest>>,
    /// When an action of this run was last known to be out of the queue.
    pub last_at_work: Mutex<Instant>,
    reporter: Reporter,
    channel: Channel,
    metadata: MetadataMap,
    secrets: Vec<String>,
    capabilities: Mutex<Option<Arc<api::ServerCapabilities>>>,
    is_down: AtomicBool,
    warnings: Mutex<HashSet<&'static str>>,
    runtime: Option<Runtime>,
}

#[derive(Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    retry_delay: Option<protobuf::Duration>,
}

impl Connection {
    pub fn new(
        address: Address,
        project: &Project,
        options: &Options,
        reporter: Reporter,
    ) -> Result<Arc<Connection>> {
        let settings = &options.settings;
        let header_file = settings.remote_header_file.as_ref();
        let headers = headers(header_file.map(|file| project.locate(file)).as_deref())?;
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .map_err(|cause| Error::usage(format!("cannot start the remote client: {cause}")))?;
        let channel = {
            let _in_runtime = runtime.enter();
            endpoint(&address, project, settings)?.connect_lazy()
        };
        let seconds = settings.remote_timeout;
        let seconds = seconds.map_or(DEFAULT_TIMEOUT_SECONDS, |seconds| seconds.get().into());
        let words = headers.iter().flat_map(|(_, value)| value.split(' '));
        Ok(Arc::new(Connection {
            name: options.name_of(&address),
            instance: settings.remote_instance.clone().unwrap_or_default(),
            timeout: Duration::from_secs(seconds),
            cancel: options.cancel.clone(),
            present: Mutex::default(),
            last_at_work: Mutex::new(Instant::now()),
            reporter,
            channel,
            secrets: words
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect(),
            metadata: metadata(&headers),
            capabilities: Mutex::default(),
            is_down: AtomicBool::new(false),
            warnings: Mutex::default(),
            runtime: Some(runtime),
        }))
    }

    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    pub fn request<T>(&self, message: T) -> Request<T> {
        Request::from_parts(self.metadata.clone(), Default::default(), message)
    }

    /// One call, which is made again while its failure may pass.
    pub fn call<T, F>(&self, start: impl Fn(Channel) -> F) -> Answer<T>
    where
        F: Future<Output = Answer<Response<T>>>,
    {
        self.retry(|| self.wait(start(self.channel())).map(Response::into_inner))
    }

    pub fn retry<T>(&self, mut attempt: impl FnMut() -> Answer<T>) -> Answer<T> {
        for pause in PAUSES {
            match attempt() {
                Err(status) if may_pass(&status) && !self.is_down() => {
                    let pause = retry_delay(&status).unwrap_or(pause).min(self.timeout);
                    let started = Instant::now();
                    while started.elapsed() < pause && !self.is_down() {
                        thread::sleep(PATIENCE);
                    }
                }
                outcome => return outcome,
            }
        }
        attempt()
    }

    /// Waits for as long as the server may be silent.
    pub fn wait<T>(&self, future: impl Future<Output = Answer<T>>) -> Answer<T> {
        let started = Instant::now();
        self.wait_while(future, &mut || self.check_silence(started))
    }

    pub fn check_silence(&self, since: Instant) -> Answer<()> {
        if since.elapsed() < self.timeout {
            return Ok(());
        }
        let seconds = self.timeout.as_secs();
        Err(Status::deadline_exceeded(format!(
            "no answer in {seconds} s"
        )))
    }

    /// Waits until `check` fails, the run is cancelled, or the server is given up.
    pub fn wait_while<T>(
        &self,
        future: impl Future<Output = Answer<T>>,
        check: &mut dyn FnMut() -> Answer<()>,
    ) -> Answer<T> {
        let mut future = pin!(future);
        while !self.is_down() {
            if let Some(answer) = self.wait_at_most(PATIENCE, &mut future) {
                return answer;
            }
            check()?;
        }
        Err(Status::unavailable("it had failed before"))
    }

    pub fn wait_at_most<F: Future>(&self, time: Duration, future: F) -> Option<F::Output> {
        let runtime = self.runtime.as_ref()?;
        runtime.block_on(async { tokio::time::timeout(time, future).await.ok() })
    }

    pub fn capabilities(&self) -> Answer<Arc<api::ServerCapabilities>> {
        let mut known = self.capabilities.lock().unwrap();
        if let Some(known) = &*known {
            return Ok(known.clone());
        }
        let capabilities = self.ask_capabilities()?;
        let cache = capabilities.cache_capabilities.as_ref();
        let sha256 = i32::from(digest_function::Value::Sha256);
        if !cache.is_some_and(|cache| cache.digest_functions.contains(&sha256)) {
            return Err(Status::unimplemented("it does not store files by SHA-256"));
        }
        Ok(known.insert(Arc::new(capabilities)).clone())
    }

    pub fn ask_capabilities(&self) -> Answer<api::ServerCapabilities> {
        self.call(|channel| async {
            let instance_name = self.instance.clone();
            let request = self.request(api::GetCapabilitiesRequest { instance_name });
            CapabilitiesClient::new(channel)
                .get_capabilities(request)
                .await
        })
    }

    /// Whether no more calls are made.
    pub fn is_down(&self) -> bool {
        self.is_down.load(Ordering::SeqCst) || self.cancel.is_cancelled()
    }

    pub fn give_up(&self, status: &Status) {
        self.warn("this run goes on without it", status);
        self.is_down.store(true, Ordering::SeqCst);
    }

    /// Gives up on a server that is out of reach. Any other failure has only this `consequence`.
    pub fn report(&self, status: &Status, consequence: &'static str) {
        let is_silent = matches!(status.code(), Code::Unavailable | Code::DeadlineExceeded);
        match is_silent || status.source().is_some() {
            true => self.give_up(status),
            false => self.warn(consequence, status),
        }
    }

    fn warn(&self, consequence: &'static str, status: &Status) {
        if !self.is_down() && self.warnings.lock().unwrap().insert(consequence) {
            let (name, cause) = (&self.name, self.describe(status));
            self.reporter
                .note(format!("the server {name} failed: {cause}; {consequence}"));
        }
    }

    /// A server may repeat the credentials that it refuses.
    pub fn describe(&self, status: &Status) -> String {
        let root_cause = iter::successors(status.source(), |cause| (*cause).source()).last();
        let text = match root_cause {
            Some(cause) => cause.to_string(),
            None if status.message().is_empty() => status.code().description().to_owned(),
            None => status.message().to_owned(),
        };
        let hide = |text: String, secret: &String| text.replace(secret, "***");
        one_line(&self.secrets.iter().fold(text, hide))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // A name server that does not answer must not hold up the end of the run.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Does `work` on each item, several at once, up to the first failure.
pub fn in_parallel<T: Sync>(items: &[T], work: &(dyn Fn(&T) -> Answer<()> + Sync)) -> Answer<()> {
    let (queue, failure) = (Mutex::new(items.iter()), OnceLock::new());
    let next = || {
        queue
            .lock()
            .unwrap()
            .next()
            .filter(|_| failure.get().is_none())
    };
    let drain = || {
        if let Err(status) = iter::from_fn(next).try_for_each(work) {
            _ = failure.set(status);
        }
    };
    thread::scope(|scope| {
        for _ in 1..CALLS_AT_ONCE.min(items.len()) {
            scope.spawn(drain);
        }
        drain();
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// The status that a server gave for one part of a call.
pub fn check(status: Option<rpc::Status>) -> Answer<()> {
    match status {
        Some(status) if status.code != 0 => Err(Status::new(status.code.into(), status.message)),
        _ => Ok(()),
    }
}

fn may_pass(status: &Status) -> bool {
    use Code::*;
    let code = status.code();
    matches!(
        code,
        Unavailable | Unknown | Internal | Aborted | Cancelled | ResourceExhausted
    )
}

fn retry_delay(status: &Status) -> Option<Duration> {
    let details = rpc::Status::decode(status.details()).ok()?.details;
    let info = details
        .iter()
        .find(|any| any.type_url.ends_with("/google.rpc.RetryInfo"))?;
    let delay = RetryInfo::decode(&*info.value).ok()?.retry_delay?;
    let nanoseconds = Duration::from_nanos(delay.nanos.try_into().ok()?);
    Some(Duration::from_secs(delay.seconds.try_into().ok()?) + nanoseconds)
}
