//! Real pushes to Gitea and gitolite, and the documented environments of GitLab and GitHub Enterprise Server.
#![cfg(unix)]

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use softid::fixture::Forgery;

use crate::common::server::{Server, snapshot, write_script};
use crate::common::{Repo, Run, SOFTID, wait_until};

const PASSWORD: &str = "only-for-this-test";

/// A clean push goes through; `ada`'s forged one is refused until `bo` approves it without a shell.
fn block_then_approve(server: &Server, push: impl Fn(&str, &[&str]) -> Run) {
    server.set("softid.deadline", "120");
    server.set("softid.maintainer", "bo");
    server.work.genuine(1);
    push("ada", &["main"]).exits(0);
    wait_until(|| server.bare.softid(&["status"]).exits(0).stdout.contains("up to date"));

    let forged = server.work.forge(Forgery::Careless);
    push("ada", &["main"]).exits(1).says(&forged[..12]);
    server.bare.softid(&["log"]).exits(1).says("pushed by ada");
    push("bo", &[&format!("-osoftid.approve={forged}"), ":refs/heads/softid-review"]).says("approved");
    push("ada", &["main"]).exits(0);
    assert_eq!(server.bare.git(&["rev-parse", "main"]), forged);
    server.settle();
}

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs gitea and curl"]
fn gitea() {
    let work = Repo::team();
    let home = work.beside("gitea");
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let config = format!(
        "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n\
         [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {}\nDISABLE_SSH = true\nOFFLINE_MODE = true\n\
         [database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n\
         [repository]\nROOT = {}/repositories\n[cron.update_checker]\nENABLED = false\n",
        address.port(),
        home.display()
    );
    work.write(home.join("app.ini"), config);
    let gitea = |arguments: &[&str]| {
        let mut command = work.command("gitea");
        command.env("HOME", &home).env_remove("GIT_CONFIG_GLOBAL").env_remove("XDG_CONFIG_HOME");
        command.arg("--work-path").arg(&home).arg("--config").arg(home.join("app.ini")).args(arguments);
        command
    };
    Run::of(&mut gitea(&["migrate"])).exits(0);
    for user in ["ada", "bo"] {
        let account = ["--username", user, "--email", &format!("{user}@example.org"), "--password", PASSWORD];
        Run::of(gitea(&["admin", "user", "create", "--admin", "--must-change-password=false"]).args(account)).exits(0);
    }
    let _daemon = Daemon(gitea(&["web"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until(|| TcpStream::connect(address).is_ok());
    let url = |user: &str, path: &str| format!("http://{user}:{PASSWORD}@{address}/{path}");
    let create = ["--fail", "--data", "name=app&default_branch=main", &url("ada", "api/v1/user/repos")];
    Run::of(work.command("curl").args(create)).exits(0);
    let push = |user: &str, arguments: &[&str]| {
        Run::of(work.command("git").args(["push", &url(user, "ada/app.git")]).args(arguments))
    };
    push("ada", &["main"]).exits(0);

    let server = Server { bare: work.at(home.join("repositories/ada/app.git")), work: work.clone() };
    server.bare.softid(&["install", "--block"]).exits(0).says("Gitea");
    Run::of(&mut gitea(&["admin", "regenerate", "hooks"])).exits(0);
    block_then_approve(&server, push);
}

/// Sets up gitolite in a new home, with `common` as a site-wide pre-receive hook if given.
fn on_gitolite(common: Option<&str>) {
    let work = Repo::team();
    let home = work.beside("home");
    fs::create_dir(&home).unwrap();
    let gitolite = |arguments: &[&str]| Run::of(work.command("gitolite").env("HOME", &home).args(arguments)).exits(0);
    gitolite(&["setup", "--admin", "admin"]);
    if let Some(body) = common {
        let rc = fs::read_to_string(home.join(".gitolite.rc")).unwrap();
        fs::write(home.join(".gitolite.rc"), rc.replace("%RC = (", "%RC = (LOCAL_CODE => \"$ENV{HOME}/local\","))
            .unwrap();
        write_script(&home.join("local/hooks/common/pre-receive"), body);
        gitolite(&["setup"]);
    }
    // Stands in for sshd, which would run this forced command for the user's key.
    let ssh = work.beside("ssh");
    let shell = format!("{}/gitolite-shell", gitolite(&["query-rc", "GL_BINDIR"]).stdout.trim());
    let forced = format!(r#"HOME={} SSH_CONNECTION=test SSH_ORIGINAL_COMMAND="$2" exec {shell} "$1""#, home.display());
    write_script(&ssh, &forced);
    let push = |user: &str, arguments: &[&str]| {
        let mut command = work.command("git");
        command.env("GIT_SSH", &ssh).env("GIT_SSH_VARIANT", "simple");
        Run::of(command.args(["push", &format!("{user}:testing")]).args(arguments))
    };
    push("ada", &["main"]).exits(0);

    let server = Server { bare: work.at(home.join("repositories/testing.git")), work: work.clone() };
    server.bare.git(&["symbolic-ref", "HEAD", "refs/heads/main"]);
    server.bare.softid(&["install", "--block"]).exits(0).says("gitolite");
    gitolite(&["setup"]);
    block_then_approve(&server, push);
    assert_eq!(push("ada", &["main:one"]).exits(0).stderr.contains("site hook ran"), common.is_some());

    server.bare.softid(&["uninstall"]).exits(0);
    gitolite(&["setup"]);
    work.forge(Forgery::Careless);
    assert_eq!(push("ada", &["main"]).exits(0).stderr.contains("site hook ran"), common.is_some());
}

#[test]
#[ignore = "needs gitolite"]
fn gitolite() {
    on_gitolite(None);
}

#[test]
#[ignore = "needs gitolite"]
fn gitolite_with_a_site_wide_hook() {
    on_gitolite(Some("echo site hook ran"));
}

/// A command with no `PATH` to find git on, and nothing in its environment but what a host documents.
fn bare_command(program: &Path, server: &Server, variables: &[(&str, &str)]) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&server.bare.path).env_clear().env("PATH", "/nonexistent").env("GIT_DIR", &server.bare.path);
    command.envs(variables.iter().copied());
    command
}

#[test]
fn gitlab_shows_the_refusal_in_its_web_interface() {
    let server = Server::serving_at(Repo::team(), "@hashed/6b/86/6b86.git").install(&["--block"]);
    let forged = server.work.forge(Forgery::Careless);
    let script = server.bare.path.join("custom_hooks/pre-receive.d/softid");
    let variables = [("GL_USERNAME", "ada"), ("GL_PROTOCOL", "web"), ("GL_REPOSITORY", "project-1")];
    let run = Run::with_input(&mut bare_command(&script, &server, &variables), server.propose());
    let run = run.exits(1).says(&forged[..12]);
    assert!(run.stderr.lines().all(|line| line.starts_with("GL-HOOK-ERR: ")), "{}", run.stderr);
    assert_eq!(server.entries()[0].push.pusher.as_deref(), Some("ada"));
}

#[test]
fn a_read_only_host_with_no_git_uses_a_model_trained_elsewhere() {
    let server = Server::serving(Repo::team());
    let (model, inbox) = (server.work.beside("app.model"), server.work.beside("inbox"));
    server.work.softid(&["train", "--model", model.to_str().unwrap()]).exits(0);
    server.set("softid.notifyCommand", &format!("read -r notice; echo \"$notice\" >{}", inbox.display()));
    let judge = |pusher: &str, model: &Path| {
        let update = server.propose();
        let before = snapshot(&server.bare.path);
        let mut hook = bare_command(Path::new(SOFTID), &server, &[(pusher, "ada")]);
        let run =
            Run::with_input(hook.args(["hook", "pre-receive", "--block", "--read-only", "--model"]).arg(model), update);
        assert!(snapshot(&server.bare.path) == before);
        run
    };
    server.work.genuine(0);
    judge("GITHUB_USER_LOGIN", &model).exits(0);
    judge("GITHUB_USER_LOGIN", Path::new("/no/such/model")).exits(2).says("refused");
    let forged = server.work.forge(Forgery::Careless);
    for pusher in ["GITHUB_USER_LOGIN", "GL_USERNAME", "BB_USER_EMAIL"] {
        judge(pusher, &model).exits(1).says(&forged[..12]);
        let notice = fs::read_to_string(&inbox).unwrap();
        assert!(notice.contains("pushed by ada") && notice.contains(&forged));
        fs::remove_file(&inbox).unwrap();
    }
}
