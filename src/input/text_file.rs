//! Reads a small text file, such as a policy, in the encodings that editors save.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::failure::Failure;

/// The text of a UTF-8 or UTF-16 file of at most `limit` bytes, without its byte order mark.
pub(crate) fn read_text(path: &Path, limit: usize) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|cause| Failure::in_file(path, cause))?;
    if bytes.len() > limit {
        return Err(Failure::in_file(path, format_args!("longer than the limit of {limit} bytes")));
    }
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>().ok(),
        _ => None,
    };
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest).ok().map(str::to_owned),
    };
    text.ok_or_else(|| Failure::in_file(path, "not UTF-8 or UTF-16 text; save it as UTF-8"))
}
