//! What a token may state and read.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::composition::Caller;
use crate::model::text::{folded, nearest, quoted};
use crate::model::{Field, Kind, Vocabulary};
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
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scope {
    pub(crate) kinds: Vec<String>,
    pub(crate) requester: Option<String>,
    pub(crate) agent: Option<String>,
    pub(crate) reviewer: Option<String>,
    pub(crate) role: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) further_roles: Vec<String>,
    /// For a chat bot or a proxy, in place of the three above: each reviewer that it may state, with their roles.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) acts_for: BTreeMap<String, Vec<String>>,
    /// Whether it may read the log, and what is drawn from the whole of it.
    pub(crate) read: bool,
    /// Whether it acts only on tickets that it began, and reports only on attempts that were allowed.
    #[serde(default)]
    pub(crate) own_tickets: bool,
    /// If there is a list, the only keys that its payloads may have beside the built-in fields.
    /// It covers undeclared keys too, because a later policy could declare them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fields: Option<Vec<String>>,
}

impl Scope {
    /// `acts_for` has `NAME=ROLE`, or `NAME` for someone who has all of `roles`.
    pub(crate) fn with_roles(self, roles: &[String], acts_for: &[String]) -> Result<Self, String> {
        let mut roles: Vec<_> = roles.iter().map(|role| folded(role)).collect();
        if acts_for.is_empty() {
            let role = (!roles.is_empty()).then(|| roles.remove(0));
            return Ok(Self { role, further_roles: roles, ..self });
        }
        if self.reviewer.is_some() {
            return Err("give --reviewer for one person, or --acts-for for several, but not both".to_owned());
        }
        let mut people: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for written in acts_for {
            let (name, own) =
                written.split_once('=').map_or((&**written, roles.clone()), |(name, it)| (name, vec![folded(it)]));
            people.entry(folded(name)).or_default().extend(own);
        }
        Ok(Self { acts_for: people, ..self })
    }

    /// The scope of one of the reviewers that it acts for. A token that is one reviewer's needs no name.
    pub(in crate::gate) fn acting_for(&self, reviewer: Option<&str>) -> Result<Self, String> {
        match reviewer.map(folded) {
            name if self.reviewer.is_some() && (name.is_none() || name == self.reviewer) => Ok(self.clone()),
            None => {
                Err("acts for several reviewers, so state which with --reviewer, or `reviewer` in the body".to_owned())
            }
            Some(name) => {
                let roles = self.acts_for.get(&name).ok_or_else(|| format!("may not act for {}", quoted(&name)))?;
                Self { reviewer: Some(name), acts_for: BTreeMap::new(), ..self.clone() }.with_roles(roles, &[])
            }
        }
    }

    /// Its own, or those of everyone for whom it acts.
    pub(crate) fn all_roles(&self) -> Vec<String> {
        let roles = self.role.iter().chain(&self.further_roles).chain(self.acts_for.values().flatten());
        roles.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The scope with its names as the rules compare them, if it is a safe one to grant.
    pub(crate) fn checked(self) -> Result<Self, String> {
        if self.acts_for.is_empty() {
            return self.checked_for_one();
        }
        let mut each = self.acts_for.keys().map(|name| self.acting_for(Some(name))?.checked_for_one());
        let one = each.try_fold(Self::default(), |_, one| one)?;
        Ok(Self { reviewer: None, role: None, further_roles: Vec::new(), acts_for: self.acts_for, ..one })
    }

    fn checked_for_one(self) -> Result<Self, String> {
        if self.further_roles.iter().any(|role| role.is_empty() || role.len() > limits::ID_BYTES) {
            return Err(format!("--role must have from 1 to {} bytes", limits::ID_BYTES));
        }
        let mut granted = self.kinds.iter().map(|name| grantable(name)).collect::<Result<Vec<_>, _>>()?;
        granted.sort();
        granted.dedup();
        let (kinds, names): (Vec<_>, Vec<_>) = granted.into_iter().unzip();
        if kinds.is_empty() && !self.read {
            return Err("a token needs --kinds, --read or both".to_owned());
        }
        if kinds.is_empty() && self.fields.is_some() {
            return Err("--fields has no effect without --kinds".to_owned());
        }
        let fields = self.fields.as_deref().map(field_names).transpose()?;
        let agent = self.agent.or(self.requester.clone().filter(|_| kinds.contains(&Kind::RefundProposed)));
        let [requester, agent, reviewer, role] =
            [self.requester, agent, self.reviewer, self.role].map(|name| name.as_deref().map(folded));
        let scope = Self { kinds: names, requester, agent, reviewer, role, fields, ..self };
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
        for kind in kinds.iter().filter(|kind| **kind != Kind::Declared) {
            let name = kind.name();
            if (self.own_tickets || self.asks_as().is_some()) && NOT_FOR_AGENTS.contains(kind) {
                return Err(format!(
                    "{name} can free money, so an agent's token must not state it; make another token"
                ));
            }
            if self.own_tickets && !kind.has(Field::Ticket) && *kind != Kind::PayoutsFrozen {
                return Err(format!("{name} is not about a ticket, so --own-tickets rules it out; make another token"));
            }
        }
        Ok(())
    }

    /// The name under which it asks for refunds or proposes them. A token that has one is an agent's.
    pub(crate) fn asks_as(&self) -> Option<&str> {
        self.requester.as_deref().or(self.agent.as_deref())
    }

    pub(crate) fn caller<'s>(&'s self, name: &'s str) -> Caller<'s> {
        Caller { name, kinds: &self.kinds, fields: self.fields.as_deref(), own_tickets: self.own_tickets }
    }

    pub(crate) fn has_kind(&self, kind: &str) -> bool {
        self.kinds.iter().any(|granted| granted == kind)
    }

    /// Those of its kinds that are not built in.
    pub(crate) fn declared_kinds(&self) -> impl Iterator<Item = &str> {
        self.kinds.iter().map(String::as_str).filter(|name| Kind::from_name(name).is_none())
    }

    /// Looks at the observation as the rules will, so no spelling of a key or a name gets past.
    /// The ledger checks a kind that is not built in, as that takes the policy in force.
    pub(in crate::gate) fn permits(&self, observation: &Observation) -> Result<(), String> {
        let kind = observation.kind();
        if !self.has_kind(observation.kind_name()) {
            return if kind == Kind::Declared { Ok(()) } else { Err(format!("may not state {}", kind.name())) };
        }
        let is_built_in = |key: &str| kind.fields().iter().any(|field| field.name() == key);
        if let Some(fields) = &self.fields
            && let Some(key) =
                observation.extra_names().find(|key| !is_built_in(key) && !fields.iter().any(|it| it == key))
        {
            return Err(format!("may not state the field {}, which is not among its --fields", quoted(key)));
        }
        if let Some(reviewer) = observation.text(Field::Reviewer).filter(|_| !self.acts_for.is_empty()) {
            return self.acting_for(Some(reviewer))?.permits(observation);
        }
        let mut identity = IDENTITY.into_iter().filter(|field| names_the_caller(observation.kind(), *field));
        identity.try_for_each(|field| match (observation.text(field), self.fixed(field)) {
            (Some(stated), _) if field == Field::Role && self.further_roles.iter().any(|role| role == stated) => Ok(()),
            (Some(stated), fixed) if fixed != Some(stated) => {
                let further = self.further_roles.iter().map(String::as_str).filter(|_| field == Field::Role);
                let fixed =
                    [fixed.unwrap_or_default()].into_iter().chain(further).map(quoted).collect::<Vec<_>>().join(" or ");
                Err(format!("may state only the {} {fixed}, not {}", field.name(), quoted(stated)))
            }
            _ => Ok(()),
        })
    }

    /// Each identity field that the token fixes, with its value.
    pub(crate) fn identity(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let fixed = IDENTITY.into_iter().filter_map(|field| Some((field.name(), self.fixed(field)?)));
        fixed.chain(self.further_roles.iter().map(|role| (Field::Role.name(), role.as_str())))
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
    kind.has(field) && !matches!(kind, Kind::PayoutsFrozen | Kind::PayoutsResumed)
}

/// Whether a policy declares a kind that is not built in is for the caller to check.
fn grantable(name: &str) -> Result<(Kind, String), String> {
    let written = name.trim().to_ascii_lowercase();
    match Vocabulary::BUILT_IN.kind(name) {
        Ok(Kind::PolicyChanged) => Err("only the gate writes policy.changed".to_owned()),
        Ok(kind) => Ok((kind, written)),
        Err(_) if written.contains('.') && written.split('.').all(is_name) => Ok((Kind::Declared, written)),
        Err(_) => Err(unknown_kind(name, Kind::ALL.iter().map(|kind| kind.name()))),
    }
}

pub(crate) fn unknown_kind<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> String {
    let nearest = nearest(name, known).unwrap_or_default();
    format!("the kind {} is unknown; the nearest known kind is {nearest:?}", quoted(name))
}

/// An empty name stands for none.
fn field_names(written: &[String]) -> Result<Vec<String>, String> {
    let names = written.iter().map(|name| name.trim().to_ascii_lowercase()).filter(|name| !name.is_empty());
    let names: BTreeSet<_> = names.collect();
    match names.iter().find(|name| !is_name(name)) {
        Some(name) => Err(format!("--fields: {} is not a field's name, such as `category`", quoted(name))),
        None => Ok(names.into_iter().collect()),
    }
}

fn is_name(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_plain && (1..=limits::RULE_NAME_BYTES).contains(&text.len())
}
