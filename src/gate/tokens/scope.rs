//! What a token may state and read.

use serde::{Deserialize, Serialize};

use crate::model::text::{folded, nearest, quoted};
use crate::model::{Field, Kind};
use crate::{Observation, limits};

/// The fields that say who is acting.
const IDENTITY: [Field; 4] = [Field::Requester, Field::Agent, Field::Reviewer, Field::Role];

/// Each can free money, so the token of whoever asks for refunds must not state it.
const NOT_FOR_AGENTS: [Kind; 7] = [
    Kind::OrderLinked,
    Kind::OrderReassigned,
    Kind::OrderRefunded,
    Kind::CaptureObserved,
    Kind::TicketReopened,
    Kind::ApprovalReduced,
    Kind::PayoutsResumed,
];

/// Stored as JSON. An unknown field could be a limit that this release would not enforce.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scope {
    pub(crate) kinds: Vec<String>,
    pub(crate) requester: Option<String>,
    pub(crate) agent: Option<String>,
    pub(crate) reviewer: Option<String>,
    pub(crate) role: Option<String>,
    /// Whether it may read the log, and what is drawn from the whole of it.
    pub(crate) read: bool,
    /// Whether it acts only on tickets that it began, and reports only on attempts that were allowed.
    #[serde(default)]
    pub(crate) own_tickets: bool,
}

impl Scope {
    /// The scope with its names as the rules compare them, if it is a safe one to grant.
    pub(crate) fn checked(self) -> Result<Self, String> {
        let mut kinds = self.kinds.iter().map(|name| grantable(name)).collect::<Result<Vec<_>, _>>()?;
        kinds.sort();
        kinds.dedup();
        if kinds.is_empty() && !self.read {
            return Err("a token needs --kinds, --read or both".to_owned());
        }
        let agent = self.agent.or(self.requester.clone().filter(|_| kinds.contains(&Kind::RefundProposed)));
        let [requester, agent, reviewer, role] =
            [self.requester, agent, self.reviewer, self.role].map(|name| name.as_deref().map(folded));
        let names = kinds.iter().map(|kind| kind.name().to_owned()).collect();
        let scope = Self { kinds: names, requester, agent, reviewer, role, ..self };
        let needs = |field| kinds.iter().find(|kind| names_the_caller(**kind, field));
        if needs(Field::Reviewer).is_some() && needs(Field::Requester).or(needs(Field::Agent)).is_some() {
            return Err("one token cannot both ask for refunds and review them; make two".to_owned());
        }
        for field in IDENTITY {
            let flag = field.name();
            match (needs(field), scope.fixed(field)) {
                (Some(kind), None) => return Err(format!("{} needs --{flag}, the only one it may state", kind.name())),
                (None, Some(_)) => return Err(format!("--{flag} has no effect, as none of the --kinds has a {flag}")),
                (_, Some(name)) if name.is_empty() || name.len() > limits::ID_BYTES => {
                    return Err(format!("--{flag} must have from 1 to {} bytes", limits::ID_BYTES));
                }
                _ => {}
            }
        }
        scope.check_kinds_suit_an_agent(&kinds)?;
        Ok(scope)
    }

    fn check_kinds_suit_an_agent(&self, kinds: &[Kind]) -> Result<(), String> {
        if self.own_tickets && kinds.is_empty() {
            return Err("--own-tickets has no effect without --kinds".to_owned());
        }
        for kind in kinds {
            let name = kind.name();
            if (self.own_tickets || self.asks_as().is_some()) && NOT_FOR_AGENTS.contains(kind) {
                return Err(format!(
                    "{name} can free money, so an agent's token must not state it; make another token"
                ));
            }
            if self.own_tickets && kind.slot(Field::Ticket).is_none() && *kind != Kind::PayoutsFrozen {
                return Err(format!("{name} is not about a ticket, so --own-tickets rules it out; make another token"));
            }
        }
        Ok(())
    }

    /// The name under which it asks for refunds or proposes them. A token that has one is an agent's.
    pub(crate) fn asks_as(&self) -> Option<&str> {
        self.requester.as_deref().or(self.agent.as_deref())
    }

    /// Looks at the observation as the rules will, so no spelling of a key or a name gets past.
    pub(in crate::gate) fn permits(&self, observation: &Observation) -> Result<(), String> {
        let kind = observation.kind().name();
        if !self.kinds.iter().any(|granted| granted == kind) {
            return Err(format!("may not state {kind}"));
        }
        let mut identity = IDENTITY.into_iter().filter(|field| names_the_caller(observation.kind(), *field));
        identity.try_for_each(|field| match (observation.text(field), self.fixed(field)) {
            (Some(stated), fixed) if fixed != Some(stated) => {
                let fixed = quoted(fixed.unwrap_or_default());
                Err(format!("may state only the {} {fixed}, not {}", field.name(), quoted(stated)))
            }
            _ => Ok(()),
        })
    }

    /// Each identity field that the token fixes, with its value.
    pub(crate) fn identity(&self) -> impl Iterator<Item = (&'static str, &str)> {
        IDENTITY.into_iter().filter_map(|field| Some((field.name(), self.fixed(field)?)))
    }

    fn fixed(&self, field: Field) -> Option<&str> {
        match field {
            Field::Requester => self.requester.as_deref(),
            Field::Agent => self.agent.as_deref(),
            Field::Reviewer => self.reviewer.as_deref(),
            Field::Role => self.role.as_deref(),
            _ => None,
        }
    }
}

/// The `requester` of a freeze says whose payouts it stops, and not who is acting.
fn names_the_caller(kind: Kind, field: Field) -> bool {
    kind.slot(field).is_some() && !matches!(kind, Kind::PayoutsFrozen | Kind::PayoutsResumed)
}

fn grantable(name: &str) -> Result<Kind, String> {
    match Kind::from_name(name) {
        Some(Kind::PolicyChanged) => Err("only the gate writes policy.changed".to_owned()),
        Some(kind) => Ok(kind),
        None => {
            let nearest = nearest(name, Kind::ALL.iter().map(|kind| kind.name())).unwrap_or_default();
            Err(format!("the kind {} is unknown; the nearest known kind is {nearest:?}", quoted(name)))
        }
    }
}
