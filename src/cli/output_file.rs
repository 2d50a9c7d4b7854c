//! Writes the file that `--out` names, whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::path::Path;

use crate::failure::Failure;

/// A slip such as `--out log.jsonl` must not cost a log. So only a file that is empty, or that starts as this
/// command's output does, may be replaced.
pub(super) fn may_replace(path: &Path, start: &str) -> Result<bool, Failure> {
    let look = || match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
        Err(error) => Err(error),
        Ok(found) if !found.is_file() => Ok(false),
        Ok(_) => {
            let mut found = Vec::new();
            File::open(path)?.take(start.len() as u64).read_to_end(&mut found)?;
            Ok(found.is_empty() || found.eq_ignore_ascii_case(start.as_bytes()))
        }
    };
    look().map_err(|cause| Failure::in_file(path, cause))
}

pub(super) fn replace(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<(), Failure> {
    let write = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new().prefix(".countersign-").make_in(folder, |path| File::create_new(path))?;
        let mut out = BufWriter::new(file.as_file());
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause: io::Error| Failure::in_file(path, cause))
}
