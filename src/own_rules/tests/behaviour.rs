//! Heads, failures, proofs and structure, on rules written by hand.

use super::*;

const RETURNS: &str = r#"event return.received(order: order);
block return_first "{order} is out, {amount} {currency}" <- payout(order, amount, currency), amount > 200, !return.received(order);"#;

fn tables(text: &str, history: &[Entry]) -> Tables {
    fill(&Arc::new(load(text).unwrap()), (0..).zip(history))
}

fn request(terms: &str) -> Request {
    Request { terms: terms.into(), ..Request::default() }
}

#[test]
fn a_missing_event_is_proved_and_a_later_join_supplies_it() {
    let history = [Entry::Event("return.received", 0, "order=ch_1".into()), Entry::Join("ch_1".into(), "A-7".into())];
    let (before, after, request) =
        (tables(RETURNS, &history[..1]), tables(RETURNS, &history), request("order=A-7 amount=250 currency=usd"));
    assert_eq!(request.judge(&before).reasons[0].sentence, "A-7 is out, 250.00 USD");
    let proof = request.ask(&before, Scope::Enforced, |payout, off| before.prove(payout, off, 9));
    let words: Vec<_> = proof[0].clauses[0].steps[1..].iter().map(|step| &step.words).collect();
    assert_eq!(words, ["amount (250.00) is over 200", "there is no return.received with order \"A-7\""]);
    assert_eq!(request.judge(&after), Judgement::default());
    assert_ne!(before.fingerprint(u64::from), after.fingerprint(u64::from));
    let off = SwitchedOff(before.rules().clauses_named("return_first").collect());
    assert_eq!(request.ask(&before, Scope::Enforced, |payout, _| before.judge(payout, &off)), Judgement::default());
}

#[test]
fn structure_gives_signs_and_constants() {
    let rules = load(RETURNS).unwrap();
    let returned = rules.influences().into_iter().find(|influence| influence.kind == "return.received").unwrap();
    assert_eq!((returned.can_raise, returned.can_lift, rules.reads_time()), (false, true, false));
    let constants: Vec<_> = rules.fields_read().into_iter().flat_map(|field| field.constants).collect();
    assert_eq!(constants, [Value::Number(200.into())]);
}

#[test]
fn require_counts_different_reviewers_and_spares_outside_refunds() {
    let tables = tables(r#"event refund.requested(sku: id); require 2 of "Lead" or "finance" for two "x";"#, &[]);
    let mut request = Request { approvals: vec![("a", "lead"), ("a", "finance"), ("b", "clerk")], ..request("") };
    let judgement = request.judge(&tables);
    assert!(judgement.reasons[0].needed == 1 && judgement.failure.is_some_and(|failure| failure.contains("`sku`")));
    assert_eq!(request.ask(&tables, Scope::Outside, |payout, off| tables.judge(payout, off)), Judgement::default());
    request.approvals.push(("b", "finance"));
    assert_eq!(request.judge(&tables).reasons, []);
}

#[test]
fn a_failure_blocks_only_for_an_enforced_rule() {
    let history: Vec<_> = (0..200).map(|attempt| Entry::Refund(attempt, 0, "amount=1".into())).collect();
    let join = "n = count { refund(), refund(), refund(), refund(), refund() }, n < 0";
    for body in [join, "9999999999999999999999999999 + 1 > 0"] {
        for head in ["block", "watch"] {
            let tables = tables(&format!("{head} a \"x\" <- {body}; block b \"x\";"), &history);
            let judgement = request("").ask(&tables, Scope::Claimed, |payout, _| tables.judge_within(payout, 50_000));
            let failures = (judgement.failure.is_some(), judgement.unenforced_failures.len());
            assert_eq!((failures, judgement.reasons.len()), (if head == "block" { (true, 0) } else { (false, 1) }, 1));
        }
    }
}

#[test]
fn long_chains_need_no_deep_stack() {
    let chain = |length: usize| {
        let helpers: String = (0..length).map(|number| format!("H{}(x) <- H{number}(x);", number + 1)).collect();
        format!("H0(1); {helpers} block a \"x\" <- H{length}(1);")
    };
    assert!(load(&chain(1000)).unwrap_err().to_string().contains("chain of helpers"));
    let links: Vec<_> = (0..5000).map(|from| Entry::Event("a.b", 0, format!("from={from} to={}", from + 1))).collect();
    let reach =
        r#"event a.b(from: id, to: id); Far("5000"); Far(from) <- a.b(from, to), Far(to); block a "x" <- Far("0");"#;
    for tables in [tables(&chain(195), &[]), tables(reach, &links)] {
        assert_eq!(request("").judge(&tables).reasons.len(), 1);
        assert!(request("").ask(&tables, Scope::Enforced, |payout, off| tables.prove(payout, off, 9))[0].holds());
    }
}

#[test]
fn files_are_one_program_and_clocks_follow_their_zone() {
    let rule = r#"block late "{h} on day {d}" <- Clock(h, d), h >-1, -1<-0.5, now >= "1970-01-01T23:00:00Z";"#;
    let helper = r#"Clock(h, d) <- h = hour(now, "Europe/Berlin"), d = weekday(now, "Europe/Berlin"),;"#;
    let files = [rule, helper].map(|text| RuleFile { name: "shop.dl".into(), text: text.into() });
    let tables = Tables::new(Arc::new(OwnRules::load(files.into(), &[]).unwrap()));
    let at = |hour| Request { hour, ..request("") }.judge(&tables).reasons.pop().map(|reason| reason.sentence);
    assert_eq!([at(22), at(23)], [None, Some("0 on day 5".to_owned())]);
}

#[test]
fn tables_are_shared_across_threads_and_fingerprinted_in_any_order() {
    let returned = |order| Entry::Event("return.received", 0, format!("order={order}"));
    let join = |one: &str, other: &str| Entry::Join(one.into(), other.into());
    let one = tables(RETURNS, &[returned("a-long-id-of-an-order"), returned("b"), join("b", "c")]);
    let other = tables(RETURNS, &[join("c", "b"), returned("b"), returned("a-long-id-of-an-order")]);
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| other.clone().fingerprint(u64::from)).join().unwrap());
    assert_eq!(one.fingerprint(u64::from), elsewhere);
}

#[test]
fn a_proof_lists_a_sum_and_names_the_row_that_replaced_another() {
    let text = r#"event a.b(on: bool) latest by ();
        block a "{s}" <- s = sum(x) { refund(amount: x) within 2h }; block b "x" <- a.b(on: true);"#;
    let mut history = vec![Entry::Event("a.b", 0, "on=true".into()), Entry::Event("a.b", 0, "on=false".into())];
    history.extend((0..3).map(|attempt| Entry::Refund(attempt, 0, "amount=2".into())));
    let tables = tables(text, &history);
    let proofs = request("").ask(&tables, Scope::Enforced, |payout, off| tables.prove(payout, off, 2));
    let [sum, switch] = [0, 1].map(|head| &proofs[head].clauses[0].steps[0].detail);
    let Detail::Aggregate { matches, has_more: true } = sum else { panic!("{sum:?}") };
    assert!(proofs[0].clauses[0].steps[0].variables.contains(&("s".to_owned(), Value::Number(6.into()))));
    assert_eq!(matches.len(), 2);
    assert!(matches!(&matches[0][0].detail, Detail::Row(row) if row.source == RowSource::Attempt(2)));
    let Detail::NoRow { instead: Some(row), .. } = switch else { panic!("{switch:?}") };
    assert_eq!((row.source, tables.replaced_by(row.relation, 0)), (RowSource::Observation(1), Some(1)));
}

#[test]
fn a_ledger_follows_orders_that_are_joined_again_and_again() {
    let text = r#"block a "{s}" <- payout(order), s = sum(x) { refund(order, amount: x) };"#;
    let refund = |order: u32| Entry::Refund(order, 0, format!("order={order} amount={}", 1 << order));
    let mut history: Vec<_> = (0..8).map(refund).collect();
    let joins = [(0, 1, 3), (2, 3, 12), (4, 5, 48), (6, 7, 192), (1, 3, 15), (7, 5, 240), (3, 7, 255), (0, 4, 255)];
    for (one, other, sum) in joins {
        history.push(Entry::Join(one.to_string(), other.to_string()));
        let judgement = request(&format!("order={one}")).judge(&tables(text, &history));
        assert_eq!(judgement.reasons[0].sentence, sum.to_string());
    }
}

/// An index leaves out the rows that no constant asks for, unless some read of it gives a variable.
#[test]
fn reads_that_share_an_index_each_find_their_rows() {
    let history: Vec<_> =
        (0..).zip("abbccc".chars()).map(|(n, name)| Entry::Refund(n, 0, format!("requester={name}"))).collect();
    let rule = |name: &str, term: &str| {
        format!("block {name} \"{{who}} {{n}}\" <- payout(requester: who), n = count {{ refund(requester: {term}) }};")
    };
    let rules = [rule("first", "\"b\""), rule("second", "\"A\""), rule("third", "who")];
    for count in 1..=rules.len() {
        let reasons = request("requester=c").judge(&tables(&rules[..count].concat(), &history)).reasons;
        assert_eq!(Vec::from_iter(reasons.iter().map(|reason| &reason.sentence)), ["c 2", "c 1", "c 3"][..count]);
    }
}
