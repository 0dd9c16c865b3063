//! Which paths a commit changes.

use anyhow::{Context, Result, anyhow, ensure};
use bstr::BString;
use gix_object::{Kind, TreeRefIter, tree::EntryKind};

use super::{Bytes, Commit, Id, Reader};

/// A tree bomb names the same small trees over and over, so count what it expands to.
const MAX_PATHS: usize = 250_000;
const MAX_TREES: usize = 250_000;
const MAX_PATH_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Submodule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub id: Id,
    pub mode: Mode,
}

/// A path that differs from every parent.
#[derive(Clone, Debug)]
pub struct PathChange {
    pub path: BString,
    /// What the parents have there, for those that have the path.
    pub before: Vec<Entry>,
    pub after: Option<Entry>,
}

struct Comparison<'a> {
    reader: &'a Reader,
    changes: Vec<PathChange>,
    trees: usize,
    path_bytes: usize,
}

impl Reader {
    /// The paths at which `commit` differs from all of its parents; for a root commit, every path.
    pub fn changed_paths(&self, commit: &Commit) -> Result<Vec<PathChange>> {
        let mut trees = vec![Some(commit.tree)];
        for &parent in &commit.parents {
            trees.push(Some(self.tree_of(parent)?));
        }
        trees.resize(trees.len().max(2), None);
        let mut comparison = Comparison { reader: self, changes: Vec::new(), trees: 0, path_bytes: 0 };
        if !trees[1..].contains(&trees[0]) {
            comparison.compare(&trees, b"", 0)?;
        }
        Ok(comparison.changes)
    }

    /// Every path of `commit`, as if it had added them all.
    pub fn all_paths(&self, commit: &Commit) -> Result<Vec<PathChange>> {
        self.changed_paths(&Commit { parents: Vec::new(), ..commit.clone() })
    }

    /// The content of a file in the top folder of a commit.
    pub fn top_file(&self, commit: &Commit, name: &str) -> Result<Option<Vec<u8>>> {
        let tree = self.read(commit.tree, Kind::Tree)?;
        let mut entries = TreeRefIter::from_bytes(&tree, commit.tree.0.kind()).flatten();
        let file = entries.find(|entry| entry.filename == name && entry.mode.is_blob());
        file.map(|entry| self.blob(Id(entry.oid.into())).map(Bytes::unwrap_or_clone)).transpose()
    }
}

impl Comparison<'_> {
    /// `trees` holds the commit's tree, then one for each parent.
    fn compare(&mut self, trees: &[Option<Id>], folder: &[u8], depth: usize) -> Result<()> {
        self.trees += 1;
        ensure!(depth <= MAX_DEPTH, "it nests folders more than {MAX_DEPTH} deep");
        ensure!(self.trees <= MAX_TREES, "it changes more than {MAX_TREES} folders");
        let hash = trees.iter().flatten().next().context("no tree to compare")?.0.kind();
        let read = |tree: &Option<Id>| tree.map_or(Ok(Bytes::default()), |id| self.reader.read(id, Kind::Tree));
        let data = trees.iter().map(read).collect::<Result<Vec<_>>>()?;
        let mut rests: Vec<&[u8]> = data.iter().map(|tree| tree.as_slice()).collect();
        let mut heads = Vec::with_capacity(trees.len());
        loop {
            skip_shared_entries(&mut rests, hash.len_in_bytes());
            heads.clear();
            for rest in &rests {
                let head = TreeRefIter::from_bytes(rest, hash).next().transpose();
                heads.push(head.map_err(|_| anyhow!("one of its trees is corrupt; run `git fsck`"))?);
            }
            let Some(first) = heads.iter().flatten().min().copied() else { return Ok(()) };
            for (head, rest) in heads.iter_mut().zip(&mut rests) {
                head.take_if(|entry| first.cmp(entry).is_ne());
                if head.is_some() {
                    *rest = &rest[entry_len(rest, hash.len_in_bytes()).unwrap_or(rest.len())..];
                }
            }
            let sides: Vec<_> = heads.iter().map(|head| head.map(|e| (Id(e.oid.into()), e.mode.kind()))).collect();
            if sides[1..].contains(&sides[0]) {
                continue;
            }
            let mut path = [folder, first.filename].concat();
            self.path_bytes += path.len();
            ensure!(self.path_bytes <= MAX_PATH_BYTES, "its paths take more than {} MiB", MAX_PATH_BYTES >> 20);
            if first.mode.is_tree() {
                path.push(b'/');
                let subtrees: Vec<_> = sides.iter().map(|side| side.map(|(id, _)| id)).collect();
                self.compare(&subtrees, &path, depth + 1)?;
            } else {
                ensure!(self.changes.len() < MAX_PATHS, "it changes more than {MAX_PATHS} files");
                let before = sides[1..].iter().flatten().map(entry).collect();
                self.changes.push(PathChange { path: path.into(), before, after: sides[0].as_ref().map(entry) });
            }
        }
    }
}

/// Most entries of a changed folder are unchanged, and comparing their bytes is far quicker than parsing them.
fn skip_shared_entries(rests: &mut [&[u8]], hash_len: usize) {
    let first = rests[0];
    let shared = rests[1..].iter().map(|rest| shared_len(first, rest)).min().unwrap_or(0);
    let mut skipped = if rests.iter().all(|rest| rest.len() == shared) { shared } else { 0 };
    while let Some(len) = entry_len(&first[skipped..shared], hash_len) {
        skipped += len;
    }
    rests.iter_mut().for_each(|rest| *rest = &rest[skipped..]);
}

/// How many bytes two texts begin with in common.
pub fn shared_len(a: &[u8], b: &[u8]) -> usize {
    const STRIDE: usize = 64;
    let (a_chunks, b_chunks) = (a.as_chunks::<STRIDE>().0, b.as_chunks::<STRIDE>().0);
    let coarse = STRIDE * a_chunks.iter().zip(b_chunks).take_while(|(a, b)| a == b).count();
    coarse + a[coarse..].iter().zip(&b[coarse..]).take_while(|(a, b)| a == b).count()
}

fn entry_len(tree: &[u8], hash_len: usize) -> Option<usize> {
    Some(memchr::memchr(0, tree)? + 1 + hash_len).filter(|&len| len <= tree.len())
}

fn entry(&(id, kind): &(Id, EntryKind)) -> Entry {
    let mode = match kind {
        EntryKind::BlobExecutable => Mode::Executable,
        EntryKind::Link => Mode::Symlink,
        EntryKind::Commit => Mode::Submodule,
        EntryKind::Blob | EntryKind::Tree => Mode::File,
    };
    Entry { id, mode }
}
