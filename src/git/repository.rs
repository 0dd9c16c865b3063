//! An open repository, with its config and refs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use bstr::ByteSlice;
use git2::ErrorCode;

use super::open::{environment_config, open};
use super::{Id, IdSet, Objects};

/// The folder in the git directory that holds softid's state.
pub const STATE_DIR: &str = "softid";

pub struct Repository {
    pub(super) inner: git2::Repository,
    objects: Objects,
}

/// A ref and the object it points at, not yet peeled.
#[derive(Clone, Debug)]
pub struct Ref {
    pub name: String,
    pub target: Id,
}

/// Git config as (lower-case key, value) pairs, weakest first.
pub type Config = Vec<(String, String)>;

impl Repository {
    /// Opens the repository at or above `path`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with_quarantine(path, &[])
    }

    /// Opens the repository at `path`, and never one around it.
    pub fn open_exactly(path: &Path) -> Result<Self> {
        Self::with_objects(open(path, false)?, &[])
    }

    /// Also reads the objects of a push that git has not accepted yet.
    pub fn open_with_quarantine(path: &Path, quarantine: &[PathBuf]) -> Result<Self> {
        Self::with_objects(open(path, true)?, quarantine)
    }

    fn with_objects(inner: git2::Repository, quarantine: &[PathBuf]) -> Result<Self> {
        let hash = match inner.object_format() {
            git2::ObjectFormat::Sha1 => gix_hash::Kind::Sha1,
            _ => gix_hash::Kind::Sha256,
        };
        let shallow: IdSet = match inner.is_shallow() {
            true => std::fs::read(inner.commondir().join("shallow"))?.lines().filter_map(Id::from_hex).collect(),
            false => IdSet::default(),
        };
        let main = inner.commondir().join("objects");
        let is_apart = |folder: &&Path| folder.canonicalize().ok() != main.canonicalize().ok();
        let folders: Vec<_> =
            quarantine.iter().map(PathBuf::as_path).filter(is_apart).chain([main.as_path()]).collect();
        let objects = Objects::open(&folders, hash, shallow)?;
        Ok(Self { inner, objects })
    }

    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// The git directory that all linked worktrees share.
    pub fn git_dir(&self) -> &Path {
        self.inner.commondir()
    }

    /// Where softid keeps its state.
    pub fn state_dir(&self) -> PathBuf {
        self.git_dir().join(STATE_DIR)
    }

    pub fn is_bare(&self) -> bool {
        // Without `core.bare`, git takes a directory not named `.git` for bare, and libgit2 does not.
        let is_unstated = || self.inner.config().is_ok_and(|config| config.get_bool("core.bare").is_err());
        self.inner.is_bare() || (!self.inner.is_worktree() && !self.inner.path().ends_with(".git") && is_unstated())
    }

    pub fn config(&self) -> Result<Config> {
        let mut pairs = Config::new();
        let config = self.inner.config().context("cannot read the git config")?;
        config.entries(None)?.for_each(|entry| {
            // A key with no value means true.
            let value = if entry.has_value() { entry.value_bytes() } else { b"true" };
            pairs.push((entry.name_bytes().to_str_lossy().to_lowercase(), value.to_str_lossy().into_owned()));
        })?;
        pairs.extend(environment_config());
        Ok(pairs)
    }

    /// Sets a key in the repository's own config file, or with `None` removes it.
    pub fn set_config(&self, key: &str, value: Option<&str>) -> Result<()> {
        let path = self.git_dir().join("config");
        let change = || {
            let permissions = path.metadata()?.permissions();
            let mut config = git2::Config::open(&path)?;
            let changed = match value {
                Some(value) => config.set_str(key, value),
                None => config.remove(key),
            };
            match changed {
                Err(error) if error.code() == ErrorCode::NotFound => return Ok(()),
                result => result?,
            }
            // Unlike git, libgit2 forgets who may read the file, which can hold secrets or be shared.
            anyhow::Ok(std::fs::set_permissions(&path, permissions)?)
        };
        change().with_context(|| format!("cannot set {key} in {} (run softid as the user who owns it)", path.display()))
    }

    /// The top folder of the work tree, if there is one.
    pub fn work_dir(&self) -> Option<&Path> {
        self.inner.workdir()
    }

    /// `core.hooksPath`, with `~` expanded.
    pub fn hooks_path(&self) -> Option<PathBuf> {
        self.inner.config().ok()?.get_path("core.hooksPath").ok()
    }

    /// What the ref of this full name points at.
    pub fn target(&self, name: &str) -> Option<Id> {
        self.inner.refname_to_id(name).ok().map(|id| Id::from_bytes(id.as_bytes()))
    }

    /// What the direct refs under a prefix such as `refs/tags/` point at, not yet peeled.
    pub fn targets_under(&self, prefix: &str) -> Result<Vec<Id>> {
        let references = self.inner.references_glob(&format!("{prefix}*")).context("cannot list the refs")?;
        let targets = references.filter_map(|reference| reference.map(|reference| reference.target()).transpose());
        targets.map(|id| Ok(Id::from_bytes(id.context("cannot read a ref")?.as_bytes()))).collect()
    }

    /// Every direct ref but the replace refs, by name.
    pub fn refs(&self) -> Result<Vec<Ref>> {
        let mut refs = Vec::new();
        for reference in self.inner.references().context("cannot list the refs")? {
            let reference = reference.context("cannot read a ref")?;
            let name = reference.name_bytes().to_str_lossy().into_owned();
            if let Some(target) = reference.target().filter(|_| !name.starts_with("refs/replace/")) {
                refs.push(Ref { name, target: Id::from_bytes(target.as_bytes()) });
            }
        }
        refs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(refs)
    }

    /// The content of the file at `path` in a commit, if it is there and can be read.
    pub fn file(&self, commit: Id, path: &[u8]) -> Option<Vec<u8>> {
        let tree = self.inner.find_commit(git2::Oid::from_bytes(commit.as_bytes()).ok()?).ok()?.tree().ok()?;
        let id = Id::from_bytes(tree.get_path(path.to_path().ok()?).ok()?.id().as_bytes());
        self.objects.with_reader(|reader| reader.blob(id)).ok().map(super::Bytes::unwrap_or_clone)
    }

    /// The full name of the default branch, which may have no commit yet in a bare repository.
    pub fn default_branch_name(&self, configured: Option<&str>) -> Result<String> {
        let exists = |name: &String| self.inner.refname_to_id(name).is_ok();
        if let Some(branch) = configured {
            let mut names =
                ["", "refs/heads/", "refs/remotes/", "refs/remotes/origin/"].map(|p| format!("{p}{branch}"));
            let found = names.iter().position(exists).unwrap_or(usize::from(!branch.starts_with("refs/")));
            return Ok(std::mem::take(&mut names[found]));
        }
        let target = |name: &str| {
            let reference = self.inner.find_reference(name).ok()?;
            Some(reference.symbolic_target_bytes()?.to_str_lossy().into_owned())
        };
        let head = target("HEAD").filter(|_| self.is_bare());
        let local = ["refs/heads/main", "refs/heads/master"].map(|name| Some(name.to_owned()));
        let candidates = [target("refs/remotes/origin/HEAD"), head.clone()].into_iter().chain(local);
        if let Some(name) = candidates.flatten().find(exists).or(head) {
            return Ok(name);
        }
        if self.refs()?.is_empty() && self.inner.head().is_err() {
            bail!("the repository has no commits yet; commit something first");
        }
        bail!("cannot tell which branch to trust; name it with `git config softid.branch BRANCH`")
    }

    /// The newest commit of the default branch.
    pub fn default_branch(&self, configured: Option<&str>) -> Result<Id> {
        let name = self.default_branch_name(configured)?;
        let id = self.inner.refname_to_id(&name).map_err(|_| {
            anyhow!("the default branch {name} has no commits; push some, or set `git config softid.branch BRANCH`")
        })?;
        self.peel(Id::from_bytes(id.as_bytes()), &name)
    }
}
