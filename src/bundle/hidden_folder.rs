//! The hidden folder in which a bundle is built. It is removed however the export ends, or else by the next export.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use tempfile::TempDir;

const PREFIX: &str = ".countersign-";
const SUFFIX: &str = ".partial";

/// The folders that this process is filling. Whoever adds or moves a file in one holds this lock meanwhile.
static IN_USE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(super) struct HiddenFolder {
    folder: TempDir,
    /// Tells other exports that the folder is no leftover. The system lets go of it when the process dies.
    #[cfg(unix)]
    _lock: fs::File,
}

fn in_use() -> MutexGuard<'static, Vec<PathBuf>> {
    IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl HiddenFolder {
    pub(super) fn new(home: &Path) -> io::Result<Self> {
        let mut in_use = in_use();
        loop {
            let folder = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).tempdir_in(home)?;
            #[cfg(unix)]
            let Some(_lock) = claim(folder.path())? else { continue };
            in_use.push(folder.path().to_owned());
            return Ok(Self {
                folder,
                #[cfg(unix)]
                _lock,
            });
        }
    }

    /// Adds or moves files in the folder. A signal waits until that is done.
    pub(super) fn change<T>(&self, change: impl FnOnce(&Path) -> T) -> T {
        let _in_use = in_use();
        change(self.folder.path())
    }
}

impl Drop for HiddenFolder {
    fn drop(&mut self) {
        let mut in_use = in_use();
        let _ = fs::remove_dir_all(self.folder.path());
        in_use.retain(|path| path != self.folder.path());
    }
}

/// Locks a new folder. None if another export took it for a leftover first.
#[cfg(unix)]
fn claim(path: &Path) -> io::Result<Option<fs::File>> {
    let folder = match fs::File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    // On a file system with no locks, no export can lock the folder to remove it either.
    let _ = rustix::fs::flock(&folder, rustix::fs::FlockOperation::LockExclusive);
    Ok(path.exists().then_some(folder))
}

/// Removes the hidden folders of exports that were killed. One that cannot be removed does not stop this export.
#[cfg(unix)]
pub(super) fn remove_leftovers(home: &Path) {
    for entry in fs::read_dir(home).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX));
        if is_ours
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(folder) = fs::File::open(entry.path())
            && rustix::fs::flock(&folder, rustix::fs::FlockOperation::NonBlockingLockExclusive).is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// From now on, SIGINT and SIGTERM remove the hidden folders before they end the process.
#[cfg(unix)]
pub(crate) fn clean_up_on_signal() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let watch = move || {
        for signal in signals.forever() {
            let in_use = in_use();
            in_use.iter().for_each(|path| drop(fs::remove_dir_all(path)));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

#[cfg(not(unix))]
pub(super) fn remove_leftovers(_: &Path) {}

#[cfg(not(unix))]
pub(crate) fn clean_up_on_signal() -> io::Result<()> {
    Ok(())
}
