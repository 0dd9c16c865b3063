//! Setting the hooks up in a repository, checking on them, and taking them out again.

pub mod layout;
mod script;
mod slot;
pub mod status;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::layout::{Hook, Host, Layout};
use crate::git::Repository;
use crate::hook::settings::{HookSettings, Mode};
use crate::settings::Keys;
use crate::store::Store;

const MODE: &str = "softid.mode";
/// Set when `--host` overrode what the repository looks like.
const HOST: &str = "softid.host";
const PUSH_OPTIONS: &str = "receive.advertisePushOptions";
/// Set when it was softid that turned push options on, so that `uninstall` knows to turn them off.
const OWNS_PUSH_OPTIONS: &str = "softid.enabledPushOptions";

/// What to install.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a> {
    /// The softid program that the scripts will run.
    pub program: &'a Path,
    /// `None` keeps the mode of an earlier installation.
    pub mode: Option<Mode>,
    /// `None` recognises the host.
    pub host: Option<Host>,
    /// Whether to check pushes from this repository instead of pushes to it.
    pub pre_push: bool,
}

/// What [`install`] did.
#[derive(Debug)]
pub struct Installed {
    /// Whose layout it followed.
    pub host: Host,
    /// The mode now in force.
    pub mode: Mode,
    /// The scripts, each with where the hook that it displaced now is.
    pub scripts: Vec<(PathBuf, Option<PathBuf>)>,
}

/// Installs the hooks. Running it again changes nothing that the plan does not.
pub fn install(repo: &Repository, plan: Plan) -> Result<Installed> {
    let config = repo.config()?;
    let layout = layout(repo, plan.host)?;
    let mode = plan.mode.or(HookSettings::read(&config).mode).unwrap_or_default();
    let hooks: &[Hook] = if plan.pre_push { &[Hook::PrePush] } else { &[Hook::PreReceive, Hook::PostReceive] };
    let slots = hooks.iter().map(|&hook| layout.slot(hook)).collect::<Result<Vec<_>>>()?;

    Store::new(repo.git_dir()).create()?;
    let mut scripts = Vec::new();
    for (&hook, slot) in hooks.iter().zip(slots) {
        let previous = slot.fill(hook, plan.program, mode, &layout.git_dir)?;
        scripts.push((slot.path, previous));
    }
    repo.set_config(MODE, Some(mode.as_str()))?;
    if let Some(host) = plan.host {
        repo.set_config(HOST, Some(&format!("{host:?}").to_lowercase()))?;
    }
    if !plan.pre_push && !config.iter().any(|(key, _)| key.eq_ignore_ascii_case(PUSH_OPTIONS)) {
        repo.set_config(OWNS_PUSH_OPTIONS, Some("true"))?;
        repo.set_config(PUSH_OPTIONS, Some("true"))?;
    }
    Ok(Installed { host: layout.host, mode, scripts })
}

/// Undoes [`install`], but keeps the log and the decisions. Returns whether any hook was installed.
pub fn uninstall(repo: &Repository) -> Result<bool> {
    let mut was_installed = false;
    for host in Host::ALL {
        let layout = layout(repo, Some(host))?;
        for slot in Hook::ALL.into_iter().filter_map(|hook| layout.slot(hook).ok()) {
            was_installed |= slot.clear(&layout.git_dir)?;
        }
    }
    if repo.config()?.iter().any(|(key, _)| key.eq_ignore_ascii_case(OWNS_PUSH_OPTIONS)) {
        repo.set_config(PUSH_OPTIONS, None)?;
    }
    [OWNS_PUSH_OPTIONS, HOST, MODE].into_iter().try_for_each(|key| repo.set_config(key, None))?;
    Ok(was_installed)
}

fn layout(repo: &Repository, host: Option<Host>) -> Result<Layout> {
    let configured = Keys(&repo.config()?).choice("host")?;
    let host = host.or(configured).unwrap_or_else(|| Host::of(repo.git_dir()));
    Ok(Layout::new(host, repo))
}
