//! The commands that run the gate.

mod erase;
mod freeze;
mod import;
mod policy;
mod repair_clock;
mod review;
mod serve;
mod studio;
mod token;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

#[cfg(feature = "mcp")]
pub(super) use serve::settle_policy;

use super::Exit;
use crate::Policy;
use crate::composition::{Composition, Powers};
use crate::failure::Failure;
use crate::gate::store::{Location, Missing};
use crate::gate::{Writer, policy_history, tokens};
use crate::input::{POLICY_FILE, load_policy};
use crate::model::Kind;
use crate::render::terminal;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Run the gate: answer payout requests over HTTP, serve Studio, and keep the log durably
    Serve(serve::Args),
    /// Browse logs in Studio, the web app; or try it on a made-up shop
    Studio(studio::Args),
    /// List the refunds that wait for your approval at a gate
    Inbox(review::InboxArgs),
    /// Approve a refund at a gate, in full or for less
    Approve(review::ApproveArgs),
    /// Reject a refund at a gate
    Reject(review::AnswerArgs),
    /// Manage the gate's bearer tokens
    Token(token::Args),
    /// Add logs to a gate's store, while gates run on it; what it has already is passed over
    Import(import::Args),
    /// Show or change the policy of a gate's store
    Policy(policy::Args),
    /// Block all payouts, or one requester's, at every gate on a store
    Freeze(freeze::Args),
    /// Lift a freeze
    Resume(freeze::Args),
    /// Replace a customer's id in a gate's store by a token, and remove what no rule reads of their orders and tickets
    Erase(erase::Args),
    /// Bring back a store that a wrong clock has left in the future
    RepairClock(repair_clock::Args),
}

#[derive(clap::Args)]
struct StoreFlag {
    /// A SQLite file or a postgres:// URL; give a password in PGPASSWORD
    #[arg(long, global = true, value_name = "FILE|URL", default_value = "countersign.db")]
    #[arg(env = "COUNTERSIGN_STORE", hide_env_values = true)]
    store: OsString,
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Serve(args) => serve::run(&args),
            Self::Studio(args) => studio::run(args),
            Self::Inbox(args) => review::inbox(&args),
            Self::Approve(args) => review::approve(&args),
            Self::Reject(args) => review::reject(&args),
            Self::Token(args) => token::run(args),
            Self::Import(args) => import::run(&args),
            Self::Policy(args) => policy::run(&args),
            Self::Freeze(args) => freeze::run(&args, Kind::PayoutsFrozen),
            Self::Resume(args) => freeze::run(&args, Kind::PayoutsResumed),
            Self::Erase(args) => erase::run(&args),
            Self::RepairClock(args) => repair_clock::run(&args),
        }
    }
}

impl StoreFlag {
    fn prepare(&self, missing: Missing) -> Result<Location, Failure> {
        prepare_store(&self.store, missing)
    }

    fn open(&self, missing: Missing) -> Result<(Location, Writer), Failure> {
        open_store(&self.store, missing)
    }

    fn missing_file(&self) -> Option<&Path> {
        Some(Path::new(&self.store)).filter(|path| !self.store.to_string_lossy().contains("://") && !path.exists())
    }
}

fn prepare_store(store: &OsStr, missing: Missing) -> Result<Location, Failure> {
    Location::prepare(store, missing, |warning| terminal::warn(warning))
}

/// The store with its whole log read, and in this release's format.
pub(super) fn open_store(store: &OsStr, missing: Missing) -> Result<(Location, Writer), Failure> {
    let location = prepare_store(store, missing)?;
    let writer = Writer::open(location.clone()).map_err(|cause| Failure::at(&location, cause))?;
    Ok((location, writer))
}

/// A blank name would count as none, and so could mean everyone.
fn not_blank(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it is blank")
}

/// With the powers of each token that is not revoked.
pub(super) fn composition_of_store(
    store: &OsStr,
    policy: Option<&Path>,
) -> Result<(Composition, Vec<Powers>), Failure> {
    let location = prepare_store(store, Missing::Refuse)?;
    let policy = match policy {
        Some(file) => load_policy(file)?,
        None => policy_of_store(&location)?.unwrap_or_default(),
    };
    let composition = Composition::of(&policy);
    let tokens = tokens::list(&location).map_err(|cause| Failure::at(&location, cause))?;
    let live = tokens.iter().filter(|token| token.revoked_at.is_none());
    let powers = live.map(|token| composition.powers_of(&token.scope.caller(&token.name))).collect();
    Ok((composition, powers))
}

/// The policy in force or, for a new store, the one beside it, which a gate would take.
fn policy_of_store(location: &Location) -> Result<Option<Policy>, Failure> {
    match policy_history(location).map_err(|cause| Failure::at(location, cause))?.pop() {
        Some(change) => Ok(Some(change.policy)),
        None => policy_beside(location.file()),
    }
}

fn policy_beside(store: Option<&Path>) -> Result<Option<Policy>, Failure> {
    policy_file_beside(store).as_deref().map(load_policy).transpose()
}

fn policy_file_beside(store: Option<&Path>) -> Option<PathBuf> {
    store.map(|file| file.with_file_name(POLICY_FILE)).filter(|path| path.symlink_metadata().is_ok())
}
