use std::env;
use std::process::ExitCode;

use anyhow::Result;
use xtask::{bench, engine, examples, fuzz, suite, test};

fn main() -> ExitCode {
    dispatch().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn dispatch() -> Result<ExitCode> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let flags = lexopt::Parser::from_args(arguments.iter().skip(1));
    match arguments
        .first()
        .map(|command| command.to_string_lossy())
        .as_deref()
    {
        None | Some("help" | "--help" | "-h") => Ok(xtask::show_help(include_str!("usage.txt"))),
        Some("test") => test::run(flags),
        Some("suite") => suite::run(flags),
        Some("bench") => bench::run(flags),
        Some("examples") => examples::run(flags),
        Some("fuzz") => fuzz::run(&arguments[1..]),
        Some(_) => engine::run(&arguments),
    }
}
