//! `cargo bench --bench gate [-- STORED [SECONDS]]`: the gate on SQLite, with tokens and a sync at every commit.
//!
//! 32 connections each work through refunds, one observation at a time. It measures on an empty store, fills
//! the store to STORED observations (1,000,000), kills the gate, times its restart, and measures again.
//! The store is under `target/`, so that it is on a real disk.

#[path = "../tests/gate/process.rs"]
mod process;

use std::fs::{self, File};
use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use process::Process;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const CONNECTIONS: usize = 32;
/// More connections share each commit, so the store fills sooner.
const FILLING_CONNECTIONS: usize = 256;
const POLICY: &str = r#"Policy(
    name: "benchmark",
    currencies: ["USD"],
    approvals: [(currency: "USD", over: "100.00", roles: ["manager"])],
    approval_ttl: "45m",
    require_order: true,
    budgets: [
        (name: "customer", per: Customer, window: "24h", limit: Amount("1500.00", "USD")),
        (name: "all", per: All, window: "24h", limit: Count(100000000)),
    ],
)"#;

struct Bench<'f> {
    folder: &'f Path,
    /// The application's and the reviewer's.
    tokens: [String; 2],
    refunds: std::cell::Cell<usize>,
}

fn countersign(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    command.args(words.split(' ')).args(["--store", "bench.db"]).current_dir(folder).stderr(Stdio::null());
    command
}

/// One refund from its order to its receipt: the token, kind and payload of each observation.
fn refund(number: usize) -> [(usize, &'static str, String); 6] {
    let (ticket, money) = (format!(r#""ticket":"T-{number}""#), r#""amount":"120.00","currency":"USD""#);
    let order = format!(r#""order":"O-{number}","customer":"C-{}","method":"card",{money}"#, number / 4);
    let attempt = format!(r#"{ticket},"attempt":"a1""#);
    [
        (0, "order.paid", format!(r#"{order},"payment":"ch_{number}""#)),
        (0, "refund.requested", format!(r#"{ticket},"requester":"bot",{order}"#)),
        (1, "approval.granted", format!(r#"{ticket},"reviewer":"manager-1","role":"manager""#)),
        (0, "payout.requested", attempt.clone()),
        (0, "payout.dispatched", attempt.clone()),
        (0, "payout.succeeded", format!(r#"{attempt},{money},"receipt":"re_{number}""#)),
    ]
}

impl<'f> Bench<'f> {
    fn new(folder: &'f Path) -> Self {
        fs::write(folder.join("policy.ron"), POLICY).unwrap();
        let kinds = "order.paid,refund.requested,payout.requested,payout.dispatched,payout.succeeded";
        let grants = [
            format!("token add app --kinds {kinds} --requester bot"),
            "token add desk --kinds approval.granted --reviewer manager-1 --role manager".to_owned(),
        ];
        let printed = grants.map(|grant| String::from_utf8(countersign(folder, &grant).output().unwrap().stdout));
        Self { folder, tokens: printed.map(|token| token.unwrap().trim().to_owned()), refunds: 0.into() }
    }

    fn serve(&self) -> Process {
        Process::start(&mut countersign(self.folder, "serve")).expect("the gate starts")
    }

    fn stored(&self) -> usize {
        self.refunds.get() * 6
    }

    /// How long each answer took, shortest first.
    async fn load(&self, gate: &Process, connections: usize, is_done: impl Fn() -> bool) -> Vec<Duration> {
        let mut waits = join_all((0..connections).map(|_| self.client(gate.address, &is_done))).await.concat();
        waits.sort();
        waits
    }

    async fn client(&self, address: SocketAddr, is_done: impl Fn() -> bool) -> Vec<Duration> {
        let (mut stream, mut waits, mut reply) = (TcpStream::connect(address).await.unwrap(), Vec::new(), Vec::new());
        stream.set_nodelay(true).unwrap();
        while !is_done() {
            let number = self.refunds.replace(self.refunds.get() + 1);
            for (token, kind, payload) in refund(number) {
                let body = format!(r#"{{"id":"{kind}-{number}","kind":"{kind}","payload":{{{payload}}}}}"#);
                let request = format!(
                    "POST /v1/observations HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {}\r\n\
                     Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
                    self.tokens[token],
                    body.len(),
                );
                let sent = Instant::now();
                stream.write_all(request.as_bytes()).await.unwrap();
                reply.clear();
                while !reply.ends_with(b"}\n") {
                    assert!(stream.read_buf(&mut reply).await.unwrap() > 0, "{}", String::from_utf8_lossy(&reply));
                }
                waits.push(sent.elapsed());
                let expected: &[u8] = match kind {
                    "payout.requested" => b"\"replayed\":false,\"proceed\":true}\n",
                    _ => b"{\"records\":[],\"replayed\":false,\"proceed\":false}\n",
                };
                assert!(reply.ends_with(expected), "{}", String::from_utf8_lossy(&reply));
            }
        }
        waits
    }

    async fn measure(&self, gate: &Process, length: Duration) {
        let (stored, started) = (self.stored(), Instant::now());
        let waits = self.load(gate, CONNECTIONS, || started.elapsed() > length).await;
        let rate = waits.len() as f64 / started.elapsed().as_secs_f64();
        let [median, p99, most] = [50, 99, 100].map(|percent| waits[(waits.len() - 1) * percent / 100]);
        println!(
            "{stored:>8} stored: {rate:.0} observations a second, p50 {median:.2?}, p99 {p99:.2?}, max {most:.2?}"
        );
    }
}

/// The floor under every commit on this disk.
fn median_sync(folder: &Path) -> Duration {
    let mut file = File::create(folder.join("probe")).unwrap();
    let sync = |_| {
        let started = Instant::now();
        file.write_all(&[0; 4096]).and_then(|()| file.sync_all()).unwrap();
        started.elapsed()
    };
    let mut times: Vec<_> = (0..101).map(sync).collect();
    times.sort();
    times[50]
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut numbers = std::env::args().skip(1).filter(|word| word != "--bench").map(|word| word.parse::<usize>());
    let mut next_number =
        |default| numbers.next().map_or(default, |number| number.expect("STORED and SECONDS are numbers"));
    let (stored, length) = (next_number(1_000_000), Duration::from_secs(next_number(5) as u64));
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let bench = Bench::new(folder.path());
    println!("{CONNECTIONS} connections; a write and sync of 4 KiB takes {:.2?} here", median_sync(folder.path()));

    let gate = bench.serve();
    bench.measure(&gate, length).await;
    bench.load(&gate, FILLING_CONNECTIONS, || bench.stored() >= stored).await;
    drop(gate);
    let started = Instant::now();
    let gate = bench.serve();
    println!("{:>8} stored: restart after SIGKILL in {:.2?}", bench.stored(), started.elapsed());
    bench.measure(&gate, length).await;
}
