//! How a commit's mannerisms compare with its author's earlier ones, and with visitors'.

use super::Sighting;
use crate::{
    features::mannerisms::{self, COUNT},
    model::linalg::vectorised,
};

/// What each earlier commit counts for, against the one after it.
const OWN_FADE: f32 = 0.98;
const VISITOR_FADE: f32 = 0.994;
/// People write a pull request's title differently from a commit that they push themselves.
const OTHER_ROUTE: f32 = 0.3;
/// An author starts as this many commits in the visitors' manner, and the visitors as this many in every way alike.
const OWN_PRIOR: f32 = 3.0;
const VISITOR_PRIOR: f32 = 6.0;

/// For each mannerism, the log odds that a visitor rather than the author would choose as this commit did.
pub fn measure(now: &Sighting, own: &[Sighting], visitors: &[Sighting]) -> [f32; COUNT] {
    let (own_same, own_all) = tally(now, own.iter(), OWN_FADE);
    // Everyone was a visitor once, and in a closed team there are no others.
    let strangers = visitors.iter().filter(|past| past.identity != now.identity);
    let (visitors_same, visitors_all) = tally(now, strangers, VISITOR_FADE);
    let ways = now.mannerisms.ways();
    std::array::from_fn(|at| {
        let chance = 1.0 / mannerisms::wording(at).ways.len() as f32;
        let visitor = (visitors_same[at] + VISITOR_PRIOR * chance) / (visitors_all[at] + VISITOR_PRIOR);
        let author = (own_same[at] + OWN_PRIOR * visitor) / (own_all[at] + OWN_PRIOR);
        if ways[at] == 0 { 0.0 } else { (visitor / author).ln() }
    })
}

/// For each mannerism, the weight of the earlier commits that chose the same way, and of all that had the choice.
fn tally<'a>(
    now: &Sighting,
    earlier: impl DoubleEndedIterator<Item = &'a Sighting>,
    fade: f32,
) -> ([f32; COUNT], [f32; COUNT]) {
    vectorised(
        #[inline(always)]
        || {
            let (ways, mut recency) = (now.mannerisms.ways().map(u32::from), 1.0);
            let (mut same, mut all) = ([0.0; COUNT], [0.0; COUNT]);
            for past in earlier.rev().filter(|past| !past.is_merge()) {
                let is_alike = (past.route() == super::Route::Host) == (now.route() == super::Route::Host);
                let weight = if is_alike { recency } else { recency * OTHER_ROUTE };
                let past = past.mannerisms.ways().map(u32::from);
                for at in 0..COUNT {
                    same[at] += if past[at] == ways[at] { weight } else { 0.0 };
                    all[at] += if past[at] != 0 { weight } else { 0.0 };
                }
                recency *= fade;
            }
            (same, all)
        },
    )
}
