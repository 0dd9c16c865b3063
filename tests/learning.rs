//! Pushes must not be able to teach the model that an intruder is normal.

use softid::finding::{Author, Verdict};
use softid::fixture::{Draft, Forgery};
use softid::internals::{Knowledge, Repository, Settings};

use crate::common::server::Server;
use crate::common::{HISTORY, Repo};

const DAY: i64 = 86_400;

fn newcomer(server: &Server, count: usize) -> Vec<String> {
    let author = Author { name: "Eve Invented".into(), email: "eve@example.net".into() };
    let drafts = (0..count).map(|_| {
        let draft = server.work.draft(|story| story.by(1));
        Draft { author: author.clone(), ..draft }
    });
    server.work.add(&drafts.collect::<Vec<_>>())
}

#[test]
fn the_model_follows_the_default_branch_by_itself() {
    let server = Server::reporting();
    server.work.grow(5);
    server.push(&["main"]).exits(0);
    crate::common::wait_until(|| server.bare.softid(&["status"]).stdout.contains("up to date"));
}

#[test]
fn ten_forged_pushes_do_not_make_the_eleventh_look_normal() {
    let server = Server::reporting();
    let scores = (0..11).map(|round| {
        // Dated ever further ahead, so that by their own dates the earlier ones have long stood unchallenged.
        let mut draft = server.work.draft(|story| story.forged(Forgery::Careless, 0));
        draft.time += round * 40 * DAY;
        let forged = server.work.add(&[draft]).remove(0);
        server.push(&["main"]).exits(0);
        server.settle();
        assert_eq!(server.verdict(&forged), Verdict::Suspect, "push {}", round + 1);
        server.finding(&forged).score.unwrap()
    });
    let scores: Vec<_> = scores.collect();
    assert!(scores[10] > scores[0] - 0.02, "{scores:?}");
}

#[test]
fn one_large_push_does_not_make_a_member() {
    let server = Server::reporting();
    newcomer(&server, 30);
    server.push(&["main"]).exits(0);
    server.settle();
    server.bare.softid(&["train"]).exits(0);
    let next = newcomer(&server, 1).remove(0);
    server.push(&["main"]).exits(0);
    assert_eq!(server.finding(&next).member, None);

    server.settle();
    std::fs::remove_file(server.model()).unwrap();
    server.settle();
    server.bare.softid(&["team"]).exits(0).says("Ada Example").never_says("Eve Invented");
}

#[test]
fn a_pushed_mailmap_or_shared_address_never_joins_two_members() {
    let server = Server::reporting();
    server.work.write(".mailmap", "Ada Example <ada@example.org> Bo Sample <bo@example.org>\n");
    server.work.commit("Add a mailmap");
    let mut mixed = server.work.draft(|story| story.by(2));
    mixed.author.email = "dana@example.org".into();
    server.work.add(&[mixed]);
    server.push(&["main"]).exits(0);
    server.settle();

    let commits: Vec<_> = (0..4).map(|member| server.work.genuine(member)).collect();
    server.push(&["main"]).exits(0);
    let members: Vec<_> = commits.iter().map(|commit| server.finding(commit).member.unwrap()).collect();
    assert_eq!(members, ["Ada Example", "Bo Sample", "Chidi Placeholder", "Dana Fictional"]);
}

#[test]
fn a_suspect_is_learned_once_approved_or_thirty_days_after_it_landed() {
    let server = Server::reporting();
    let held = || {
        server.settle();
        let status = server.bare.softid(&["status"]).stdout;
        status.split(" held back").next().unwrap().rsplit(' ').next().unwrap().parse::<usize>().unwrap()
    };
    let before = held();
    let forged: Vec<_> = (0..3).map(|_| server.work.forge(Forgery::Careless)).collect();
    server.push(&["main"]).exits(0);
    assert_eq!(held(), before + 3);
    server.bare.softid(&["approve", &forged[0]]).exits(0);
    assert_eq!(held(), before + 2);

    let journal = server.store().arrivals();
    for (days, left) in [(29, 2), (2, 0)] {
        let mut arrivals = journal.read().unwrap().records;
        arrivals.iter_mut().for_each(|arrival| arrival.time -= jiff::SignedDuration::from_secs(days * DAY));
        std::fs::remove_file(journal.path()).unwrap();
        journal.append(&arrivals, false).unwrap();
        assert_eq!(held(), before + left);
    }
}

#[test]
fn approving_a_rebased_copy_releases_the_commit_that_an_earlier_run_held_back() {
    let repo = Repo::team();
    let forged = repo.forge(Forgery::Careless);
    let is_held = || {
        repo.softid(&["train"]).exits(0);
        let model = Knowledge::load(&Settings::read(&Repository::open(&repo.path).unwrap()).unwrap()).unwrap();
        model.state.held.iter().any(|held| held.id.to_string() == forged)
    };
    assert!(is_held());
    repo.git(&["switch", "--detach", "main~"]);
    repo.commit("Another base");
    repo.git(&["cherry-pick", &forged]);
    repo.softid(&["approve", "HEAD"]).exits(0);
    assert!(!is_held());
}

#[test]
fn rolling_the_branch_back_to_its_start_does_not_switch_blocking_off() {
    let server = Server::blocking();
    server.work.git(&["reset", "--hard", &format!("main~{}", HISTORY - 3)]);
    server.push(&["--force", "main"]).exits(0).says("rewritten");
    server.bare.softid(&["hook", "catch-up"]).exits(2).says("--trust-history");
    server.work.forge(Forgery::Careless);
    server.push(&["main"]).exits(1);

    server.bare.softid(&["hook", "catch-up", "--trust-history"]).exits(0);
    server.bare.softid(&["status"]).says("too young");
}

#[test]
fn a_history_imported_on_top_of_a_readme_founds_the_team() {
    let work = Repo::empty();
    work.commit("Start");
    let server = Server::serving(work).install(&["--block"]);
    server.work.grow(HISTORY);
    server.push(&["main"]).exits(0).says("too little history");
    let forged = server.work.forge(Forgery::Careless);
    server.push(&["main"]).exits(1);
    assert_eq!(server.finding(&forged).member.as_deref(), Some("Ada Example"));
}
