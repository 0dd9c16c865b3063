//! Has this been seen before? A bit per hash, in a table that grows with the history and then stays bounded.

use anyhow::Result;

use super::tensors::{Array, TensorFile, TensorWriter};

const MIN_WORDS: usize = 1 << 13;
/// Growing copies the set bits, so it happens while they are still few.
const GROW_AT: f64 = 0.015;
const GROWTH: usize = 8;
/// A fuller table would call too much familiar, so it forgets a stripe; what is still in use soon returns.
const FORGET_AT: f64 = 0.3;
const STRIPES: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Seen {
    words: Array<u64>,
    set: u64,
    next_stripe: usize,
}

/// A borrowed table, for many lookups.
#[derive(Clone, Copy)]
pub struct Lookup<'a>(&'a [u64]);

impl Lookup<'_> {
    #[inline]
    pub fn has(self, hash: u32) -> bool {
        self.0.get((hash as usize / 64) & self.0.len().wrapping_sub(1)).is_some_and(|word| word >> (hash % 64) & 1 == 1)
    }
}

impl Seen {
    pub fn lookup(&self) -> Lookup<'_> {
        Lookup(&self.words)
    }

    pub fn learn(&mut self, hashes: &[u32], max_bytes: usize) {
        let words = self.words.to_mut();
        words.resize(words.len().max(MIN_WORDS), 0);
        for chunk in hashes.chunks(1024) {
            let mask = words.len() - 1;
            for &hash in chunk {
                let word = &mut words[(hash as usize / 64) & mask];
                self.set += !*word >> (hash % 64) & 1;
                *word |= 1 << (hash % 64);
            }
            let fill = self.set as f64 / (64 * words.len()) as f64;
            let copies = (max_bytes / 8 / words.len()).min(GROWTH);
            if fill > GROW_AT && copies > 1 {
                *words = words.repeat(copies);
                self.set *= copies as u64;
            } else if fill > FORGET_AT {
                let width = words.len() / STRIPES;
                for word in &mut words[self.next_stripe % STRIPES * width..][..width] {
                    self.set -= u64::from(std::mem::take(word).count_ones());
                }
                self.next_stripe += 1;
            }
        }
    }

    pub fn save<'a>(&'a self, name: &str, out: &mut TensorWriter<'a>) {
        out.array(name, &self.words);
        out.value(&format!("{name}.counts"), &(self.set, self.next_stripe));
    }

    pub fn load(name: &str, from: &TensorFile) -> Result<Self> {
        let words = from.array::<u64>(name)?;
        from.require(words.is_empty() || words.len().is_power_of_two(), name)?;
        let (set, next_stripe) = from.value(&format!("{name}.counts"))?;
        Ok(Self { words, set, next_stripe })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growing_forgets_nothing_and_a_flood_never_fills_it() {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut random = |count| (0..count).map(|_| rng.u32(..)).collect::<Vec<_>>();
        let (mut seen, first) = (Seen::default(), random(50_000));
        seen.learn(&first, 1 << 19);
        assert_eq!(seen.words.len(), 1 << 16);
        assert!(first.iter().all(|&hash| seen.lookup().has(hash)));
        seen.learn(&random(4_000_000), 1 << 19);
        assert!(random(10_000).into_iter().filter(|&hash| seen.lookup().has(hash)).count() < 3300);
    }
}
