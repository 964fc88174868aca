//! `lace0`, the compiler that starts the bootstrap: the whole language, for the host, unoptimised.
//!
//! ```text
//! loader (syntax) -> names -> check -> tree -> emit
//! ```

mod check;
mod emit;
mod error;
mod loader;
mod names;
mod source;
mod spelling;
mod syntax;
mod tree;
mod types;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io, thread};

use clap::{Args, Parser, Subcommand};

use error::{Error, Result};

/// Room for the deepest nesting that the language allows. Only what is used is ever touched.
const STACK_SIZE: usize = 1 << 30;

/// The small Lace compiler that starts the bootstrap
#[derive(Parser)]
#[command(name = "lace0", version)]
struct Options {
    #[command(subcommand)]
    command: Command,
    /// The folder of stdlib/ and runtime/ [default: $LACE_ROOT, else ../lib/lace from lace0]
    #[arg(long, value_name = "DIR", global = true)]
    root: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Report the first error in a program
    Check { file: PathBuf },
    /// Write a program's LLVM IR
    Emit {
        file: PathBuf,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Output {
    /// Write the whole program to one file
    #[arg(short = 'o', value_name = "OUT.ll")]
    whole: Option<PathBuf>,
    /// Write one file for each source file
    #[arg(long, value_name = "DIR")]
    units: Option<PathBuf>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let compiler = thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(move || run(options).map_err(|error| error.to_string()));
    match compiler.map(|compiler| {
        compiler
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(message)) => eprintln!("{message}"),
        Err(error) => eprintln!("lace0: error: cannot reserve a stack: {error}"),
    }
    ExitCode::FAILURE
}

fn run(options: Options) -> Result<()> {
    let root = options.root.or_else(|| {
        env::var_os("LACE_ROOT")
            .filter(|root| !root.is_empty())
            .map(PathBuf::from)
    });
    let root = root.unwrap_or_else(|| {
        env::current_exe()
            .unwrap_or_default()
            .with_file_name("../lib/lace")
    });
    let (Command::Check { file } | Command::Emit { file, .. }) = &options.command;
    let program = check::check(loader::load(file, &root)?)?;
    let Command::Emit { output, .. } = options.command else {
        return Ok(());
    };
    match output.units {
        Some(folder) => write_units(&program, &folder),
        None => write_all(output.whole.map(|path| (path, emit::emit(&program, None)))),
    }
}

fn write_units(program: &tree::Program, folder: &Path) -> Result<()> {
    let mut names = HashSet::new();
    if let Some(file) = program.files.iter().find(|file| !names.insert(&file.unit)) {
        return Err(Error::new(
            None,
            format!("two source files would both be written as {}.ll", file.unit),
        ));
    }
    fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))?;
    write_all(program.files.iter().map(|file| {
        (
            folder.join(format!("{}.ll", file.unit)),
            emit::emit(program, Some(file)),
        )
    }))
}

/// Writes all of the files, or removes what it wrote.
fn write_all(files: impl IntoIterator<Item = (PathBuf, String)>) -> Result<()> {
    let mut opened = Vec::new();
    for (path, text) in files {
        let written = fs::File::create(&path).and_then(|mut file| {
            opened.push(path.clone());
            io::Write::write_all(&mut file, text.as_bytes())
        });
        if let Err(error) = written {
            opened
                .iter()
                .filter(|path| path.is_file() && !path.is_symlink())
                .for_each(|path| _ = fs::remove_file(path));
            return Err(cannot_write(&path, &error));
        }
    }
    Ok(())
}

fn cannot_write(path: &Path, error: &io::Error) -> Box<Error> {
    Error::new(None, format!("cannot write {}: {error}", path.display()))
}

/// Nothing is freed, so trees and types can refer to each other freely.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
