//! Observations, money and time: parsed once at the edge, and typed from there on.

mod currencies;
mod draft;
mod extras;
mod hashed_id;
pub(crate) mod json;
mod keys;
mod kind;
mod marks;
mod members;
mod money;
mod native;
mod observation;
mod packed;
mod paged_vec;
mod plain;
mod scalar;
mod spelling;
pub(crate) mod text;
mod time;
mod timestamp;
mod vocabulary;
mod window_sums;

pub(crate) use draft::Draft;
pub(crate) use extras::{ExtraField, Form};
pub(crate) use hashed_id::{HashedId, keyed_hasher};
pub(crate) use kind::{Field, Kind, Word};
#[cfg(feature = "gate")]
pub(crate) use marks::{ERASED_PREFIX, ERASURE_ACTOR, HISTORY_ACTOR};
pub(crate) use members::Members;
pub(crate) use money::{Amount, Currency, Money};
pub use observation::Observation;
pub(crate) use paged_vec::PagedVec;
pub(crate) use scalar::Scalar;
pub(crate) use spelling::{Misspelling, Speller};
pub(crate) use text::Text;
pub(crate) use time::{Span, Time};
pub(crate) use timestamp::{Clock, TimeUnit};
pub(crate) use vocabulary::{DeclaredField, DeclaredKind, Vocabulary};
pub(crate) use window_sums::{Entries, WindowSum, WindowSums};
