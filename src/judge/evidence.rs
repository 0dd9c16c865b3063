//! Measures one commit against what has been learned.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{
    Knowledge, Survey,
    familiar::NewText,
    firsts::{self, Surprise, extension},
    weighing::Measurements,
};
use crate::{
    change::Change,
    features::{
        mannerisms,
        passages::Passage,
        spots::Spot,
        traits::Traits,
        views::{MESSAGE_VIEWS, VIEWS, Views},
        written::Written,
    },
    git::{Commit, Signature},
    model::lanes::{LANES, Reading, VISITOR_LANE},
    team::{Claim, Sighting, clock, identity, manner},
};

/// What is left of the evidence of code when there is no style to compare.
const NO_STYLE_TRUST: f32 = 0.2;
/// Padding a commit buys an attacker no more than this.
const MAX_SIZE_DISCOUNT: f32 = 1.2;

/// What learning a commit takes from it.
#[derive(Clone)]
pub struct Lesson {
    pub keys: Vec<identity::Key>,
    pub sighting: Sighting,
    pub views: Views,
    pub text: NewText,
    pub sample: Vec<u8>,
    pub is_small: bool,
    pub novelty: Option<f32>,
    pub traits_by_extension: BTreeMap<u32, Traits>,
}

impl Lesson {
    /// Frees the bulk of a lesson that will not be learned.
    pub fn release(&mut self) {
        (self.views, self.text, self.sample) = Default::default();
    }
}

pub struct Evidence<'a> {
    pub commit: &'a Commit,
    pub change: &'a Change,
    pub written: Written<'a>,
    /// The hashes of the lines written.
    pub lines: FxHashSet<u64>,
    pub claim: Claim,
    /// The author's earlier commits.
    pub own: &'a [Sighting],
    pub readings: [Reading; VIEWS],
    /// The lane that the commit is compared with: its author's or, for an outsider, the likeliest.
    pub lane: Option<usize>,
    pub passages: Vec<Passage>,
    /// Each with its surprises, most surprising first.
    pub spots: Vec<(Spot, Vec<Surprise>)>,
    pub stamps: Vec<Surprise>,
    pub p_other: Option<f32>,
    removals: (usize, usize),
    pub lesson: Lesson,
}

impl<'a> Evidence<'a> {
    pub fn gather(knowledge: &'a Knowledge, survey: Survey<'a>) -> Self {
        let Survey { commit, change, written, lines, views, grams, passages, spots, p_other, removals, text, .. } =
            survey;
        let keys = identity::keys(&commit.author.name, &commit.author.email);
        let (claim, own) = knowledge.team.claim_with_habits(&keys, commit.committer.time);
        let person = claim.person.map(|id| knowledge.team.person(id));
        let rarity = &knowledge.state.rarity;
        let readings: [Reading; VIEWS] =
            std::array::from_fn(|view| knowledge.styles[view].lanes.read(&views.features[view]));

        let mut sighting = Sighting::of(commit);
        sighting.mannerisms = survey.mannerisms;
        if let Some(last) = own.last().filter(|_| commit.signature == Signature::Uncommitted) {
            sighting.assume_committed_like(last);
        }
        let own_lane = person.and_then(|person| person.lane).map(usize::from);
        if let Some(lane) = own_lane.filter(|_| survey.has_prose && !written.sample.is_empty()) {
            sighting.measure(readings.map(|reading| reading.lift[lane]));
        }
        let mut traits = knowledge.stamp_traits(commit, &sighting, own);
        let stamps = rarity.surprises(traits, None, own);
        let files_written =
            written.lines.chunk_by(|a, b| a.file == b.file).map(|lines| &change.files[lines[0].file as usize]);
        let mut traits_by_extension: BTreeMap<_, _> =
            files_written.map(|file| (extension(file), Traits::default())).collect();
        for spot in &spots {
            traits |= spot.traits;
            traits_by_extension.entry(extension(&change.files[spot.file])).and_modify(|traits| *traits |= spot.traits);
        }
        sighting.traits = traits;
        let weigh = |spot: Spot| {
            let surprises = rarity.surprises(spot.traits, Some(&change.files[spot.file]), own);
            (spot, surprises)
        };
        let mut spots: Vec<_> = spots.into_iter().map(weigh).collect();
        spots.sort_by(|a, b| firsts::total(&b.1).total_cmp(&firsts::total(&a.1)));

        let likeliest = || {
            (1..LANES).max_by(|&a, &b| likeness(knowledge, &readings, a).total_cmp(&likeness(knowledge, &readings, b)))
        };
        let lane = if claim.is_member { own_lane } else { likeliest() };
        let novelty = (grams.total > 100).then(|| grams.share(0));
        let (sample, is_small) = (written.sample.clone(), change.is_small());
        let lesson = Lesson { keys, sighting, views, text, sample, is_small, novelty, traits_by_extension };
        Self {
            commit,
            change,
            written,
            lines,
            claim,
            own,
            readings,
            lane,
            passages,
            spots,
            stamps,
            p_other,
            removals,
            lesson,
        }
    }

    pub fn measurements(&self, knowledge: &Knowledge) -> Measurements {
        let (mut message, mut code) = (Vec::new(), Vec::new());
        if let Some(lane) = self.lane {
            let manner = manner::measure(&self.lesson.sighting, self.own, &knowledge.team.visitors);
            let (of_message, of_code) = manner.split_at(mannerisms::OF_MESSAGE);
            message = [of_message, &self.style(knowledge, lane, 0..MESSAGE_VIEWS)].concat();
            code = [of_code, &self.style(knowledge, lane, MESSAGE_VIEWS..VIEWS)].concat();
            let (sampled, recent) = self.removals;
            code.extend([(sampled as f32).ln_1p(), (recent as f32 / (sampled + 1) as f32).sqrt()]);
            let blocks = || self.change.files.iter().flat_map(|file| &file.blocks);
            let removed = blocks().map(|block| block.removed.len()).sum();
            let sizes = [self.change.files.len(), blocks().count(), removed, self.written.lines.len()];
            code.extend(sizes.map(|size| (size.min(500) as f32).ln_1p()));
            code.extend([self.p_other.unwrap_or(0.5), f32::from(self.written.sample.is_empty())]);
        }
        if self.lesson.views.features[0].is_empty() {
            message.clear();
        }
        // A host dates a bot's commit by the clock of whoever merged it.
        let is_mergers_clock = self.commit.author.is_bot() && self.lesson.sighting.route() == crate::team::Route::Host;
        let has_habits = self.claim.is_member && self.own.len() >= 3 && !is_mergers_clock;
        let in_context = |passage: &Passage| {
            let file = &self.change.files[self.written.lines[passage.lines.start].file as usize];
            let experience = (knowledge.state.rarity.commits_in(extension(file)).min(2000) as f32).ln_1p();
            [&passage.measurements[..], &[experience, knowledge.state.usual_novelty.sqrt()]].concat()
        };
        let [of_message, of_clock] = clock::comparable(&self.lesson.sighting, self.own);
        Measurements {
            message,
            code,
            clock: if has_habits {
                clock::measure(&self.lesson.sighting, self.own, &knowledge.team.visitors)
            } else {
                Vec::new()
            },
            comparable: [of_message, self.comparable_code(knowledge), of_clock],
            passages: self.passages.iter().map(in_context).collect(),
            firsts: self.spots.first().map_or(0.0, |(_, surprises)| self.firsts(surprises)),
            stamps: if self.claim.is_member { firsts::total(&self.stamps) } else { 0.0 },
        }
    }

    /// Style says little of a change that only moves or removes lines, or that is all in a language new here.
    fn comparable_code(&self, knowledge: &Knowledge) -> f32 {
        let mut kinds = self.lesson.traits_by_extension.keys();
        if kinds.any(|&kind| knowledge.state.rarity.commits_in(kind) > 0) { 1.0 } else { NO_STYLE_TRUST }
    }

    /// The evidence of one spot. A large commit has more chances to hold something rare.
    pub fn firsts(&self, surprises: &[Surprise]) -> f32 {
        let chances = self.change.files.len() as f32 / 8.0 + self.written.lines.len() as f32 / 200.0;
        (firsts::total(surprises) - chances.ln_1p().min(MAX_SIZE_DISCOUNT)).max(0.0)
    }

    /// How each view reads for the author and for visitors, beside how the author's commits usually read.
    fn style(&self, knowledge: &Knowledge, lane: usize, views: std::ops::Range<usize>) -> Vec<f32> {
        let shares = knowledge.lane_shares();
        let recent: Vec<_> = self.own.iter().rev().filter(|past| past.is_measured()).take(48).collect();
        let mut inputs = Vec::with_capacity(8 * views.len() + 4);
        for view in views {
            let (lift, features) = (self.readings[view].lift, &self.lesson.views.features[view]);
            let ratio =
                |lane: usize| ((shares[lane] + lift[lane]).clamp(0.0, 1.0) + 0.03).ln() - (shares[lane] + 0.03).ln();
            let fits: f32 = recent.iter().map(|past| f32::from(past.fit[view]) / 100.0).sum();
            let lanes = [lane, VISITOR_LANE];
            inputs.extend(lanes.map(|lane| lift[lane]));
            inputs.extend(lanes.map(ratio));
            inputs.extend(knowledge.styles[view].tallies.read(features, lanes));
            inputs.extend([fits / (recent.len() as f32 + 2.0), (features.len() as f32).ln_1p()]);
        }
        // With no visitors to compare with, every reading is muted.
        let closed = (1.0 - 20.0 * shares[VISITOR_LANE]).max(0.0);
        let commits = if self.claim.is_member { self.own.len() } else { 64 };
        inputs.extend([
            (shares[lane] + 0.003).ln(),
            (shares[VISITOR_LANE] + 0.01).ln(),
            (commits as f32).ln_1p(),
            closed,
        ]);
        inputs
    }
}

impl Knowledge {
    /// The traits of a commit's stamps, beside its author's `own` earlier ones.
    pub fn stamp_traits(&self, commit: &Commit, sighting: &Sighting, own: &[Sighting]) -> Traits {
        let is_known = self.state.rarity.knows_committer(sighting);
        clock::traits(sighting, own, commit.author.is_bot(), is_known, self.state.latest as u32)
    }
}

/// How likely it is that `lane` wrote a commit, over all views.
pub fn likeness(knowledge: &Knowledge, readings: &[Reading; VIEWS], lane: usize) -> f32 {
    let total = knowledge.state.lane_counts.iter().sum::<f32>().max(1.0);
    let lift = readings.iter().map(|reading| reading.lift[lane]).sum::<f32>() / VIEWS as f32;
    (knowledge.state.lane_counts[lane] / total + lift).max(0.0)
}
