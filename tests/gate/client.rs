//! An HTTP client that sends exactly what it is given, and the observations that the tests send.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Client {
    pub address: SocketAddr,
    headers: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub headers: String,
    pub body: String,
}

pub fn observation(id: &str, kind: &str, payload: Value) -> Value {
    json!({"id": id, "kind": kind, "payload": payload})
}

pub fn refund(ticket: &str, order: &str, amount: &str) -> Value {
    let payload = json!({"ticket": ticket, "requester": "bot", "order": order, "amount": amount, "currency": "USD"});
    observation(&format!("{ticket}/refund/{amount}"), "refund.requested", payload)
}

pub fn approval(ticket: &str, reviewer: &str) -> Value {
    let payload = json!({"ticket": ticket, "reviewer": reviewer, "role": "manager"});
    observation(&format!("{ticket}/approval/{reviewer}"), "approval.granted", payload)
}

pub fn payout(ticket: &str, attempt: &str) -> Value {
    observation(&format!("{ticket}/{attempt}"), "payout.requested", json!({"ticket": ticket, "attempt": attempt}))
}

pub fn paid(order: &str, customer: &str, amount: &str) -> Value {
    let payload = json!({"order": order, "customer": customer, "amount": amount, "currency": "USD"});
    observation(&format!("{order}/paid"), "order.paid", payload)
}

pub fn success(ticket: &str, amount: &str) -> Value {
    observation(
        &format!("{ticket}/success"),
        "payout.succeeded",
        json!({"ticket": ticket, "attempt": "a1", "amount": amount}),
    )
}

/// The observation with more in its payload.
pub fn with(mut observation: Value, more: Value) -> Value {
    observation["payload"].as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    observation
}

impl Client {
    pub fn post_to(&self, path: &str, body: impl ToString) -> Reply {
        self.send("POST", path, body.to_string().as_bytes()).unwrap()
    }

    pub fn new(address: SocketAddr) -> Self {
        Self { address, headers: String::new() }
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        Self { address: self.address, headers: format!("{}{name}: {value}\r\n", self.headers) }
    }

    pub fn bearing(&self, token: &str) -> Self {
        self.with("Authorization", &format!("Bearer {token}"))
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, b"").unwrap()
    }

    pub fn post(&self, observation: impl ToString) -> Reply {
        self.try_post(observation).unwrap()
    }

    pub fn try_post(&self, observation: impl ToString) -> io::Result<Reply> {
        self.send("POST", "/v1/observations", observation.to_string().as_bytes())
    }

    #[track_caller]
    pub fn record(&self, observation: impl ToString) -> Value {
        self.post(observation).is(200).json()
    }

    #[track_caller]
    pub fn log(&self) -> Vec<Value> {
        self.get("/v1/observations").is(200).body.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn metric(&self, name: &str) -> u64 {
        let (metrics, start) = (self.get("/metrics").is(200).body, format!("countersign_{name} "));
        metrics.lines().find_map(|line| line.strip_prefix(&start)).expect(&metrics).parse().unwrap()
    }

    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> io::Result<Reply> {
        let mut stream = TcpStream::connect(self.address)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        let host = if self.headers.contains("Host:") { String::new() } else { format!("Host: {}\r\n", self.address) };
        let (headers, length) = (&self.headers, body.len());
        let head =
            format!("{method} {path} HTTP/1.1\r\n{host}{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n");
        stream.write_all(&[head.as_bytes(), body].concat())?;
        Reply::read(BufReader::new(stream))
    }
}

impl Reply {
    pub fn read(mut stream: impl BufRead) -> io::Result<Self> {
        let mut headers = String::new();
        while !headers.ends_with("\r\n\r\n") {
            headers += &line(&mut stream)?.to_lowercase();
        }
        let length = headers.lines().find_map(|header| header.strip_prefix("content-length: "));
        let body = match length {
            Some(length) => bytes(&mut stream, length.parse().unwrap())?,
            None => chunks(&mut stream)?,
        };
        Ok(Self { status: headers[9..12].parse().unwrap(), headers, body: String::from_utf8(body).unwrap() })
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn refuses(self, status: u16, cause: &str) {
        let body = self.is(status).json();
        assert!(body["error"].as_str().unwrap().contains(cause), "no {cause:?} in {body}");
        assert_eq!(body["proceed"], false);
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect(&self.body)
    }
}

fn line(stream: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    if stream.read_line(&mut line)? == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(line) }
}

fn bytes(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn chunks(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let length = usize::from_str_radix(line(stream)?.trim(), 16).unwrap();
        body.extend(&bytes(stream, length + 2)?[..length]);
        if length == 0 {
            return Ok(body);
        }
    }
}
