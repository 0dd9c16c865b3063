//! Unified diffs. git2 has a parser, but it panics on file modes that git accepts.

use anyhow::{Context, Result, bail};
use bstr::{BString, ByteSlice};

use super::Mode;

/// What a diff does to one file.
#[derive(Debug, Default)]
pub struct PatchedFile {
    /// `None` for a new file.
    pub old_path: Option<BString>,
    /// `None` for a deleted file.
    pub new_path: Option<BString>,
    /// The mode that the diff gives it, if it changes.
    pub new_mode: Option<Mode>,
    pub is_binary: bool,
    pub hunks: Vec<PatchHunk>,
}

/// The same stretch of a file before and after, with its context lines.
#[derive(Debug, Default)]
pub struct PatchHunk {
    /// How many lines of the old file come before it.
    pub offset: usize,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

pub fn parse(text: &[u8]) -> Result<Vec<PatchedFile>> {
    let mut files: Vec<PatchedFile> = Vec::new();
    let mut lines = text.lines().peekable();
    let mut in_git_header = false;
    while let Some(line) = lines.next() {
        if let Some(names) = line.strip_prefix(b"diff --git ") {
            // The two names are the same unless later lines give them, so the second is the last half.
            let name = path(names[names.len() / 2..].trim_ascii_start());
            files.push(PatchedFile { old_path: name.clone(), new_path: name, ..PatchedFile::default() });
            in_git_header = true;
        } else if let Some(old) = line.strip_prefix(b"--- ")
            && let Some(new) = lines.next_if(|next| next.starts_with(b"+++ "))
        {
            let header = files.pop_if(|_| in_git_header).unwrap_or_default();
            files.push(PatchedFile { old_path: path(old), new_path: path(&new[4..]), ..header });
            in_git_header = false;
        } else if line.starts_with(b"@@ -") {
            let hunk =
                parse_hunk(line, &mut lines).with_context(|| format!("the hunk `{}` is damaged", line.as_bstr()))?;
            files.last_mut().context("a hunk names no file")?.hunks.push(hunk);
        } else if let Some(file) = files.last_mut().filter(|_| in_git_header) {
            in_git_header = read_header_line(file, line);
        }
    }
    Ok(files)
}

/// Whether `line` still belongs to the header.
fn read_header_line(file: &mut PatchedFile, line: &[u8]) -> bool {
    let after = |keys: &[&str]| keys.iter().find_map(|key| line.strip_prefix(key.as_bytes()));
    if let Some(mode) = after(&["new file mode ", "new mode "]) {
        file.old_path.take_if(|_| line.starts_with(b"new file"));
        file.new_mode = Some(match u32::from_str_radix(&mode.trim_ascii().to_str_lossy(), 8).unwrap_or(0) {
            0o120000 => Mode::Symlink,
            0o160000 => Mode::Submodule,
            mode if mode & 0o100 != 0 => Mode::Executable,
            _ => Mode::File,
        });
    } else if line.starts_with(b"deleted file mode ") {
        file.new_path = None;
    } else if let Some(name) = after(&["rename from ", "rename old ", "copy from "]) {
        file.old_path = Some(unquote(name));
    } else if let Some(name) = after(&["rename to ", "rename new ", "copy to "]) {
        file.new_path = Some(unquote(name));
    } else if after(&["GIT binary patch", "Binary files ", "Files "]).is_some() {
        file.is_binary = true;
    } else {
        return after(&["old mode ", "index ", "similarity index ", "dissimilarity index "]).is_some();
    }
    true
}

fn parse_hunk<'a>(header: &[u8], lines: &mut impl Iterator<Item = &'a [u8]>) -> Result<PatchHunk> {
    let mut ranges = header.fields().skip(1).map(|range| {
        let range = range[1..].to_str().ok()?;
        let (start, length) = range.split_once(',').unwrap_or((range, "1"));
        start.parse::<usize>().ok().zip(length.parse::<usize>().ok())
    });
    let ((start, mut old), (_, mut new)) =
        ranges.next().flatten().zip(ranges.next().flatten()).context("bad line numbers")?;
    let mut hunk = PatchHunk { offset: start.saturating_sub(usize::from(old > 0)), ..PatchHunk::default() };
    while old > 0 || new > 0 {
        // Mail programs strip the space from an empty line of context.
        let (mark, text) = lines.next().context("it is cut short")?.split_first().unwrap_or((&b' ', b""));
        let (in_old, in_new) = match mark {
            b' ' if old > 0 && new > 0 => (true, true),
            b'-' if old > 0 => (true, false),
            b'+' if new > 0 => (false, true),
            b'\\' => continue,
            _ => bail!("its lines do not match its counts"),
        };
        for (holds, left, side) in [(in_old, &mut old, &mut hunk.before), (in_new, &mut new, &mut hunk.after)] {
            if holds {
                *left -= 1;
                side.extend([text, b"\n"].concat());
            }
        }
    }
    Ok(hunk)
}

/// A name without its `a/` or `b/`; `None` for no file.
fn path(name: &[u8]) -> Option<BString> {
    let name = unquote(name.split_str("\t").next()?);
    (name != "/dev/null").then(|| name.split_once_str("/").map_or(name.as_slice(), |(_, rest)| rest).into())
}

fn unquote(name: &[u8]) -> BString {
    gix_quote::ansi_c::undo(name.as_bstr()).map_or_else(|_| name.into(), |(name, _)| name.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = "diff --git \"a/\\303\\251 x\" \"b/\\303\\251 x\"\nold mode 100644\nnew mode 100700\n\
                        diff --git a/old b/longer name\nrename from old\nrename to longer name\n\
                        --- a/old\n+++ b/longer name\t\n@@ -3,3 +3,3 @@ fn\n a\n\n--- b\n+++ c\n\
                        --- /dev/null\n+++ b/plain\n@@ -0,0 +1 @@\n+d\n\\ No newline at end of file\n-- \n2.39\n";

    #[test]
    fn names_modes_and_hunks_are_read_as_git_reads_them() {
        let files = parse(DIFF.as_bytes()).unwrap();
        let names: Vec<_> = files.iter().map(|file| file.new_path.clone().unwrap()).collect();
        assert_eq!(names, ["é x", "longer name", "plain"]);
        assert_eq!(files[0].new_mode, Some(Mode::Executable));
        let hunk = &files[1].hunks[0];
        assert_eq!((hunk.offset, &hunk.before[..], &hunk.after[..]), (2, &b"a\n\n-- b\n"[..], &b"a\n\n++ c\n"[..]));
        assert_eq!(files[2].old_path, None);
    }

    #[test]
    fn damage_is_refused_or_read_but_invents_no_text() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let mut text = DIFF.as_bytes().to_vec();
            let start = rng.usize(..text.len());
            text.splice(
                start..text.len().min(start + rng.usize(..20)),
                (0..rng.usize(..3)).map(|_| b"@ -+,9\n\"\\\xff"[rng.usize(..10)]),
            );
            for hunk in parse(&text).unwrap_or_default().iter().flat_map(|file| &file.hunks) {
                assert!(hunk.after.lines().all(|line| text.contains_str(line)));
            }
        }
    }
}
