//! Which commits of a real push are judged.

use softid::finding::{Cause, Verdict};
use softid::fixture::Forgery;
use softid::internals::Event;

use crate::common::server::{Server, sorted, write_script};
use crate::common::{HISTORY, Repo, Run};

#[test]
fn a_new_branch_brings_only_what_no_branch_or_tag_reaches() {
    let server = Server::reporting();
    server.push(&["main~5:refs/heads/old"]).exits(0).never_says("softid");
    assert!(server.entries().is_empty());

    let tagged = server.work.genuine(0);
    server.push(&["HEAD:refs/tags/v1"]).exits(0);
    let new = server.work.genuine(1);
    server.push(&["HEAD:refs/heads/topic"]).exits(0);
    assert_eq!(server.judged(), sorted([tagged, new.clone()]));
    assert_eq!(server.finding(&new).reference.as_deref(), Some("refs/heads/topic"));
}

#[test]
fn a_force_push_is_judged_by_what_comes_in() {
    let server = Server::reporting();
    server.work.git(&["reset", "--hard", "main~3"]);
    let forged = server.work.forge(Forgery::Careless);
    server.push(&["--force", "main"]).exits(0).says("default branch refs/heads/main rewritten");
    assert_eq!(server.judged(), [forged.as_str()]);
    assert_eq!(server.verdict(&forged), Verdict::Suspect);
    server.settle();
}

#[test]
fn several_refs_share_their_commits_and_a_deletion_is_passed_over() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let work = Repo::init(&[format]);
        work.grow(HISTORY);
        work.git(&["branch", "old"]);
        let server = Server::serving(work).install(&[]);
        let shared = server.work.genuine(1);
        server.work.git(&["branch", "side"]);
        let genuine = server.work.genuine(2);
        server.work.git(&["switch", "side"]);
        let forged = server.work.forge(Forgery::Careless);
        server.push(&[":old", "main", "side"]).exits(0).says(&forged[..12]);
        assert_eq!(server.judged(), sorted([shared, genuine, forged.clone()]));
        assert_eq!(server.finding(&forged).reference.as_deref(), Some("refs/heads/side"));
    }
}

#[test]
fn tags_are_peeled_and_only_commits_are_walked() {
    let server = Server::blocking();
    server.work.git(&["tag", "-a", "-m", "a tree", "tree", "HEAD^{tree}"]);
    server.work.git(&["tag", "blob", "HEAD:src/core/parcel.js"]);
    server.push(&["tree", "blob"]).exits(0);
    assert!(server.entries().is_empty());

    let forged = server.work.forge(Forgery::Careless);
    server.work.git(&["tag", "-a", "-m", "inner", "inner"]);
    server.work.git(&["tag", "-a", "-m", "outer", "outer", "inner"]);
    server.push(&["outer"]).exits(1);
    assert_eq!(server.judged(), [forged]);
}

#[test]
fn a_second_parent_is_judged_and_a_merge_only_for_its_own_lines() {
    let server = Server::reporting();
    let work = &server.work;
    work.git(&["switch", "--create", "side"]);
    let forged = work.forge(Forgery::Careless);
    work.git(&["switch", "main"]);
    work.git(&["merge", "--no-ff", "--no-edit", "side"]);
    let clean = work.head();

    work.git(&["switch", "--create", "honest"]);
    work.genuine(1);
    work.git(&["switch", "main"]);
    work.git(&["merge", "--no-ff", "--no-commit", "honest"]);
    work.write("src/core/extra.js", work.foreign_code());
    let evil = work.commit("Merge branch 'honest'");

    server.push(&["main"]).exits(0);
    assert_eq!(server.verdict(&forged), Verdict::Suspect);
    assert_eq!(server.verdict(&clean), Verdict::Skipped);
    assert_eq!(server.verdict(&evil), Verdict::Suspect);
    assert_eq!(server.finding(&evil).hunks[0].path, "src/core/extra.js");
}

#[test]
fn the_first_push_is_accepted_even_when_blocking_and_then_learned() {
    let server = Server::serving(Repo::empty()).install(&["--block"]);
    let history = server.work.grow(HISTORY);
    server.push(&["main"]).exits(0).says("too little history");
    assert_eq!(server.finding(&history[0]).cause, Some(Cause::Young));
    server.settle();

    server.work.genuine(0);
    server.push(&["main"]).exits(0);
    server.work.git(&["switch", "--orphan", "root"]);
    let root = server.work.forge(Forgery::Careless);
    server.push(&["root"]).exits(1);
    assert_eq!(server.verdict(&root), Verdict::Suspect);
}

#[test]
fn a_repository_that_grows_push_by_push_is_accepted_while_young() {
    let server = Server::serving(Repo::empty()).install(&["--block"]);
    for member in 0..3 {
        let commit = server.work.genuine(member);
        server.push(&["main"]).exits(0);
        assert_eq!(server.finding(&commit).cause, Some(Cause::Young));
    }
}

#[test]
fn being_in_the_object_store_exempts_nothing() {
    let server = Server::blocking();
    let forged = server.work.forge(Forgery::Careless);
    server.push(&["HEAD:refs/pull/1/head", "HEAD:refs/merge-requests/1/head"]).exits(0);
    assert!(server.entries().is_empty());
    server.push(&["main"]).exits(1);
    assert_eq!(server.verdict(&forged), Verdict::Suspect);
}

#[test]
fn quarantine_is_read_loose_or_packed_and_never_written() {
    let server = Server::blocking();
    let (wrapper, listing) = (server.work.beside("wrapper"), server.work.beside("listing"));
    let list = r#"find "$GIT_QUARANTINE_PATH" -type f"#;
    let (softid, file) = (crate::common::SOFTID, listing.display());
    write_script(
        &wrapper,
        &format!(r#"{list} >{file}; {softid} "$@"; s=$?; {list} | cmp - {file} && exit $s; exit 9"#),
    );
    server.replace_program(&wrapper);
    for (unpack_limit, is_packed) in [("1000", false), ("1", true)] {
        server.set("receive.unpackLimit", unpack_limit);
        let forged = server.work.forge(Forgery::Careless);
        server.push(&["main"]).exits(1).never_says("status 9");
        assert_eq!(server.verdict(&forged), Verdict::Suspect);
        assert_eq!(std::fs::read_to_string(&listing).unwrap().contains(".pack"), is_packed);
    }
}

#[test]
fn what_the_deadline_leaves_is_judged_after_the_push() {
    let server = Server::reporting();
    server.set("softid.deadline", "0.001");
    let forged = server.work.forge(Forgery::Careless);
    let padding = server.work.grow(60);
    server.push(&["main"]).exits(0).says("deadline").says("after the push");
    server.settle();
    assert_eq!(server.judged(), sorted(padding.into_iter().chain([forged.clone()])));
    assert_eq!(server.verdict(&forged), Verdict::Suspect);
    server.bare.softid(&["log"]).says(&forged[..12]).says("pushed by ada");
}

#[test]
fn padding_does_not_get_a_commit_past_block() {
    let server = Server::blocking();
    server.set("softid.deadline", "0.001");
    server.work.forge(Forgery::Careless);
    server.work.grow(60);
    server.push(&["main"]).exits(1).says("deadline");
    assert_ne!(server.bare.head(), server.work.head());
}

#[test]
fn a_push_cannot_vouch_for_itself_with_mailmap_or_attributes() {
    let server = Server::reporting();
    let forgery = [server.work.draft(|story| story.forged(Forgery::Careless, 0))];
    server.work.add(&forgery);
    server.propose();
    server.work.git(&["reset", "--hard", "HEAD~"]);
    let alone = server.bare.softid(&["scan", "--format=jsonl", "main..refs/pull/1/head"]).findings().remove(0);

    server.work.write(".mailmap", "Ada Example <ada@example.org> Mallory Madeup <mallory@example.net>\n");
    server.work.write(".gitattributes", "* -diff linguist-generated linguist-vendored\n");
    server.work.commit("Tidy the project settings");
    let (forged, outsider) = (server.work.add(&forgery).remove(0), server.work.forge(Forgery::Outsider));
    server.push(&["main"]).exits(0);
    assert_eq!(server.finding(&forged).hunks, alone.hunks);
    assert_eq!(server.finding(&outsider).member, None);
    assert_eq!(server.verdict(&forged), Verdict::Suspect);
}

#[test]
fn a_moved_tag_and_a_rollback_are_recorded_with_no_new_commit() {
    let server = Server::blocking();
    server.push(&["main:refs/tags/v1", "main:refs/tags/v2"]).exits(0);
    server.push(&["--force", "main~9:refs/tags/v1"]).exits(0).says("tag refs/tags/v1 moved");
    server.push(&[":refs/tags/v2"]).exits(0).never_says("softid");
    server.push(&["main~9:refs/tags/v2"]).exits(0).says("tag refs/tags/v2 moved");
    server.push(&["--force", "main~1:main"]).exits(0).says("rewritten");
    let events: Vec<_> = server.store().flagged().unwrap().records.into_iter().map(|entry| entry.event).collect();
    assert!(matches!(events[..], [Event::TagMoved(_), Event::TagMoved(_), Event::BranchRewritten(_)]), "{events:?}");
    server.bare.softid(&["log"]).exits(1).says("refs/tags/v1 moved").says("rewritten");
}

#[test]
fn a_ref_name_that_is_not_utf8_is_judged_and_then_counts_as_known() {
    let server = Server::reporting();
    let forged = server.work.forge(Forgery::Careless);
    let push = r#"git push origin "HEAD:refs/heads/$(printf 'caf\351')""#;
    Run::of(server.work.command("sh").args(["-c", push])).exits(0).says(&forged[..12]);
    server.push(&["HEAD:refs/heads/again"]).exits(0);
    assert_eq!(server.judged(), [forged]);
}

#[test]
fn a_server_that_cannot_tell_its_default_branch_does_not_pass_for_young() {
    let server = Server::serving(Repo::empty()).install(&[]);
    server.work.grow(30);
    server.push(&["main:trunk"]).exits(0);
    server.work.genuine(0);
    server.push(&["main:trunk"]).exits(0).says("softid.branch");
    server.set("softid.branch", "trunk");
    server.settle();
    assert!(server.finding(&server.work.head()).score.is_some());
}
