//! The register's rows add up to its totals, and its periods to the whole.

use std::collections::BTreeMap;

use fastrand::Rng;
use rust_decimal::Decimal;
use serde_json::json;

use crate::support::{Run, Scratch};
use crate::{Shop, random_logs};

/// What the rows give as paid, by currency, after checking that the printed totals say the same.
fn paid(run: &Run) -> BTreeMap<String, Decimal> {
    assert!(run.code < 2, "{}", run.stderr);
    let mut sums = BTreeMap::<String, Decimal>::new();
    for row in csv::Reader::from_reader(run.stdout.as_bytes()).into_records().map(Result::unwrap) {
        // Only a reconciliation with no amount, on a ticket with no request, pays an unknown sum.
        if &row[6] == "paid" && [&row[4], &row[17]] != ["", ""] {
            *sums.entry(row[5].to_owned()).or_default() += row[4].parse::<Decimal>().unwrap();
        }
    }
    let totals = run.stderr.lines().filter_map(|line| line.split_once(" paid, of which")?.0.split_once(": "));
    let totals = totals.map(|(code, sum)| (code.to_owned(), sum.parse::<Decimal>().unwrap()));
    assert_eq!(sums, totals.filter(|(_, sum)| !sum.is_zero()).collect());
    sums
}

#[test]
fn the_periods_of_a_random_log_add_up_to_the_whole() {
    let mut with_money = 0;
    for seed in 0..40 {
        let (scratch, mut random) = (Scratch::new(), Rng::with_seed(seed));
        scratch.write("policy.ron", random_logs::ron(&random_logs::rules(&mut random)));
        let events = random_logs::events(&mut random);
        scratch
            .write("log.jsonl", events.iter().map(|it| random_logs::line(it, &mut random) + "\n").collect::<String>());
        let split = 1_772_445_600 + events[events.len() / 2].at;
        let [whole, mut before, after] = [String::new(), format!("--to {split}"), format!("--from {split}")]
            .map(|period| paid(&scratch.call(&format!("register log.jsonl {period}"))));
        after.into_iter().for_each(|(code, sum)| *before.entry(code).or_default() += sum);
        assert_eq!(before, whole, "seed {seed}");
        with_money += usize::from(!whole.is_empty());
    }
    assert!(with_money > 20);
}

#[test]
fn money_is_in_the_month_in_which_it_left_with_the_receipt_of_its_reconciliation() {
    let mut shop = Shop::default();
    shop.paid(1, "10").timed_out(2, "20").timed_out(3, "40").after_days(30);
    let scratch = shop.add("payout.reconciled", 2, json!({"outcome": "paid", "receipt": "=re_2"})).written();
    scratch
        .call("register log.jsonl --month 2026-11 --out november.csv")
        .exits(0)
        .says("USD: 10.00 paid, of which 0.00 in violation; 40.00 pending");
    assert_eq!(scratch.read("november.csv").lines().count(), 3);
    let december = scratch.call("register log.jsonl --month 2026-12").exits(0).complains("USD: 20.00 paid");
    assert_eq!(
        december.stdout.lines().skip(1).collect::<Vec<_>>(),
        [
            "T-2,a1,ch_2,,20.00,USD,paid,allow,,o5,2026-11-02T10:00:00Z,2026-12-02T10:00:00Z,bot,,'=re_2,,,20.00 USD,paid,"
        ]
    );
}

#[test]
fn it_replaces_a_register_and_no_other_file() {
    let scratch = Shop::default().paid(1, "10").written();
    scratch
        .write("mine.csv", "id,kind\n")
        .call("register log.jsonl --out mine.csv")
        .exits(2)
        .complains("is not a register");
    assert_eq!(scratch.read("mine.csv"), "id,kind\n");
    for _ in 0..2 {
        scratch.call("register log.jsonl --out register.csv").exits(0);
    }
}
