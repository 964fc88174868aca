//! What a project needs of this machine, and what of it is here.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::base::ids::StageId;
use crate::build::Builder;
use crate::build::tools::FoundTool;
use crate::check::conditions::find_libfaketime;
use crate::config::manifest::{Probe, Tool, Variables};
use crate::config::search_path::find_program;
use crate::sys::host::host_triple;

/// How shells, loaders and compilers say that something is wrong.
const COMPLAINTS: [&str; 6] = [
    "error:",
    "error while",
    "not found",
    "no such file",
    "permission denied",
    "cannot ",
];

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
    let mut checks = vec![
        Check::required("build root", try_build_root(builder)),
        Check::required(
            "bash",
            builder
                .tools
                .find_named_tool("bash")
                .map(|bash| describe(&bash)),
        ),
    ];
    if let Err(error) = builder.tools.manifest_variables(&StageId::Number(2)) {
        checks.push(Check::required("variables", Err(error)));
        return checks;
    }
    checks.extend(
        builder
            .examine_seed()
            .transpose()
            .map(|seed| Check::required("seed", seed)),
    );
    let saved = builder.options.settings.targets.iter();
    let targets = saved.chain(manifest.dist.iter().flat_map(|dist| &dist.targets));
    let cross = targets
        .filter(|target| **target != host_triple())
        .cloned()
        .map(StageId::Cross);
    for stage in [StageId::Setup]
        .into_iter()
        .chain((0..=2).map(StageId::Number))
        .chain([StageId::Test])
        .chain(cross)
    {
        for check in tool_checks(builder, &stage) {
            if !checks
                .iter()
                .any(|known| (&known.name, &known.detail) == (&check.name, &check.detail))
            {
                checks.push(Check {
                    required: matches!(stage, StageId::Setup | StageId::Number(_)),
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
    // What keeps a stage from having all of its variables has a line of its own.
    let variables = builder
        .tools
        .variables(stage)
        .or_else(|_| builder.tools.manifest_variables(stage));
    let variables = variables.unwrap_or_default();
    let interpreter = builder.tools.interpreter_tool(stage).transpose();
    let interpreter = interpreter
        .map(|found| Check::required("interpreter", found.map(|found| describe(&found))));
    let of_steps = manifest
        .steps_of(stage)
        .iter()
        .flat_map(|step| &step.get_ref().tools);
    let check = |tool: &Tool| {
        let (Tool::Named(text) | Tool::Command(text) | Tool::LocatedBy(text)) = tool;
        let found = builder.tools.find_tool(tool, &variables).transpose()?;
        Some(Check::required(text, found.map(|found| describe(&found))))
    };
    interpreter
        .into_iter()
        .chain(
            manifest
                .tools
                .iter()
                .chain(of_steps)
                .filter_map(|tool| check(tool.get_ref())),
        )
        .collect()
}

/// A build root may be mounted `noexec`, and every stage is run from it.
fn try_build_root(builder: &Builder) -> Result<String> {
    let root = &builder.environment.build_root;
    builder.environment.prepare_build_root()?;
    let folder = tempfile::tempdir_in(root).cannot("write to", root)?;
    let program = folder.path().join("probe");
    files::write_program(&program, "#!/bin/sh\n")?;
    match builder
        .tools
        .shell
        .ask(r#""$program""#, &[("program", &program.to_string_lossy())])?
    {
        Ok(_) => Ok(root.display().to_string()),
        Err(_) => Err(
            Error::usage(format!("programs cannot be run in {}", root.display()))
                .help("it may be mounted `noexec`: choose another with `--build-root DIR`"),
        ),
    }
}

/// A script can exit with 0 after a command in it failed, as `echo "$(cc --version)"` does.
fn run_probe(builder: &Builder, probe: &Probe) -> Result<String> {
    let variables = builder.tools.manifest_variables(&StageId::Number(2))?;
    let variables = builder
        .tools
        .variables(&StageId::Number(2))
        .unwrap_or(variables);
    let script = format!("set -E; trap 'kill $$' ERR; {}", probe.run);
    let printed = builder.tools.shell.attempt(&script, &variables)?.ok();
    // Some programs give their version on standard error; beside an answer, that is only noise.
    let answer = printed.map(|[stdout, stderr]| {
        if stdout.trim_ascii().is_empty() {
            stderr
        } else {
            stdout
        }
    });
    let answer = answer.map(|text| String::from_utf8_lossy(text.trim_ascii()).into_owned());
    let is_complaint = |text: &String| {
        COMPLAINTS
            .iter()
            .any(|words| text.to_lowercase().contains(words))
    };
    let answer = answer
        .filter(|text| !is_complaint(text))
        .ok_or_else(|| Error {
            help: probe.help.clone(),
            ..Error::usage("not found")
        })?;
    Ok(answer.lines().collect::<Vec<_>>().join(", "))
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
