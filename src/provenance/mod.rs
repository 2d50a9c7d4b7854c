//! Traces a verdict to its source observations.
