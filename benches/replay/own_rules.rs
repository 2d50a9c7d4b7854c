//! What a policy's own rules add to a replay and to a decision.

use std::fmt::Write;
use std::fs;

use crate::logs::Shape;
use crate::meter::Meter;
use crate::report::{Report, grouped, section};
use crate::scaling::{self, HARD_SIZE};
use crate::workload::Workload;
use crate::{Args, Result, decisions};

const REQUESTERS: usize = 8;

/// A windowed count, a windowed sum for each of several requesters, and a negated event.
fn rules(window: &str, most_refunds: u32, most_money: u64) -> Result<String> {
    let mut rules = format!(
        "event return.received(order: order);
         block return_first \"order {{order}} has not come back\" <-
             payout(order, amount), amount > 1190, !return.received(order);
         block too_often \"{{customer}} has had {{n}} refunds\" <-
             payout(customer), n = count {{ refund(customer, live: true) within {window} }}, n >= {most_refunds};"
    );
    for agent in 0..REQUESTERS {
        write!(
            rules,
            "block agent_{agent}_limit \"this would come to {{all}}\" <-
                 payout(requester: \"agent-{agent}\", amount, currency),
                 before = sum(a) {{ refund(requester: \"agent-{agent}\", currency, amount: a, live: true) within {window} }},
                 all = before + amount, all > {most_money};"
        )?;
    }
    Ok(rules)
}

fn with_rules(log: &str, shape: Shape, rules: &str, meter: &Meter) -> Result<Workload> {
    let policy = shape.policy().replacen("currencies:", "rules: [\"shop.dl\"], currencies:", 1);
    let workload = Workload::new(log, &policy, meter.scratch)?;
    fs::write(workload.policy.with_file_name("shop.dl"), rules)?;
    Ok(workload)
}

pub fn measure(args: &Args, meter: &Meter, shop: &Workload, report: &mut Report) -> Result<()> {
    let ruled = with_rules(&fs::read_to_string(&shop.log)?, Shape::Shop, &rules("24h", 3, 40_000)?, meter)?;
    let method = format!(
        "`replay --format json`, with a windowed count for each customer, a windowed sum for each of {REQUESTERS} \
         requesters and a negated event. With one customer, everything is in the window and no limit is reached."
    );
    section("Own rules", &method, &["Log", "Tickets", "Observations", "Wall", "CPU", "Peak memory"]);
    let [plain, own] = meter.race([shop.replay(&[]), ruled.replay(&[])])?;
    for (name, cost) in [("the shop, without them", plain), ("the shop, with them", own)] {
        let lines = grouped(shop.lines);
        println!("| {name} | | {lines} | {:.3} s | {:.2} s | {:.0} MB |", cost.wall, cost.cpu, cost.megabytes);
    }
    let ratio = own.wall / plain.wall;
    report.target("Own rules make a replay at most 1.5 times as long", &format!("{ratio:.2} times"), ratio <= 1.5);

    let (size, endless) = (args.sized(HARD_SIZE), rules("36500d", u32::MAX, 90_000_000_000)?);
    let one_customer = |size| with_rules(&Shape::OneCustomer.log(size), Shape::OneCustomer, &endless, meter);
    let logs = [&one_customer(size / 10)?, &one_customer(size)?];
    scaling::compare("one customer, with own rules", size, logs, meter, report)?;

    let median = decisions::median(&ruled)?;
    report.target("With own rules, the median decision takes under 10 µs", &format!("{median:.2} µs"), median < 10.0);
    Ok(())
}
