//! Clients, gates and database processes that stop halfway.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::client::{payout, refund};
use crate::cluster;
use crate::site::Site;

#[test]
fn half_sent_requests_give_way_to_a_caller_with_a_token() {
    let site = Site::sqlite();
    let token = site.add_token("agent --own-tickets --kinds refund.requested,payout.requested --requester bot");
    let gate = site.gate(&[]);
    let halves = ["POST /v1/obs", "POST /v1/webhooks/adyen HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{"];
    let open = |number: usize| {
        let mut stream = TcpStream::connect(gate.address).unwrap();
        stream.write_all(halves[number % 2].as_bytes()).unwrap();
        stream
    };
    let mut stalled: Vec<_> = (0..520).map(open).collect();
    gate.bearing(&token).record(refund("T", "O", "5"));
    assert_eq!(gate.bearing(&token).record(payout("T", "a1"))["proceed"], true);
    // One that had run out of time would have been told 408.
    assert_eq!(stalled[1].read(&mut [0]).unwrap_or(0), 0);
}

/// A process of the test's own cluster, which is stopped until this is dropped.
struct Stopped(i32);

impl Stopped {
    fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0)]).status().unwrap().success());
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        self.signal("CONT");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stopped_backend_is_left_for_a_new_one() {
    // A stopped process would hold up the making of other tests' databases.
    let site = Site::on(cluster::Database::with_the_cluster_to_itself());
    let gate = site.open_gate(&[]);
    gate.record(refund("T", "O", "5"));
    let query =
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'countersign'
                 ORDER BY backend_start DESC LIMIT 1";
    let backend = Stopped(site.database.as_ref().unwrap().connect().query_one(query, &[]).unwrap().get(0));
    backend.signal("STOP");
    assert_eq!(gate.record(payout("T", "a1"))["proceed"], true);
    assert!(site.stderr().contains("did not answer"), "{}", site.stderr());
    gate.get("/healthz").is(200);
}

/// Passes one gate's connections on to the cluster, until it is almost through a statement that holds `mark`.
/// The cluster then hears nothing more, as from a gate that is frozen.
fn freezing_relay(mark: &'static str, frozen: Sender<TcpStream>) -> u16 {
    cluster::relay(move |mut gate, mut database| {
        let mut buffer = [0; 8192];
        while let count @ 1.. = gate.read(&mut buffer)? {
            if String::from_utf8_lossy(&buffer[..count]).contains(mark) {
                database.write_all(&buffer[..count - 1])?;
                return frozen.send(database).map_err(io::Error::other);
            }
            database.write_all(&buffer[..count])?;
        }
        database.shutdown(std::net::Shutdown::Both)
    })
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_gate_that_froze_in_a_statement_loses_the_lock() {
    let (site, (say_frozen, frozen)) = (Site::postgres(), mpsc::channel());
    let url = site.database.as_ref().unwrap().url_on(freezing_relay("T/frozen", say_frozen));
    let (freezing, other) = (site.open_gate(&["--store", &url]), site.open_gate(&[]));
    other.record(refund("T", "O", "5"));
    thread::scope(|scope| {
        scope.spawn(|| freezing.post(payout("T", "frozen")).is(503));
        let _still_open = frozen.recv().unwrap();
        assert_eq!(other.record(payout("T", "a1"))["proceed"], true);
    });
    assert!(site.stderr().contains("another gate froze"), "{}", site.stderr());
}
