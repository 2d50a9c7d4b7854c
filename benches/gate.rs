//! `cargo bench --bench gate [-- STORED [SECONDS]]`: the gate, with tokens and a sync at every commit.
//!
//! 32 connections each work through refunds, one observation at a time. It measures on an empty store, fills
//! the store to STORED observations (1,000,000), kills the gate, times its restart, and measures again.
//! Studio's pages are timed on that store.
//! It then imports as many into a new store, and erases one customer there. These SQLite stores are under `target/`,
//! so that they are on a real disk.
//!
//! Last come one gate and two on PostgreSQL: on a cluster of its own, or in the empty database whose URL is in
//! `GATE_BENCH_POSTGRES`.

#[path = "gate/cluster.rs"]
mod cluster;
#[path = "../tests/gate/process.rs"]
mod process;
#[path = "gate/studio.rs"]
mod studio;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cluster::Cluster;
use futures_util::future::join_all;
use process::Process;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const CONNECTIONS: usize = 32;
/// More connections share each commit, so the store fills sooner.
const FILLING_CONNECTIONS: usize = 256;
/// Observations a second, into SQLite.
const GATE_TARGET: f64 = 40_000.0;
const IMPORT_TARGET: f64 = 100_000.0;
const P99_TARGET: Duration = Duration::from_millis(10);
const SQLITE_STORE: &str = "bench.db";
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
    store: &'f str,
    /// The application's and the reviewer's.
    tokens: [String; 2],
    refunds: std::cell::Cell<usize>,
}

fn countersign(folder: &Path, store: &str, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    command.args(words.split(' ')).args(["--store", store]).current_dir(folder).stderr(Stdio::null());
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
    fn new(folder: &'f Path, store: &'f str) -> Self {
        fs::write(folder.join("policy.ron"), POLICY).unwrap();
        let kinds = "order.paid,refund.requested,payout.requested,payout.dispatched,payout.succeeded";
        let grants = [
            format!("token add app --kinds {kinds} --requester bot"),
            "token add desk --kinds approval.granted --reviewer manager-1 --role manager --read".to_owned(),
        ];
        let printed =
            grants.map(|grant| String::from_utf8(countersign(folder, store, &grant).output().unwrap().stdout));
        Self { folder, store, tokens: printed.map(|token| token.unwrap().trim().to_owned()), refunds: 0.into() }
    }

    fn serve(&self) -> Process {
        Process::start(&mut countersign(self.folder, self.store, "serve --policy policy.ron")).expect("the gate starts")
    }

    fn stored(&self) -> usize {
        self.refunds.get() * 6
    }

    /// How long each answer took, shortest first. The gates share the connections evenly.
    async fn load(&self, gates: &[Process], connections: usize, is_done: impl Fn() -> bool) -> Vec<Duration> {
        let clients = gates.iter().cycle().take(connections).map(|gate| self.client(gate.address, &is_done));
        let mut waits = join_all(clients).await.concat();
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

    async fn measure(&self, label: &str, gates: &[Process], length: Duration) {
        let started = Instant::now();
        let waits = self.load(gates, CONNECTIONS, || started.elapsed() > length).await;
        let rate = waits.len() as f64 / started.elapsed().as_secs_f64();
        let [median, p99, most] = [50, 99, 100].map(|percent| waits[(waits.len() - 1) * percent / 100]);
        let figure = format!("{rate:.0} observations a second, p50 {median:.2?}, p99 {p99:.2?}, max {most:.2?}");
        let target = format!("{GATE_TARGET} with p99 under {P99_TARGET:?}");
        match self.store == SQLITE_STORE {
            true => judge(label, &figure, &target, rate >= GATE_TARGET && p99 < P99_TARGET),
            false => println!("{label}: {figure}"),
        }
    }
}

/// `benches/peers/report.py` reads these lines.
fn judge(label: &str, figure: &str, target: &str, is_met: bool) {
    println!("{label}: {figure}; the target of {target} is {}", if is_met { "met" } else { "MISSED" });
}

/// From the start of the command to its end.
fn timed(folder: &Path, words: &str, expected: &str) -> Duration {
    let started = Instant::now();
    let output = countersign(folder, "imported.db", words).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains(expected), "{words}: {printed}");
    started.elapsed()
}

/// The refunds are a second apart, and every one is judged.
fn import_and_erase(folder: &Path, observations: usize) {
    let (refunds, mut log) =
        (observations.div_ceil(6), BufWriter::new(File::create(folder.join("old.jsonl")).unwrap()));
    for number in 0..refunds {
        let at = jiff::Timestamp::from_second(1_700_000_000 + number as i64).unwrap();
        for (_, kind, payload) in refund(number) {
            writeln!(log, r#"{{"id":"{kind}-{number}","at":"{at}","kind":"{kind}","payload":{{{payload}}}}}"#).unwrap();
        }
    }
    log.flush().unwrap();
    let (count, judged) = (refunds * 6, format!("{refunds} allowed, 0 blocked, 0 violations"));
    let rate = count as f64 / timed(folder, "import old.jsonl", &judged).as_secs_f64();
    let (label, figure) = (format!("{count:>8} imported"), format!("{rate:.0} observations a second"));
    judge(&label, &figure, &IMPORT_TARGET.to_string(), rate >= IMPORT_TARGET);
    println!("{count:>8} imported: the same import again in {:.2?}", timed(folder, "import old.jsonl", "Imported 0 "));
    println!(
        "{count:>8} imported: the first customer erased in {:.2?}",
        timed(folder, "erase --customer C-0", "Erased")
    );
}

async fn on_postgres(folder: &Path, url: &str, length: Duration) {
    let bench = Bench::new(folder, url);
    let mut gates = vec![bench.serve()];
    bench.measure("PostgreSQL, one gate", &gates, length).await;
    gates.push(bench.serve());
    bench.measure("PostgreSQL, two gates", &gates, length).await;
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
    let bench = Bench::new(folder.path(), SQLITE_STORE);
    println!("{CONNECTIONS} connections; a write and sync of 4 KiB takes {:.2?} here", median_sync(folder.path()));

    let label = || format!("{:>8} stored", bench.stored());
    let gate = [bench.serve()];
    bench.measure(&label(), &gate, length).await;
    bench.load(&gate, FILLING_CONNECTIONS, || bench.stored() >= stored).await;
    drop(gate);
    let started = Instant::now();
    let gate = [bench.serve()];
    println!("{}: restart after SIGKILL in {:.2?}", label(), started.elapsed());
    bench.measure(&label(), &gate, length).await;
    studio::measure(&bench, &gate[0]);
    drop(gate);

    import_and_erase(folder.path(), stored);
    if let Ok(url) = std::env::var("GATE_BENCH_POSTGRES") {
        on_postgres(folder.path(), &url, length).await;
    } else if let Some(cluster) = Cluster::start() {
        on_postgres(folder.path(), &cluster.url, length).await;
    } else {
        println!("PostgreSQL: not measured; install it, or give an empty database in GATE_BENCH_POSTGRES");
    }
}
