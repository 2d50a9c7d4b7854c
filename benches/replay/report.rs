//! Sums up figures, prints them as Markdown, and holds them against their targets. The Dogwood peer uses it too.

#[derive(Default)]
pub struct Report {
    targets: Vec<String>,
}

impl Report {
    pub fn target(&mut self, target: &str, figure: &str, met: bool) {
        self.targets.push(format!("| {target} | {figure} | {} |", if met { "met" } else { "MISSED" }));
    }

    /// `benches/peers/report.py` takes the rows under this heading for its own table.
    pub fn print_targets(&self, percent: u32) {
        let size = match percent {
            100 => String::new(),
            _ => format!("The targets are set for logs of full size, and these are {percent}% of that."),
        };
        section("Targets", &size, &["Target", "Figure", "Result"]);
        self.targets.iter().for_each(|row| println!("{row}"));
    }
}

/// A heading, a paragraph, and the head of a table.
pub fn section(title: &str, method: &str, columns: &[&str]) {
    println!("\n## {title}\n");
    if !method.is_empty() {
        println!("{method}\n");
    }
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// With commas between the thousands.
pub fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

pub fn quantile(mut figures: Vec<f64>, share: f64) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[((figures.len() - 1) as f64 * share).round() as usize]
}
