//! One log as the user named it, with its mapping.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::read_text;
use crate::failure::Failure;
use crate::limits;
use crate::mapping::{self, Invalid, Mapping};
use crate::model::Vocabulary;
use crate::model::text::quoted;

#[derive(Clone)]
pub(crate) struct Source {
    /// None for standard input.
    pub(crate) path: Option<PathBuf>,
    /// The FILE of `FILE:LINE` ids: the file's name, or its path if another source has that name.
    pub(crate) name: String,
    /// None for the native format.
    pub(crate) mapping: Option<Arc<Mapping>>,
    /// If it is a table, its header, once a row has been read.
    pub(crate) header: Arc<OnceLock<String>>,
}

type Named = (PathBuf, Option<Arc<Mapping>>);

/// A built-in mapping or a file. The native one is `None`, since native JSON is read directly.
pub(crate) fn load_mapping(name: &Path) -> Result<Option<Arc<Mapping>>, Failure> {
    if let Some(mapping) = name.to_str().and_then(Mapping::built_in) {
        return Ok(Some(mapping).filter(|mapping| mapping.name != mapping::NATIVE));
    }
    if !name.exists() {
        let (name, known) = (quoted(&name.to_string_lossy()), Mapping::built_in_names().collect::<Vec<_>>().join(", "));
        return Err(Failure::new(format_args!("{name} is neither a mapping file nor a built-in mapping ({known})")));
    }
    // The policy is not known yet, so its kinds and fields are checked when a log is opened.
    let (text, file) = (read_text(name, limits::POLICY_BYTES)?, name.display().to_string());
    compile_mapping(&text, Some(file), Vocabulary::OPEN).map(Some)
}

/// The start of a file, unpacked and decoded, to tell its format by.
pub(crate) fn first_text(path: &Path) -> Result<String, Failure> {
    let mut start = Vec::new();
    let bytes = File::open(path).and_then(|file| super::decode::decoded(Box::new(file)));
    let read = bytes.and_then(|bytes| bytes.take(64 << 10).read_to_end(&mut start));
    read.map(|_| String::from_utf8_lossy(&start).into_owned()).map_err(|cause| Failure::in_file(path, cause))
}

/// The mapping as it reads a log for a policy that declares this vocabulary.
pub(super) fn mapping_under(mapping: Arc<Mapping>, vocabulary: &Vocabulary) -> Result<Arc<Mapping>, Failure> {
    if mapping.file.is_none() && vocabulary.is_built_in() {
        return Ok(mapping);
    }
    compile_mapping(&mapping.text, mapping.file.clone(), vocabulary)
}

fn compile_mapping(text: &str, file: Option<String>, vocabulary: &Vocabulary) -> Result<Arc<Mapping>, Failure> {
    let mut mapping = Mapping::from_ron_under(text, vocabulary).map_err(|Invalid { line, cause }| {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        Failure::at(format_args!("{}{line}", file.as_deref().unwrap_or("the built-in mapping")), cause)
    })?;
    mapping.file = file;
    Ok(Arc::new(mapping))
}

/// Takes `MAPPING=LOG` apart, unless a file has that very name, as under a folder `day=2026-03-02`.
pub(super) fn split(argument: &Path, default: Option<&Arc<Mapping>>) -> Result<Named, Failure> {
    match argument.to_str().and_then(|text| text.split_once('=')) {
        Some((mapping, log)) if !argument.exists() => match load_mapping(Path::new(mapping)) {
            Err(failure) if !Path::new(mapping).exists() => {
                Err(Failure::in_file(argument, format_args!("no such file, and {failure}")))
            }
            loaded => Ok((log.into(), loaded?)),
        },
        _ => Ok((argument.to_owned(), default.cloned())),
    }
}

pub(super) fn named(logs: Vec<Named>) -> Vec<Source> {
    // The only path with each file name, or none if there are several.
    let mut owners: HashMap<Option<&OsStr>, Option<&PathBuf>> = HashMap::default();
    for (path, _) in &logs {
        let owner = owners.entry(path.file_name()).or_insert(Some(path));
        *owner = owner.filter(|owner| *owner == path);
    }
    let source = |(path, mapping): &Named| {
        if path == Path::new("-") {
            return Source { path: None, name: "stdin".to_owned(), mapping: mapping.clone(), header: Arc::default() };
        }
        let name = path.file_name().filter(|_| owners[&path.file_name()].is_some()).unwrap_or(path.as_os_str());
        Source {
            path: Some(path.clone()),
            name: name.to_string_lossy().into_owned(),
            mapping: mapping.clone(),
            header: Arc::default(),
        }
    };
    logs.iter().map(source).collect()
}

impl Source {
    /// How errors name it.
    pub(crate) fn place(&self) -> String {
        self.path.as_ref().map_or_else(|| self.name.clone(), |path| path.display().to_string())
    }

    /// `None` for a pipe.
    pub(super) fn size(&self) -> Option<u64> {
        self.path.as_ref()?.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())
    }

    pub(super) fn is_from_provider(&self) -> bool {
        self.mapping.as_ref().is_some_and(|mapping| mapping.from_provider)
    }

    pub(super) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match &self.path {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(io::stdin()),
        })
    }
}
