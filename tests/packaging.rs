//! What surrounds the commands: `git softid`, completions, man pages, settings, and the CI jobs.

use std::fs;

use softid::fixture::Forgery;

use crate::common::Repo;

const ACTION: &str = concat!("sh '", env!("CARGO_MANIFEST_DIR"), "/packaging/action.sh'");

/// A team's repository whose pull request 7, from the branch `feature`, holds this forgery.
fn with_pull_request() -> (Repo, String) {
    let repo = Repo::team();
    repo.git(&["switch", "--quiet", "--create", "feature"]);
    let forged = repo.forge(Forgery::Careless);
    repo.git(&["update-ref", "refs/pull/7/head", "feature"]);
    repo.git(&["switch", "--quiet", "main"]);
    (repo, forged)
}

#[test]
fn git_softid_obeys_the_options_of_git() {
    let (repo, forged) = with_pull_request();
    repo.shell("git softid scan main..feature", &[]).exits(1).says(&forged[..12]);
    repo.shell("cd .. && git --git-dir=work/.git softid team", &[]).exits(0).says("Ada Example");
    repo.shell("git -c \"softid.member=Eve O'Neill <eve@example.org>\" softid team", &[]).exits(0).says("O'Neill");
}

#[test]
fn completions_and_man_pages_cover_nested_commands() {
    let repo = Repo::empty();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        repo.softid(&["completions", shell]).exits(0).says("trust-history");
    }
    repo.softid(&["man", "man/man1"]).exits(0);
    for (page, text) in [("git-softid.1", "audit"), ("softid-corpus-check.1", "loose.c")] {
        assert!(fs::read_to_string(repo.path.join("man/man1").join(page)).unwrap().contains(text));
    }
}

#[test]
fn a_mistyped_setting_is_reported_once_and_stops_nothing() {
    let repo = Repo::team();
    let server = repo.clone_as("server.git", &["--bare"]);
    server.git(&["config", "softid.deadline", "120"]);
    server.git(&["config", "softid.webhok", "SECRET"]);
    let warning = "softid.webhok is not a setting, and is ignored; the nearest is softid.webhook";
    for command in
        ["install --block", "train", "scan", "audit", "team", "explain HEAD", "status", "log", "approve HEAD"]
    {
        let run = server.softid(&command.split(' ').collect::<Vec<_>>()).never_says("SECRET");
        assert!(run.code <= 1 && run.stderr.matches(warning).count() == 1, "{command}: {run:?}");
    }
    repo.genuine(0);
    repo.shell("git push ../server.git main", &[]).exits(0).says(warning).never_says("SECRET");
    server.softid(&["hook", "catch-up"]).exits(0);
}

#[test]
fn the_action_learns_from_the_base_branch_and_reuses_its_cache() {
    let (repo, _) = with_pull_request();
    let model = repo.beside("cache/model");
    let variables = [("BRANCH", "main"), ("PULL_REQUEST", "7"), ("MODEL", model.to_str().unwrap())];
    for (name, read) in [("first", "Read 200 new commits"), ("second", "Read 0 new commits")] {
        repo.clone_as(name, &[]).shell(ACTION, &variables).exits(1).says(read).says("::error file=");
    }
    repo.clone_as("shallow", &["--depth=1"]).shell(ACTION, &variables).exits(1).says("1 commit: 1 suspect");
}

#[test]
fn the_action_judges_what_a_push_brought() {
    let (repo, forged) = with_pull_request();
    let (before, absent, model) = (repo.head(), "0".repeat(40), repo.beside("model"));
    let run = |name, before| {
        let variables =
            [("BRANCH", "main"), ("BEFORE", before), ("AFTER", &forged), ("MODEL", model.to_str().unwrap())];
        repo.clone_as(name, &[]).shell(ACTION, &variables)
    };
    run("new-branch", absent.as_str()).exits(1).says("1 commit: 1 suspect");
    repo.git(&["merge", "--quiet", "feature"]);
    run("default-branch", before.as_str()).exits(1).says("1 commit: 1 suspect");
    run("rewritten", absent.as_str()).exits(2).says("softid audit");
}

#[test]
fn the_gitlab_job_writes_its_report_without_a_checkout() {
    let (repo, forged) = with_pull_request();
    let steps = include_str!("../packaging/gitlab-ci.yml").lines().filter_map(|line| line.trim().strip_prefix("- "));
    let script: Vec<_> = steps.filter(|step| step.starts_with("git ") || step.starts_with("softid ")).collect();
    let variables =
        [("BASE", "origin/main"), ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"), ("CI_COMMIT_SHA", &forged)];
    let runner = repo.clone_as("gitlab", &["--no-checkout"]);
    runner.shell(&script.join("\n"), &variables).exits(1);
    assert!(fs::read_to_string(runner.path.join("softid.json")).unwrap().contains(&forged[..12]));
}

#[test]
fn a_likely_slip_is_answered_with_the_next_step() {
    let repo = Repo::team();
    repo.softid(&["audit", "https://example.invalid/app.git"]).exits(2).says("git clone --mirror");
    repo.softid(&["scan", "../work"]).exits(2).says("--repo DIR");
    repo.softid(&["explain", "HEAD~2..HEAD"]).exits(2).says("softid scan");
    repo.softid(&["log"]).exits(0).says("No push has been logged");
    repo.softid(&["scan"]).exits(0).says("softid audit");
    repo.softid(&["status", "."]).exits(2).says("there is none").never_says("os error");

    repo.shell("softid team --output team.json && cat team.json", &[]).exits(0).says(r#"{"name":"#);
    repo.softid(&["explain"]).never_says("behind");
    repo.genuine(0);
    repo.softid(&["explain"]).says("The model is behind");
}
