//! Runs one test with each compiler, at each level.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};
use lace_llvm::Target;
use similar::TextDiff;
use xshell::cmd;

use super::build::Build;
use super::expectations::{Exit, Expectations, Trap};
use super::pattern::{self, Pattern};
use super::process::{self, Finished};
use super::{bless, diagnostics};
use crate::platform::{Platform, available};
use crate::workspace::Workspace;

/// What all the tests of one run share.
pub struct Setup<'a> {
    pub workspace: &'a Workspace,
    pub platform: Platform,
    pub compilers: Vec<Compiler>,
    pub levels: Vec<u8>,
    pub llvm_identity: String,
    pub bless: bool,
}

pub struct Compiler {
    pub name: String,
    pub is_lace0: bool,
    program: PathBuf,
}

impl Compiler {
    pub fn new(name: &str, program: PathBuf) -> Self {
        Self {
            name: name.to_owned(),
            is_lace0: program.ends_with("lace0"),
            program,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    DoesNotApply,
    Passed,
    LacksTool,
    Blessed,
}

pub fn run(setup: &Setup, file: &Path) -> Result<Outcome> {
    let outcome = run_all(setup, file, false);
    if outcome.is_ok() || !setup.bless {
        return outcome;
    }
    run_all(setup, file, true)?;
    run_all(setup, file, false).context("still, after rewriting")?;
    Ok(Outcome::Blessed)
}

fn run_all(setup: &Setup, file: &Path, blessing: bool) -> Result<Outcome> {
    let source = fs::read(setup.workspace.root.join(file))?;
    let expected = &Expectations::parse(&String::from_utf8_lossy(&source))?;
    let mut outcome = Outcome::DoesNotApply;
    if expected.is_module || !expected.allows(setup.platform.target) {
        return Ok(outcome);
    }
    let first = if blessing {
        setup.compilers.len() - 1
    } else {
        0
    };
    for compiler in &setup.compilers[first..] {
        if !(compiler.is_lace0 && expected.lacec_only) {
            let case = Case {
                setup,
                compiler,
                file,
                expected,
                blessing,
            };
            outcome = outcome.max(case.run().with_context(|| compiler.name.clone())?);
        }
    }
    Ok(outcome)
}

struct Case<'a> {
    setup: &'a Setup<'a>,
    compiler: &'a Compiler,
    file: &'a Path,
    expected: &'a Expectations,
    blessing: bool,
}

impl Case<'_> {
    fn run(&self) -> Result<Outcome> {
        if !self.expected.errors.is_empty() {
            self.check_errors()?;
            return Ok(Outcome::Passed);
        }
        let folder = self.folder();
        fs::create_dir_all(&folder)?;
        let ir_file = &folder.join("program.ll");
        let ir = &self.emit(ir_file, &[])?;
        if !self.compiler.is_lace0 {
            self.check_ir(ir, &folder)?;
        }
        let c_files = self
            .expected
            .c_files
            .iter()
            .map(|name| self.file.with_file_name(name));
        let build = Build {
            setup: self.setup,
            ir_file,
            ir,
            c_files: c_files.collect(),
        };
        if build.is_hosted() && !available(&self.setup.platform.c_compiler())? {
            return Ok(Outcome::LacksTool);
        }
        for &level in &self.setup.levels {
            self.run_at(&build, level)
                .with_context(|| format!("-O{level}"))?;
            if self.blessing {
                break;
            }
        }
        Ok(Outcome::Passed)
    }

    fn folder(&self) -> PathBuf {
        let configuration = self
            .setup
            .workspace
            .scratch("suite")
            .join(self.setup.platform.target.triple());
        let test = self
            .file
            .strip_prefix("/")
            .unwrap_or(self.file)
            .with_extension("");
        configuration
            .join(self.compiler.name.replace('/', "_"))
            .join(test)
    }

    fn compiler(&self, subcommand: &str) -> Result<Command> {
        let Setup {
            workspace,
            platform,
            ..
        } = self.setup;
        let (shell, compiler, file) = (workspace.shell()?, &self.compiler.program, self.file);
        let flags = &self.expected.flags;
        let mut command = cmd!(shell, "{compiler} {subcommand} {file} --root . {flags...}");
        if platform.target != Target::host()? {
            command = command.args(["--target", platform.target.triple()]);
        }
        Ok(command.into())
    }

    fn emit(&self, output: &Path, flags: &[&str]) -> Result<String> {
        // A compiler that writes nothing must not pass on what an earlier one wrote.
        fs::write(output, "")?;
        let mut command = self.compiler("emit")?;
        let Finished { status, stderr, .. } =
            process::run(command.args(flags).arg("-o").arg(output), "")?;
        ensure!(
            status.success(),
            "{command:?} ended with {status}:\n{stderr}"
        );
        if !self.compiler.is_lace0 {
            let reported = diagnostics::parse(&stderr, "warning");
            let unpaired = diagnostics::pair(self.file, &self.expected.warnings, &reported)?;
            ensure!(unpaired.is_empty(), "the warnings differ:\n{unpaired}");
        }
        Ok(String::from_utf8_lossy(&fs::read(output)?).into_owned())
    }

    fn check_errors(&self) -> Result<()> {
        let Finished { status, stderr, .. } = process::run(&mut self.compiler("check")?, "")?;
        ensure!(!status.success(), "the program was accepted");
        let (marks, reported) = (&self.expected.errors, diagnostics::parse(&stderr, "error"));
        let orderly = status.code() == Some(1) && !reported.is_empty();
        ensure!(
            orderly,
            "expected errors with places and exit code 1, got {status}:\n{stderr}"
        );
        if self.compiler.is_lace0 {
            let marked = marks.iter().any(|mark| mark.is_at(self.file, &reported[0]));
            ensure!(marked, "the error is at no marked place:\n{stderr}");
            return Ok(());
        }
        let unpaired = diagnostics::pair(self.file, marks, &reported)?;
        if self.blessing {
            return bless::errors(&self.setup.workspace.root.join(self.file), &unpaired);
        }
        ensure!(unpaired.is_empty(), "the errors differ:\n{unpaired}");
        Ok(())
    }

    fn check_ir(&self, ir: &str, folder: &Path) -> Result<()> {
        if !self.expected.core.is_empty() {
            let core = self.emit(&folder.join("program.core"), &["--ir", "core"])?;
            pattern::check_all(&self.expected.core, &core).context("Core")?;
        }
        pattern::check_all(&self.expected.llvm, ir).context("LLVM IR")
    }

    fn run_at(&self, build: &Build, level: u8) -> Result<()> {
        let expected = self.expected;
        if expected.no_run {
            return build.object(level).map(drop);
        }
        let empty_folder = tempfile::tempdir()?;
        let mut program = self.setup.platform.command(build.program(level)?);
        program.current_dir(&empty_folder).args(&expected.arguments);
        let mut finished =
            process::run(program.envs(expected.environment.clone()), &expected.stdin)?;
        if self.setup.platform.target == Target::X86Windows && build.is_hosted() {
            // Windows' C library ends lines its own way.
            finished.stdout = finished.stdout.replace("\r\n", "\n");
        }
        if self.blessing {
            return bless::run(
                &self.setup.workspace.root.join(self.file),
                expected,
                &finished,
            );
        }
        self.check_ending(&finished)?;
        check_output(&expected.stdout, &finished.stdout)
    }

    fn check_ending(&self, Finished { status, stderr, .. }: &Finished) -> Result<()> {
        let Expectations {
            exit,
            trap,
            stderr: checks,
            ..
        } = self.expected;
        let (ended_well, wanted) = match (*exit, trap) {
            (Exit::Success, Some(_)) => (!status.success(), "a trap".to_owned()),
            (Exit::Success, None) => (status.success(), "success".to_owned()),
            (Exit::Code(code), _) => (status.code() == Some(code), format!("exit code {code}")),
            (Exit::Nonzero, _) => (
                status.code().is_some_and(|code| code != 0),
                "a nonzero exit code".to_owned(),
            ),
        };
        ensure!(ended_well, "expected {wanted}, got {status}\n{stderr}");
        match trap {
            Some(trap) => self.check_trap(trap, *status, stderr)?,
            None => ensure!(
                !checks.is_empty() || stderr.is_empty(),
                "unexpected stderr:\n{stderr}"
            ),
        }
        pattern::check_all(checks, stderr).context("stderr")
    }

    fn check_trap(&self, trap: &Trap, status: ExitStatus, stderr: &str) -> Result<()> {
        let Trap { line, message } = trap;
        let name = self.file.file_name().unwrap_or_default().display();
        let place = Pattern::parse(&format!("{name}:[[@LINE]]"), *line)?;
        let reported = place.is_in(stderr)? && message.is_in(stderr)?;
        ensure!(
            reported,
            "expected `{}` at {name}:{line}, got {status}:\n{stderr}",
            message.text
        );
        Ok(())
    }
}

fn check_output(expected: &str, actual: &str) -> Result<()> {
    ensure!(expected == actual, "the output differs:\n{}", {
        let diff = TextDiff::from_lines(expected, actual);
        let diff = diff.unified_diff().header("expected", "actual").to_string();
        diff.lines().take(60).collect::<Vec<_>>().join("\n")
    });
    Ok(())
}
