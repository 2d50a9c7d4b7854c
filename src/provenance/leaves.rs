//! The nodes that proofs share: observations, policy clauses, attempts and earlier verdicts.

use super::graph::Source;
use super::proof::Prover;
use super::{Judgement, Node, NodeId, NodeKind};
use crate::Verdict;
use crate::engine::{Clause, View};
use crate::model::text::sha256;
use crate::ontology::sorts::{Attempt, Obs, Setting};
use crate::policy::Counts;
use crate::render::narration::narrate;

/// A node shows this many characters of a record. Its digest covers all of it.
const SHOWN_CHARS: usize = 4000;

/// The field of the policy that holds a setting.
pub(super) fn setting_field(setting: Setting) -> &'static str {
    match setting {
        Setting::Proposal => "require_proposal",
        Setting::Order => "require_order",
        Setting::OriginalMethod => "require_original_method",
        Setting::Gate => "require_gate",
        Setting::FraudBlocks => "fraud_blocks",
    }
}

/// Whether a budget counts this attempt by a request that was blocked.
pub(super) fn counts_while_blocked(view: View, attempt: Attempt) -> bool {
    view.attempt(attempt).authorized.is_none()
        && view.policy().budgets.iter().any(|budget| budget.counts == Counts::Requested)
}

impl Prover<'_> {
    pub(super) fn observation(&mut self, observation: Obs) -> NodeId {
        self.cited.observations.insert(observation);
        let sourced = self.judgement.log.sourced(observation);
        let name = sourced.observation.id();
        let id = format!("observation:{name}");
        self.graph.find(&id).unwrap_or_else(|| {
            let source = Source {
                file: sourced.file.to_owned(),
                line: sourced.line,
                sha256: Some(sha256(sourced.record)),
                mapped_by: sourced.mapped_by.map(|(mapping, entry)| (mapping.to_owned(), entry.to_owned())),
            };
            let text = match sourced.record.char_indices().nth(SHOWN_CHARS) {
                Some((end, _)) => format!("{}...", &sourced.record[..end]),
                None => sourced.record.trim_end().to_owned(),
            };
            let node = Node::new(
                id,
                NodeKind::Observation,
                name,
                format!("{name}: {}", narrate(sourced.observation, sourced.record)),
            );
            self.graph.add(Node { text, source: Some(source), ..node })
        })
    }

    pub(super) fn clause(&mut self, clause: Clause) -> NodeId {
        let policy = self.judgement.view.policy();
        let or_none = |span: Option<_>| span.map_or("none".to_owned(), |span: crate::model::Span| span.to_string());
        let (field, words) = match clause {
            Clause::Currencies if policy.currencies.is_empty() => {
                ("currencies".to_owned(), "no currency is paid".to_owned())
            }
            Clause::Currencies => {
                let codes: Vec<_> = policy.currencies.iter().map(|currency| currency.code()).collect();
                ("currencies".to_owned(), format!("payouts are made in {} only", codes.join(", ")))
            }
            Clause::Tier(place) => (format!("approvals[{place}]"), format!("a refund {}", policy.tiers[place])),
            Clause::Budget(place) => (format!("budgets[{place}]"), format!("budget {}", policy.budgets[place])),
            Clause::ApprovalTtl => {
                ("approval_ttl".to_owned(), format!("an approval expires after {}", or_none(policy.approval_ttl)))
            }
            Clause::RefundWindow => {
                ("refund_window".to_owned(), format!("an order is refunded within {}", or_none(policy.refund_window)))
            }
            Clause::Setting(setting) => return self.setting(setting, true),
        };
        self.policy(&field, words)
    }

    pub(super) fn setting(&mut self, setting: Setting, on: bool) -> NodeId {
        let field = setting_field(setting);
        self.policy(field, format!("{field} is {}", if on { "on" } else { "off" }))
    }

    pub(super) fn reconcile_after(&mut self) -> NodeId {
        let span = self.judgement.view.policy().reconcile_after;
        self.policy("reconcile_after", format!("an outcome is due within {span}"))
    }

    /// A clause of the policy in force, which rests on the observation that set it, if one did.
    fn policy(&mut self, field: &str, words: String) -> NodeId {
        let changes = self.judgement.log.policy_changes();
        let id = format!("policy:{}:{field}", changes.len());
        let node = self.graph.find(&id).unwrap_or_else(|| {
            let text = format!("{field} in the policy {:?}", self.judgement.view.policy().name());
            self.graph.add(Node { text, ..Node::new(id, NodeKind::Policy, field, words) })
        });
        if let Some(change) = changes.last() {
            let change = self.observation(*change);
            self.graph.link(change, node);
        }
        node
    }

    /// An attempt as it stands, which rests on its version, its verdict and its outcomes.
    pub(super) fn attempt(&mut self, attempt: Attempt) -> NodeId {
        self.cited.attempts.insert(attempt);
        let Judgement { view, log, .. } = *self.judgement;
        let file = view.attempt(attempt);
        let version = file.version.or(file.requested.map(|(_, version)| version)).map(|id| view.version(id));
        let mut basis: Vec<_> = log.on_attempt(attempt).take(self.judgement.breadth).collect();
        basis.extend(log.first_allowed(attempt));
        basis.extend(log.first_counted(attempt).filter(|_| counts_while_blocked(view, attempt)));
        basis.extend(version.map(|version| version.started));
        basis.sort_unstable();
        basis.dedup();
        let id = format!("attempt:{}.{}", attempt.0 + 1, basis.last().map_or(0, |last| last.0 + 1));
        if let Some(known) = self.graph.find(&id) {
            return known;
        }
        let money = version.map(|version| format!(", for {},", file.money(&version.terms))).unwrap_or_default();
        let label = format!("{}{money} is {}", view.name(attempt), view.name(file.state));
        let node = self.graph.add(Node::new(id, NodeKind::Attempt, view.attempt_id(attempt), label));
        for observation in basis {
            let premise = self.event(observation);
            self.graph.link(premise, node);
        }
        node
    }

    /// An earlier observation, or the verdict on it if it was a request.
    pub(super) fn event(&mut self, observation: Obs) -> NodeId {
        let request = self.observation(observation);
        let line = &self.judgement.log[observation];
        let (Some(verdict), Some(attempt)) = (line.verdict, line.attempt()) else { return request };
        self.graph.find(&format!("verdict:{}", line.observation.id())).unwrap_or_else(|| {
            let node = self.verdict(observation, verdict, &self.judgement.view.name(attempt));
            self.graph.link(request, node);
            node
        })
    }

    pub(super) fn verdict(&mut self, request: Obs, verdict: Verdict, attempt: &str) -> NodeId {
        let id = self.judgement.log[request].observation.id();
        let label = format!("{attempt} was {} in {id}", if verdict == Verdict::Allow { "allowed" } else { "blocked" });
        self.graph.add(Node::new(format!("verdict:{id}"), NodeKind::Verdict, verdict.name(), label))
    }
}
