//! A compact bundle of the shop log, against replay and against the log's size.

use std::fs;
use std::path::Path;

use crate::Result;
use crate::meter::Meter;
use crate::report::{Report, grouped, section};
use crate::workload::Workload;

pub fn measure(meter: &Meter, shop: &Workload, report: &mut Report) -> Result<()> {
    let bundle = meter.scratch.join("bundle");
    let [replay, export] = meter.race([shop.replay(&[]), shop.export_compact(&bundle)])?;
    let megabytes = bytes_in(&bundle)? as f64 / 1e6;
    let method = format!("The shop log has {} observations in {:.0} MB.", grouped(shop.lines), shop.megabytes);
    section("A compact bundle", &method, &["", "Wall", "CPU", "Peak memory"]);
    for (name, cost) in [("`export --compact`", export), ("`replay --format json`", replay)] {
        println!("| {name} | {:.3} s | {:.2} s | {:.0} MB |", cost.wall, cost.cpu, cost.megabytes);
    }
    let (time, size) = (export.wall / replay.wall, megabytes / shop.megabytes);
    report.target("A compact bundle takes at most 4 times as long as replay", &format!("{time:.2} times"), time <= 4.0);
    let memory = format!("{:.0} MB", export.megabytes);
    report.target("A compact bundle takes at most 1 GB of memory", &memory, export.megabytes <= 1000.0);
    let figure = format!("{size:.2} times ({megabytes:.0} MB)");
    report.target("A compact bundle is under 3 times the log's size", &figure, size < 3.0);
    Ok(())
}

fn bytes_in(path: &Path) -> Result<u64> {
    if path.is_file() { Ok(path.metadata()?.len()) } else { fs::read_dir(path)?.map(|it| bytes_in(&it?.path())).sum() }
}
