//! The routes that read.

use std::hash::BuildHasher;
use std::time::Instant;

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::desk::{Books, Desk, Read};
use crate::Engine;
use crate::gate::http::Id;
use crate::gate::http::parameters::Parameters;
use crate::gate::limits;
use crate::gate::refusal::Refusal;
use crate::gate::store::{Store, StoreError};
use crate::model::text::{folded, quoted};
use crate::ontology::sorts::Ticket;
use crate::provenance::Explanation;
use crate::studio::attention::{self, Attention, Item, Need};
use crate::studio::excerpt::{Excerpt, Subject, WIDTHS};
use crate::studio::listing::{self, Listing, Page};
use crate::studio::{Inbox, Overview, Review, Row, Story, Studio, shown_record};

/// An overview of many tickets is given again until it is this many times as old as it took to make.
const OVERVIEW_REST: u32 = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InboxQuery {
    #[serde(default)]
    list: Inbox,
    role: Option<String>,
    after: Option<String>,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub(super) struct Explained {
    #[serde(flatten)]
    explanation: Explanation,
    /// The records that were served. The explanation is worked out again, by this release's rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    served: Option<Box<RawValue>>,
}

pub(super) fn ticket_named(studio: Studio, id: &str) -> Result<Ticket, Refusal> {
    studio
        .engine
        .view()
        .ticket_named(id)
        .ok_or_else(|| Refusal::not_found(format_args!("no ticket is named {}", quoted(id))))
}

pub(super) async fn changes(desk: Desk) -> Result<Json<Value>, Refusal> {
    desk.reviewer()?;
    let (since, unprocessed) = match &desk.books {
        Books::Gate(gate, created) => (*created, gate.queue.metrics.unprocessed()),
        Books::Logs(logs) => (logs.read_at, 0),
    };
    let state = desk.look(|studio| (studio.engine.view().next_observation(), studio.index.changes())).await?;
    let version = foldhash::fast::FixedState::default().hash_one((since, unprocessed, state));
    Ok(Json(json!({"version": format!("{version:x}")})))
}

pub(super) async fn tickets(
    desk: Desk,
    Parameters(query): Parameters<listing::Query>,
) -> Result<Json<Page<Row>>, Refusal> {
    desk.check_may_read()?;
    let listing = desk.pass(Listing::new(query).map_err(Refusal::bad_input)?).await?;
    desk.look(|studio| Json(listing.page(studio, |ticket, listing| listing.row(studio, ticket)))).await
}

pub(super) async fn inbox(
    desk: Desk,
    Parameters(query): Parameters<InboxQuery>,
) -> Result<Json<Page<Review>>, Refusal> {
    let (mut reviewer, may_read) = desk.reviewer()?;
    if let Some(role) = query.role.as_deref().map(folded) {
        let sees_every_role = may_read && reviewer.name.is_none();
        if !sees_every_role && !reviewer.roles.contains(&role) {
            return Err(Refusal::forbidden(format_args!("this token does not have the role {}", quoted(&role))));
        }
        (reviewer.roles, reviewer.has_every_role) = (vec![role], false);
    }
    let mut limit = query.limit;
    loop {
        let (reviewer, after) = (reviewer.clone(), query.after.clone());
        let listing = Listing::inbox((query.list, reviewer.clone()), after, limit).map_err(Refusal::bad_input)?;
        let listing = desk.pass(listing).await?;
        let page = desk.look(move |studio| listing.page(studio, |ticket, _| studio.review(ticket, &reviewer))).await?;
        let (count, requests) = (page.tickets.len(), page.tickets.iter().flat_map(|it| it.requests.clone()).collect());
        let fill = |read: Read, _| read.is_whole.then(|| page.map(|review| review.read_fields(&read.logged)));
        match desk.read(requests, fill).await? {
            Some(page) => return Ok(Json(page)),
            // A reviewer must see every field, so a page whose requests are too long to read is made shorter.
            None if count > 1 => limit = Some(count / 2),
            None => return Err(requests_too_long()),
        }
    }
}

/// Adds the fields of the ticket's requests, which are read apart from all else so that none is left out.
pub(super) async fn with_fields(desk: &Desk, review: Review) -> Result<Review, Refusal> {
    let requests = review.requests.clone();
    let review = desk.read(requests, |read, _| read.is_whole.then(|| review.read_fields(&read.logged))).await?;
    review.ok_or_else(requests_too_long)
}

fn requests_too_long() -> Refusal {
    let cause = "a ticket's requests are longer than a page may read; export the log to see their fields";
    Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
}

pub(super) async fn attention(
    desk: Desk,
    Parameters(query): Parameters<attention::Query>,
) -> Result<Json<Attention>, Refusal> {
    desk.check_may_read()?;
    let limit = query.limit().map_err(Refusal::bad_input)?;
    let attention = desk.look(move |studio| studio.attention(query, limit)).await?;
    let attention = desk.read(attention.sources(), |read, _| attention.read(&read.logged)).await?;
    match &desk.books {
        Books::Gate(gate, _) => {
            gate.with_store(move |store| with_webhooks(store, attention, query, limit)).await.map(Json)
        }
        Books::Logs(_) => Ok(Json(attention)),
    }
}

fn with_webhooks(
    store: &mut dyn Store,
    mut attention: Attention,
    query: attention::Query,
    limit: usize,
) -> Result<Attention, StoreError> {
    #[derive(Deserialize)]
    struct Unprocessed {
        provider: String,
        kind: String,
        cause: String,
        received_at: String,
        body: Option<String>,
        hold: Option<Value>,
    }
    let total = store.unprocessed_count()?;
    attention.counts.insert(Need::Webhook, total);
    if query.kind.is_some_and(|kind| kind != Need::Webhook) {
        return Ok(attention);
    }
    let end = query.after.map_or(total, |after| total.min(u64::from(after).saturating_sub(1)));
    let start = end.saturating_sub(limits::LISTED_ITEMS.min(limit as u64));
    for (_, item) in store.unprocessed(start)?.into_iter().rev().filter(|(number, _)| *number <= end) {
        let Unprocessed { provider, kind, cause, received_at, body, hold } =
            serde_json::from_str(&item).map_err(StoreError::damaged)?;
        let order = hold.and_then(|hold| Some(hold.get("order")?.as_str()?.to_owned()));
        let effect = order.as_ref().map_or("No order was put on hold for it, so look at it soon.".to_owned(), |it| {
            format!("Order {it} was put on hold for it.")
        });
        let mut item = Item::new(
            Need::Webhook,
            format!("An event from {provider} ({kind}) could not be taken: {cause}. {effect}"),
        );
        (item.at, item.search, item.record) = (Some(received_at), order, body.as_deref().map(shown_record));
        attention.items.push(item);
    }
    attention.next = (query.kind.is_some() && start > 0).then(|| (start + 1).to_string());
    Ok(attention)
}

pub(super) async fn overview(desk: Desk) -> Result<Json<Value>, Refusal> {
    desk.check_may_read()?;
    let gate = match &desk.books {
        Books::Gate(gate, _) => gate,
        Books::Logs(logs) => return overview_with(&desk, logs.notices.clone()).await.map(Json),
    };
    // It goes over every ticket, and each open page asks again whenever the log grows.
    let mut last = gate.overview.lock().await;
    if let Some((_, overview)) = last.as_ref().filter(|(good_until, _)| Instant::now() < *good_until) {
        return Ok(Json(overview.clone()));
    }
    let started = Instant::now();
    let overview = overview_with(&desk, Vec::new()).await?;
    let is_large = overview["tickets"].as_u64() > Some(limits::TICKETS_PER_PASS.into());
    *last = is_large.then(|| (started + started.elapsed() * OVERVIEW_REST, overview.clone()));
    Ok(Json(overview))
}

async fn overview_with(desk: &Desk, notices: Vec<String>) -> Result<Value, Refusal> {
    let mut overview = desk.pass(Overview::default()).await?;
    desk.look(move |studio| {
        overview.add_verdicts(studio);
        overview.json(studio.now, studio.engine.policy().name(), &notices)
    })
    .await
}

pub(super) async fn story(desk: Desk, Id(id): Id) -> Result<Json<Story>, Refusal> {
    let (reviewer, may_read) = desk.reviewer()?;
    let drafted = desk.look(move |studio| match ticket_named(studio, &id) {
        Ok(ticket)
            if may_read
                || studio.concerns(ticket, &reviewer, studio.engine.ticket_report(ticket, studio.now).reasons()) =>
        {
            Ok((ticket, studio.story(ticket, &reviewer)))
        }
        Err(unknown) if may_read => Err(unknown),
        _ => Err(Refusal::forbidden(format_args!("no ticket named {} concerns your roles", quoted(&id)))),
    });
    let (ticket, mut story) = drafted.await??;
    if story.needs_remedy() {
        let explained = explain(&desk, Subject::Status(ticket), &WIDTHS[..2]).await?;
        story.read_remedy(explained.map(|explained| explained.explanation));
    }
    let (mut story, is_whole) =
        desk.read(story.places.clone(), |read, _| (story.read(&read.logged), read.is_whole)).await?;
    if !is_whole {
        story.review = with_fields(&desk, story.review).await?;
    }
    Ok(Json(story))
}

pub(super) async fn explanation(desk: Desk, Id(id): Id) -> Result<Json<Explained>, Refusal> {
    desk.check_may_read()?;
    let unknown = Refusal::not_found(format_args!("no observation has the id {}", quoted(&id)));
    let place = desk.look(move |studio| studio.engine.view().place_of(&id)).await?.ok_or(unknown)?;
    explain(&desk, Subject::Observation(place), &WIDTHS).await?.map(Json).ok_or_else(too_wide)
}

pub(super) async fn ticket_explanation(desk: Desk, Id(id): Id) -> Result<Json<Explained>, Refusal> {
    desk.check_may_read()?;
    let ticket = desk.look(move |studio| ticket_named(studio, &id)).await??;
    let explained = explain(&desk, Subject::Status(ticket), &WIDTHS).await?.ok_or_else(too_wide)?;
    Ok(Json(Explained { served: None, ..explained }))
}

fn too_wide() -> Refusal {
    let cause =
        "this proof rests on more of the log than a page may read; export the log, and run `countersign explain`";
    Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
}

async fn explain(desk: &Desk, subject: Subject, widths: &[usize]) -> Result<Option<Explained>, Refusal> {
    let explain = |excerpt: Excerpt, read: Read, fresh| {
        let explanation = excerpt.explain(fresh, Some(&read.logged).filter(|_| read.is_whole)?)?;
        Some(Explained { explanation, served: read.served.and_then(|served| RawValue::from_string(served).ok()) })
    };
    from_excerpts(desk, subject, widths, explain).await
}

/// Tries the whole log if that is short, and then ever wider excerpts, until one is enough.
pub(super) async fn from_excerpts<T: Send + 'static>(
    desk: &Desk,
    subject: Subject,
    widths: &[usize],
    work: impl FnOnce(Excerpt, Read, Engine) -> Option<T> + Clone + Send + 'static,
) -> Result<Option<T>, Refusal> {
    let tries: Vec<_> = std::iter::once(None).chain(widths.iter().copied().map(Some)).collect();
    for width in tries {
        let pick = move |studio: Studio| -> Option<Excerpt> {
            width.map_or_else(|| studio.whole_log(subject), |width| Some(studio.excerpt(subject, width)))
        };
        let (Some(excerpt), work) = (desk.look(pick).await?, work.clone()) else { continue };
        if let Some(found) = desk.read(excerpt.places.clone(), |read, fresh| work(excerpt, read, fresh)).await? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}
