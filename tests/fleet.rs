//! `softid audit` on many repositories.

use std::fs;

use softid::finding::Verdict;
use softid::fixture::Forgery;

use crate::audit::{audit, find};
use crate::common::{Repo, Run, SOFTID};

/// A folder with `mirrors/web`, where the whole team works, and `mirrors/ops/api`, which member 0 has never
/// touched. On consecutive days, someone else commits to both as member 0.
struct Fleet {
    top: Repo,
    api: Repo,
    forged_in_api: String,
    genuine_in_api: String,
}

impl Fleet {
    fn new() -> Self {
        let origin = Repo::empty();
        let [web, api] = ["mirrors/web", "mirrors/ops/api"].map(|path| {
            origin.git(&["init", "--quiet", "--initial-branch=main", origin.beside(path).to_str().unwrap()]);
            origin.at(origin.beside(path))
        });
        web.grow(200);
        api.add(&Vec::from_iter((0..150).map(|number| api.draft(|story| story.by(1 + number % 3)))));
        web.add(&Vec::from_iter((0..8).map(|number| web.draft(|story| story.by(number % 4)))));
        let genuine_in_api = api.genuine(0);
        web.forge(Forgery::Careless);
        let forged_in_api = api.forge(Forgery::Careless);
        Self { top: origin.at(origin.beside("")), api, forged_in_api, genuine_in_api }
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.top.path.join(file)).unwrap()
    }

    fn single_run(&self) -> String {
        self.top.softid(&["audit", "mirrors", "--format", "jsonl"]).stdout
    }
}

#[test]
fn a_member_anywhere_is_judged_by_their_habits_everywhere() {
    let fleet = Fleet::new();
    assert_eq!(find(&audit(&fleet.api, &[]), &fleet.genuine_in_api).member, None);
    let findings = audit(&fleet.top, &["mirrors"]);
    let forged = find(&findings, &fleet.forged_in_api);
    assert_eq!((forged.verdict, forged.repo.as_deref()), (Verdict::Suspect, Some("ops/api")));
    assert!(forged.member.is_some() && forged.reasons.iter().any(|reason| reason.contains("UTC")), "{forged:?}");
    let genuine = find(&findings, &fleet.genuine_in_api);
    assert!(genuine.member.is_some() && genuine.score < forged.score);
    fleet.top.softid(&["audit", "mirrors"]).exits(1).says("in 2 repositories at once: ops/api, web");
}

#[test]
fn repositories_audited_side_by_side_give_the_same_findings() {
    let fleet = Fleet::new();
    let [one, many] =
        ["1", "16"].map(|threads| fleet.top.softid(&["audit", "mirrors", "--format=jsonl", "--threads", threads]));
    assert!(one.stdout == many.stdout && one.stdout.contains("ops/api"));
    assert_eq!(one.stderr, many.stderr);
}

#[test]
fn a_broken_repository_stops_no_other_and_shows_in_every_later_report() {
    let fleet = Fleet::new();
    fs::remove_file(fleet.api.path.join(".git/HEAD")).unwrap();
    // The repository around a broken one must not be audited in its place.
    fleet.top.git(&["init", "--quiet", "."]);
    fleet.top.git(&["init", "--quiet", "--bare", "mirrors/empty.git"]);
    let summary = "1 repository could not be read";
    let run = fleet.top.softid(&["audit", "mirrors", "--output", "fleet.jsonl"]);
    run.exits(2).says(summary).says("209 commits").says("empty: has no refs");
    fleet.top.softid(&["report", "fleet.jsonl"]).exits(2).says(summary).says("ops/api is damaged");
}

#[test]
fn an_interrupted_run_resumes_and_a_changed_repository_is_audited_again() {
    let fleet = Fleet::new();
    let expected = fleet.single_run();
    // A run that was stopped after its first repository leaves just this behind.
    fleet.top.softid(&["audit", "mirrors", "--resume", "fleet.jsonl.parts"]);
    let second = fs::read_dir(fleet.top.path.join("fleet.jsonl.parts")).unwrap().next().unwrap().unwrap();
    fs::write(second.path(), "[1,[{\"comm").unwrap();
    fleet.top.softid(&["audit", "mirrors", "--output", "fleet.jsonl"]).says("Reused the findings of 1 repository");
    assert!(fleet.read("fleet.jsonl") == expected);
    assert!(!fleet.top.path.join("fleet.jsonl.parts").exists());

    let resume = |flags: &[&str]| fleet.top.softid(&[&["audit", "mirrors", "--resume", "kept"], flags].concat());
    resume(&[]).never_says("Reused");
    resume(&[]).says("Reused the findings of 2 repositories");
    fleet.api.git(&["branch", "new"]);
    resume(&[]).says("Reused the findings of 1 repository");
    resume(&["--since", "2024-03-01"]).never_says("Reused");
}

#[test]
fn the_shards_of_the_kubernetes_job_merge_into_a_single_run() {
    let fleet = Fleet::new();
    let manifest = include_str!("../docs/audit-job.yaml");
    let script = manifest.split_once("- |\n").unwrap().1.split_once("resources:").unwrap().0;
    fleet.top.softid(&["audit", "mirrors", "--write-habits", "fleet.habits"]).exits(0).says("4 members");
    for index in 0..8 {
        fleet.top.shell(script, &[("JOB_COMPLETION_INDEX", &index.to_string())]).exits(0);
    }
    let mut merge = fleet.top.command(SOFTID);
    merge.args(["report", "--format", "jsonl"]).args((1..=8).map(|shard| format!("shard-{shard}.jsonl")));
    assert!(Run::of(&mut merge).exits(1).stdout == fleet.single_run());

    fleet.top.write("fleet.habits", "damaged");
    fleet.top.shell(script, &[("JOB_COMPLETION_INDEX", "0")]).exits(1).says("--write-habits");
}

#[test]
#[ignore = "needs parallel"]
fn the_gnu_parallel_recipe_equals_a_single_run() {
    let fleet = Fleet::new();
    let recipe = include_str!("../docs/audit.md").split("```").find(|block| block.contains("| parallel")).unwrap();
    fleet.top.shell(recipe.trim_start_matches("sh"), &[]).exits(1);
    assert!(fleet.read("fleet.jsonl") == fleet.single_run());
}
