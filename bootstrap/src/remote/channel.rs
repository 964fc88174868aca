//! What every call to a server goes with: the endpoint, its TLS, and the headers.

use std::error::Error as _;
use std::fs;
use std::path::PathBuf;

use prost::Message;
use tonic::codegen::http::{HeaderMap, HeaderName, HeaderValue};
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

use super::api;
use crate::base::error::{Error, IoContext, Result};
use crate::config::project::Project;
use crate::config::remote::Address;
use crate::config::settings::Settings;

pub fn endpoint(address: &Address, project: &Project, settings: &Settings) -> Result<Endpoint> {
    let refuse = |cause: tonic::transport::Error| {
        let cause = cause
            .source()
            .map_or(cause.to_string(), ToString::to_string);
        Error::usage(format!(
            "cannot use the server {}: {cause}",
            address.authority
        ))
    };
    let scheme = if address.is_secure { "https" } else { "http" };
    let endpoint = Endpoint::from_shared(format!("{scheme}://{}", address.authority));
    let endpoint = endpoint.map_err(refuse)?;
    if !address.is_secure {
        return Ok(endpoint);
    }
    let read = |file: &PathBuf| fs::read(project.locate(file)).cannot("read", file);
    let mut tls = match &settings.remote_ca_file {
        Some(file) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(file)?)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    match (
        &settings.remote_client_certificate,
        &settings.remote_client_key,
    ) {
        (Some(certificate), Some(key)) => {
            tls = tls.identity(Identity::from_pem(read(certificate)?, read(key)?));
        }
        (None, None) => {}
        _ => {
            let message = "`remote-client-certificate` and `remote-client-key` go together";
            return Err(Error::usage(message));
        }
    }
    endpoint.tls_config(tls).map_err(refuse)
}

/// The user's headers, and the one by which servers tell clients and runs apart.
pub fn metadata(headers: &[(String, String)]) -> MetadataMap {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let mut value = HeaderValue::from_str(value).expect("a value was checked");
        value.set_sensitive(true);
        map.append(
            HeaderName::try_from(name).expect("a name was checked"),
            value,
        );
    }
    let about = api::RequestMetadata {
        tool_details: Some(api::ToolDetails {
            tool_name: env!("CARGO_PKG_NAME").to_owned(),
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
        }),
        tool_invocation_id: uuid::Uuid::new_v4().to_string(),
        ..Default::default()
    };
    let mut metadata = MetadataMap::from_headers(map);
    metadata.insert_bin(
        "build.bazel.remote.execution.v2.requestmetadata-bin",
        MetadataValue::from_bytes(&about.encode_to_vec()),
    );
    metadata
}
