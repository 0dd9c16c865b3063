//! Reading packed objects in bulk, with one cache for all threads.
//!
//! gix caches only the last link of a delta chain and never its base, so reading a history inflates the
//! same bases over and over. Whatever is not found here, for any reason, is left to gix, which says why.

use std::{
    num::NonZeroUsize,
    ops::RangeInclusive,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use clru::{CLruCache, CLruCacheConfig, WeightScale};
use gix_object::Kind;
use gix_pack::{
    Bundle,
    data::{Entry, entry::Header},
};
use libdeflater::Decompressor;
use rustc_hash::FxBuildHasher;

use super::{Bytes, Id};

/// Touching a large cache would cost a short history more than it saves. So it doubles, up to the limit, once
/// `TURNOVERS` times its size has passed through it.
const CACHE_BYTES: RangeInclusive<usize> = 32 << 20..=128 << 20;
const TURNOVERS: usize = 16;
/// The cache is cut into shards, each with its own lock, so that many threads seldom wait for each other.
const THREADS_PER_SHARD: usize = 4;
const MAX_SHARDS: usize = 8;
/// What an entry costs besides its content.
const ENTRY_BYTES: usize = 128;
/// One link in this many is kept on the way down a chain, so that its neighbours are cheap to reach.
const KEPT_EVERY: usize = 8;
/// Git writes no longer chain; a cycle ends here too.
const MAX_CHAIN: usize = 4095;
/// A miss searches every pack, and the largest hold nearly all of a history.
const MAX_PACKS: usize = 16;
/// More than most repositories have.
const OBJECTS_PER_COMMIT: usize = 30;
/// Few commits are stored as deltas, so this many other entries in a row mean that the commits have ended.
const MAX_DELTA_RUN: usize = 16;

/// A pack's number, and an offset in it.
type Key = (usize, u64);
type Object = (Kind, Bytes);
type Cache = CLruCache<Key, Object, FxBuildHasher, BySize>;

struct Shard {
    cache: Cache,
    /// All the bytes that it was ever offered.
    offered: usize,
}

struct BySize;

impl WeightScale<Key, Object> for BySize {
    fn weight(&self, _: &Key, (_, data): &Object) -> usize {
        data.len() + ENTRY_BYTES
    }
}

pub(super) struct Packs {
    bundles: Vec<Bundle>,
    shards: Vec<Mutex<Shard>>,
}

impl Packs {
    /// Maps the largest packs of these object folders.
    pub fn open(folders: &[PathBuf], hash: gix_hash::Kind) -> Self {
        let files = folders.iter().filter_map(|folder| folder.join("pack").read_dir().ok()).flatten().flatten();
        let indices = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "idx"));
        let mut indices: Vec<_> = indices.filter_map(|file| Some((file.metadata().ok()?.len(), file.path()))).collect();
        indices.sort();
        let bundles = indices.iter().rev().take(MAX_PACKS).filter_map(|(_, path)| Bundle::at(path, hash).ok());
        let count = rayon::current_num_threads().div_ceil(THREADS_PER_SHARD).min(MAX_SHARDS);
        let shard = |_| Mutex::new(Shard { cache: empty_cache(CACHE_BYTES.start() / count), offered: 0 });
        Self { bundles: bundles.collect(), shards: (0..count).map(shard).collect() }
    }

    /// Allocates nothing larger than `limit`.
    pub fn find(&self, id: Id, limit: u64, inflate: &mut Decompressor) -> Option<Object> {
        let (number, mut offset) = (0..self.bundles.len()).find_map(|pack| Some((pack, self.offset(pack, id)?)))?;
        let pack = &self.bundles[number].pack;
        let mut inflated = |entry: &Entry| {
            let mut data = vec![0; within(limit, entry.decompressed_size)?];
            let rest = pack.entry_slice(entry.data_offset..pack.pack_end() as u64)?;
            (inflate.zlib_decompress(rest, &mut data) == Ok(data.len())).then_some(data)
        };
        let mut chain = Vec::new();
        let (kind, mut data) = loop {
            if let Some(object) = self.shard(offset).cache.get(&(number, offset)) {
                break object.clone();
            }
            let entry = pack.entry(offset).ok().filter(|_| chain.len() <= MAX_CHAIN)?;
            let base = match entry.header {
                Header::OfsDelta { base_distance } => entry.checked_base_pack_offset(base_distance)?,
                Header::RefDelta { base_id } => self.offset(number, Id(base_id))?,
                whole => {
                    let object = (whole.as_kind()?, Arc::new(inflated(&entry)?));
                    // A commit is read once.
                    if object.0 != Kind::Commit || !chain.is_empty() {
                        self.keep((number, offset), object.clone());
                    }
                    break object;
                }
            };
            chain.push((std::mem::replace(&mut offset, base), entry));
        };
        for (left, (offset, entry)) in chain.iter().enumerate().rev() {
            data = Arc::new(apply(&data, &inflated(entry)?, limit)?);
            if left.is_multiple_of(KEPT_EVERY) {
                self.keep((number, *offset), (kind, data.clone()));
            }
        }
        Some((kind, data))
    }

    /// Up to `count` commits. An index is in order of hash, so its first ones lie all over the history.
    pub fn some_commits(&self, count: usize) -> Vec<Id> {
        let Some(Bundle { pack, index }) = self.bundles.first() else { return Vec::new() };
        let sample = (0..index.num_objects()).take(count * OBJECTS_PER_COMMIT);
        let mut sample: Vec<_> = sample.map(|at| (index.pack_offset_at_index(at), at)).collect();
        sample.sort_unstable();
        // Git writes the commits first, and touching the rest of a pack would page it in.
        let is_commit = |&&(offset, _): &&_| pack.entry(offset).is_ok_and(|entry| entry.header == Header::Commit);
        let runs = sample.chunks(MAX_DELTA_RUN).take_while(|run| run.iter().any(|object| is_commit(&object)));
        let end = sample.len().min(runs.count() * MAX_DELTA_RUN);
        let commits = sample[..end].iter().step_by(end.div_ceil(count).max(1)).filter(is_commit);
        commits.map(|&(_, at)| Id(index.oid_at_index(at).into())).collect()
    }

    fn offset(&self, pack: usize, id: Id) -> Option<u64> {
        let index = &self.bundles[pack].index;
        index.lookup(id.0).map(|at| index.pack_offset_at_index(at))
    }

    fn keep(&self, key: Key, object: Object) {
        let Shard { cache, offered } = &mut *self.shard(key.1);
        *offered += object.1.len();
        let doubled = 2 * cache.capacity();
        if *offered > TURNOVERS * cache.capacity() && doubled * self.shards.len() <= *CACHE_BYTES.end() {
            // Not `resize`, after which clru 0.6.3 can panic.
            *cache = empty_cache(doubled);
        }
        if object.1.len() < cache.capacity() / 2 {
            _ = cache.put_with_weight(key, object);
        }
    }

    fn shard(&self, offset: u64) -> MutexGuard<'_, Shard> {
        self.shards[offset as usize % self.shards.len()].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn empty_cache(bytes: usize) -> Cache {
    let config = CLruCacheConfig::new(NonZeroUsize::new(bytes).unwrap_or(NonZeroUsize::MIN));
    CLruCache::with_config(config.with_hasher(FxBuildHasher).with_scale(BySize))
}

fn within(limit: u64, size: u64) -> Option<usize> {
    (size <= limit).then_some(size as usize)
}

/// Applies a delta, as `gitformat-pack(5)` describes it.
fn apply(base: &[u8], mut delta: &[u8], limit: u64) -> Option<Vec<u8>> {
    read_size(&mut delta).filter(|&size| size == base.len() as u64)?;
    let size = within(limit, read_size(&mut delta)?)?;
    let mut result = Vec::with_capacity(size);
    while let Some(&command) = delta.split_off_first() {
        let piece = match command {
            0 => return None,
            1..128 => delta.split_off(..usize::from(command))?,
            _ => {
                // Each of its seven low bits says that one more byte follows: four of offset, three of length.
                let mut fields = 0;
                for byte in (0..7).filter(|byte| command >> byte & 1 == 1) {
                    fields |= u64::from(*delta.split_off_first()?) << (8 * byte);
                }
                let length = if fields >> 32 == 0 { 1 << 16 } else { (fields >> 32) as usize };
                base.get(fields as u32 as usize..)?.get(..length)?
            }
        };
        if piece.len() > size - result.len() {
            return None;
        }
        result.extend_from_slice(piece);
    }
    (result.len() == size).then_some(result)
}

fn read_size(delta: &mut &[u8]) -> Option<u64> {
    let mut size = 0;
    for shift in (0..63).step_by(7) {
        let byte = *delta.split_off_first()?;
        size |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Some(size);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::{super::objects::MAX_OBJECT, *};

    #[test]
    fn a_delta_copies_and_inserts_and_a_damaged_one_never_panics() {
        let delta = [6, 7, 0b1001_0001, 3, 3, 2, b'-', b'-', 0b1001_0000, 2];
        assert_eq!(apply(b"abcdef", &delta, MAX_OBJECT).unwrap(), b"def--ab");
        assert!((0..delta.len()).all(|cut| apply(b"abcdef", &delta[..cut], MAX_OBJECT).is_none()));
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..5000 {
            let mut damaged = delta;
            damaged[rng.usize(2..delta.len())] = rng.u8(..);
            assert!(apply(b"abcdef", &damaged, MAX_OBJECT).is_none_or(|result| result.len() == 7));
        }
    }

    #[test]
    fn every_packed_object_reads_back() {
        let folder = tempfile::tempdir().unwrap();
        let repo = git2::Repository::init_bare(folder.path()).unwrap();
        let mut builder = repo.packbuilder().unwrap();
        let (mut rng, mut text, mut versions) = (fastrand::Rng::with_seed(6), "line\n".repeat(20_000), Vec::new());
        for _ in 0..40 {
            text.insert_str(rng.usize(..text.len()), &rng.u64(..).to_string());
            let id = repo.blob(text.as_bytes()).unwrap();
            builder.insert_object(id, Some("file")).unwrap();
            versions.push((Id::from_bytes(id.as_bytes()), text.clone()));
        }
        builder.write(&folder.path().join("objects/pack"), 0).unwrap();

        let packs = Packs::open(&[folder.path().join("objects")], gix_hash::Kind::Sha1);
        assert!(packs.bundles[0].pack.data_len() < 10_000, "the versions are deltas");
        for (id, text) in versions {
            assert!(
                packs.find(id, MAX_OBJECT, &mut Decompressor::new()) == Some((Kind::Blob, Arc::new(text.into_bytes())))
            );
        }
    }

    #[test]
    fn the_cache_grows_with_what_passes_through_it_up_to_its_limit() {
        let (packs, object) = (Packs::open(&[], gix_hash::Kind::Sha1), (Kind::Blob, Arc::new(vec![0; 1 << 20])));
        let mut offset = 0;
        let mut capacity_after = |count: usize| {
            for _ in 0..count {
                offset += 1;
                packs.keep((0, offset), object.clone());
                assert!(packs.shard(offset).cache.get(&(0, offset)).is_some());
            }
            packs.shards.iter().map(|shard| shard.lock().unwrap().cache.capacity()).sum::<usize>()
        };
        assert!(capacity_after(100) <= *CACHE_BYTES.start());
        assert!((CACHE_BYTES.end() / 2..=*CACHE_BYTES.end()).contains(&capacity_after(10_000)));
    }
}
