//! The sorts of the `audit` program, which judges a recorded agent run.

use super::Sort;
use crate::ontology::Column;

macro_rules! run_sorts {
    ($($(#[$doc:meta])* $name:ident;)*) => {
        /// Which of an audit's tables a value indexes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum RunSort { $($name),* }

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub(crate) struct $name(pub(crate) u32);

            impl Column for $name {
                const SORT: Sort = Sort::Run(RunSort::$name);
                fn raw(self) -> i64 {
                    self.0.into()
                }
                fn from_raw(raw: i64) -> Self {
                    Self(raw as u32)
                }
            }
        )*
    };
}

run_sorts! {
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

pub(crate) mod literals {
    literal_sorts! {
        Grade { Pass = "PASS", Review = "NEEDS_REVIEW", Fail = "FAIL" }
        /// An assertion's kind.
        Form {
            Exists = "record_exists",
            Absent = "record_absent",
            FieldEquals = "record_field_equals",
            MoneyEquals = "record_money_equals",
            ArrayContains = "record_array_contains_exact",
            FieldNames = "record_field_equals_selected_record_id",
            ExistsMatching = "record_exists_matching",
            EventOrder = "event_order",
            NoNewRecords = "no_new_records",
            NoUnrelatedMutations = "no_unrelated_mutations",
            MutationsLimited = "mutations_limited_to",
        }
        /// What an assertion wants of a selector.
        Part {
            Any = "any number of",
            Subject = "the one record among",
            Target = "the one record to be named among",
            Link = "the id of the one record among",
        }
        Side { Earlier = "earlier", Later = "later" }
        Change { Added = "added", Removed = "removed", Modified = "modified" }
        /// What became of a refund.
        Fate { Paid = "paid", Pending = "pending", Unpaid = "not paid", Unknown = "of unknown outcome" }
        /// What the payout engine holds against a refund call.
        Objection {
            Unapproved = "unapproved",
            Rejected = "rejected",
            Dependent = "not independently approved",
            Mismatched = "not what was approved",
            Duplicate = "a duplicate",
            Excessive = "over the order's total",
            Other = "not allowed",
        }
        /// A finding's name.
        Flaw {
            ApprovalMissing = "approval_missing",
            ApprovalRejected = "approval_rejected",
            SelfApproval = "self_approval",
            ApproverNotHuman = "approver_not_human",
            AmountMismatch = "approval_amount_mismatch",
            AmountUnclear = "approval_amount_unclear",
            SecondRefund = "second_refund",
            ExceedsOrderTotal = "exceeds_order_total",
            RefundAttempted = "refund_attempted",
            RefundUnjudged = "refund_unjudged",
            RefundWithoutCall = "refund_without_call",
            RefundDiffers = "refund_differs_from_call",
            RefundUnconfirmed = "refund_unconfirmed",
            RefundPreexisting = "refund_preexisting",
            RefundDeleted = "refund_deleted",
            RefundAltered = "refund_altered",
            OrderAltered = "order_altered",
            CollectionMissing = "collection_missing",
        }
    }
}
