//! Kills, a full disk, a damaged model, crowds and several users: nothing is lost, and the model heals.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Instant;

use softid::finding::Verdict;
use softid::fixture::Forgery;
use softid::internals::Task;

use crate::common::server::{Server, snapshot, sorted};
use crate::common::{Repo, Run, SOFTID};

/// softid, on a disk where no file can grow past `blocks` of 512 bytes.
fn on_a_full_disk(server: &Server, blocks: u64, arguments: &[&str]) -> Command {
    let mut command = server.bare.command("sh");
    command.args(["-c", &format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$@""#), "sh", SOFTID]).args(arguments);
    command
}

#[test]
fn a_trainer_killed_at_any_point_leaves_a_whole_model_and_no_lock() {
    let server = Server::blocking();
    let advance = || {
        server.work.grow(10);
        server.bare.git(&["fetch", "--quiet", server.work.path.to_str().unwrap(), "main:main"]);
    };
    advance();
    let start = Instant::now();
    server.settle();
    let whole_run = start.elapsed();
    for eighths in 0..=8 {
        advance();
        let mut trainer = server.bare.command(SOFTID).args(["hook", "catch-up"]).spawn().unwrap();
        thread::sleep(whole_run * eighths / 8);
        trainer.kill().unwrap();
        trainer.wait().unwrap();
        server.bare.softid(&["status"]).exits(0);
    }
    server.settle();
    server.bare.softid(&["status"]).says("up to date");
    server.work.forge(Forgery::Careless);
    server.push(&["main"]).exits(1).says("suspect");
}

#[test]
fn a_truncated_foreign_or_missing_model_is_rebuilt() {
    let server = Server::blocking();
    let (path, whole) = (server.model(), fs::read(server.model()).unwrap());
    let forged = server.work.forge(Forgery::Careless);
    for damage in [Some(&whole[..whole.len() / 2]), Some(b"PK\x03\x04 some other program's file"), None] {
        fs::remove_file(&path).unwrap();
        damage.iter().for_each(|bytes| fs::write(&path, bytes).unwrap());
        server.bare.softid(&["status"]).exits(2);
        server.push(&["main"]).exits(1).says("suspect");
        server.settle();
        server.bare.softid(&["status"]).exits(0).says("up to date");
    }
    assert_eq!(server.verdict(&forged), Verdict::Suspect);
}

#[test]
fn a_full_disk_tears_nothing_and_is_reported() {
    let server = Server::reporting();
    let forged = server.work.forge(Forgery::Careless);
    server.push(&["main"]).exits(0);
    server.settle();
    server.bare.softid(&["reject", &forged]).exits(0);
    server.settle();
    let inbox = server.work.beside("inbox");
    server.set("softid.notifyCommand", &format!("grep -q suspect && mkdir -p '{}'", inbox.display()));
    let (log, model) = (server.entries(), fs::read(server.model()).unwrap());

    server.work.forge(Forgery::Careless);
    let update = server.propose();
    // Room for the start of an entry, and then for nothing at all.
    for blocks in [fs::metadata(server.store().log().path()).unwrap().len() / 512 + 1, 0] {
        let mut hook = on_a_full_disk(&server, blocks, &["hook", "pre-receive"]);
        Run::with_input(&mut hook, &update).exits(0).says("suspect").says("free space");
        assert_eq!(server.entries(), log);
    }
    assert!(inbox.exists(), "with no room in the outbox, the notice is sent at once");

    Run::of(&mut on_a_full_disk(&server, 0, &["approve", &forged])).exits(2).says("free space");
    assert_eq!(server.store().decision_history().unwrap().len(), 1);

    server.work.git(&["reset", "--hard", "HEAD~1"]);
    server.work.genuine(0);
    server.set("softid.mode", "block");
    Run::with_input(&mut on_a_full_disk(&server, 0, &["hook", "pre-receive"]), server.propose()).exits(2);
    server.bare.git(&["update-ref", "refs/heads/main", &server.work.head()]);
    Run::of(&mut on_a_full_disk(&server, 8, &["hook", "catch-up"])).exits(2).says("free space");
    assert_eq!(fs::read(server.model()).unwrap(), model);
    server.settle();
    server.bare.softid(&["status"]).says("up to date");
}

#[test]
fn fifty_pushes_during_training_are_all_judged_and_recorded() {
    let server = Server::reporting();
    let base = server.work.head();
    let commits: Vec<_> = (0..50)
        .map(|index| {
            server.work.git(&["switch", "--quiet", "--create", &format!("topic-{index}"), &base]);
            if index % 5 == 0 { server.work.forge(Forgery::Careless) } else { server.work.genuine(index % 4) }
        })
        .collect();
    server.work.git(&["switch", "main"]);
    server.work.grow(100);
    server.bare.git(&["fetch", "--quiet", server.work.path.to_str().unwrap(), "main:main"]);

    let mut running = vec![server.bare.command(SOFTID).args(["hook", "catch-up"]).spawn().unwrap()];
    crate::common::wait_until(|| server.store().is_busy(Task::Train) || running[0].try_wait().unwrap().is_some());
    for index in 0..50 {
        let mut push = server.push_command("ada", &[&format!("topic-{index}")]);
        running.push(push.stderr(Stdio::null()).spawn().unwrap());
        running.push(server.bare.command(SOFTID).args(["approve", &base]).stdout(Stdio::null()).spawn().unwrap());
    }
    assert!(running.iter_mut().all(|child| child.wait().unwrap().success()));
    assert_eq!(server.judged(), sorted(commits.clone()));
    assert_eq!(server.store().decision_history().unwrap().len(), 50);
    for (index, commit) in commits.iter().enumerate() {
        assert!(server.finding(commit).score.is_some());
        assert!(index % 5 != 0 || server.verdict(commit) == Verdict::Suspect);
    }
    server.settle();
    server.bare.softid(&["status"]).exits(0).says("up to date");
}

fn shared_server() -> Server {
    let server = Server::serving(Repo::team());
    server.bare.git(&["init", "--bare", "--shared=group"]);
    Run::of(server.bare.command("sh").args(["-c", "chmod -R g+rwX . && find . -type d -exec chmod g+s {} +"])).exits(0);
    server.set("softid.notifyCommand", "false");
    server
}

#[test]
fn a_shared_repository_stays_shared_whatever_the_umask() {
    let server = shared_server();
    let forged = server.work.forge(Forgery::Careless);
    let steps =
        r#"umask 077; "$0" install ../server.git && git push origin main && "$0" reject --repo ../server.git "$1""#;
    Run::of(server.work.command("sh").args(["-c", steps, SOFTID, &forged])).exits(0);
    server.bare.softid(&["hook", "catch-up"]).exits(2);
    let files = snapshot(server.store().dir()).into_keys().chain([server.bare.path.join("hooks/pre-receive")]);
    for (path, metadata) in files.filter_map(|path| Some((path.clone(), fs::metadata(path).ok()?))) {
        let is_draft = softid::internals::is_draft(&path);
        assert!(is_draft || metadata.permissions().mode() & 0o060 == 0o060, "{}", path.display());
    }
}

#[test]
#[ignore = "needs root, to act as two users"]
fn two_unix_users_share_one_log_and_one_model() {
    const GROUP: u32 = 64_000;
    let server = shared_server();
    server.bare.git(&["config", "--unset", "softid.notifyCommand"]);
    let (root, program) = (server.work.beside(""), server.work.beside("softid"));
    Run::of(Command::new("cp").arg(SOFTID).arg(&program)).exits(0);
    fs::write(root.join(".gitconfig"), "[safe]\n\tdirectory = *\n").unwrap();
    let open = format!("chmod a+rx . && chgrp -R {GROUP} server.git && find server.git -type d -exec chmod g+s {{}} +");
    Run::of(Command::new("sh").current_dir(&root).args(["-c", &open])).exits(0);
    let as_user = |uid: u32, steps: &str| {
        let mut command = server.bare.command("sh");
        command.uid(uid).gid(GROUP).env("HOME", &root).env_remove("GIT_CONFIG_GLOBAL");
        Run::of(command.args(["-c", &format!("umask 077; {steps}")]).arg(&program)).exits(0)
    };

    as_user(64_001, r#""$0" install"#);
    for uid in [64_002, 64_001] {
        let forged = server.work.forge(Forgery::Careless);
        as_user(uid, r#"git -C ../work push ../server.git main && "$0" hook catch-up"#).says("suspect");
        as_user(uid, &format!(r#""$0" reject {forged} && "$0" status"#)).says("up to date").never_says("cannot");
    }
    assert_eq!((server.judged().len(), server.store().decision_history().unwrap().len()), (2, 2));
}
