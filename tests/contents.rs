//! Whatever a commit holds, it is read for what it is, and nothing hides in it.

use std::fmt::Write;

use softid::finding::{Cause, Finding, Verdict};
use softid::fixture::Forgery;
use softid::internals::{Change, Knowledge, Repository, Settings, Written};

use crate::common::{Repo, Run};

/// A trained repository, on a branch of its own.
fn trained() -> Repo {
    let repo = Repo::team();
    repo.softid(&["train"]).exits(0);
    repo.git(&["switch", "--create", "topic"]);
    repo
}

fn judge(repo: &Repo, commit: &str) -> Finding {
    repo.softid(&["scan", "--format=jsonl", commit]).findings().remove(0)
}

/// Judges one new file, committed on top of `main` with member 0's own message and clock.
fn judge_file(repo: &Repo, path: &str, content: impl AsRef<[u8]>) -> Finding {
    repo.git(&["reset", "--hard", "main"]);
    repo.write(path, content);
    judge(repo, &commit_as_usual(repo))
}

fn commit_as_usual(repo: &Repo) -> String {
    repo.git(&["add", "--all"]);
    commit_index(repo)
}

fn commit_index(repo: &Repo) -> String {
    let date = "2024-06-12T11:00:00+01:00";
    let mut commit = repo.command("git");
    commit.env("GIT_AUTHOR_DATE", date).env("GIT_COMMITTER_DATE", date);
    Run::of(commit.args(["commit", "--message", "Add a helper to sort the route"])).exits(0);
    repo.head()
}

#[test]
fn changes_with_no_prose_are_still_judged() {
    let repo = trained();
    let blob = |content: &[u8]| repo.git_with(&["hash-object", "-w", "--stdin"], content);
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(20_000).collect();
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 12\n", "4d".repeat(32));
    let entries = [
        format!("160000 {}\tvendor/lib", repo.head()),
        format!("120000 {}\tlink", blob(b"../../etc/passwd")),
        format!("100644 {}\tlarge.bin", blob(pointer.as_bytes())),
        format!("100644 {}\tlogo.png", blob(&noise)),
        format!("100755 {}\tsrc/core/route.js", repo.git(&["rev-parse", "HEAD:src/core/route.js"])),
        format!("0 {}\tsrc/core/parcel.js", "0".repeat(40)),
    ];
    for entry in entries {
        repo.git_with(&["update-index", "--index-info"], format!("{entry}\n"));
        let finding = judge(&repo, &commit_index(&repo));
        assert!(finding.score.is_some() && finding.verdict != Verdict::Skipped, "{entry}: {finding:?}");
        assert!(entry.ends_with(&finding.hunks[0].path), "{entry}: {finding:?}");
        assert!(finding.reasons.iter().all(|reason| !reason.contains("passage")), "{entry}: {finding:?}");
    }
}

#[test]
fn odd_bytes_do_not_hide_a_script() {
    let repo = trained();
    let code = repo.foreign_code();
    let disguises: [&[u8]; 5] =
        [b"/*\0*/\n", &[0; 5000], b"\xff\xfe\n", b"version https://git-lfs.github.com/spec/v1\n", b"// @generated\n"];
    for disguise in disguises {
        let finding = judge_file(&repo, "src/routing/leg.js", [disguise, code.as_bytes()].concat());
        assert_eq!(finding.verdict, Verdict::Suspect, "{:?}", disguise[..3].escape_ascii().to_string());
    }
}

#[test]
fn crlf_a_byte_order_mark_and_utf16_read_as_the_plain_text() {
    let repo = trained();
    let own = repo.draft(|story| story.by(0)).edits.remove(0).text + "\n";
    for text in [repo.foreign_code(), own] {
        let plain = judge_file(&repo, "src/routing/leg2.js", &text);
        let marked = format!("\u{feff}{text}");
        let forms = [
            text.replace('\n', "\r\n").into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into_bytes(),
        ];
        for form in forms {
            let finding = judge_file(&repo, "src/routing/leg2.js", form);
            assert_eq!((finding.score, &finding.hunks), (plain.score, &plain.hunks));
        }
    }
}

#[test]
fn trusted_lines_are_not_the_committers_writing() {
    let repo = trained();
    let dana = std::fs::read_to_string(repo.path.join("src/tracking/scan.js")).unwrap();
    let opened = Repository::open(&repo.path).unwrap();
    let model = Knowledge::load(&Settings::read(&opened).unwrap()).unwrap();
    let writes_nothing = |what: &str, commit: &str| {
        let commit = opened.objects().commit(commit.parse().unwrap()).unwrap();
        let change = Change::read(opened.objects(), &commit, None).unwrap();
        assert!(!change.files.is_empty());
        assert_eq!(Written::of(&change, model.familiar.trusted.lookup()).lines.len(), 0, "{what}");
        repo.git(&["reset", "--hard", "main"]);
    };
    repo.git(&["mv", "src/tracking/scan.js", "src/routing/scan.js"]);
    writes_nothing("a rename", &commit_as_usual(&repo));

    let (stays, moves) = dana.split_once("\n\n").unwrap();
    repo.write("src/tracking/scan.js", format!("{stays}\n"));
    repo.write("src/routing/scan.js", moves);
    writes_nothing("a moved block", &commit_as_usual(&repo));

    repo.write("src/tracking/scan.js", dana.replace('\t', "  ").replace('"', "'").replace(";\n", "\n"));
    writes_nothing("a formatter run", &commit_as_usual(&repo));

    repo.git(&["rm", "src/tracking/scan.js"]);
    commit_as_usual(&repo);
    repo.git(&["revert", "--no-commit", "HEAD"]);
    writes_nothing("a revert", &commit_index(&repo));

    repo.git(&["reset", "--hard", "main~2"]);
    repo.git(&["cherry-pick", "-x", "main~"]);
    writes_nothing("a cherry-pick", &repo.head());
}

#[test]
fn lines_brought_back_from_a_flagged_or_unjudged_commit_are_judged_again() {
    let repo = trained();
    let unjudged = repo.forge(Forgery::Careful);
    repo.git(&["switch", "--create", "copy", "main"]);
    repo.git(&["cherry-pick", "-x", &unjudged]);
    assert_eq!(judge(&repo, &repo.head()).verdict, Verdict::Suspect);

    repo.git(&["switch", "main"]);
    repo.git(&["merge", "topic"]);
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.softid(&["train"]).exits(0);
    repo.git(&["switch", "--create", "again"]);
    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(judge(&repo, &repo.head()).verdict, Verdict::Suspect);
}

#[test]
fn malformed_names_and_zones_are_tolerated_and_reports_stay_utf8() {
    let repo = trained();
    let stamps: [&[u8]; 6] = [
        b" <> 1718000000 +0000",
        b"J\xf6rg <j\xf6rg@example.org> 1718000000 +0100",
        b"Ada Example <ada@example.org> 1718000000 +051800",
        b"Ada Example <ada@example.org> -1 --700",
        b"Ada Example <ada@example.org> 99999999999999999999",
        b"no address at all",
    ];
    for stamp in stamps {
        repo.genuine(0);
        let head =
            format!("tree {}\nparent {}\n", repo.git(&["rev-parse", "HEAD^{tree}"]), repo.git(&["rev-parse", "HEAD~"]));
        let object = [head.as_bytes(), b"author ", stamp, b"\ncommitter ", stamp, b"\n\nCaf\xe9\n"].concat();
        let commit = repo.git_with(&["hash-object", "-w", "-t", "commit", "--literally", "--stdin"], object);
        repo.git(&["update-ref", "HEAD", &commit]);
    }
    let findings = repo.softid(&["scan", "--format=jsonl"]).exits(1).findings();
    assert_eq!(findings.iter().filter(|finding| finding.score.is_some()).count(), stamps.len());
    for format in ["text", "jsonl", "csv", "sarif", "html"] {
        let output = repo.command(crate::common::SOFTID).args(["scan", "--format", format]).output().unwrap();
        assert!(String::from_utf8(output.stdout).unwrap().contains("Caf"), "{format}");
    }
    repo.softid(&["train", "--rev", "topic"]).exits(0);
    repo.softid(&["scan", "--format=jsonl", "topic~2", "topic~5..topic~4"]).never_says("cannot");
}

#[test]
fn paths_are_raw_bytes_inside_and_escaped_on_output() {
    let repo = trained();
    let blob = repo.git_with(&["hash-object", "-w", "--stdin"], repo.foreign_code());
    let paths: [(&[u8], &str); 3] = [
        (b"a \"b\"\t\x1b.js", "a \"b\"\t\x1b.js"),
        ("näme/文.js".as_bytes(), "näme/文.js"),
        (b"caf\xe9.js", "caf\\xe9.js"),
    ];
    for (path, shown) in paths {
        repo.git_with(
            &["update-index", "-z", "--index-info"],
            [b"100644 ", blob.as_bytes(), b"\t", path, b"\0"].concat(),
        );
        let commit = commit_index(&repo);
        assert_eq!(judge(&repo, &commit).hunks[0].path, shown);
        repo.softid(&["explain", &commit]).says(".js").never_says("\x1b");
    }
}

#[test]
fn padding_a_line_or_a_file_does_not_hide_what_follows() {
    let repo = trained();
    let code = repo.foreign_code();
    let own = repo.draft(|story| story.by(0)).edits.remove(0).text + "\n";
    let paddings = [
        ("spaces", " ".repeat(50 << 20) + &code.replace('\n', " ")),
        ("one line", own.replace('\n', " ").repeat((50 << 20) / own.len()) + &code.replace('\n', " ")),
        ("many lines", own.repeat((8 << 20) / own.len()) + &code),
    ];
    for (name, content) in paddings {
        let finding = judge_file(&repo, "src/routing/leg2.js", content);
        assert!(finding.verdict == Verdict::Suspect || finding.is_failure(), "{name}: {finding:?}");
    }
    let too_large = judge_file(&repo, "src/routing/leg2.js", "\n".repeat(70 << 20) + &code);
    assert!(too_large.verdict == Verdict::Suspect || too_large.cause == Some(Cause::Unreadable));
    assert!(too_large.reasons.iter().any(|reason| reason.contains("leg2.js") && reason.contains("limit")));
}

#[test]
fn the_last_of_a_hundred_thousand_files_is_still_read() {
    let repo = trained();
    let blob = |text: String| repo.git_with(&["hash-object", "-w", "--stdin"], text);
    let (filler, payload) = (blob("export const route = null;\n".into()), blob(repo.foreign_code()));
    let mut entries = String::new();
    (0..100_000).for_each(|index| writeln!(entries, "100644 {filler}\tsrc/routing/{index:06}.js").unwrap());
    writeln!(entries, "100644 {payload}\tsrc/routing/zz.js").unwrap();
    repo.git_with(&["update-index", "--index-info"], entries);
    let commit = repo.git(&["commit-tree", "-p", "HEAD", "-m", "Add the routes", &repo.git(&["write-tree"])]);
    let finding = judge(&repo, &commit);
    assert_eq!((finding.verdict, finding.hunks[0].path.as_str()), (Verdict::Suspect, "src/routing/zz.js"));
}

#[test]
fn the_limit_on_lines_holds_for_a_commit_as_a_whole_on_any_number_of_threads() {
    let repo = trained();
    (0..9).for_each(|file| repo.write(format!("data/{file}.txt"), "\n".repeat(450_000 + file)));
    let commit = commit_as_usual(&repo);
    for threads in ["1", "5"] {
        let run = repo.softid(&["scan", &commit, "--format=jsonl", "--threads", threads]).exits(2);
        run.says("data/6.txt and 2 more could not be read: the commit changes more lines than the limit");
    }
}

/// Decisions are stored by digest, so a diff that is cut differently would lose them.
#[test]
fn the_digest_of_a_change_stays_what_it_was() {
    let (repo, mut rng) = (Repo::empty(), 1_u32);
    let mut version = || {
        let mut line = |at: usize| {
            rng = rng.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            ["}\n".to_owned(), String::new()]
                .get((rng >> 27) as usize)
                .cloned()
                .unwrap_or(format!("step({});\n", at % 70))
        };
        (0..9).for_each(|file| repo.write(format!("{file}.c"), (0..200).map(&mut line).collect::<String>()));
        repo.commit("Edit the steps")
    };
    version();
    repo.softid(&["reject", &version()]).exits(0);
    let stored = std::fs::read_to_string(repo.path.join(".git/softid/decisions.jsonl")).unwrap();
    assert!(stored.contains("894e0d6db90a1f48c36b04128865d122bc10bacf4122eea186c93160f6507b51"), "{stored}");
}
