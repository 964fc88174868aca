//! The in-toto statement of a release, with a SLSA provenance predicate.
//!
//! It holds no date and no path of the checkout, so that a second build writes the same one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::{Artifact, host_triple};
use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result};
use crate::base::ids::StageId;
use crate::base::tree::Entry;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::build::tools::FoundTool;
use crate::config::manifest::Variables;

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "https://slsa.dev/provenance/v1";
/// The version of this format.
const BUILD_TYPE: &str = "urn:bootlace:dist:v1";
pub(super) const ENDING: &str = ".intoto.json";
const SOURCES: &str = "sources";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Provenance {
    #[serde(rename = "_type")]
    statement_type: String,
    subject: Vec<Resource>,
    predicate_type: String,
    predicate: Predicate,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Predicate {
    build_definition: BuildDefinition,
    run_details: RunDetails,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct BuildDefinition {
    build_type: String,
    external_parameters: Parameters,
    internal_parameters: Machine,
    resolved_dependencies: Vec<Resource>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Parameters {
    pub dirty: bool,
    pub source_date_epoch: u64,
    pub profile: Option<String>,
    /// The manifest's variables, by stage.
    pub variables: BTreeMap<String, Variables>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Machine {
    pub host: String,
    pub build_root: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct RunDetails {
    builder: Platform,
    byproducts: Vec<Resource>,
}

#[derive(Serialize, Deserialize)]
struct Platform {
    id: String,
    version: BTreeMap<String, String>,
}

/// In-toto's `ResourceDescriptor`.
#[derive(Serialize, Deserialize)]
pub(super) struct Resource {
    pub name: String,
    digest: BTreeMap<String, String>,
    #[serde(default)]
    annotations: Annotations,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Annotations {
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    /// The stages that used this tool.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stages: Vec<String>,
    /// The SHA-256 of this stage's compiler.
    #[serde(skip_serializing_if = "Option::is_none")]
    compiler: Option<Digest>,
}

pub(super) fn file_name(release: &str) -> String {
    format!("{release}{ENDING}")
}

impl Provenance {
    pub fn new(
        builder: &Builder,
        checkout: &Checkout,
        stages: &[Stage],
        archives: &[Artifact],
    ) -> Result<Provenance> {
        let variables_of = |stage: &Stage| {
            Ok((
                stage.id.folder_name(),
                builder.tools.declared_variables(&stage.id)?,
            ))
        };
        let build_definition = BuildDefinition {
            build_type: BUILD_TYPE.to_owned(),
            external_parameters: Parameters {
                dirty: checkout.is_dirty(),
                source_date_epoch: checkout.time,
                profile: builder.options.settings.profile.clone(),
                variables: stages.iter().map(variables_of).collect::<Result<_>>()?,
            },
            internal_parameters: Machine {
                host: host_triple(),
                build_root: builder.environment.build_root.clone(),
            },
            resolved_dependencies: sources(builder, checkout)
                .chain(tools(builder, stages))
                .collect(),
        };
        let platform = Platform {
            id: "urn:bootlace:local".to_owned(),
            version: [("bootlace".to_owned(), env!("CARGO_PKG_VERSION").to_owned())].into(),
        };
        let subject = |archive: &Artifact| {
            let annotations = Annotations {
                target: archive.target.clone(),
                ..Annotations::default()
            };
            Resource {
                annotations,
                ..Resource::new(&archive.name, archive.digest)
            }
        };
        let byproduct = |stage: &Stage| {
            let annotations = Annotations {
                compiler: stage.compiler_entry().and_then(Entry::digest),
                ..Annotations::default()
            };
            Resource {
                annotations,
                ..Resource::new(&stage.id.folder_name(), stage.digest)
            }
        };
        Ok(Provenance {
            statement_type: STATEMENT_TYPE.to_owned(),
            subject: archives.iter().map(subject).collect(),
            predicate_type: PREDICATE_TYPE.to_owned(),
            predicate: Predicate {
                build_definition,
                run_details: RunDetails {
                    builder: platform,
                    byproducts: stages.iter().map(byproduct).collect(),
                },
            },
        })
    }

    /// The provenance of `release`, if `folder` holds it.
    pub fn beside(folder: &Path, release: &str) -> Result<Option<Provenance>> {
        let path = folder.join(file_name(release));
        if !path.exists() {
            return Ok(None);
        }
        let unreadable =
            |cause: String| Error::usage(format!("{} cannot be read: {cause}", path.display()));
        let provenance: Provenance =
            serde_json::from_slice(&fs::read(&path).cannot("read", &path)?).map_err(|cause| {
                unreadable(cause.to_string())
                    .help("fetch it again, or remove it to verify without it")
            })?;
        match &provenance.predicate.build_definition.build_type {
            known if known == BUILD_TYPE => Ok(Some(provenance)),
            other => {
                Err(unreadable(format!("its build type is `{other}`")).help("use a newer bootlace"))
            }
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        format!("{:#}\n", serde_json::json!(self)).into_bytes()
    }

    pub fn parameters(&self) -> &Parameters {
        &self.predicate.build_definition.external_parameters
    }

    pub fn machine(&self) -> &Machine {
        &self.predicate.build_definition.internal_parameters
    }

    pub fn subjects(&self) -> impl Iterator<Item = &Resource> {
        self.subject.iter()
    }

    /// The name and the target of each archive that has one.
    pub fn archives(&self) -> impl Iterator<Item = (&str, &str)> {
        self.subject
            .iter()
            .filter_map(|subject| Some((&*subject.name, subject.annotations.target.as_deref()?)))
    }

    pub fn sources(&self) -> Option<Digest> {
        self.predicate
            .build_definition
            .resolved_dependencies
            .iter()
            .find(|resource| resource.name == SOURCES)?
            .sha256()
    }

    pub fn tools_of(&self, stage: &StageId) -> impl Iterator<Item = &Resource> {
        let stage = stage.folder_name();
        let dependencies = &self.predicate.build_definition.resolved_dependencies;
        dependencies
            .iter()
            .filter(move |resource| resource.annotations.stages.contains(&stage))
    }
}

impl Resource {
    fn new(name: &str, digest: Digest) -> Resource {
        Resource::with_algorithm(name, "sha256", digest.to_string())
    }

    fn with_algorithm(name: &str, algorithm: &str, digest: String) -> Resource {
        Resource {
            name: name.to_owned(),
            digest: [(algorithm.to_owned(), digest)].into(),
            annotations: Annotations::default(),
        }
    }

    pub fn sha256(&self) -> Option<Digest> {
        self.digest.get("sha256")?.parse().ok()
    }
}

fn sources(builder: &Builder, checkout: &Checkout) -> impl Iterator<Item = Resource> {
    let name = builder
        .project
        .manifest_path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let manifest = checkout
        .files
        .get(&name)
        .and_then(Entry::digest)
        .map(|digest| Resource::new(&name, digest));
    let commit = checkout
        .commit
        .clone()
        .map(|id| Resource::with_algorithm("commit", "gitCommit", id));
    [
        Some(Resource::new(SOURCES, builder.sources.digest())),
        manifest,
        commit,
    ]
    .into_iter()
    .flatten()
}

fn tools(builder: &Builder, stages: &[Stage]) -> Vec<Resource> {
    let found = builder.materials(stages).tools;
    let resource = |tool: &FoundTool| {
        let users = stages.iter().filter(|stage| stage.tools.contains(tool));
        let annotations = Annotations {
            stages: users.map(|stage| stage.id.folder_name()).collect(),
            ..Annotations::default()
        };
        Resource {
            annotations,
            ..Resource::new(&tool.name, tool.digest)
        }
    };
    found.iter().map(resource).collect()
}
