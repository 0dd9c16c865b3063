//! Plays recorded tasks on simulated workers, which steal work as rayon's do.
//!
//! A worker that waits for a stolen task runs another meanwhile, and goes on with its own only when both have ended.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// What it costs to wake a worker and hand it a task, in nanoseconds.
const STEAL: u64 = 5_000;

pub type Task = Vec<Piece>;

pub enum Piece {
    /// In nanoseconds.
    Work(u64),
    /// Two tasks that may run at once.
    Join(usize, usize),
}

enum Frame {
    /// A task, and its next piece.
    Running(usize, usize),
    Awaiting(usize),
}

#[derive(Default)]
struct Worker {
    stack: Vec<Frame>,
    /// The tasks that others may steal, oldest first.
    offered: VecDeque<usize>,
}

/// How long the first task takes.
pub fn nanoseconds(tasks: &[Task], workers: usize) -> u64 {
    let mut idle: Vec<usize> = (1..workers).collect();
    let mut workers: Vec<Worker> = (0..workers).map(|_| Worker::default()).collect();
    workers[0].stack.push(Frame::Running(0, 0));
    let (mut has_ended, mut awaited_by) = (vec![false; tasks.len()], vec![0; tasks.len()]);
    let mut turns = BinaryHeap::from([Reverse((0, 0))]);
    let mut victim = 0;
    while let Some(Reverse((now, me))) = turns.pop() {
        let worker = &mut workers[me];
        let mut pause = Some(0);
        match worker.stack.pop() {
            Some(Frame::Running(task, next)) => match tasks[task].get(next) {
                None if task == 0 => return now,
                None => {
                    has_ended[task] = true;
                    turns.extend(idle.extract_if(.., |other| *other == awaited_by[task]).map(|it| Reverse((now, it))));
                }
                Some(&Piece::Work(time)) => {
                    worker.stack.push(Frame::Running(task, next + 1));
                    pause = Some(time);
                }
                Some(&Piece::Join(first, second)) => {
                    awaited_by[second] = me;
                    let frames = [Frame::Running(task, next + 1), Frame::Awaiting(second), Frame::Running(first, 0)];
                    worker.stack.extend(frames);
                    worker.offered.push_back(second);
                    turns.extend(idle.pop().map(|other| Reverse((now, other))));
                }
            },
            Some(Frame::Awaiting(task)) if has_ended[task] => {}
            waiting => {
                worker.stack.extend(waiting);
                let own = worker.offered.pop_back();
                let stolen = || {
                    (0..workers.len()).find_map(|_| {
                        victim = (victim + 1) % workers.len();
                        workers[victim].offered.pop_front()
                    })
                };
                let found = own.map(|task| (task, 0)).or_else(|| Some(({ stolen }()?, STEAL)));
                workers[me].stack.extend(found.map(|(task, _)| Frame::Running(task, 0)));
                pause = found.map(|(_, cost)| cost);
            }
        }
        match pause {
            Some(pause) => turns.push(Reverse((now + pause, me))),
            None => idle.push(me),
        }
    }
    unreachable!("some worker is busy until the first task ends")
}

#[cfg(test)]
mod tests {
    use super::{Piece::*, *};

    const MS: u64 = 1_000_000;

    #[test]
    fn halves_overlap_as_far_as_there_are_workers() {
        let leaf = || vec![Work(10 * MS)];
        let tasks = [vec![Work(MS), Join(1, 2), Work(MS)], vec![Join(3, 4)], vec![Join(5, 6)]];
        let tasks: Vec<_> = tasks.into_iter().chain([(); 4].map(|()| leaf())).collect();
        assert_eq!([1, 2, 4, 32].map(|workers| nanoseconds(&tasks, workers) / MS), [42, 22, 12, 12]);
    }

    #[test]
    fn a_worker_that_steals_while_it_waits_holds_up_its_own_task() {
        // Worker 0 waits for task 4 and meanwhile takes the long task 6, which delays the rest of task 1.
        let tasks = [
            vec![Join(1, 2)],
            vec![Join(3, 4), Work(50 * MS)],
            vec![Work(MS), Join(5, 6)],
            vec![Work(2 * MS)],
            vec![Work(3 * MS)],
            vec![Work(10 * MS)],
            vec![Work(40 * MS)],
        ];
        assert_eq!([3, 4].map(|workers| nanoseconds(&tasks, workers) / MS), [92, 53]);
    }
}
