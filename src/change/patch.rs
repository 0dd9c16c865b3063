//! The change that a patch would make.

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::{Change, Content, File, Status, build::MAX_LINES};
use crate::git::{Mode, Patch, PatchedFile};

impl Change {
    /// `trusted` gives a file's text on the trusted branch, which stands in for the lines between the hunks.
    pub fn of_patch(patch: &Patch, trusted: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Self {
        let mut change = Self::default();
        for patched in &patch.files {
            let (path, status) = match (&patched.old_path, &patched.new_path) {
                (None, path) => (path.clone().unwrap_or_default(), Status::Added),
                (Some(path), None) => (path.clone(), Status::Deleted),
                (Some(old), Some(new)) if old != new && patched.hunks.is_empty() => (new.clone(), Status::Renamed),
                (_, Some(path)) => (path.clone(), Status::Modified),
            };
            let mut file = File::new(path, status);
            file.made_executable = patched.new_mode == Some(Mode::Executable);
            let old = patched.old_path.as_ref().and_then(|path| trusted(path)).unwrap_or_default();
            let read = versions(patched, &old).and_then(|(before, after)| {
                // As in a commit, moving a file to where it runs by itself is as good as writing it there.
                let is_promoted = patched.old_path != patched.new_path && file.role.is_sensitive();
                change.add_content(&mut file, &[if is_promoted { Vec::new() } else { before }.into()], &after)
            });
            match (read, patched.new_mode) {
                (Err(error), _) if status != Status::Deleted => file.content = Content::Unread(format!("{error:#}")),
                (_, Some(Mode::Symlink)) => file.content = Content::Symlink,
                (_, Some(Mode::Submodule)) => file.content = Content::Submodule,
                _ => {}
            }
            change.files.push(file);
        }
        change.mark_moved_lines();
        change
    }
}

/// The file before and after. They differ only inside the hunks, whether or not the patch applies to `old`.
fn versions(patched: &PatchedFile, old: &[u8]) -> Result<(Vec<u8>, Vec<u8>)> {
    ensure!(!patched.is_binary, "it is a binary patch; apply it, and scan the commit");
    let (mut before, mut after) = (Vec::new(), Vec::new());
    let (mut old_lines, mut at) = (old.lines(), 0);
    for hunk in &patched.hunks {
        ensure!(hunk.offset <= MAX_LINES, "a hunk starts past line {MAX_LINES}");
        for _ in at..hunk.offset {
            let line = [old_lines.next().unwrap_or_default(), b"\n"].concat();
            before.extend(&line);
            after.extend(line);
        }
        before.extend(&hunk.before);
        after.extend(&hunk.after);
        let length = hunk.before.lines().count();
        old_lines.by_ref().take(length).for_each(drop);
        at = at.max(hunk.offset) + length;
    }
    let rest = old_lines.as_bytes();
    Ok(([&before, rest].concat(), [&after, rest].concat()))
}
