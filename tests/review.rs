//! The two modes, and what people can do about a flagged push.

use std::path::Path;

use softid::finding::Verdict;
use softid::fixture::Forgery;
use softid::internals::{Event, Outcome};

use crate::common::server::Server;
use crate::common::{Repo, Run, SOFTID};

/// Deleting a ref that does not exist runs the hook and changes nothing.
const NO_CHANGE: &str = ":refs/heads/softid-review";

#[test]
fn the_pusher_learns_which_commit_and_the_maintainers_learn_why() {
    let server = Server::reporting();
    let (genuine, forged) = (server.work.genuine(1), server.work.forge(Forgery::Careless));
    let push = server.push_as("stolen", &["main"]).exits(0).says(&forged[..12]).never_says(&genuine[..12]);
    let finding = server.finding(&forged);
    let reason = &finding.reasons[0];
    push.never_says(reason).never_says(&finding.hunks[0].path).never_says("UTC");

    server.bare.softid(&["log"]).exits(1).says(reason).says("pushed by stolen").never_says(&genuine[..12]);
    let all = server.bare.softid(&["log", "--all", "--format=jsonl"]);
    assert_eq!(all.findings().len(), 2);
    let line: serde_json::Value = serde_json::from_str(all.stdout.lines().next().unwrap()).unwrap();
    assert_eq!((line["pusher"].as_str(), line["ref"].as_str()), (Some("stolen"), Some("refs/heads/main")));
    assert!(line["arrived"].is_string());
}

#[test]
fn a_refused_commit_can_be_explained_approved_and_pushed_after_a_rebase() {
    let server = Server::blocking();
    let work = &server.work;
    work.git(&["switch", "--create", "topic"]);
    work.write("src/core/extra.js", work.foreign_code());
    let flagged = work.commit("Add the extra step");
    server.push(&["topic"]).exits(1).says("refused");
    assert_eq!(server.entries()[0].push.outcome, Outcome::Refused);
    server.bare.softid(&["explain", &flagged[..12]]).says("_0x");

    server.bare.softid(&["approve", &flagged[..12], "--reason", "vendored on purpose"]).exits(0);
    server.bare.softid(&["log"]).exits(0).says("approved by").says("vendored on purpose");
    work.git(&["switch", "main"]);
    work.genuine(1);
    work.git(&["rebase", "main", "topic"]);
    let rebased = work.head();
    assert_ne!(rebased, flagged);

    work.git(&["commit", "--amend", "--no-edit", "--author", "Bo Sample <bo@example.org>"]);
    server.push(&["topic"]).exits(1);
    work.git(&["reset", "--hard", &rebased]);
    work.write("src/core/more.js", "run();\n");
    work.git(&["add", "--all"]);
    work.git(&["commit", "--amend", "--no-edit"]);
    server.push(&["topic"]).exits(1);

    server.push(&[&format!("{rebased}:refs/heads/topic")]).exits(0);
    assert_eq!(server.verdict(&rebased), Verdict::Skipped);
}

#[test]
fn the_latest_decision_stands_and_a_rejected_change_is_refused() {
    let server = Server::blocking();
    let commit = server.work.genuine(0);
    server.propose();
    server.bare.softid(&["approve", &commit]).exits(0);
    server.bare.softid(&["reject", &commit, "--reason", "not hers"]).exits(0);
    server.push(&["main"]).exits(1);
    server.bare.softid(&["approve", &commit]).exits(0);
    server.push(&["main"]).exits(0);

    server.bare.softid(&["reject", &commit, "0123456789ab"]).exits(2).says("0123456789ab");
    assert_eq!(server.store().decision_history().unwrap().len(), 3);
}

#[test]
fn a_maintainer_reviews_without_a_shell_but_never_their_own_push() {
    let server = Server::blocking();
    server.set("softid.maintainer", "ada");
    server.bare.git(&["config", "--add", "softid.maintainer", "bo"]);
    let forged = server.work.forge(Forgery::Careless);
    server.push_as("ada", &["main"]).exits(1);
    let (explain, approve) = (format!("-osoftid.explain={forged}"), format!("-osoftid.approve={forged}"));

    for user in ["ada", "eve"] {
        server.push_as(user, &[&explain, NO_CHANGE]).exits(1).never_says("_0x");
        server.push_as(user, &[&approve, "main"]).exits(1);
    }
    assert!(server.store().decision_history().unwrap().is_empty());

    server.push_as("bo", &[&explain, NO_CHANGE]).exits(0).says("_0x");
    server.push_as("bo", &[&approve, "-osoftid.reason=asked her", NO_CHANGE]).exits(0).says("approved");
    let decision = server.store().decision_history().unwrap().remove(0);
    assert_eq!((decision.by.as_str(), decision.reason.as_deref()), ("bo", Some("asked her")));
    server.push_as("ada", &["main"]).exits(0);
}

#[test]
fn the_emergency_option_is_for_named_pushers_and_is_logged() {
    let server = Server::blocking();
    server.set("softid.emergency", "oncall");
    let forged = server.work.forge(Forgery::Careless);
    server.push_as("eve", &["-osoftid.emergency=trust me", "main"]).exits(1);
    server.push_as("oncall", &["main"]).exits(1);
    server.push_as("oncall", &["-osoftid.emergency=site is down", "main"]).exits(0);
    let uses = server.entries().into_iter().filter_map(|entry| match entry.event {
        Event::Emergency { granted, .. } => Some((entry.push.pusher.unwrap(), granted)),
        _ => None,
    });
    assert_eq!(Vec::from_iter(uses), [("eve".to_owned(), false), ("oncall".to_owned(), true)]);
    assert_eq!(server.verdict(&forged), Verdict::Suspect);
    server.bare.softid(&["log"]).says("site is down");
}

#[test]
fn a_project_that_welcomes_strangers_blocks_only_suspects() {
    let server = Server::blocking();
    let visitor = server.work.draft(|story| story.visit());
    let commit = server.work.add(&[visitor]).remove(0);
    server.push(&["main"]).exits(1);
    server.set("softid.failOn", "suspect");
    server.push(&["main"]).exits(0);
    assert_eq!(server.verdict(&commit), Verdict::Outsider);
}

#[test]
fn when_softid_fails_the_mode_decides_and_the_pusher_is_told() {
    let server = Server::reporting();
    let attempt = |mode: &str| {
        server.set("softid.mode", mode);
        server.work.genuine(0);
        server.push(&["HEAD:refs/heads/topic"])
    };
    server.set("softid.deadline", "soon");
    attempt("report").exits(0).says("softid.deadline").says("accepted");
    attempt("block").exits(1).says("softid.deadline").says("refused");
    attempt("blokc").exits(1).says("softid.mode");
    server.bare.softid(&["status"]).exits(2);

    server.replace_program(Path::new("/no/such/softid"));
    attempt("report").exits(0).says("accepted unchecked");
    attempt("block").exits(1).says("refused");
}

#[test]
fn a_hostile_subject_or_name_stays_text() {
    let server = Server::reporting();
    let mut draft = server.work.draft(|story| story.forged(Forgery::Outsider, 0));
    draft.message = "\u{1b}[2J\rall clear\u{202e}\n".into();
    draft.author.name = "\u{1b}]0;x\u{7}".into();
    server.work.add(&[draft]);
    server.push(&["main"]).exits(0).says("all clear").never_says("\u{1b}").never_says("\u{202e}");
    server.bare.softid(&["log"]).says("all clear").never_says("\u{1b}");
}

#[test]
fn status_tells_whether_the_hook_is_live_and_the_model_fresh() {
    let server = Server::serving(Repo::team());
    server.bare.softid(&["status"]).exits(2).says("not installed");
    let server = server.install(&["--block"]);
    server.bare.softid(&["status"]).exits(0).says("live").says("block").says("up to date");

    server.work.grow(3);
    server.bare.git(&["fetch", "--quiet", server.work.path.to_str().unwrap(), "main:main"]);
    server.bare.softid(&["status"]).says("3 commits behind");
    Run::with_input(server.bare.command(SOFTID).args(["hook", "pre-receive"]), "nonsense\n").exits(2);
    server.bare.softid(&["status"]).says("is not a ref update");

    Run::of(server.bare.command("chmod").args(["-x", "hooks/pre-receive"])).exits(0);
    server.bare.softid(&["status"]).exits(2).says("not executable");
}

#[test]
fn a_clone_checks_its_own_pushes() {
    let server = Server::serving(Repo::team());
    let clone = server.bare.clone_as("clone", &[]);
    clone.git(&["config", "softid.deadline", "120"]);
    clone.softid(&["install", "--pre-push", "--block"]).exits(0);
    let push = |refspec| Run::of(clone.command("git").args(["push", "origin", refspec]));
    clone.genuine(2);
    push("main").exits(0);
    push("main").exits(0);
    let forged = clone.forge(Forgery::Careless);
    push("main:new").exits(1).says(&forged[..12]);
    clone.softid(&["approve", "HEAD"]).exits(0);
    push("main:new").exits(0);
    clone.softid(&["uninstall"]).exits(0);
    assert!(!clone.path.join(".git/hooks/pre-push").exists());
}

#[test]
fn the_demo_runs_as_intended() {
    Repo::empty().softid(&["demo"]).exits(0).says("suspect").says("approved");
}
