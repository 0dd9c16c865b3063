//! Stands in for rayon's scheduler, to tell how a program would run on more cores than the machine has.
//!
//! It runs every task on the calling thread and times it. When the program ends, it plays the tasks back on as many
//! simulated workers as the program asked for, and prints the result.

mod playback;

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use playback::{Piece, Task};

static WORKERS: AtomicUsize = AtomicUsize::new(1);

thread_local! {
    static RECORDING: RefCell<Recording> =
        RefCell::new(Recording { tasks: vec![Task::new()], current: 0, since: Instant::now() });
}

struct Recording {
    /// The whole program is the first.
    tasks: Vec<Task>,
    current: usize,
    since: Instant,
}

impl Recording {
    /// Gives the time since the last switch to the current task.
    fn switch_to(&mut self, task: usize) {
        let now = Instant::now();
        self.tasks[self.current].push(Piece::Work((now - self.since).as_nanos() as u64));
        (self.current, self.since) = (task, now);
    }

    /// Returns the task that forks, and its second half.
    fn fork(&mut self) -> (usize, usize) {
        let (parent, first) = (self.current, self.tasks.len());
        self.tasks.extend([Task::new(), Task::new()]);
        self.switch_to(first);
        self.tasks[parent].push(Piece::Join(first, first + 1));
        (parent, first + 1)
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.switch_to(0);
        let [one, many] = [1, current_num_threads()].map(|workers| playback::nanoseconds(&self.tasks, workers));
        eprintln!("nanoseconds: {one} recorded, {many} simulated, {} simulating", self.since.elapsed().as_nanos());
    }
}

pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    let (parent, other) = RECORDING.with_borrow_mut(Recording::fork);
    let first = first();
    RECORDING.with_borrow_mut(|recording| recording.switch_to(other));
    let second = second();
    RECORDING.with_borrow_mut(|recording| recording.switch_to(parent));
    (first, second)
}

pub fn join_context<A: Send, B: Send>(
    first: impl FnOnce(FnContext) -> A + Send,
    second: impl FnOnce(FnContext) -> B + Send,
) -> (A, B) {
    join(|| first(FnContext), || second(FnContext))
}

pub struct FnContext;

impl FnContext {
    /// Rayon cuts a stolen task finer, so this errs on the side of too few tasks.
    pub fn migrated(&self) -> bool {
        false
    }
}

pub fn current_num_threads() -> usize {
    WORKERS.load(Relaxed)
}

#[derive(Default)]
pub struct ThreadPoolBuilder(usize);

impl ThreadPoolBuilder {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn num_threads(self, workers: usize) -> Self {
        Self(workers)
    }

    pub fn build_global(self) -> Result<(), ThreadPoolBuildError> {
        WORKERS.store(self.0, Relaxed);
        RECORDING.with_borrow_mut(|recording| recording.switch_to(0));
        Ok(())
    }
}

pub type ThreadPoolBuildError = std::convert::Infallible;

pub fn current_thread_index() -> Option<usize> {
    Some(0)
}

pub fn in_place_scope<R>(work: impl FnOnce(&Scope) -> R) -> R {
    work(&Scope)
}

pub struct Scope;

impl Scope {
    /// What is spawned counts as serial work.
    pub fn spawn(&self, work: impl FnOnce(&Self)) {
        work(self);
    }
}

/// Rayon exports these names too. A program that uses one does not compile.
macro_rules! unsupported {
    ($($name:ident)*) => { $(#[allow(non_camel_case_types)] pub enum $name {})* };
}

unsupported! {
    BroadcastContext ScopeFifo ThreadBuilder ThreadPool Yield broadcast in_place_scope_fifo max_num_threads scope
    scope_fifo spawn spawn_broadcast spawn_fifo yield_local yield_now
}
