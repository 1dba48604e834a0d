//! Runs numbered jobs on workers that keep their own state. The calling thread is the first worker.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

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
        results.lock().unwrap_or_else(PoisonError::into_inner)[index] = result;
        true
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner)
}

struct Queue<S> {
    state: S,
    /// The job whose turn it is.
    next: usize,
    result: io::Result<()>,
}

/// A job's one access to the shared state, which comes after those of all earlier jobs.
pub struct Turn<'a, S> {
    queue: &'a Mutex<Queue<S>>,
    changed: &'a Condvar,
    index: usize,
}

impl<S> Turn<'_, S> {
    /// Looks at the state, if it is this job's turn already.
    pub fn peek<T>(&self, look: impl FnOnce(&S) -> T) -> Option<T> {
        self.queue
            .try_lock()
            .ok()
            .filter(|queue| queue.next == self.index)
            .map(|queue| look(&queue.state))
    }

    /// Waits for the turn. Returns false once any job has failed.
    pub fn take(self, act: impl FnOnce(&mut S) -> io::Result<()>) -> bool {
        let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let waiting = |queue: &mut Queue<S>| queue.next != self.index && queue.result.is_ok();
        let mut queue =
            self.changed.wait_while(queue, waiting).unwrap_or_else(PoisonError::into_inner);
        if queue.result.is_ok() {
            queue.result = act(&mut queue.state);
            queue.next += 1;
        }
        queue.result.is_ok()
    }
}

impl<S> Drop for Turn<'_, S> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.queue.lock().unwrap_or_else(PoisonError::into_inner).result =
                Err(io::Error::other("a thread failed"));
        }
        self.changed.notify_all();
    }
}

/// Each job must take its turn, and return what that returns. The first error ends them all.
pub fn in_order<W: Send, S: Send>(
    workers: &mut [W],
    count: usize,
    state: S,
    job: impl Fn(&mut W, usize, Turn<S>) -> bool + Sync,
) -> io::Result<()> {
    let (queue, changed) = (Mutex::new(Queue { state, next: 0, result: Ok(()) }), Condvar::new());
    spread(workers, count, |worker, index| {
        job(worker, index, Turn { queue: &queue, changed: &changed, index })
    });
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).result
}
