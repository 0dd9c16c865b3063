//! How a run of steps is cut up, so that reading and SoftId's learning go on beside the rest.

use std::ops::Range;

/// No batch of commits crosses a multiple of this.
pub const CHUNK: usize = 512;
/// A round of SoftId's learning goes on beside one chunk, or beside more once they are little of the run so far.
const CHUNKS_BEFORE_LONGER_ROUNDS: usize = 8;
const MAX_CHUNKS_PER_ROUND: usize = 4;
/// Many threads read more chunks at once, or they would all wait for the largest commit of each.
const THREADS_PER_CHUNK: usize = 8;

/// The step before which SoftId's next round takes effect. It decides verdicts, so threads must not change it.
pub fn end_of_round(done: usize, total: usize) -> usize {
    let chunks = 1 << (done / CHUNK / CHUNKS_BEFORE_LONGER_ROUNDS).min(MAX_CHUNKS_PER_ROUND.ilog2() as usize);
    (done + 1).next_multiple_of(chunks * CHUNK).min(total)
}

/// The next steps whose commits are read at once.
pub fn read_together(done: usize, total: usize) -> Range<usize> {
    done..end_of_round(done, total).min(done + CHUNK * rayon::current_num_threads().div_ceil(THREADS_PER_CHUNK))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_ends_wherever_a_round_does_on_any_number_of_threads() {
        let total = 20_100;
        let ends = |next: fn(usize, usize) -> usize| {
            Vec::from_iter(std::iter::successors(Some(0), |&done| (done < total).then(|| next(done, total))))
        };
        let rounds = ends(end_of_round);
        assert_eq!((rounds[1], rounds[rounds.len() - 2]), (CHUNK, 36 * CHUNK));
        for threads in [1, 17, 40] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let reads = pool.install(|| ends(|done, total| read_together(done, total).end));
            assert!(rounds.iter().all(|end| reads.contains(end)), "{threads}");
            assert!(reads.iter().all(|&end| end % CHUNK == 0 || end == total), "{threads}");
        }
    }
}
