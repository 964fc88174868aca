//! A Mach-O code signature: a list of blobs, all big-endian.

use std::io;

use crate::diff::blob::Blob;
use crate::diff::malformed;

const LIST: u32 = 0xfade_0cc0;
const CODE_DIRECTORY: u32 = 0xfade_0c02;
const CERTIFICATES: u32 = 0xfade_0b01;

/// From this version on, a code directory has flags for the executable segment.
const WITH_SEGMENT_FLAGS: u32 = 0x20400;

pub struct Signature {
    pub len: u64,
    pub identifiers: Vec<String>,
    /// What it lets the program do, as lines: flags, requirements and entitlements.
    pub policy: Vec<String>,
}

pub fn read(blob: &Blob) -> io::Result<Signature> {
    let word = |offset: u64| match blob.read(offset, 4)?.try_into() {
        Ok(bytes) => Ok(u32::from_be_bytes(bytes)),
        Err(_) => Err(malformed("its signature is cut short")),
    };
    if word(0)? != LIST || word(8)? > 64 {
        return Err(malformed("its signature is damaged"));
    }
    let (mut identifiers, mut policy) = (Vec::new(), Vec::new());
    for index in 0..u64::from(word(8)?) {
        let (slot, start) = (word(12 + 8 * index)?, u64::from(word(16 + 8 * index)?));
        match word(start)? {
            CODE_DIRECTORY => {
                policy.push(format!("slot {slot}: flags {:#x}", word(start + 12)?));
                if word(start + 8)? >= WITH_SEGMENT_FLAGS {
                    let flags = [word(start + 80)?, word(start + 84)?];
                    policy.push(format!("slot {slot}: segment flags {flags:x?}"));
                }
                let name = blob.read(start + u64::from(word(start + 20)?), 256)?;
                let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
                identifiers.push(format!("identifier {}", name.escape_ascii()));
            }
            CERTIFICATES => {}
            _ if word(start + 4)? > 1 << 16 => return Err(malformed("its signature is too large")),
            _ => {
                let bytes = blob.read(start, word(start + 4)?.into())?;
                let lines = bytes.split(|&byte| byte == b'\n');
                policy.extend(lines.map(|line| format!("slot {slot}: {}", line.escape_ascii())));
            }
        }
    }
    Ok(Signature {
        len: word(4)?.into(),
        identifiers,
        policy,
    })
}
