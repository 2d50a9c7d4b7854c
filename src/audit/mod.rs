//! Audits a recorded agent run against a contract.
