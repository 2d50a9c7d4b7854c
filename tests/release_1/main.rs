//! What release 1 (commit 9b8492e) offered still works. Additions pass; a removal, a rename or a new type fails.
//!
//! The lists in `frozen/` were taken from release 1's binary, run on the files in `inputs/`. Neither folder is
//! ever edited to make a test pass. With `RELEASE_1_BINARY` set to that binary, the tests run it in place of
//! today's, and write any list that does not exist yet.

mod fields;
mod flags;
#[cfg(feature = "gate")]
mod gate;
mod harness;
mod library;
mod outputs;
mod stored;
