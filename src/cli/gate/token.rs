//! `countersign token`.

use std::io::{self, Write};

use super::StoreFlag;
use crate::cli::{Exit, Format};
use crate::failure::Failure;
use crate::gate::store::Missing;
use crate::gate::tokens::{self, Scope, Token};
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
}

#[derive(clap::Args)]
struct Grant {
    /// Recorded as the actor of all that the token states
    name: String,
    /// The kinds of observation that it may state
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    kinds: Vec<String>,
    /// The only requester that it may state, for refund.requested
    #[arg(long, value_name = "NAME")]
    requester: Option<String>,
    /// The only agent that it may state, for refund.proposed [default: the requester]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The only reviewer that it may state, for the approval kinds
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
    /// The only role that it may state, for approval.granted and approval.rejected
    #[arg(long)]
    role: Option<String>,
    /// Let it read the log, the listings, explanations and the report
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
        Action::Revoke { name } => {
            tokens::check_name(&name).map_err(Failure::new)?;
            let location = store.prepare(Missing::Refuse)?;
            tokens::revoke(&location, &name).map_err(|cause| Failure::at(&location, cause))?;
            Exit::Fine.after(writeln!(io::stdout(), "Revoked {name}."))
        }
    }
}

fn add(grant: Grant, store: &StoreFlag) -> Result<Exit, Failure> {
    let Grant { name, kinds, requester, agent, reviewer, role, read, own_tickets } = grant;
    tokens::check_name(&name).map_err(Failure::new)?;
    let scope = Scope { kinds, requester, agent, reviewer, role, read, own_tickets }.checked().map_err(Failure::new)?;
    let location = store.prepare(Missing::Create)?;
    let secret = tokens::add(&location, &name, &scope).map_err(|cause| Failure::at(&location, cause))?;
    let lost = |cause| Failure::at(format_args!("token {name} was added but cannot be printed, so revoke it"), cause);
    writeln!(io::stdout(), "{secret}").map_err(lost)?;
    terminal::notice(format_args!("Added {name} to {location}. The token cannot be shown again."));
    unconfined(&scope).into_iter().for_each(|warning| terminal::warn(format_args!("{name} {warning}")));
    Ok(Exit::Fine)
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
        scope.identity().try_for_each(|(field, value)| writeln!(out, "  as {field} {}", Safe(value)))?;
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
