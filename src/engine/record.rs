//! What the engine reports. Each record serializes to its line of `replay --format json`.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::state::Filing;
use super::warnings::Warning;
use crate::model::{Money, Seldom, Text, Time};
use crate::ontology::Row;

/// It holds a UUID without an allocation.
type Id = smallstr::SmallString<[u8; 40]>;

/// What one observation led to.
#[derive(Clone, Debug, Default)]
#[must_use = "a payout may go ahead only if `proceed` is true"]
pub struct Outcome {
    pub(crate) records: Vec<Record>,
    /// None for a redelivery.
    pub(crate) filing: Option<Filing>,
    pub(crate) warning: Seldom<Warning>,
}

/// A decision or a violation.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Record {
    /// The answer to a payout request.
    Decision(Decision),
    /// A sign that the world broke a rule.
    Violation(Box<Violation>),
}

/// Whether a payout may be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// No rule stands against it.
    Allow,
    /// At least one does.
    Block,
}

/// The answer to a `payout.requested`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub(super) observation: Id,
    pub(super) ticket: Id,
    pub(super) attempt: Text,
    pub(super) verdict: Verdict,
    pub(super) reasons: Vec<Reason>,
    pub(super) watched: Vec<Reason>,
    pub(crate) at: Time,
    /// That of the ticket's current version.
    pub(crate) money: Option<Money>,
}

/// A sign that the world broke a rule, such as a payout that was sent against a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub(super) observation: Text,
    pub(super) ticket: Text,
    pub(crate) attempt: Option<Text>,
    pub(super) reason: Reason,
    pub(crate) at: Time,
    pub(crate) money: Option<Money>,
}

/// One rule that stands against a payout, or that was broken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    pub(super) invariant: &'static str,
    pub(super) name: &'static str,
    pub(super) message: String,
    /// The role, budget or field that it is about.
    pub(crate) about: Option<(&'static str, String)>,
    pub(crate) origin: Origin,
}

/// What gave a reason. `head` and `clause` are places in the policy's own rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The fact that a built-in rule derived.
    BuiltIn(Row),
    /// A `block` or a `watch`.
    OwnRule {
        head: usize,
        clause: usize,
    },
    Require {
        head: usize,
        clause: usize,
        roles: Vec<String>,
        needed: usize,
    },
    RuleFailed,
    /// The payout states another value for this declared field of `refund.requested`.
    DeclaredField(usize),
}

/// Where a ticket stands, and what someone should do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TicketReport {
    pub(super) ticket: Id,
    pub(super) status: &'static str,
    pub(super) intents: smallvec::SmallVec<[&'static str; 2]>,
    pub(super) reasons: Vec<Reason>,
    pub(super) alerts: Vec<Alert>,
    pub(crate) money: Option<Money>,
}

/// A likely loss that breaks no rule, such as a chargeback on a refund that was paid.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Alert {
    #[serde(rename = "alert")]
    pub(super) name: &'static str,
    pub(super) message: String,
}

impl Alert {
    /// Its exact name, such as `disputed_after_refund`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// A sentence with its ids. The wording may change; match on [`Alert::name`].
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Outcome {
    #[inline]
    pub(super) fn of(records: Vec<Record>) -> Self {
        Self { records, filing: None, warning: Seldom::default() }
    }

    /// True only for the first delivery of a payout request that is allowed. Pay on nothing else.
    pub fn proceed(&self) -> bool {
        self.decision().is_some_and(|decision| decision.verdict == Verdict::Allow)
    }

    /// Whether the observation repeated an earlier one. It then changed nothing and has no records.
    pub fn is_redelivery(&self) -> bool {
        self.filing.is_none()
    }

    /// The decision or the violations, if there are any.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// The decision, if the observation was a payout request.
    pub fn decision(&self) -> Option<&Decision> {
        match self.records.first()? {
            Record::Decision(decision) => Some(decision),
            Record::Violation(_) => None,
        }
    }

    /// Sentences on why the observation may not do what its sender meant, such as an approval of an unknown version.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warning.iter().map(|warning| warning.message.as_str())
    }

    /// The violations that the observation showed.
    pub fn violations(&self) -> impl Iterator<Item = &Violation> {
        self.records.iter().filter_map(|record| match record {
            Record::Violation(violation) => Some(&**violation),
            Record::Decision(_) => None,
        })
    }
}

impl Record {
    pub(crate) fn ticket(&self) -> &str {
        match self {
            Self::Decision(decision) => decision.ticket(),
            Self::Violation(violation) => violation.ticket(),
        }
    }

    pub(crate) fn reasons(&self) -> &[Reason] {
        match self {
            Self::Decision(decision) => decision.reasons(),
            Self::Violation(violation) => std::slice::from_ref(violation.reason()),
        }
    }
}

impl Verdict {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Block => "block",
        }
    }
}

impl Decision {
    /// The id of the request.
    pub fn observation(&self) -> &str {
        &self.observation
    }

    /// The ticket's id.
    pub fn ticket(&self) -> &str {
        &self.ticket
    }

    /// The attempt's id.
    pub fn attempt(&self) -> &str {
        &self.attempt
    }

    /// Allow or block.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Every reason that applies. An allow has none.
    pub fn reasons(&self) -> &[Reason] {
        &self.reasons
    }

    /// What each `watch` rule that held would have said. They block nothing.
    pub fn watched(&self) -> &[Reason] {
        &self.watched
    }

    /// The names of the reasons, sorted and distinct.
    pub(crate) fn reason_names(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.reasons.iter().map(Reason::name).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

impl Violation {
    /// The id of the observation that showed it.
    pub fn observation(&self) -> &str {
        &self.observation
    }

    /// The ticket's id.
    pub fn ticket(&self) -> &str {
        &self.ticket
    }

    /// The rule that was broken.
    pub fn reason(&self) -> &Reason {
        &self.reason
    }
}

impl Reason {
    pub(super) fn new(invariant: &'static str, name: &'static str, message: String, origin: Origin) -> Self {
        Self { invariant, name, message, about: None, origin }
    }

    /// The invariant that it protects, such as `requires_approval`.
    pub fn invariant(&self) -> &str {
        self.invariant
    }

    /// Its exact name, such as `approval_expired`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// A sentence with its figures. The wording may change; match on [`Reason::name`].
    pub fn message(&self) -> &str {
        &self.message
    }

    /// For a `require` rule: the roles that can approve, and how many more reviewers must.
    pub fn approvals_needed(&self) -> Option<(&[String], usize)> {
        match &self.origin {
            Origin::Require { roles, needed, .. } => Some((roles, *needed)),
            _ => None,
        }
    }

    /// The roles of which an approval would help to lift it.
    pub(crate) fn roles_needed(&self) -> &[String] {
        match (self.approvals_needed(), &self.about) {
            (Some((roles, _)), _) => roles,
            (None, Some((_, role))) if self.awaits_approval() => std::slice::from_ref(role),
            _ => &[],
        }
    }

    /// The fact that it tells, if a built-in rule derived it.
    pub(crate) fn row(&self) -> Option<&Row> {
        if let Origin::BuiltIn(row) = &self.origin { Some(row) } else { None }
    }

    /// Whether an approval can lift it.
    pub(crate) fn awaits_approval(&self) -> bool {
        self.approvals_needed().is_some() || self.row().is_some_and(|row| row.relation.get().purpose.awaits_approval())
    }

    fn write<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry("invariant", self.invariant)?;
        map.serialize_entry("reason", self.name)?;
        self.about.iter().try_for_each(|(column, value)| map.serialize_entry(column, value))?;
        if let Some((roles, needed)) = self.approvals_needed() {
            map.serialize_entry("roles", roles)?;
            map.serialize_entry("needed", &needed)?;
        }
        map.serialize_entry("message", &self.message)
    }
}

impl TicketReport {
    /// The ticket's id.
    pub fn ticket(&self) -> &str {
        &self.ticket
    }

    /// Its status, such as `payable` or `awaiting_approval`.
    pub fn status(&self) -> &'static str {
        self.status
    }

    /// What someone should do next, such as `reconcile`, sorted.
    pub fn intents(&self) -> &[&'static str] {
        &self.intents
    }

    /// Likely losses that break no rule. They change no status.
    pub fn alerts(&self) -> &[Alert] {
        &self.alerts
    }

    /// Why a ticket is `blocked` or `awaiting_approval`.
    pub fn reasons(&self) -> &[Reason] {
        &self.reasons
    }
}

fn write_money<M: SerializeMap>(money: Option<Money>, map: &mut M) -> Result<(), M::Error> {
    let Some(money) = money else { return Ok(()) };
    map.serialize_entry("amount", &format_args!("{}", money.figure()))?;
    map.serialize_entry("currency", money.currency.code())
}

impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("type", "decision")?;
        map.serialize_entry("observation", self.observation())?;
        map.serialize_entry("ticket", self.ticket())?;
        map.serialize_entry("attempt", &self.attempt)?;
        map.serialize_entry("verdict", &self.verdict)?;
        map.serialize_entry("reasons", &self.reasons)?;
        if !self.watched.is_empty() {
            map.serialize_entry("watched", &self.watched)?;
        }
        write_money(self.money, &mut map)?;
        map.end()
    }
}

impl Serialize for Violation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("type", "violation")?;
        map.serialize_entry("observation", &self.observation)?;
        map.serialize_entry("ticket", &self.ticket)?;
        self.attempt.iter().try_for_each(|attempt| map.serialize_entry("attempt", attempt))?;
        self.reason.write(&mut map)?;
        write_money(self.money, &mut map)?;
        map.end()
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.write(&mut map)?;
        map.end()
    }
}

impl Serialize for TicketReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("type", "ticket")?;
        map.serialize_entry("ticket", self.ticket())?;
        map.serialize_entry("status", self.status)?;
        map.serialize_entry("intents", self.intents())?;
        if !self.reasons.is_empty() {
            map.serialize_entry("reasons", &self.reasons)?;
        }
        if !self.alerts.is_empty() {
            map.serialize_entry("alerts", &self.alerts)?;
        }
        map.end()
    }
}
