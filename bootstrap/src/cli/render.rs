//! Reports and errors as text.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde_json::{Value, json};

use crate::base::quote::quote;
use crate::base::text::{inert, one_line, some_of};
use crate::{Accepted, Audit, Difference, Digest, Entry, Error, Failure, Place, StageReport};

/// How many differing files are listed. `--json` has them all.
const FILES_LISTED: usize = 20;

/// Writes to standard output. Unlike `print!`, it does not panic when the reader has gone away.
pub(super) fn print(text: &str) {
    _ = io::stdout().write_all(inert(text).as_bytes());
}

pub(super) fn bad_arguments(error: &clap::Error, as_json: bool) -> ExitCode {
    _ = error.print();
    if !error.use_stderr() {
        return ExitCode::SUCCESS;
    }
    let error = usage_error(error);
    if as_json {
        print(&format!("{:#}\n", json!({ "error": error })));
    }
    ExitCode::from(error.exit_code())
}

pub(super) fn usage_error(error: &clap::Error) -> Error {
    let text = error.to_string();
    let first_line = text.lines().next().unwrap_or_default();
    Error::usage(first_line.trim_start_matches("error: "))
}

/// A line that can be pasted into a shell.
pub(super) fn command_line(
    program: &str,
    arguments: impl Iterator<Item = impl AsRef<str>>,
) -> String {
    arguments.fold(program.to_owned(), |line, word| {
        // Shells take `=` as it is in an argument, and `--jobs=2` reads best without quotes.
        let parts: Vec<String> = word.as_ref().splitn(2, '=').map(quote).collect();
        line + " " + &parts.join("=")
    })
}

pub(super) fn print_error(error: &Error) {
    let mut text = match (&error.place, &error.failure) {
        (Some(place), None) => snippet(&error.message, place),
        (Some(place), Some(_)) => {
            let (file, Place { line, column, .. }) = (shorten(&place.file), &**place);
            format!("error: {}\n  --> {file}:{line}:{column}\n", error.message)
        }
        (None, _) => format!("error: {}\n", hanging(&error.message)),
    };
    if let Some(failure) = &error.failure {
        text += &failure_details(failure);
    }
    if let Some(help) = &error.help {
        text += &format!("help: {}\n", hanging(help));
    }
    _ = io::stderr().write_all(inert(&text).as_bytes());
}

fn snippet(message: &str, place: &Place) -> String {
    let before = place.text.chars().take(place.column - 1);
    let offset = before.map(char::len_utf8).sum();
    let source = Snippet::source(&place.text)
        .path(shorten(&place.file))
        .line_start(place.line)
        .annotation(AnnotationKind::Primary.span(offset..offset));
    Renderer::plain().render(&[Level::ERROR.primary_title(message).element(source)]) + "\n"
}

/// Indents all lines but the first, so that none can pass for a verdict.
pub(super) fn hanging(text: &str) -> String {
    text.replace('\n', "\n  ")
}

/// What `--json` prints for `error`, less any part that holds a path which is not UTF-8.
pub(super) fn error_document(error: &Error) -> Value {
    let mut error = error.clone();
    error.place.take_if(|place| place.file.to_str().is_none());
    error
        .failure
        .take_if(|failure| failure.log.to_str().is_none());
    json!({ "error": error })
}

fn failure_details(failure: &Failure) -> String {
    let indented = |text: &str| {
        text.lines()
            .map(|line| format!("   | {line}\n"))
            .collect::<String>()
    };
    let mut text = format!("command:\n{}", indented(&failure.command));
    if !failure.tail.is_empty() {
        text += &format!("end of its output:\n{}", indented(&failure.tail));
    }
    text += &format!("full log: {}\n", one_line(&failure.log.to_string_lossy()));
    if let Some(rerun) = &failure.rerun {
        text += &format!("rerun it: {}\n", hanging(rerun));
    }
    text
}

/// `path` from the current folder, if it lies below it.
pub(super) fn shorten(path: &Path) -> String {
    let below = env::current_dir()
        .ok()
        .and_then(|current| path.strip_prefix(current).ok());
    one_line(&below.unwrap_or(path).to_string_lossy())
}

pub(super) fn stage_table(stages: &[StageReport]) -> String {
    let width = stages
        .iter()
        .map(|report| report.stage.to_string().len())
        .max()
        .unwrap_or_default();
    let mut table = format!(
        "{:width$}  {:>5}  {:>6}  {:>8}  {:12}  all files\n",
        "", "ran", "cached", "time", "compiler"
    );
    for StageReport {
        stage,
        ran,
        cached,
        seconds,
        compiler,
        digest,
        ..
    } in stages
    {
        let compiler = compiler.as_ref().map_or("-".to_owned(), Digest::short);
        let (stage, digest) = (stage.to_string(), digest.short());
        table += &format!(
            "{stage:width$}  {ran:>5}  {cached:>6}  {seconds:>6.2} s  {compiler:12}  {digest}\n"
        );
    }
    table + &super::remote::share_of(stages)
}

/// One line for each file, with `left` and `right` as the names of the two sides.
pub(super) fn difference_list(differences: &[Difference], left: &str, right: &str) -> String {
    let mut list = String::new();
    for difference in differences.iter().take(FILES_LISTED) {
        let how = match (&difference.left, &difference.right) {
            (_, None) => format!("only in {left}"),
            (None, _) => format!("only in {right}"),
            (
                Some(Entry::File { digest: first, .. }),
                Some(Entry::File {
                    digest: second,
                    executable,
                    ..
                }),
            ) if first == second => {
                format!(
                    "executable only in {}",
                    if *executable { right } else { left }
                )
            }
            _ => "differs".to_owned(),
        };
        list += &format!("  {}: {how}\n", one_line(&difference.path));
    }
    if differences.len() > FILES_LISTED {
        list += &format!("  and {} more\n", differences.len() - FILES_LISTED);
    }
    list
}

/// What goes under a verdict: the caveats, and what the manifest accepts.
pub(super) fn caveat_lines(caveats: &[String], accepted: &[Accepted]) -> Vec<String> {
    let trusted =
        |Accepted { files, why }: &Accepted| format!("trusted: {} ({why})", some_of(files));
    let caveats = caveats.iter().map(|caveat| format!("caveat: {caveat}"));
    let lines = caveats.chain(accepted.iter().map(trusted));
    lines.map(|line| one_line(&line)).collect()
}

pub(super) fn audit(audit: &Audit) -> String {
    let lines = caveat_lines(&audit.messages(), &audit.accepted);
    lines.into_iter().map(|line| line + "\n").collect()
}
