//! A PostgreSQL cluster of the benchmark's own, with the server's default settings. It ends when it is dropped.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub struct Cluster {
    programs: PathBuf,
    folder: TempDir,
    /// PostgreSQL refuses to run as root.
    is_root: bool,
    pub url: String,
}

impl Cluster {
    /// None unless PostgreSQL's programs are where Debian puts them.
    pub fn start() -> Option<Self> {
        let versions = fs::read_dir("/usr/lib/postgresql").ok()?.flatten().map(|version| version.path().join("bin"));
        let programs = versions.filter(|programs| programs.join("initdb").exists()).max()?;
        let folder = tempfile::tempdir().unwrap();
        let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
        assert!(!is_root || Command::new("chown").arg("postgres").arg(folder.path()).status().unwrap().success());
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let cluster = Self { programs, folder, is_root, url: format!("postgres://postgres@127.0.0.1:{port}/postgres") };
        assert!(
            cluster
                .run("initdb", &["--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C"])
        );
        let options = format!("--options=-h 127.0.0.1 -p {port} -k ''");
        assert!(cluster.run("pg_ctl", &["start", "--wait", "--log=log", &options]));
        Some(cluster)
    }

    fn run(&self, program: &str, words: &[&str]) -> bool {
        let mut command = Command::new(if self.is_root { "runuser" } else { "env" });
        command.args(["-u", "postgres", "--"].iter().filter(|_| self.is_root)).arg(self.programs.join(program));
        command.args(words).arg("--pgdata=data").current_dir(self.folder.path()).stdout(Stdio::null());
        command.status().is_ok_and(|status| status.success())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]);
    }
}
