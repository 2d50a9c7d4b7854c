//! Reads a policy's file, and chooses the policy that applies when none is named.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::read_text;
use crate::failure::Failure;
use crate::{Policy, limits};

/// The name of the policy that applies to the logs beside it.
pub(crate) const POLICY_FILE: &str = "policy.ron";

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum PolicyOrigin {
    File(PathBuf),
    BuiltIn,
    /// The log's own `policy.changed` records.
    Log,
}

pub(crate) fn load_policy(path: &Path) -> Result<Policy, Failure> {
    let read_rules = |name: &str| {
        let file = path.parent().unwrap_or(path).join(name);
        read_text(&file, limits::RULE_BYTES).map_err(|failure| io::Error::other(failure.to_string()))
    };
    Policy::from_ron_with_rules(&read_text(path, limits::POLICY_BYTES)?, read_rules)
        .map_err(|error| Failure::in_policy(path, error))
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
            Some((first, first_path)) if !first.is_same_as(&policy) => {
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
