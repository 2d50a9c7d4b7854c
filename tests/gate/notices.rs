//! `serve --notify`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::client::{approval, observation, payout, refund, success, with};
use crate::site::Site;

on_both_stores!(each_event_is_told_once_and_signed, a_notice_outlives_a_failing_receiver_and_a_restart);

/// It answers with `status`, or never if that is 0.
pub struct Receiver {
    pub url: String,
    status: Arc<AtomicU16>,
    /// Each body, with its signature.
    posts: mpsc::Receiver<(String, String)>,
}

impl Receiver {
    pub fn new(status: u16) -> Self {
        let (listener, (sender, posts)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let (url, status) =
            (format!("http://{}/hook", listener.local_addr().unwrap()), Arc::new(AtomicU16::new(status)));
        let (answer, mut unanswered) = (Arc::clone(&status), Vec::new());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
                let lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let headers: Vec<_> = lines.map(|line| line.to_lowercase()).collect();
                let header =
                    |name: &str| headers.iter().find_map(|line| line.strip_prefix(name)).unwrap_or("0").to_owned();
                let (mut body, status) = (String::new(), answer.load(Ordering::SeqCst));
                stream.by_ref().take(header("content-length: ").parse().unwrap()).read_to_string(&mut body).unwrap();
                let _ = sender.send((body, header("countersign-signature: ")));
                match status {
                    0 => unanswered.push(stream),
                    _ => drop(write!(
                        stream.get_mut(),
                        "HTTP/1.1 {status} X\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
                    )),
                }
            }
        });
        Self { url, status, posts }
    }

    fn post(&self) -> (String, String) {
        self.posts.recv_timeout(Duration::from_secs(60)).expect("no notice came")
    }

    fn next(&self) -> Value {
        serde_json::from_str(&self.post().0).unwrap()
    }

    #[track_caller]
    pub fn hears(&self, kind: &str, ticket: &str) {
        let notice = self.next();
        assert_eq!(json!([notice["type"], notice["ticket"]]), json!([kind, ticket]));
    }
}

fn each_event_is_told_once_and_signed(site: &Site) {
    let policy =
        site.policy("p", r#"approvals: [(currency: "USD", over: "100", roles: ["manager"])], reconcile_after: "1s""#);
    site.open_gate(&["--policy", &policy]).record(refund("old", "O", "150"));
    let (receiver, id) = (Receiver::new(200), "<!channel> `&");
    let flags = ["--notify", &receiver.url, "--public-url", "https://gate.test/"];
    let (gate, _other) = (site.open_gate(&flags), site.open_gate(&flags));
    gate.record(with(refund(id, "O", "150"), json!({"customer": "C-secret"})));
    let (body, signature) = receiver.post();
    let (sent, signature) = signature.strip_prefix("t=").unwrap().split_once(",v1=").unwrap();
    let key = Hmac::<Sha256>::new_from_slice(site.token("notify-secret").exits(0).stdout.trim().as_bytes()).unwrap();
    key.chain_update(format!("{sent}.{body}")).verify_slice(&hex::decode(signature).unwrap()).unwrap();
    let (notice, link): (Value, _) =
        (serde_json::from_str(&body).unwrap(), "https://gate.test/#/tickets/%3C%21channel%3E%20%60%26");
    let text = format!(
        "Refund `&lt;!channel&gt; '&amp;` (150.00 USD, order `O`) waits for an approval by `manager`. <{link}|Open in Studio>"
    );
    assert_eq!(
        json!([notice["type"], notice["roles"], notice["link"], notice["text"]]),
        json!(["awaiting_approval", ["manager"], link, text])
    );
    assert!(!body.contains("C-secret"));

    gate.record(refund("T", "P", "150"));
    receiver.hears("awaiting_approval", "T");
    gate.record(payout("T", "a0"));
    gate.record(refund("T", "P", "160"));
    receiver.hears("awaiting_approval", "T");
    gate.record(with(approval("T", "lead"), json!({"version": 2})));
    receiver.hears("payable", "T");
    gate.record(payout("T", "a1"));
    receiver.hears("reconcile", "T");
    gate.record(success("T", "160"));
    gate.record(observation("d", "dispute.opened", json!({"order": "P"})));
    receiver.hears("alert", "T");
    gate.record(success("stray", "5"));
    receiver.hears("violation", "stray");
}

#[test]
fn the_key_that_is_printed_is_the_one_that_signs() {
    let (site, receiver, variable) = (Site::sqlite(), Receiver::new(200), "COUNTERSIGN_NOTIFY_SECRET");
    let gate = site.start(site.serve().args(["--no-auth", "--notify", &receiver.url]).env(variable, "given"));
    gate.record(refund("T", "O", "150"));
    let printed =
        site.scratch.run_with(&["token", "notify-secret", "--store", &site.store()], |it| it.env(variable, "given"));
    let key = Hmac::<Sha256>::new_from_slice(printed.exits(0).complains(variable).stdout.trim().as_bytes()).unwrap();
    let (body, signature) = receiver.post();
    let (sent, signature) = signature.strip_prefix("t=").unwrap().split_once(",v1=").unwrap();
    key.chain_update(format!("{sent}.{body}")).verify_slice(&hex::decode(signature).unwrap()).unwrap();
    site.token("notify-secret").exits(0).says("csn_").complains(variable);
}

fn a_notice_outlives_a_failing_receiver_and_a_restart(site: &Site) {
    let receiver = Receiver::new(500);
    let gate = site.open_gate(&["--notify", &receiver.url]);
    gate.record(refund("T", "O", "150"));
    let first = receiver.next();
    assert_eq!(receiver.next(), first);
    receiver.status.store(0, Ordering::SeqCst);
    assert_eq!(receiver.next(), first);
    gate.record(refund("U", "O", "5"));
    assert_eq!(gate.record(payout("U", "a1"))["proceed"], true);
    drop(gate);
    assert!(site.stderr().contains("answered 500") && !site.stderr().contains("/hook"));

    site.open_gate(&[]).record(success("stray", "5"));
    receiver.status.store(200, Ordering::SeqCst);
    receiver.posts.try_iter().for_each(drop);
    let gate = site.open_gate(&["--notify", &receiver.url]);
    assert_eq!(receiver.next(), first);
    receiver.hears("payable", "U");
    receiver.hears("violation", "stray");
    gate.stop();
    assert!(!site.scratch.path("gate.db-wal").exists());
}
