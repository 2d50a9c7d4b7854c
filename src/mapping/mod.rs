//! Turns records of other systems into observations.
