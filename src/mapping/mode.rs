//! Keeps a provider's test events away from its live money.

use std::fmt;
use std::str::FromStr;

/// Whether a provider's event is about real money.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProviderMode {
    Live,
    Test,
}

/// Which of one provider's events count.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Modes {
    current: Option<ProviderMode>,
    is_fixed: bool,
}

impl ProviderMode {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Test => "test",
        }
    }

    pub(super) fn from_live_flag(flag: &str) -> Option<Self> {
        let mut flags = [("true", Self::Live), ("false", Self::Test)].into_iter();
        flags.find(|(written, _)| written.eq_ignore_ascii_case(flag)).map(|(_, mode)| mode)
    }
}

impl FromStr for ProviderMode {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [Self::Live, Self::Test].into_iter().find(|mode| mode.name() == name).ok_or("give live or test")
    }
}

impl fmt::Display for ProviderMode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl Modes {
    pub(crate) fn new(fixed: Option<ProviderMode>) -> Self {
        Self { current: fixed, is_fixed: fixed.is_some() }
    }

    /// Whether an event counts. Unless the mode is fixed, test events count until the first live one.
    /// An event that states no mode always counts, since it may be a real dispute.
    pub(crate) fn admit(&mut self, event: Option<ProviderMode>) -> bool {
        if event.is_some() && !self.is_fixed && self.current != Some(ProviderMode::Live) {
            self.current = event;
        }
        event.is_none() || event == self.current
    }

    pub(crate) fn current(self) -> Option<ProviderMode> {
        self.current
    }
}
