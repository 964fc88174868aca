//! Has a server execute an action, and follows it to its end.
//!
//! A stream may be silent for as long as its action runs. So when nothing has come for a while, the
//! server is asked something else, to tell a long action from a dead server.

use std::time::{Duration, Instant};

use bazel_remote_apis::google::longrunning::operations_client::OperationsClient;
use bazel_remote_apis::google::longrunning::{self, CancelOperationRequest, operation};
use prost::Message;
use tonic::{Code, Status, Streaming};

use super::api::execution_client::ExecutionClient;
use super::api::{self, execution_stage};
use super::blobs::BlobId;
use super::connection::{Answer, Connection};

/// How often an action is started, if the server keeps forgetting it.
const MOST_STARTS: usize = 3;
/// With no action of the run at work for so many time-outs, no worker is taken to fit.
const TIMEOUTS_IN_QUEUE: u32 = 10;
/// How long a request to cancel may hold up Ctrl-C.
const FAREWELL: Duration = Duration::from_millis(200);

struct Operation<'a> {
    server: &'a Connection,
    action: BlobId,
    /// How long it may take once it has left the queue.
    limit: Duration,
    is_abandoned: &'a dyn Fn() -> bool,
    name: Option<String>,
    stream: Option<Streaming<longrunning::Operation>>,
    starts: usize,
    is_queued: bool,
    /// When it entered the queue, or left it.
    since: Instant,
    last_heard: Instant,
}

impl Connection {
    pub fn execute(
        &self,
        action: BlobId,
        limit: Duration,
        is_abandoned: &dyn Fn() -> bool,
    ) -> Answer<api::ExecuteResponse> {
        let mut operation = Operation {
            server: self,
            action,
            limit,
            is_abandoned,
            name: None,
            stream: None,
            starts: 0,
            is_queued: false,
            since: Instant::now(),
            last_heard: Instant::now(),
        };
        let response = operation.follow();
        if let (Err(_), Some(name)) = (&response, operation.name) {
            let request = self.request(CancelOperationRequest { name });
            let mut client = OperationsClient::new(self.channel());
            // A server need not have this call.
            _ = self.wait_at_most(FAREWELL, client.cancel_operation(request));
        }
        response
    }
}

impl Operation<'_> {
    fn follow(&mut self) -> Answer<api::ExecuteResponse> {
        let server = self.server;
        loop {
            let update = server.retry(|| self.next_update())?;
            match update.result.filter(|_| update.done) {
                Some(operation::Result::Response(response)) => {
                    *server.last_at_work.lock().unwrap() = Instant::now();
                    return Message::decode(&*response.value)
                        .map_err(|cause| Status::data_loss(cause.to_string()));
                }
                Some(operation::Result::Error(status)) => {
                    return Err(Status::new(status.code.into(), status.message));
                }
                None if update.done => return Err(Status::data_loss("it gave no result")),
                None => {}
            }
            let metadata = update.metadata.unwrap_or_default().value;
            let metadata = api::ExecuteOperationMetadata::decode(&*metadata).unwrap_or_default();
            let is_queued = metadata.stage() == execution_stage::Value::Queued;
            if is_queued != self.is_queued {
                (self.is_queued, self.since) = (is_queued, Instant::now());
            }
            self.name = Some(update.name).filter(|name| !name.is_empty());
            self.last_heard = Instant::now();
            self.check()?;
        }
    }

    fn next_update(&mut self) -> Answer<longrunning::Operation> {
        let update = self.receive();
        let code = update.as_ref().err().map(Status::code);
        if matches!(code, Some(Code::NotFound | Code::Unimplemented)) && self.name.take().is_some()
        {
            return self.receive();
        }
        update
    }

    fn receive(&mut self) -> Answer<longrunning::Operation> {
        let server = self.server;
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => self.open()?,
        };
        let update = server.wait_while(stream.message(), &mut || self.check())?;
        let update =
            update.ok_or_else(|| Status::unavailable("it stopped reporting on an action"))?;
        self.stream = Some(stream);
        Ok(update)
    }

    /// Starts the action, or takes up the stream of one that has a name.
    fn open(&mut self) -> Answer<Streaming<longrunning::Operation>> {
        let server = self.server;
        let mut client = ExecutionClient::new(server.channel());
        if let Some(name) = self.name.clone() {
            let request = server.request(api::WaitExecutionRequest { name });
            return Ok(server.wait(client.wait_execution(request))?.into_inner());
        }
        if self.starts == MOST_STARTS {
            return Err(Status::data_loss("it keeps losing an action"));
        }
        let request = server.request(api::ExecuteRequest {
            instance_name: server.instance.clone(),
            action_digest: Some(self.action.to_api()),
            skip_cache_lookup: true,
            ..Default::default()
        });
        let stream = server.wait_while(client.execute(request), &mut || self.check())?;
        (self.starts, self.since) = (self.starts + 1, Instant::now());
        Ok(stream.into_inner())
    }

    /// Fails when there is no point in waiting any longer.
    fn check(&mut self) -> Answer<()> {
        let server = self.server;
        if (self.is_abandoned)() {
            return Err(Status::deadline_exceeded("the action is no longer wanted"));
        }
        if self.is_queued {
            let idle_since = self.since.max(*server.last_at_work.lock().unwrap());
            let patience = server.timeout * TIMEOUTS_IN_QUEUE;
            if idle_since.elapsed() > patience {
                let seconds = patience.as_secs();
                let message = format!("no worker took an action in {seconds} s");
                return Err(Status::out_of_range(message));
            }
        } else if self.since.elapsed() > self.limit.saturating_add(server.timeout) {
            return Err(Status::out_of_range("an action outlasted its time-out"));
        } else if self.name.is_some() {
            *server.last_at_work.lock().unwrap() = Instant::now();
        }
        if server.check_silence(self.last_heard).is_err() {
            server.ask_capabilities()?;
            self.last_heard = Instant::now();
        }
        Ok(())
    }
}
