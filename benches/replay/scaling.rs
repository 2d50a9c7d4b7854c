//! What ten times the log costs, for each shape of log.

use crate::logs::Shape;
use crate::meter::Meter;
use crate::report::{Report, grouped, section};
use crate::workload::Workload;
use crate::{Args, Result, SHOP_TICKETS};

/// Tickets or retries in the larger log of a hard shape.
pub const HARD_SIZE: u32 = 100_000;

pub fn measure(args: &Args, meter: &Meter, shop: &Workload, report: &mut Report) -> Result<()> {
    let method = "`replay --format json`. The hard shapes have limits that are never reached, so that every payout \
                  stays in the sums.";
    let columns = ["Shape", "Tickets or retries", "Observations", "Wall", "CPU", "Peak memory"];
    section("Ten times the log", method, &columns);
    let of = |shape, size| Workload::of(shape, size, meter.scratch);
    let size = args.sized(SHOP_TICKETS);
    compare(Shape::Shop.name(), size, [&of(Shape::Shop, size / 10)?, shop], meter, report)?;
    for shape in Shape::HARD {
        let size = args.sized(HARD_SIZE);
        compare(shape.name(), size, [&of(shape, size / 10)?, &of(shape, size)?], meter, report)?;
    }
    Ok(())
}

pub fn compare(
    name: &str,
    size: u32,
    [small, large]: [&Workload; 2],
    meter: &Meter,
    report: &mut Report,
) -> Result<()> {
    let [less, more] = meter.race([small.replay(&[]), large.replay(&[])])?;
    for (name, size, log, cost) in [(name, size / 10, small, less), ("", size, large, more)] {
        let (size, lines) = (grouped(size as usize), grouped(log.lines));
        println!("| {name} | {size} | {lines} | {:.3} s | {:.2} s | {:.0} MB |", cost.wall, cost.cpu, cost.megabytes);
    }
    let (time, memory) = (more.wall / less.wall, more.megabytes / less.megabytes);
    report.target(
        &format!("Ten times the log, at most 20 times the time and 12 times the memory: {name}"),
        &format!("{time:.1} times the time, {memory:.1} times the memory"),
        time <= 20.0 && memory <= 12.0,
    );
    Ok(())
}
