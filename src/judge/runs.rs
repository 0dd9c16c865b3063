//! Several slightly odd commits under one name add up.

use std::collections::BTreeMap;

use super::records::Scored;

/// A commit is slightly odd from the 90th percentile up.
const ODD: f32 = 2.2;
/// A commit is weighed with this many of its author's on either side.
const REACH: usize = 3;
/// Neighbouring commits share a topic and a time zone, so each says much less than a fresh one would.
const WEIGHT: f32 = 0.25;

/// Raises the odd commits that stand among other odd ones by the same member. They come in history's order.
pub fn add_up<'a>(commits: impl Iterator<Item = &'a mut Scored>) {
    let mut by_member: BTreeMap<_, Vec<&mut Scored>> = BTreeMap::new();
    commits
        .filter(|scored| scored.is_member)
        .for_each(|scored| by_member.entry(scored.person).or_default().push(scored));
    by_member.remove(&None);
    for run in by_member.values_mut() {
        // A journey moves the clock of every commit at once, so the writing must be odd too.
        let is_odd = |scored: &Scored| scored.rarity > ODD && scored.signals[0] + scored.signals[1] > 50;
        let excess: Vec<f32> =
            run.iter().map(|scored| if is_odd(scored) { (scored.rarity - ODD).min(2.0) } else { -1.5 }).collect();
        for (at, scored) in run.iter_mut().enumerate().filter(|&(at, _)| excess[at] > 0.0) {
            let around = &excess[at.saturating_sub(REACH)..excess.len().min(at + REACH + 1)];
            let others = around.iter().filter(|&&excess| excess > 0.0).count() - 1;
            let support = around.iter().sum::<f32>() - excess[at];
            if others >= 2 && support > 0.0 {
                scored.rarity += WEIGHT * support;
                scored.reasons.push(format!("{others} neighbouring commits under this name are out of character too."));
            }
        }
    }
}
