//! `softid scan`, `explain` and `team`, as a reviewer uses them.

use softid::finding::{Finding, Verdict};
use softid::fixture::Forgery;

use crate::audit::find;
use crate::common::{Repo, Run, SOFTID};

/// A team's repository, on a branch with a genuine commit and then a forged one.
fn with_feature() -> (Repo, String, String) {
    let repo = Repo::team();
    repo.git(&["checkout", "--quiet", "-b", "feature"]);
    let (genuine, forged) = (repo.genuine(1), repo.forge(Forgery::Careless));
    (repo, genuine, forged)
}

fn scan(repo: &Repo, arguments: &[&str]) -> Vec<Finding> {
    repo.softid(&[&["scan", "--format", "jsonl"], arguments].concat()).findings()
}

fn verdicts(findings: &[Finding]) -> Vec<Verdict> {
    findings.iter().map(|finding| finding.verdict).collect()
}

#[test]
fn a_branch_is_ranked_however_it_is_named() {
    let (repo, genuine, forged) = with_feature();
    let listed = format!("\u{feff}{genuine} a subject\r\n\r\n{forged}\r\n");
    let from_stdin = Run::with_input(repo.command(SOFTID).args(["scan", "--stdin", "--format", "jsonl"]), listed);
    for findings in [scan(&repo, &[]), scan(&repo, &["main..feature"]), from_stdin.findings()] {
        assert_eq!(verdicts(&findings), [Verdict::Suspect, Verdict::Team]);
        assert_eq!(findings[0].commit, forged);
    }
    repo.softid(&["scan", &genuine]).exits(0).says("1 commit: 0 suspect");
    repo.git(&["checkout", "--quiet", "main"]);
    repo.softid(&["scan"]).exits(0).says("HEAD has nothing that the default branch lacks");
}

#[test]
fn a_flagged_change_to_ci_is_read_first() {
    let (repo, ..) = with_feature();
    let mut draft = repo.draft(|story| story.forged(Forgery::Outsider, 0));
    draft.edits[0].path = ".github/workflows/release.yml".to_owned();
    let workflow = repo.add(&[draft]).remove(0);
    let first = scan(&repo, &[]).remove(0);
    assert_eq!((first.commit, first.hunks[0].sensitive), (workflow, true));
}

#[test]
fn a_patch_is_judged_like_its_commit() {
    let (repo, ..) = with_feature();
    let commits = scan(&repo, &[]);
    for flags in [&["--cover-letter"][..], &["--attach"], &["--from=Sender <sender@example.com>"]] {
        let mailbox = repo.git(&[&["format-patch", "--stdout", "main"], flags].concat()) + "\n";
        for text in [mailbox.clone(), format!("\u{feff}{}", mailbox.replace('\n', "\r\n"))] {
            repo.write("series.patch", text);
            let patches = scan(&repo, &["series.patch"]);
            assert_eq!(verdicts(&patches), verdicts(&commits), "{flags:?}");
            for (patch, commit) in patches.iter().zip(&commits) {
                assert_eq!((&patch.author, &patch.subject), (&commit.author, &commit.subject));
                assert_eq!((&patch.hunks[0].path, patch.hunks[0].line), (&commit.hunks[0].path, commit.hunks[0].line));
            }
        }
    }
}

#[test]
fn a_patch_that_cannot_be_read_is_never_clean() {
    let (repo, ..) = with_feature();
    let patch = repo.git(&["format-patch", "--stdout", "-1"]);
    let piped = |text: &str| Run::with_input(repo.command(SOFTID).args(["scan", "--patch", "-"]), text);
    piped("").exits(2).says("it holds no patch");
    piped(&repo.git(&["diff", "main"])).exits(2).says("git format-patch");
    piped(&patch[..patch.find("\n@@").unwrap() + 60]).exits(2).says("is damaged");
    repo.write("logo.bin", [0, 1, 2, 3].repeat(200));
    repo.commit("Add a logo");
    piped(&repo.git(&["format-patch", "--stdout", "-1"])).says("binary patch").says("0 team");
}

#[test]
fn explain_shows_habits_and_the_diff_with_nothing_active() {
    let (repo, _, forged) = with_feature();
    let added = repo.git(&["show", "--format=", &forged]);
    let added = added.lines().find(|line| line.starts_with('+') && line.len() > 12 && !line.starts_with("++")).unwrap();
    repo.softid(&["explain", &forged[..8]]).exits(1).says("time zone: ").says("(unusual)").says(added[1..].trim());
    repo.write("notes.txt", "plain \x1b[2J \u{202e} text\n");
    repo.commit("Add notes");
    repo.softid(&["explain", "HEAD"]).says("plain \\x1b[2J \\u{202e} text").never_says("\x1b");
    repo.softid(&["explain", "feedbeef"]).exits(2).says("unknown revision `feedbeef`");
}

#[test]
fn html_from_a_scan_holds_every_diff() {
    let (repo, genuine, _) = with_feature();
    assert!(find(&scan(&repo, &[]), &genuine).detail.is_none());
    assert_eq!(repo.softid(&["scan", "--format", "html"]).stdout.matches("\"diff\":[{").count(), 2);
}

#[test]
fn team_lists_members_with_their_aliases_and_newcomers() {
    let repo = Repo::team();
    let mut draft = repo.draft(|story| story.by(2));
    draft.author.email = "second@example.net".to_owned();
    repo.add(&[draft]);
    repo.git(&["config", "softid.member", "New Colleague <new@example.org>"]);
    repo.softid(&["team"]).exits(0).says("5 members").says("New Colleague").never_says("Visitor");
    let listed = repo.softid(&["team", "--format", "jsonl"]).stdout;
    let members: Vec<serde_json::Value> = listed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(members.iter().map(|member| member["aliases"].as_array().unwrap().len()).sum::<usize>(), 5);
    assert_eq!(members[4]["known"], "nothing");
}
