//! Drives the engine over logs, under the policy that applies to them.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::failure::Failure;
use crate::input::{self, Input, Item, ReadReport};
use crate::ontology::Switches;
use crate::{Engine, Outcome, Policy, limits};

/// The name of the policy that applies to the logs beside it.
pub(crate) const POLICY_FILE: &str = "policy.ron";

/// All that is needed to judge some logs.
#[derive(Clone)]
pub(crate) struct Replay {
    pub(crate) input: Input,
    pub(crate) policy: Policy,
    pub(crate) origin: PolicyOrigin,
    pub(crate) off: Switches,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum PolicyOrigin {
    File(PathBuf),
    BuiltIn,
    /// The log's own `policy.changed` records.
    Log,
}

pub(crate) fn load_policy(path: &Path) -> Result<Policy, Failure> {
    Policy::from_ron(&input::read_text(path, limits::POLICY_BYTES)?).map_err(|error| Failure::in_policy(path, error))
}

impl Replay {
    /// Under the given policy, else the one beside the logs, else the built-in one.
    pub(crate) fn new(input: Input, policy: Option<&Path>) -> Result<Self, Failure> {
        let logs = input.sources.iter().filter_map(|source| source.path.as_deref());
        let (policy, origin) = choose_policy(policy, logs.map(|log| log.with_file_name(POLICY_FILE)))?;
        Ok(Self { input, policy, origin, off: Switches::default() })
    }

    /// Under the policies that the log records. Until the first of them, no currency is paid.
    pub(crate) fn following_the_log(input: Input) -> Self {
        Self { input, policy: Policy::closed(), origin: PolicyOrigin::Log, off: Switches::default() }
    }

    /// An engine that has seen nothing yet.
    pub(crate) fn engine(&self) -> Engine {
        Engine::new(self.policy.clone())
            .with_switches(self.off)
            .following_policy_changes(self.origin == PolicyOrigin::Log)
    }

    /// Judges every observation, and shows each outcome to `each`.
    pub(crate) fn run(
        &self,
        mut each: impl FnMut(&Item, &Outcome) -> Result<(), Failure>,
    ) -> Result<(Engine, ReadReport), Failure> {
        let mut engine = self.engine();
        let report = self.input.read(|item| Ok(each(item, &engine.observe(item.observation)?)?))?;
        Ok((engine, report))
    }
}

/// The given policy, else the one at the usual places, else the built-in one.
pub(crate) fn choose_policy(
    given: Option<&Path>,
    usual: impl IntoIterator<Item = PathBuf>,
) -> Result<(Policy, PolicyOrigin), Failure> {
    if let Some(path) = given {
        return Ok((load_policy(path)?, PolicyOrigin::File(path.to_owned())));
    }
    let mut found: Option<(Policy, PathBuf)> = None;
    for path in usual {
        // A link that leads nowhere is a policy that cannot be read, not a reason to use the built-in one.
        if path.symlink_metadata().is_err() {
            continue;
        }
        let policy = load_policy(&path)?;
        match &found {
            Some((first, first_path)) if first.text != policy.text => {
                let (one, other) = (first_path.display(), path.display());
                return Err(Failure::new(format_args!("{one} and {other} differ; choose one with --policy")));
            }
            Some(_) => {}
            None => found = Some((policy, path)),
        }
    }
    Ok(found.map_or((Policy::default(), PolicyOrigin::BuiltIn), |(policy, path)| (policy, PolicyOrigin::File(path))))
}

impl fmt::Display for PolicyOrigin {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(out),
            Self::BuiltIn => out.write_str("built-in"),
            Self::Log => out.write_str("from the log"),
        }
    }
}
