//! A log on disk with its policy, and the commands that read it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::logs::Shape;
use crate::meter::Contender;

pub struct Workload {
    pub log: PathBuf,
    pub policy: PathBuf,
    /// Each line is one observation.
    pub lines: usize,
    pub megabytes: f64,
    _folder: tempfile::TempDir,
}

impl Workload {
    pub fn new(log: &str, policy: &str, scratch: &Path) -> Result<Self> {
        let folder = tempfile::tempdir_in(scratch)?;
        let workload = Self {
            log: folder.path().join("log.jsonl"),
            policy: folder.path().join("policy.ron"),
            lines: log.lines().count(),
            megabytes: log.len() as f64 / 1e6,
            _folder: folder,
        };
        fs::write(&workload.log, log)?;
        fs::write(&workload.policy, policy)?;
        Ok(workload)
    }

    pub fn of(shape: Shape, size: u32, scratch: &Path) -> Result<Self> {
        Self::new(&shape.log(size), &shape.policy(), scratch)
    }

    pub fn replay(&self, flags: &[&str]) -> Contender {
        Contender { words: self.countersign("replay", flags), ends_with: self.whole_count(), bundle: None }
    }

    pub fn explain(&self, observation: &str) -> Contender {
        let words = self.countersign("explain", &["--observation", observation]);
        Contender { words, ends_with: ("observation", observation.into()), bundle: None }
    }

    pub fn export_compact(&self, bundle: &Path) -> Contender {
        let words = [env!("CARGO_BIN_EXE_countersign"), "export", "--compact", "--out"].map(OsString::from);
        let files = [bundle.into(), self.log.clone().into(), "--policy".into(), self.policy.clone().into()];
        Contender { words: [words, files].concat(), ends_with: self.whole_count(), bundle: Some(bundle.to_owned()) }
    }

    pub fn floor(&self) -> Result<Contender> {
        let words = vec![std::env::current_exe()?.into(), "--floor".into(), self.log.clone().into()];
        Ok(Contender { words, ends_with: self.whole_count(), bundle: None })
    }

    fn whole_count(&self) -> (&'static str, serde_json::Value) {
        ("observations", self.lines.into())
    }

    fn countersign(&self, command: &str, flags: &[&str]) -> Vec<OsString> {
        let words = [env!("CARGO_BIN_EXE_countersign"), command, "--format", "json"];
        let files = [self.log.clone().into(), "--policy".into(), self.policy.clone().into()];
        words.iter().chain(flags).map(OsString::from).chain(files).collect()
    }
}
