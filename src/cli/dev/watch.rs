//! Notices when a policy, a rule file or a fixture is saved.
//!
//! It polls by path. So it also sees a save that renames a new file over the old one, and works on mounted folders.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use crate::input::{POLICY_FILE, read_text};
use crate::{Policy, bundle, limits};

const POLL: Duration = Duration::from_millis(100);
/// A save can take several writes, or remove the file for a moment.
const SETTLE: Duration = Duration::from_millis(40);
/// After this many looks, a file that keeps changing is read as it is.
const SETTLE_LOOKS: usize = 5;
const BUILD_FOLDERS: [&str; 2] = ["target", "node_modules"];

/// The watched files. One that cannot be read has no stamp.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Snapshot(BTreeMap<PathBuf, Option<Stamp>>);

#[derive(PartialEq, Eq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// The inode and its time of change, which differ even if a new file keeps the old one's length and date.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    fn of(file: Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            length: file.len(),
            modified: file.modified().ok(),
            #[cfg(unix)]
            inode: (file.ino(), file.ctime(), file.ctime_nsec()),
        }
    }
}

fn is_policy(path: &Path) -> bool {
    path.ends_with(POLICY_FILE)
}

fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

fn is_fixture(path: &Path) -> bool {
    is_log(path) || path.to_string_lossy().ends_with(".expected.json")
}

impl Snapshot {
    pub(super) fn of(folder: &Path) -> Self {
        let mut files = Self::default();
        files.add_folder(folder, &mut BTreeSet::new());
        files
    }

    fn add_folder(&mut self, folder: &Path, visited: &mut BTreeSet<PathBuf>) {
        if !folder.canonicalize().is_ok_and(|real| visited.insert(real)) || bundle::is_bundle(folder) {
            return;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            // Editors keep their locks and drafts in hidden files.
            if name.starts_with('.') || BUILD_FOLDERS.contains(&name.as_str()) {
                continue;
            }
            if path.is_dir() {
                self.add_folder(&path, visited);
            } else if is_fixture(&path) {
                self.add_file(path);
            } else if is_policy(&path) {
                self.add_policy(&path);
            }
        }
    }

    /// With the rule files that it names, wherever they are, and even if they are missing or wrong.
    fn add_policy(&mut self, path: &Path) {
        self.add_file(path.to_owned());
        let text = read_text(path, limits::POLICY_BYTES).unwrap_or_default();
        let _only_the_names_matter = Policy::from_ron_with_rules(&text, |name| {
            self.add_file(path.with_file_name("").join(name));
            Ok(String::new())
        });
    }

    fn add_file(&mut self, path: PathBuf) {
        let stamp = path.metadata().ok().map(Stamp::of);
        self.0.insert(path, stamp);
    }

    pub(super) fn policies(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys().filter(|path| is_policy(path))
    }

    pub(super) fn logs(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys().filter(|path| is_log(path))
    }

    /// The logs and the expected files.
    pub(super) fn fixtures(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys().filter(|path| is_fixture(path))
    }

    pub(super) fn changed_since<'s>(&'s self, before: &'s Self) -> impl Iterator<Item = &'s PathBuf> {
        let all: BTreeSet<_> = self.0.keys().chain(before.0.keys()).collect();
        all.into_iter().filter(|path| self.0.get(*path) != before.0.get(*path))
    }

    /// Waits until the files differ from these.
    pub(super) fn after_next_save(&self, folder: &Path) -> Self {
        while Self::of(folder) == *self {
            thread::sleep(POLL);
        }
        let mut saved = Self::of(folder);
        for _ in 0..SETTLE_LOOKS {
            thread::sleep(SETTLE);
            if std::mem::replace(&mut saved, Self::of(folder)) == saved {
                break;
            }
        }
        saved
    }
}
