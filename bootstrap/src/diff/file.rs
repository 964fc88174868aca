//! Finds out what format two differing files have, and has that format explain them.

use std::io;
use std::path::Path;

use super::binary::{self, Binary};
use super::blob::Blob;
use super::ledger::{self, Ledger};
use super::listing::{self, Assembly, Listing, LlvmIr};
use super::outline::{self, Extent, Outline};
use super::{Change, Converter, FileDiff, Format, Nature, bytes, guarded, text};

/// How much of a file's start is looked at to tell its format.
const HEAD: u64 = 8 << 10;

/// Two files that differ.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub path: &'a str,
    pub left: &'a Blob,
    pub right: &'a Blob,
    pub extent: Extent,
}

impl Pair<'_> {
    pub fn explain(self) -> io::Result<FileDiff> {
        let formats = (format_of(self.left)?, format_of(self.right)?);
        let mut diff = FileDiff::new(self.path, Change::Content);
        if formats.0 == formats.1 {
            match guarded(|| self.by_parts(formats.0)) {
                Ok(found) if found.is_explained() => return Ok(found),
                Ok(found) => diff.note = found.note,
                Err(error) => diff.add_note(format!("not read as {}: {error}", formats.0)),
            }
        }
        if is_text(formats.0) && is_text(formats.1) {
            diff.format = Some(Format::Text);
            text::compare(self.left, self.right, &mut diff)?;
        } else {
            diff.format = Some(Format::Bytes);
            bytes::compare(self.left, self.right, &mut diff)?;
        }
        Ok(diff)
    }

    /// Compares the texts that the converter makes. It may leave anything out, so they give hints.
    pub fn converted(self, converter: &Converter, name: &Path) -> io::Result<FileDiff> {
        let [left, right] = &converter.convert(name, [self.left, self.right])?;
        if left.same_as(right)? {
            return Err(io::Error::other("the converter printed the same for both"));
        }
        if format_of(left)? == Format::LlvmBitcode {
            return Err(io::Error::other("the converter printed no text"));
        }
        let mut diff = Pair {
            left,
            right,
            ..self
        }
        .explain()?;
        diff.format = Some(Format::Converted);
        diff.withdraw_promise();
        for item in &mut diff.items {
            item.hints = Nature::distinct(item.hints.drain(..).chain(item.only.drain(..)));
        }
        Ok(diff)
    }

    fn by_parts(self, format: Format) -> io::Result<FileDiff> {
        let Self { left, right, .. } = self;
        let mut diff = match format {
            Format::LlvmIr => {
                let read = Listing::<LlvmIr>::read;
                self.outlines(&read(left)?, &read(right)?, |_, ledger| {
                    ledger::llvm::enter(ledger)
                })?
            }
            Format::Assembly => {
                let read = Listing::<Assembly>::read;
                self.outlines(&read(left)?, &read(right)?, |_, ledger| {
                    ledger::assembly::enter(ledger)
                })?
            }
            Format::Elf => self.binaries(ledger::elf::enter)?,
            Format::Pe => self.binaries(ledger::coff::enter)?,
            Format::MachO => self.binaries(ledger::macho::enter)?,
            Format::LlvmBitcode => self.converted(&Converter::for_bitcode()?, Path::new(""))?,
            #[cfg(feature = "formats")]
            Format::Wasm => {
                use super::wasm::Module;
                let (left, right) = (
                    left.table(&(0..left.len()))?,
                    right.table(&(0..right.len()))?,
                );
                let (left, right) = (
                    Module::read(self.left, &left)?,
                    Module::read(self.right, &right)?,
                );
                let mut diff = self.outlines(&left, &right, Module::enter)?;
                super::dwarf::explain(|| Ok([left.debug_info(), right.debug_info()]), &mut diff);
                diff
            }
            #[cfg(feature = "formats")]
            Format::JavaClass => {
                use super::java::{Class, contents};
                let (left, right) = (contents(left)?, contents(right)?);
                self.outlines(&Class::read(&left)?, &Class::read(&right)?, Class::enter)?
            }
            #[cfg(not(feature = "formats"))]
            Format::Wasm | Format::JavaClass => return Err(super::left_out("this format")),
            _ => FileDiff::new(self.path, Change::Content),
        };
        diff.format = Some(format);
        Ok(diff)
    }

    fn binaries(self, enter: fn(&mut Ledger) -> io::Result<()>) -> io::Result<FileDiff> {
        let (left, right) = (Binary::read(self.left)?, Binary::read(self.right)?);
        let mut diff = self.outlines(&left, &right, |_, ledger| enter(ledger))?;
        if left.is_stripped() != right.is_stripped() {
            let side = if left.is_stripped() {
                "first"
            } else {
                "second"
            };
            diff.add_note(format!(
                "the {side} is stripped; strip both to compare their code"
            ));
        }
        #[cfg(not(feature = "formats"))]
        if left.is_aarch64() || diff.shows_debug_info() {
            diff.add_note(super::left_out("AArch64 instructions and DWARF").to_string());
        }
        drop((left, right));
        #[cfg(feature = "formats")]
        super::dwarf::explain(
            || {
                Ok([
                    binary::debug_info(self.left)?,
                    binary::debug_info(self.right)?,
                ])
            },
            &mut diff,
        );
        Ok(diff)
    }

    fn outlines<O: Outline>(
        self,
        left: &O,
        right: &O,
        enter: impl Fn(&O, &mut Ledger) -> io::Result<()>,
    ) -> io::Result<FileDiff> {
        let mut diff = FileDiff::new(self.path, Change::Content);
        let account = |blob, outline| Ledger::of(blob, |ledger| enter(outline, ledger));
        let accounts = || Ok((account(self.left, left)?, account(self.right, right)?));
        outline::compare(left, right, accounts, self.extent, &mut diff)?;
        Ok(diff)
    }
}

/// Goes by content alone, since files in a store have no names.
fn format_of(blob: &Blob) -> io::Result<Format> {
    let head = blob.read(0, HEAD)?;
    Ok(match head[..] {
        [0, b'a', b's', b'm', ..] => Format::Wasm,
        [0xca, 0xfe, 0xba, 0xbe, _, _, 0, 45..=255, ..] => Format::JavaClass,
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Format::LlvmBitcode,
        _ if head.contains(&0) => binary::format_of(&head).unwrap_or(Format::Bytes),
        _ => listing::format_of(&String::from_utf8_lossy(&head)).unwrap_or(Format::Text),
    })
}

fn is_text(format: Format) -> bool {
    matches!(format, Format::LlvmIr | Format::Assembly | Format::Text)
}
