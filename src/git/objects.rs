//! Reading objects, on any thread.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, OnceLock, PoisonError, RwLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use anyhow::{Context, Result, anyhow, ensure};
use gix_object::{Find, FindHeader, Kind};
use gix_odb::{HandleArc, Store};

use super::{Commit, Id, IdMap, IdSet, packs::Packs};

/// No object larger than this is read.
pub const MAX_OBJECT: u64 = 64 << 20;
/// What to do about missing objects.
pub const FAULT_REMEDY: &str = "in a partial clone run `git fetch --refetch --no-filter`, else `git fsck`";
/// gix's own cache, one for each thread.
const DELTA_CACHE: usize = 16 << 20;
/// After this many objects it is a history that is being read, which repays mapping the packs again.
const BULK_READS: usize = 500;

/// An object's content, which a cache may hold too.
pub type Bytes = Arc<Vec<u8>>;

/// A repository's objects, with those of a push in quarantine. Replace refs and grafts are ignored.
pub struct Objects {
    stores: Vec<Arc<Store>>,
    shallow: IdSet,
    idle: Mutex<Vec<Reader>>,
    shared: Arc<Shared>,
}

/// One thread's view of the objects, with its caches.
pub struct Reader {
    handles: Vec<HandleArc>,
    inflate: RefCell<libdeflater::Decompressor>,
    shared: Arc<Shared>,
}

/// What all the readers of one repository have in common.
#[derive(Default)]
struct Shared {
    is_interrupted: AtomicBool,
    faults: AtomicUsize,
    /// Counted up to `BULK_READS`.
    reads: AtomicUsize,
    packs: OnceLock<Packs>,
    /// The tree of each commit being diffed, so that a parent is not read again for it.
    trees: RwLock<IdMap<Id>>,
}

impl Objects {
    pub(super) fn open(folders: &[&Path], hash: gix_hash::Kind, shallow: IdSet) -> Result<Self> {
        let open = |folder: &&Path| {
            // A delta's base can be far larger than its result, which is all that a header tells.
            let alloc_limit_bytes = Some(3 * MAX_OBJECT as usize);
            let options = gix_odb::store::init::Options { alloc_limit_bytes, ..Default::default() };
            Store::at_opts(folder.into(), hash, &mut std::iter::empty(), options)
                .map(Arc::new)
                .with_context(|| format!("cannot open the objects in {}", folder.display()))
        };
        Ok(Self {
            stores: folders.iter().map(open).collect::<Result<_>>()?,
            shallow,
            idle: Mutex::default(),
            shared: Arc::default(),
        })
    }

    /// Lends a reader, whose caches stay warm for the next borrower.
    pub fn with_reader<T>(&self, work: impl FnOnce(&Reader) -> T) -> T {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let reader = idle().pop();
        let reader = reader.unwrap_or_else(|| self.reader());
        let result = work(&reader);
        idle().push(reader);
        result
    }

    pub fn commit(&self, id: Id) -> Result<Commit> {
        self.with_reader(|reader| reader.commit(id))
    }

    /// Whether a shallow clone lacks this commit's parents.
    pub fn is_shallow_boundary(&self, id: Id) -> bool {
        self.shallow.contains(&id)
    }

    pub fn is_shallow(&self) -> bool {
        !self.shallow.is_empty()
    }

    /// Tells whether the repository had an object before the push in quarantine.
    pub fn outside_quarantine(&self) -> impl Fn(Id) -> bool + use<> {
        let mut handle = self.stores[self.stores.len() - 1].to_handle_arc();
        handle.refresh_never();
        move |id| gix_object::Exists::exists(&handle, &id.0)
    }

    /// How many reads so far met a missing or corrupt object.
    pub fn faults(&self) -> usize {
        self.shared.faults.load(Ordering::Relaxed)
    }

    /// A switch that makes every later read fail, which stops work on other threads.
    pub fn interrupter(&self) -> impl FnOnce() + use<> {
        let shared = self.shared.clone();
        move || shared.is_interrupted.store(true, Ordering::Relaxed)
    }

    /// Readies for diffing these commits, most of whose parents are among them.
    pub fn remember_trees(&self, commits: &[&Commit]) {
        let trees = commits.iter().map(|commit| (commit.id, commit.tree)).collect();
        *self.shared.trees.write().unwrap_or_else(PoisonError::into_inner) = trees;
    }

    fn reader(&self) -> Reader {
        let cache = || Box::new(gix_pack::cache::lru::MemoryCappedHashmap::new(DELTA_CACHE)) as Box<_>;
        let mut handles: Vec<_> = self.stores.iter().map(|store| store.to_cache_arc().with_pack_cache(cache)).collect();
        // A quarantine never changes, and a miss there is normal: do not rescan its folder for each one.
        handles.iter_mut().rev().skip(1).for_each(|handle| handle.refresh_never());
        Reader { handles, inflate: RefCell::default(), shared: self.shared.clone() }
    }
}

impl Reader {
    pub fn commit(&self, id: Id) -> Result<Commit> {
        Commit::parse(id, &self.read(id, Kind::Commit)?)
    }

    pub fn blob(&self, id: Id) -> Result<Bytes> {
        self.read(id, Kind::Blob)
    }

    /// `None` if it is larger than `limit`, which is found out without reading it, or if it cannot be read.
    pub fn small_blob(&self, id: Id, limit: u64) -> Option<Bytes> {
        if self.is_interrupted() {
            return None;
        }
        let (kind, data) = self.find_in_bulk(id, limit).or_else(|| {
            let header = self.handles.iter().find_map(|handle| handle.try_header(&id.0).ok()?)?;
            (header.size <= limit).then(|| self.find(id).ok())?
        })?;
        (kind == Kind::Blob && data.len() as u64 <= limit).then_some(data)
    }

    /// The commit that `id` is or, through tags, names. `None` for a tree or a blob.
    pub fn peel(&self, mut id: Id) -> Result<Option<Id>> {
        loop {
            match self.header(id)?.kind {
                Kind::Commit => return Ok(Some(id)),
                Kind::Tree | Kind::Blob => return Ok(None),
                Kind::Tag => {
                    let tag = self.read(id, Kind::Tag)?;
                    let hex = tag.strip_prefix(b"object ").and_then(|rest| rest.split(|&byte| byte == b'\n').next());
                    id = hex.and_then(Id::from_hex).with_context(|| format!("tag {id} is corrupt"))?;
                }
            }
        }
    }

    pub(super) fn tree_of(&self, commit: Id) -> Result<Id> {
        let known = self.shared.trees.read().unwrap_or_else(PoisonError::into_inner).get(&commit).copied();
        known.map_or_else(|| Ok(self.commit(commit)?.tree), Ok)
    }

    pub(super) fn read(&self, id: Id, kind: Kind) -> Result<Bytes> {
        ensure!(!self.is_interrupted(), "reading was interrupted");
        if id.0.is_empty_tree() && kind == Kind::Tree {
            return Ok(Bytes::default());
        }
        let (actual, data) = self.find_in_bulk(id, MAX_OBJECT).map_or_else(|| self.find(id), Ok)?;
        ensure!(actual == kind, "object {id} is a {actual}, not a {kind}");
        check_size(id, data.len() as u64)?;
        Ok(data)
    }

    fn find_in_bulk(&self, id: Id, limit: u64) -> Option<(Kind, Bytes)> {
        let count = |reads| (reads < BULK_READS).then_some(reads + 1);
        if self.shared.reads.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count).is_ok() {
            return None;
        }
        self.packs().find(id, limit, &mut self.inflate.borrow_mut())
    }

    /// For reading on a guess: a commit that is loose, missing or corrupt is `None`, and counts as no fault.
    pub(super) fn packed_commit(&self, id: Id) -> Option<Commit> {
        let packs = Some(self.packs()).filter(|_| !self.is_interrupted())?;
        let (kind, data) = packs.find(id, MAX_OBJECT, &mut self.inflate.borrow_mut())?;
        Commit::parse(id, &data).ok().filter(|_| kind == Kind::Commit)
    }

    /// Up to `count` commits from anywhere in the packs.
    pub(super) fn some_packed_commits(&self, count: usize) -> Vec<Id> {
        self.packs().some_commits(count)
    }

    fn is_interrupted(&self) -> bool {
        self.shared.is_interrupted.load(Ordering::Relaxed)
    }

    fn packs(&self) -> &Packs {
        self.shared.packs.get_or_init(|| {
            let stores: Vec<_> = self.handles.iter().map(|handle| handle.store_ref()).collect();
            let with_alternates =
                |store: &&Store| store.alternate_db_paths().into_iter().flatten().chain([store.path().to_owned()]);
            Packs::open(&stores.iter().flat_map(with_alternates).collect::<Vec<PathBuf>>(), stores[0].object_hash())
        })
    }

    fn find(&self, id: Id) -> Result<(Kind, Bytes)> {
        let mut data = Vec::new();
        let mut found = None;
        for handle in &self.handles {
            match handle.try_find(&id.0, &mut data) {
                Ok(object) => found = object.map(|object| (object.kind, object.data.len())),
                Err(error) => {
                    check_size(id, self.header(id)?.size)?;
                    return Err(self.corrupt(id, error));
                }
            }
            if found.is_some() {
                break;
            }
        }
        let (kind, size) = found.ok_or_else(|| self.missing(id))?;
        data.truncate(size);
        Ok((kind, Arc::new(data)))
    }

    fn header(&self, id: Id) -> Result<gix_object::Header> {
        for handle in &self.handles {
            let header = handle.try_header(&id.0);
            if let Some(header) = header.map_err(|error| self.corrupt(id, error))? {
                return Ok(header);
            }
        }
        Err(self.missing(id))
    }

    fn missing(&self, id: Id) -> anyhow::Error {
        self.shared.faults.fetch_add(1, Ordering::Relaxed);
        anyhow!("object {id} is missing; {FAULT_REMEDY}")
    }

    fn corrupt(&self, id: Id, error: impl std::fmt::Display) -> anyhow::Error {
        self.shared.faults.fetch_add(1, Ordering::Relaxed);
        anyhow!("object {id} is corrupt ({error}); run `git fsck`")
    }
}

fn check_size(id: Id, size: u64) -> Result<()> {
    ensure!(size <= MAX_OBJECT, "object {id} is {} MiB, past the limit of {} MiB", size >> 20, MAX_OBJECT >> 20);
    Ok(())
}
