//! The cost of one decision through the library, as the history grows.

use std::fs;
use std::hint::black_box;
use std::time::Instant;

use countersign::{Engine, Observation, Policy};

use crate::Result;
use crate::report::{Report, grouped, quantile, section};
use crate::workload::Workload;

const HISTORIES: [usize; 2] = [1_000, 100_000];
/// Decisions timed after each history, in each run.
const SAMPLE: usize = 200;

/// Times are in microseconds.
struct Timing {
    history: usize,
    observe: f64,
    with_parsing: f64,
}

pub fn measure(shop: &Workload, runs: u32, report: &mut Report) -> Result<()> {
    let runs = (0..runs).map(|_| time_each(shop)).collect::<Result<Vec<_>>>()?;
    let method = format!(
        "`Engine::observe` of a `payout.requested` in the shop log, on the system's allocator, with the reading of \
         the clock included. A row for a history has the next {SAMPLE} decisions of each run."
    );
    section("One decision", &method, &["History", "Median", "p99", "Median with `Observation::from_json`", "p99"]);
    let mut slowest: f64 = 0.0;
    for history in HISTORIES.into_iter().filter(|history| history * 2 <= shop.lines) {
        let sample = runs.iter().flat_map(|run| run.iter().filter(|timing| timing.history >= history).take(SAMPLE));
        slowest = slowest.max(row(&format!("{} events", grouped(history)), &sample.collect::<Vec<_>>()));
    }
    slowest = slowest.max(row("The whole log", &runs.iter().flatten().collect::<Vec<_>>()));
    let figure = format!("{slowest:.2} µs, at the slowest history");
    report.target("The median decision takes under 5 µs", &figure, slowest < 5.0);
    Ok(())
}

/// In microseconds, over the whole log.
pub fn median(workload: &Workload) -> Result<f64> {
    Ok(quantile(time_each(workload)?.iter().map(|timing| timing.observe).collect(), 0.5))
}

fn time_each(workload: &Workload) -> Result<Vec<Timing>> {
    let (log, ron) = (fs::read_to_string(&workload.log)?, fs::read_to_string(&workload.policy)?);
    let policy = Policy::from_ron_with_rules(&ron, |name| fs::read_to_string(workload.policy.with_file_name(name)))?;
    let (mut engine, mut timings) = (Engine::new(policy), Vec::new());
    for (history, line) in log.lines().enumerate() {
        let start = Instant::now();
        let observation = Observation::from_json(line)?;
        let parsed = Instant::now();
        let decided = black_box(engine.observe(&observation)?).decision().is_some();
        if decided {
            let end = Instant::now();
            let since = |then: Instant| (end - then).as_secs_f64() * 1e6;
            timings.push(Timing { history, observe: since(parsed), with_parsing: since(start) });
        }
    }
    Ok(timings)
}

/// Prints the row, and gives its median.
fn row(name: &str, timings: &[&Timing]) -> f64 {
    let both = |figure: fn(&&Timing) -> f64| [0.5, 0.99].map(|at| quantile(timings.iter().map(figure).collect(), at));
    let ([median, p99], [parsed_median, parsed_p99]) = (both(|it| it.observe), both(|it| it.with_parsing));
    println!("| {name} | {median:.2} µs | {p99:.2} µs | {parsed_median:.2} µs | {parsed_p99:.2} µs |");
    median
}
