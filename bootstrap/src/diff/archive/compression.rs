//! gzip, xz, zstd and bzip2.

use std::io::{self, BufRead, BufReader, Read, Seek};

use crate::diff::blob::{Blob, Spool};
use crate::diff::bytes::hex;
use crate::diff::ledger::Ledger;
use crate::diff::{Nature, malformed};

/// How much of its past a stream may refer to. `xz -9` needs this much.
#[cfg(feature = "formats")]
const LARGEST_WINDOW: u32 = 64 << 20;

const MOST_REMARKS: u64 = 1 << 20;

/// The most that the headers of an xz stream and of its first block can take.
const XZ_HEADERS: u64 = 12 + 1024;

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Method {
    Gzip,
    Xz,
    Zstd,
    Bzip2,
}

pub struct Compressed {
    method: Method,
    /// From a gzip header.
    pub time: Option<u32>,
    /// The names, comments, skipped frames and trailing data, which the contents do not show.
    pub remarks: Vec<u8>,
    /// What the first header says of how it was packed, as lines.
    pub settings: Vec<String>,
    /// All that follows the time.
    pub stream: Blob,
}

impl Method {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    /// Not every reader takes every check, filter or window, so these are never harmless.
    fn settings(self, blob: &Blob) -> io::Result<Vec<String>> {
        let head = blob.read(0, XZ_HEADERS)?;
        Ok(match (self, &head[..]) {
            (Self::Gzip, [_, _, _, flags, _, _, _, _, level, system, ..]) => vec![
                format!("gzip, flags {flags:#x}"),
                format!("level flag {level}, system {system}"),
            ],
            (Self::Xz, [_, _, _, _, _, _, _, check, _, _, _, _, block @ ..]) => vec![
                format!("xz, check {check}"),
                format!("filters {}", hex(xz_filters(block).unwrap_or_default())),
            ],
            // A frame of one segment has no window: its size stands in for it.
            (Self::Zstd, [0x28, _, _, _, flags, window, ..]) => vec![
                format!("zstd, checksum flag {}", flags >> 2 & 1),
                match flags & 0x20 {
                    0 => format!("window {window:#x}"),
                    _ => "one segment".to_owned(),
                },
            ],
            (Self::Bzip2, [_, _, _, level, ..]) => vec![format!("bzip2 -{}", char::from(*level))],
            _ => Vec::new(),
        })
    }
}

/// A block's header is its length, flags, up to two sizes, the filters, padding and a CRC.
fn xz_filters(block: &[u8]) -> Option<&[u8]> {
    let &[words, flags] = block.first_chunk()?;
    let mut rest = block.get(2..4 * usize::from(words))?;
    for _ in 0..(flags >> 6).count_ones() {
        rest = &rest[rest.iter().position(|&byte| byte < 0x80)? + 1..];
    }
    // Each is an id, a length and that many bytes.
    let mut len = 0;
    for _ in 0..=flags & 3 {
        len += 2 + usize::from(*rest.get(len + 1)?);
    }
    rest.get(..len)
}

impl Compressed {
    pub fn enter(&self, ledger: &mut Ledger) {
        ledger.fact((self.method, &self.settings, &self.remarks));
        ledger.note(Nature::Timestamp, self.time);
    }
}

pub fn unpack(blob: &Blob) -> io::Result<(Blob, Compressed)> {
    let head = blob.read(0, 10)?;
    let method = Method::of(&head).ok_or_else(|| malformed("it is not compressed"))?;
    let mut compressed = Compressed {
        method,
        time: None,
        remarks: Vec::new(),
        settings: method.settings(blob)?,
        stream: blob.clone(),
    };
    if let (Method::Gzip, &[_, _, _, _, a, b, c, d, _, _]) = (method, &head[..]) {
        compressed.time = Some(u32::from_le_bytes([a, b, c, d]));
        compressed.stream = blob.slice(8, u64::MAX);
    }
    let mut input = BufReader::with_capacity(64 << 10, blob.reader());
    let mut spool = Spool::new()?;
    while !input.fill_buf()?.is_empty() {
        let start = input.stream_position()?;
        let head = blob.read(start, 10)?;
        let remarks = &mut compressed.remarks;
        if Method::of(&head) != Some(method) {
            input.by_ref().take(MOST_REMARKS + 1).read_to_end(remarks)?;
        } else {
            // A later gzip stream has a time and flags of its own.
            if method == Method::Gzip && start > 0 {
                remarks.extend(head);
            }
            one_stream(method, &mut input, &mut spool, remarks)?;
        }
        if remarks.len() as u64 > MOST_REMARKS {
            return Err(malformed(
                "its comments and trailing data take more than 1 MiB",
            ));
        }
    }
    Ok((spool.all(), compressed))
}

/// A member of a zip, which is one stream and nothing else. Gives its contents and settings.
pub fn unpack_member(
    method: Method,
    stored: &Blob,
    spool: &mut Spool,
) -> io::Result<(Blob, String)> {
    let (start, mut skipped) = (spool.all().len(), Vec::new());
    let mut input = BufReader::new(stored.reader());
    one_stream(method, &mut input, spool, &mut skipped)?;
    if !skipped.is_empty() || !input.fill_buf()?.is_empty() {
        return Err(malformed("a member has data after its end"));
    }
    let contents = spool.all().slice(start, u64::MAX);
    Ok((contents, method.settings(stored)?.join(", ")))
}

fn one_stream(
    method: Method,
    input: &mut impl BufRead,
    spool: &mut Spool,
    remarks: &mut Vec<u8>,
) -> io::Result<()> {
    match method {
        Method::Gzip => {
            let mut decoder = flate2::bufread::GzDecoder::new(input);
            spool.append(&mut decoder)?;
            let header = decoder.header().into_iter();
            let fields = header.flat_map(|h| [h.filename(), h.comment(), h.extra()]);
            remarks.extend(fields.flatten().flat_map(|field| field.iter().chain(&[0])));
        }
        #[cfg(feature = "formats")]
        Method::Xz => {
            let kilobytes = (LARGEST_WINDOW >> 10) + 1024;
            spool.append(lzma_rust2::XzReader::new_mem_limit(input, false, kilobytes))?;
        }
        #[cfg(feature = "formats")]
        Method::Bzip2 => _ = spool.append(bzip2::bufread::BzDecoder::new(input))?,
        #[cfg(feature = "formats")]
        Method::Zstd => zstd_frame(input, spool, remarks)?,
        #[cfg(not(feature = "formats"))]
        _ => return Err(crate::diff::left_out("xz, zstd and bzip2")),
    }
    Ok(())
}

#[cfg(feature = "formats")]
fn zstd_frame(
    input: &mut impl BufRead,
    spool: &mut Spool,
    remarks: &mut Vec<u8>,
) -> io::Result<()> {
    use ruzstd::decoding::StreamingDecoder;
    use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};

    match StreamingDecoder::new_with_max_window_size(&mut *input, LARGEST_WINDOW.into()) {
        Ok(mut frame) => {
            spool.append(&mut frame)?;
            let stated = frame.decoder.get_checksum_from_data();
            if stated.is_some() && stated != frame.decoder.get_calculated_checksum() {
                return Err(malformed("its checksum is wrong"));
            }
        }
        Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
            length,
            ..
        })) => {
            let mut skipped = Vec::new();
            input
                .take(u64::from(length).min(MOST_REMARKS + 1))
                .read_to_end(&mut skipped)?;
            remarks.extend(skipped);
        }
        Err(error) => return Err(malformed(error)),
    }
    Ok(())
}
