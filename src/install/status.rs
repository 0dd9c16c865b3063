//! Whether the hooks of a repository are in working order.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::layout::{Hook, Host};
use super::script::program_of;
use crate::git::Repository;
use crate::hook::catch_up::backlog;
use crate::hook::notify::outbox;
use crate::hook::settings::HookSettings;
use crate::judge::Knowledge;
use crate::settings::Settings;
use crate::store::lock::Task;
use crate::store::log::Push;
use crate::store::{LastError, Store};

/// The state of a repository's hooks.
pub struct Health {
    /// Whose layout they follow.
    pub host: Host,
    /// Each hook that should be there, with its path and why it would not run.
    pub hooks: Vec<(Hook, PathBuf, Option<String>)>,
    /// The hooks' settings.
    pub settings: HookSettings,
    /// The model, or why there is none. `None` while there is no history to learn from.
    pub model: Result<Option<Freshness>>,
    /// Whether a trainer is at work.
    pub is_training: bool,
    /// The latest push in the log.
    pub last_push: Option<Push>,
    /// Pushes not yet fully judged.
    pub backlog: usize,
    /// Notices not yet delivered.
    pub outbox: usize,
    /// The latest error of a hook or of the background work.
    pub last_error: Option<LastError>,
}

/// How current a model is.
pub struct Freshness {
    /// When it was written.
    pub trained: Timestamp,
    /// Commits that it has read.
    pub commits: usize,
    /// Its team's size.
    pub members: usize,
    /// Suspect commits that it has not learned.
    pub held: usize,
    /// Commits of the default branch that it has not read.
    pub behind: usize,
    /// Whether it has too few commits to judge by.
    pub is_young: bool,
}

impl Health {
    /// Looks, and changes nothing.
    pub fn of(repo: &Repository) -> Result<Self> {
        let (layout, store) = (super::layout(repo, None)?, Store::new(repo.git_dir()));
        let mut settings = HookSettings::read(&repo.config()?);
        let mut hooks = Vec::new();
        for hook in Hook::ALL {
            let slot = layout.slot(hook)?;
            let is_off = slot.is_shared && settings.mode.is_none();
            let problem = if is_off { Some(NOT_INSTALLED.to_owned()) } else { problem(&slot.path) };
            hooks.push((hook, slot.path, problem));
        }
        let is_installed = |index: usize| hooks[index].2.as_deref() != Some(NOT_INSTALLED);
        let (in_clone, on_server) = (is_installed(2), is_installed(0) || is_installed(1) || !is_installed(2));
        hooks.retain(|(hook, ..)| if *hook == Hook::PrePush { in_clone } else { on_server });

        settings.fault = settings.fault.or(store.decision_history().err().map(|error| format!("{error:#}")));
        Ok(Self {
            host: layout.host,
            hooks,
            settings,
            model: freshness(repo),
            is_training: store.is_busy(Task::Train),
            last_push: store.log().last()?.map(|entry| entry.push),
            backlog: backlog(&store).names()?.len(),
            outbox: outbox(&store).names()?.len(),
            last_error: store.last_error(),
        })
    }

    /// Whether a push now would be judged.
    pub fn is_sound(&self) -> bool {
        self.hooks.iter().all(|(.., problem)| problem.is_none()) && self.model.is_ok() && self.settings.fault.is_none()
    }
}

const NOT_INSTALLED: &str = "not installed; run `softid install`";

fn problem(script: &Path) -> Option<String> {
    match program_of(script) {
        None => Some(NOT_INSTALLED.to_owned()),
        Some(_) if !is_executable(script) => Some("not executable; run `softid install` again".to_owned()),
        Some(program) if program.is_absolute() && !is_executable(&program) => {
            Some(format!("it runs {}, which is gone; run `softid install` again", program.display()))
        }
        Some(_) => None,
    }
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    #[cfg(not(unix))]
    path.is_file()
}

fn freshness(repo: &Repository) -> Result<Option<Freshness>> {
    if repo.targets_under("refs/")?.is_empty() {
        return Ok(None);
    }
    let settings = Settings::read(repo)?;
    let tip = repo.default_branch(settings.branch.as_deref())?;
    ensure!(settings.model.exists(), "there is none; run `softid install`, or `softid train`");
    let model = Knowledge::load(&settings)?;
    Ok(Some(Freshness {
        trained: Timestamp::from_second(Timestamp::try_from(settings.model.metadata()?.modified()?)?.as_second())?,
        commits: model.records.len(),
        members: model.team.members().len(),
        held: model.state.held.len(),
        behind: repo.objects().history(&[tip], |id| model.records.contains(id))?.commits.len(),
        is_young: model.is_young(),
    }))
}
