//! Replay of the shop log, against the floor, against `explain`, and against a mapped log.

use std::fs;

use crate::logs::Shape;
use crate::meter::{Contender, Cost, Meter};
use crate::report::{Report, grouped, section};
use crate::workload::Workload;
use crate::{Args, Part, Result, stripe};

/// About as many bytes as the shop log has.
const CHARGES: u32 = 36_000;
const COLUMNS: [&str; 6] = ["", "Wall", "CPU", "Peak memory", "Lines a second", "MB a second"];

pub fn measure(args: &Args, meter: &Meter, shop: &Workload, report: &mut Report) -> Result<()> {
    if args.wants(Part::Replay) {
        against_the_floor(meter, shop, report)?;
    }
    if args.wants(Part::Explain) {
        explained(meter, shop, report)?;
    }
    if args.wants(Part::Stripe) {
        mapped(args.sized(CHARGES), meter, shop, report)?;
    }
    Ok(())
}

fn against_the_floor(meter: &Meter, shop: &Workload, report: &mut Report) -> Result<()> {
    let [replay, floor] = meter.race([shop.replay(&[]), shop.floor()?])?;
    let method = format!(
        "The shop log has {} observations in {:.0} MB, under two approval tiers and a 24 h budget per customer. \
         Replay writes its records to a file. The floor is a borrowed serde_json parse of each line, on one core.",
        grouped(shop.lines),
        shop.megabytes
    );
    section("Replay", &method, &COLUMNS);
    row("`replay --format json`", replay, shop);
    row("The floor", floor, shop);
    let ratio = replay.wall / floor.wall;
    report.target("Replay takes at most 6 times as long as the floor", &format!("{ratio:.2} times"), ratio <= 6.0);
    report.target("Replay takes under 400 MB", &format!("{:.0} MB", replay.megabytes), replay.megabytes < 400.0);
    Ok(())
}

fn explained(meter: &Meter, shop: &Workload, report: &mut Report) -> Result<()> {
    let id = last_request(shop)?;
    let [replay, explain] = meter.race([shop.replay(&[]), shop.explain(&id)])?;
    section("Explain", "The last decision of the shop log.", &COLUMNS);
    row(&format!("`explain --observation {id}`"), explain, shop);
    row("`replay --format json`", replay, shop);
    let ratio = explain.wall / replay.wall;
    report.target("`explain` takes at most twice as long as replay", &format!("{ratio:.2} times"), ratio <= 2.0);
    Ok(())
}

fn last_request(shop: &Workload) -> Result<String> {
    let log = fs::read_to_string(&shop.log)?;
    let line = log.lines().rfind(|line| line.contains("payout.requested")).ok_or("the log has no payout request")?;
    Ok(serde_json::from_str::<serde_json::Value>(line)?["id"].as_str().ok_or("the request has no id")?.to_owned())
}

fn mapped(charges: u32, meter: &Meter, shop: &Workload, report: &mut Report) -> Result<()> {
    // Stripe's events name no customer, so the shop's budget would make nearly every refund a violation.
    let events = Workload::new(&stripe::log(charges), &Shape::OneBudget.policy(), meter.scratch)?;
    // Each event but a charge's own also links the charge to its payment intent.
    let ends_with = ("observations", (2 * events.lines - charges as usize).into());
    let mapped = Contender { ends_with, ..events.replay(&["--mapping", "stripe"]) };
    let [native, mapped] = meter.race([shop.replay(&[]), mapped])?;
    let bytes_each = |log: &Workload| grouped((log.megabytes * 1e6) as usize / log.lines);
    let method = format!(
        "{} Stripe events without white space, {:.0} MB in all, under one `All` budget. Every charge is refunded, and \
         every event gives one or two observations. An event averages {} bytes, and a native line {}.",
        grouped(events.lines),
        events.megabytes,
        bytes_each(&events),
        bytes_each(shop)
    );
    section("Through a mapping", &method, &COLUMNS);
    row("`--mapping stripe`", mapped, &events);
    row("The shop log", native, shop);
    let ratio = (events.megabytes / mapped.wall) / (shop.megabytes / native.wall);
    let target = "The `stripe` mapping reads at least half as many bytes a second as a native log";
    report.target(target, &format!("{ratio:.2} times as many"), ratio >= 0.5);
    Ok(())
}

fn row(name: &str, Cost { wall, cpu, megabytes }: Cost, log: &Workload) {
    let (lines, bytes) = (grouped((log.lines as f64 / wall / 1e3) as usize * 1000), log.megabytes / wall);
    println!("| {name} | {wall:.3} s | {cpu:.2} s | {megabytes:.0} MB | {lines} | {bytes:.0} |");
}
