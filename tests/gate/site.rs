//! One store in a scratch folder, and the gates that run on it.

use std::fs::{self, File};
use std::ops::Deref;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::client::Client;
use crate::cluster::Database;
use crate::process::Process;
use crate::support::{Run, Scratch, project};

pub const FILE: &str = "gate.db";

pub struct Site {
    pub scratch: Scratch,
    pub database: Option<Database>,
}

pub struct Gate {
    pub process: Process,
    client: Client,
}

impl Site {
    pub fn sqlite() -> Self {
        Self { scratch: Scratch::new(), database: None }
    }

    pub fn postgres() -> Self {
        Self::on(Database::new())
    }

    pub fn on(database: Database) -> Self {
        Self { database: Some(database), scratch: Scratch::new() }
    }

    pub fn store(&self) -> String {
        self.database.as_ref().map_or(FILE.to_owned(), Database::url)
    }

    /// Writes a policy in USD with these further fields, and gives its file's name.
    pub fn policy(&self, name: &str, fields: &str) -> String {
        let file = format!("{name}.ron");
        self.scratch.write(&file, format!("Policy(name: {name:?}, currencies: [\"USD\"], {fields})\n"));
        file
    }

    /// A gate that asks for no token.
    pub fn open_gate(&self, args: &[&str]) -> Gate {
        self.gate(&[&["--no-auth"], args].concat())
    }

    pub fn gate(&self, args: &[&str]) -> Gate {
        self.start(self.serve().args(args))
    }

    pub fn serve(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
        command.arg("serve").env("COUNTERSIGN_STORE", self.store());
        command
    }

    pub fn start(&self, command: &mut Command) -> Gate {
        let process = self.launch(command).unwrap_or_else(|| panic!("the gate did not start:\n{}", self.stderr()));
        Gate { client: Client::new(process.address), process }
    }

    fn launch(&self, command: &mut Command) -> Option<Process> {
        let stderr = File::options().create(true).append(true).open(self.scratch.path("stderr")).unwrap();
        Process::start(command.current_dir(self.scratch.path("")).stderr(stderr))
    }

    /// The gate must end at once, with this cause.
    #[track_caller]
    pub fn refuses_to_serve(&self, args: &[&str], cause: &str) {
        self.scratch.write("stderr", "");
        assert!(self.launch(self.serve().args(args)).is_none(), "the gate started");
        assert!(
            self.stderr().lines().any(|line| line.starts_with("error: ") && line.contains(cause)),
            "{}",
            self.stderr()
        );
    }

    /// All that the gates have printed there.
    pub fn stderr(&self) -> String {
        self.scratch.read("stderr")
    }

    /// Runs `countersign` with these words, on the store.
    pub fn run(&self, words: &str) -> Run {
        self.scratch.run(&words.split(' ').chain(["--store", &self.store()]).collect::<Vec<_>>())
    }

    pub fn token(&self, words: &str) -> Run {
        self.run(&format!("token {words}"))
    }

    pub fn write_log(&self, name: &str, lines: impl IntoIterator<Item = Value>) {
        self.scratch.write(name, lines.into_iter().map(|line| format!("{line}\n")).collect::<String>());
    }

    /// Every byte of the store's files, in lower case. For PostgreSQL, those of its tables, their long values and the
    /// planner's samples, after a dump of the tables.
    pub fn bytes(&self) -> String {
        let Some(database) = &self.database else {
            let files = ["", "-wal", "-shm"].map(|end| fs::read(self.scratch.path(format!("{FILE}{end}"))));
            return String::from_utf8_lossy(&files.map(Result::unwrap_or_default).concat()).to_lowercase();
        };
        let mut client = database.connect();
        client.batch_execute("CHECKPOINT").unwrap();
        let query = "SELECT convert_to(log::text, 'UTF8') FROM countersign.log
            UNION ALL SELECT convert_to(unprocessed::text, 'UTF8') FROM countersign.unprocessed
            UNION ALL SELECT convert_to(settings::text, 'UTF8') FROM countersign.settings
            UNION ALL SELECT convert_to(pg_stats::text, 'UTF8') FROM pg_stats WHERE schemaname = 'countersign'
            UNION ALL SELECT pg_read_binary_file(pg_relation_filepath(file)) FROM pg_class, unnest(ARRAY[oid, reltoastrelid]) AS file
                WHERE relnamespace = 'countersign'::regnamespace AND file <> 0";
        let rows = client.query(query, &[]).unwrap();
        String::from_utf8_lossy(&rows.iter().flat_map(|row| row.get::<_, Vec<u8>>(0)).collect::<Vec<_>>())
            .to_lowercase()
    }

    pub fn add_token(&self, words: &str) -> String {
        self.token(&format!("add {words}")).exits(0).stdout.trim().to_owned()
    }

    /// Changes the store behind the gate's back.
    pub fn sql(&self, statements: &str) {
        match &self.database {
            Some(database) => {
                database.connect().batch_execute(&format!("SET search_path = countersign; {statements}")).unwrap();
            }
            None => rusqlite::Connection::open(self.scratch.path(FILE)).unwrap().execute_batch(statements).unwrap(),
        }
    }

    /// The files in `frozen/` were written by the release that brought in their format. Never write them again.
    pub fn load_frozen(&self, name: &str) {
        let file = |extension| project(&format!("tests/gate/frozen/{name}.{extension}"));
        match &self.database {
            Some(_) => self.sql(&fs::read_to_string(file("sql")).unwrap()),
            None => drop(fs::copy(file("db"), self.scratch.path(FILE)).unwrap()),
        }
    }

    /// What `replay` makes of the exported log.
    pub fn replay(&self, gate: &Client) -> Run {
        let log = gate.get("/v1/observations").is(200).body;
        self.scratch.pipe(&["replay", "-", "--policy-from-log", "--format", "json"], log)
    }

    /// The decisions and violations in that.
    pub fn replayed_records(&self, gate: &Client) -> Vec<Value> {
        let lines = self.replay(gate).json_lines().into_iter();
        lines.filter(|line| line["type"] == "decision" || line["type"] == "violation").collect()
    }
}

impl Gate {
    /// Sends SIGTERM, and waits for a clean end.
    pub fn stop(mut self) {
        let kill = format!("kill {}", self.process.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!(self.process.child.wait().unwrap().success());
    }
}

impl Deref for Gate {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came true");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The names of the reasons in an answer's decision.
pub fn reasons(answer: &Value) -> Vec<&str> {
    let reasons = answer["records"][0]["reasons"].as_array().unwrap();
    reasons.iter().map(|reason| reason["reason"].as_str().unwrap()).collect()
}
