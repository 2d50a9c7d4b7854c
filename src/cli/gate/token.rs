//! `countersign token`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::{StoreFlag, policy_beside, policy_of_store};
use crate::Policy;
use crate::cli::{Exit, Format};
use crate::composition::Composition;
use crate::failure::Failure;
use crate::gate::notices::{SECRET_VARIABLE, given_secret, stored_secret};
use crate::gate::store::Missing;
use crate::gate::tokens::{self, Scope, Token};
use crate::input::load_policy;
use crate::model::{Field, Kind};
use crate::render::json_lines;
use crate::render::terminal::{self, FAINT, HEADING, Safe};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreFlag,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it; only its hash is stored
    Add(Grant),
    /// List the tokens, and what each may do
    List {
        /// text is for people; json is JSON Lines
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// End a token, on running gates too
    Revoke {
        /// The token's name
        name: String,
    },
    /// Print the key that signs notices: COUNTERSIGN_NOTIFY_SECRET if that is set, or else the store's
    NotifySecret,
}

#[derive(clap::Args)]
struct Grant {
    /// Recorded as the actor of all that the token states
    name: String,
    /// The kinds of observation that it may state
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    kinds: Vec<String>,
    /// The only fields that it may state beside the built-in ones; --fields '' allows none [default: any]
    #[arg(long, value_name = "FIELD,...", value_delimiter = ',')]
    fields: Option<Vec<String>>,
    /// The policy to check the token against [default: the store's; for a new store, policy.ron beside it]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The only requester that it may state, for refund.requested
    #[arg(long, value_name = "NAME")]
    requester: Option<String>,
    /// The only agent that it may state, for refund.proposed [default: the requester]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The only reviewer that it may state, for the approval kinds
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
    /// The roles in which it may approve and reject; may be repeated
    #[arg(long, value_name = "ROLE,...", value_delimiter = ',')]
    role: Vec<String>,
    /// For a chat bot or a sign-on proxy: the reviewers that it may act for, each with --role's roles or its own
    #[arg(long, value_name = "NAME[=ROLE],...", value_delimiter = ',')]
    acts_for: Vec<String>,
    /// Let it read the log, the listings, explanations and all of Studio
    #[arg(long)]
    read: bool,
    /// Let it act only on tickets that it began, and report only on attempts that were allowed; use it for every agent
    #[arg(long)]
    own_tickets: bool,
}

#[derive(serde::Serialize)]
struct Listed<'t> {
    #[serde(flatten)]
    token: &'t Token,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<&'static str>,
}

pub(super) fn run(Args { action, store }: Args) -> Result<Exit, Failure> {
    match action {
        Action::Add(grant) => add(grant, &store),
        Action::List { format } => {
            let location = store.prepare(Missing::Refuse)?;
            let tokens = tokens::list(&location).map_err(|cause| Failure::at(&location, cause))?;
            Exit::Fine.after(if format == Format::Json { list_json(&tokens) } else { list_text(&tokens) })
        }
        Action::NotifySecret => {
            if let Some(secret) = given_secret() {
                terminal::warn(format_args!(
                    "this is {SECRET_VARIABLE}; a gate started without it signs with the store's key"
                ));
                return Exit::Fine.after(writeln!(io::stdout(), "{secret}"));
            }
            let location = store.prepare(Missing::Refuse)?;
            let secret = stored_secret(&location).map_err(|cause| Failure::at(&location, cause))?;
            terminal::notice(format_args!(
                "This is the store's key. A gate started with {SECRET_VARIABLE} signs with that instead."
            ));
            Exit::Fine.after(writeln!(io::stdout(), "{secret}"))
        }
        Action::Revoke { name } => {
            tokens::check_name(&name).map_err(Failure::new)?;
            let location = store.prepare(Missing::Refuse)?;
            tokens::revoke(&location, &name).map_err(|cause| Failure::at(&location, cause))?;
            Exit::Fine.after(writeln!(io::stdout(), "Revoked {name}."))
        }
    }
}

fn add(grant: Grant, store: &StoreFlag) -> Result<Exit, Failure> {
    let Grant { name, kinds, fields, policy, requester, agent, reviewer, role, acts_for, read, own_tickets } = grant;
    tokens::check_name(&name).map_err(Failure::new)?;
    let scope = Scope { kinds, requester, agent, reviewer, read, own_tickets, fields, ..Scope::default() };
    let scope = scope.with_roles(&role, &acts_for).and_then(Scope::checked).map_err(Failure::new)?;
    // A token that is refused leaves no new store behind.
    let existing = store.missing_file().is_none().then(|| store.prepare(Missing::Create)).transpose()?;
    let policy = match policy {
        Some(file) => Some(load_policy(&file)?),
        None => match existing.as_ref().map_or_else(|| policy_beside(store.missing_file()), policy_of_store) {
            // A faulty policy beside the store does not stand in the way of a token with built-in kinds.
            Err(_) if scope.declared_kinds().next().is_none() => None,
            policy => policy?,
        },
    };
    let mut warnings = check_declared_kinds(&scope, policy.as_ref()).map_err(Failure::new)?;
    warnings.extend(unconfined(&scope).map(str::to_owned));
    warnings.extend(Composition::of(&policy.unwrap_or_default()).powers_of(&scope.caller(&name)).warning());
    let location = existing.map_or_else(|| store.prepare(Missing::Create), Ok)?;
    let secret = tokens::add(&location, &name, &scope).map_err(|cause| Failure::at(&location, cause))?;
    let lost = |cause| Failure::at(format_args!("token {name} was added but cannot be printed, so revoke it"), cause);
    writeln!(io::stdout(), "{secret}").map_err(lost)?;
    terminal::notice(format_args!("Added {name} to {location}. The token cannot be shown again."));
    warnings.into_iter().for_each(|warning| terminal::warn(format_args!("{name} {warning}")));
    Ok(Exit::Fine)
}

/// Gives warnings. While no policy is known, a kind is refused only if it looks like a misspelt built-in one.
fn check_declared_kinds(scope: &Scope, policy: Option<&Policy>) -> Result<Vec<String>, String> {
    const SLIPS: usize = 3;
    let built_in = || Kind::ALL.iter().map(|kind| -> &str { kind.name() });
    let mut warnings = Vec::new();
    for kind in scope.declared_kinds() {
        let is_unknown = match policy {
            Some(policy) => policy.vocabulary().kind(kind).is_err(),
            None => built_in().any(|known| strsim::osa_distance(known, kind) <= SLIPS),
        };
        if is_unknown {
            let rules = policy.and_then(|policy| policy.rules.as_ref());
            let declared = rules.iter().flat_map(|rules| rules.declarations()).map(|(_, kind)| kind.name.as_str());
            let cause = tokens::unknown_kind(kind, built_in().chain(declared));
            return Err(format!("{cause}; if a policy that is not yet in force declares it, give that with --policy"));
        }
        match policy {
            None => warnings.push(format!(
                "can state {kind} only once the gate's policy declares it; then run `rules --composition --store`"
            )),
            Some(policy) if scope.own_tickets && !policy.vocabulary().declares(kind, Field::Ticket.name()) => {
                warnings.push(format!("has --own-tickets, so it cannot state {kind} until that has a field `ticket`"));
            }
            Some(_) => {}
        }
    }
    Ok(warnings)
}

/// The warning for an agent's token that can act on other requesters' tickets.
fn unconfined(scope: &Scope) -> Option<&'static str> {
    let warning = "asks for refunds and lacks --own-tickets, so it can act on anyone's ticket";
    (scope.asks_as().is_some() && !scope.own_tickets).then_some(warning)
}

fn list_json(tokens: &[Token]) -> io::Result<()> {
    let mut out = terminal::plain_output();
    for token in tokens {
        let warning = unconfined(&token.scope).filter(|_| token.revoked_at.is_none());
        json_lines::write_line(&mut out, &Listed { token, warning })?;
    }
    out.flush()
}

fn list_text(tokens: &[Token]) -> io::Result<()> {
    let mut out = terminal::styled_output();
    if tokens.is_empty() {
        writeln!(out, "No tokens. Make one with `countersign token add`.")?;
    }
    for Token { name, scope, created_at, revoked_at, .. } in tokens {
        let (event, at) = revoked_at.as_ref().map_or(("added", created_at), |at| ("revoked", at));
        writeln!(out, "{HEADING}{}{HEADING:#}  {FAINT}{event} {}{FAINT:#}", Safe(name), Safe(at))?;
        if !scope.kinds.is_empty() {
            writeln!(out, "  states {}", Safe(scope.kinds.join(", ")))?;
        }
        match scope.fields.as_deref() {
            Some([]) => writeln!(out, "  with built-in fields only")?,
            Some(fields) => writeln!(out, "  with built-in fields and {}", Safe(fields.join(", ")))?,
            None => {}
        }
        scope.identity().try_for_each(|(field, value)| writeln!(out, "  as {field} {}", Safe(value)))?;
        for (reviewer, roles) in &scope.acts_for {
            writeln!(out, "  for reviewer {}, as {}", Safe(reviewer), Safe(roles.join(", ")))?;
        }
        if scope.read {
            writeln!(out, "  reads the log")?;
        }
        if scope.own_tickets {
            writeln!(out, "  acts only on its own tickets")?;
        }
        if let Some(warning) = unconfined(scope).filter(|_| revoked_at.is_none()) {
            writeln!(out, "  warning: it {warning}")?;
        }
    }
    out.flush()
}
