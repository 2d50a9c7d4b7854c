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
