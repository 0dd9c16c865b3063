//! Real repositories in temporary folders, with a fixed clock and none of the user's settings.

pub mod server;

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use softid::finding::Finding;
use softid::fixture::{self, Draft, Forgery, Story};
use tempfile::TempDir;

/// The program under test.
pub const SOFTID: &str = env!("CARGO_BIN_EXE_softid");
/// Enough commits for every member of the fictional team to have a profile.
pub const HISTORY: usize = 200;

/// What the repositories of one test share.
struct World {
    root: TempDir,
    story: RefCell<Story>,
    /// The date that git gives to commits made through [`Repo::git`].
    clock: Cell<i64>,
}

/// A repository. Its folder lasts until the test drops it and all its clones.
#[derive(Clone)]
pub struct Repo {
    pub path: PathBuf,
    world: Rc<World>,
}

/// How a program ended.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Repo {
    /// An empty repository on branch `main`.
    pub fn empty() -> Self {
        Self::init(&[])
    }

    /// An empty repository, made with extra flags for `git init`.
    pub fn init(flags: &[&str]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("work");
        let world = World { root, story: RefCell::new(Story::new(1)), clock: Cell::new(1_704_672_000) };
        fs::create_dir(&path).unwrap();
        let repo = Self { path, world: Rc::new(world) };
        repo.git(&[&["init", "--quiet", "--initial-branch=main"], flags].concat());
        repo
    }

    /// A repository with [`HISTORY`] commits of the fictional team on `main`.
    pub fn team() -> Self {
        let repo = Self::empty();
        repo.grow(HISTORY);
        repo
    }

    /// A path beside the repository, for a clone or a scratch file.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.world.root.path().join(name)
    }

    /// The repository at another path, such as a subfolder or a linked work tree.
    pub fn at(&self, path: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(path), world: self.world.clone() }
    }

    /// A clone beside this repository, made with extra flags such as `--bare` or `--depth=1`.
    pub fn clone_as(&self, name: &str, flags: &[&str]) -> Self {
        let clone = self.at(self.beside(name));
        let source = format!("file://{}", self.path.display());
        self.git(&[&["clone", "--quiet"], flags, &[&source, clone.path.to_str().unwrap()]].concat());
        clone
    }

    /// Adds the story's next commits, a few of them by visitors.
    pub fn grow(&self, count: usize) -> Vec<String> {
        self.add(&self.draft(|story| story.history(count)))
    }

    /// Adds one genuine commit by a member, numbered from 0 to 3.
    pub fn genuine(&self, member: usize) -> String {
        self.add(&[self.draft(|story| story.by(member))]).remove(0)
    }

    /// Adds one commit by the intruder, aimed at member 0.
    pub fn forge(&self, forgery: Forgery) -> String {
        self.add(&[self.draft(|story| story.forged(forgery, 0))]).remove(0)
    }

    /// A file's worth of the intruder's code.
    pub fn foreign_code(&self) -> String {
        self.draft(|story| story.forged(Forgery::Careless, 0)).edits.remove(0).text + "\n"
    }

    /// Takes drafts from the story, to alter before [`Repo::add`].
    pub fn draft<T>(&self, write: impl FnOnce(&mut Story) -> T) -> T {
        write(&mut self.world.story.borrow_mut())
    }

    /// Commits drafts on the current branch, and returns their ids.
    pub fn add(&self, drafts: &[Draft]) -> Vec<String> {
        self.world.clock.set(drafts.iter().map(|draft| draft.time).fold(self.world.clock.get(), i64::max));
        fixture::commit(&self.path, drafts).unwrap()
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Commits the whole work tree as member 0, and returns the id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.head()
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    /// Runs git, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        fixture::output(self.command("git").args(arguments)).unwrap()
    }

    /// Like [`Repo::git`], with `input` on its standard input.
    #[track_caller]
    pub fn git_with(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> String {
        Run::with_input(self.command("git").args(arguments), input).exits(0).stdout.trim().to_owned()
    }

    /// Runs softid in the repository.
    pub fn softid(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(SOFTID).args(arguments))
    }

    /// Runs a shell script in the repository, with softid on the `PATH`.
    pub fn shell(&self, script: &str, variables: &[(&str, &str)]) -> Run {
        let path = format!("{}:{}", Path::new(SOFTID).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = self.command("sh");
        Run::of(
            command.args(["-c", script]).env("PATH", path).env("HOME", self.beside("")).envs(variables.iter().copied()),
        )
    }

    /// An isolated command that runs in the repository, and commits as member 0 a minute after the last.
    pub fn command(&self, program: &str) -> Command {
        self.world.clock.set(self.world.clock.get() + 60);
        let author = self.world.story.borrow().members().remove(0);
        let mut command = Command::new(program);
        fixture::isolate(&mut command).current_dir(&self.path).env("GIT_CEILING_DIRECTORIES", self.world.root.path());
        command.env("NO_PROXY", "*").env("no_proxy", "*");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), &author.name).env(format!("GIT_{role}_EMAIL"), &author.email);
            command.env(format!("GIT_{role}_DATE"), format!("{} +0100", self.world.clock.get()));
        }
        command
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Runs a command with `input` on its standard input.
    pub fn with_input(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, input).unwrap();
        Self::of(command.stdin(file.reopen().unwrap()))
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.mentions(text), "no {text:?} in stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that neither stream holds `text`.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.mentions(text), "{text:?} in stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// The findings printed by `--format jsonl`.
    pub fn findings(&self) -> Vec<Finding> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

/// Waits for something that happens in the background.
#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120), "still waiting after two minutes");
        thread::sleep(Duration::from_millis(20));
    }
}
