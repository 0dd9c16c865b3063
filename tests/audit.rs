//! `softid audit` on one repository.

use std::fs;

use softid::finding::{Finding, Verdict};
use softid::fixture::Forgery;

use crate::common::{HISTORY, Repo};

const DAY: i64 = 86_400;

pub fn audit(repo: &Repo, flags: &[&str]) -> Vec<Finding> {
    repo.softid(&[&["audit", "--format", "jsonl"], flags].concat()).findings()
}

#[track_caller]
pub fn find<'a>(findings: &'a [Finding], commit: &str) -> &'a Finding {
    findings.iter().find(|finding| finding.commit == commit).expect("a finding for the commit")
}

fn ids(findings: &[Finding]) -> Vec<&str> {
    findings.iter().map(|finding| finding.commit.as_str()).collect()
}

fn files_under(repo: &Repo) -> Vec<std::path::PathBuf> {
    walkdir::WalkDir::new(&repo.path).into_iter().map(|entry| entry.unwrap().into_path()).collect()
}

#[test]
fn a_forgery_deep_in_the_history_leads_and_nothing_is_written() {
    let repo = Repo::team();
    let forged = repo.forge(Forgery::Careless);
    repo.grow(40);
    repo.git(&["remote", "add", "origin", "https://me:secret@example.org/team/app.git"]);
    let before = files_under(&repo);
    let findings = audit(&repo, &[]);
    assert_eq!(findings.len(), HISTORY + 41);
    assert_eq!((&findings[0].commit, findings[0].verdict), (&forged, Verdict::Suspect));
    assert_eq!(findings[0].url, Some(format!("https://example.org/team/app/commit/{forged}")));
    assert!(findings[0].detail.as_ref().is_some_and(|detail| !detail.diff.is_empty() && !detail.habits.is_empty()));
    repo.softid(&["audit"]).exits(1).says(&forged[..12]).says("Outsiders, by person").says("241 commits: ");
    assert_eq!(files_under(&repo), before);
}

#[test]
fn every_ref_is_covered_and_changes_no_other_verdict() {
    let repo = Repo::team();
    let alone = audit(&repo, &[]);
    repo.git(&["checkout", "--quiet", "-b", "gone", "main~30"]);
    let forged = repo.forge(Forgery::Careless);
    repo.git(&["update-ref", "refs/pull/7/head", &forged]);
    repo.git(&["checkout", "--quiet", "main"]);
    repo.git(&["branch", "--delete", "--force", "gone"]);
    repo.git(&["tag", "of-a-tree", "main^{tree}"]);

    let mut findings = audit(&repo, &[]);
    let found = find(&findings, &forged);
    assert_eq!((found.verdict, found.reference.as_deref()), (Verdict::Suspect, Some("refs/pull/7/head")));
    findings.retain(|finding| finding.commit != forged);
    let verdicts =
        |findings: &[Finding]| Vec::from_iter(findings.iter().map(|f| (f.commit.clone(), f.verdict, f.score)));
    assert_eq!(verdicts(&findings), verdicts(&alone));
    repo.softid(&["audit"]).says("saw 3 refs (1 refs/heads/*, 1 refs/pull/*, 1 refs/tags/*)");
    assert_eq!(audit(&repo, &["--rev", "main~10"]).len(), HISTORY - 10);
}

#[test]
fn an_early_date_and_parent_do_not_excuse_a_commit() {
    let repo = Repo::team();
    repo.git(&["checkout", "--quiet", "-b", "old", &format!("main~{}", HISTORY - 1)]);
    let mut draft = repo.draft(|story| story.forged(Forgery::Careless, 0));
    draft.time -= 3000 * DAY;
    let forged = repo.add(&[draft]).remove(0);
    assert_eq!(find(&audit(&repo, &[]), &forged).verdict, Verdict::Suspect);
}

#[test]
fn known_good_judges_all_that_it_does_not_reach_whatever_the_dates() {
    let repo = Repo::team();
    let good = repo.head();
    let mut drafts: Vec<_> = (0..30).map(|_| repo.draft(|story| story.forged(Forgery::Careless, 0))).collect();
    drafts[0].time -= 3000 * DAY;
    let forged = repo.add(&drafts);
    let findings = audit(&repo, &["--known-good", &good]);
    assert_eq!(findings.len(), forged.len());
    assert!(forged.iter().all(|commit| find(&findings, commit).verdict == Verdict::Suspect));
    repo.softid(&["audit", "--known-good", &good]).says("Episodes (").says("left out as known good");
}

#[test]
fn filters_choose_commits_as_git_does_and_keep_their_scores() {
    let repo = Repo::team();
    let all = audit(&repo, &[]);
    let name = repo.draft(|story| story.members().remove(1).name);
    let file = repo.git(&["ls-files"]).lines().find(|path| path.contains('/')).unwrap().to_owned();
    let folder = file.split('/').next().unwrap();
    let cases: [(&[&str], &[&str]); 4] = [
        (&["--author", &name.to_uppercase()], &["--author", &name]),
        (&["--path", &file], &["--", &file]),
        (&["--path", &format!("./{folder}/")], &["--", folder]),
        (
            &["--since", "2024-02-01", "--until", "2024-02-29"],
            &["--since=2024-02-01T00:00:00Z", "--until=2024-02-29T23:59:59Z"],
        ),
    ];
    for (flags, git_flags) in cases {
        let (findings, expected) = (audit(&repo, flags), repo.git(&[&["rev-list", "main"], git_flags].concat()));
        let expected: Vec<_> = all.iter().filter(|finding| expected.contains(&finding.commit)).cloned().collect();
        assert!(!expected.is_empty(), "{flags:?}");
        assert_eq!(ids(&findings), ids(&expected), "{flags:?}");
        assert!(findings.iter().zip(&expected).all(|(a, b)| a.score == b.score));
    }
    repo.softid(&["audit", "--since", "01/02/2024"]).exits(2).says("--since");
}

#[test]
fn a_baseline_leaves_only_what_is_new() {
    let repo = Repo::team();
    let saved = repo.beside("earlier.jsonl");
    let saved = saved.to_str().unwrap();
    repo.softid(&["audit", "--output", saved]);
    repo.softid(&["audit", "--baseline", saved]).exits(0).says("Left out 200 commits");
    let forged = repo.forge(Forgery::Careless);
    assert_eq!(ids(&audit(&repo.clone_as("renamed", &[]), &["--baseline", saved])), [forged]);
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads_and_from_a_saved_run() {
    let repo = Repo::team();
    repo.forge(Forgery::Graft);
    let [one, three] =
        ["1", "3"].map(|threads| repo.softid(&["audit", "--format", "jsonl", "--threads", threads]).exits(1).stdout);
    assert!(one == three);
    repo.write("saved.jsonl", one);
    assert_eq!(repo.softid(&["report", "saved.jsonl"]).stdout, repo.softid(&["audit"]).stdout);
}

#[test]
fn what_cannot_be_read_never_reads_as_clean() {
    Repo::empty().softid(&["audit"]).exits(2).says("no commits");
    let repo = Repo::team();
    repo.clone_as("shallow", &["--depth=5"]).softid(&["audit"]).exits(2).says("git fetch --unshallow");
    repo.softid(&["audit", "--rev", "nowhere"]).exits(2).says("unknown revision `nowhere`");
    repo.softid(&["audit", "--output", "absent/out.html"]).exits(2).says("cannot write").never_says("commits:");
    fs::write(repo.path.join(".git/refs/heads/lost"), format!("{}\n", "1".repeat(40))).unwrap();
    repo.softid(&["audit"]).exits(2).says("Could not be judged (1)").says("refs/heads/lost").says("201 commits");
}

#[test]
fn findings_do_not_depend_on_how_the_history_is_packed() {
    let repo = Repo::team();
    repo.git(&["repack", "-adfq", "--window=0"]);
    let whole = audit(&repo, &[]);
    repo.git(&["repack", "-adfq", "--depth=250"]);
    assert_eq!(audit(&repo, &["--threads", "1"]), whole);
}
