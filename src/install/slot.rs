//! Puts one script in its place and takes it out again, keeping the hook that was there.
//!
//! A hook that was there moves to a folder beside its own, among links to its old neighbours. It keeps its name
//! and its depth, so `basename $0`, `$0.d/*`, `$(dirname $0)/helper` and relative links all still work.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::layout::{Hook, Slot};
use super::script::{Script, program_of};
use crate::hook::settings::Mode;
use crate::sharing;

impl Slot {
    /// Installs the script for the repository at `git_dir`. Returns where the earlier hook now is, if any.
    pub(super) fn fill(&self, hook: Hook, program: &Path, mode: Mode, git_dir: &Path) -> Result<Option<PathBuf>> {
        let kept = self.kept();
        let is_foreign = exists(&self.path) && program_of(&self.path).is_none();
        ensure!(
            !(is_foreign && self.has_kept()),
            "{} was replaced since softid was installed, and the hook before that is still at {}; remove one of them",
            self.path.display(),
            kept.display()
        );
        let previous = (is_foreign || self.has_kept()).then_some(kept);
        let text = Script { program, mode, previous: previous.as_deref(), is_shared: self.is_shared }.text(hook)?;
        self.write(&text, is_foreign, git_dir).with_context(|| self.cannot_change())?;
        Ok(previous)
    }

    /// Takes the script out, unless another repository uses it. Returns whether it was there.
    pub(super) fn clear(&self, git_dir: &Path) -> Result<bool> {
        if program_of(&self.path).is_none() {
            return Ok(false);
        }
        self.restore(git_dir).with_context(|| self.cannot_change())?;
        Ok(true)
    }

    fn write(&self, text: &str, is_foreign: bool, git_dir: &Path) -> io::Result<()> {
        create_dirs(self.dir())?;
        let mut draft = sharing::draft(self.dir())?;
        draft.write_all(text.as_bytes())?;
        make_executable(draft.as_file())?;
        if self.is_shared {
            self.change_users(|users| users.insert(git_dir.display().to_string()))?;
        }
        if is_foreign {
            self.keep()?;
        }
        draft.persist(&self.path)?;
        Ok(())
    }

    fn keep(&self) -> io::Result<()> {
        let attic = self.attic();
        create_dirs(&attic)?;
        for neighbour in fs::read_dir(self.dir())? {
            let name = neighbour?.file_name();
            if !exists(&attic.join(&name)) && !sharing::is_draft(Path::new(&name)) {
                link(&self.back_link(&attic.join(&name)), &attic.join(&name))?;
            }
        }
        fs::rename(&self.path, self.kept())
    }

    fn restore(&self, git_dir: &Path) -> io::Result<()> {
        if self.is_shared && self.change_users(|users| users.remove(&git_dir.display().to_string()))? > 0 {
            return Ok(());
        }
        if self.has_kept() { fs::rename(self.kept(), &self.path) } else { fs::remove_file(&self.path) }?;
        let left: Vec<_> = fs::read_dir(self.attic()).into_iter().flatten().flatten().map(|file| file.path()).collect();
        if self.attic().exists() && left.iter().all(|path| self.is_back_link(path)) {
            fs::remove_dir_all(self.attic())?;
        }
        // Folders that only softid's script was in; `remove_dir` leaves any other.
        for dir in self.path.ancestors().skip(1).take(2).filter(|dir| !self.is_shared && !dir.ends_with("hooks")) {
            let _ = fs::remove_dir(dir);
        }
        Ok(())
    }

    /// Edits the list of repositories that use a shared script, and returns its new length.
    fn change_users(&self, change: impl FnOnce(&mut BTreeSet<String>) -> bool) -> io::Result<usize> {
        let list = self.dir().join(format!(".{}.softid-users", self.path.file_name().unwrap_or_default().display()));
        let mut users = fs::read_to_string(&list).unwrap_or_default().lines().map(str::to_owned).collect();
        change(&mut users);
        if !users.is_empty() {
            fs::write(&list, users.iter().flat_map(|user| [user, "\n"]).collect::<String>())?;
        } else if list.exists() {
            fs::remove_file(&list)?;
        }
        Ok(users.len())
    }

    fn dir(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn attic(&self) -> PathBuf {
        self.dir().with_added_extension("before-softid")
    }

    fn kept(&self) -> PathBuf {
        self.attic().join(self.path.file_name().unwrap_or_default())
    }

    fn has_kept(&self) -> bool {
        exists(&self.kept()) && !self.is_back_link(&self.kept())
    }

    /// What a link in the attic points to, if it only stands for an old neighbour.
    fn back_link(&self, path: &Path) -> PathBuf {
        Path::new("..").join(self.dir().file_name().unwrap_or_default()).join(path.file_name().unwrap_or_default())
    }

    fn is_back_link(&self, path: &Path) -> bool {
        fs::read_link(path).is_ok_and(|target| target == self.back_link(path))
    }

    fn cannot_change(&self) -> String {
        format!("cannot change {} (run softid as the user who owns it)", self.path.display())
    }
}

/// True for a dangling link too.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Creates folders that are as widely shared as the one above.
fn create_dirs(dir: &Path) -> io::Result<()> {
    match dir.parent() {
        Some(parent) if !dir.is_dir() => {
            create_dirs(parent)?;
            fs::create_dir(dir)?;
            sharing::share(dir, parent)
        }
        _ => Ok(()),
    }
}

#[cfg(unix)]
fn make_executable(file: &fs::File) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = file.metadata()?.permissions().mode();
    file.set_permissions(fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))
}

#[cfg(not(unix))]
fn make_executable(_: &fs::File) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Links need a privilege on Windows, so there a kept hook has no neighbours.
#[cfg(not(unix))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}
