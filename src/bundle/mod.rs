//! Audit bundles: writing them, and checking them.
