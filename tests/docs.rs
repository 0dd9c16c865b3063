//! The README's examples run, and the links between the pages lead somewhere.

use std::path::Path;
use std::{env, fs};

use crate::common::Repo;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn readme() -> String {
    fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn the_commands_in_the_readme_work_in_a_clone() {
    let (repo, readme) = (Repo::team().clone_as("clone", &[]), readme());
    repo.clone_as("app.git", &["--bare"]);
    repo.genuine(0);
    let commands: Vec<_> =
        blocks(&readme, "sh").flat_map(str::lines).filter(|line| line.starts_with("softid ")).collect();
    assert!(commands.len() >= 3);
    for command in commands {
        let run = repo.shell(&command.replace("/srv/git/", "../"), &[]);
        assert!(run.code <= 1 && !run.stderr.contains("softid: "), "{command}: {run:?}");
    }
}

#[test]
fn the_transcript_in_the_readme_is_what_softid_prints() {
    let (repo, readme) = (Repo::empty(), readme());
    let shown = blocks(&readme, "console").next().unwrap();
    let run = |line: &str| format!("$ {line}\n{}", repo.shell(&format!("exec 2>&1; {line}"), &[]).stdout);
    let printed: String = shown.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect();
    if env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(Path::new(ROOT).join("README.md"), readme.replace(shown, &printed)).unwrap();
    }
    // The time of a push differs between runs, and the last digits of a score between processors.
    let words = |text: &str| text.replace(|c: char| c.is_ascii_digit() || c == ' ', "");
    assert!(words(shown) == words(&printed), "run `UPDATE_DOCS=1 cargo test docs`; softid now prints:\n{printed}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let entries =
        walkdir::WalkDir::new(Path::new(ROOT).join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let pages = entries.chain(fs::read_dir(ROOT).unwrap().map(|entry| entry.unwrap().path()));
    let mut broken = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !(target.exists() && (anchor.is_empty() || has_heading(&target, anchor))) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let slug =
        |line: &str| line.replace(|c: char| !(c.is_alphanumeric() || " -_".contains(c)), "").trim().replace(' ', "-");
    fs::read_to_string(page).unwrap().lines().any(|line| line.starts_with('#') && slug(line).to_lowercase() == anchor)
}
