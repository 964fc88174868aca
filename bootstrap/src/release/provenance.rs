//! The in-toto statement of a release, with a SLSA provenance predicate.
//!
//! It holds no date and no path of the checkout, so that a second build writes the same one.

use std::collections::BTreeMap;
use std::fs;
use std::iter;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::package::stage_id;
use super::resource::Resource;
use super::system_files::system_files;
use super::{Artifact, host_triple};
use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result};
use crate::base::ids::StageId;
use crate::base::tree::Entry;
use crate::build::Builder;
use crate::build::stage::Stage;
use crate::build::tools::FoundTool;
use crate::check::audit::{Accepted, Audit};
use crate::config::manifest::Variables;

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "https://slsa.dev/provenance/v1";
/// The version of this format.
const BUILD_TYPE: &str = "urn:bootlace:dist:v2";
/// It differs in the labels of its digests, and has the archives' time as `sourceDateEpoch`.
const FIRST_BUILD_TYPE: &str = "urn:bootlace:dist:v1";
const RELEASE_BUILDER: &str = "urn:bootlace:local";
const REBUILD_BUILDER: &str = "urn:bootlace:rebuild";
const EPOCH_VARIABLE: &str = "SOURCE_DATE_EPOCH";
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
    internal_parameters: Circumstances,
    resolved_dependencies: Vec<Resource>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Parameters {
    pub dirty: bool,
    /// What the steps saw, if that was a number.
    pub source_date_epoch: Option<u64>,
    /// The time of the archives' entries.
    #[serde(default)]
    pub archive_time: u64,
    pub profile: Option<String>,
    /// The manifest's variables, by stage.
    pub variables: BTreeMap<String, Variables>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Circumstances {
    pub host: String,
    pub build_root: PathBuf,
    /// How many results a remote server gave, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_results: Option<NonZeroUsize>,
    #[serde(default)]
    caveats: Vec<String>,
    #[serde(default)]
    accepted: Vec<Accepted>,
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

pub(super) fn file_name(release: &str) -> String {
    format!("{release}{ENDING}")
}

impl Provenance {
    pub fn new(
        builder: &Builder,
        checkout: &Checkout,
        stages: &[Stage],
        audit: &Audit,
        archives: &[Artifact],
    ) -> Result<Provenance> {
        let stages: Vec<&Stage> = builder.finished_setup().into_iter().chain(stages).collect();
        let variables_of = |stage: &&Stage| {
            Ok((
                stage.id.folder_name(),
                builder.tools.declared_variables(&stage.id)?,
            ))
        };
        let build_definition = BuildDefinition {
            build_type: BUILD_TYPE.to_owned(),
            external_parameters: Parameters {
                dirty: checkout.is_dirty(),
                source_date_epoch: source_date_epoch(builder)?,
                archive_time: checkout.time,
                profile: builder.options.settings.profile.clone(),
                variables: stages.iter().map(variables_of).collect::<Result<_>>()?,
            },
            internal_parameters: Circumstances {
                host: host_triple(),
                build_root: builder.environment.build_root.clone(),
                remote_results: NonZeroUsize::new(builder.remote_results()),
                caveats: audit.messages(),
                accepted: audit.accepted.clone(),
            },
            resolved_dependencies: sources(builder, checkout)
                .chain(builder.seed_chain().iter().map(Resource::seed))
                .chain(tools(builder, &stages))
                .collect(),
        };
        let platform = Platform {
            id: RELEASE_BUILDER.to_owned(),
            version: [("bootlace".to_owned(), env!("CARGO_PKG_VERSION").to_owned())].into(),
        };
        let subject = |archive: &Artifact| {
            let mut subject = Resource::file(&archive.name, archive.digest);
            subject.annotations.target = archive.target.clone();
            subject
        };
        Ok(Provenance {
            statement_type: STATEMENT_TYPE.to_owned(),
            subject: archives.iter().map(subject).collect(),
            predicate_type: PREDICATE_TYPE.to_owned(),
            predicate: Predicate {
                build_definition,
                run_details: RunDetails {
                    builder: platform,
                    byproducts: stages.into_iter().flat_map(byproducts).collect(),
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
        let bytes = fs::read(&path).cannot("read", &path)?;
        Provenance::parse(&bytes).map(Some).map_err(|error| Error {
            message: format!("{} cannot be read: {}", path.display(), error.message),
            ..error
        })
    }

    pub fn parse(bytes: &[u8]) -> Result<Provenance> {
        let mut provenance: Provenance = serde_json::from_slice(bytes).map_err(|cause| {
            Error::usage(cause.to_string())
                .help("fetch it again, or remove it to verify without it")
        })?;
        let definition = &mut provenance.predicate.build_definition;
        let parameters = &mut definition.external_parameters;
        match definition.build_type.as_str() {
            BUILD_TYPE => {}
            FIRST_BUILD_TYPE => {
                parameters.archive_time = parameters.source_date_epoch.take().unwrap_or_default();
            }
            other => {
                let error = Error::usage(format!("its build type is `{other}`"));
                return Err(error.help("use a newer bootlace"));
            }
        }
        Ok(provenance)
    }

    /// Makes it the account of someone who got the bytes of another's release.
    pub fn into_rebuild(mut self) -> Provenance {
        REBUILD_BUILDER.clone_into(&mut self.predicate.run_details.builder.id);
        self
    }

    pub fn is_rebuild(&self) -> bool {
        self.predicate.run_details.builder.id == REBUILD_BUILDER
    }

    pub fn add_byproduct(&mut self, name: &str, content: &[u8]) {
        let file = Resource::file(name, Digest::of(content));
        self.predicate.run_details.byproducts.push(file);
    }

    pub fn byproduct(&self, name: &str) -> Option<Digest> {
        let mut byproducts = self.predicate.run_details.byproducts.iter();
        byproducts.find(|file| file.name == name)?.digest()
    }

    pub fn to_json(&self) -> Vec<u8> {
        format!("{:#}\n", serde_json::json!(self)).into_bytes()
    }

    pub fn parameters(&self) -> &Parameters {
        &self.predicate.build_definition.external_parameters
    }

    pub fn circumstances(&self) -> &Circumstances {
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
            .digest()
    }

    pub fn tools_of(&self, stage: &StageId) -> impl Iterator<Item = &Resource> {
        let stage = stage.folder_name();
        let dependencies = &self.predicate.build_definition.resolved_dependencies;
        dependencies
            .iter()
            .filter(move |resource| resource.annotations.stages.contains(&stage))
    }
}

/// The value that the steps of the released stage see.
pub(super) fn source_date_epoch(builder: &Builder) -> Result<Option<u64>> {
    let variables = builder.tools.variables(&stage_id(&host_triple()))?;
    let fixed = builder.environment.environment.get(EPOCH_VARIABLE);
    let seen = variables.get(EPOCH_VARIABLE).or(fixed);
    Ok(seen.and_then(|text| text.parse().ok()))
}

/// The stage, and its compiler.
fn byproducts(stage: &Stage) -> impl Iterator<Item = Resource> {
    let mut folder = Resource::folder(&stage.id.folder_name(), &stage.files);
    let digest = stage.compiler_entry().and_then(Entry::digest);
    folder.annotations.compiler = digest;
    let name = format!("{}/{}", folder.name, stage.compiler);
    iter::once(folder).chain(digest.map(|digest| Resource::file(&name, digest)))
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
        .map(|digest| Resource::file(&name, digest));
    let commit = checkout
        .commit
        .clone()
        .map(|id| Resource::commit(id, checkout.uri.clone()));
    [
        Some(Resource::folder(SOURCES, &builder.sources)),
        manifest,
        commit,
    ]
    .into_iter()
    .flatten()
}

fn tools(builder: &Builder, stages: &[&Stage]) -> Vec<Resource> {
    let found = builder.materials(stages.iter().copied()).tools;
    let resource = |tool: &FoundTool| {
        let users = stages.iter().filter(|stage| stage.tools.contains(tool));
        let mut resource = Resource::tool(tool);
        resource.annotations.stages = users.map(|stage| stage.id.folder_name()).collect();
        resource
    };
    let is_declared = |digest: &Digest| found.iter().any(|tool| tool.digest == *digest);
    let observed = system_files(builder, stages).into_iter();
    let observed = observed.filter(|((_, digest), _)| !is_declared(digest));
    let observed = observed.map(|((name, digest), used)| {
        let mut resource = Resource::file(&name, digest);
        resource.annotations.stages = used.stages.into_iter().collect();
        resource.annotations.folder = used.folder;
        resource.annotations.observed = true;
        resource
    });
    let mut observed: Vec<Resource> = observed.collect();
    observed.sort_by(|left, right| left.annotations.folder.cmp(&right.annotations.folder));
    found.iter().map(resource).chain(observed).collect()
}
