//! What a head does when its body holds.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HeadKind {
    Block,
    /// The roles have their letter case folded.
    Require {
        count: usize,
        roles: Vec<String>,
    },
    Watch,
    Never,
}

impl HeadKind {
    pub(crate) fn invariant(&self) -> &'static str {
        if matches!(self, Self::Require { .. }) { super::REQUIRES_APPROVAL } else { super::OWN_RULES }
    }

    /// The word that starts its clauses.
    pub(crate) fn keyword(&self) -> &'static str {
        match self {
            Self::Block => "block",
            Self::Require { .. } => "require",
            Self::Watch => "watch",
            Self::Never => "never",
        }
    }

    /// Whether it can stop a payout.
    pub(crate) fn is_enforced(&self) -> bool {
        matches!(self, Self::Block | Self::Require { .. })
    }
}
