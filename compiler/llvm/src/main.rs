//! `lace-llvm`: the few clang commands that Lace needs, on the LLVM inside the Rust toolchain.

mod api;
mod arguments;
mod compile;
mod files;
mod interrupts;
mod link;
mod output;
mod sections;

use std::env;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use lace_llvm::Sysroot;

use crate::api::Llvm;
use crate::arguments::{Input, Job, Options, Product};

fn main() {
    let code = match arguments::parse(env::args_os().skip(1)) {
        Ok(job) => run(job).map_or_else(|error| report(&error, 1), |()| 0),
        Err(error) => report(&error, 2),
    };
    leave(code)
}

fn report(error: &anyhow::Error, code: i32) -> i32 {
    eprintln!("lace-llvm: error: {error:#}");
    code
}

/// Exits without running LLVM's thousand static destructors.
fn leave(code: i32) -> ! {
    let flushed = io::stdout().flush().is_ok();
    // SAFETY: `_exit` has no preconditions, and every file is closed by now.
    unsafe { libc::_exit(if flushed { code } else { 1 }) }
}

fn run(job: Job) -> Result<()> {
    match job {
        Job::Help => print(include_str!("usage.txt").as_bytes()),
        Job::Version => print_version(),
        Job::PrintFiles(program) => print_files(&program),
        Job::Verify(sources) => {
            let llvm = Llvm::load(&Sysroot::find()?)?;
            sources
                .iter()
                .try_for_each(|source| compile::verify(&llvm, source))
        }
        Job::Compile {
            source,
            product,
            options,
        } => {
            let llvm = Llvm::load(&Sysroot::find()?)?;
            let bytes = compile::compile(&llvm, &source, product, &options)?;
            write(&options.output, bytes)
        }
        Job::Link { inputs, options } => compile_and_link(inputs, &options),
    }
}

fn print_version() -> Result<()> {
    let version = Llvm::load(&Sysroot::find()?)?.version();
    print(
        format!(
            "lace-llvm {} on LLVM {version}\n",
            env!("CARGO_PKG_VERSION")
        )
        .as_bytes(),
    )
}

fn print_files(program: &Path) -> Result<()> {
    let files = files::behind(program)?;
    files
        .iter()
        .try_for_each(|file| print(&[file.as_os_str().as_bytes(), b"\n"].concat()))
}

fn compile_and_link(mut inputs: Vec<Input>, options: &Options) -> Result<()> {
    let sysroot = Sysroot::find()?;
    let mut objects = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        if let Input::Ir(source) = input {
            let llvm = Llvm::load(&sysroot)?;
            objects.push((
                index,
                compile::compile(&llvm, source, Product::Object, options)?,
            ));
        }
    }
    interrupts::held(|| {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        for (index, bytes) in objects {
            let object = scratch.path().join(format!("{index}.o"));
            write(&object, bytes)?;
            inputs[index] = Input::Object(object);
        }
        link::link(&sysroot, &inputs, options, scratch.path())
    })
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if path == Path::new("-") {
        return print(bytes);
    }
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn print(bytes: &[u8]) -> Result<()> {
    io::stdout()
        .write_all(bytes)
        .context("cannot write the output")
}
