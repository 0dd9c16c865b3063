//! The result of `softid evaluate`, for a terminal.

use std::io;

use super::{
    page::{BOLD, DIM, NOTICE, PLAIN, Page},
    words::{count, number},
};
use crate::evaluate::{
    Track,
    summary::{Figures, Summary},
};

const TRACKS: [(Track, &str, &str); 4] = [
    (Track::Careless, "careless", "a member's name"),
    (Track::Careful, "careful", "name and clock"),
    (Track::Mimic, "mimic", "name, clock and message"),
    (Track::Graft, "graft", "a whole commit, to paste foreign lines into"),
];

pub fn write(page: &mut Page, summary: &Summary) -> io::Result<()> {
    let overall = &summary.overall;
    let headline = format!(
        "Expect {:.2} false alarms a week: {} of {} ({}) over {:.0} weeks would have been suspect.",
        overall.false_alarms_per_week,
        number(overall.false_alarms),
        count(overall.genuine, "genuine commit"),
        percent(overall.false_alarms, overall.genuine),
        summary.weeks.ceil(),
    );
    page.line(0, &[(BOLD, &headline)])?;
    page.gap()?;
    let track = |(track, name, takes): &(Track, &str, &str)| {
        let caught = overall.tracks.get(track)?;
        let share = percent(caught.caught, caught.forged);
        Some([name.to_string(), number(caught.forged), share, format!("{:.3}", caught.auc), takes.to_string()])
    };
    let tracks: Vec<_> = TRACKS.iter().filter_map(track).collect();
    if !tracks.is_empty() {
        page.table(0, ["forgery", ">tried", ">caught", ">AUC", "the forger takes"], &tracks)?;
        page.gap()?;
    }
    let headings = ["member", ">commits", ">false alarms", ">a week", ">careless", ">careful", ">mimic", ">graft"];
    page.table(0, headings, &summary.members.iter().map(member).collect::<Vec<_>>())?;
    page.gap()?;
    if !overall.tracks.contains_key(&Track::Careless) {
        page.line(0, &[(PLAIN, "Nobody else's commits are here to play the forger's.")])?;
    }
    if !overall.tracks.contains_key(&Track::Graft) {
        page.line(
            0,
            &[(DIM, "To try pasted passages too, pass --foreign with another project in the same language.")],
        )?;
    }
    if summary.weak_style {
        let warning = "Code and messages hardly tell these members from other people, as when one assistant or template \
            writes for everyone. Detection here rests on clocks, stamps and rare traits.";
        page.line(0, &[(NOTICE, warning)])?;
    }
    Ok(())
}

fn member(figures: &Figures) -> [String; 8] {
    let caught = |(track, ..): (Track, &str, &str)| {
        figures.tracks.get(&track).map_or("-".to_owned(), |t| percent(t.caught, t.forged))
    };
    let [careless, careful, mimic, graft] = TRACKS.map(caught);
    let (name, weekly) = (figures.member.clone().unwrap_or_default(), format!("{:.2}", figures.false_alarms_per_week));
    [name, number(figures.genuine), number(figures.false_alarms), weekly, careless, careful, mimic, graft]
}

fn percent(part: usize, whole: usize) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole as f64)
}
