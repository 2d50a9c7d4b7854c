//! Undoes gzip and UTF-16, which it knows by their first bytes.

use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

pub(super) type Bytes = Box<dyn Read + Send>;

/// The same text in UTF-8, unless it is in some other one-byte encoding.
pub(super) fn decoded(raw: Bytes) -> io::Result<Bytes> {
    let (mut start, mut bytes) = peek(raw)?;
    if start.starts_with(&[0x1F, 0x8B]) {
        (start, bytes) = peek(Box::new(Gzip(MultiGzDecoder::new(bytes))))?;
    }
    let refuse = |what: &str| Err(io::Error::other(what.to_owned()));
    let missing_mark: &[u8] = match start[..] {
        [0xFF, 0xFE, 0, 0] | [0, 0, 0xFE, 0xFF] => return refuse("UTF-32 text; save it as UTF-8"),
        [b'P', b'K', 3, 4] | [0xD0, 0xCF, 0x11, 0xE0] => {
            return refuse("a zip archive or a workbook; unpack it, or save the sheet as CSV");
        }
        [0x28, 0xB5, 0x2F, 0xFD] | [0xFD, b'7', b'z', b'X'] | [b'B', b'Z', b'h', b'1'..=b'9'] => {
            return refuse("compressed, but not with gzip; unpack it first");
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => &[],
        [1..=255, 0, 1..=255, 0] => &[0xFF, 0xFE],
        [0, 1..=255, 0, 1..=255] => &[0xFE, 0xFF],
        _ => return Ok(bytes),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(missing_mark.chain(bytes))))
}

/// The first four bytes, and a reader that still has them.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

struct Gzip(MultiGzDecoder<Bytes>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explained =
            |error: io::Error| io::Error::new(error.kind(), format!("the gzip data is cut off or damaged ({error})"));
        self.0.read(buffer).map_err(explained)
    }
}
