//! Holds Dogwood's verdicts against Countersign's, then times one decision of each, and prints Markdown.

mod decided;
mod ours;
#[path = "../../../replay/report.rs"]
mod report;
mod theirs;
mod traffic;

use std::process::ExitCode;

use decided::{Decided, Grounds};
use ours::Rules;
use report::{Report, grouped, quantile, section};
use traffic::{Event, Traffic};

const HISTORIES: [usize; 2] = [1_000, 100_000];
/// Decisions timed after each history, in each run.
const SAMPLE: usize = 200;
const RUNS: usize = 5;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A sentence on what agreed. It is an error if anything differs, or if a kind of verdict never occurs.
fn agreement(ours: &[Decided], theirs: &[Decided]) -> Result<String> {
    if ours.len() != theirs.len() {
        return Err(format!("Countersign made {} decisions, and Dogwood {}", ours.len(), theirs.len()).into());
    }
    if let Some((ours, theirs)) = ours.iter().zip(theirs).find(|(ours, theirs)| ours.grounds != theirs.grounds) {
        return Err(format!("the verdicts differ: Countersign gives {ours:?}, and Dogwood {theirs:?}").into());
    }
    let count = |kind: fn(Grounds) -> bool| ours.iter().filter(|decided| kind(decided.grounds)).count();
    let counts = [count(|it| it.allowed), count(|it| it.unapproved), count(|it| it.over_budget)];
    if counts.contains(&0) {
        return Err(format!("a kind of verdict never occurs, so the agreement shows too little: {counts:?}").into());
    }
    let ([allowed, unapproved, over_budget], all) = (counts.map(grouped), grouped(ours.len()));
    Ok(format!(
        "The two agree on all {all} requests: {allowed} allowed, {unapproved} without a current approval, and \
         {over_budget} over the budget. A request can have both reasons."
    ))
}

/// The places in the log of the requests to time after this history.
fn sample(events: &[Event], history: usize) -> Vec<usize> {
    (history..events.len()).filter(|&place| events[place].is_request()).take(SAMPLE).collect()
}

fn compare(traffic: &Traffic, report: &mut Report) -> Result<()> {
    let events = ours::honest_log(traffic, HISTORIES[1] + 10 * SAMPLE)?;
    let verdicts = theirs::decide(traffic, &events, |_| true)?;
    let agreed = agreement(&ours::decide(traffic, &events, Rules::BuiltIn)?, &verdicts)?;
    agreement(&ours::decide(traffic, &events, Rules::Own)?, &verdicts)?;
    let samples = HISTORIES.map(|history| sample(&events, history));
    let (timed, mut built_in, mut own, mut theirs) = (samples.concat(), Vec::new(), Vec::new(), Vec::new());
    for _ in 0..RUNS {
        built_in.extend(ours::decide(traffic, &events, Rules::BuiltIn)?);
        own.extend(ours::decide(traffic, &events, Rules::Own)?);
        theirs.extend(theirs::decide(traffic, &events, |place| timed.binary_search(&place).is_ok())?);
    }
    let method = format!(
        "{} Both engines are in memory, with an approval within 45 minutes and a 24 h settled sum for each agent. \
         Dogwood is partitioned by principal, and Countersign runs its other rules too. Events are built before the \
         clock starts. A row has the next {SAMPLE} decisions of each run. {agreed}",
        traffic.description
    );
    let columns = ["Rules", "History", "Countersign, median", "p99", "Dogwood, median", "p99", "Ratio of the medians"];
    section(&format!("Against Dogwood: {}", traffic.name), &method, &columns);
    for (rules, ours, least) in [("built-in", &built_in, 100.0), ("own", &own, traffic.own_rules_target)] {
        for (history, sample) in HISTORIES.into_iter().zip(&samples) {
            let [(our_median, our_p99), (median, p99)] = [ours, &theirs].map(|decisions| spread(decisions, sample));
            let (events, ratio) = (format!("{} events", grouped(history)), median / our_median);
            println!(
                "| {rules} | {events} | {our_median:.2} µs | {our_p99:.2} µs | {median:.1} µs | {p99:.1} µs | {ratio:.0} |"
            );
            if history == HISTORIES[1] {
                let target = format!(
                    "A decision by {rules} rules is at least {least} times faster than Dogwood's at {events}: {}",
                    traffic.name
                );
                report.target(
                    &target,
                    &format!("{ratio:.0} times: {our_median:.2} µs against {median:.1} µs"),
                    ratio >= least,
                );
            }
        }
    }
    Ok(())
}

/// The median and the p99, in microseconds.
fn spread(decisions: &[Decided], sample: &[usize]) -> (f64, f64) {
    let timed = decisions.iter().filter(|decided| sample.binary_search(&decided.place).is_ok());
    let times: Vec<_> = timed.map(|decided| decided.took.as_secs_f64() * 1e6).collect();
    (quantile(times.clone(), 0.5), quantile(times, 0.99))
}

fn main() -> ExitCode {
    let mut report = Report::default();
    if let Err(error) = traffic::ALL.iter().try_for_each(|traffic| compare(traffic, &mut report)) {
        eprintln!("error: {error}");
        return ExitCode::from(2);
    }
    report.print_targets(100);
    ExitCode::SUCCESS
}
