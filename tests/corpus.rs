//! `softid corpus` on folders of the fictional team's code.

use std::fs;

use serde_json::Value;
use softid::fixture::{Draft, Forgery, Story};

use crate::common::{Repo, Run};

const AUTHORS: [&str; 4] = ["ada", "bo", "cy", "di"];

fn source(mut write: impl FnMut() -> Draft) -> String {
    (0..2).flat_map(|_| write().edits).map(|edit| edit.text).collect()
}

/// `known/AUTHOR/` with `files` each, a further file by each in `new/`, and `stranger.c`.
fn corpus(files: usize) -> Repo {
    let (folder, mut story) = (Repo::empty(), Story::new(5));
    for (member, author) in AUTHORS.iter().enumerate() {
        folder.write(format!("new/{author}/next.c"), source(|| story.by(member)));
        (0..files).for_each(|file| folder.write(format!("known/{author}/{file}.c"), source(|| story.by(member))));
    }
    folder.write("stranger.c", source(|| story.forged(Forgery::Outsider, 0)));
    folder
}

fn run(folder: &Repo, command: &str) -> Run {
    folder.softid(&["corpus"].into_iter().chain(command.split(' ')).collect::<Vec<_>>())
}

fn column(run: &Run, field: &str) -> Vec<Value> {
    run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[field].clone()).collect()
}

#[test]
fn check_accepts_the_known_authors_and_flags_a_stranger() {
    let folder = corpus(12);
    run(&folder, "check --known known new").exits(0).says("4 files: 4 original, 0 other.");
    let found = run(&folder, "check --known known new/bo stranger.c --format jsonl").exits(1);
    assert_eq!(column(&found, "path"), ["new/bo/next.c", "stranger.c"]);
    assert_eq!(column(&found, "class"), ["original", "other"]);
    run(&folder, "check --known known no-such.c").exits(2).says("cannot read no-such.c");
}

#[test]
fn the_papers_variants_work_with_fewer_files_than_dimensions() {
    let folder = corpus(8);
    for variant in ["--ngram 5", "--ngram 10 --vectors lsi", "--method svm --ngram 8", "--method svm --vectors tfidf"] {
        let found = run(&folder, &format!("check --known known new stranger.c --format jsonl {variant}")).exits(1);
        let scores: Vec<f64> = column(&found, "p_other").iter().map(|score| score.as_f64().unwrap()).collect();
        assert!(scores[..4].iter().all(|&own| own < scores[4]) && scores[4] > 0.5, "{variant}: {scores:?}");
    }
    run(&folder, "check --known known new --method ridge --ngram 5").exits(2).says("apply only to");
    run(&folder, "check --known known new --ngram 5,6").exits(2).says("one method at a time");
}

#[test]
fn every_method_names_the_authors() {
    let folder = corpus(6);
    for method in ["style", "paper", "words", "forest"] {
        let found =
            run(&folder, &format!("attribute --known known new --top 9 --format jsonl --method {method}")).exits(0);
        assert_eq!(column(&found, "author"), AUTHORS, "{method}");
        let candidates = column(&found, "candidates").remove(0);
        let chances: Vec<f64> =
            candidates.as_array().unwrap().iter().map(|one| one["probability"].as_f64().unwrap()).collect();
        assert!(chances.is_sorted_by(|a, b| a >= b) && (chances.iter().sum::<f64>() - 1.0).abs() < 1e-4, "{chances:?}");
    }
}

#[test]
fn a_saved_model_answers_alike_on_any_number_of_threads() {
    let folder = corpus(3);
    for method in ["style", "paper"] {
        let fresh = run(&folder, &format!("attribute --known known new --format jsonl --method {method} --threads 1"));
        run(&folder, &format!("attribute --known known --save model --method {method} --threads 3")).exits(0);
        assert_eq!(run(&folder, "attribute --model model new --format jsonl").exits(0).stdout, fresh.stdout);
    }
    let mut bytes = fs::read(folder.path.join("model")).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    folder.write("model", bytes);
    run(&folder, "attribute --model model new").exits(2).says("is damaged").says("--save");
    run(&folder, "attribute --known known --save stranger.c").exits(2).says("stranger.c exists");
}

#[test]
fn evaluate_runs_a_grid_and_repeats_itself() {
    let folder = corpus(10);
    let grid = "evaluate --known known --team 2,3 --method ridge,softid --ngram 5,8 --splits 2 --format jsonl";
    let found = run(&folder, grid).exits(0);
    assert_eq!(column(&found, "team"), [2, 2, 2, 3, 3, 3]);
    assert_eq!(column(&found, "method")[..3], ["ridge", "softid", "softid"]);
    assert!(column(&found, "roc_auc")[3]["mean"].as_f64().unwrap() > 0.9);
    assert_eq!(run(&folder, &format!("{grid} --threads 1")).stdout, found.stdout);
    run(&folder, "evaluate --known known --test new --splits 2 --format csv").exits(0).says("3,\"ridge\",\"recall\",");
    run(&folder, "evaluate --known known --team 4").exits(2).says("enough for a team of 3");
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let folder = corpus(4);
    let text = fs::read_to_string(folder.path.join("new/ada/next.c")).unwrap();
    let marked = format!("\u{feff}{text}");
    folder.write("new/ada/bom.c", &marked);
    folder.write("new/ada/crlf.c", text.replace('\n', "\r\n"));
    folder.write("new/ada/padded.c", format!("\n \n{text}\n\n"));
    folder.write("new/ada/utf16be.c", marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    folder.write("new/ada/utf16le.c", marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let scores = column(&run(&folder, "check --known known new/ada --format jsonl"), "p_other");
    assert_eq!(scores, vec![scores[0].clone(); 6]);
}

#[test]
fn litter_nesting_copies_and_loops_change_nothing() {
    let folder = corpus(4);
    let command = "check --known known new --format jsonl";
    let clean = run(&folder, command).stdout;
    for litter in ["known/.DS_Store", "known/ada/._0.c", "known/.idea/x.xml", "new/.DS_Store", "known/ada/a.out"] {
        folder.write(litter, b"\0\x01litter");
    }
    folder.write("known/README", "Submissions");
    folder.write("known/nobody/empty.c", "");
    folder.write("known/ada/deep/er/copy.c", fs::read(folder.path.join("known/ada/0.c")).unwrap());
    fs::rename(folder.path.join("known/ada/3.c"), folder.path.join("known/ada/deep/3.c")).unwrap();
    #[cfg(unix)]
    for (target, link) in [("..", "known/ada/up"), (".", "known/again"), ("..", "new/bo/up"), ("knot", "known/bo/knot")]
    {
        std::os::unix::fs::symlink(target, folder.path.join(link)).unwrap();
    }
    let messy = run(&folder, command).says("16 files by 4 authors").says("a.out: it is binary");
    let messy = messy.says("README: it is in no author's folder").says("nobody: it holds no source file");
    assert_eq!(messy.never_says("DS_Store").stdout, clean);
}

#[test]
fn a_file_that_cannot_be_judged_never_reads_as_clean() {
    let folder = corpus(4);
    folder.write("odd/empty.c", " \n");
    run(&folder, "check --known known odd").exits(0).says("it is empty");
    folder.write("odd/image.png", b"\x89PNG\0\0");
    folder.write("odd/large.c", "x".repeat((1 << 20) + 1));
    for (command, field) in [("check", "class"), ("attribute", "author")] {
        let found = run(&folder, &format!("{command} --known known odd --format jsonl")).exits(2);
        let found = found.says("it is binary").says("larger than 1 MiB").says("1 empty, 2 could not be read");
        assert_eq!(column(&found, field), vec![Value::Null; 3]);
    }
}

#[test]
fn too_little_to_learn_from_is_explained() {
    let folder = corpus(1);
    assert_eq!(column(&run(&folder, "attribute --known known new --format jsonl").exits(0), "author"), AUTHORS);
    run(&folder, "check --known known new").exits(2).says("no known author has two different files");
    run(&folder, "check --known known/ada new").exits(2).says("in a folder of their own");
    folder.write("solo/ada/only.c", "int main() {}");
    run(&folder, "attribute --known solo new").exits(2).says("only one known author");
    run(&folder, "check --known solo new --method softid").exits(2).says("needs 3 known files");
}

#[test]
fn one_known_author_is_enough_to_check_against() {
    let folder = corpus(10);
    AUTHORS[1..].iter().for_each(|author| fs::remove_dir_all(folder.path.join("known").join(author)).unwrap());
    let found = run(&folder, "check --known known new/ada stranger.c --format jsonl").exits(1);
    assert_eq!(column(&found, "class"), ["original", "other"]);
}

#[cfg(unix)]
#[test]
fn names_stay_text() {
    let folder = corpus(2);
    fs::rename(folder.path.join("known/ada"), folder.path.join("known/=cmd\x1b[2J")).unwrap();
    run(&folder, "attribute --known known new").never_says("\x1b").says("=cmd\\x1b[2J");
    run(&folder, "attribute --known known new --format csv").never_says("\x1b").says("\"'=cmd");
}
