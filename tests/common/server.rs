//! A bare repository with the hooks installed, and a clone that pushes to it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use softid::finding::{Finding, Verdict};
use softid::internals::{Entry, Store};

use super::{Repo, Run, SOFTID};

pub struct Server {
    /// The clone.
    pub work: Repo,
    /// Its `origin`.
    pub bare: Repo,
}

impl Server {
    /// The team's history, with the hooks in their default mode.
    pub fn reporting() -> Self {
        Self::serving(Repo::team()).install(&[])
    }

    /// The team's history, with `--block`.
    pub fn blocking() -> Self {
        Self::serving(Repo::team()).install(&["--block"])
    }

    /// A server for `work`, with no hooks yet.
    pub fn serving(work: Repo) -> Self {
        Self::serving_at(work, "server.git")
    }

    pub fn serving_at(work: Repo, name: &str) -> Self {
        let bare = work.clone_as(name, &["--bare"]);
        bare.git(&["symbolic-ref", "HEAD", "refs/heads/main"]);
        // A busy test machine must not run into the deadline by accident.
        bare.git(&["config", "softid.deadline", "120"]);
        work.git(&["remote", "add", "origin", bare.path.to_str().unwrap()]);
        Self { work, bare }
    }

    pub fn install(self, flags: &[&str]) -> Self {
        self.bare.softid(&[&["install"], flags].concat()).exits(0);
        self
    }

    pub fn set(&self, key: &str, value: &str) {
        self.bare.git(&["config", key, value]);
    }

    /// `git push origin ARGUMENTS`, by the user `ada`.
    pub fn push(&self, arguments: &[&str]) -> Run {
        self.push_as("ada", arguments)
    }

    pub fn push_as(&self, user: &str, arguments: &[&str]) -> Run {
        Run::of(&mut self.push_command(user, arguments))
    }

    pub fn push_command(&self, user: &str, arguments: &[&str]) -> Command {
        let mut command = self.work.command("git");
        command.args(["push", "origin"]).args(arguments).env("SOFTID_PUSHER", user);
        command
    }

    /// Puts the clone's `HEAD` on the server as a forge does with a pull request, and returns the line that
    /// a pre-receive hook would read if it were then pushed to `main`.
    pub fn propose(&self) -> String {
        self.bare.git(&["fetch", "--quiet", self.work.path.to_str().unwrap(), "+HEAD:refs/pull/1/head"]);
        format!("{} {} refs/heads/main\n", self.bare.head(), self.work.head())
    }

    /// Waits for the work that follows a push.
    pub fn settle(&self) {
        self.bare.softid(&["hook", "catch-up"]).exits(0);
    }

    pub fn store(&self) -> Store {
        Store::new(&self.bare.path)
    }

    /// The whole log, which must be undamaged.
    pub fn entries(&self) -> Vec<Entry> {
        let log = self.store().log().read().unwrap();
        assert_eq!(log.damaged, 0);
        log.records
    }

    /// The commits in the log, sorted.
    pub fn judged(&self) -> Vec<String> {
        sorted(self.entries().iter().filter_map(Entry::finding).map(|finding| finding.commit.clone()))
    }

    /// The latest finding on a commit.
    #[track_caller]
    pub fn finding(&self, commit: &str) -> Finding {
        self.store().entries_for(commit).unwrap().last().and_then(Entry::finding).expect("not in the log").clone()
    }

    #[track_caller]
    pub fn verdict(&self, commit: &str) -> Verdict {
        self.finding(commit).verdict
    }

    /// The model file, wherever in the store it is.
    pub fn model(&self) -> PathBuf {
        let files = fs::read_dir(self.store().dir()).unwrap().map(|file| file.unwrap().path());
        files.into_iter().find(|path| path.file_stem().is_some_and(|stem| stem == "model")).expect("no model")
    }

    /// Makes the pre-receive script run another program.
    pub fn replace_program(&self, program: &Path) {
        let script = self.bare.path.join("hooks/pre-receive");
        fs::write(&script, fs::read_to_string(&script).unwrap().replace(SOFTID, program.to_str().unwrap())).unwrap();
    }
}

pub fn sorted(ids: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut ids = Vec::from_iter(ids);
    ids.sort();
    ids
}

/// Every file, link and folder under `dir`, with its content.
pub fn snapshot(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let content = |path: &Path| match fs::read_link(path) {
        Ok(target) => target.into_os_string().into_encoded_bytes(),
        Err(_) => fs::read(path).unwrap_or_default(),
    };
    let paths = walkdir::WalkDir::new(dir).into_iter().map(|entry| entry.unwrap().into_path());
    paths.map(|path| (path.clone(), content(&path))).collect()
}

/// Writes a shell script, and the folders above it.
pub fn write_script(path: &Path, body: &str) {
    // Written by another process: a file that this one has open for writing, even in a fork, cannot be run.
    let write = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1""#;
    Run::of(Command::new("sh").args(["-c", write, "sh"]).arg(path).arg(body)).exits(0);
}
