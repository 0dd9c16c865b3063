//! Judges a push, telling what it finds as it goes, so that stopping it loses little.

use std::time::Instant;

use anyhow::Result;

use super::incoming::Incoming;
use super::input::Request;
use crate::finding::{Cause, Detail, FailOn};
use crate::git::{Commit, Id, Repository};
use crate::judge::records::Assessment;
use crate::judge::{Judged, Knowledge, Scan, Want, conclude};
use crate::settings::Settings;
use crate::store::Store;
use crate::store::log::Event;

/// Commits judged together, and then told.
const BATCH: usize = 512;
/// The log's copy is all that remains of a refused commit, so it keeps more lines than a report shows.
const DETAIL_LINES: usize = 2000;
/// How much diff text one push may add to the log.
const DETAIL_BYTES: usize = 8 << 20;

/// Something learned about a push.
pub enum Progress {
    /// How many commits there are to judge.
    Counted(usize),
    /// The repository is too young for a model.
    Young,
    /// Things to record.
    Found(Vec<Event>),
}

/// One push to judge.
pub struct Examination<'a> {
    pub repo: &'a Repository,
    pub settings: &'a Settings,
    pub request: &'a Request,
    /// The tips from before the push, once it has landed.
    pub known: Option<&'a [Id]>,
    /// Commits that have a finding already.
    pub is_done: &'a dyn Fn(Id) -> bool,
    /// Commits that are not judged by then are not told.
    pub deadline: Option<Instant>,
}

impl Examination<'_> {
    /// `model` is called only if there are commits to judge.
    pub fn run(&self, model: impl FnOnce() -> Result<Knowledge>, tell: &mut dyn FnMut(Progress)) -> Result<()> {
        let Self { repo, settings, request, .. } = *self;
        let mut incoming = Incoming::find(repo, request, self.known)?;
        tell(Progress::Counted(incoming.commits.len()));
        if request.remote.is_none() {
            let default_branch = repo.default_branch_name(settings.branch.as_deref()).ok();
            tell(Progress::Found(incoming.ref_events(repo, request, default_branch.as_deref())?));
        }
        incoming.commits.retain(|commit| !(self.is_done)(commit.id));
        if incoming.commits.is_empty() {
            return Ok(());
        }

        let (knowledge, decisions) = (model()?, Store::new(repo.git_dir()).decisions()?);
        if knowledge.is_young() {
            tell(Progress::Young);
        }
        let young = |commit: &Commit| {
            let finding = conclude(&knowledge, settings, &decisions, commit, None, &Assessment::Young);
            Judged { finding, digest: None }
        };
        let mut room = DETAIL_BYTES;
        for batch in incoming.commits.chunks(BATCH) {
            let scan = Scan {
                together: true,
                detail: if settings.fail_on == FailOn::Outsider { Want::Flagged } else { Want::Suspects },
                detail_lines: if room > 0 { DETAIL_LINES } else { 0 },
                deadline: self.deadline,
                ..Scan::new(repo.objects(), &knowledge, settings, &decisions)
            };
            let judged = if knowledge.is_young() { batch.iter().map(young).collect() } else { scan.run(batch) };
            let mut events = Vec::new();
            for (commit, Judged { mut finding, digest }) in batch.iter().zip(judged) {
                finding.reference = incoming.brought_by.get(&commit.id).map(|&at| request.updates[at].name.clone());
                finding.detail.iter_mut().for_each(|detail| fit(detail, &mut room));
                if finding.cause != Some(Cause::Deadline) {
                    events.push(Event::Commit { digest, finding: Box::new(finding) });
                }
            }
            let is_late = events.len() < batch.len();
            tell(Progress::Found(events));
            if is_late {
                break;
            }
        }
        Ok(())
    }
}

/// Drops the diff once a push has used up its room, and says so in the detail.
fn fit(detail: &mut Detail, room: &mut usize) {
    let lines = || detail.diff.iter().flat_map(|excerpt| &excerpt.lines);
    if *room > 0 {
        *room = room.saturating_sub(lines().map(|line| line.text.len() + size_of_val(line)).sum());
    } else {
        detail.omitted_lines += lines().count() as u64;
        detail.diff.clear();
    }
}
