//! `softid install` and `softid uninstall`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Status;
use super::open::{Opened, repository};
use super::output::{note, say};
use crate::git::Repository;
use crate::hook::arrivals;
use crate::hook::settings::{HookSettings, Mode};
use crate::install::layout::Host;
use crate::install::{self, Plan};
use crate::settings::Settings;
use crate::store::Store;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    targets: Targets,
    /// Refuse a push that is flagged, or that cannot be judged
    #[arg(long)]
    block: bool,
    /// Report and accept [default, unless installed before with --block]
    #[arg(long, conflicts_with = "block")]
    report: bool,
    /// Check pushes from this clone, instead of pushes to it
    #[arg(long)]
    pre_push: bool,
    /// Whose layout to follow [default: recognised from the repository]
    #[arg(long, conflicts_with = "pre_push")]
    host: Option<Host>,
}

#[derive(clap::Args)]
pub(super) struct Targets {
    /// The repositories [default: the current one]
    #[arg(value_name = "REPO")]
    repos: Vec<PathBuf>,
    /// The same as REPO
    #[arg(long, value_name = "DIR")]
    repo: Vec<PathBuf>,
}

pub(super) fn install(args: Args) -> Result<Status> {
    let program = super::hook::program()?;
    let mode = args.block.then_some(Mode::Block).or(args.report.then_some(Mode::Report));
    let plan = Plan { program: &program, mode, host: args.host, pre_push: args.pre_push };
    Ok(args.targets.each(|repo| {
        let opened = Opened { settings: Settings::read(&repo)?, repo };
        let (repo, hook) = (&opened.repo, HookSettings::read(&opened.repo.config()?));
        // Trained first, so that no push meets a hook with no model.
        if !repo.targets_under("refs/")?.is_empty() {
            let tip = opened.train(None)?.state.tip.filter(|_| hook.mode.is_none());
            tip.map_or(Ok(()), |tip| arrivals::take_as_found(&Store::new(repo.git_dir()), tip))?;
        }
        let installed = install::install(repo, plan)?;
        say(format_args!("Installed for {}, in {} mode:", installed.host, installed.mode.as_str()))?;
        for (script, previous) in installed.scripts {
            let previous = previous.map(|path| format!(", which also runs the earlier hook, now {}", path.display()));
            say(format_args!("  {}{}", script.display(), previous.unwrap_or_default()))?;
        }
        if !plan.pre_push && !repo.is_bare() {
            note("These hooks check pushes to this repository. To check pushes from it, install with --pre-push.");
        } else if !plan.pre_push && hook.receivers.is_empty() {
            note("Flags only reach `softid log` until you set softid.webhook or softid.notifyCommand.");
        }
        Ok(())
    }))
}

pub(super) fn uninstall(targets: Targets) -> Result<Status> {
    Ok(targets.each(|repo| match install::uninstall(&repo)? {
        true => say(format_args!("Uninstalled. The log and decisions remain in {}.", repo.state_dir().display())),
        false => say(format_args!("softid was not installed in {}.", repo.git_dir().display())),
    }))
}

impl Targets {
    /// One repository's failure does not stop the others.
    fn each(&self, work: impl Fn(Repository) -> Result<()>) -> Status {
        let mut paths: Vec<&Path> = self.repos.iter().chain(&self.repo).map(PathBuf::as_path).collect();
        paths.extend(paths.is_empty().then_some(Path::new(".")));
        let mut status = Status::Clean;
        for path in paths {
            let result = repository(path).and_then(|repo| work(repo).with_context(|| path.display().to_string()));
            if let Err(error) = result {
                note(format_args!("softid: {error:#}"));
                status = Status::Failed;
            }
        }
        status
    }
}
