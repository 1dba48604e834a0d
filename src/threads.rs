//! Runs numbered jobs on workers that keep their own state. The calling thread is the first worker.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// How many results may wait for an earlier one, for each worker. It lets one go on while another is held up.
const BACKLOG: usize = 16;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A worker takes a `run` of consecutive jobs at once. Runs get shorter towards the end, so that the workers
/// finish together.
fn spread<W: Send>(
    workers: &mut [W],
    count: usize,
    run: usize,
    job: impl Fn(&mut W, usize) -> bool + Sync,
) {
    let (next, shares) = (AtomicUsize::new(0), 2 * workers.len());
    let end = |start: usize| start + ((count - start) / shares).clamp(1, run);
    let claim = || {
        let after = |start: usize| (start < count).then(|| end(start));
        let start = next.try_update(Ordering::Relaxed, Ordering::Relaxed, after).ok()?;
        Some(start..end(start))
    };
    let work = |worker: &mut W| std::iter::from_fn(claim).flatten().all(|index| job(worker, index));
    let Some((first, others)) = workers.split_first_mut() else { return };
    thread::scope(|scope| {
        for worker in others {
            // If the system has no thread to spare, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, || work(worker));
        }
        work(first);
    });
}

/// The result of each of `count` jobs, in order. There must be a worker unless there is no job.
pub fn map<W: Send, T: Send>(
    workers: &mut [W],
    (count, run): (usize, usize),
    job: impl Fn(&mut W, usize) -> T + Sync,
) -> Vec<T> {
    let results = Mutex::new(std::iter::repeat_with(|| None).take(count).collect::<Vec<_>>());
    let busy = workers.len().min(count);
    spread(&mut workers[..busy], count, run, |worker, index| {
        let result = job(worker, index);
        lock(&results)[index] = Some(result);
        true
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().flatten().collect()
}

/// The threads that the machine runs at once.
pub fn available() -> usize {
    thread::available_parallelism().map_or(1, Into::into)
}

/// The result of a job for each item, in order, on up to `jobs` threads. After an error, no more are begun.
pub fn try_each<I: Send, T: Send, E: Send>(
    jobs: usize,
    items: impl IntoIterator<Item = I>,
    job: impl Fn(I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let items: Vec<_> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
    let has_failed = AtomicBool::new(false);
    let results = map(&mut vec![(); jobs.max(1)], (items.len(), 1), |(), index| {
        let item = lock(&items[index]).take().filter(|_| !has_failed.load(Ordering::Relaxed))?;
        Some(job(item).inspect_err(|_| has_failed.store(true, Ordering::Relaxed)))
    });
    results.into_iter().flatten().collect()
}

/// The same for a job that cannot fail.
pub fn each<I: Send, T: Send>(
    jobs: usize,
    items: impl IntoIterator<Item = I>,
    job: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let Ok(results) = try_each(jobs, items, |item| Ok::<_, Infallible>(job(item)));
    results
}

struct Queue<T> {
    /// By job: the results that are not yet consumed.
    ready: BTreeMap<usize, T>,
    /// The job whose result is to be consumed next.
    next: usize,
    /// How many workers are too far ahead of it.
    waiting: usize,
    result: io::Result<()>,
}

struct Shared<T> {
    queue: Mutex<Queue<T>>,
    advanced: Condvar,
}

/// Ends the other workers' waiting if this one panics.
struct Alarm<'a, T>(&'a Shared<T>);

impl<T> Drop for Alarm<'_, T> {
    fn drop(&mut self) {
        if thread::panicking() {
            lock(&self.0.queue).result = Err(io::Error::other("a thread failed"));
            self.0.advanced.notify_all();
        }
    }
}

/// Hands the jobs' results to `consume` in order. A worker whose result is early leaves it for the one
/// that is behind, and goes on. The first error ends them all.
pub fn in_order<W: Send, T: Send>(
    workers: &mut [W],
    (count, run): (usize, usize),
    produce: impl Fn(&mut W, usize) -> T + Sync,
    consume: impl FnMut(&mut W, usize, T) -> io::Result<()> + Send,
) -> io::Result<()> {
    let queue = Mutex::new(Queue { ready: BTreeMap::new(), next: 0, waiting: 0, result: Ok(()) });
    let shared = Shared { queue, advanced: Condvar::new() };
    let (consume, backlog) = (Mutex::new(consume), BACKLOG * workers.len());
    spread(workers, count, run, |worker, index| {
        let _alarm = Alarm(&shared);
        let product = produce(worker, index);
        let mut queue = lock(&shared.queue);
        queue.ready.insert(index, product);
        while let next = queue.next
            && queue.result.is_ok()
            && let Some(product) = queue.ready.remove(&next)
        {
            drop(queue);
            let result = lock(&consume)(worker, next, product);
            queue = lock(&shared.queue);
            queue.next += 1;
            if queue.result.is_ok() {
                queue.result = result;
            }
            if queue.waiting != 0 {
                shared.advanced.notify_all();
            }
        }
        let is_ahead = |queue: &mut Queue<T>| index >= queue.next + backlog && queue.result.is_ok();
        queue.waiting += 1;
        queue = shared.advanced.wait_while(queue, is_ahead).unwrap_or_else(PoisonError::into_inner);
        queue.waiting -= 1;
        queue.result.is_ok()
    });
    shared.queue.into_inner().unwrap_or_else(PoisonError::into_inner).result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_and_few_wait_for_a_slow_consumer() {
        const RUN: usize = 8;
        let (furthest, mut seen) = (AtomicUsize::new(0), Vec::new());
        let produce = |_: &mut (), index: usize| {
            furthest.fetch_max(index, Ordering::Relaxed);
            index
        };
        let result = in_order(&mut [(); 3], (2000, RUN), produce, |_, index, product| {
            thread::yield_now();
            assert!(furthest.load(Ordering::Relaxed) <= index + 3 * (BACKLOG + RUN));
            seen.push(product);
            if index == 1500 { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
        });
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert!(seen.into_iter().eq(0..=1500));
    }
}
