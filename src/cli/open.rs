//! The flags that say which repository and model to use.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{output, progress::with_progress};
use crate::{
    git::{Config, FAULT_REMEDY, Id, Repository},
    hook::arrivals::decisions_for_training,
    judge::{Decisions, Knowledge},
    report::words::count,
    settings::{Detector, FalseAlarms, Keys, Settings},
    store::{Store, lock::Task},
    train,
};

#[derive(clap::Args)]
pub struct RepoArgs {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub repo: PathBuf,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

#[derive(clap::Args)]
pub struct SettingsArgs {
    /// The branch whose history is trusted [default: softid.branch, else the default branch]
    #[arg(long)]
    pub branch: Option<String>,
    /// The model file [default: softid/model in the git directory]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Which detector gives the verdict [default: fused]
    #[arg(long)]
    detector: Option<Detector>,
    /// The share of genuine commits that may be suspect [default: 1%]
    #[arg(long, value_name = "SHARE")]
    false_alarms: Option<FalseAlarms>,
}

/// A repository with its settings resolved.
pub struct Opened {
    pub repo: Repository,
    pub settings: Settings,
}

/// Opens the repository that the user named, and reports its mistyped settings.
pub fn repository(path: &Path) -> Result<Repository> {
    let repo = Repository::open(&locate(path))?;
    report_mistyped(&repo.config()?);
    Ok(repo)
}

/// Git names the current repository in `GIT_DIR`: to hooks, and under `git --git-dir=DIR softid`.
pub fn locate(path: &Path) -> PathBuf {
    env::var_os("GIT_DIR").filter(|_| path == Path::new(".")).map_or_else(|| path.to_owned(), PathBuf::from)
}

/// Only a warning: a key from a newer version must not stop every push.
pub fn report_mistyped(config: &Config) {
    Keys(config).mistyped().iter().for_each(|warning| output::note(format_args!("softid: {warning}")));
}

impl SettingsArgs {
    pub fn resolve(&self, repo: &Repository) -> Result<Settings> {
        let mut settings = Settings::read(repo)?;
        settings.branch = self.branch.clone().or(settings.branch);
        settings.model = self.model.clone().unwrap_or(settings.model);
        settings.detector = self.detector.unwrap_or(settings.detector);
        settings.false_alarms = self.false_alarms.unwrap_or(settings.false_alarms);
        Ok(settings)
    }
}

impl RepoArgs {
    pub fn open(&self) -> Result<Opened> {
        let repo = repository(&self.repo)?;
        Ok(Opened { settings: self.settings.resolve(&repo)?, repo })
    }
}

impl Opened {
    /// The commit that `--rev` names, else the default branch.
    pub fn trusted_tip(&self, rev: Option<&str>) -> Result<Id> {
        rev.map_or_else(|| self.repo.default_branch(self.settings.branch.as_deref()), |rev| self.repo.resolve(rev))
    }

    pub fn decisions(&self) -> Result<Decisions> {
        Store::new(self.repo.git_dir()).decisions()
    }

    /// The model, trained first if there is none.
    pub fn knowledge(&self) -> Result<Knowledge> {
        if !self.settings.model.exists() {
            return self.train(None);
        }
        let knowledge = Knowledge::load(&self.settings)?;
        if self.trusted_tip(None).is_ok_and(|tip| !knowledge.records.contains(tip)) {
            output::note("The model is behind the default branch; `softid train` brings it up to date.");
        }
        Ok(knowledge)
    }

    /// The model, with verdicts for the commits that training skimmed. They are kept in its file, if that can be written.
    pub fn knowledge_with_skimmed(&self) -> Result<Knowledge> {
        output::note("Going back once for the old commits that training skimmed; this takes as long as an audit.");
        let lock = self.lock_model();
        let mut knowledge = Knowledge::load(&self.settings)?;
        let decisions = decisions_for_training(&self.repo, knowledge.state.tip.context("the model is empty")?)?;
        with_progress("Judging", |progress| {
            train::judge_skimmed(self.repo.objects(), &self.settings, &decisions, &mut knowledge, progress)
        })?;
        if let Err(error) = lock.and_then(|_held| knowledge.save(&self.settings.model)) {
            output::note(format_args!("Their verdicts were not kept: {error:#}."));
        }
        Ok(knowledge)
    }

    /// A model kept elsewhere needs no write access to the repository.
    fn lock_model(&self) -> Result<Option<impl Sized>> {
        let store = Store::new(self.repo.git_dir());
        self.settings.model.starts_with(store.dir()).then(|| store.lock(Task::Train)).transpose()
    }

    pub fn train(&self, rev: Option<&str>) -> Result<Knowledge> {
        let tip = self.trusted_tip(rev)?;
        let _lock = self.lock_model()?;
        if let Some(folder) = self.settings.model.parent() {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let (objects, settings, decisions) =
            (self.repo.objects(), &self.settings, decisions_for_training(&self.repo, tip)?);
        let (knowledge, training) =
            with_progress("Learning", |progress| train::train(objects, settings, &decisions, tip, progress))?;
        if let Some(reason) = &training.restarted {
            output::note(format_args!("Started afresh: {reason}."));
        }
        output::note(format_args!(
            "Read {}; the model knows {} and {}.",
            count(training.read, "new commit"),
            count(knowledge.records.len(), "commit"),
            count(knowledge.team.members().len(), "member"),
        ));
        if training.unreadable > 0 {
            let cause = match objects.faults() {
                0 => "they are past a size limit".to_owned(),
                _ => format!("objects are missing or corrupt; {FAULT_REMEDY}"),
            };
            output::note(format_args!(
                "Passed over {} that could not be read: {cause}.",
                count(training.unreadable, "file")
            ));
        }
        Ok(knowledge)
    }
}
