//! Model-based test of queues: random operations under a simulated clock, against a list of jobs.

use std::time::Duration;

use proptest::array::{uniform3, uniform10};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use queue::{DeadJobAction, NewJob, Queue, Settlement};
use shared::Store;
use shared::types::{Item, Name, Time};

use crate::support::*;

/// Below 1,000, because each step adds a millisecond to order the steps within one model second.
const STEP_COUNT: usize = 800;

#[derive(Clone, Copy, Debug)]
struct JobOptions {
    dedupe_key: Option<u32>,
    delay_secs: u64,
    max_attempts: u32,
}

#[derive(Clone, Copy, Debug)]
enum SettleAction {
    Ack,
    Nack { delay_secs: Option<u64> },
    Extend { lease_secs: u64 },
}

#[derive(Clone, Debug)]
enum Operation {
    Enqueue([JobOptions; 3]),
    Claim {
        max_jobs: u32,
        lease_secs: u64,
    },
    /// `receipt_mask` selects from the ten latest receipts, newest first.
    Settle {
        action: SettleAction,
        receipt_mask: [bool; 10],
    },
    ClearDead {
        redrive: bool,
    },
}

fn generate_operation() -> impl Strategy<Value = Operation> {
    let job_options = (option::of(0..8u32), select(&[0, 0, 3]), 1..=3u32).prop_map(
        |(dedupe_key, delay_secs, max_attempts)| JobOptions {
            dedupe_key,
            delay_secs,
            max_attempts,
        },
    );
    let settle_action = prop_oneof![
        1 => Just(SettleAction::Ack),
        2 => option::of(1..=4u64).prop_map(|delay_secs| SettleAction::Nack { delay_secs }),
        1 => (1..=4u64).prop_map(|lease_secs| SettleAction::Extend { lease_secs }),
    ];
    prop_oneof![
        3 => uniform3(job_options).prop_map(Operation::Enqueue),
        3 => (1..=4u32, 1..=6u64)
            .prop_map(|(max_jobs, lease_secs)| Operation::Claim { max_jobs, lease_secs }),
        3 => (settle_action, uniform10(any::<bool>()))
            .prop_map(|(action, receipt_mask)| Operation::Settle { action, receipt_mask }),
        1 => any::<bool>().prop_map(|redrive| Operation::ClearDead { redrive }),
    ]
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Leased { until_secs: u64 },
    Dead,
}

struct Job {
    id: Value,
    state: State,
    /// The second in which the job becomes ready, and a sequence number that breaks ties.
    ready_at: (u64, u64),
    attempts: u32,
    max_attempts: u32,
    receipt: Option<String>,
    /// The dedupe key, and the sequence number at which the job acquired it.
    dedupe: Option<(u32, u64)>,
}

impl Job {
    fn fail_attempt(&mut self) {
        self.state = if self.attempts < self.max_attempts { State::Waiting } else { State::Dead };
    }
}

#[derive(Default)]
struct Model {
    jobs: Vec<Job>,
    now_secs: u64,
    sequence: u64,
}

impl Model {
    fn next_sequence(&mut self) -> u64 {
        self.sequence += 1;
        self.sequence
    }

    fn advance_clock(&mut self, elapsed_secs: u64) {
        self.now_secs += elapsed_secs;
        for job in &mut self.jobs {
            if matches!(job.state, State::Leased { until_secs } if until_secs <= self.now_secs) {
                job.fail_attempt();
            }
        }
    }

    /// Adds a job with `id`, unless a job that is not dead owns its dedupe key. Returns that owner.
    fn enqueue_job(&mut self, id: Value, options: JobOptions) -> Option<Value> {
        let JobOptions { dedupe_key, delay_secs, max_attempts } = options;
        let has_key = |job: &Job| job.dedupe.is_some_and(|(key, _)| Some(key) == dedupe_key);
        let candidates = self.jobs.iter().filter(|job| job.state != State::Dead && has_key(job));
        if let Some(owner) = candidates.min_by_key(|job| job.dedupe) {
            return Some(owner.id.clone());
        }
        let sequence = self.next_sequence();
        self.jobs.push(Job {
            id,
            state: State::Waiting,
            ready_at: (self.now_secs + delay_secs, sequence),
            attempts: 0,
            max_attempts,
            receipt: None,
            dedupe: dedupe_key.map(|key| (key, sequence)),
        });
        None
    }

    /// Returns the ready jobs in delivery order.
    fn list_ready_jobs(&mut self) -> Vec<&mut Job> {
        let is_ready =
            |job: &&mut Job| job.state == State::Waiting && job.ready_at.0 <= self.now_secs;
        let mut ready_jobs = Vec::from_iter(self.jobs.iter_mut().filter(is_ready));
        ready_jobs.sort_by_key(|job| job.ready_at);
        ready_jobs
    }

    /// Returns `false` if `receipt` is lost.
    fn settle_job(&mut self, receipt: &str, action: SettleAction) -> bool {
        let (now_secs, sequence) = (self.now_secs, self.next_sequence());
        let has_receipt = |job: &Job| job.receipt.as_deref() == Some(receipt);
        let Some(index) = self.jobs.iter().position(has_receipt) else { return false };
        let job = &mut self.jobs[index];
        match action {
            SettleAction::Ack => drop(self.jobs.remove(index)),
            _ if job.state == State::Dead => return false,
            SettleAction::Extend { lease_secs } => {
                job.state = State::Leased { until_secs: now_secs + lease_secs };
            }
            SettleAction::Nack { delay_secs } => {
                let delay_secs = delay_secs.unwrap_or(1 << (job.attempts - 1));
                (job.ready_at, job.receipt) = ((now_secs + delay_secs, sequence), None);
                job.fail_attempt();
            }
        }
        true
    }

    fn redrive_dead_jobs(&mut self) {
        for job in self.jobs.iter_mut().filter(|job| job.state == State::Dead) {
            self.sequence += 1;
            (job.state, job.attempts, job.receipt) = (State::Waiting, 0, None);
            job.ready_at = (self.now_secs, self.sequence);
            job.dedupe = job.dedupe.map(|(key, _)| (key, self.sequence));
        }
    }

    fn count_jobs(&self, state: State) -> usize {
        self.jobs.iter().filter(|job| job.state == state).count()
    }

    /// Returns the numbers of ready, delayed, leased and dead jobs.
    fn get_counts(&mut self) -> [usize; 4] {
        let ready = self.list_ready_jobs().len();
        let (waiting, dead) = (self.count_jobs(State::Waiting), self.count_jobs(State::Dead));
        [ready, waiting - ready, self.jobs.len() - waiting - dead, dead]
    }
}

/// Applies each operation to both the queue and the model, and compares the results.
struct Harness {
    runner: LibraryRunner,
    queue: Queue,
    now: Time,
    model: Model,
    /// Every receipt issued so far, oldest first.
    receipts: Vec<String>,
}

impl Harness {
    fn new(app: &App) -> Self {
        Self {
            runner: app.create_library_runner(),
            queue: Queue::from_name(&Name::new("q").unwrap()),
            now: Time::now(),
            model: Model::default(),
            receipts: Vec::new(),
        }
    }

    fn run_request<T>(&self, request: impl AsyncFnOnce(&Store) -> shared::Result<T>) -> T {
        self.runner.run_at(self.now, request)
    }

    fn advance_clock(&mut self, elapsed_secs: u64) {
        self.model.advance_clock(elapsed_secs);
        self.now = self.now + Duration::from_millis(elapsed_secs * 1000 + 1);
    }

    fn enqueue_jobs(&mut self, batch: [JobOptions; 3]) {
        let inputs = batch.map(|JobOptions { dedupe_key, delay_secs, max_attempts }| {
            json!({
                "payload": 0, "dedupe": dedupe_key, "delay": delay_secs, "max_attempts": max_attempts
            })
        });
        let jobs: Vec<NewJob> = serde_json::from_str(&json!(inputs).to_string()).unwrap();
        let results = self.run_request(async |store| self.queue.enqueue_jobs(store, &jobs).await);
        assert_eq!(results.len(), batch.len());
        for (options, result) in batch.into_iter().zip(results.iter().map(|result| json!(result))) {
            let expected_owner = self.model.enqueue_job(result["id"].clone(), options);
            assert_eq!((result["duplicate"] == true).then(|| result["id"].clone()), expected_owner);
        }
    }

    fn claim_jobs(&mut self, max_jobs: u32, lease_secs: u64) {
        let lease = Duration::from_secs(lease_secs);
        let claimed = self.run_request(async |store| {
            self.queue.claim_jobs(store, max_jobs, lease, Duration::ZERO).await
        });
        let claimed = Vec::from_iter(claimed.iter().map(|job| json!(job)));
        let until_secs = self.model.now_secs + lease_secs;
        let mut expected_jobs = self.model.list_ready_jobs();
        expected_jobs.truncate(max_jobs as usize);
        let expected_ids = Value::from_iter(expected_jobs.iter().map(|job| job.id.clone()));
        assert_eq!(pluck_field(&claimed, "id"), expected_ids);
        for (job, actual) in expected_jobs.into_iter().zip(claimed) {
            (job.state, job.attempts) = (State::Leased { until_secs }, job.attempts + 1);
            job.receipt = Some(actual["receipt"].as_str().unwrap().into());
            assert_eq!(actual["attempt"], job.attempts);
            self.receipts.extend(job.receipt.clone());
        }
    }

    fn settle_jobs(&mut self, action: SettleAction, receipt_mask: [bool; 10]) {
        let masked = self.receipts.iter().rev().zip(receipt_mask);
        let receipts = Vec::from_iter(
            masked.filter_map(|(receipt, is_selected)| is_selected.then_some(receipt)),
        );
        let (settled, lost): (Vec<&String>, Vec<_>) =
            receipts.iter().partition(|receipt| self.model.settle_job(receipt, action));
        let settlement = match action {
            SettleAction::Ack => Settlement::Ack,
            SettleAction::Nack { delay_secs } => {
                Settlement::Nack(delay_secs.map(Duration::from_secs))
            }
            SettleAction::Extend { lease_secs } => {
                Settlement::Extend(Duration::from_secs(lease_secs))
            }
        };
        let items = receipts.iter().map(|receipt| Item::new(*receipt).unwrap()).collect();
        let actual =
            self.run_request(async |store| self.queue.settle_jobs(store, settlement, items).await);
        assert_eq!(json!(actual), json!({ "settled": settled, "lost": lost }));
    }

    fn clear_dead_jobs(&mut self, redrive: bool) {
        let action = if redrive { DeadJobAction::Redrive } else { DeadJobAction::Delete };
        let cleared_count =
            self.run_request(async |store| self.queue.clear_dead_jobs(store, action, None).await);
        assert_eq!(cleared_count, self.model.count_jobs(State::Dead));
        if redrive {
            self.model.redrive_dead_jobs();
        } else {
            self.model.jobs.retain(|job| job.state != State::Dead);
        }
    }

    fn assert_counts(&mut self) {
        let counts = json!(self.run_request(async |store| self.queue.count_jobs(store).await));
        let actual = ["ready", "delayed", "leased", "dead"].map(|state| &counts[state]);
        assert_eq!(json!(actual), json!(self.model.get_counts()));
    }
}

#[test]
fn queue_operations_match_in_memory_model() {
    let step = (select(&[0, 0, 1, 2]), generate_operation());
    check_property(3, generate_sequence(step, STEP_COUNT), |steps| {
        let app = App::start();
        let mut harness = Harness::new(&app);
        for (elapsed_secs, operation) in steps {
            harness.advance_clock(elapsed_secs);
            match operation {
                Operation::Enqueue(batch) => harness.enqueue_jobs(batch),
                Operation::Claim { max_jobs, lease_secs } => {
                    harness.claim_jobs(max_jobs, lease_secs);
                }
                Operation::Settle { action, receipt_mask } => {
                    harness.settle_jobs(action, receipt_mask);
                }
                Operation::ClearDead { redrive } => harness.clear_dead_jobs(redrive),
            }
            harness.assert_counts();
        }
    });
}
