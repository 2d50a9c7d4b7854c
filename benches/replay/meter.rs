//! Runs commands in turn, and measures their time and memory.
//!
//! GNU time starts each one. A direct child would inherit this process's peak memory as its own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::Result;
use crate::report::quantile;

pub struct Contender {
    pub words: Vec<OsString>,
    /// A field of the last line of output, and the value which shows that the work was done.
    pub ends_with: (&'static str, Value),
    /// The bundle that it writes, whose counts then stand for that line.
    pub bundle: Option<PathBuf>,
}

/// Times are in seconds.
#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
    pub megabytes: f64,
}

pub struct Meter<'s> {
    pub scratch: &'s Path,
    time: &'static str,
    runs: u32,
}

impl<'s> Meter<'s> {
    pub fn new(scratch: &'s Path, runs: u32) -> Result<Self> {
        let works = |name: &&str| Command::new(name).arg("--version").output().is_ok_and(|run| run.status.success());
        let missing = "GNU time is needed: `apt-get install time`, or `brew install gnu-time`";
        Ok(Self { scratch, time: ["gtime", "time"].into_iter().find(works).ok_or(missing)?, runs })
    }

    /// The median cost of each. They take turns, so that a slow spell of the machine falls on all of them.
    pub fn race<const N: usize>(&self, contenders: [Contender; N]) -> Result<[Cost; N]> {
        let mut costs = [const { Vec::new() }; N];
        for _ in 0..self.runs {
            for (contender, costs) in contenders.iter().zip(&mut costs) {
                costs.push(self.run(contender).map_err(|cause| format!("{:?}: {cause}", contender.words))?);
            }
        }
        Ok(costs.map(|costs| {
            let median = |figure: fn(&Cost) -> f64| quantile(costs.iter().map(figure).collect(), 0.5);
            Cost { wall: median(|it| it.wall), cpu: median(|it| it.cpu), megabytes: median(|it| it.megabytes) }
        }))
    }

    fn run(&self, contender: &Contender) -> Result<Cost> {
        let output = tempfile::NamedTempFile::new_in(self.scratch)?;
        let usage = self.scratch.join("usage");
        let mut command = Command::new(self.time);
        command.args(["--quiet", "--format", "%U %S %M", "--output"]).arg(&usage).args(&contender.words);
        command.stdout(File::create(&output)?);
        contender.bundle.iter().filter(|bundle| bundle.exists()).try_for_each(fs::remove_dir_all)?;
        let start = Instant::now();
        let run = command.output()?;
        let wall = start.elapsed().as_secs_f64();
        // 1 says that the log holds a violation.
        if !matches!(run.status.code(), Some(0 | 1)) {
            return Err(format!("{}: {}", run.status, String::from_utf8_lossy(&run.stderr)).into());
        }
        contender.check(&fs::read_to_string(&output)?)?;
        let usage = fs::read_to_string(usage)?;
        match usage.split_whitespace().flat_map(str::parse).collect::<Vec<f64>>()[..] {
            [user, system, kibibytes] => Ok(Cost { wall, cpu: user + system, megabytes: kibibytes * 1024.0 / 1e6 }),
            _ => Err(format!("GNU time wrote {usage:?}").into()),
        }
    }
}

impl Contender {
    fn check(&self, output: &str) -> Result<()> {
        let (field, expected) = &self.ends_with;
        let last: Value = match &self.bundle {
            Some(bundle) => serde_json::from_slice::<Value>(&fs::read(bundle.join("manifest.json"))?)?["counts"].take(),
            None => serde_json::from_str(output.lines().next_back().ok_or("it printed nothing")?)?,
        };
        match &last[field] {
            found if found == expected => Ok(()),
            found => Err(format!("it reported {found} as `{field}`, not {expected}").into()),
        }
    }
}
