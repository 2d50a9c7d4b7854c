//! Every limit of the gate, in one place. `docs/gate-operations.md` lists them for users.

use std::time::Duration;

use crate::model::Span;

/// Bytes in a request's body.
pub(super) const BODY_BYTES: usize = 1 << 20;
/// A body that is too long is read and dropped up to here: many clients hear no answer until they have sent it all.
pub(super) const DRAINED_BYTES: usize = 32 << 20;
/// Bytes in a request's line and headers.
pub(super) const HEADER_BYTES: usize = 64 << 10;
/// Open connections. It is well under the usual limit of 1,024 open files.
pub(super) const CONNECTIONS: usize = 512;
/// Requests that wait for the writer.
pub(super) const QUEUE: usize = 1024;
/// Requests in one commit.
pub(super) const BATCH: usize = 256;
/// Observations in one request to the route for batches.
pub(super) const BATCH_ITEMS: usize = 1000;
/// Observations that an import commits together, at most.
pub(super) const IMPORT_ROWS: usize = 4096;
/// Reads of the whole log, or of every ticket, at one time.
pub(super) const LONG_READS: usize = 2;
/// Rows read from the store at one time.
pub(super) const PAGE_ROWS: u64 = 512;
/// A page of rows ends with the row that brings it to this many bytes.
pub(super) const PAGE_BYTES: usize = 1 << 20;
/// Unprocessed webhook items in one answer.
pub(super) const LISTED_ITEMS: u64 = 100;
/// Tickets that one of Studio's lists may sift between two commits.
pub(super) const TICKETS_PER_PASS: u32 = 16_384;
/// Unsettled tickets that a busy gate judges again each second.
pub(super) const SWEEP: usize = 512;
/// Studio's reads of the store at one time.
pub(super) const PAGE_READS: usize = 4;
/// Rows from all over the log in one statement.
pub(super) const SCATTERED_ROWS: usize = 64;
/// Bytes of the log that one page or proof may hold.
pub(super) const READ_BYTES: usize = 32 << 20;
/// The longest log of which `GET /report` makes a page.
pub(super) const REPORT_ROWS: u64 = 20_000;
/// How long a sign-in lasts.
pub(super) const SESSION: Span = Span::seconds(12 * 3600);
/// It is high because many people can sign in through one proxy's token.
pub(super) const SESSIONS_PER_TOKEN: usize = 200;
/// Tickets that a listing may look at between two commits.
pub(super) const TICKETS_PER_TURN: usize = 256;

/// For a request's headers, and so for an idle connection too.
pub(super) const HEADER_WAIT: Duration = Duration::from_secs(30);
/// For a request's body.
pub(super) const BODY_WAIT: Duration = Duration::from_secs(10);
/// For the store's lock, and for a connection to the store.
pub(super) const STORE_WAIT: Duration = Duration::from_secs(5);
/// For PostgreSQL's answer to a statement, which may have waited for the lock.
pub(super) const STATEMENT_WAIT: Duration = Duration::from_secs(7);
/// For PostgreSQL's answer to a read of the head, which waits for no writer.
pub(super) const HEAD_WAIT: Duration = Duration::from_secs(3);
/// For PostgreSQL to write its tables anew after an erasure.
pub(super) const PURGE_WAIT: Duration = Duration::from_secs(3600);
/// A gate that holds the lock, and has left PostgreSQL waiting for this long, is taken to be frozen.
pub(super) const FROZEN_AFTER: Duration = Duration::from_secs(4);
/// The time that a connection has to show a token or a signature, when another needs its place.
pub(super) const ANONYMOUS_GRACE: Duration = Duration::from_millis(500);
/// For the writer's answer, a turn at a long read, or a client that has stopped reading.
pub(super) const ANSWER_WAIT: Duration = Duration::from_secs(15);
/// A connection takes no new request after this long, and is cut after twice as long.
pub(super) const CONNECTION_AGE: Duration = Duration::from_secs(600);
/// An import commits once it has held the lock for this long, as slow rules would keep the gates waiting.
pub(super) const IMPORT_TURN: Duration = Duration::from_millis(100);
/// Between two transactions of a long job. A gate that waits for SQLite's lock tries several times within it.
pub(super) const BETWEEN_TURNS: Duration = Duration::from_millis(1);
/// How often an idle gate looks at the store.
pub(super) const IDLE_LOOK: Duration = Duration::from_secs(1);

/// How far the gate's clock may jump, or differ from the database's.
pub(super) const CLOCK_ERROR: Span = Span::seconds(30);
/// How far the log may be ahead of the gate's clock. Two sound gates can be wrong in opposite ways.
pub(super) const STORE_LEAD: Span = Span::seconds(60);
/// A gate that starts this long after the last write to a SQLite store asks whether its clock is right.
pub(super) const LONG_PAUSE: Span = Span::seconds(30 * 86_400);
