//! The `bootlace` command.

fn main() -> std::process::ExitCode {
    bootlace::cli::main(std::env::args_os())
}
