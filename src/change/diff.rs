//! Line diffs.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::FxHashSet;

use super::build::MAX_LINES;

/// Adjacent lines that were replaced.
#[derive(Debug, PartialEq)]
pub struct Edit<'a> {
    /// The number of the first added line, from 1.
    pub line: u32,
    /// Where the added lines start, in bytes.
    pub offset: usize,
    pub removed: &'a [u8],
    pub added: &'a [u8],
}

/// The edits from the parents' versions of a file to the commit's. With several parents, these are the
/// lines that none of them has.
pub fn edits<'a>(before: &'a [Cow<'a, [u8]>], after: &'a [u8], max_lines: usize) -> Result<Vec<Edit<'a>>> {
    let old = before.first().map_or(&b""[..], |text| text);
    // Most of a file is untouched, and comparing bytes is far quicker than hashing lines.
    let prefix = shared_prefix(old, after);
    let suffix = shared_suffix(&old[prefix..], &after[prefix..]);
    let (old, new) = (&old[prefix..old.len() - suffix], &after[prefix..after.len() - suffix]);
    let (old_lines, new_lines) = (newlines(old), newlines(new));
    ensure!(old_lines + new_lines <= max_lines, "the commit changes more lines than the limit of {MAX_LINES}");
    let first_line = 1 + newlines(&after[..prefix]) as u32;
    let edits = if old.is_empty() || new.is_empty() {
        vec![Edit { line: first_line, offset: prefix, removed: old, added: new }]
    } else {
        let (old_starts, mut input) = (line_starts(old, old_lines), InternedInput::default());
        input.reserve(old_starts.len() as u32, new_lines as u32 + 1);
        input.update_before(old_starts.windows(2).map(|line| &old[line[0]..line[1]]));
        let new_starts = intern_new_lines(&mut input, old, &old_starts, new);
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_no_heuristic(&input);
        let edit = |hunk: imara_diff::Hunk| Edit {
            line: first_line + hunk.after.start,
            offset: prefix + new_starts[hunk.after.start as usize],
            removed: &old[old_starts[hunk.before.start as usize]..old_starts[hunk.before.end as usize]],
            added: &new[new_starts[hunk.after.start as usize]..new_starts[hunk.after.end as usize]],
        };
        diff.hunks().map(edit).collect()
    };
    let edits = edits.into_iter().filter(|edit| edit.added.len() + edit.removed.len() > 0);
    if before.len() < 2 {
        return Ok(edits.collect());
    }
    let edits: Vec<_> = edits.collect();
    let is_blank = |line: &[u8]| line.trim_ascii().is_empty();
    let mut fresh: FxHashSet<&[u8]> = edits.iter().flat_map(|edit| edit.added.lines()).collect();
    fresh.retain(|line| !is_blank(line));
    // Nearly always the branch merged in has them all, and its lines are seldom far from where they end up.
    let start = edits.first().map_or(0, |edit| edit.offset);
    let from_start = |text: &'a Cow<'a, [u8]>| {
        let at = memchr::memrchr(b'\n', &text[..text.len().min(start)]).map_or(0, |at| at + 1);
        text[at..].lines().chain(text[..at].lines())
    };
    for line in before.iter().rev().flat_map(from_start) {
        if fresh.is_empty() {
            break;
        }
        fresh.remove(line);
    }
    Ok(edits.iter().flat_map(|edit| runs_of(edit, |line| is_blank(line) || fresh.contains(line))).collect())
}

/// The runs of an edit's added lines that are to be kept.
fn runs_of<'a>(edit: &Edit<'a>, is_kept: impl Fn(&[u8]) -> bool) -> Vec<Edit<'a>> {
    let mut runs: Vec<Edit<'a>> = Vec::new();
    let (mut at, mut run_start) = (0, None);
    for (line, text) in (edit.line..).zip(edit.added.lines_with_terminator()) {
        let content = text.lines().next().unwrap_or_default();
        let end = at + text.len();
        match (run_start, runs.last_mut()) {
            _ if !is_kept(content) => run_start = None,
            (Some(start), Some(run)) => run.added = &edit.added[start..end],
            _ => {
                run_start = Some(at);
                runs.push(Edit { line, offset: edit.offset + at, removed: b"", added: text });
            }
        }
        at = end;
    }
    runs
}

pub fn newlines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

/// Where each line starts, and where the last one ends.
fn line_starts(text: &[u8], newlines: usize) -> Vec<usize> {
    let inner = memchr::memchr_iter(b'\n', &text[..text.len() - 1]).map(|at| at + 1);
    let mut starts = Vec::with_capacity(newlines + 2);
    starts.extend([0].into_iter().chain(inner).chain([text.len()]));
    starts
}

/// Fills in the lines after, and returns their starts. A run that follows the old text takes its lines from there,
/// without being split and hashed again.
fn intern_new_lines<'a>(
    input: &mut InternedInput<&'a [u8]>,
    old: &[u8],
    old_starts: &[usize],
    new: &'a [u8],
) -> Vec<usize> {
    let mut line_after = vec![0; input.interner.num_tokens() as usize];
    input.before.iter().zip(1..).for_each(|(token, next)| line_after[token.0 as usize] = next);
    let (mut starts, mut at) = (Vec::with_capacity(input.after.capacity() + 1), 0);
    starts.push(0);
    while let Some(line) = new[at..].lines_with_terminator().next() {
        let token = input.interner.intern(line);
        input.after.push(token);
        at += line.len();
        starts.push(at);
        if let Some(&next) = line_after.get(token.0 as usize) {
            let from = old_starts[next];
            let shared = shared_prefix(&old[from..], &new[at..]);
            let ends = old_starts[next + 1..].iter().take_while(|&&end| end <= from + shared);
            let before = starts.len();
            starts.extend(ends.map(|end| at + end - from));
            input.after.extend_from_slice(&input.before[next..][..starts.len() - before]);
            at += shared;
        }
    }
    starts
}

const STRIDE: usize = 128;

/// The length of the whole lines that both texts begin with.
fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    memchr::memrchr(b'\n', &a[..crate::git::shared_len(a, b)]).map_or(0, |at| at + 1)
}

/// The length of the whole lines that both texts end with.
fn shared_suffix(a: &[u8], b: &[u8]) -> usize {
    let coarse = STRIDE * a.rchunks_exact(STRIDE).zip(b.rchunks_exact(STRIDE)).take_while(|(a, b)| a == b).count();
    let (a_rest, b_rest) = (&a[..a.len() - coarse], &b[..b.len() - coarse]);
    let same = coarse + a_rest.iter().rev().zip(b_rest.iter().rev()).take_while(|(a, b)| a == b).count();
    let starts_line = |text: &[u8]| text.len() == same || text[text.len() - same - 1] == b'\n';
    if starts_line(a) && starts_line(b) {
        return same;
    }
    memchr::memchr(b'\n', &a[a.len() - same..]).map_or(0, |at| same - at - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undoing_the_edits_gives_the_old_text_back() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let old: Vec<u8> = (0..rng.usize(0..600)).map(|_| b"ab\n"[rng.usize(0..3)]).collect();
            let mut new = old.clone();
            for _ in 0..rng.usize(0..4) {
                let start = rng.usize(0..=new.len());
                let end = new.len().min(start + rng.usize(0..9));
                new.splice(start..end, (0..rng.usize(0..9)).map(|_| b"ac\n"[rng.usize(0..3)]));
            }
            let before = [Cow::Borrowed(&old[..])];
            let mut undone = new.clone();
            for edit in edits(&before, &new, usize::MAX).unwrap().iter().rev() {
                assert_eq!(edit.line as usize, 1 + newlines(&new[..edit.offset]));
                undone.splice(edit.offset..edit.offset + edit.added.len(), edit.removed.iter().copied());
            }
            assert_eq!(undone.as_bstr(), old.as_bstr());
        }
    }

    #[test]
    fn lines_taken_from_the_old_text_are_those_that_splitting_gives() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let [old, new]: [Vec<u8>; 2] =
                [(); 2].map(|()| (0..rng.usize(1..60)).map(|_| b"ab\n\n"[rng.usize(..4)]).collect());
            let old_starts = line_starts(&old, 0);
            let mut input = InternedInput::default();
            input.update_before(old.lines_with_terminator());
            assert_eq!(intern_new_lines(&mut input, &old, &old_starts, &new), line_starts(&new, 0));
            assert!(input.after.iter().map(|&token| input.interner[token]).eq(new.lines_with_terminator()));
        }
    }

    #[test]
    fn a_merge_adds_only_what_no_parent_has() {
        let parents = [Cow::Borrowed(&b"a\nb\n"[..]), Cow::Borrowed(&b"a\nc\n"[..])];
        let found = edits(&parents, b"a\nb\nc\nevil\n", usize::MAX).unwrap();
        assert_eq!(found, [Edit { line: 4, offset: 6, removed: b"", added: b"evil\n" }]);
    }
}
