//! `dev` reports on each save.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::support::Scratch;

/// Only so that a broken watcher fails the test instead of hanging it.
const PATIENCE: Duration = Duration::from_secs(120);

struct Dev {
    process: Child,
    lines: Receiver<String>,
}

impl Dev {
    fn start(scratch: &Scratch) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
        let mut process = command.arg("dev").current_dir(scratch.path("")).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(process.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { process, lines }
    }

    fn says(&self, text: &str) {
        while !self.lines.recv_timeout(PATIENCE).expect(text).contains(text) {}
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

#[test]
fn each_save_shows_errors_or_changed_verdicts_and_then_a_search() {
    let scratch = Scratch::new();
    scratch.run(&["init", "fixtures"]).exits(0);
    let (rules, dev) = (scratch.read("fixtures/shop.dl"), Dev::start(&scratch));
    dev.says("5 passed");

    scratch.write("fixtures/shop.dl", rules.replace("live:", "alive:"));
    dev.says("shop.dl:6:");

    scratch.write("draft", rules.replace("100", "200"));
    fs::rename(scratch.path("draft"), scratch.path("fixtures/shop.dl")).unwrap();
    dev.says("split-refund.jsonl o7: block (split_refund) -> allow");
    dev.says("a counterexample to the claim");

    scratch.write("fixtures/policy.ron", scratch.read("fixtures/policy.ron").replace("shop.dl", "../other.dl"));
    dev.says("other.dl");
    scratch.write("other.dl", rules);
    dev.says("o7: allow -> block (split_refund)");
}

#[test]
fn a_missing_folder_is_an_error() {
    Scratch::new().run(&["dev", "absent"]).exits(2).complains("absent");
}
