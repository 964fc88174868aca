//! What a project needs of this machine, and what of it is here.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::ids::StageId;
use crate::build::Builder;
use crate::build::tools::FoundTool;
use crate::check::conditions::find_libfaketime;
use crate::config::manifest::{Probe, Tool, Variables};
use crate::config::search_path::find_program;
use crate::sys::host::host_triple;

/// What [`doctor`](crate::doctor) found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Whether everything that `bootstrap` needs is here.
    pub ready: bool,
    /// This machine's target.
    pub host: String,
    /// The values that the manifest's variables will have in stage 2.
    pub variables: Variables,
    /// What was looked for.
    pub checks: Vec<Check>,
}

/// One thing that was looked for.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What it is.
    pub name: String,
    /// Whether `bootstrap` fails without it.
    pub required: bool,
    /// Whether it is here and fit for use.
    pub found: bool,
    /// What was found, or what is wrong.
    pub detail: String,
    /// How to get it, if it is not found.
    pub help: Option<String>,
}

impl Check {
    fn required(name: &str, outcome: Result<String>) -> Check {
        let (found, detail, help) = match outcome {
            Ok(detail) => (true, detail, None),
            Err(error) => (false, error.to_string(), error.help),
        };
        Check {
            name: name.to_owned(),
            required: true,
            found,
            detail,
            help,
        }
    }

    fn optional(name: &str, outcome: Result<String>) -> Check {
        Check {
            required: false,
            ..Check::required(name, outcome)
        }
    }
}

/// Looks for everything that the project uses, and goes on past what is missing.
pub fn examine(builder: Result<Builder>) -> Diagnosis {
    let described = builder.as_ref().map_err(Error::clone).map(|builder| {
        format!(
            "{}, with {} source files",
            builder.project.manifest_path.display(),
            builder.sources.len()
        )
    });
    let mut found = vec![Check::required("manifest", described)];
    let mut variables = Variables::new();
    if let Ok(builder) = &builder {
        found.extend(checks(builder));
        variables = builder
            .tools
            .declared_variables(&StageId::Number(2))
            .unwrap_or_default();
    }
    found.extend(helpers());
    let ready = found.iter().all(|check| check.found || !check.required);
    Diagnosis {
        ready,
        host: host_triple(),
        variables,
        checks: found,
    }
}

/// What some commands can use, whatever the project.
fn helpers() -> [Check; 5] {
    let helper = |name: &str, found: Option<PathBuf>, purpose: &str, package: &str| {
        let missing = Error::usage(format!("not found; {purpose}"))
            .help(format!("install it (Debian: {package})"));
        Check::optional(
            name,
            found.map(|path| path.display().to_string()).ok_or(missing),
        )
    };
    let varies = |program: &str, what: &str| {
        helper(
            program,
            find_program(program),
            &format!("`repro` varies {what} with it"),
            "util-linux",
        )
    };
    [
        helper(
            "git",
            find_program("git"),
            "`dist` reads the commit with it",
            "git",
        ),
        helper(
            "libfaketime",
            find_libfaketime(),
            "`repro` moves the clock with it",
            "libfaketime",
        ),
        varies("setarch", "address randomisation"),
        varies("taskset", "the number of CPUs"),
        varies("unshare", "the host name and the user"),
    ]
}

fn checks(builder: &Builder) -> Vec<Check> {
    let manifest = &builder.project.manifest;
    let environment = &builder.environment;
    let build_root = environment
        .prepare_build_root()
        .map(|()| environment.build_root.display().to_string());
    let mut checks = vec![
        Check::required("build root", build_root),
        Check::required(
            "bash",
            builder
                .tools
                .find_named_tool("bash")
                .map(|bash| describe(&bash)),
        ),
    ];
    let saved = builder.options.settings.targets.iter();
    let targets = saved.chain(manifest.dist.iter().flat_map(|dist| &dist.targets));
    let cross = targets
        .filter(|target| **target != host_triple())
        .cloned()
        .map(StageId::Cross);
    for stage in (0..=2)
        .map(StageId::Number)
        .chain([StageId::Test])
        .chain(cross)
    {
        for check in tool_checks(builder, &stage) {
            if !checks
                .iter()
                .any(|known| (&known.name, &known.detail) == (&check.name, &check.detail))
            {
                checks.push(Check {
                    required: matches!(stage, StageId::Number(_)),
                    ..check
                });
            }
        }
    }
    checks.extend(
        manifest
            .doctor
            .iter()
            .map(|probe| Check::optional(&probe.name, run_probe(builder, probe))),
    );
    checks
}

fn tool_checks(builder: &Builder, stage: &StageId) -> Vec<Check> {
    let manifest = &builder.project.manifest;
    let variables = match builder.tools.variables(stage) {
        Ok(variables) => variables,
        Err(error) => return vec![Check::required("seed", Err(error))],
    };
    let seed = variables.get("seed").filter(|seed| !seed.is_empty());
    let seed = seed.map(|seed| Check::required("seed", Ok(seed.clone())));
    let of_steps = manifest
        .steps_of(stage)
        .iter()
        .flat_map(|step| &step.get_ref().tools);
    let check = |tool: &Tool| {
        let (Tool::Named(text) | Tool::Command(text) | Tool::LocatedBy(text)) = tool;
        let found = builder.tools.find_tool(tool, &variables).transpose()?;
        Some(Check::required(text, found.map(|found| describe(&found))))
    };
    seed.into_iter()
        .chain(
            manifest
                .tools
                .iter()
                .chain(of_steps)
                .filter_map(|tool| check(tool.get_ref())),
        )
        .collect()
}

fn run_probe(builder: &Builder, probe: &Probe) -> Result<String> {
    let output = builder
        .tools
        .shell
        .run(&probe.run, &builder.tools.variables(&StageId::Number(2))?);
    let output = output.map_err(|_| Error {
        help: probe.help.clone(),
        ..Error::usage("not found")
    })?;
    Ok(String::from_utf8_lossy(&output.concat())
        .lines()
        .collect::<Vec<_>>()
        .join(", "))
}

fn describe(tool: &FoundTool) -> String {
    let paths: Vec<String> = tool
        .paths
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    let place = if paths.is_empty() {
        "it runs".to_owned()
    } else {
        paths.join(", ")
    };
    format!("{place} ({})", tool.digest.short())
}
