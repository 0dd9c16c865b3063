//! Every kind of repository gives the same results as a plain clone, or says why it cannot.

use std::fs;

use softid::finding::{Cause, Finding, Verdict};
use softid::fixture::Forgery;

use crate::common::server::{Server, sorted};
use crate::common::{HISTORY, Repo, Run, SOFTID};

/// The team's history on `main`, and a genuine and a forged commit on `topic`.
fn with_topic(flags: &[&str]) -> Repo {
    let repo = Repo::init(flags);
    repo.grow(HISTORY);
    repo.git(&["switch", "--create", "topic"]);
    repo.genuine(1);
    repo.forge(Forgery::Careless);
    repo.git(&["switch", "main"]);
    repo
}

/// Trains afresh, and judges `topic`.
fn results(repo: &Repo) -> Vec<Finding> {
    let model = tempfile::tempdir().unwrap();
    let model = model.path().join("model");
    repo.softid(&["scan", "--format=jsonl", "--model", model.to_str().unwrap(), "main..topic"]).exits(1).findings()
}

fn verdicts(findings: &[Finding]) -> Vec<Verdict> {
    findings.iter().map(|finding| finding.verdict).collect()
}

#[test]
fn bare_mirror_worktree_subfolder_and_relative_alternates_all_agree() {
    let plain = with_topic(&[]);
    let expected = results(&plain);
    assert_eq!(verdicts(&expected), [Verdict::Suspect, Verdict::Team]);

    plain.git(&["worktree", "add", "../linked", "topic"]);
    let borrower = plain.clone_as("borrower.git", &["--bare", "--reference", plain.path.to_str().unwrap()]);
    borrower.write("objects/info/alternates", "../../work/.git/objects\n");
    let (bare, mirror) = (plain.clone_as("bare.git", &["--bare"]), plain.clone_as("mirror.git", &["--mirror"]));
    for repo in [bare.at("refs"), bare, mirror, plain.at("../linked"), plain.at("src/core"), borrower] {
        assert_eq!(results(&repo), expected, "{}", repo.path.display());
    }
}

#[test]
fn a_bare_repository_with_no_config_trusts_its_head() {
    let bare = Repo::team().clone_as("bare.git", &["--bare"]);
    bare.git(&["branch", "--move", "main", "trunk"]);
    std::fs::remove_file(bare.path.join("config")).unwrap();
    bare.softid(&["train"]).exits(0).says("200 commits");
}

#[test]
fn sha256_objects_work() {
    let findings = results(&with_topic(&["--object-format=sha256"]));
    assert_eq!(verdicts(&findings), [Verdict::Suspect, Verdict::Team]);
    assert_eq!(findings[0].commit.len(), 64);
}

#[test]
fn reftable_refs_work_in_scans_and_hooks() {
    let probe = Repo::empty();
    if Run::of(probe.command("git").args(["init", "--ref-format=reftable", "probe"])).code != 0 {
        return eprintln!("skipped: reftable needs git 2.45");
    }
    let work = with_topic(&["--ref-format=reftable"]);
    assert_eq!(results(&work), results(&with_topic(&[])));

    let server =
        Server { bare: work.clone_as("server.git", &["--bare", "--single-branch", "--ref-format=reftable"]), work };
    server.work.git(&["remote", "add", "origin", "../server.git"]);
    server.set("softid.deadline", "120");
    let server = server.install(&["--block"]);
    server.push(&["topic"]).exits(1).says("2 commits: 1 suspect");
}

#[test]
fn a_shallow_clone_cannot_teach_but_can_be_judged() {
    let full = with_topic(&[]);
    let model = full.beside("model");
    let model = model.to_str().unwrap();
    full.softid(&["train", "--model", model]).exits(0);
    let shallow = full.clone_as("shallow", &["--depth=2", "--no-single-branch"]);
    for command in ["train", "audit"] {
        shallow.softid(&[command]).exits(2).says("git fetch --unshallow");
    }

    let shallow = full.clone_as("topic", &["--depth=2", "--branch=topic"]);
    let findings = shallow.softid(&["scan", "--format=jsonl", "--model", model, "HEAD", "HEAD~"]).exits(2).findings();
    assert_eq!(verdicts(&findings), [Verdict::Suspect, Verdict::Unsure]);
    assert!(findings[1].reasons[0].contains("shallow"));
}

#[test]
fn a_partial_clone_is_named_as_the_cause() {
    let full = with_topic(&[]);
    full.git(&["config", "uploadpack.allowFilter", "true"]);
    for (name, filter) in [("blobless.git", "--filter=blob:none"), ("treeless.git", "--filter=tree:0")] {
        let partial = full.clone_as(name, &["--bare", filter]);
        partial.softid(&["train"]).exits(2).says("partial clone").says("could not be read");
        partial.softid(&["audit"]).exits(2).says("partial clone");
        partial.softid(&["scan", "main..topic"]).exits(2).says("partial clone");
        assert!(!partial.path.join("softid/model").exists());
        partial.git(&["fetch", "--refetch", "--no-filter", "origin", "+refs/heads/*:refs/heads/*"]);
        assert_eq!(results(&partial), results(&full));
    }
}

#[test]
fn a_missing_or_corrupt_object_is_counted_and_never_clean() {
    let repo = Repo::team();
    repo.softid(&["train"]).exits(0);
    repo.git(&["switch", "--create", "topic"]);
    repo.genuine(0);
    repo.write("src/core/new.js", "const answer = 42;\n");
    repo.commit("Add the answer");
    for object in ["HEAD:src/core/new.js", "HEAD:src/core"] {
        let id = repo.git(&["rev-parse", object]);
        let path = repo.path.join(format!(".git/objects/{}/{}", &id[..2], &id[2..]));
        let whole = fs::read(&path).unwrap();
        for (damage, cause) in [(None, "missing"), (Some(&whole[..whole.len() / 2]), "corrupt")] {
            let _ = fs::remove_file(&path);
            damage.iter().for_each(|bytes| fs::write(&path, bytes).unwrap());
            let run = repo.softid(&["scan", "--format=jsonl"]).exits(2).says(cause).says("2 commits");
            assert_eq!(run.findings().iter().filter(|finding| finding.cause == Some(Cause::Unreadable)).count(), 1);
        }
        fs::write(&path, whole).unwrap();
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs root, to give the repository away"]
fn another_users_repository_needs_safe_directory() {
    let repo = with_topic(&[]);
    Run::of(repo.command("chown").args(["-R", "64001", "."])).exits(0);
    let remedy = format!("git config --global --add safe.directory {}`", repo.path.display());
    repo.at("src").softid(&["scan", "main..topic"]).exits(2).says(&remedy);

    let config = repo.beside("global-config");
    for trusted in [repo.path.to_str().unwrap(), "*", &format!("{}*", repo.beside("").display())] {
        fs::write(&config, format!("[safe]\n\tdirectory = {trusted}\n")).unwrap();
        Run::of(repo.command(SOFTID).env("GIT_CONFIG_GLOBAL", &config).args(["scan", "main..topic"])).exits(1);
    }
    let mut scan = repo.command(SOFTID);
    scan.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_KEY_0", "safe.directory").env("GIT_CONFIG_VALUE_0", "*");
    Run::of(scan.args(["scan", "main..topic"])).exits(1);
}

#[test]
fn replace_refs_and_grafts_are_ignored() {
    let repo = with_topic(&[]);
    let expected = results(&repo);
    let id = |revision| repo.git(&["rev-parse", revision]);
    let (forged, genuine, old, tip) = (id("topic"), id("topic~"), id("main~50"), id("main"));
    repo.git(&["replace", &forged, &genuine]);
    repo.write(".git/info/grafts", format!("{old}\n{forged} {tip}\n"));
    assert_eq!(results(&repo), expected);
    let parent = repo.softid(&["scan", "--format=jsonl", "topic~"]).findings().remove(0);
    assert_eq!(parent.commit, genuine);
}

#[test]
fn diff_settings_change_nothing_and_run_nothing() {
    let repo = with_topic(&[]);
    let expected = results(&repo);
    let trace = repo.beside("ran");
    let program = format!("touch {}; cat", trace.display());
    for key in
        ["diff.external", "diff.js.textconv", "diff.js.command", "filter.js.clean", "core.fsmonitor", "core.pager"]
    {
        repo.git(&["config", key, &program]);
    }
    let settings = [
        ("diff.algorithm", "patience"),
        ("diff.renames", "copies"),
        ("diff.noprefix", "true"),
        ("color.ui", "always"),
        ("log.showSignature", "true"),
        ("i18n.logOutputEncoding", "UTF-16"),
        ("core.autocrlf", "true"),
    ];
    settings.iter().for_each(|(key, value)| drop(repo.git(&["config", key, value])));
    repo.write(".git/info/attributes", "*.js diff=js filter=js\nscripts/* binary\n");
    assert_eq!(results(&repo), expected);
    assert!(!trace.exists());
}

#[test]
fn revisions_select_what_git_selects() {
    let repo = with_topic(&[]);
    repo.git(&["switch", "--create", "side", "main~3"]);
    repo.write("notes.txt", "notes\n");
    repo.commit("Add notes");
    repo.git(&["merge", "--no-edit", "main~"]);
    repo.git(&["tag", "-a", "-m", "A tag", "v1"]);
    let (repository, short) =
        (softid::internals::Repository::open(&repo.path).unwrap(), repo.head()[..9].to_owned() + "^2");
    let ranges =
        ["side...topic", "main...topic", "topic...main", "main..", "..topic", "v1^2~2..v1^0", "@^^..HEAD^{commit}"];
    for range in ranges.into_iter().chain([short.as_str(), "v1~", ":/Add notes"]) {
        let selected = repository.select(&[range.to_owned()]).unwrap();
        let expected = repo.git(&["rev-list", "--no-walk", range]);
        assert_eq!(
            sorted(selected.iter().map(|commit| commit.id.to_string())),
            sorted(expected.lines().map(Into::into)),
            "{range}"
        );
    }
    assert!(repository.resolve("main^2").is_err() && repository.resolve("").is_err());
}
