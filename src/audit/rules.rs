//! The compiled rules of `ontology/audit`, and the types that their columns have.

include!(concat!(env!("OUT_DIR"), "/audit.rs"));

pub(super) fn sorts_of(relation: crate::ontology::RelationId) -> &'static [sorts::Sort] {
    SORTS[usize::from(relation.0)]
}

pub(super) mod sorts {
    pub(crate) use super::enums::*;
    use crate::ontology::Column;
    use crate::ontology::sorts::indexes;
    pub(crate) use crate::ontology::sorts::{Count, Money};

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) enum Sort {
        Requirement,
        Assertion,
        Selector,
        Item,
        Content,
        Count,
        Money,
        /// One of a few constants that rules name, with the words for each.
        Enum(&'static &'static [&'static str]),
    }

    pub(crate) trait HasSort: Column {
        const SORT: Sort;
    }

    impl HasSort for Count {
        const SORT: Sort = Sort::Count;
    }

    impl HasSort for Money {
        const SORT: Sort = Sort::Money;
    }

    indexes! {
        /// A requirement, by its place in the contract.
        Requirement;
        /// An assertion, by its place among those of all requirements.
        Assertion;
        /// One use of a record or event selector.
        Selector;
        /// What evidence can cite: an event, a collection, a record, a field or a diff. Events compare as in the trace.
        #[derive(PartialOrd, Ord)]
        Item;
        /// A JSON value or a phrase. Equal values share one index.
        Content;
    }
}
