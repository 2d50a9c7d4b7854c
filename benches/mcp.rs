//! `cargo bench --bench mcp [-- CALLS]`: what the proxy adds to a tool call, with its gate on SQLite.
//!
//! This program is also the server, which answers at once. Each call is made to it directly and through the proxy
//! by turns. The store is under `target/`, so that each commit is synced to a real disk.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const AS_SERVER: &str = "--as-server";

struct Client {
    process: Child,
    answers: BufReader<ChildStdout>,
    times: Vec<Duration>,
}

impl Client {
    fn start(command: &mut Command) -> Self {
        let mut process = command.arg(AS_SERVER).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(process.stdout.take().unwrap()), process, times: Vec::new() }
    }

    fn call(&mut self, request: &str) {
        let (started, mut answer) = (Instant::now(), String::new());
        self.process.stdin.as_mut().unwrap().write_all(request.as_bytes()).unwrap();
        self.answers.read_line(&mut answer).unwrap();
        self.times.push(started.elapsed());
        assert!(answer.contains("succeeded"), "{answer}");
    }

    /// In milliseconds, of the calls since the last time.
    fn median(&mut self) -> f64 {
        let mut times = std::mem::take(&mut self.times);
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1000.0
    }
}

fn serve() {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let refund = json!({"id": format!("re_{}", request["id"]), "status": "succeeded", "amount": 4000});
        let result = json!({"content": [{"type": "text", "text": refund.to_string()}]});
        println!("{}", json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }
}

fn main() {
    if std::env::args().any(|word| word == AS_SERVER) {
        return serve();
    }
    let calls = std::env::args().find_map(|word| word.parse::<usize>().ok()).unwrap_or(2000).max(1);
    let (server, folder) =
        (std::env::current_exe().unwrap(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    let mut proxy = Command::new(env!("CARGO_BIN_EXE_countersign"));
    proxy.args(["mcp", "--tools", "stripe", "--store", "bench.db", "--"]).arg(&server).current_dir(&folder);
    let mut clients = [Client::start(&mut Command::new(&server)), Client::start(&mut proxy)];
    println!(
        "| Median of {calls} calls, in ms | Direct | Through the proxy | Added | Target | |\n|---|---|---|---|---|---|"
    );
    for (name, tool, target) in [("Does not pay", "list_customers", 0.2), ("Pays", "create_refund", 3.0)] {
        for id in 0..calls {
            let params = json!({"name": tool, "arguments": {"payment_intent": format!("pi_{id}"), "amount": 4000}});
            let request =
                format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
            clients.iter_mut().for_each(|client| client.call(&request));
        }
        let [direct, proxied] = clients.each_mut().map(Client::median);
        let (added, verdict) = (proxied - direct, if proxied - direct < target { "met" } else { "MISSED" });
        println!("| {name} | {direct:.3} | {proxied:.3} | {added:.3} | under {target} | {verdict} |");
    }
    clients.iter_mut().for_each(|client| assert!(client.process.wait().unwrap().success()));
}
