//! `install` and `uninstall` on each layout, beside hooks that were there first.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use softid::fixture::Forgery;

use crate::common::server::{Server, snapshot, write_script};
use crate::common::{Repo, Run};

#[test]
fn existing_hooks_keep_working_and_uninstall_restores_everything() {
    let server = Server::serving_at(Repo::team(), "it's a $server.git");
    let (bare, hooks) = (&server.bare, server.bare.path.join("hooks"));
    // A dispatcher behind a relative link, which finds its work by its own name and folder.
    write_script(&bare.path.join("dispatch"), r#"exec "$(dirname "$0")/$(basename "$0").d/check""#);
    write_script(
        &hooks.join("pre-receive.d/check"),
        r#"read -r _ _ ref; echo "old pre $ref"; [ "$ref" != refs/heads/no ]"#,
    );
    symlink("../dispatch", hooks.join("pre-receive")).unwrap();
    write_script(&hooks.join("post-receive"), r#"read -r _ _ ref; echo "old post $ref""#);
    let before = (snapshot(&hooks), bare.git(&["config", "--local", "--list"]));

    bare.softid(&["install", "--block"]).exits(0).says("hooks.before-softid");
    let once = snapshot(&hooks);
    bare.softid(&["install"]).exits(0).says("block");
    assert_eq!(snapshot(&hooks), once);

    server.work.genuine(0);
    server.push(&["main"]).exits(0).says("old pre refs/heads/main").says("old post refs/heads/main");
    server.push(&["main:no"]).exits(1);
    server.work.forge(Forgery::Careless);
    server.push(&["main"]).exits(1).says("suspect");

    bare.softid(&["uninstall"]).exits(0);
    assert_eq!((snapshot(&hooks), bare.git(&["config", "--local", "--list"])), before);
    assert!(!bare.path.join("hooks.before-softid").exists());
    bare.softid(&["uninstall"]).exits(0).says("not installed");
    bare.softid(&["log"]).says("suspect");
    server.push(&["main"]).exits(0);
}

#[test]
fn a_hook_that_replaced_softids_is_never_overwritten() {
    let server = Server::serving(Repo::empty());
    let hook = server.bare.path.join("hooks/pre-receive");
    write_script(&hook, "echo first");
    server.bare.softid(&["install"]).exits(0);
    write_script(&hook, "echo second");
    server.bare.softid(&["install"]).exits(2).says("remove one of them");
    server.bare.softid(&["uninstall"]).exits(0);
    assert!(fs::read_to_string(&hook).unwrap().contains("second"));
    assert!(fs::read_to_string(server.bare.path.join("hooks.before-softid/pre-receive")).unwrap().contains("first"));
}

#[test]
fn a_shared_hooks_folder_serves_only_the_repositories_that_asked() {
    let server = Server::serving(Repo::team());
    let shared = server.work.beside("shared-hooks");
    let [second, bystander] = ["second.git", "bystander.git"].map(|name| server.work.clone_as(name, &["--bare"]));
    for repo in [&server.bare, &second, &bystander] {
        repo.git(&["config", "core.hooksPath", shared.to_str().unwrap()]);
    }
    let paths = ["../server.git", "../nowhere.git", "../second.git"];
    server.work.softid(&[&["install", "--block"], &paths[..]].concat()).exits(2).says("nowhere.git");
    server.work.forge(Forgery::Careless);
    let push = |repo: &Repo| Run::of(server.work.command("git").arg("push").arg(&repo.path).arg("main"));
    push(&server.bare).exits(1);
    push(&bystander).exits(0).never_says("softid");
    assert!(!bystander.path.join("softid").exists());

    server.bare.softid(&["uninstall"]).exits(0);
    push(&server.bare).exits(0);
    push(&second).exits(1);
    second.softid(&["uninstall"]).exits(0);
    assert_eq!(fs::read_dir(&shared).unwrap().count(), 0);
}

#[test]
fn a_forge_gets_scripts_beside_its_own() {
    let gitea = Server::serving(Repo::empty()).bare;
    write_script(&gitea.path.join("hooks/pre-receive.d/gitea"), "true");
    write_script(&gitea.path.join("hooks/post-receive.d/gitea"), "true");
    write_script(&gitea.path.join("hooks/pre-receive"), "true");
    let gitlab = Server::serving_at(Repo::empty(), "@hashed/6b/86/6b86.git").bare;
    for (repo, host, folder) in [(gitea, "Gitea", "hooks"), (gitlab, "GitLab", "custom_hooks")] {
        let before = snapshot(&repo.path);
        repo.softid(&["install"]).exits(0).says(host);
        assert!(repo.path.join(folder).join("pre-receive.d/softid").is_file());
        assert!(repo.path.join(folder).join("post-receive.d/softid").is_file());
        repo.softid(&["uninstall"]).exits(0);
        let _ = fs::remove_dir_all(repo.path.join("softid"));
        assert_eq!(Vec::from_iter(snapshot(&repo.path).keys()), Vec::from_iter(before.keys()));
    }
}

#[test]
fn a_work_tree_is_told_about_pre_push() {
    Repo::empty().softid(&["install"]).exits(0).says("--pre-push");
}
