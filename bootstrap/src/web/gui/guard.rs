//! Who may use the server. It can run commands, so other users and other sites must not.

use std::sync::atomic::{AtomicBool, Ordering};

use oxhttp::model::header::{HOST, ORIGIN};
use oxhttp::model::{HeaderMap, Method};

use crate::{Digest, Error, ErrorKind, Result};

pub(super) struct Guard {
    pub token: String,
    /// The browser is started with this, because every user can read its arguments. It works once.
    pub ticket: String,
    is_ticket_used: AtomicBool,
}

impl Guard {
    pub fn new() -> Result<Guard> {
        Ok(Guard {
            token: secret()?,
            ticket: secret()?,
            is_ticket_used: AtomicBool::new(false),
        })
    }

    pub fn accepts_token(&self, given: &str) -> bool {
        is_secret(given, &self.token)
    }

    pub fn redeem_ticket(&self, given: &str) -> bool {
        is_secret(given, &self.ticket) && !self.is_ticket_used.swap(true, Ordering::SeqCst)
    }
}

/// Refuses a site whose name has been pointed at this machine, and a request that another site made.
/// Any port will do, as the page may be reached through an SSH tunnel.
pub(super) fn check_source(method: &Method, headers: &HeaderMap) -> Result<(), &'static str> {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    let host = host.unwrap_or_default();
    let name = host.rsplit_once(':').map_or(host, |(name, _port)| name);
    if !matches!(name, "127.0.0.1" | "localhost") {
        return Err("the Host header must name 127.0.0.1 or localhost");
    }
    match headers.get(ORIGIN) {
        Some(origin) if *origin == format!("http://{host}") => Ok(()),
        // Browsers leave it out only when they read.
        None if method == Method::GET => Ok(()),
        _ => Err("the Origin header must name this page"),
    }
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot make a token: {cause}")))?;
    Ok(hex::encode(bytes))
}

/// Digests are compared, so that the time it takes says nothing of the secret.
fn is_secret(given: &str, secret: &str) -> bool {
    Digest::of(given) == Digest::of(secret)
}
