//! The fields of a payload that the rules read, and sets of them.

use super::named::named;

named! {
    /// A payload field that the rules read.
    Field {
        Ticket = "ticket",
        Attempt = "attempt",
        Order = "order",
        Payment = "payment",
        Customer = "customer",
        Amount = "amount",
        Currency = "currency",
        Method = "method",
        Version = "version",
        Requester = "requester",
        Agent = "agent",
        Reviewer = "reviewer",
        Role = "role",
        Dispute = "dispute",
        Flag = "flag",
        Receipt = "receipt",
        Outcome = "outcome",
        Status = "status",
        Policy = "policy",
        Capture = "capture",
    }
}

impl Field {
    /// What a hold can be about. The first that is present is its subject.
    pub(crate) const SUBJECTS: [Self; 3] = [Self::Order, Self::Ticket, Self::Customer];

    pub(crate) fn ignores_case(self) -> bool {
        FieldSet::IGNORING_CASE.has(self)
    }
}

/// One bit for each field.
#[derive(Clone, Copy, Default)]
pub(super) struct FieldSet(u32);

impl FieldSet {
    /// The fields that are not kept as text.
    pub(super) const FIGURES: Self = Self::of(&[Field::Amount, Field::Currency, Field::Outcome, Field::Status]);
    pub(super) const IGNORING_CASE: Self =
        Self::of(&[Field::Requester, Field::Agent, Field::Reviewer, Field::Role, Field::Method]);

    pub(super) const fn of(fields: &[Field]) -> Self {
        match fields {
            [] => Self(0),
            [field, rest @ ..] => Self::of(rest).with(*field),
        }
    }

    /// A field's bit is at its place in [`Field::ALL`]. Higher bits are dropped.
    #[inline(always)]
    pub(super) fn from_bits(bits: u32) -> Self {
        Self(bits & ((1 << Field::ALL.len()) - 1))
    }

    #[inline(always)]
    pub(super) fn bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub(super) const fn with(self, field: Field) -> Self {
        Self(self.0 | 1 << field as u32)
    }

    #[inline(always)]
    pub(super) fn has(self, field: Field) -> bool {
        self.0 & 1 << field as u32 != 0
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(super) fn among(self, others: Self) -> Self {
        Self(self.0 & others.0)
    }

    #[inline(always)]
    pub(super) fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    /// In the order of [`Field::ALL`].
    #[inline(always)]
    pub(super) fn iter(mut self) -> impl Iterator<Item = Field> {
        std::iter::from_fn(move || {
            let field = Field::ALL.get(self.0.trailing_zeros() as usize)?;
            self.0 &= self.0 - 1;
            Some(*field)
        })
    }
}
