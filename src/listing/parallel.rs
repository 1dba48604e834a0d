//! Runs numbered jobs on workers that keep their own state. The calling thread is the first worker.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// How many results may wait for an earlier one, for each worker.
const BACKLOG: usize = 4;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn spread<W: Send>(workers: &mut [W], count: usize, job: impl Fn(&mut W, usize) -> bool + Sync) {
    let next = AtomicUsize::new(0);
    let work = |worker: &mut W| {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&index| index < count)
            .all(|index| job(worker, index))
    };
    let Some((first, others)) = workers.split_first_mut() else { return };
    thread::scope(|scope| {
        for worker in others {
            // If the system has no thread to spare, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, || work(worker));
        }
        work(first);
    });
}

pub fn map<W: Send, T: Default + Send>(
    workers: &mut [W],
    count: usize,
    job: impl Fn(&mut W, usize) -> T + Sync,
) -> Vec<T> {
    let results = Mutex::new(std::iter::repeat_with(T::default).take(count).collect::<Vec<T>>());
    spread(workers, count, |worker, index| {
        let result = job(worker, index);
        lock(&results)[index] = result;
        true
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner)
}

struct Queue<T> {
    /// By job: the results that are not yet consumed.
    ready: BTreeMap<usize, T>,
    /// The job whose result is to be consumed next.
    next: usize,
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
    count: usize,
    produce: impl Fn(&mut W, usize) -> T + Sync,
    consume: impl FnMut(&mut W, usize, T) -> io::Result<()> + Send,
) -> io::Result<()> {
    let queue = Mutex::new(Queue { ready: BTreeMap::new(), next: 0, result: Ok(()) });
    let shared = Shared { queue, advanced: Condvar::new() };
    let (consume, backlog) = (Mutex::new(consume), BACKLOG * workers.len());
    spread(workers, count, |worker, index| {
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
            if queue.ready.len() + 1 >= backlog || queue.result.is_err() {
                shared.advanced.notify_all();
            }
        }
        let is_full = |queue: &mut Queue<T>| queue.ready.len() >= backlog && queue.result.is_ok();
        let queue =
            shared.advanced.wait_while(queue, is_full).unwrap_or_else(PoisonError::into_inner);
        queue.result.is_ok()
    });
    shared.queue.into_inner().unwrap_or_else(PoisonError::into_inner).result
}
