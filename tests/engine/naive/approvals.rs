//! Which approvals a version needs, and which of those given are sound.

use super::{Naive, Version};
use crate::random_logs::Event;

impl Naive<'_> {
    /// The version to which an approval at this place in the log binds.
    fn binds(&self, ticket: &str, place: usize, approval: &Event) -> Option<usize> {
        self.versions_of(ticket).into_iter().find(|version| {
            let version = &self.versions[*version];
            version.place < place && approval.get("version").is_none_or(|label| label == version.label)
        })
    }

    pub(super) fn reduce(&mut self, ticket: &str, event: &Event) {
        let Some(current) = self.current(ticket) else { return };
        let (place, mut request) = (self.log.len(), self.versions[current].request.clone());
        if self.binds(ticket, place, event) == Some(current) && event.amount() < request.amount() {
            request.fields.retain(|(field, _)| *field != "amount");
            request.fields.push(("amount", event.text("amount").to_owned()));
            let label = (self.versions_of(ticket).len() + 1).to_string();
            self.versions.push(Version { ticket: ticket.to_owned(), label, place, request });
        }
    }

    /// The reductions that started a version, each with its place and that version.
    fn reductions<'s>(&'s self, ticket: &'s str) -> impl Iterator<Item = (usize, &'s Event, usize)> {
        self.on(ticket, "approval.reduced").filter_map(|(place, reduction)| {
            Some((place, reduction, self.versions.iter().position(|version| version.place == place)?))
        })
    }

    /// The approvals that are still bound to a version, in the order of the log.
    fn bound_to<'s>(&'s self, ticket: &'s str, version: usize) -> Vec<&'s Event> {
        let granted = self.on(ticket, "approval.granted");
        let granted =
            granted.filter_map(|(place, approval)| Some((place, approval, self.binds(ticket, place, approval)?)));
        let mut bound: Vec<_> = granted.chain(self.reductions(ticket)).filter(|(.., to)| *to == version).collect();
        bound.sort_by_key(|(place, ..)| *place);
        bound.retain(|(place, approval, _)| {
            let revokes = |(later, revocation): (usize, &Event)| {
                later > *place && revocation.get("reviewer") == approval.get("reviewer")
            };
            Some(*place) > self.reopened(ticket) && !self.on(ticket, "approval.revoked").any(revokes)
        });
        bound.into_iter().map(|(_, approval, _)| approval).collect()
    }

    pub(super) fn approval_reasons(&self, ticket: &str, current: usize, now: i64) -> Vec<&'static str> {
        let Version { label, request, .. } = &self.versions[current];
        let before = |place| self.versions_of(ticket).into_iter().filter(move |it| self.versions[*it].place < place);
        let tiers =
            self.rules.tiers.iter().filter(|tier| tier.0 == request.text("currency") && tier.1 < request.amount());
        let mut required: Vec<&str> = tiers.max_by_key(|tier| tier.1).map(|tier| tier.2.clone()).unwrap_or_default();
        if required.is_empty() {
            required.extend(self.on(ticket, "approval.rejected").next().map(|(_, rejection)| rejection.text("role")));
        }
        if required.is_empty() {
            let lower = self.reductions(ticket).find(|(_, reduction, _)| reduction.amount() < request.amount());
            required.extend(lower.map(|(_, reduction, _)| reduction.text("role")));
        }
        // Each approval with whether it is dependent and whether it is sound.
        let mut approvals: Vec<(&Event, bool, bool)> = Vec::new();
        for approval in self.bound_to(ticket, current) {
            let (reviewer, role) = (approval.text("reviewer"), approval.text("role"));
            let dependent = self.on(ticket, "refund.requested").any(|(_, asked)| asked.text("requester") == reviewer)
                || self.on(ticket, "refund.proposed").any(|(_, proposal)| proposal.text("agent") == reviewer)
                || approvals.iter().any(|(it, ..)| it.text("reviewer") == reviewer && it.text("role") != role);
            let in_order = required.iter().position(|it| *it == role).is_some_and(|rank| {
                rank == 0 || approvals.iter().any(|(it, _, sound)| *sound && it.text("role") == required[rank - 1])
            });
            approvals.push((approval, dependent, !dependent && in_order));
        }
        let mut reasons = Vec::new();
        for role in required {
            let given: Vec<_> = approvals.iter().filter(|(approval, ..)| approval.text("role") == role).collect();
            reasons.push(match () {
                () if given.iter().any(|it| it.2 && self.rules.ttl.is_none_or(|ttl| now < it.0.at + ttl)) => continue,
                () if given.iter().any(|it| it.2) => "approval_expired",
                () if given.iter().any(|it| it.1) => "approval_not_independent",
                () if !given.is_empty() => "approval_out_of_order",
                () => "approval_missing",
            });
        }
        let closes = |(place, rejection): (usize, &Event)| {
            let then = before(place).next_back().map_or("1", |version| &self.versions[version].label);
            rejection.get("version").unwrap_or(then) == label
        };
        reasons.extend(self.on(ticket, "approval.rejected").any(closes).then_some("version_rejected"));
        reasons
    }
}
