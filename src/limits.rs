//! Every limit on input, in one place. `docs/input.md` lists them for users.

/// Bytes in one line or record.
pub(crate) const RECORD_BYTES: usize = 16 << 20;
/// Levels of arrays and objects in one record.
pub(crate) const NESTING: usize = 64;
/// Bytes in an id, a name or a label.
pub(crate) const ID_BYTES: usize = 1024;
/// Bytes in a policy or a mapping.
pub(crate) const POLICY_BYTES: usize = 1 << 20;
/// Amounts stay below this many whole units.
pub(crate) const AMOUNT_UNITS: i64 = 100_000_000_000_000;
/// Days in a policy's duration.
pub(crate) const DURATION_DAYS: i64 = 36_500;
/// Versions, requesters, proposals and approvals on one ticket, each.
pub(crate) const FACTS_PER_TICKET: usize = 1024;
/// Observations in one log. Each names a few things at most, so every table's index fits 32 bits.
pub(crate) const OBSERVATIONS: usize = 1_000_000_000;
/// Observations from one record, or from one line that is not an array.
pub(crate) const OBSERVATIONS_PER_RECORD: usize = 100_000;
/// Bytes of a provider's log that are held in memory to turn it round, without `--sort`.
pub(crate) const TURNED_BYTES: usize = 64 << 20;
/// Cells in one row of a table.
pub(crate) const COLUMNS: usize = 16_384;
/// Keys of one record that nothing reads, and that are checked for spelling.
pub(crate) const STRAY_KEYS: usize = 256;
/// Bytes of one observation's undeclared fields, names included, that are kept for the rules of a later policy.
pub(crate) const UNDECLARED_BYTES: usize = 4096;
/// Bytes in all of a policy's rule files together.
pub(crate) const RULE_BYTES: usize = 1 << 20;
/// Rule files in a policy.
pub(crate) const RULE_FILES: usize = 256;
/// Bytes in a name in a rule file.
pub(crate) const RULE_NAME_BYTES: usize = 128;
/// Levels of braces and brackets in a clause.
pub(crate) const RULE_NESTING: usize = 32;
/// Conditions in a clause, operators in a condition, fields in an atom or an event, and roles in a head, each.
pub(crate) const RULE_PARTS: usize = 128;
/// Variables in a clause. A set of them is one 128-bit number.
pub(crate) const RULE_VARIABLES: usize = 128;
/// Conditions along one chain of helpers that call each other. It bounds the interpreter's stack.
pub(crate) const RULE_DEPTH: usize = 400;
/// Clauses that have a body or a reason, declared events, helpers and indexes in a policy, each.
pub(crate) const RULE_ITEMS: usize = 2048;
/// Bytes of clauses that are planned. A helper is planned once for each set of arguments that it is given.
pub(crate) const RULE_PLAN_BYTES: usize = 4 << 20;
/// Different names of rules that one process loads. They are never freed.
pub(crate) const RULE_NAMES: usize = 65_536;
/// Rows that own rules visit, with clauses that they start, in one judgement.
pub(crate) const RULE_WORK: u64 = 20_000_000;
/// The work that each further rule may do once a judgement has passed that limit, so that its reason is still given.
pub(crate) const RULE_SPARE_WORK: u64 = 10_000;
/// Values of 16 bytes that own rules hold in one judgement.
pub(crate) const RULE_HELD_VALUES: usize = 8_000_000;
/// Steps in the proof of one clause, besides the rows that its breadth allows.
pub(crate) const RULE_PROOF_STEPS: usize = 5000;
/// Levels of helpers and braces in a proof.
pub(crate) const RULE_PROOF_DEPTH: usize = 48;
