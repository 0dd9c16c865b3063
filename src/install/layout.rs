//! Where each kind of host looks for a repository's hooks.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::git::Repository;

/// The program that serves a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    /// Git itself, over ssh, http or the file system
    Git,
    /// Gitea or Forgejo
    #[value(alias = "forgejo")]
    Gitea,
    /// gitolite
    Gitolite,
    /// GitLab's Gitaly
    Gitlab,
}

/// A hook that softid has a script for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// Judges a push on the server.
    PreReceive,
    /// Starts the background work.
    PostReceive,
    /// Judges a push in a clone.
    PrePush,
}

/// The hooks of one repository.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Who runs them.
    pub host: Host,
    /// The repository's git directory.
    pub git_dir: PathBuf,
    /// The folder in which git looks when it receives a push.
    server_hooks: PathBuf,
    /// The folder in which it looks when it sends one.
    client_hooks: PathBuf,
}

/// Where one script goes.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The script.
    pub path: PathBuf,
    /// Whether other repositories may run it too.
    pub is_shared: bool,
}

impl Host {
    /// Every host.
    pub const ALL: [Self; 4] = [Self::Git, Self::Gitea, Self::Gitolite, Self::Gitlab];

    /// Recognises the host by what it leaves in a git directory.
    pub fn of(git_dir: &Path) -> Self {
        let has = |name| git_dir.join(name).exists();
        let update = fs::read_link(git_dir.join("hooks/update")).unwrap_or_default();
        if has("hooks/pre-receive.d/gitea") {
            Self::Gitea
        } else if has("gl-conf") || update.ends_with("hooks/common/update") {
            Self::Gitolite
        } else if has("custom_hooks") || git_dir.iter().any(|part| part == "@hashed" || part == "@cluster") {
            Self::Gitlab
        } else {
            Self::Git
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Git => "plain git",
            Self::Gitea => "Gitea or Forgejo",
            Self::Gitolite => "gitolite",
            Self::Gitlab => "GitLab",
        })
    }
}

impl Hook {
    /// Every hook.
    pub const ALL: [Self; 3] = [Self::PreReceive, Self::PostReceive, Self::PrePush];

    /// Git's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::PreReceive => "pre-receive",
            Self::PostReceive => "post-receive",
            Self::PrePush => "pre-push",
        }
    }
}

impl Layout {
    /// The layout of `repo` under `host`.
    pub fn new(host: Host, repo: &Repository) -> Self {
        let git_dir = repo.git_dir();
        // A relative `core.hooksPath` starts from where the hook runs, which differs between the two sides.
        let from = |base: &Path| repo.hooks_path().map_or_else(|| git_dir.join("hooks"), |path| base.join(path));
        let (server_hooks, client_hooks) = (from(git_dir), from(repo.work_dir().unwrap_or(git_dir)));
        Self { host, git_dir: git_dir.to_owned(), server_hooks, client_hooks }
    }

    /// Where the host will find `hook`, and leave it alone.
    pub fn slot(&self, hook: Hook) -> Result<Slot> {
        let name = hook.name();
        let own = if hook == Hook::PrePush { &self.client_hooks } else { &self.server_hooks }.join(name);
        let path = match (self.host, hook) {
            (Host::Git, _) | (_, Hook::PrePush) => own,
            (Host::Gitea, _) => self.git_dir.join(format!("hooks/{name}.d/softid")),
            (Host::Gitlab, _) => self.git_dir.join(format!("custom_hooks/{name}.d/softid")),
            // gitolite remakes its links on every `gitolite setup`, so the script goes where the link points.
            (Host::Gitolite, _) => match fs::read_link(&own) {
                Ok(target) if target.ends_with(Path::new("hooks/common").join(name)) => target,
                target => {
                    ensure!(
                        !target.is_ok_and(|target| target.ends_with("multi-hook-driver")),
                        "gitolite's repo-specific-hooks manages {}; add softid there, as docs/hosts/gitolite.md shows",
                        own.display()
                    );
                    own
                }
            },
        };
        Ok(Slot { is_shared: !path.starts_with(&self.git_dir) || path.iter().any(|part| part == ".."), path })
    }
}
