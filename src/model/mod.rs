//! Observations, money and time: parsed once at the edge, and typed from there on.

mod draft;
mod kind;
mod money;
mod native;
mod observation;
pub(crate) mod text;
mod time;

pub(crate) use draft::{Draft, Scalar};
pub(crate) use kind::{Field, Kind, Word};
pub(crate) use money::{Amount, Currency, Money};
pub use observation::Observation;
pub(crate) use text::Text;
pub(crate) use time::{Span, Time};
