//! Pushes made to exhaust the hook end within its deadline and 512 MB, with a clear message.
#![cfg(unix)]

use std::fmt::Write;
use std::fs::{self, File};

use softid::fixture::Forgery;

use crate::common::server::{Server, write_script};
use crate::common::{Repo, Run, SOFTID};

const DEADLINE_SECONDS: f64 = 4.0;
const MOST_KILOBYTES: f64 = 512.0 * 1024.0;
const ADA: &str = "Ada Example <ada@example.org> 1730000000 +0100";

/// Pushes `main` with the default deadline, and checks what the hook used.
fn measured_push(server: &Server) -> Run {
    let (wrapper, usage) = (server.work.beside("measure"), server.work.beside("usage"));
    write_script(&wrapper, &format!(r#"exec /usr/bin/time -q -f '%e %M' -o {} {SOFTID} "$@""#, usage.display()));
    server.replace_program(&wrapper);
    server.bare.git(&["config", "--unset", "softid.deadline"]);
    let push = server.push(&["main"]);
    let used: Vec<f64> = fs::read_to_string(usage).unwrap().split_whitespace().map(|n| n.parse().unwrap()).collect();
    println!("{} s, {} kB\n{}", used[0], used[1], push.stderr);
    assert!(used[0] <= DEADLINE_SECONDS + 0.5 && used[1] <= MOST_KILOBYTES);
    push
}

/// Commits a tree of `depth` levels, each naming the one below `width` times.
fn commit_tree_bomb(server: &Server, mut entry: String, width: usize, depth: usize) {
    for _ in 0..depth {
        let listing: String = (0..width).map(|index| format!("{entry}\td{index}\n")).collect();
        entry = format!("040000 tree {}", server.work.git_with(&["mktree"], &listing));
    }
    let root = format!("{}\n{entry}\tbomb\n", server.work.git(&["ls-tree", "HEAD"]));
    let commit =
        server.work.git(&["commit-tree", "-p", "HEAD", "-m", "Add", &server.work.git_with(&["mktree"], &root)]);
    server.work.git(&["update-ref", "refs/heads/main", &commit]);
}

#[test]
#[ignore = "needs GNU time"]
fn a_tree_bomb() {
    let server = Server::blocking();
    let blob = server.work.git_with(&["hash-object", "-w", "--stdin"], "boom\n");
    commit_tree_bomb(&server, format!("100644 blob {blob}"), 10, 12);
    measured_push(&server).exits(1).says("unsure").says("files");
}

#[test]
#[ignore = "needs GNU time"]
fn a_tree_bomb_with_no_files_in_it() {
    let server = Server::blocking();
    let empty = server.work.git_with(&["mktree"], "");
    commit_tree_bomb(&server, format!("040000 tree {empty}"), 10, 12);
    measured_push(&server).exits(1).says("unsure");
}

#[test]
#[ignore = "needs GNU time"]
fn a_gigabyte_blob() {
    let server = Server::blocking();
    File::create(server.work.path.join("huge.js")).unwrap().set_len(1 << 30).unwrap();
    let commit = server.work.commit("Add the data");
    measured_push(&server).exits(1).says(&commit[..12]).says("limit");
}

#[test]
#[ignore = "needs GNU time"]
fn a_hundred_thousand_commits() {
    let server = Server::blocking();
    let mut stream = format!("reset refs/heads/main\nfrom {}\n", server.work.head());
    for index in 0..100_000 {
        let file = format!("M 100644 inline count.js\ndata <<END\nconst count = {index};\nEND");
        writeln!(stream, "commit refs/heads/main\ncommitter {ADA}\ndata <<END\nCount\nEND\n{file}").unwrap();
    }
    server.work.git_with(&["fast-import", "--quiet"], &stream);
    measured_push(&server).exits(1).says("refused");
}

#[test]
#[ignore = "needs GNU time"]
fn hundreds_of_commits_that_each_add_megabytes() {
    let server = Server::blocking();
    let text: String = (0..300_000).map(|index| format!("total += weigh({index});\n")).collect();
    let blob = server.work.git_with(&["hash-object", "-w", "--stdin"], &text);
    let mut stream = format!("reset refs/heads/main\nfrom {}\n", server.work.head());
    for commit in 0..300 {
        writeln!(stream, "commit refs/heads/main\ncommitter {ADA}\ndata <<END\nCopy\nEND").unwrap();
        (0..40).for_each(|copy| writeln!(stream, "M 100644 {blob} copies/{commit}/{copy}.js").unwrap());
    }
    server.work.git_with(&["fast-import", "--quiet"], &stream);
    measured_push(&server).exits(1).says("refused");
}

#[test]
#[ignore = "needs GNU time"]
fn a_commit_whose_message_is_enormous() {
    let server = Server::blocking();
    let message = "padding ".repeat(40 << 20);
    let commit = server.work.git_with(&["commit-tree", "-p", "HEAD", "HEAD^{tree}"], &message);
    server.work.git(&["update-ref", "refs/heads/main", &commit]);
    measured_push(&server).exits(1).says("refused");

    // Once accepted onto some branch, it must not blind the hook to later pushes.
    server.set("softid.mode", "report");
    server.push(&["main:huge"]).exits(0).says("past the limit");
    server.work.git(&["switch", "--create", "topic", "main~2"]);
    server.work.forge(Forgery::Careless);
    server.push(&["topic"]).exits(0).says("1 suspect");
}

#[test]
#[ignore = "needs GNU time"]
fn a_commit_of_many_large_files_takes_no_more_memory_on_many_threads() {
    let repo = Repo::team();
    let write = |edit: &str| {
        let text = |file| format!("{edit}{}", format!("row {file} of a long table\n").repeat(300_000));
        (0..48).for_each(|file| repo.write(format!("data/{file}.txt"), text(file)));
        repo.commit("Update the tables")
    };
    repo.softid(&["train"]).exits(0);
    write("");
    let commit = write("a heading\n");
    let kilobytes = |threads: &str| {
        let mut scan = repo.command("/usr/bin/time");
        let run =
            Run::of(scan.args(["-q", "-f", "%M", SOFTID, "scan", &commit, "--threads", threads])).says("0 unsure");
        run.stderr.lines().last().unwrap().parse::<f64>().unwrap()
    };
    let (one, many) = (kilobytes("1"), kilobytes("16"));
    assert!(many < one + 50_000.0, "{one} kB, then {many} kB");
}
