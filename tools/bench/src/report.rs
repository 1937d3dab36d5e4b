//! Prints results as Markdown tables.

use std::time::Duration;

pub fn print_heading(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn print_row(label: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {label} | {} |", Vec::from_iter(cells).join(" | "));
}

pub fn format_duration(duration: Duration) -> String {
    match duration.as_secs_f64() * 1e6 {
        micros @ ..10.0 => format!("{micros:.1} µs"),
        micros @ ..1e3 => format!("{micros:.0} µs"),
        micros @ ..1e4 => format!("{:.2} ms", micros / 1e3),
        micros @ ..1e6 => format!("{:.1} ms", micros / 1e3),
        micros => format!("{:.2} s", micros / 1e6),
    }
}

pub fn format_size(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

/// Measurements with their goals. A missed goal is reported and does not fail the run.
#[derive(Default)]
pub struct Goals(Vec<(String, [String; 3])>);

impl Goals {
    pub fn record_minimum(&mut self, label: &str, measured: f64, goal: f64) {
        self.record_result(label, measured, format!("at least {goal}"), measured >= goal);
    }

    pub fn record_maximum(&mut self, label: &str, measured: f64, goal: f64) {
        self.record_result(label, measured, format!("at most {goal}"), measured <= goal);
    }

    fn record_result(&mut self, label: &str, measured: f64, goal: String, is_met: bool) {
        let status = if is_met { "yes" } else { "NO" };
        self.0.push((label.into(), [format!("{measured:.2}"), goal, status.into()]));
    }

    pub fn print_table(self) {
        if !self.0.is_empty() {
            print_heading("Ratios and summary figures", &["", "Measured", "Goal", "Met"]);
            self.0.into_iter().for_each(|(label, cells)| print_row(&label, cells));
        }
    }
}
