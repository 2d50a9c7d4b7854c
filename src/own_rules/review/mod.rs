//! What can be told of the rules without running them: their meaning in words, their faults and what they depend on.

mod contradictions;
mod cost;
mod currencies;
mod fields;
pub(crate) mod influence;
mod slips;
mod warnings;
mod wording;

pub(crate) use fields::FieldUse;
pub(super) use wording::condition_in_words;
