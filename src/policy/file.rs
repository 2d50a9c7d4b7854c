//! Reads and checks a policy's RON.

use std::fmt;

use ron::extensions::Extensions;
use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::{Budget, Cap, Claim, Counts, Limit, Per, Policy, Tier};
use crate::model::text::folded;
use crate::model::{Amount, Currency, Money, Span};
use crate::{Error, limits};

#[derive(serde::Deserialize)]
#[serde(rename = "Policy", deny_unknown_fields)]
struct PolicyFile {
    name: Name,
    currencies: Vec<Currency>,
    #[serde(default)]
    approvals: Vec<Tier>,
    approval_ttl: Option<Span>,
    refund_window: Option<Span>,
    reconcile_after: Option<Span>,
    #[serde(default)]
    require_proposal: bool,
    #[serde(default)]
    require_order: bool,
    #[serde(default)]
    require_original_method: bool,
    #[serde(default)]
    require_gate: bool,
    fraud_blocks: Option<bool>,
    #[serde(default)]
    budgets: Vec<BudgetFile>,
    #[serde(default)]
    claims: Vec<ClaimFile>,
    #[serde(default)]
    rules: Vec<Name>,
}

#[derive(serde::Deserialize)]
#[serde(rename = "Tier", deny_unknown_fields)]
struct TierFile {
    currency: Currency,
    over: Amount,
    roles: Vec<Name>,
}

#[derive(serde::Deserialize)]
#[serde(rename = "Budget", deny_unknown_fields)]
struct BudgetFile {
    name: Name,
    per: Per,
    window: Span,
    limit: Limit,
    #[serde(default)]
    counts: Counts,
}

#[derive(serde::Deserialize)]
#[serde(rename = "Claim", deny_unknown_fields)]
struct ClaimFile {
    name: Name,
    per: Per,
    window: Span,
    limit: Limit,
    unless_approved_by: Option<Name>,
}

#[derive(serde::Deserialize)]
#[serde(rename = "Limit")]
enum LimitFile {
    Amount(Amount, Currency),
    Count(u32),
}

struct Name(String);

/// The policy without its own rules, and the names of their files.
pub(super) fn read(text: &str) -> Result<(Policy, Vec<String>), Error> {
    let fault = |cause: String| Error::Policy { line: None, cause };
    if text.len() > limits::POLICY_BYTES {
        return Err(fault(format!("the policy is longer than the limit of {} bytes", limits::POLICY_BYTES)));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
    let file: PolicyFile = options.from_str(text).map_err(|error| {
        let ron::error::Position { line, col } = error.span.end;
        let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let near: String = written.chars().skip(col.saturating_sub(30)).take(55).collect();
        Error::Policy { line: Some(line), cause: format!("{}, at column {col}, near `{}`", error.code, near.trim()) }
    })?;
    let budget = |BudgetFile { name, per, window, limit, counts }| Budget {
        cap: Cap { name: name.0, per, window, limit },
        counts,
    };
    let claim = |ClaimFile { name, per, window, limit, unless_approved_by }| Claim {
        cap: Cap { name: name.0, per, window, limit },
        unless_approved_by: unless_approved_by.map(|role| folded(&role.0)),
    };
    let policy = Policy {
        name: file.name.0,
        text: text.to_owned(),
        currencies: file.currencies,
        tiers: file.approvals,
        approval_ttl: file.approval_ttl,
        refund_window: file.refund_window,
        reconcile_after: file.reconcile_after.unwrap_or(Span::seconds(24 * 3600)),
        require_proposal: file.require_proposal,
        require_order: file.require_order,
        require_original_method: file.require_original_method,
        require_gate: file.require_gate,
        fraud_blocks: file.fraud_blocks.unwrap_or(true),
        budgets: file.budgets.into_iter().map(budget).collect(),
        claims: file.claims.into_iter().map(claim).collect(),
        rules: None,
        vocabulary: Default::default(),
    };
    check_as_a_whole(&policy).map_err(fault)?;
    Ok((policy, file.rules.into_iter().map(|name| name.0).collect()))
}

fn check_as_a_whole(policy: &Policy) -> Result<(), String> {
    let has_tier = |currency: &&Currency| policy.tiers.iter().any(|tier| tier.currency == **currency);
    if let Some(bare) = policy.currencies.iter().find(|currency| !has_tier(currency))
        && !policy.tiers.is_empty()
    {
        return Err(format!(
            "field `approvals`: {bare} has no tier, so any amount in it would need no approval; \
             add a tier, with `roles: []` if that is meant"
        ));
    }
    if let Some(tier) = first_repeat(policy.tiers.iter().map(|tier| tier.over.of(tier.currency))) {
        return Err(format!("field `approvals`: two tiers start over {tier}; keep one"));
    }
    if let Some(name) = first_repeat(policy.budgets.iter().map(|budget| &budget.cap.name)) {
        return Err(format!("field `budgets`: two are named {name:?}; give each its own name"));
    }
    if let Some(name) = first_repeat(policy.claims.iter().map(|claim| &claim.cap.name)) {
        return Err(format!("field `claims`: two are named {name:?}; give each its own name"));
    }
    Ok(())
}

fn first_repeat<T: Copy + Eq + std::hash::Hash>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = std::collections::HashSet::new();
    items.find(|item| !seen.insert(*item))
}

impl<'de> Deserialize<'de> for Tier {
    fn deserialize<D: Deserializer<'de>>(ron: D) -> Result<Self, D::Error> {
        let TierFile { currency, over, roles } = TierFile::deserialize(ron)?;
        Money::new(over, currency).map_err(de::Error::custom)?;
        let roles: Vec<_> = roles.iter().map(|role| folded(&role.0)).collect();
        if let Some(role) = first_repeat(roles.iter()) {
            return Err(de::Error::custom(format!(
                "the role {role:?} is listed twice, but one approval would meet both; use two roles"
            )));
        }
        Ok(Self { currency, over, roles })
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(ron: D) -> Result<Self, D::Error> {
        match LimitFile::deserialize(ron)? {
            LimitFile::Amount(amount, currency) => {
                Money::new(amount, currency).map(Self::Amount).map_err(de::Error::custom)
            }
            LimitFile::Count(count) => Ok(Self::Count(count)),
        }
    }
}

/// A string, or an integer read as its digits. A float is refused, since RON has already rounded it.
struct Written<T>(&'static str, fn(&str) -> Result<T, String>);

impl<T> Visitor<'_> for Written<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} in quotes", self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.1(text).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! written {
    ($($type:ty: $what:literal, $parse:expr;)*) => {$(
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(ron: D) -> Result<Self, D::Error> {
                ron.deserialize_any(Written($what, $parse))
            }
        }
    )*};
}

written! {
    Amount: "an amount", Amount::parse;
    Currency: "a currency code", Currency::parse;
    Span: "a duration", Span::parse;
    Name: "a name", |name| match name.trim() {
        "" => Err("a name cannot be blank".to_owned()),
        name if name.len() > limits::ID_BYTES => Err(format!("a name is longer than the limit of {} bytes", limits::ID_BYTES)),
        name => Ok(Name(name.to_owned())),
    };
}
