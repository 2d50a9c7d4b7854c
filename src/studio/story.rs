//! A ticket's page: plain sentences first, and then each step with its source record.

use serde::Serialize;

use super::attention::Item;
use super::logged::{Finding, Logged};
use super::review::{ApprovalState, Review, Reviewer};
use super::titles::{capitalized, title};
use super::{Studio, names_in};
use crate::model::text::counted;
use crate::model::{Field, Kind};
use crate::ontology::sorts::{NONE, Obs, Subject, Ticket};
use crate::provenance::{BREADTH, Explanation};
use crate::render::narration::narrate;
use crate::{TicketReport, Verdict};

/// A timeline has the first and the last of a ticket's steps, this many of each.
const ENDS: usize = 100;

#[derive(Serialize)]
pub(crate) struct Story {
    #[serde(flatten)]
    pub(crate) review: Review,
    now: String,
    summary: Vec<String>,
    unblock: Vec<String>,
    pub(super) attention: Vec<Item>,
    pub(super) timeline: Vec<Step>,
    omitted_steps: usize,
    /// In a file, the number of the status's proof.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) proof: Option<usize>,
    /// The observations that [`Story::read`] needs.
    #[serde(skip)]
    pub(crate) places: Vec<Obs>,
    /// The end of the summary. It is added after the rejections, which need their records read first.
    #[serde(skip)]
    ending: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Step {
    pub(super) observation: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<String>,
    kind: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    violation: bool,
    findings: Vec<Found>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    file: String,
    line: u64,
    record: String,
    pub(super) has_proof: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) proof: Option<usize>,
    #[serde(skip)]
    pub(super) place: Obs,
}

#[derive(Serialize)]
struct Found {
    #[serde(flatten)]
    finding: Finding,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    watched: bool,
}

impl Step {
    fn of(logged: &Logged) -> Self {
        let Logged { observation, findings, record, .. } = logged;
        let sent: serde_json::Value = serde_json::from_str(record).unwrap_or_default();
        let text = |pointer| sent.pointer(pointer)?.as_str().map(super::shown_record);
        let found =
            |all: &[Finding], watched| all.iter().map(|it| Found { finding: it.clone(), watched }).collect::<Vec<_>>();
        Self {
            observation: observation.id().to_owned(),
            at: observation.at().map(|at| at.to_string()),
            kind: observation.kind_name().to_owned(),
            message: narrate(observation, record),
            verdict: findings.verdict,
            violation: findings.is_violation(),
            findings: found(&findings.reasons, false).into_iter().chain(found(&findings.watched, true)).collect(),
            actor: text("/actor"),
            note: text("/payload/note"),
            file: logged.file.clone(),
            line: logged.line,
            record: super::shown_record(record),
            has_proof: !findings.is_empty(),
            proof: None,
            place: logged.place,
        }
    }
}

impl Story {
    /// Whether [`Story::read_remedy`] has anything to add.
    pub(crate) fn needs_remedy(&self) -> bool {
        self.review.row.status == "blocked"
    }

    /// From the explanation of the status, if one could be made.
    pub(crate) fn read_remedy(&mut self, explanation: Option<Explanation>) {
        self.unblock = match explanation.and_then(|explanation| explanation.remedy) {
            Some(remedy) if remedy.possible => {
                // The last step asks for the payout, and what follows a semicolon is for programmers.
                let steps = remedy.steps.iter().take(remedy.steps.len() - 1);
                let plain = steps.map(|step| step.action.split("; the record needs").next().unwrap_or_default());
                plain
                    .map(|action| format!("{}.", capitalized(action)))
                    .chain(["Then ask for the payout again.".to_owned()])
                    .collect()
            }
            Some(remedy) => vec![format!("No way to unblock it was found: {}.", remedy.obstacle.unwrap_or_default())],
            None => vec![
                "The reasons rest on too much of the log to try remedies here. `countersign explain` can.".to_owned(),
            ],
        };
    }

    /// `logged` has the observations at [`Story::places`], in the order of the log.
    pub(crate) fn read(mut self, logged: &[Logged]) -> Self {
        self.review = self.review.read_fields(logged);
        self.attention.iter_mut().for_each(|item| item.read(logged));
        self.timeline = logged.iter().map(Step::of).collect();
        let rejections =
            logged.iter().zip(&self.timeline).filter(|(it, _)| it.observation.kind() == Kind::ApprovalRejected);
        for (Logged { observation, .. }, step) in rejections {
            let [reviewer, role] =
                [Field::Reviewer, Field::Role].map(|field| observation.text(field).unwrap_or_default());
            let note = step.note.as_ref().map(|note| format!(", with the note “{note}”")).unwrap_or_default();
            self.summary.push(format!("Rejected by {reviewer} as {role}{note}."));
        }
        self.summary.append(&mut self.ending);
        self
    }
}

impl Studio<'_> {
    pub(crate) fn story(self, ticket: Ticket, reviewer: &Reviewer) -> Story {
        let report = self.engine.ticket_report(ticket, self.now);
        let (review, (mut places, omitted_steps)) =
            (self.review_with(ticket, &report, reviewer), self.timeline(ticket));
        places.extend(&review.requests);
        places.sort_unstable();
        places.dedup();
        Story {
            now: self.now.to_string(),
            summary: self.opening(ticket, &review),
            ending: self.ending(ticket, &review, &report),
            unblock: unblocking(&report),
            attention: self.attention_on(ticket),
            review,
            timeline: Vec::new(),
            omitted_steps,
            proof: None,
            places,
        }
    }

    /// The ticket's own observations with the news of its order and customer, and how many were left out.
    fn timeline(self, ticket: Ticket) -> (Vec<Obs>, usize) {
        let (view, index, mut omitted) = (self.engine.view(), self.index, 0);
        let mut places = Vec::new();
        for lists in [&index.steps, &index.blocked] {
            let count = lists.of(ticket.0).count();
            let ends = lists.of(ticket.0).enumerate().filter(|(at, _)| *at < ENDS || *at + ENDS >= count);
            places.extend(ends.map(|(_, place)| place));
            omitted += count.saturating_sub(2 * ENDS);
        }
        for subject in view.subjects_of(ticket).into_iter().take(BREADTH) {
            let (names, news): (Vec<_>, Vec<_>) = match subject {
                Subject::Order(order) => {
                    let ids = index.ids_of(order);
                    (
                        ids.iter().map(|id| view.name(*id)).collect(),
                        ids.iter().flat_map(|id| index.order_news.of(id.0).take(BREADTH)).collect(),
                    )
                }
                Subject::Customer(customer) => {
                    (vec![view.name(customer)], index.customer_news.of(customer.0).take(BREADTH).collect())
                }
                Subject::Ticket(_) => (vec![view.name(ticket)], Vec::new()),
            };
            let declared = names.iter().flat_map(|name| index.stating(name).take(BREADTH));
            places.extend(news.into_iter().chain(declared.filter(|place| index.ticket_of(Obs(*place)).is_none())));
        }
        (places.into_iter().map(Obs).collect(), omitted)
    }

    /// What was asked for, and who approved.
    fn opening(self, ticket: Ticket, review: &Review) -> Vec<String> {
        let (view, file) = (self.engine.view(), self.engine.view().ticket(ticket));
        let Some(terms) = self.requested_versions(ticket).next_back().map(|version| version.terms) else {
            return vec!["No refund has been requested on this ticket.".to_owned()];
        };
        let customer =
            if terms.customer.0 == NONE { String::new() } else { format!(" to {}", view.name(terms.customer)) };
        let refund = format!("A refund of {}{customer} for order {}", terms.money, view.name(terms.order));
        let mut sentences = vec![match file.outside {
            true => format!("{refund} was made at the provider, outside Countersign."),
            false => format!("{refund} was requested by {}.", view.name(terms.requester)),
        }];
        let changes = file.versions.len() - file.reductions().count() - 1;
        if let Some(first) = view.versions(ticket).next().filter(|_| changes > 0) {
            let changes = counted(changes, "time");
            sentences.push(format!("The request was changed {changes}. It began as {}.", first.terms.money));
        }
        sentences.extend(review.approvals.iter().zip(&file.approvals).rev().take(BREADTH).rev().map(
            |(given, approval)| {
                let less = approval.version.filter(|_| approval.reduces).map(|it| view.version(it).terms.money);
                let verb = less.map_or("Approved".to_owned(), |less| format!("Reduced to {less} and approved"));
                let but = match given.state {
                    ApprovalState::Given => "",
                    ApprovalState::Expired => ", but that approval has expired",
                    ApprovalState::TakenBack => ", who then took it back",
                    ApprovalState::OtherVersion => ", but not for the request as it now stands",
                };
                format!("{verb} by {} as {}{but}.", given.reviewer, given.role)
            },
        ));
        sentences
    }

    /// What became of the money, and where the ticket stands.
    fn ending(self, ticket: Ticket, review: &Review, report: &TicketReport) -> Vec<String> {
        let mut sentences = Vec::new();
        for (group, lead) in [
            ("blocked", "At one point a payout was blocked"),
            ("violation", "A rule was broken"),
            ("shadowed", "Shadow mode let it go ahead despite"),
            ("watched", "A rule that only watches would have stopped it"),
        ] {
            let titles: Vec<_> = names_in(group, &review.row.tags).map(title).collect();
            sentences.extend((!titles.is_empty()).then(|| format!("{lead}: {}.", titles.join("; "))));
        }
        let paid: Vec<_> =
            self.index.tally.paid_on(self.engine.view(), ticket).iter().map(ToString::to_string).collect();
        sentences.push(match paid.is_empty() {
            true if ["in_flight", "outcome_unknown"].contains(&report.status()) => {
                "No payment has been confirmed.".to_owned()
            }
            true => "Nothing has been paid.".to_owned(),
            false => format!("{} has been paid.", paid.join(" and ")),
        });
        let awaited = self.engine.awaited_roles(ticket, report).join(" or ");
        sentences.extend(match report.status() {
            "awaiting_approval" => Some(format!("It waits for an approval by the role {awaited}.")),
            "payable" => Some("Nothing stands in its way, and it can be paid now.".to_owned()),
            "blocked" => {
                let titles: Vec<_> = names_in("waiting", &review.row.tags).map(title).collect();
                Some(format!("It is blocked now: {}.", titles.join("; ")))
            }
            "in_flight" => Some("The payout is on its way.".to_owned()),
            "outcome_unknown" => Some("Nobody knows whether the payout went through.".to_owned()),
            "conflicted" => Some("The ticket is both resolved and rejected.".to_owned()),
            end @ ("resolved" | "rejected") => Some(format!("The ticket is {end}.")),
            _ => None,
        });
        sentences
    }
}

/// For a ticket that is blocked, the steps come from a search for a remedy instead.
fn unblocking(report: &TicketReport) -> Vec<String> {
    let approvals = report.reasons().iter().filter(|reason| reason.awaits_approval()).map(|reason| {
        let count = reason.approvals_needed().map_or(1, |(_, needed)| needed);
        let who = if count == 1 { "Someone".to_owned() } else { format!("{count} people") };
        format!("{who} with no other part in this refund must approve it as {}.", reason.roles_needed().join(" or "))
    });
    let intents = report.intents().iter().filter_map(|intent| match *intent {
        "reconcile" => Some("Look the payout up at the provider, and record whether it was paid."),
        "follow_up" => Some("Reopen the ticket, so that the customer can be paid."),
        _ => None,
    });
    approvals.chain(intents.map(str::to_owned)).collect()
}
