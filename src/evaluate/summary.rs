//! What a replay means for a team.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Case, Track};
use crate::model::metrics::roc_auc;

const WEEK: f64 = 7.0 * 86_400.0;
/// Below this AUC, code and messages say little about who wrote them.
const WEAK_STYLE: f64 = 0.7;
/// Fewer forgeries than this give no figure worth drawing conclusions from.
const MIN_FORGED: usize = 20;

#[derive(Debug, Serialize)]
pub struct Summary {
    /// The time that the genuine commits span.
    pub weeks: f64,
    pub overall: Figures,
    /// Most commits first.
    pub members: Vec<Figures>,
    /// Each signal's own AUC on each track.
    pub signals: BTreeMap<String, BTreeMap<Track, f64>>,
    /// Whether writing style hardly tells this team from other people.
    pub weak_style: bool,
}

#[derive(Debug, Serialize)]
pub struct Figures {
    /// `None` for the whole team.
    pub member: Option<String>,
    pub genuine: usize,
    pub false_alarms: usize,
    pub false_alarms_per_week: f64,
    pub tracks: BTreeMap<Track, Caught>,
}

#[derive(Debug, Serialize)]
pub struct Caught {
    pub forged: usize,
    pub caught: usize,
    pub auc: f64,
}

impl Summary {
    pub fn of(cases: &[Case]) -> Self {
        let times = || cases.iter().filter(|case| case.track == Track::Genuine).map(|case| case.time);
        let weeks = ((times().max().unwrap_or(0) - times().min().unwrap_or(0)) as f64 / WEEK).max(1.0 / 7.0);
        let all: Vec<&Case> = cases.iter().collect();
        let mut by_member: BTreeMap<_, Vec<_>> = BTreeMap::new();
        cases.iter().for_each(|case| by_member.entry(&case.member).or_default().push(case));
        let mut members: Vec<_> =
            by_member.into_iter().map(|(name, cases)| Figures::of(Some(name), &cases, weeks)).collect();
        members.sort_by_key(|figures| std::cmp::Reverse(figures.genuine));
        let names: std::collections::BTreeSet<_> = cases.iter().flat_map(|case| case.signals.keys()).collect();
        let signal = |case: &Case, name: &str| case.signals.get(name).copied().unwrap_or(0.0);
        let signals = names.into_iter().map(|name| (name.clone(), aucs(&all, |case| signal(case, name)))).collect();
        let overall = Figures::of(None, &all, weeks);
        let style = aucs(&all, |case| signal(case, "message") + signal(case, "code"));
        let enough = overall.tracks.get(&Track::Careful).is_some_and(|careful| careful.forged >= MIN_FORGED);
        let weak_style = enough && style[&Track::Careful] < WEAK_STYLE && cases[0].signals.contains_key("code");
        Self { weeks, overall, members, signals, weak_style }
    }
}

impl Figures {
    fn of(member: Option<&String>, cases: &[&Case], weeks: f64) -> Self {
        let on = |track: Track| cases.iter().filter(move |case| case.track == track);
        let flagged = |track: Track| on(track).filter(|case| case.flagged).count();
        let caught = |(track, auc)| (track, Caught { forged: on(track).count(), caught: flagged(track), auc });
        let false_alarms = flagged(Track::Genuine);
        Self {
            member: member.cloned(),
            genuine: on(Track::Genuine).count(),
            false_alarms,
            false_alarms_per_week: false_alarms as f64 / weeks,
            tracks: aucs(cases, |case| case.score).into_iter().map(caught).collect(),
        }
    }
}

/// For each track that has forgeries, how well `value` ranks them above genuine commits.
fn aucs(cases: &[&Case], value: impl Fn(&Case) -> f64) -> BTreeMap<Track, f64> {
    let mut values: BTreeMap<Track, Vec<f64>> = BTreeMap::new();
    cases.iter().for_each(|case| values.entry(case.track).or_default().push(value(case)));
    let Some(genuine) = values.remove(&Track::Genuine) else { return BTreeMap::new() };
    values.into_iter().map(|(track, forged)| (track, roc_auc(&forged, &genuine))).collect()
}
