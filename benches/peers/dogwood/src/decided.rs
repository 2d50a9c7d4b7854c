//! What either engine made of one request.

use std::time::Duration;

#[derive(Debug)]
pub struct Decided {
    /// The request's place in the log.
    pub place: usize,
    pub grounds: Grounds,
    pub took: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grounds {
    pub allowed: bool,
    pub unapproved: bool,
    pub over_budget: bool,
}
