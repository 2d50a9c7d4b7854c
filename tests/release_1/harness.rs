//! Runs the binary on a copy of the frozen inputs, and compares what it offers with a frozen list.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const RELEASE_1_BINARY: &str = "RELEASE_1_BINARY";

/// One line for each thing that a user can rely on.
pub type Offered = BTreeSet<String>;

/// A scratch folder that starts as a copy of `inputs/`.
pub struct Workspace(tempfile::TempDir);

impl Workspace {
    pub fn new() -> Self {
        let (workspace, inputs) = (Self(tempfile::tempdir().unwrap()), here("inputs"));
        for file in files_under(&inputs) {
            let copy = workspace.path(&file);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(inputs.join(&file), copy).unwrap();
        }
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    /// The arguments are split as a shell would split them.
    pub fn command(&self, arguments: &str) -> Command {
        let binary = env::var_os(RELEASE_1_BINARY).unwrap_or_else(|| env!("CARGO_BIN_EXE_countersign").into());
        let mut command = Command::new(binary);
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path());
        command.env_remove("COUNTERSIGN_STORE").env("NO_COLOR", "1");
        command
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "`{arguments}` failed:\n{stdout}{}", String::from_utf8_lossy(&output.stderr));
        stdout
    }
}

pub fn here(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/release_1").join(name)
}

/// The paths of the files at any depth, relative to the folder.
pub fn files_under(folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            files.extend(files_under(&entry.path()).iter().map(|file| format!("{name}/{file}")));
        } else {
            files.push(name);
        }
    }
    files
}

/// Fails, naming each one, if a line of the frozen list is no longer offered.
#[track_caller]
pub fn assert_still_offered(list: &str, offered: &Offered) {
    let path = here("frozen").join(list);
    if env::var_os(RELEASE_1_BINARY).is_some() && !path.exists() {
        fs::write(&path, offered.iter().flat_map(|line| [line, "\n"]).collect::<String>()).unwrap();
    }
    let frozen = fs::read_to_string(&path).unwrap();
    assert!(!frozen.is_empty(), "frozen/{list} is empty");
    let missing: Vec<_> = frozen.lines().filter(|line| !offered.contains(*line)).collect();
    assert!(
        missing.is_empty(),
        "release 1 offered these (frozen/{list}), and this build does not:\n{}",
        missing.join("\n")
    );
}
