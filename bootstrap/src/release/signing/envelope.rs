//! DSSE, the envelope of a signed in-toto statement.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde::{Deserialize, Serialize};

use super::keys::{PublicKey, SigningKey};
use crate::base::error::Result;

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<EnvelopeSignature>,
}

#[derive(Serialize, Deserialize)]
struct EnvelopeSignature {
    /// A hint, which nothing signs. Cosign expects the key's SSH fingerprint.
    #[serde(default)]
    keyid: String,
    sig: String,
}

impl Envelope {
    /// A line of a bundle.
    pub fn seal(statement: &[u8], key: &SigningKey) -> Result<String> {
        let signature = EnvelopeSignature {
            keyid: key.fingerprint(),
            sig: STANDARD.encode(key.sign(&signed_bytes(statement))?),
        };
        let envelope = Envelope {
            payload_type: PAYLOAD_TYPE.to_owned(),
            payload: STANDARD.encode(statement),
            signatures: vec![signature],
        };
        Ok(format!("{}\n", serde_json::json!(envelope)))
    }

    /// In-toto has a reader pass over the lines that it does not know.
    pub fn all_in(bundle: &[u8]) -> impl Iterator<Item = Envelope> {
        let lines = bundle.split(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok())
    }

    /// The envelope in `file`, if that holds one, with one signature, and nothing else.
    pub fn alone_in(file: &Path) -> Option<Envelope> {
        let envelope: Envelope = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
        (envelope.signatures.len() == 1).then_some(envelope)
    }

    /// Whoever signed it.
    pub fn statement(&self) -> Option<Vec<u8>> {
        decode(&self.payload).filter(|_| self.payload_type == PAYLOAD_TYPE)
    }

    pub fn statement_by(&self, key: &PublicKey) -> Option<Vec<u8>> {
        let statement = self.statement()?;
        let message = signed_bytes(&statement);
        let mut signatures = self.signatures.iter().filter_map(|one| decode(&one.sig));
        (signatures.any(|signature| key.has_signed(&message, &signature))).then_some(statement)
    }

    pub fn names(&self, key: &SigningKey) -> bool {
        (self.signatures.iter()).any(|signature| signature.keyid == key.fingerprint())
    }
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(statement: &[u8]) -> Vec<u8> {
    let head = format!(
        "DSSEv1 {} {PAYLOAD_TYPE} {} ",
        PAYLOAD_TYPE.len(),
        statement.len()
    );
    [head.as_bytes(), statement].concat()
}

/// DSSE allows both alphabets.
fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD
        .decode(text)
        .or_else(|_| URL_SAFE.decode(text))
        .ok()
}
