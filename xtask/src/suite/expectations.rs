//! What a test's directives mean.

use anyhow::{Context, Result, bail, ensure};
use lace_llvm::Target;

use super::diagnostics::ExpectedError;
use super::directive::{self, Directive};
use super::pattern::{Check, Pattern, Position};

#[derive(Default)]
pub struct Expectations {
    pub is_module: bool,
    pub lacec_only: bool,
    pub no_run: bool,
    /// Words that the target's triple must hold.
    target_words: Vec<String>,
    pub flags: Vec<String>,
    pub c_files: Vec<String>,

    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub stdin: String,
    pub stdout: String,
    pub stderr: Vec<Check>,
    pub exit: Exit,
    pub trap: Option<Trap>,

    pub errors: Vec<ExpectedError>,
    pub warnings: Vec<ExpectedError>,
    pub core: Vec<Check>,
    pub llvm: Vec<Check>,
}

#[derive(Clone, Copy, Default)]
pub enum Exit {
    #[default]
    Success,
    Code(i32),
    Nonzero,
}

pub struct Trap {
    pub line: usize,
    pub message: Pattern,
}

impl Expectations {
    pub fn parse(source: &str) -> Result<Self> {
        if let Some(line) = directive::unmarked(source) {
            bail!("line {line}: a directive starts with `//@`");
        }
        let directives = directive::scan(source);
        ensure!(
            !directives.is_empty(),
            "no directive says what is expected; see docs/testing.md"
        );
        let mut expectations = Self::default();
        for directive in &directives {
            expectations
                .add(directive)
                .with_context(|| format!("line {}", directive.line))?;
        }
        expectations.refuse_idle_directives(&directives)?;
        Ok(expectations)
    }

    fn add(&mut self, directive: &Directive) -> Result<()> {
        let Directive {
            name,
            text,
            line,
            subject,
        } = *directive;
        let pattern = || Pattern::parse(text, line);
        let check = |position| {
            anyhow::Ok(Check {
                position,
                pattern: pattern()?,
            })
        };
        let words = || shlex::split(text).context("a quote is not closed");
        match name {
            "module" => self.is_module = true,
            "no-run" => self.no_run = true,
            "only" => self.restrict(text.trim())?,
            "flags" => {
                self.lacec_only = true;
                self.flags.extend(words()?);
            }
            "c" => self.c_files.extend(words()?),
            "args" => self.arguments.extend(words()?),
            "env" => {
                let (name, value) = text.split_once('=').context("expected NAME=VALUE")?;
                self.environment.push((name.to_owned(), value.to_owned()));
            }
            "stdin" => self.stdin.extend([text, "\n"]),
            "stdout" => self.stdout.extend([text, "\n"]),
            "stdout-unended" => self.stdout.push_str(text),
            "stderr" => self.stderr.push(check(Position::Later)?),
            "exit" if text.trim() == "nonzero" => self.exit = Exit::Nonzero,
            "exit" => self.exit = Exit::Code(text.trim().parse().context("expected a number")?),
            "trap" if self.trap.is_some() => bail!("a program traps only once"),
            "trap" => {
                self.trap = Some(Trap {
                    line: subject,
                    message: pattern()?,
                })
            }
            "core" => self.core.push(check(Position::Later)?),
            "core-next" => self.core.push(check(Position::Next)?),
            "core-not" => self.core.push(check(Position::Absent)?),
            "llvm" => self.llvm.push(check(Position::Later)?),
            "llvm-next" => self.llvm.push(check(Position::Next)?),
            "llvm-not" => self.llvm.push(check(Position::Absent)?),
            "error-at" => self.errors.push(ExpectedError::elsewhere(directive)?),
            "warning" => self.warnings.push(ExpectedError::here(directive, None)?),
            "error" => self.errors.push(ExpectedError::here(directive, None)?),
            _ => match name
                .strip_prefix("error ")
                .and_then(|column| column.parse().ok())
            {
                Some(column) => self
                    .errors
                    .push(ExpectedError::here(directive, Some(column))?),
                None => bail!("unknown directive `{name}`; see docs/testing.md"),
            },
        }
        Ok(())
    }

    fn restrict(&mut self, word: &str) -> Result<()> {
        match word {
            "lacec" => self.lacec_only = true,
            "linux" | "windows" | "x86_64" | "aarch64" => self.target_words.push(word.to_owned()),
            _ => bail!("`only` takes lacec, linux, windows, x86_64 or aarch64, not `{word}`"),
        }
        ensure!(
            Target::ALL.iter().any(|&target| self.allows(target)),
            "no target is left"
        );
        Ok(())
    }

    pub fn allows(&self, target: Target) -> bool {
        self.target_words
            .iter()
            .all(|word| target.triple().contains(word))
    }

    /// A directive that could never be checked would make a test look stronger than it is.
    fn refuse_idle_directives(&self, directives: &[Directive]) -> Result<()> {
        let (reason, allowed): (&str, &[&str]) = if self.is_module {
            ("a module", &["module"])
        } else if !self.errors.is_empty() {
            ("a program that is refused", &["error", "only", "flags"])
        } else if self.no_run {
            (
                "a program that does not run",
                &["no-run", "warning", "core", "llvm", "only", "flags"],
            )
        } else {
            return Ok(());
        };
        for Directive { name, line, .. } in directives {
            let applies = allowed.iter().any(|start| name.starts_with(start));
            ensure!(applies, "line {line}: `{name}` has no effect in {reason}");
        }
        Ok(())
    }
}
