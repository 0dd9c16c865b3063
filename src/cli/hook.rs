//! `softid hook`: what the scripts in `hooks/` call.

use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};

use super::open::{RepoArgs, locate, report_mistyped};
use super::output::{note, write_to};
use super::{Status, pusher};
use crate::git::Repository;
use crate::hook::catch_up::{self, CatchUp};
use crate::hook::input::Request;
use crate::hook::receive::Reception;
use crate::hook::settings::{HookSettings, Mode, Seconds};
use crate::report::explain;
use crate::report::page::Page;
use crate::store::Store;
use crate::store::log::Outcome;

/// Background work yields to the pushes that are being judged.
#[cfg(unix)]
const BACKGROUND_NICENESS: i32 = 10;

#[derive(clap::Subcommand)]
pub(super) enum Args {
    /// Judge the push described on standard input
    PreReceive(JudgeArgs),
    /// Start `catch-up` in the background
    PostReceive(ScriptArgs),
    /// Judge the commits about to leave this clone
    PrePush {
        #[command(flatten)]
        judge: JudgeArgs,
        /// The remote's name
        #[arg(default_value = "origin")]
        remote: String,
        /// The remote's address
        url: Option<String>,
    },
    /// Judge what pushes left over, update the model, and deliver waiting notices
    CatchUp {
        #[command(flatten)]
        repo: RepoArgs,
        /// Take the default branch as found, as at installation: for after a deliberate rewrite or import
        #[arg(long)]
        trust_history: bool,
        /// Run at low priority, and leave the work to a process that is already waiting to do it
        #[arg(long)]
        background: bool,
    },
}

#[derive(clap::Args)]
pub(super) struct ScriptArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Do nothing unless `softid install` was run on this repository
    #[arg(long)]
    if_installed: bool,
}

#[derive(clap::Args)]
pub(super) struct JudgeArgs {
    #[command(flatten)]
    script: ScriptArgs,
    /// Refuse a push that is flagged, or that cannot be judged [default: softid.mode]
    #[arg(long)]
    block: bool,
    /// How long the hook may take [default: softid.deadline, else 4]
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<Seconds>,
    /// Write nothing: keep no log, and send notices at once
    #[arg(long)]
    read_only: bool,
}

pub(super) fn run(args: Args) -> Result<Status> {
    match args {
        Args::PreReceive(args) => judge(&args, None),
        Args::PrePush { judge: args, remote, .. } => judge(&args, Some(remote)),
        Args::PostReceive(args) => {
            let is_on =
                || Ok::<_, anyhow::Error>(HookSettings::read(&Repository::open(&args.dir())?.config()?).mode.is_some());
            if !args.if_installed || is_on()? {
                args.start_background()?;
            }
            Ok(Status::Clean)
        }
        Args::CatchUp { repo, trust_history, background } => {
            #[cfg(unix)]
            if background {
                let _ = rustix::process::nice(BACKGROUND_NICENESS);
            }
            let opened = repo.open()?;
            let (repo, settings) = (&opened.repo, &opened.settings);
            let hook = &HookSettings::read(&repo.config()?);
            CatchUp { repo, settings, hook, may_delegate: background, trust_history }.run()?;
            Ok(Status::Clean)
        }
    }
}

pub(super) fn environment(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// This program.
pub(super) fn program() -> Result<PathBuf> {
    // A chroot may have no /proc to ask. The hook scripts call softid by its full path.
    let called_as = || env::args_os().next().map(PathBuf::from).filter(|path| path.is_absolute());
    env::current_exe()
        .ok()
        .or_else(called_as)
        .context("cannot tell where the softid program is; run it by its full path")
}

fn judge(args: &JudgeArgs, remote: Option<String>) -> Result<Status> {
    let start = Instant::now();
    let request = Request::read(io::stdin(), &environment, remote);
    let repo = Repository::open_with_quarantine(&args.script.dir(), &quarantine())?;
    let config = repo.config()?;
    let mut hook = HookSettings::read(&config);
    if args.script.if_installed && hook.mode.is_none() {
        return Ok(Status::Clean);
    }
    report_mistyped(&config);
    hook.mode = args.block.then_some(Mode::Block).or(hook.mode);
    hook.deadline = args.deadline.map_or(hook.deadline, |Seconds(deadline)| deadline);
    let store = Store::new(repo.git_dir());
    if let (Err(error), false) = (&request, args.read_only) {
        store.record_error(error);
    }
    let request = &request?;

    let trainer = (!args.read_only).then(|| args.script.catch_up()).transpose()?;
    let settings = args.script.repo.settings.resolve(&repo);
    let answer = Reception { repo, settings, hook: &hook, request, start, trainer }.answer();

    let is_refused = answer.outcome == Outcome::Refused;
    // GitLab's web interface shows only lines with its mark.
    let mark = if is_refused && environment("GL_PROTOCOL").is_some() { "GL-HOOK-ERR: " } else { "" };
    pusher::lines(&answer, request).iter().for_each(|line| note(format_args!("{mark}softid: {line}")));
    for finding in answer.review.iter().flat_map(|review| &review.explained) {
        write_to(None, |out, look| explain::write(&mut Page::new(out, look), finding))?;
    }
    // No post-receive hook follows a refusal, or a push from a clone.
    let has_news = answer.entries.iter().any(|entry| entry.flagged) && !hook.receivers.is_empty();
    if !args.read_only && ((is_refused && has_news) || request.remote.is_some()) {
        args.script.start_background().unwrap_or_else(|error| store.record_error(&error));
    }
    Ok(match answer.outcome {
        Outcome::Accepted => Status::Clean,
        Outcome::Refused if answer.is_incomplete => Status::Failed,
        Outcome::Refused => Status::Flagged,
    })
}

/// The folders in which git holds a push's objects until the hook accepts it. Some hosts nest several.
fn quarantine() -> Vec<PathBuf> {
    let own = ["GIT_QUARANTINE_PATH", "GIT_OBJECT_DIRECTORY"].into_iter().find_map(env::var_os);
    let others = env::var_os("GIT_ALTERNATE_OBJECT_DIRECTORIES").unwrap_or_default();
    own.map(PathBuf::from).into_iter().chain(env::split_paths(&others).filter(|path| path.is_dir())).collect()
}

impl ScriptArgs {
    fn dir(&self) -> PathBuf {
        locate(&self.repo.repo)
    }

    fn catch_up(&self) -> Result<Command> {
        let mut command = catch_up::command(&program()?, &self.dir());
        command.args(self.repo.settings.model.iter().flat_map(|model| [Path::new("--model"), model]));
        command.args(self.repo.settings.branch.iter().flat_map(|branch| ["--branch", branch]));
        Ok(command)
    }

    fn start_background(&self) -> Result<()> {
        self.catch_up()?.arg("--background").spawn().map(drop).context("cannot start the background work")
    }
}
