use super::*;
use crate::ontology::facts::{BudgetCount, CountLimit, ForCustomer, OverCount, Requester, TierRole};
use crate::ontology::programs::PAYOUT;
use crate::ontology::shape::{Comparison, MOST_VALUES};
use crate::ontology::sorts::{Budget, Count, Customer, Person, Role, Tier};
use crate::ontology::{Fact, RuleId, facts, gather};

const NUMBER: usize = gather!(PAYOUT, number);

#[derive(Default)]
struct Given {
    limits: Vec<CountLimit>,
    roles: Vec<TierRole>,
    counts: Vec<BudgetCount>,
    requesters: Vec<Requester>,
    customers: Vec<ForCustomer>,
    off: Switches,
}

impl Inputs<NUMBER> for Given {
    fn policy_key(&self) -> (u64, u32) {
        (hash_bytes(format!("{:?}", (self.policy_rows(), self.off)).as_bytes()), 0)
    }

    fn gather_policy(&self, shaper: &mut Shaper<NUMBER>) {
        self.limits.iter().for_each(|fact| shaper.push(*fact));
        self.roles.iter().for_each(|fact| shaper.push(*fact));
    }

    fn gather_rest(&self, shaper: &mut Shaper<NUMBER>) {
        self.counts.iter().for_each(|fact| shaper.push(*fact));
        self.requesters.iter().for_each(|fact| shaper.push(*fact));
        self.customers.iter().for_each(|fact| shaper.push(*fact));
    }
}

fn rows<F: Fact + Copy>(facts: &[F]) -> Vec<Row> {
    facts.iter().map(|fact| fact.row()).collect()
}

fn shapes() -> usize {
    MEMOS.with_borrow(|memos| memos[NUMBER].as_ref().map_or(0, |memo| memo.results.len()))
}

impl Given {
    fn policy_rows(&self) -> Vec<Row> {
        [rows(&self.limits), rows(&self.roles)].concat()
    }

    /// The result, which must be that of a fresh run, and whether its shape was known. None if it has no shape.
    fn recalled(&self) -> Option<(Vec<Row>, bool)> {
        let all = [self.policy_rows(), rows(&self.counts), rows(&self.requesters), rows(&self.customers)].concat();
        let (before, mut result) = (shapes(), Outputs::new());
        recall(&PAYOUT, self, &self.off, &mut result)?;
        let result = result.into_vec();
        assert_eq!(result, PAYOUT.run_afresh(&all, &self.off));
        Some((result, shapes() == before))
    }

    fn hits(&self) -> bool {
        self.recalled().unwrap().1
    }
}

/// One budget's count, and one budget's limit.
fn counting([counted, limited]: [u32; 2], count: i64, limit: i64) -> Given {
    let (counts, limits) =
        (vec![BudgetCount(Budget(counted), Count(count))], vec![CountLimit(Budget(limited), Count(limit))]);
    Given { counts, limits, ..Given::default() }
}

fn asked_by(people: impl IntoIterator<Item = usize>) -> Given {
    Given {
        requesters: people.into_iter().map(|person| Requester(Person(person as u32))).collect(),
        ..counting([0, 0], 3, 2)
    }
}

#[test]
fn facts_that_compare_alike_get_the_result_with_their_own_values() {
    assert!(!counting([0, 0], 3, 2).hits());
    let expected = vec![OverCount(Budget(7), Count(90), Count(10)).row()];
    assert_eq!(counting([7, 7], 90, 10).recalled(), Some((expected, true)));
}

#[test]
fn another_order_equality_or_switch_is_another_shape() {
    assert!(!counting([0, 0], 3, 2).hits());
    assert!(!counting([0, 0], 2, 3).hits());
    assert!(!counting([0, 0], 2, 2).hits());
    assert!(!counting([0, 1], 3, 2).hits());
    let off = RuleId::giving("budget_exceeded").fold(Switches::default(), Switches::and);
    assert_eq!(Given { off, ..counting([0, 0], 3, 2) }.recalled(), Some((Vec::new(), false)));
    assert!(counting([0, 0], 3, 2).hits());
}

#[test]
fn values_that_no_rule_compares_are_no_part_of_the_shape() {
    let for_customers =
        |ids: [u32; 2]| Given { customers: ids.map(|id| ForCustomer(Customer(id))).into(), ..asked_by([]) };
    assert!(!for_customers([1, 1]).hits());
    assert!(for_customers([1, 2]).hits());
}

#[test]
fn columns_share_a_class_only_if_rules_compare_them() {
    let of = |relation| COMPARISONS[NUMBER].iter().find(|(input, _)| *input == relation).unwrap().1;
    let amount = of(facts::Current::RELATION)[1];
    assert!(matches!(amount, Comparison::Order(_)));
    // The first is compared in a test, and the second only joined.
    assert_eq!([of(facts::TierOver::RELATION)[1], of(facts::Proposal::RELATION)[0]], [amount; 2]);
    assert_ne!(of(facts::OrderTotal::RELATION)[1], amount);
    // A reviewer meets a requester only through a derived relation.
    assert!(
        matches!(of(Requester::RELATION), [person @ Comparison::Equality(_)] if of(facts::Approval::RELATION)[1] == *person)
    );
    assert_eq!(of(facts::OnTicket::RELATION), [Comparison::Never, Comparison::Constant]);
}

#[test]
fn random_facts_under_changing_policies_give_what_a_fresh_run_gives() {
    let (mut random, mut hits) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..3000 {
        let mut some =
            || -> Vec<_> { (0..random.u8(..3)).map(|_| (Budget(random.u32(..2)), Count(random.i64(-2..3)))).collect() };
        let limits = some().into_iter().map(|(budget, limit)| CountLimit(budget, limit)).collect();
        let counts = some().into_iter().map(|(budget, count)| BudgetCount(budget, count)).collect();
        hits += usize::from(Given { limits, counts, ..Given::default() }.hits());
    }
    assert!((2000..2950).contains(&hits), "{hits}");
}

#[test]
fn too_many_facts_or_values_have_no_shape_and_harm_no_later_run() {
    let with_roles = |count| Given { roles: vec![TierRole(Tier(0), Role(0)); count], ..asked_by([]) };
    for count in 0..600 {
        // The limit, the mark and the count are there each time.
        assert_eq!(asked_by(vec![1; count]).recalled().is_some(), 3 + count <= MOST_FACTS, "{count}");
        assert_eq!(asked_by(0..count).recalled().is_some(), count <= MOST_VALUES, "{count}");
        assert!(asked_by([]).hits());
        assert_eq!(with_roles(count).recalled().is_some(), 3 + count <= MOST_FACTS, "{count}");
    }
}

#[test]
fn a_full_table_starts_again() {
    for shape in 0..=MOST_SHAPES {
        // The first fact fixes who is who, and each of the others gives one bit.
        recall(
            &PAYOUT,
            &asked_by((0..17).map(|bit| (shape << 1 >> bit) & 1)),
            &Switches::default(),
            &mut Outputs::new(),
        )
        .unwrap();
    }
    assert_eq!(shapes(), 1);
}
