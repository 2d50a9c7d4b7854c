//! `countersign mcp`.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::ArgGroup;

use super::Exit;
use super::gate::{open_store, settle_policy};
use crate::failure::Failure;
use crate::gate::Embedded;
use crate::gate::store::Missing;
use crate::http_client::{Endpoint, TOKEN_VARIABLE};
use crate::input::load_policy;
use crate::mcp::{self, Gate, Guard, Upstream};
use crate::model::{Span, Vocabulary};
use crate::tools::ToolMap;

const UPSTREAM_TOKEN_VARIABLE: &str = "COUNTERSIGN_UPSTREAM_TOKEN";
const ENVIRONMENT: &str = "Environment:
  COUNTERSIGN_TOKEN           the token for --gate; the server does not inherit it
  COUNTERSIGN_UPSTREAM_TOKEN  a bearer token for --upstream";

#[derive(clap::Args)]
#[command(after_help = ENVIRONMENT)]
#[command(group(ArgGroup::new("judge").required(true)), group(ArgGroup::new("server").required(true)))]
pub(super) struct Args {
    /// The tool map: stripe, paypal, adyen, square or a RON file
    #[arg(long, value_name = "NAME|FILE")]
    tools: PathBuf,
    /// The gate to ask
    #[arg(long, value_name = "URL", group = "judge")]
    gate: Option<Endpoint>,
    /// Run a gate in this process, on this SQLite file or postgres:// URL
    #[arg(long, value_name = "FILE", group = "judge")]
    store: Option<OsString>,
    /// With --store, the policy to enforce from now on [default: as for serve]
    #[arg(long, value_name = "FILE", conflicts_with = "gate")]
    policy: Option<PathBuf>,
    /// Who asks for the refunds, unless the token says
    #[arg(long, value_name = "NAME", default_value = "agent", value_parser = name)]
    requester: String,
    /// Pass on every call, and record those that would have been blocked
    #[arg(long)]
    shadow: bool,
    /// How long a paying call may take before its outcome is unknown
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    timeout: Duration,
    /// A server on streamable HTTP, in place of a command
    #[arg(long, value_name = "URL", group = "server")]
    upstream: Option<Endpoint>,
    /// A header for --upstream; repeat it for several
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// The command that starts the server on stdio
    #[arg(last = true, value_name = "COMMAND", group = "server")]
    command: Vec<OsString>,
}

fn name(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("give a name") } else { Ok(text.to_owned()) }
}

fn duration(text: &str) -> Result<Duration, String> {
    Ok(Duration::from_secs((Span::parse(text)?.0 / Span::seconds(1).0).unsigned_abs()))
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    // The gate's policy can change, so it is the gate that refuses what is not declared.
    let map = ToolMap::load(&args.tools, Vocabulary::OPEN)?;
    let (gate, embedded) = match &args.gate {
        Some(url) => (Gate::remote(url, secret(TOKEN_VARIABLE)), None),
        None => {
            let embedded = Arc::new(start_gate(&args)?);
            let routes = Arc::clone(&embedded);
            (Gate::new(move |path, body| routes.send(path, body)), Some(embedded))
        }
    };
    let upstream = match args.upstream {
        Some(url) => {
            let bearer = secret(UPSTREAM_TOKEN_VARIABLE).map(|token| format!("Authorization: Bearer {token}"));
            Upstream::Http { url, headers: args.header.into_iter().chain(bearer).collect() }
        }
        None => Upstream::Command(args.command),
    };
    let served = mcp::serve(Guard::new(map, gate, args.requester, args.shadow), upstream, args.timeout);
    embedded.iter().for_each(|gate| gate.stop());
    served.map(|()| Exit::Fine)
}

fn secret(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|secret| !secret.trim().is_empty())
}

fn start_gate(args: &Args) -> Result<Embedded, Failure> {
    let chosen = args.policy.as_deref().map(load_policy).transpose()?;
    let (location, mut writer) = open_store(args.store.as_deref().unwrap_or_default(), Missing::Create)?;
    settle_policy(&mut writer, &location, chosen.as_ref())?;
    Embedded::start(writer).map_err(|cause| Failure::at("the gate failed", cause))
}
