use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::rig::*;

/// One HTTP request, which the test answers by hand.
struct Exchange {
    head: String,
    body: Value,
    stream: TcpStream,
}

fn start(site: &Site) -> (TcpListener, Proxy) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = site.proxy(&format!("{STORE} --header X-Key:k --upstream http://{}/mcp", server.local_addr().unwrap()));
    (server, proxy)
}

fn accept(server: &TcpListener) -> Exchange {
    let (mut input, mut head) = (BufReader::new(server.accept().unwrap().0), String::new());
    while input.read_line(&mut head).unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    input.read_exact(&mut body).unwrap();
    Exchange { head, body: serde_json::from_slice(&body).unwrap_or_default(), stream: input.into_inner() }
}

impl Exchange {
    #[track_caller]
    fn has(self, headers: &[&str]) -> Self {
        headers.iter().for_each(|header| assert!(self.head.contains(header), "no {header} in {}", self.head));
        self
    }

    fn reply(mut self, status: u16, headers: &str, body: impl ToString) {
        let reply = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{}", body.to_string());
        self.stream.write_all(reply.as_bytes()).unwrap();
    }

    fn events(self, events: impl ToString) {
        self.reply(200, "content-type: text/event-stream\r\n", events);
    }
}

#[test]
fn a_session_is_kept_and_a_broken_stream_is_resumed_without_calling_again() {
    let site = Site::new();
    let (server, mut proxy) = start(&site);
    proxy.client.say(request(1, "initialize", json!({})));
    let agreed = answer(1, json!({"protocolVersion": "2025-11-25"}));
    accept(&server).has(&["x-key: k"]).reply(200, "mcp-session-id: s-1\r\n", format!("{agreed:#}"));
    assert_eq!(proxy.client.hear(), agreed);
    proxy.client.say(refund(2, 4000));
    let post = accept(&server).has(&["mcp-session-id: s-1", "mcp-protocol-version: 2025-11-25"]);
    assert_eq!(post.body, refund(2, 4000));
    post.events("id: e1\r\nretry: 1\r\ndata:\r\n\r\n");
    accept(&server)
        .has(&["GET /mcp", "last-event-id: e1"])
        .events(format!(": hi\n\ndata: {}\n\n", answer(2, refunded(4000))));
    assert_eq!(proxy.client.hear(), answer(2, refunded(4000)));
    assert_eq!(site.status("pi-40.00-USD"), "paid");
    proxy.client.hang_up();
    accept(&server).has(&["DELETE /mcp", "mcp-session-id: s-1"]).reply(200, "", "");
}

#[test]
fn a_stateless_call_gets_its_headers() {
    let site = Site::new();
    let (server, mut proxy) = start(&site);
    proxy.client.say(stateless(request(1, "tools/list", json!({}))));
    let schema = json!({"properties": {"note": {"type": "string", "x-mcp-header": "Note"}}});
    accept(&server).reply(200, "", answer(1, json!({"tools": [{"name": "list_prices", "inputSchema": schema}]})));
    proxy.client.hear();
    proxy.client.say(stateless(call(2, "list_prices", json!({"note": "a\nb"}))));
    let headers = ["mcp-protocol-version: 2026-07-28", "mcp-method: tools/call", "mcp-name: list_prices"];
    accept(&server).has(&headers).has(&["mcp-param-note: =?base64?YQpi?="]);
}

#[test]
fn a_call_that_may_have_arrived_is_unknown_and_one_that_was_turned_away_has_failed() {
    for (status, expected) in [
        (0, "outcome_unknown"),
        (200, "outcome_unknown"),
        (307, "outcome_unknown"),
        (502, "outcome_unknown"),
        (401, "payable"),
    ] {
        let site = Site::new();
        let (server, mut proxy) = start(&site);
        proxy.client.say(refund(1, 4000));
        match (accept(&server), status) {
            (post, 0) => drop(post),
            (post, status) => post.reply(status, "location: /other\r\n", "no"),
        }
        assert!(proxy.client.hear()["error"].is_object());
        assert_eq!(site.status("pi-40.00-USD"), expected, "{status}");
    }
}
