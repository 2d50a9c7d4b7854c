//! `countersign inbox`, `approve` and `reject`, which talk to a running gate.

use std::io::{self, Write};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::{Exit, Format};
use crate::failure::Failure;
use crate::http_client::{Endpoint, TOKEN_VARIABLE, bearer, percent_encoded};
use crate::render::json_lines::write_line;
use crate::render::terminal::{self, CAUTION, FAINT, HEADING, Safe};
use crate::studio::TERMS;

const ANSWER_WAIT: Duration = Duration::from_secs(30);
const CONFLICT: u16 = 409;
const TOKEN_HELP: &str = "The token comes from COUNTERSIGN_TOKEN.";

#[derive(clap::Args)]
#[command(after_help = TOKEN_HELP)]
struct GateFlags {
    /// The gate's address
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8640", env = "COUNTERSIGN_URL")]
    gate: Endpoint,
    /// Whom to act for, with a token that has --acts-for or on a gate with --no-auth
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
    /// Only in this role [default: any of the token's]
    #[arg(long)]
    role: Option<String>,
    /// text is for people; json is one line for each ticket
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
pub(in crate::cli) struct InboxArgs {
    /// List the unpaid tickets that you have approved, in place of those that wait
    #[arg(long)]
    approved: bool,
    #[command(flatten)]
    gate: GateFlags,
}

#[derive(clap::Args)]
pub(in crate::cli) struct ApproveArgs {
    /// Approve only this much, which must be less than was asked for
    #[arg(long)]
    amount: Option<String>,
    /// Take your approval back; a lower amount stays, and only `reject` is sure to stop the refund
    #[arg(long, conflicts_with = "amount")]
    take_back: bool,
    #[command(flatten)]
    answer: AnswerArgs,
}

#[derive(clap::Args)]
pub(in crate::cli) struct AnswerArgs {
    /// The ticket's id
    ticket: String,
    /// The version that you saw in the inbox
    #[arg(long, value_name = "V")]
    version: String,
    /// The digest that the inbox showed; nothing is recorded if the request now has other fields
    #[arg(long, value_name = "DIGEST")]
    fields_digest: Option<String>,
    /// Say what would follow, and record nothing
    #[arg(long)]
    dry_run: bool,
    /// Why, for the log and the ticket's page
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    gate: GateFlags,
}

#[derive(Deserialize)]
struct Page {
    tickets: Vec<Value>,
    next: Option<String>,
}

impl GateFlags {
    /// Gives the answer's status, which is 200 or a conflict, and its body.
    fn call(&self, path: &str, body: Option<&str>) -> Result<(u16, Value), Failure> {
        let token = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.trim().is_empty());
        let reviewer = self.reviewer.clone().map(|name| ("countersign-reviewer", name));
        let headers = token.iter().map(|token| bearer(token)).chain(reviewer).collect();
        let answer = self.gate.exchange(headers, ANSWER_WAIT)(path, body);
        let (status, text) = answer.map_err(|cause| Failure::at("--gate: no answer from the gate", cause))?;
        let not_a_gate = || Failure::at("--gate", format_args!("the answer, with status {status}, is not a gate's"));
        let answer: Value = serde_json::from_str(&text).map_err(|_| not_a_gate())?;
        match (status, answer["error"].as_str()) {
            (200, _) | (CONFLICT, Some(_)) => Ok((status, answer)),
            (401, Some(_)) if token.is_none() => Err(Failure::new(format_args!("set {TOKEN_VARIABLE} to your token"))),
            (_, Some(cause)) => Err(Failure::at("the gate refused", cause.replacen("field `amount`", "--amount", 1))),
            (_, None) => Err(not_a_gate()),
        }
    }
}

pub(super) fn inbox(InboxArgs { approved, gate }: &InboxArgs) -> Result<Exit, Failure> {
    let role = gate.role.as_ref().map(|role| format!("&role={}", percent_encoded(role))).unwrap_or_default();
    let path = format!("/v1/inbox?list={}{role}", if *approved { "approved" } else { "waiting" });
    let (mut out, mut after, mut is_empty) = (terminal::styled_output(), Some(String::new()), true);
    while let Some(cursor) = after {
        let page = serde_json::from_value(gate.call(&format!("{path}{cursor}"), None)?.1);
        let Page { tickets, next } = page.map_err(|_| Failure::at("--gate", "the answer is not an inbox"))?;
        for ticket in &tickets {
            if gate.format == Format::Json { write_line(&mut out, ticket) } else { write_ticket(&mut out, ticket) }?;
        }
        is_empty &= tickets.is_empty();
        after = next.map(|next| format!("&after={}", percent_encoded(&next)));
    }
    if is_empty && gate.format == Format::Text {
        writeln!(
            out,
            "{}",
            if *approved { "You have approved nothing that is still unpaid." } else { "Nothing waits for you." }
        )?;
    }
    Exit::Fine.after(out.flush())
}

fn write_ticket(out: &mut impl Write, ticket: &Value) -> io::Result<()> {
    let text = |value: &Value| Safe(value.as_str().unwrap_or("none").to_owned());
    let each = |pointer| ticket.pointer(pointer).and_then(Value::as_array).into_iter().flatten();
    let [id, version, amount, currency, order, customer, requester] =
        ["ticket", "version", "amount", "currency", "order", "customer", "requester"].map(|name| text(&ticket[name]));
    let since = ticket["since"].as_str().and_then(|at| at.get(..16)).unwrap_or_default().replace('T', " ");
    writeln!(
        out,
        "{HEADING}{id}  {amount} {currency}{HEADING:#}  version {version}  {FAINT}since {} UTC{FAINT:#}",
        Safe(since)
    )?;
    writeln!(out, "  order {order}, customer {customer}, asked for by {requester}")?;
    if let Some(reduction) = ticket.get("reduction") {
        let [asked, reviewer, role] = ["asked", "reviewer", "role"].map(|name| text(&reduction[name]));
        writeln!(out, "  Reduced by {reviewer} as {role}, from the {asked} {currency} that was asked for.")?;
    }
    each("/why").try_for_each(|why| writeln!(out, "  {}", text(why)))?;
    let is_new = |field: &&Value| {
        let name = field[0].as_str().unwrap_or_default();
        !TERMS.contains(&name) && (name != "requester" || ticket[name] != field[1])
    };
    each("/fields").filter(is_new).try_for_each(|field| writeln!(out, "  {}: {}", text(&field[0]), text(&field[1])))?;
    for change in each("/changed_fields") {
        let was = if change[1].is_null() { "was not sent".to_owned() } else { format!("was {}", text(&change[1])) };
        writeln!(out, "  {CAUTION}Changed: in an earlier request, {} {was}{CAUTION:#}", text(&change[0]))?;
    }
    writeln!(out, "  {FAINT}fields digest {}{FAINT:#}", text(&ticket["fields_digest"]))?;
    for (whose, pointer) in [("order", "/earlier/order"), ("customer", "/earlier/customer")] {
        let told = |it: &Value| {
            format!(
                "{} ({} {}, {})",
                text(&it["ticket"]),
                text(&it["amount"]),
                text(&it["currency"]),
                text(&it["status"])
            )
        };
        let others: Vec<_> = each(pointer).map(told).collect();
        if !others.is_empty() {
            writeln!(out, "  {FAINT}the {whose}'s other refunds: {}{FAINT:#}", others.join(", "))?;
        }
    }
    ticket
        .get("obstacle")
        .into_iter()
        .try_for_each(|obstacle| writeln!(out, "  {CAUTION}{}{CAUTION:#}", text(obstacle)))?;
    writeln!(out)
}

pub(super) fn approve(args: &ApproveArgs) -> Result<Exit, Failure> {
    answer(&args.answer, if args.take_back { "revoke" } else { "approve" }, args.amount.as_deref())
}

pub(super) fn reject(args: &AnswerArgs) -> Result<Exit, Failure> {
    answer(args, "reject", None)
}

fn answer(args: &AnswerArgs, action: &str, amount: Option<&str>) -> Result<Exit, Failure> {
    let AnswerArgs { ticket, version, fields_digest, dry_run, note, gate } = args;
    let body = json!({
        "action": action, "version": version, "amount": amount, "note": note, "role": gate.role,
        "reviewer": gate.reviewer, "fields_digest": fields_digest, "dry_run": dry_run,
    });
    let called = gate.call(&format!("/v1/tickets/{}/reviews", percent_encoded(ticket)), Some(&body.to_string()));
    if let (Err(failure), Format::Json) = (&called, gate.format) {
        write_line(&mut io::stdout(), &json!({"ticket": ticket, "error": failure.to_string()}))?;
    }
    let (status, mut answer) = called?;
    if let Some(cause) = answer["error"].as_str().filter(|_| status == CONFLICT) {
        terminal::complain(Failure::at(format_args!("nothing was recorded for {ticket}"), cause));
        answer = json!({"ticket": ticket, "error": cause});
    }
    Exit::found_if(status == CONFLICT).after(match (gate.format, answer["message"].as_str()) {
        (Format::Json, _) => write_line(&mut io::stdout(), &answer),
        (_, Some(message)) if *dry_run => {
            writeln!(io::stdout(), "Nothing was recorded. If you go ahead: {}", Safe(message))
        }
        (_, Some(message)) => writeln!(io::stdout(), "{}", Safe(message)),
        (_, None) => Ok(()),
    })
}
