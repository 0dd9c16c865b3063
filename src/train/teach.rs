//! Adds commits' lessons to what is known.

use bstr::BString;
use rayon::prelude::*;

use crate::{
    git::Commit,
    judge::{Knowledge, document, evidence::Lesson, familiar::Familiar},
    model::{
        lanes::{LANES, VISITOR_LANE},
        rehearsal::Document,
        softid::SoftId,
    },
    team::PersonId,
};

/// People get a lane well before they are members, so that their style is known by then.
const LANE_COMMITS: u32 = 8;
/// Shares follow who is active lately, so that the weights need not.
const SHARE_FADE: f32 = 0.993;
const LOAD_FADE: f32 = 0.9995;
/// A run of releases and version bumps should not make someone's real work look unlike them.
const SMALL_WEIGHT: f32 = 0.3;
const NOVELTY_FADE: f32 = 0.99;
/// SoftId learns from the newest documents each time that the history has tripled or grown by this much.
const SOFTID_EVERY: u32 = 2000;
/// At the end of a run it catches up sooner, since that model is the one that is saved.
const SOFTID_LAST: u32 = 700;
/// In a history younger than this, it learns before the next batch is judged.
const SOFTID_AT_ONCE: u32 = 400;
const SOFTID_DOCUMENTS: std::ops::Range<usize> = 16..384;

/// A lesson that the team's records hold, and the tables do not yet.
pub struct Unabsorbed {
    lesson: Lesson,
    lane: usize,
    /// Each lane's share before it.
    shares: [f32; LANES],
}

impl Knowledge {
    /// Has the tables learn lessons. Each style model takes them one by one, so `meanwhile` runs beside them as soon
    /// as the familiar text is up to date.
    pub(super) fn absorb<T: Send>(
        &mut self,
        lessons: Vec<Unabsorbed>,
        meanwhile: impl FnOnce(&Familiar) -> T + Send,
    ) -> T {
        let backlog = if self.state.learned < SOFTID_AT_ONCE { self.take_backlog(SOFTID_EVERY) } else { Vec::new() };
        let Self { styles, familiar, .. } = self;
        let learn_text = || {
            familiar.learn(lessons.iter().map(|unabsorbed| &unabsorbed.lesson.text));
            teach_softid(&mut familiar.softid, &backlog);
            meanwhile(familiar)
        };
        let learn_styles = || {
            styles.par_iter_mut().enumerate().with_max_len(1).for_each(|(view, style)| {
                for &Unabsorbed { ref lesson, lane, shares } in &lessons {
                    let document = Document { features: &lesson.views.features[view], lane, shares };
                    style.learn(&document, if lesson.is_small { SMALL_WEIGHT } else { 1.0 });
                }
            });
        };
        rayon::join(learn_text, learn_styles).0
    }

    /// SoftId's next round, if one is due. It is slow and spreads over few threads, so it is run beside other work.
    pub(super) fn softid_round(&mut self, is_last: bool) -> Option<impl FnOnce() -> SoftId + use<>> {
        let every = if is_last { SOFTID_LAST } else { SOFTID_EVERY };
        let backlog = (self.state.learned >= SOFTID_AT_ONCE).then(|| self.take_backlog(every));
        let backlog = backlog.filter(|backlog| !backlog.is_empty())?;
        let mut softid = self.familiar.softid.clone();
        Some(move || {
            teach_softid(&mut softid, &backlog);
            softid
        })
    }

    /// The documents for SoftId to learn now, which are none until a round is due.
    fn take_backlog(&mut self, every: u32) -> Vec<BString> {
        let state = &mut self.state;
        let due = (3 * state.softid_learned_at).min(state.softid_learned_at + every);
        if state.learned < due || state.backlog.len() < SOFTID_DOCUMENTS.start {
            return Vec::new();
        }
        state.softid_learned_at = state.learned;
        std::mem::take(&mut state.backlog).into()
    }

    /// Adds a commit to the team's records, and returns what is left to absorb. `arrival` is when a hook saw it.
    pub(super) fn teach(
        &mut self,
        commit: &Commit,
        lesson: Lesson,
        arrival: Option<i64>,
        teaches_style: bool,
    ) -> Option<Unabsorbed> {
        let id = self.team.learn(&lesson.keys, &commit.author, lesson.sighting, arrival);
        self.state.rarity.learn(&lesson.sighting, &lesson.traits_by_extension);
        self.state.learned += 1;
        if !teaches_style {
            return None;
        }
        let (shares, is_member) = (self.lane_shares(), self.team.claim_by(&lesson.keys).is_member);
        let (lane, state) = (self.occupy_lane(id, is_member), &mut self.state);
        count_in(&mut state.lane_counts, lane, SHARE_FADE);
        if let Some(novelty) = lesson.novelty {
            let kept = NOVELTY_FADE.min(1.0 - 4.0 / (state.learned as f32 + 3.0));
            state.usual_novelty = kept * state.usual_novelty + (1.0 - kept) * novelty;
        }
        if let Some(document) = document(&lesson.sample).filter(|_| is_member) {
            if state.backlog.len() == SOFTID_DOCUMENTS.end {
                state.backlog.pop_front();
            }
            state.backlog.push_back(document.into());
        }
        Some(Unabsorbed { lesson, lane, shares })
    }

    /// Counts a commit in its author's lane, which they are given when it is due.
    pub(super) fn occupy_lane(&mut self, id: PersonId, is_member: bool) -> usize {
        let (person, state) = (self.team.person_mut(id), &mut self.state);
        if person.lane.is_none() && (is_member || person.commits >= LANE_COMMITS) {
            // A team with more people than lanes shares the quietest ones.
            person.lane =
                (1..LANES).min_by(|&a, &b| state.lane_loads[a].total_cmp(&state.lane_loads[b])).map(|lane| lane as u8);
        }
        let lane = person.lane.map_or(VISITOR_LANE, usize::from);
        count_in(&mut state.lane_loads, lane, LOAD_FADE);
        state.lane_owners[lane] = Some(id);
        lane
    }
}

fn count_in(counts: &mut [f32; LANES], lane: usize, fade: f32) {
    counts.iter_mut().for_each(|count| *count = *count * fade + 1e-20);
    counts[lane] += 1.0;
}

fn teach_softid(softid: &mut SoftId, documents: &[BString]) {
    softid.learn(&Vec::from_iter(documents.iter().map(|document| document.as_slice())));
}
