//! Builds a bundle in a hidden folder, and moves it into place only when it is whole.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::MANIFEST;
use super::hidden_folder::{HiddenFolder, remove_leftovers};
use super::off_thread::OffThread;
use crate::failure::Failure;

pub(super) struct Staging {
    folder: HiddenFolder,
    target: PathBuf,
    /// An empty folder that exists is filled and not replaced, since it may be a mount point or someone's cwd.
    is_inside: bool,
    pub(super) digests: BTreeMap<String, String>,
}

/// Computes the SHA-256 of what passes through it.
pub(super) struct Digesting<W>(W, Sha256);

pub(super) struct StagedFile {
    name: String,
    pub(super) out: BufWriter<OffThread<Digesting<File>>>,
}

/// Refuses a place where a bundle would cover or mix with other files. What a killed export left is removed first.
pub(crate) fn check_vacant(target: &Path) -> Result<(), Failure> {
    [parent(target), target].into_iter().for_each(remove_leftovers);
    if target.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return Ok(());
    }
    match fs::read_dir(target).map(|mut entries| entries.next()) {
        Ok(None) => Ok(()),
        Ok(Some(_)) => Err(Failure::in_file(target, "is not empty, and export overwrites nothing; name a new folder")),
        Err(cause) => Err(Failure::in_file(target, format_args!("cannot hold a bundle: {cause}"))),
    }
}

fn parent(target: &Path) -> &Path {
    target.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn digest_file(path: &Path) -> io::Result<String> {
    let mut digesting = Digesting(io::sink(), Sha256::new());
    io::copy(&mut io::BufReader::with_capacity(128 << 10, File::open(path)?), &mut digesting)?;
    Ok(hex::encode(digesting.1.finalize()))
}

impl Staging {
    pub(super) fn new(target: &Path) -> io::Result<Self> {
        let is_inside = target.is_dir();
        let home = if is_inside { target } else { parent(target) };
        fs::create_dir_all(home)?;
        let folder = HiddenFolder::new(home)?;
        Ok(Self { folder, target: target.components().collect(), is_inside, digests: BTreeMap::new() })
    }

    /// A file whose name ends in `.gz` is compressed.
    pub(super) fn open(&self, name: &str) -> io::Result<StagedFile> {
        let file = self.folder.change(|folder| {
            let path = folder.join(name);
            path.parent().into_iter().try_for_each(fs::create_dir_all)?;
            File::create_new(path)
        })?;
        let file = Digesting(file, Sha256::new());
        let sink = OffThread::new(file, name.ends_with(".gz"));
        let out = BufWriter::with_capacity(128 << 10, sink);
        Ok(StagedFile { name: name.to_owned(), out })
    }

    /// A temporary file, for a part that is ready before the parts that precede it.
    pub(super) fn scratch(&self) -> io::Result<BufWriter<File>> {
        self.folder.change(|folder| tempfile::tempfile_in(folder)).map(|file| BufWriter::with_capacity(128 << 10, file))
    }

    /// Returns its digest.
    pub(super) fn close(&mut self, file: StagedFile) -> io::Result<String> {
        let Digesting(written, hasher) = file.out.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        written.sync_all()?;
        let digest = hex::encode(hasher.finalize());
        self.digests.insert(file.name, digest.clone());
        Ok(digest)
    }

    /// Returns its digest.
    pub(super) fn put(&mut self, name: &str, content: impl AsRef<[u8]>) -> io::Result<String> {
        let mut file = self.open(name)?;
        file.out.write_all(content.as_ref())?;
        self.close(file)
    }

    pub(super) fn publish(self) -> io::Result<()> {
        self.folder.change(|folder| self.move_into_place(folder))
    }

    fn move_into_place(&self, folder: &Path) -> io::Result<()> {
        if !self.is_inside {
            // This fails if something with content has appeared there meanwhile.
            return fs::rename(folder, &self.target);
        }
        if fs::read_dir(&self.target)?.nth(1).is_some() {
            return Err(io::ErrorKind::DirectoryNotEmpty.into());
        }
        let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
        let mut names = entries.collect::<io::Result<Vec<_>>>()?;
        names.sort_by_key(|name| name == MANIFEST);
        for (moved, name) in names.iter().enumerate() {
            if let Err(error) = fs::rename(folder.join(name), self.target.join(name)) {
                names[..moved].iter().try_for_each(|it| fs::rename(self.target.join(it), folder.join(it)))?;
                return Err(error);
            }
        }
        Ok(())
    }
}

impl<W: Write> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.1.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
