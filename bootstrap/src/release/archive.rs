//! Writes tar.gz and zip files that say nothing of who made them, where or when: sorted entries,
//! one time, owner 0, and the modes 644 and 755.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder};
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use tar::EntryType;

use super::Artifact;
use super::package::{Member, Package};
use crate::base::digest::Digest;
use crate::base::error::{IoContext, Result};
use crate::base::tree::{Entry, parents};

const FOLDER: &Member = &Member::Stored(Entry::Folder, PathBuf::new());

/// Writes `package` into `folder`, under its own name.
pub(super) fn write(package: &Package, time: u64, folder: &Path) -> Result<Artifact> {
    let path = folder.join(&package.file_name);
    let write_and_hash = || {
        let mut file = File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(&path)?;
        let write_format = if package.file_name.ends_with(".zip") {
            write_zip
        } else {
            write_tar
        };
        let mut buffered = BufWriter::new(&file);
        write_format(&listing(package), time, &mut buffered)?;
        buffered.into_inner()?;
        let size = file.stream_position()?;
        file.rewind()?;
        io::Result::Ok((Digest::of_copy(file, io::sink())?, size))
    };
    let (digest, size) = write_and_hash().cannot("write", &path)?;
    Ok(Artifact {
        name: package.file_name.clone(),
        target: package.target.clone(),
        digest,
        size,
    })
}

type Listing<'a> = BTreeMap<String, &'a Member>;

/// Every member and every folder, by its name in the archive. A folder's name ends with a slash.
fn listing(package: &Package) -> Listing<'_> {
    let mut listing = Listing::new();
    for (path, member) in &package.members {
        let slash = if matches!(member, Member::Stored(Entry::Folder, _)) {
            "/"
        } else {
            ""
        };
        let name = format!("{}/{path}{slash}", package.top);
        listing.extend(parents(&name).map(|folder| (format!("{folder}/"), FOLDER)));
        listing.insert(name, member);
    }
    listing
}

fn write_tar(listing: &Listing, time: u64, output: &mut dyn Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(GzEncoder::new(output, Compression::default()));
    for (name, member) in listing {
        let mut header = tar::Header::new_gnu();
        header.set_mtime(time);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mode(member.permissions());
        header.set_size(0);
        match member {
            Member::Stored(Entry::Folder, _) => {
                header.set_entry_type(EntryType::Directory);
                archive.append_data(&mut header, name, io::empty())?;
            }
            Member::Stored(Entry::Link(target), _) => {
                header.set_entry_type(EntryType::Symlink);
                archive.append_link(&mut header, name, target)?;
            }
            _ => {
                let (size, content) = member.open()?;
                header.set_entry_type(EntryType::Regular);
                header.set_size(size);
                archive.append_data(&mut header, name, content)?;
            }
        }
    }
    archive.into_inner()?.finish().map(drop)
}

fn write_zip(listing: &Listing, time: u64, output: &mut dyn Write) -> io::Result<()> {
    let time = UtcDateTime::from_unix(time.cast_signed());
    let write = || {
        let mut archive = ZipArchiveWriter::new(output);
        for (name, member) in listing {
            let mode = member.file_type() | member.permissions();
            if name.ends_with('/') {
                archive
                    .new_dir(name.as_str())
                    .last_modified(time)
                    .unix_permissions(mode)
                    .create()?;
                continue;
            }
            let file = archive
                .new_file(name.as_str())
                .last_modified(time)
                .unix_permissions(mode);
            let (mut entry, checker) = file
                .compression_method(CompressionMethod::DEFLATE)
                .start()?;
            let mut writer = checker.wrap(DeflateEncoder::new(&mut entry, Compression::default()));
            io::copy(&mut member.open()?.1, &mut writer)?;
            let (encoder, descriptor) = writer.finish()?;
            encoder.finish()?;
            entry.finish(descriptor)?;
        }
        archive.finish().map(drop)
    };
    write().map_err(io::Error::other)
}

impl Member {
    fn permissions(&self) -> u32 {
        match self {
            Member::Stored(Entry::Link(_), _) => 0o777,
            Member::Stored(
                Entry::Folder
                | Entry::File {
                    executable: true, ..
                },
                _,
            )
            | Member::InMemory {
                executable: true, ..
            } => 0o755,
            _ => 0o644,
        }
    }

    /// The high bits of a Unix mode.
    fn file_type(&self) -> u32 {
        match self {
            Member::Stored(Entry::Link(_), _) => 0o120_000,
            Member::Stored(Entry::Folder, _) => 0o040_000,
            _ => 0o100_000,
        }
    }

    /// Its length and its bytes. A link's are its target.
    fn open(&self) -> io::Result<(u64, Box<dyn Read + '_>)> {
        let bytes = match self {
            Member::Stored(Entry::File { digest, size, .. }, path) => {
                let mut file = File::open(path)?;
                if Digest::of_copy(&file, io::sink())? != *digest {
                    return Err(io::Error::other(format!(
                        "{} changed during the run",
                        path.display()
                    )));
                }
                file.rewind()?;
                return Ok((*size, Box::new(file.take(*size))));
            }
            Member::Stored(Entry::Link(target), _) => target.as_bytes(),
            Member::Stored(Entry::Folder, _) => &[],
            Member::InMemory { bytes, .. } => bytes,
        };
        Ok((bytes.len() as u64, Box::new(bytes)))
    }
}
