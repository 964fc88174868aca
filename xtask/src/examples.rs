//! `cargo xtask examples`: bootstraps other people's compilers from Debian's sources.

mod example;

use std::path::{Path, PathBuf};
use std::process::{ExitCode, Output};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lexopt::Arg::{Long, Short, Value};
use lexopt::ValueExt;
use xshell::{Shell, cmd};

use self::example::Example;
use crate::features::Features;
use crate::workspace::Workspace;

const USAGE: &str = "\
Usage: cargo xtask examples [--packages] [NAME]...

Bootstraps the compilers in examples/ from an empty cache, in target/examples/, and prints a table.
Each must get the verdict that its manifest names, with no caveat. Then garbage is put at the top of
one source file, and the build must fail. Debian's sources are downloaded; nothing is installed.

  --packages   only list the Debian packages that the examples need
";

/// A syntax error in every language of the examples. It goes first, since Pascal ignores what
/// follows a unit's end.
const GARBAGE: &str = ") ] } garbage\n";

pub fn run(mut flags: lexopt::Parser) -> Result<ExitCode> {
    let (mut names, mut only_packages) = (Vec::new(), false);
    while let Some(flag) = flags.next()? {
        match flag {
            Value(name) => names.push(name.string()?),
            Long("packages") => only_packages = true,
            Long("help") | Short('h') => return Ok(crate::show_help(USAGE)),
            _ => return Err(flag.unexpected().into()),
        }
    }
    let examples = choose(Example::all(&Workspace::locate()?.root)?, &names)?;
    let mut packages: Vec<&str> = examples.iter().flat_map(Example::packages).collect();
    packages.sort_unstable();
    packages.dedup();
    if only_packages {
        println!("{}", packages.join("\n"));
        return Ok(ExitCode::SUCCESS);
    }
    let missing = missing(packages)?;
    ensure!(
        missing.is_empty(),
        "packages are missing; as root, run: apt-get install --no-install-recommends {}",
        missing.join(" ")
    );

    let workspace = Workspace::prepare_on_any_host(Features::Everyday)?;
    let mut table = String::from(
        "| compiler | language | lines of manifest | verdict | processor time |\n\
         | --- | --- | --- | --- | --- |\n",
    );
    let mut code = ExitCode::SUCCESS;
    for example in &examples {
        let (name, language, lines) = (&example.name, &example.language, example.lines());
        eprintln!("== {name}");
        let result = match try_out(&workspace, example) {
            Ok(time) => format!("{} | {} s", example.verdict, time.as_secs()),
            Err(error) => {
                code = ExitCode::FAILURE;
                format!("FAILED: {error:#} |")
            }
        };
        table += &format!("| {name} | {language} | {lines} | {result} |\n");
    }
    print!("{table}");
    Ok(code)
}

fn choose(mut examples: Vec<Example>, names: &[String]) -> Result<Vec<Example>> {
    let known: Vec<&str> = examples.iter().map(|example| &*example.name).collect();
    for name in names {
        ensure!(
            known.contains(&name.as_str()),
            "there is no example `{name}`; choose from {}",
            known.join(", ")
        );
    }
    examples.retain(|example| names.is_empty() || names.contains(&example.name));
    Ok(examples)
}

fn missing(mut packages: Vec<&str>) -> Result<Vec<&str>> {
    let (shell, format) = (Shell::new()?, "${Package} ${db:Status-Status}\n");
    let statuses = cmd!(shell, "dpkg-query --show --showformat={format}")
        .read()
        .context("the examples need Debian 12")?;
    let installed = |line: &str, package: &str| line.strip_suffix(" installed") == Some(package);
    packages.retain(|package| !statuses.lines().any(|line| installed(line, package)));
    Ok(packages)
}

/// Returns the processor time of the bootstrap.
fn try_out(workspace: &Workspace, example: &Example) -> Result<Duration> {
    let shell = workspace.shell()?;
    let project = lay_out(workspace, example)?;
    let store = project.join(".bootlace/store");

    let before = children_time();
    let output = bootstrap(&shell, &project, &store)?;
    let time = children_time() - before;
    judge(&example.verdict, output.status.code(), &report(&output))?;

    // The store is the same, so a stale result would show too.
    eprintln!("== {}, with garbage in {}", example.name, example.garbage);
    let folder = tempfile::tempdir_in(workspace.scratch("examples"))?;
    let copy = folder.path();
    cmd!(
        shell,
        "cp -a {project}/bootstrap.toml {project}/source {copy}"
    )
    .quiet()
    .run()?;
    let file = copy.join(&example.garbage);
    shell.write_file(
        &file,
        [GARBAGE.into(), shell.read_binary_file(&file)?].concat(),
    )?;
    let output = bootstrap(&shell, copy, &store)?;
    ensure!(
        output.status.code() == Some(3),
        "no step failed with garbage in {}",
        example.garbage
    );
    Ok(time)
}

/// A project with the example's manifest and sources, and nothing cached.
fn lay_out(workspace: &Workspace, example: &Example) -> Result<PathBuf> {
    let shell = workspace.shell()?;
    let project = workspace.scratch("examples").join(&example.name);
    shell.remove_path(project.join(".bootlace"))?;
    shell.write_file(project.join("bootstrap.toml"), &example.manifest)?;
    if !project.join("source").exists() {
        let package = example.source.split_whitespace();
        cmd!(
            shell,
            "examples/debian-source {package...} {project}/source"
        )
        .quiet()
        .run()
        .context("cannot download the source")?;
    }
    Ok(project)
}

fn bootstrap(shell: &Shell, project: &Path, store: &Path) -> Result<Output> {
    let _inside = shell.push_dir(project);
    let bootstrap = cmd!(shell, "bootlace bootstrap --bisect-time 0 --store {store}");
    let output = std::process::Command::from(bootstrap)
        .stderr(std::io::stderr())
        .output()?;
    eprint!("{}", report(&output));
    Ok(output)
}

fn report(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn judge(verdict: &str, code: Option<i32>, report: &str) -> Result<()> {
    let says = |word: &str| {
        let start = format!("{word}: ");
        report.lines().any(|line| line.starts_with(&start))
    };
    let expected = if verdict == "fixpoint" { 0 } else { 1 };
    ensure!(
        code == Some(expected) && says(verdict),
        "the verdict is not `{verdict}`"
    );
    ensure!(!says("caveat"), "there are caveats");
    Ok(())
}

fn children_time() -> Duration {
    // SAFETY: `rusage` is plain numbers, and the call writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    duration(usage.ru_utime) + duration(usage.ru_stime)
}

#[cfg(test)]
mod tests {
    use super::{judge, missing};

    #[test]
    fn another_verdict_or_a_caveat_fails_an_example() {
        let (proof, diagnosis) = ("fixpoint: equal\n", "nondeterministic: two outputs\n");
        assert!(judge("fixpoint", Some(0), proof).is_ok());
        assert!(judge("nondeterministic", Some(1), diagnosis).is_ok());
        assert!(judge("fixpoint", Some(1), diagnosis).is_err());
        assert!(judge("fixpoint", Some(0), "equivalent: alike\n").is_err());
        assert!(judge("nondeterministic", Some(1), "diverged: a cycle\n").is_err());
        assert!(judge("fixpoint", Some(0), "fixpoint: equal\ncaveat: a.o\n").is_err());
    }

    #[test]
    #[ignore = "needs Debian"]
    fn a_package_is_missing_unless_it_is_installed() {
        let missing = missing(vec!["dpkg", "dpk", "no-such-package"]).unwrap();
        assert_eq!(missing, ["dpk", "no-such-package"]);
    }
}
