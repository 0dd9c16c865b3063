//! A history long enough for `train` to skim its start.

use softid::finding::{Finding, Verdict};
use softid::fixture::{Draft, Forgery, Story};

use crate::common::Repo;

const COMMITS: usize = 6300;
const FORGED: usize = 400;
/// Member 3 makes no commit after this one.
const LAST_OF_QUIET_MEMBER: usize = 800;

/// Each edit replaces a function, which keeps the files small.
fn compact(mut draft: Draft) -> Draft {
    draft.edits.truncate(1);
    draft.edits[0].replaces = true;
    draft
}

#[test]
fn old_commits_still_get_verdicts_and_a_long_quiet_member_keeps_a_style() {
    let repo = Repo::empty();
    let write = |story: &mut Story, at: usize| match at {
        FORGED => story.forged(Forgery::Careless, 0),
        _ if at.is_multiple_of(25) => story.visit(),
        ..=LAST_OF_QUIET_MEMBER => story.by(at % 4),
        _ => story.by(at % 3),
    };
    let ids = repo.add(&repo.draft(|story| Vec::from_iter((0..COMMITS).map(|at| compact(write(story, at))))));
    repo.softid(&["train"]).exits(0).says("knows 6,300 commits and 4 members");
    let model = repo.path.join(".git/softid/model");

    repo.git(&["branch", "old", &ids[FORGED]]);
    let shallow = repo.clone_as("shallow", &["--depth=2", "--no-single-branch"]);
    shallow.softid(&["scan", "--model", model.to_str().unwrap(), &ids[FORGED]]).exits(2).says("git fetch --unshallow");

    let asked = [FORGED, FORGED + 1, COMMITS - 1].map(|at| ids[at].as_str());
    let scan = || repo.softid(&[&["scan", "--format=jsonl"], &asked[..]].concat()).exits(1);
    let first = scan().says("Going back");
    assert_eq!(scan().never_says("Going back").stdout, first.stdout);
    let (found, audited) = (first.findings(), repo.softid(&["audit", "--format=jsonl"]).findings());
    let outcome = |findings: &[Finding], id: &str| {
        let finding = findings.iter().find(|finding| finding.commit == id).unwrap();
        (finding.verdict, finding.score, finding.member.clone())
    };
    assert_eq!(asked.map(|id| outcome(&found, id).0), [Verdict::Suspect, Verdict::Team, Verdict::Team]);
    asked[..2].iter().for_each(|id| assert_eq!(outcome(&found, id), outcome(&audited, id)));
    repo.softid(&["train"]).says("Read 0 new commits").says("knows 6,300 commits");

    repo.git(&["switch", "--create", "topic"]);
    let message = |draft: Draft| {
        repo.softid(&["scan", "--format=jsonl", &repo.add(&[draft])[0]]).findings()[0].signals["message"]
    };
    let genuine = message(repo.draft(|story| story.by(3)));
    let forged = message(repo.draft(|story| story.forged(Forgery::Careless, 3)));
    assert!(genuine < 0.0 && forged > 1.0, "{genuine} {forged}");
}
