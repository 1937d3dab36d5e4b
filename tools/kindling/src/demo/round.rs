//! One round of traffic, and the random choices that scenarios make in it.

use std::f64::consts::TAU;

use super::api::Api;
use super::sample::Sample;

/// One second of traffic. The first round is larger, so that every screen has data immediately.
pub struct Round<'a> {
    pub api: &'a Api,
    pub sample: &'a Sample,
    pub index: u32,
}

impl Round<'_> {
    pub fn is_first(&self) -> bool {
        self.index == 0
    }

    /// Returns true in the first round, and afterwards with probability `1 / mean_rounds`.
    pub fn should_run_every(&self, mean_rounds: u32) -> bool {
        self.is_first() || fastrand::u32(..mean_rounds) == 0
    }

    /// Returns `initial_count` in the first round, and afterwards a value in `1..=max_count`.
    pub fn pick_count(&self, initial_count: u32, max_count: u32) -> u32 {
        if self.is_first() { initial_count } else { fastrand::u32(1..=max_count) }
    }

    /// Returns a sinusoid that goes from 0 to 1 and back every `period_rounds`.
    pub fn compute_wave(&self, period_rounds: f64) -> f64 {
        0.5 - 0.5 * (f64::from(self.index) / period_rounds * TAU).cos()
    }

    /// Picks a product. The trending one changes every 20 rounds, so that the ranking changes.
    pub fn pick_item(&self) -> &str {
        let products = &self.sample.products;
        let trending_index = (self.index / 20 * 3) as usize % products.len();
        let index =
            if fastrand::u8(..4) == 0 { trending_index } else { pick_skewed_index(products.len()) };
        &products[index].item
    }
}

/// Picks an index in `0..count`, skewed toward 0 to model popularity.
pub fn pick_skewed_index(count: usize) -> usize {
    (fastrand::f64().powi(2) * count as f64) as usize
}

pub fn pick_random<T: Copy>(choices: &[T]) -> T {
    choices[fastrand::usize(..choices.len())]
}

pub fn pick_shopper() -> String {
    format!("demo-shopper-{}", 2 + pick_skewed_index(300))
}
