//! Checks invariants on recorded operations, allowing for writes lost in a primary's crash.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::time::Instant;

use super::workload::Operation;
use crate::support::App;

/// Checks one worker's operations after the workload has stopped.
pub type Audit = Box<dyn FnOnce(&App, &mut AuditResults) + Send>;

#[derive(Default)]
struct AuditCounts {
    checked: usize,
    during_crash: usize,
    violated: usize,
}

pub struct AuditResults {
    crash_spans: Vec<Range<Instant>>,
    counts_by_invariant: BTreeMap<&'static str, AuditCounts>,
}

impl AuditResults {
    pub fn new(crash_spans: Vec<Range<Instant>>) -> Self {
        Self { crash_spans, counts_by_invariant: BTreeMap::new() }
    }

    /// Whether `span` overlaps a crash, which may have lost an acknowledged, unreplicated write.
    pub fn overlaps_crash(&self, span: &Range<Instant>) -> bool {
        self.crash_spans.iter().any(|crash| span.start < crash.end && crash.start < span.end)
    }

    /// Asserts `predicate` for each of `operations` that overlaps no crash. A crash can also
    /// duplicate a write, by losing its `Idempotency-Key` record on another shard.
    pub fn check_invariant<T: fmt::Debug>(
        &mut self,
        invariant: &'static str,
        operations: &[Operation<T>],
        predicate: impl Fn(&Operation<T>) -> bool,
    ) {
        let mut counts = AuditCounts { checked: operations.len(), ..AuditCounts::default() };
        for operation in operations {
            let (overlaps_crash, is_satisfied) =
                (self.overlaps_crash(&operation.span), predicate(operation));
            assert!(
                is_satisfied || overlaps_crash,
                "{invariant}: violated by operation {}, {:?}",
                operation.index,
                operation.result
            );
            counts.during_crash += usize::from(overlaps_crash);
            counts.violated += usize::from(!is_satisfied);
        }
        assert!(
            counts.checked > counts.during_crash,
            "{invariant}: no operation ran outside a crash"
        );
        self.counts_by_invariant.insert(invariant, counts);
    }
}

impl fmt::Display for AuditResults {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "| | Checked | During a crash | Lost or duplicated |\n|---|---|---|---|")?;
        let write_row = |(invariant, counts): (_, &AuditCounts)| {
            let AuditCounts { checked, during_crash, violated } = counts;
            writeln!(f, "| {invariant} | {checked} | {during_crash} | {violated} |")
        };
        self.counts_by_invariant.iter().try_for_each(write_row)
    }
}
