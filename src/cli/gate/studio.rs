//! `countersign studio`.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use super::open_store;
use super::serve::{address, say_listening};
use crate::cli::Exit;
use crate::cli::logs::LogArgs;
use crate::failure::Failure;
use crate::gate::providers::Secrets;
use crate::gate::store::Missing;
use crate::gate::{Access, DEMO_FILES, Logs, Server, Snapshot, seed_demo};
use crate::input::{Replay, load_policy};
use crate::provenance::{BREADTH, Tracer, read_whole};
use crate::render::terminal::{self, notice};
use crate::studio::Book;

const LOOK_AGAIN: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(mut_arg("logs", |logs| logs.required(false).required_unless_present("demo")))]
pub(in crate::cli) struct Args {
    /// Run a gate with a made-up shop in place of logs; nothing is kept
    #[arg(long, conflicts_with_all = ["logs", "policy", "policy_from_log"])]
    demo: bool,
    /// A loopback address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8641", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    logs: LogArgs,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    if !args.listen.ip().is_loopback() {
        return Err(Failure::at(
            "--listen",
            "Studio shows this to anyone who reaches it, so it listens on loopback only",
        ));
    }
    let access = if args.demo { Access::Tokens } else { Access::Open };
    let server = Server::bind(args.listen, access);
    let server = server.map_err(|cause| Failure::at(format_args!("cannot listen on {}", args.listen), cause))?;
    let served = if args.demo { demo(server)? } else { server.show(follow(args.logs)?, say_listening) };
    served.map(|()| Exit::Fine).map_err(|cause| Failure::at("the server failed", cause))
}

fn demo(server: Server) -> Result<io::Result<()>, Failure> {
    let folder = tempfile::tempdir().map_err(|cause| Failure::at("cannot make a temporary folder", cause))?;
    for (path, text) in DEMO_FILES.map(|(name, text)| (folder.path().join(name), text)) {
        fs::write(&path, text).map_err(|cause| Failure::in_file(&path, cause))?;
    }
    let policy = load_policy(&folder.path().join(DEMO_FILES[0].0))?;
    let (location, mut writer) = open_store(folder.path().join("demo.db").as_os_str(), Missing::Create)?;
    let people = seed_demo(&mut writer, &location, &policy).map_err(|cause| Failure::at(&location, cause))?;
    notice("This is a made-up shop. Open the address, and choose someone to sign in as. Their tokens are:");
    people.iter().for_each(|person| notice(format_args!("  {:<8} {}", person.name, person.token)));
    Ok(server.with_demo(people).run(writer, Secrets::none(), say_listening))
}

/// Reads the logs, and reads them again whenever one has changed.
fn follow(arguments: LogArgs) -> Result<Arc<Logs>, Failure> {
    let replay = arguments.replay()?;
    let files: Option<Vec<_>> = replay.input.sources.iter().map(|source| source.path.clone()).collect();
    let stamps = move || -> Vec<Option<(u64, SystemTime)>> {
        let stamp = |file| {
            fs::metadata(file).ok().filter(|it| it.is_file()).and_then(|it| Some((it.len(), it.modified().ok()?)))
        };
        files.iter().flatten().map(stamp).collect()
    };
    let mut seen = stamps();
    let logs = Arc::new(Logs::new(read(&replay)?));
    let shown = Arc::clone(&logs);
    // A pipe cannot be read again.
    if seen.iter().all(Option::is_some) {
        thread::spawn(move || {
            loop {
                thread::sleep(LOOK_AGAIN);
                if std::mem::replace(&mut seen, stamps()) != seen {
                    match arguments.replay().and_then(|replay| read(&replay)) {
                        Ok(snapshot) => shown.replace(snapshot),
                        Err(failure) => {
                            terminal::warn(format_args!("{failure}; Studio still shows the logs as they were"))
                        }
                    }
                }
            }
        });
    }
    Ok(logs)
}

fn read(replay: &Replay) -> Result<Snapshot, Failure> {
    let (mut tracer, mut book) =
        (Tracer::new(replay.engine(), BREADTH), Book::new(replay.engine(), replay.period, None));
    let mut notices = read_whole(&replay.input, |sourced| {
        let outcome = tracer.observe(sourced)?;
        book.note(&tracer, outcome.records());
        Ok(())
    })?;
    book.close(&tracer, tracer.engine.view().now());
    notices.extend(tracer.engine.summary().warnings);
    let names: Vec<_> = replay.input.sources.iter().map(|source| source.name.as_str()).collect();
    Ok(Snapshot { tracer, book, source: names.join(", "), notices, read_at: Instant::now() })
}
