//! Hashed character n-grams. A character is a byte here, so text in any encoding works.

/// The longest n-gram that fits the rolling window.
pub const MAX_LENGTH: usize = 16;

/// The hash of every run of `length` bytes, in order. Equal runs of different lengths hash differently.
///
/// # Panics
/// If `length` is 0 or above [`MAX_LENGTH`].
#[inline]
pub fn hashes(text: &[u8], length: usize) -> impl ExactSizeIterator<Item = u32> + '_ {
    assert!((1..=MAX_LENGTH).contains(&length));
    let mask = u128::MAX >> (128 - 8 * length);
    let (head, rest) = text.split_at(text.len().min(length - 1));
    let mut window = head.iter().fold(0, |window, &byte| window << 8 | u128::from(byte));
    rest.iter().map(move |&byte| {
        window = window << 8 | u128::from(byte);
        let run = window & mask;
        mix(run as u64, (run >> 64) as u64 ^ (length as u64).rotate_right(8))
    })
}

/// Hashes two words into one, for building n-grams of things other than bytes.
#[inline]
pub fn mix(first: u64, second: u64) -> u32 {
    let product = u128::from(first ^ 0x243f_6a88_85a3_08d3) * u128::from(second ^ 0x9e37_79b9_7f4a_7c15);
    let folded = product as u64 ^ (product >> 64) as u64;
    (folded.wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
}

/// Each distinct hash and how often it occurs, in order of first occurrence.
pub fn count(hashes: impl ExactSizeIterator<Item = u32>) -> Vec<(u32, u32)> {
    // Scoring spends most of its time here. The keys are hashes already, so they index a table directly.
    let mask = (3 * hashes.len()).next_power_of_two() - 1;
    let mut positions = vec![u32::MAX; mask + 1];
    let mut counts: Vec<(u32, u32)> = Vec::with_capacity(hashes.len());
    for hash in hashes {
        let mut slot = hash as usize & mask;
        loop {
            match counts.get_mut(positions[slot] as usize) {
                Some((known, count)) if *known == hash => break *count += 1,
                Some(_) => slot = (slot + 1) & mask,
                None => {
                    positions[slot] = counts.len() as u32;
                    break counts.push((hash, 1));
                }
            }
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn hashes_count_like_the_runs_themselves() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let text: Vec<u8> = (0..random.usize(..200)).map(|_| b"ab\0"[random.usize(..3)]).collect();
            let length = random.usize(1..=MAX_LENGTH);
            let mut expected = BTreeMap::new();
            for run in text.windows(length) {
                *expected.entry(run).or_insert(0) += 1;
            }
            let counts = BTreeMap::from_iter(count(hashes(&text, length)));
            assert_eq!(counts.len(), expected.len());
            for (run, times) in expected {
                assert_eq!(counts[&hashes(run, length).next().unwrap()], times);
            }
        }
    }

    #[test]
    fn lengths_do_not_share_hashes() {
        assert_ne!(hashes(b"\0ab", 3).next(), hashes(b"ab", 2).next());
    }
}
