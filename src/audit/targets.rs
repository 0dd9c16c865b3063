//! Which repositories an audit covers, and how they are shared among threads and shards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result};
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::git::Repository;

/// A small repository keeps about this many threads busy.
const THREADS_PER_TARGET: usize = 4;

/// A repository to audit. It may turn out to be broken.
#[derive(Clone, Debug)]
pub struct Target {
    /// What reports call it; different for each target.
    pub name: String,
    /// Where it is.
    pub path: PathBuf,
}

impl Target {
    /// Opens it.
    pub fn open(&self) -> Result<Repository> {
        if is_repository(&self.path) { Repository::open_exactly(&self.path) } else { Repository::open(&self.path) }
    }
}

/// The repositories at or under `paths`, by name.
pub fn find(paths: &[PathBuf]) -> Vec<Target> {
    let mut by_location = BTreeMap::new();
    for target in paths.iter().flat_map(|path| under(path)) {
        by_location.entry(real(&target.path)).or_insert(target);
    }
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for target in by_location.into_values() {
        by_name.entry(target.name.clone()).or_default().push(target);
    }
    for target in by_name.values_mut().filter(|namesakes| namesakes.len() > 1).flatten() {
        target.name = target.path.display().to_string();
    }
    by_name.into_values().flatten().collect()
}

/// Works on as many targets at once as keep the threads busy, and no more, since each takes memory. The results are
/// in the order of the targets.
pub fn side_by_side<T: Send>(targets: &[Target], work: impl Fn(usize, &Target) -> T + Sync) -> Vec<T> {
    let mut results: Vec<_> = targets.iter().map(|_| None).collect();
    let queue = Mutex::new(targets.iter().zip(&mut results).enumerate());
    let drain = || {
        while let Some((at, (target, result))) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            *result = Some(work(at, target));
        }
    };
    // Not rayon's tasks: a thread that waits within one repository would start on another.
    thread::scope(|scope| {
        let count = rayon::current_num_threads().div_ceil(THREADS_PER_TARGET).min(targets.len());
        (1..count).for_each(|_| _ = scope.spawn(drain));
        drain();
    });
    results.into_iter().flatten().collect()
}

fn under(folder: &Path) -> Vec<Target> {
    let mut found = Vec::new();
    let mut walk = WalkDir::new(folder).follow_links(true).min_depth(1).into_iter();
    while let Some(entry) = (!is_repository(folder)).then(|| walk.next()).flatten() {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() && is_repository(entry.path()) => {
                walk.skip_current_dir();
                entry.into_path()
            }
            // A folder that cannot be listed may hold a repository, so it is reported as a broken one.
            Err(error) if error.depth() > 0 && error.loop_ancestor().is_none() => error.path().unwrap_or(folder).into(),
            _ => continue,
        };
        found.push(Target { name: name(path.strip_prefix(folder).unwrap_or(&path)), path });
    }
    if found.is_empty() {
        // A link keeps the name that the user knows it by.
        let is_named = is_repository(folder) && folder.file_name().is_some_and(|name| name != ".git");
        let location = if is_named { folder.to_owned() } else { real(folder) };
        let top = location.ancestors().find(|path| is_repository(path) && !path.ends_with(".git")).unwrap_or(&location);
        found.push(Target { name: name(top.file_name().map_or(top, Path::new)), path: folder.to_owned() });
    }
    found
}

/// Generous, so that a damaged repository is reported and not passed over.
fn is_repository(path: &Path) -> bool {
    let has = |name| path.join(name).symlink_metadata().is_ok();
    has(".git") || ["HEAD", "objects", "refs"].into_iter().filter(|name| has(name)).count() >= 2
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn name(path: &Path) -> String {
    let name = path.to_string_lossy();
    name.strip_suffix(".git").unwrap_or(&name).to_owned()
}

/// One of several runs that share a fleet's repositories between them.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// Decided by the name alone, so that a repository added while shards run moves no other.
    pub fn holds(self, target: &Target) -> bool {
        xxh3_64(target.name.as_bytes()) % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (index, count) = text.split_once('/').unwrap_or_default();
        let shard = index.parse().ok().zip(count.parse().ok()).map(|(index, count)| Self { index, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .context("write I/N with I from 1 to N, such as 2/8")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn shards_count_from_one() {
        for text in ["0/4", "5/4", "1/0", "3", "-1/4", "a/b", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_repository_falls_to_exactly_one_shard(name in ".{0,20}", count in 1..50u64) {
            let target = Target { name, path: PathBuf::new() };
            let holders = (1..=count).filter(|index| format!("{index}/{count}").parse::<Shard>().unwrap().holds(&target));
            prop_assert_eq!(holders.count(), 1);
        }
    }
}
