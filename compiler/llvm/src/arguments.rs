//! Reads clang's spelling of a command line, which no general argument parser follows.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use lace_llvm::Target;

use crate::output;

pub enum Job {
    Help,
    Version,
    PrintFiles(PathBuf),
    Verify(Vec<PathBuf>),
    Compile {
        source: PathBuf,
        product: Product,
        options: Options,
    },
    Link {
        inputs: Vec<Input>,
        options: Options,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Object,
    Assembly,
    Ir,
    Bitcode,
}

/// What the linker takes, in the order given.
pub enum Input {
    Ir(PathBuf),
    Object(PathBuf),
    Library(OsString),
    LinkerFlag(OsString),
}

#[derive(Default)]
pub struct Options {
    pub level: u8,
    pub target: Option<Target>,
    pub output: PathBuf,
    pub library_folders: Vec<PathBuf>,
}

/// Flags that ask clang for what `lace-llvm` always does.
const IMPLIED: &[&str] = &[
    "-static",
    "-fuse-ld=lld",
    "-fPIC",
    "-ffunction-sections",
    "-fdata-sections",
    "-fverify-intermediate-code",
    "-g",
    "-Wno-override-module",
    "-Wno-unused-command-line-argument",
];

pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Job> {
    let mut line = CommandLine::default();
    let mut arguments = expand_response_files(arguments, &mut line.response_files)?.into_iter();
    while let Some(argument) = arguments.next() {
        match argument.as_bytes() {
            b"--help" | b"-h" => return Ok(Job::Help),
            b"--version" => return Ok(Job::Version),
            b"--print-files" => {
                let program = arguments.next().unwrap_or("lace-llvm".into());
                return Ok(Job::PrintFiles(program.into()));
            }
            _ => line.take(&argument, &mut arguments)?,
        }
    }
    line.into_job()
}

fn expand_response_files(
    arguments: impl Iterator<Item = OsString>,
    files: &mut Vec<PathBuf>,
) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        let Some(name) = argument.as_bytes().strip_prefix(b"@") else {
            expanded.push(argument);
            continue;
        };
        let path = Path::new(OsStr::from_bytes(name));
        let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        files.push(path.to_owned());
        // A file from a Windows editor has a byte order mark and carriage returns.
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let text: Vec<u8> = text
            .iter()
            .map(|&byte| if byte == b'\r' { b'\n' } else { byte })
            .collect();
        let words = shlex::bytes::split(&text)
            .with_context(|| format!("{} has an unclosed quote", path.display()))?;
        expanded.extend(words.into_iter().map(OsString::from_vec));
    }
    Ok(expanded)
}

#[derive(Default)]
struct CommandLine {
    product: Option<Product>,
    emit_llvm: bool,
    verify_only: bool,
    freestanding: bool,
    inputs: Vec<Input>,
    response_files: Vec<PathBuf>,
    options: Options,
}

impl CommandLine {
    fn take(&mut self, argument: &OsStr, rest: &mut impl Iterator<Item = OsString>) -> Result<()> {
        let mut value = |joined: &[u8]| match joined {
            [] => rest
                .next()
                .with_context(|| format!("`{}` needs a value", argument.display())),
            _ => Ok(OsString::from_vec(joined.to_vec())),
        };
        let bytes = argument.as_bytes();
        if let Some(triple) = bytes.strip_prefix(b"--target=") {
            self.options.target = Some(String::from_utf8_lossy(triple).parse()?);
            return Ok(());
        }
        match bytes {
            b"-c" => self.product = Some(Product::Object),
            b"-S" => self.product = Some(Product::Assembly),
            b"-emit-llvm" => self.emit_llvm = true,
            b"-fsyntax-only" => self.verify_only = true,
            b"-nostdlib" => self.freestanding = true,
            b"-target" => self.options.target = Some(value(b"")?.to_string_lossy().parse()?),
            [b'-', b'O', digit @ b'0'..=b'3'] => self.options.level = digit - b'0',
            [b'-', b'o', joined @ ..] => self.options.output = value(joined)?.into(),
            [b'-', b'L', joined @ ..] => self.options.library_folders.push(value(joined)?.into()),
            [b'-', b'l', joined @ ..] => self.inputs.push(Input::Library(value(joined)?)),
            [b'-', b'W', b'l', b',', flags @ ..] => {
                let flags = flags.split(|&byte| byte == b',').map(OsStr::from_bytes);
                self.inputs
                    .extend(flags.map(|flag| Input::LinkerFlag(flag.into())));
            }
            _ if IMPLIED.iter().any(|flag| argument == *flag) => {}
            [b'-', ..] => bail!(
                "unknown flag `{}`; see `lace-llvm --help`",
                argument.display()
            ),
            [.., b'.', b'l', b'l'] | [.., b'.', b'b', b'c'] => {
                self.inputs.push(Input::Ir(argument.into()))
            }
            _ => self.inputs.push(Input::Object(argument.into())),
        }
        Ok(())
    }

    fn into_job(self) -> Result<Job> {
        let Self {
            product,
            emit_llvm,
            verify_only,
            freestanding,
            inputs,
            response_files,
            options,
        } = self;
        ensure!(!inputs.is_empty(), "no input files; see `lace-llvm --help`");
        if verify_only {
            let sources = inputs.into_iter().map(|input| match input {
                Input::Ir(source) => Ok(source),
                _ => bail!("`-fsyntax-only` takes only .ll files"),
            });
            return sources.collect::<Result<_>>().map(Job::Verify);
        }
        ensure!(
            !options.output.as_os_str().is_empty(),
            "name the output with `-o FILE`"
        );
        output::protect_inputs(&inputs, &response_files, &options)?;
        let product = match (product, emit_llvm) {
            (Some(Product::Assembly), true) => Product::Ir,
            (Some(_), true) => Product::Bitcode,
            (None, true) => bail!("`-emit-llvm` needs `-S` or `-c`"),
            (Some(product), false) => product,
            (None, false) if freestanding => return Ok(Job::Link { inputs, options }),
            (None, false) => bail!(
                "linking needs `-nostdlib`; a program that uses the C library is linked by the \
                 target's C compiler"
            ),
        };
        let [Input::Ir(source)] = &inputs[..] else {
            bail!("`-c` and `-S` take exactly one .ll file");
        };
        Ok(Job::Compile {
            source: source.clone(),
            product,
            options,
        })
    }
}
