//! The runner of all property tests.

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestRunner, basic_result_cache};

const MAX_SHRINK_TIME_MS: u32 = 60_000;

/// Returns the seed of randomized tests: `KINDLING_TEST_SEED`, or 1.
pub fn get_test_seed() -> u64 {
    std::env::var("KINDLING_TEST_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// Runs `test` on `case_count` distinct values of `strategy`. If it panics, shrinks the value for at
/// most [`MAX_SHRINK_TIME_MS`] and fails with the smallest failing value and the seed.
#[track_caller]
pub fn check_property<S: Strategy>(case_count: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = Config {
        cases: case_count,
        rng_seed: RngSeed::Fixed(get_test_seed()),
        // The default, ChaCha, is slow in a debug build.
        rng_algorithm: RngAlgorithm::XorShift,
        failure_persistence: None,
        max_shrink_time: MAX_SHRINK_TIME_MS,
        // `u32::MAX` would select the default limit of four iterations per case.
        max_shrink_iters: u32::MAX - 1,
        // Skips shrink steps that produce a value that has already been tested.
        result_cache: basic_result_cache,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    if let Err(error) = result {
        panic!("KINDLING_TEST_SEED={}: {error}", get_test_seed());
    }
}

/// Generates exactly `length` elements. Shrinking removes blocks of elements, then single elements,
/// and then simplifies the remaining ones. (A fixed-length `vec` never removes an element.)
pub fn generate_sequence<S: Strategy>(
    element: S,
    length: usize,
) -> impl Strategy<Value = Vec<S::Value>> {
    let block_length = length.isqrt();
    // Each flag is generated as `true` and shrinks to `false`.
    let generate_mask = |flag_count| vec(weighted(1.0), flag_count);
    let masks = (generate_mask(length.div_ceil(block_length)), generate_mask(length));
    (masks, vec(element, length)).prop_map(move |((block_mask, element_mask), elements)| {
        let is_retained = |index: usize| block_mask[index / block_length] && element_mask[index];
        let indexed = elements.into_iter().enumerate();
        indexed.filter_map(|(index, element)| is_retained(index).then_some(element)).collect()
    })
}
