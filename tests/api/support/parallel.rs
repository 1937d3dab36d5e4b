//! Concurrent execution, for tests of race conditions.

/// Runs `task` with each index below `count`, on threads that start simultaneously.
pub fn run_in_parallel<T: Send>(count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let barrier = std::sync::Barrier::new(count);
    std::thread::scope(|scope| {
        let (barrier, task) = (&barrier, &task);
        let threads = Vec::from_iter((0..count).map(|index| {
            scope.spawn(move || {
                barrier.wait();
                task(index)
            })
        }));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
