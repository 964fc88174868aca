//! A seed that is a release archive, pinned by its SHA-256.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::{ORIGINS_FOLDER, SeedFiles, SeedKind, SeedLink};
use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Result, unreadable};
use crate::base::files;
use crate::build::Builder;
use crate::build::stage0::sole_child;
use crate::config::manifest::Seed;
use crate::diff;

const DOWNLOAD: &str =
    r#"curl --fail --location --silent --show-error --retry 2 --output "$file" --url "$url""#;

pub fn unpack(builder: &Builder, seed: &Seed, source: &str) -> Result<SeedFiles> {
    let pinned = pinned_digest(seed)?;
    let folder = builder.origin_folder(&pinned.to_string(), |folder| {
        let archive = match is_url(source) {
            true => download(builder, source, pinned)?,
            false => local(builder, source, pinned)?,
        };
        diff::unpack(&archive, folder).map_err(unreadable)
    })?;
    // Release archives hold one folder, named for the release.
    let found = builder
        .take_seed(seed, &folder)
        .or_else(|error| builder.take_seed(seed, &sole_child(&folder).ok_or(error)?))?;
    Ok(SeedFiles {
        chain: vec![SeedLink::new(SeedKind::Archive, source, pinned)],
        ..found
    })
}

pub fn examine(builder: &Builder, seed: &Seed, source: &str) -> Result<String> {
    let pinned = pinned_digest(seed)?;
    if !is_url(source) {
        return Ok(local(builder, source, pinned)?.display().to_string());
    }
    if check(&downloaded(builder, pinned), source, pinned).is_ok() {
        return Ok(format!("{source}, downloaded"));
    }
    builder.tools.find_named_tool("curl")?;
    Ok(format!("curl, which is yet to download {source}"))
}

fn pinned_digest(seed: &Seed) -> Result<Digest> {
    Ok(seed.pinned_digest()?.expect("the manifest was checked"))
}

fn is_url(source: &str) -> bool {
    source.contains("://")
}

fn local(builder: &Builder, source: &str, pinned: Digest) -> Result<PathBuf> {
    let file = builder.project.root.join(source);
    check(&file, source, pinned).map(|()| file)
}

fn downloaded(builder: &Builder, pinned: Digest) -> PathBuf {
    let folder = builder.project.state_folder().join(ORIGINS_FOLDER);
    folder.join(format!("{pinned}.archive"))
}

fn download(builder: &Builder, url: &str, pinned: Digest) -> Result<PathBuf> {
    let file = downloaded(builder, pinned);
    if check(&file, url, pinned).is_ok() {
        return Ok(file);
    }
    builder.tools.find_named_tool("curl")?;
    builder.reporter.note(format!("downloading {url}"));
    let variables = [("url", url), ("file", &file.to_string_lossy())];
    let fetched = builder
        .tools
        .shell
        .ask(DOWNLOAD, &variables)?
        .map_err(|problem| {
            Error::usage(format!("downloading {url} {problem}"))
                .help("check the address; or fetch the archive yourself, and pass it as --stage0")
        });
    let checked = fetched.and_then(|_| check(&file, url, pinned));
    if checked.is_err() {
        files::remove(&file)?;
    }
    checked.map(|()| file)
}

fn check(file: &Path, source: &str, pinned: Digest) -> Result<()> {
    let found = File::open(file)
        .and_then(|file| Digest::of_copy(file, io::sink()))
        .cannot("read", file)?;
    if found == pinned {
        return Ok(());
    }
    Err(Error::usage(format!(
        "the seed {source} has the SHA-256 {found}, not {pinned}"
    ))
    .help("it is not the archive that was pinned: change `sha256` only if you trust this one"))
}
