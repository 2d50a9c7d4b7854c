//! A gate, and proxies whose server is two pipes that the test holds.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Scratch;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const SERVER: &str = "echo $$ ${COUNTERSIGN_TOKEN:-none} >server.info; cat <from-server & exec cat >to-server";
pub const STORE: &str = "--store countersign.db";

pub struct Site {
    pub folder: Scratch,
    gate: Child,
    pub url: String,
}

/// One end of a talk in lines.
pub struct Peer {
    heard: Receiver<String>,
    mouth: Option<Box<dyn Write>>,
}

pub struct Proxy {
    pub process: Child,
    pub client: Peer,
}

pub struct Session {
    pub proxy: Proxy,
    pub server: Peer,
}

impl Site {
    /// Its policy asks for a manager over 100.00 USD.
    pub fn new() -> Self {
        Self::serving(Scratch::new(), "serve --no-auth --listen 127.0.0.1:0")
    }

    pub fn serving(folder: Scratch, words: &str) -> Self {
        let mut gate = spawn(&mut countersign(&folder, words));
        let mut line = String::new();
        BufReader::new(gate.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { url: line.trim().rsplit(' ').next().unwrap().to_owned(), folder, gate }
    }

    pub fn stop_gate(&mut self) {
        let _ = self.gate.kill().and_then(|()| self.gate.wait());
    }

    pub fn restart_gate(&mut self) {
        self.stop_gate();
        let words = format!("serve --no-auth --listen {}", self.url.trim_start_matches("http://"));
        self.gate = spawn(&mut countersign(&self.folder, &words));
        BufReader::new(self.gate.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    }

    pub fn proxy(&self, words: &str) -> Proxy {
        Proxy::start(&mut countersign(&self.folder, &format!("mcp --tools stripe {words}")))
    }

    pub fn session(&self, words: &str) -> Session {
        self.session_with_token(words, "")
    }

    pub fn session_with_token(&self, words: &str, token: &str) -> Session {
        let pipes = ["to-server", "from-server"].map(|name| self.folder.path(name));
        pipes.iter().for_each(|pipe| drop(fs::remove_file(pipe)));
        assert!(Command::new("mkfifo").args(&pipes).status().unwrap().success());
        let mut command = countersign(&self.folder, &format!("mcp --tools stripe {words} -- sh -c"));
        let proxy = Proxy::start(command.arg(SERVER).env("COUNTERSIGN_TOKEN", token));
        Session { proxy, server: Peer::new(File::open(&pipes[0]).unwrap(), File::create(&pipes[1]).unwrap()) }
    }

    pub fn get_as(&self, path: &str, token: &str) -> String {
        let request = client().get(format!("{}{path}", self.url)).header("authorization", format!("Bearer {token}"));
        request.call().unwrap().body_mut().read_to_string().unwrap()
    }

    pub fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.get_as(path, "")).unwrap()
    }

    pub fn status(&self, ticket: &str) -> Value {
        self.get(&format!("/v1/tickets/{ticket}"))["status"].take()
    }

    pub fn state(&self, kind: &str, payload: Value) -> Value {
        let body = json!({"id": format!("{kind}{payload}"), "kind": kind, "payload": payload}).to_string();
        let mut answer = client().post(format!("{}/v1/observations", self.url)).send(body).unwrap();
        serde_json::from_str(&answer.body_mut().read_to_string().unwrap()).unwrap()
    }

    pub fn count(&self, kind: &str) -> usize {
        self.get_as("/v1/observations", "").matches(&format!("\"kind\":\"{kind}\"")).count()
    }
}

fn client() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent()
}

fn countersign(folder: &Scratch, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    command.args(words.split(' ')).current_dir(folder.path("")).env_remove("COUNTERSIGN_STORE").stdout(Stdio::piped());
    command
}

/// What it says on standard error is shown only if the test fails.
fn spawn(command: &mut Command) -> Child {
    let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
    let notices = BufReader::new(process.stderr.take().unwrap());
    std::thread::spawn(move || notices.lines().map_while(Result::ok).for_each(|line| eprintln!("{line}")));
    process
}

impl Peer {
    fn new(ear: impl Read + Send + 'static, mouth: impl Write + 'static) -> Self {
        let (hear, heard) = mpsc::channel();
        std::thread::spawn(move || BufReader::new(ear).lines().map_while(Result::ok).try_for_each(|it| hear.send(it)));
        Self { heard, mouth: Some(Box::new(mouth)) }
    }

    pub fn say(&mut self, message: impl ToString) {
        self.mouth.as_mut().unwrap().write_all((message.to_string() + "\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.heard.recv_timeout(PATIENCE).expect("a message")
    }

    #[track_caller]
    pub fn hear(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    /// All that comes until the other end closes.
    pub fn rest(&self) -> Vec<String> {
        self.heard.iter().collect()
    }

    pub fn hang_up(&mut self) {
        self.mouth = None;
    }
}

impl Proxy {
    fn start(command: &mut Command) -> Self {
        let mut process = spawn(command.stdin(Stdio::piped()));
        Self { client: Peer::new(process.stdout.take().unwrap(), process.stdin.take().unwrap()), process }
    }

    #[track_caller]
    pub fn ask(&mut self, request: impl ToString) -> Value {
        self.client.say(request);
        self.client.hear()
    }
}

impl Session {
    /// The request must reach the server as it was written.
    #[track_caller]
    pub fn forwards(&mut self, request: impl ToString) {
        self.proxy.client.say(request.to_string());
        assert_eq!(self.server.line(), request.to_string());
    }

    /// The message must reach the client as it was written.
    #[track_caller]
    pub fn returns(&mut self, message: impl ToString) {
        self.server.say(message.to_string());
        assert_eq!(self.proxy.client.line(), message.to_string());
    }

    #[track_caller]
    pub fn pays(&mut self, id: u32, cents: u32) {
        self.forwards(refund(id, cents));
        self.returns(answer(id, refunded(cents)));
    }

    /// The proxy must answer with this text in an error result, and the server must hear nothing of it.
    #[track_caller]
    pub fn blocks(&mut self, request: impl ToString, text: &str) -> Value {
        let answer = self.proxy.ask(request);
        assert!(answer["result"]["isError"] == true && answer.to_string().contains(text), "{answer}");
        self.server_heard_nothing();
        answer
    }

    #[track_caller]
    pub fn server_heard_nothing(&mut self) {
        self.forwards(json!({"jsonrpc": "2.0", "method": "notifications/marker"}));
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.stop_gate();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn call(id: u32, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

pub fn refund(id: u32, cents: u32) -> Value {
    call(id, "create_refund", json!({"payment_intent": "pi", "amount": cents}))
}

pub fn answer(id: u32, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn text(body: Value) -> Value {
    json!({"content": [{"type": "text", "text": body.to_string()}]})
}

pub fn refunded(cents: u32) -> Value {
    text(json!({"id": format!("re_{cents}"), "status": "succeeded", "amount": cents}))
}

pub fn with(mut request: Value, key: &str, value: Value) -> Value {
    request["params"][key] = value;
    request
}

/// In revision 2026-07-28.
pub fn stateless(request: Value) -> Value {
    with(request, "_meta", json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"}))
}
