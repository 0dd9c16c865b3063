//! Finding a repository and deciding to trust it, as git does.

use std::env;
use std::path::Path;
use std::sync::{PoisonError, RwLock};

use anyhow::{Result, anyhow};
use git2::{ErrorCode, RepositoryOpenFlags};

use super::Config;

/// libgit2's ownership check is one switch for the whole process.
static OWNER_CHECK: RwLock<()> = RwLock::new(());

/// Opens the repository at `path` or, with `search`, above it.
pub(super) fn open(path: &Path, search: bool) -> Result<git2::Repository> {
    let mut flags = RepositoryOpenFlags::FROM_ENV;
    flags.set(RepositoryOpenFlags::NO_SEARCH, !search);
    let ceilings = env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
    let attempt = || git2::Repository::open_ext(path, flags, env::split_paths(&ceilings));
    let opened = {
        let _checked = OWNER_CHECK.read().unwrap_or_else(PoisonError::into_inner);
        attempt()
    };
    let error = match opened {
        Ok(repository) => return Ok(repository),
        Err(error) => error,
    };
    let shown = std::path::absolute(path).unwrap_or_else(|_| path.into()).display().to_string();
    match error.code() {
        _ if path.to_str().is_some_and(|path| path.contains("://") || path.starts_with("git@")) => {
            Err(anyhow!("softid reads local repositories only; run `git clone --mirror URL`, and name the clone"))
        }
        ErrorCode::NotFound if search => {
            Err(anyhow!("{shown} is not a git repository; run softid inside one, or pass --repo DIR"))
        }
        ErrorCode::NotFound => Err(anyhow!("{} is damaged; clone it again", path.display())),
        ErrorCode::Owner => {
            // Git wants the top of the repository, which only the message names.
            let quoted = error.message().split_once('\'').and_then(|(_, rest)| rest.rsplit_once('\''));
            let top = quoted.map_or(shown.as_str(), |(top, _)| top);
            if environment_config().iter().any(|(key, value)| key == "safe.directory" && covers(value, top)) {
                return Ok(without_owner_check(attempt)?);
            }
            let remedy = format!("git config --global --add safe.directory {}", shlex::try_quote(top)?);
            Err(anyhow!("{top} is owned by another user; if you trust it, run `{remedy}`"))
        }
        _ => Err(anyhow!("cannot open the repository at {shown}: {}", error.message())),
    }
}

/// The config from `GIT_CONFIG_COUNT` and its companions, then from `git -c`. libgit2 reads neither.
pub(super) fn environment_config() -> Config {
    let count = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let part = |name, index: usize| env::var(format!("GIT_CONFIG_{name}_{index}")).ok();
    let counted = (0..count).map_while(|index| Some((part("KEY", index)?.to_lowercase(), part("VALUE", index)?)));
    // Git quotes these as a shell would.
    let words = env::var("GIT_CONFIG_PARAMETERS").ok().and_then(|words| shlex::split(&words)).unwrap_or_default();
    let given = words.iter().filter_map(|word| word.split_once('='));
    counted.chain(given.map(|(key, value)| (key.to_lowercase(), value.to_owned()))).collect()
}

fn covers(pattern: &str, top: &str) -> bool {
    let folder = pattern.strip_suffix("/*");
    pattern == "*" || Path::new(pattern) == Path::new(top) || folder.is_some_and(|it| Path::new(top).starts_with(it))
}

fn without_owner_check<T>(open: impl FnOnce() -> Result<T, git2::Error>) -> Result<T, git2::Error> {
    let _alone = OWNER_CHECK.write().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the switch is read only while opening, and the lock keeps every other thread from opening.
    let switch = |on| unsafe { git2::opts::set_verify_owner_validation(on) };
    switch(false)?;
    let opened = open();
    switch(true).and(opened)
}
