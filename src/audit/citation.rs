//! The places in a run that evidence can cite.

use foldhash::HashSet;

use crate::runs::{Moment, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Citation<'r> {
    Event(usize),
    Trajectory,
    Collection(Moment, &'r str),
    /// A collection's name and a record's id.
    Record(Moment, &'r str, &'r str),
    /// The same, and a path.
    Field(Moment, &'r str, &'r str, &'r str),
    Diff(&'r str),
}

impl Citation<'_> {
    pub(super) fn phrase(self, run: &Run) -> String {
        let before = |moment| if moment == Moment::Initial { " (initial state)" } else { "" };
        match self {
            Self::Event(place) => run.trace.events[place].to_string(),
            Self::Trajectory => "the trace".to_owned(),
            Self::Collection(moment, name) => format!("{name} in the {} state", moment.name()),
            Self::Record(moment, name, id) => format!("{name}.{id}{}", before(moment)),
            Self::Field(moment, name, id, path) => format!("{name}.{id}.{path}{}", before(moment)),
            Self::Diff(name) => format!("the changes in {name}"),
        }
    }

    pub(super) fn reference(self, run: &Run) -> String {
        match self {
            Self::Event(place) => format!("event:{}", run.trace.events[place].id),
            Self::Trajectory => "trajectory".to_owned(),
            Self::Collection(moment, name) => format!("state:{}.{name}", moment.name()),
            Self::Record(moment, name, id) => format!("state:{}.{name}.{id}", moment.name()),
            Self::Field(moment, name, id, path) => format!("state:{}.{name}.{id}.{path}", moment.name()),
            Self::Diff(name) => format!("state_diff:{name}"),
        }
    }

    /// A reference must resolve, so a collection that one snapshot lacks is cited in the other, if anywhere.
    pub(super) fn existing(self, run: &Run) -> Option<Self> {
        let captured = |moment: Moment, name| {
            let found = [moment, moment.other()].into_iter().find(|moment| run.collection(*moment, name).is_some());
            found.map(|moment| Self::Collection(moment, name))
        };
        match self {
            Self::Collection(moment, name) => captured(moment, name),
            Self::Diff(name) if run.both(name).is_none() => captured(Moment::Final, name),
            _ => Some(self),
        }
    }

    /// The wider places that contain this one, and so need not be cited beside it.
    fn within(self) -> [Option<Self>; 2] {
        match self {
            Self::Field(moment, name, id, _) => {
                [Some(Self::Record(moment, name, id)), Some(Self::Collection(moment, name))]
            }
            Self::Record(moment, name, _) => [Some(Self::Collection(moment, name)), None],
            Self::Diff(name) => Moment::BOTH.map(|moment| Some(Self::Collection(moment, name))),
            Self::Event(_) | Self::Trajectory | Self::Collection(..) => [None, None],
        }
    }
}

/// References to the narrowest of these places that exist.
pub(super) fn references<'r>(citations: impl Iterator<Item = Citation<'r>>, run: &Run) -> Vec<String> {
    let citations: HashSet<_> = citations.filter_map(|citation| citation.existing(run)).collect();
    let wider: HashSet<_> = citations.iter().flat_map(|citation| citation.within()).flatten().collect();
    citations.difference(&wider).map(|citation| citation.reference(run)).collect()
}
