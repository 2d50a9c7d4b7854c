//! `countersign serve`.

use std::io::{self, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use super::{StoreFlag, policy_file_beside};
use crate::Policy;
use crate::cli::Exit;
use crate::failure::Failure;
use crate::gate::providers::Secrets;
use crate::gate::store::{Location, Missing};
use crate::gate::{Access, Server, Writer, keep_bodies_for, notices};
use crate::http_client::Endpoint;
use crate::input::load_policy;
use crate::mapping::ProviderMode;
use crate::model::Span;
use crate::model::text::{counted, quoted};
use crate::render::terminal::{notice, warn};

const ENVIRONMENT: &str = "Webhooks are refused until their secret is in the environment; separate several with commas:
  COUNTERSIGN_STRIPE_WEBHOOK_SECRET  the endpoint's signing secret
  COUNTERSIGN_ADYEN_HMAC_KEY         the webhook's HMAC key, in hex

Notices are signed with COUNTERSIGN_NOTIFY_SECRET or, without it, the key that `countersign token notify-secret` prints.";

#[derive(clap::Args)]
#[command(after_help = ENVIRONMENT)]
pub(in crate::cli) struct Args {
    /// The address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8640", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    store: StoreFlag,
    /// The policy to enforce from now on [default: the store's; for a new store, policy.ron beside it, else the built-in one]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Ask for no token, so that any program on this machine may state anything; loopback only
    #[arg(long)]
    no_auth: bool,
    /// Take only the providers' live events, or only their test events; the store remembers it [default: both, until a live one comes]
    #[arg(long, value_name = "live|test")]
    provider_mode: Option<ProviderMode>,
    /// Drop the bodies of providers' webhooks from the store after this long, such as 90d [default: keep them]
    #[arg(long, value_name = "DURATION", value_parser = Span::parse)]
    keep_bodies: Option<Span>,
    /// Post a signed notice here when a ticket waits for a role, can be paid, or needs attention; Slack's URLs work
    #[arg(long, value_name = "URL", env = "COUNTERSIGN_NOTIFY", hide_env_values = true)]
    notify: Option<Endpoint>,
    /// Where people reach this gate, for the links in notices [default: the address that it listens on]
    #[arg(long, value_name = "URL")]
    public_url: Option<Endpoint>,
}

pub(super) fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().map_err(|cause| format!("{cause}; the form is 127.0.0.1:8640"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the name has no address".to_owned())
}

pub(super) fn say_listening(address: SocketAddr) {
    drop(writeln!(io::stdout(), "listening on http://{address}"));
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    // Whatever can be refused comes before the store is written to.
    if args.no_auth && !args.listen.ip().is_loopback() {
        let cause = format!("works on loopback only, not on {}; use tokens there", args.listen.ip());
        return Err(Failure::at("--no-auth", cause));
    }
    let chosen = args.policy.as_deref().map(load_policy).transpose()?;
    let secrets = Secrets::from_environment()?;
    let cannot_listen = |cause| Failure::at(format_args!("cannot listen on {}", args.listen), cause);
    let access = if args.no_auth { Access::Open } else { Access::Tokens };
    let server = Server::bind(args.listen, access).map_err(cannot_listen)?;

    let (location, mut writer) = args.store.open(Missing::Create)?;
    if let Some(mode) = args.provider_mode {
        writer.fix_provider_mode(mode).map_err(|cause| Failure::at(&location, cause))?;
    }
    settle_policy(&mut writer, &location, chosen.as_ref())?;
    if let Some(keep) = args.keep_bodies {
        keep_bodies_for(location.clone(), keep).map_err(|cause| Failure::at(&location, cause))?;
    }
    if let Some(url) = args.notify.clone() {
        let own = format!("http://{}", server.address().map_err(cannot_listen)?);
        let site = args.public_url.as_ref().map_or(own, |url| url.uri().to_string());
        let secret = notices::given_secret().map_or_else(|| notices::stored_secret(&location), Ok);
        secret
            .and_then(|secret| writer.notify(notices::Receiver { url, secret, site }))
            .map_err(|cause| Failure::at(&location, cause))?;
    }
    describe(&writer, &location, access);
    server.run(writer, secrets, say_listening).map_err(|cause| Failure::at("the gate failed", cause))?;
    Ok(Exit::Fine)
}

pub(in crate::cli) fn settle_policy(
    writer: &mut Writer,
    location: &Location,
    chosen: Option<&Policy>,
) -> Result<(), Failure> {
    let beside = policy_file_beside(location.file()).filter(|_| chosen.is_none());
    let mut first = Policy::default();
    match (beside, writer.policy(), chosen) {
        (Some(path), None, _) => first = load_policy(&path)?,
        (Some(path), Some(_), _) if !load_policy(&path).is_ok_and(|policy| writer.enforces(&policy)) => {
            warn(format_args!("{} is not the policy in force; to change to it, give --policy", path.display()));
        }
        (_, Some(old), Some(new)) if !writer.enforces(new) => {
            notice(format_args!("changing the policy from {:?} to {:?}, for every gate:", old.name(), new.name()));
            new.changes_from(old).iter().for_each(|change| notice(format_args!("  {change}")));
        }
        _ => {}
    }
    writer.settle_policy(chosen, &first).map_err(|cause| Failure::at(location, cause))
}

fn describe(writer: &Writer, location: &Location, access: Access) {
    let (observations, policy) = (counted(writer.observations(), "observation"), writer.policy());
    notice(format_args!("{location}: {observations}, policy {:?}", policy.map(Policy::name).unwrap_or_default()));
    policy.iter().flat_map(|policy| policy.warnings()).for_each(warn);
    if writer.provider_mode() == Some(ProviderMode::Test) {
        warn("the store is in test mode, so live events are ignored; to end that, give --provider-mode live");
    }
    freezes_in_words(writer).into_iter().for_each(warn);
    match writer.unsettled_attempts() {
        0 => {}
        count => notice(format_args!("{} reserved with no known outcome; see /v1/attempts", counted(count, "attempt"))),
    }
    match access {
        Access::Open => warn("--no-auth: any program on this machine can approve and ask for refunds"),
        Access::Tokens if writer.has_tokens() => {}
        Access::Tokens => warn("the store has no tokens yet; make one with `countersign token add`"),
    }
}

/// The freezes in force as a sentence, if there are any.
pub(super) fn freezes_in_words(writer: &Writer) -> Option<String> {
    let whose = |requester: Option<String>| {
        requester.map_or("everyone".to_owned(), |name| format!("the requester {}", quoted(&name)))
    };
    let frozen: Vec<_> = writer.freezes().into_iter().map(whose).collect();
    (!frozen.is_empty())
        .then(|| format!("Payouts are frozen for {}, until `countersign resume`.", frozen.join(", and for ")))
}
