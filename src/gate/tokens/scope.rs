//! What a token may state and read.

use serde::{Deserialize, Serialize};

use crate::model::text::{folded, nearest, quoted};
use crate::model::{Field, Kind};
use crate::{Observation, limits};

/// The fields that say who is acting.
const IDENTITY: [Field; 4] = [Field::Requester, Field::Agent, Field::Reviewer, Field::Role];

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
        let scope = Self { kinds: names, requester, agent, reviewer, role, read: self.read };
        let needs = |field| kinds.iter().find(|kind| kind.slot(field).is_some());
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
        Ok(scope)
    }

    /// Looks at the observation as the rules will, so no spelling of a key or a name gets past.
    pub(in crate::gate) fn permits(&self, observation: &Observation) -> Result<(), String> {
        let kind = observation.kind().name();
        if !self.kinds.iter().any(|granted| granted == kind) {
            return Err(format!("may not state {kind}"));
        }
        IDENTITY.into_iter().try_for_each(|field| match (observation.text(field), self.fixed(field)) {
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
