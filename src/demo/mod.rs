//! A short tour on a fictional team, with real git pushes through the real hooks.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::fixture::{self, Draft, Forgery, Story, git, output};
use crate::report::words::short_id;

const SEED: u64 = 1;
const HISTORY: usize = 300;

/// Something to show.
pub enum Scene<'a> {
    /// What happens next.
    Caption(&'a str),
    /// A command that ran.
    Command {
        /// As a person would type it.
        typed: &'a str,
        /// What it printed.
        output: &'a str,
    },
}

struct Stage<'a> {
    program: &'a Path,
    work: PathBuf,
    server: PathBuf,
    show: &'a mut dyn FnMut(Scene) -> Result<()>,
}

/// Runs the tour in the new folder `dir`. Fails if any step ends otherwise than intended.
pub fn run(dir: &Path, program: &Path, show: &mut dyn FnMut(Scene) -> Result<()>) -> Result<()> {
    fs::create_dir(dir).with_context(|| format!("cannot create {}; name a folder that is new", dir.display()))?;
    let mut stage = Stage { program, work: dir.join("work"), server: dir.join("server.git"), show };
    let mut story = Story::new(SEED);
    output(git(dir).args(["init", "--initial-branch=main", "work"]))?;
    stage.commit(&story.history(HISTORY))?;
    output(git(dir).args(["clone", "--bare", "work", "server.git"]))?;
    output(git(&stage.work).args(["remote", "add", "origin", "../server.git"]))?;
    // The tour must end the same way on a slow or busy machine.
    output(git(&stage.server).args(["config", "softid.deadline", "120"]))?;

    stage.caption(&format!("A fictional team has made {HISTORY} commits. Its administrator sets up the server."))?;
    stage.softid(&["install", "--block"], 0)?;

    stage.caption("Ada and Bo push their work.")?;
    stage.commit(&[story.by(0), story.by(1), story.by(0)])?;
    stage.push("ada", 0)?;

    stage.caption("An intruder steals Bo's token, and pushes a commit under Ada's name.")?;
    let forged = stage.commit(&[story.forged(Forgery::Careless, 0)])?;
    stage.push("bo", 1)?;
    stage.undo()?;

    stage.caption("The intruder tries again, hiding the code inside a real commit of Chidi's.")?;
    let grafted = stage.commit(&[story.forged(Forgery::Graft, 2)])?;
    stage.push("bo", 1)?;
    stage.undo()?;

    stage.caption("The pusher was given no reasons. The maintainers get them, and reject both.")?;
    stage.softid(&["log"], 1)?;
    stage.softid(&["reject", short_id(&forged), short_id(&grafted), "--reason", "stolen token"], 0)?;

    stage.caption("A newcomer's commit is held too, until a maintainer approves it.")?;
    let visit = stage.commit(&[story.visit()])?;
    stage.push("visitor", 1)?;
    stage.softid(&["approve", short_id(&visit), "--reason", "reviewed"], 0)?;
    stage.push("visitor", 0)?;
    output(stage.program_in_server().args(["hook", "catch-up"]))?;
    stage.caption("To try it on a repository of your own, run `softid audit` there.")
}

impl Stage<'_> {
    fn caption(&mut self, text: &str) -> Result<()> {
        (self.show)(Scene::Caption(text))
    }

    /// Returns the last commit's id.
    fn commit(&self, drafts: &[Draft]) -> Result<String> {
        fixture::commit(&self.work, drafts)?.pop().context("git made no commit")
    }

    fn undo(&self) -> Result<()> {
        output(git(&self.work).args(["reset", "--hard", "HEAD~"])).map(drop)
    }

    fn push(&mut self, pusher: &str, intended: i32) -> Result<()> {
        let mut push = git(&self.work);
        self.perform("git", push.env("SOFTID_PUSHER", pusher).args(["push", "origin", "main"]), intended)
    }

    fn softid(&mut self, arguments: &[&str], intended: i32) -> Result<()> {
        self.perform("softid", self.program_in_server().args(arguments), intended)
    }

    fn program_in_server(&self) -> Command {
        let mut command = Command::new(self.program);
        fixture::isolate(&mut command).current_dir(&self.server).env("SOFTID_PUSHER", "dana").env_remove("SUDO_USER");
        command
    }

    fn perform(&mut self, name: &str, command: &mut Command, intended: i32) -> Result<()> {
        let typed = format!("{name} {}", shlex::try_join(command.get_args().filter_map(|word| word.to_str()))?);
        let ran = command.output().with_context(|| format!("cannot run `{typed}`"))?;
        (self.show)(Scene::Command {
            typed: &typed,
            output: &String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()),
        })?;
        ensure!(
            ran.status.code() == Some(intended),
            "`{typed}` should have exited with {intended}; please report this"
        );
        Ok(())
    }
}
