//! A Datalog rule engine that guards refunds and payouts made by AI agents and people.
//!
//! Give an [`Engine`] each [`Observation`] as it becomes known. Ask before paying, with a
//! `payout.requested`, and pay only if [`Outcome::proceed`] is true.
//!
//! ```
//! use countersign::{Engine, Observation, Policy};
//!
//! let mut engine = Engine::new(Policy::default());
//! let mut observe = |line| engine.observe(&Observation::from_json(line)?);
//!
//! let _ = observe(r#"{"id": "o1", "kind": "refund.requested", "payload":
//!     {"ticket": "T-1", "requester": "agent", "order": "A-7", "amount": "250.00", "currency": "USD"}}"#)?;
//! let outcome = observe(r#"{"id": "o2", "kind": "payout.requested", "payload": {"ticket": "T-1", "attempt": "a1"}}"#)?;
//!
//! assert!(!outcome.proceed());
//! let reasons = outcome.decision().map(|decision| decision.reasons()).unwrap_or_default();
//! assert_eq!(reasons[0].name(), "approval_missing");
//! # Ok::<(), countersign::Error>(())
//! ```

#![deny(unsafe_code)]
#![warn(missing_docs)]

mod audit;
mod bundle;
#[doc(hidden)]
pub mod cli;
#[cfg_attr(not(feature = "gate"), allow(dead_code, unused_imports, reason = "only the gate has tokens"))]
mod composition;
mod engine;
mod error;
mod failure;
mod finance;
#[cfg(feature = "gate")]
mod gate;
#[cfg(feature = "gate")]
mod http_client;
mod input;
mod limits;
mod mapping;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod ontology;
mod own_rules;
mod policy;
mod provenance;
mod render;
mod replay;
mod runs;
mod search;
mod studio;
mod tools;
mod verify;

pub use engine::{Alert, Decision, Engine, Outcome, Reason, Record, Summary, TicketReport, Verdict, Violation};
pub use error::Error;
pub use model::Observation;
pub use policy::Policy;
