//! The HTTP server of `gui`. The routes under `/api/` are private to the page that it serves.

use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use oxhttp::Server;
use oxhttp::model::header::{
    CACHE_CONTROL, CONTENT_TYPE, LOCATION, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use oxhttp::model::{Body, Request, Response, StatusCode, response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::App;
use super::guard::{Guard, check_source};
use crate::web::html;
use crate::web::logs::END_BYTES;
use crate::{Error, Result};

const LONGEST_BODY: u64 = 1 << 20;

pub(crate) struct Addresses {
    /// The page, with its token.
    pub page: String,
    /// An address that leads there once.
    pub ticket: String,
}

/// Serves `app` on loopback until the process ends. Port 0 is any free one.
pub(crate) fn listen(app: Arc<App>, port: u16) -> Result<Addresses> {
    let cannot_listen = |cause| {
        Error::usage(format!("cannot listen on port {port}: {cause}"))
            .help("choose another with `--port`, or leave that out to get a free one")
    };
    // The server does not tell which port it was given, so a free one is found first.
    let address = TcpListener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))
        .and_then(|probe| probe.local_addr())
        .map_err(cannot_listen)?;
    let guard = Guard::new()?;
    let addresses = Addresses {
        page: format!("http://{address}/?token={}", guard.token),
        ticket: format!("http://{address}/?ticket={}", guard.ticket),
    };
    Server::new(move |request| respond(&guard, &app, request))
        .bind(address)
        .spawn()
        .map_err(cannot_listen)?;
    Ok(addresses)
}

fn respond(guard: &Guard, app: &App, request: &mut Request<Body>) -> Response<Body> {
    if let Err(why) = check_source(request.method(), request.headers()) {
        return refusal(why);
    }
    if guard.redeem_ticket(parameter(request, "ticket")) {
        let onward =
            start(StatusCode::SEE_OTHER).header(LOCATION, format!("/?token={}", guard.token));
        return finish(onward, "text/plain", String::new());
    }
    if !guard.accepts_token(parameter(request, "token")) {
        return refusal("open the address that `bootlace gui` printed, with its token");
    }
    let route = format!("{} {}", request.method(), request.uri().path());
    let number = |name| parameter(request, name).parse().unwrap_or_default();
    let log = |limit| {
        let record = app.history().record(number("run"));
        record.map(|record| record.log(number("action"), limit))
    };
    let answer = match route.as_str() {
        "GET /" => return finish(start(StatusCode::OK), "text/html", html::gui()),
        "GET /api/project" => app.describe(),
        "GET /api/doctor" => Ok(json!(app.diagnosis())),
        "GET /api/cleaning" => app.cleaning().map(|cleaning| json!(cleaning)),
        "GET /api/run" => Ok(app.history().news(number("run"), number("known"))),
        "GET /api/earlier" => Ok(app.history().recall(number("run"))),
        "GET /api/changes" => Ok(app.changes(number("run")).into()),
        "GET /api/log" => Ok(log(END_BYTES).into()),
        "GET /api/whole-log" => {
            let text = log(u64::MAX).unwrap_or_else(|| "This run is no longer kept.\n".to_owned());
            return finish(start(StatusCode::OK), "text/plain", text);
        }
        "GET /api/traces" => {
            let record = app.history().record(number("run"));
            let traces = record.and_then(|record| record.traces(number("event")));
            let text = traces.unwrap_or_else(|| Value::Null.to_string());
            return finish(start(StatusCode::OK), "application/json", text);
        }
        "POST /api/paths" => body(request).and_then(|typed: String| app.complete(&typed)),
        "POST /api/edit" => body(request).and_then(|edit| app.edit(edit)),
        "POST /api/choices" => body(request).and_then(|choices| app.choose(choices)),
        "POST /api/start" => body(request).and_then(|order| app.start(&order).map(Value::from)),
        "POST /api/cancel" => Ok(app.history().cancel().into()),
        _ => {
            return finish(
                start(StatusCode::NOT_FOUND),
                "text/plain",
                "not found\n".to_owned(),
            );
        }
    };
    let (status, answer) = match answer {
        Ok(answer) => (StatusCode::OK, answer),
        Err(error) => (StatusCode::BAD_REQUEST, json!(error)),
    };
    finish(start(status), "application/json", answer.to_string())
}

/// The values are numbers and hexadecimal digits, so there is nothing to decode.
fn parameter<'a>(request: &'a Request<Body>, name: &str) -> &'a str {
    let mut pairs = request.uri().query().unwrap_or_default().split('&');
    let value = pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    value.unwrap_or_default()
}

fn body<T: DeserializeOwned>(request: &mut Request<Body>) -> Result<T> {
    serde_json::from_reader(request.body_mut().take(LONGEST_BODY))
        .map_err(|cause| Error::usage(format!("cannot read the request: {cause}")))
}

fn refusal(why: &str) -> Response<Body> {
    finish(
        start(StatusCode::FORBIDDEN),
        "text/plain",
        format!("Refused: {why}.\n"),
    )
}

fn start(status: StatusCode) -> response::Builder {
    Response::builder()
        .status(status)
        .header(CACHE_CONTROL, "no-store")
        .header(REFERRER_POLICY, "same-origin")
        .header(X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(X_FRAME_OPTIONS, "DENY")
}

fn finish(response: response::Builder, media_type: &str, text: String) -> Response<Body> {
    response
        .header(CONTENT_TYPE, format!("{media_type}; charset=utf-8"))
        .body(text.into())
        .expect("the headers are ours, and valid")
}
