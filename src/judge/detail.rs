//! The diff and habits behind a finding, for a person to check.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::{Knowledge, reasons::zone, records::Assessment};
use crate::{
    change::{Block, Change, Content, File, Status},
    finding::{Detail, DiffLine, Excerpt, Finding, Habit, Hunk, Mark, Resemblance, Verdict},
    git::{Commit, Signature},
    team::{Route, Sighting, identity},
};

/// Lines of a hunk with at least this score are marked foreign.
const FOREIGN: f64 = 0.9;
const MAX_LINE_CHARS: usize = 400;
/// A habit's value is unusual below this share of the author's commits.
const RARE: f64 = 0.02;

/// `max_lines` bounds the diff; the finding's hunks get the room first.
pub fn of(
    knowledge: &Knowledge,
    commit: &Commit,
    change: &Change,
    assessment: &Assessment,
    finding: &Finding,
    max_lines: usize,
) -> Box<Detail> {
    let mut detail = diff(change, finding, max_lines);
    if let Assessment::Scored(scored) = assessment {
        let name = |person: Option<_>| {
            person.map_or("an occasional contributor", |id| &knowledge.team.person(id).name).to_owned()
        };
        let resemblance =
            |&(person, percent): &(_, u8)| Resemblance { name: name(person), share: f64::from(percent) / 100.0 };
        detail.resembles = scored.resembles.iter().map(resemblance).collect();
        let keys = identity::keys(&commit.author.name, &commit.author.email);
        let (_, own) = knowledge.team.claim_with_habits(&keys, commit.committer.time);
        let now = Sighting::of(commit);
        // A commit that has been learned since is no evidence about itself.
        let others: Vec<_> =
            own.iter().filter(|past| (past.time, past.committed) != (now.time, now.committed)).collect();
        if !others.is_empty() {
            detail.habits = habits(&now, &others, commit.signature != Signature::Uncommitted);
        }
    }
    Box::new(detail)
}

/// The diff alone.
pub fn diff(change: &Change, finding: &Finding, mut room: usize) -> Detail {
    let rank = |path: &str| finding.hunks.iter().position(|hunk| hunk.path == path).unwrap_or(usize::MAX);
    let mut files: Vec<_> = change.files.iter().map(|file| (file.display_path(), file)).collect();
    files.sort_by_key(|(path, _)| rank(path));
    let is_suspect = finding.verdict == Verdict::Suspect;
    let mut detail = Detail::default();
    for (path, file) in files {
        let hunks = || finding.hunks.iter().enumerate().filter(|(_, hunk)| hunk.path == path);
        let foreign: Vec<&Hunk> = hunks()
            .filter(|(at, hunk)| hunk.score >= FOREIGN || (*at == 0 && is_suspect && hunk.score >= 0.5))
            .map(|(_, hunk)| hunk)
            .collect();
        if let Some(note) = note(file).filter(|_| room > 0) {
            room -= 1;
            detail.diff.push(Excerpt { path: path.clone(), line: 1, lines: Vec::new(), note: Some(note) });
        }
        let focus = |block: &Block| {
            let overlaps =
                |hunk: &&Hunk| hunk.line < block.line + block.added.len() as u32 && block.line < hunk.line + hunk.lines;
            hunks().map(|(_, hunk)| hunk).find(overlaps).map(|hunk| hunk.line.saturating_sub(block.line + 3) as usize)
        };
        let mut blocks: Vec<_> = file.blocks.iter().filter(|_| file.content != Content::Binary).collect();
        blocks.sort_by_key(|block| focus(block).is_none());
        let first = detail.diff.len();
        for block in blocks {
            let size = block.removed.len() + block.added.len();
            // A block that does not fit shows its strangest part, and leaves room for the others.
            let (removed, skipped, added) = match size <= room {
                true => (block.removed.len(), 0, block.added.len()),
                false => (0, focus(block).unwrap_or(0), room.div_ceil(2)),
            };
            let line = |mark, line| DiffLine { mark, text: shorten(change.text(line)) };
            let mark =
                |number: u32| match foreign.iter().any(|hunk| (hunk.line..hunk.line + hunk.lines).contains(&number)) {
                    true => Mark::Foreign,
                    false => Mark::Added,
                };
            let added = (block.line..)
                .zip(&block.added)
                .skip(skipped)
                .take(added)
                .map(|(number, text)| line(mark(number), text));
            let lines: Vec<_> =
                block.removed[..removed].iter().map(|text| line(Mark::Removed, text)).chain(added).collect();
            room -= lines.len();
            detail.omitted_lines += (size - lines.len()) as u64;
            if !lines.is_empty() {
                detail.diff.push(Excerpt { path: path.clone(), line: block.line + skipped as u32, lines, note: None });
            }
        }
        detail.diff[first..].sort_by_key(|excerpt| excerpt.line);
    }
    detail
}

/// Long runs of spaces are counted instead of shown, so that what they push aside comes into view.
fn shorten(line: &[u8]) -> String {
    let mut text = String::new();
    for run in line.chunk_by(|a, b| a.is_ascii_whitespace() == b.is_ascii_whitespace()) {
        match run[0].is_ascii_whitespace() && run.len() > 60 {
            true => text += &format!(" [{} blanks] ", run.len()),
            false => text += &run.to_str_lossy(),
        }
    }
    let length = text.chars().count();
    if length <= MAX_LINE_CHARS {
        return text;
    }
    let part = |skip: usize| text.chars().skip(skip).take(MAX_LINE_CHARS / 2).collect::<String>();
    format!("{} [{} more characters] {}", part(0), length - MAX_LINE_CHARS, part(length - MAX_LINE_CHARS / 2))
}

fn note(file: &File) -> Option<String> {
    let kind = match &file.content {
        Content::Unread(cause) => return Some(format!("not read: {cause}")),
        Content::Text if file.made_executable => "executable file",
        Content::Text if !file.blocks.is_empty() => return None,
        Content::Text => "file",
        Content::Binary => "binary file",
        Content::Symlink => "symbolic link",
        Content::Submodule => "submodule",
        Content::LfsPointer => "LFS file",
    };
    let verb = match file.status {
        Status::Added => "added",
        Status::Modified => "changed",
        Status::Deleted => "deleted",
        Status::Renamed => "moved here",
    };
    Some(format!("{kind} {verb}"))
}

fn habits(now: &Sighting, own: &[&Sighting], is_committed: bool) -> Vec<Habit> {
    let habit =
        |name: &str, always: std::ops::Range<i32>, value: fn(&Sighting) -> i32, label: &dyn Fn(i32) -> String| {
            let mut shares: BTreeMap<i32, f64> = always.map(|value| (value, 0.0)).collect();
            own.iter().for_each(|past| *shares.entry(value(past)).or_default() += 1.0 / own.len() as f64);
            Habit {
                name: name.to_owned(),
                value: label(value(now)),
                unusual: shares.get(&value(now)).is_none_or(|&share| share < RARE),
                usual: shares.into_iter().map(|(value, share)| (label(value), share)).collect(),
            }
        };
    let among = |labels: &'static [&str]| move |value: i32| labels[value as usize].to_owned();
    let route = |sighting: &Sighting| match sighting.route() {
        Route::Author => 0,
        Route::Host => 1,
        Route::Colleague => 2,
    };
    let of_author = [
        habit("time zone", 0..0, |sighting| sighting.zone.into(), &|minutes| zone(minutes as i16)),
        habit("hour", 0..12, |sighting| sighting.local_minute() / 120, &|bin| {
            format!("{:02}-{:02}", 2 * bin, 2 * bin + 2)
        }),
        habit(
            "day",
            0..7,
            |sighting| sighting.weekday() as i32,
            &among(&["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]),
        ),
    ];
    let of_committer = [
        habit("committed by", 0..0, route, &among(&["the author", "a host", "someone else"])),
        habit("signature", 0..0, |sighting| sighting.is_signed().into(), &among(&["unsigned", "signed"])),
    ];
    of_author.into_iter().chain(of_committer.into_iter().filter(|_| is_committed)).collect()
}
