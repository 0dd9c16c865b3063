//! Every format, from saved findings.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::common::{Repo, Run, SOFTID};

const DAY: i64 = 86_400;
/// Text that would act in a terminal, a CI log, a spreadsheet or a page.
const HOSTILE: &str = "=cmd|x;</script><img src=x onerror=document.title='owned'>\x1b[2J\u{202e}\n::error::x ##[error]y [a](1) 50%,\u{e0100}";

fn finding(number: usize, name: &str, verdict: &str, score: f64) -> Value {
    json!({
        "commit": format!("{:012x}{}", number + 1, "a".repeat(28)),
        "author": { "name": name, "email": format!("{name}@example.org") },
        "subject": format!("Change {number}"),
        "verdict": verdict,
        "score": score,
        "signals": { "code": 1.5 },
        "reasons": [format!("Reason {number}.")],
        "hunks": [{ "path": "src/a file.c", "line": 7, "lines": 3, "score": 0.9 }],
        "time": 1_700_000_000 + number as i64 * DAY,
    })
}

fn with(mut finding: Value, field: &str, value: impl Into<Value>) -> Value {
    finding[field] = value.into();
    finding
}

fn hostile() -> Value {
    json!({
        "commit": "b".repeat(40), "author": { "name": HOSTILE, "email": HOSTILE }, "subject": HOSTILE,
        "verdict": "suspect", "score": 1.0, "signals": { HOSTILE: 1.0 }, "reasons": ["::error::first", HOSTILE],
        "hunks": [{ "path": HOSTILE, "line": 0, "lines": 0, "score": 1.0 }],
        "time": i64::MAX, "member": HOSTILE, "repo": HOSTILE, "ref": HOSTILE, "url": "javascript:alert(1)",
        "detail": {
            "diff": [{ "path": HOSTILE, "line": 1, "lines": [{ "mark": "foreign", "text": HOSTILE }], "note": HOSTILE }],
            "omitted_lines": 0,
            "habits": [{ "name": HOSTILE, "value": HOSTILE, "usual": [[HOSTILE, 0.5]], "unusual": true }],
            "resembles": [{ "name": HOSTILE, "share": 0.5 }],
        },
    })
}

fn mixed() -> Vec<Value> {
    let hunkless = with(finding(3, "di", "unsure", 0.0), "hunks", json!([]));
    vec![
        finding(0, "al", "team", 0.2),
        finding(1, "bo", "outsider", 0.6),
        finding(2, "cy", "suspect", 0.99),
        with(hunkless, "cause", "young"),
    ]
}

/// A folder that holds `saved.jsonl`.
fn saved(findings: &[Value]) -> Repo {
    let repo = Repo::empty();
    repo.write("saved.jsonl", findings.iter().map(|finding| format!("{finding}\n")).collect::<String>());
    repo
}

fn render(findings: &[Value], flags: &[&str]) -> Run {
    saved(findings).softid(&[&["report", "saved.jsonl"], flags].concat())
}

fn subjects(run: &Run) -> Vec<String> {
    run.findings().into_iter().map(|finding| finding.subject).collect()
}

#[test]
fn the_exit_status_and_counts_follow_the_verdicts() {
    render(&mixed(), &[]).exits(1).says("4 commits: 1 suspect, 1 outsider, 1 unsure, 1 team, 0 skipped");
    render(&mixed()[..2], &[]).exits(1);
    render(&mixed()[..2], &["--fail-on", "suspect"]).exits(0);
    render(&[with(finding(0, "al", "unsure", 0.0), "cause", "unreadable")], &[]).exits(2);
}

#[test]
fn a_reviewer_reads_suspicion_in_sensitive_places_first() {
    let hunks = json!([
        { "path": "notes.txt", "line": 1, "lines": 1, "score": 0.9 },
        { "path": "install.sh", "line": 1, "lines": 1, "score": 0.3, "sensitive": true },
    ]);
    let mut findings = mixed();
    findings.push(with(finding(4, "al", "suspect", 0.95), "hunks", hunks.clone()));
    findings.push(with(finding(5, "al", "team", 0.1), "hunks", hunks));
    let run = render(&findings, &["--format", "jsonl"]);
    assert_eq!(subjects(&run), ["Change 4", "Change 2", "Change 1", "Change 3", "Change 0", "Change 5"]);
    assert_eq!(run.findings()[0].hunks[0].path, "install.sh");
}

#[test]
fn an_audit_leads_with_suspects_and_groups_the_rest() {
    let in_repo = |number, name, verdict, repo: &str| with(finding(number, name, verdict, 0.99), "repo", repo);
    let mut findings = vec![
        in_repo(0, "al", "suspect", "web"),
        in_repo(1, "al", "team", "web"),
        in_repo(2, "al", "suspect", "api"),
        in_repo(30, "al", "team", "api"),
        in_repo(90, "al", "suspect", "api"),
    ];
    findings.extend((100..400).map(|number| in_repo(number, "visitor", "outsider", "web")));
    let run = render(&findings, &["--top", "2"])
        .says("Suspects (first 2 of 3;")
        .says("Episodes (1)")
        .says("2023-11-14 to 2023-11-16  al: 2 suspect of 3 commits")
        .says("in 2 repositories at once: api, web");
    assert_eq!(run.stdout.lines().filter(|line| line.contains("visitor")).count(), 1);
}

#[test]
fn an_episode_goes_by_committer_dates_and_one_change_is_listed_once() {
    let suspect = |number, text: &str| {
        let diff = json!([{ "path": "ci.yml", "line": 1, "lines": [{ "mark": "foreign", "text": text }] }]);
        let detail = json!({ "diff": diff, "omitted_lines": 0, "habits": [], "resembles": [] });
        with(with(finding(number, "al", "suspect", 0.99), "detail", detail), "repo", "web")
    };
    let squashed = [suspect(0, "one"), suspect(1, "one")];
    render(&squashed, &[]).says("Suspects (1)").says("same change: 000000000001").never_says("Episodes");
    let amended = with(suspect(0, "two"), "committed", 1_700_000_000 + 430 * DAY);
    render(&[amended, suspect(400, "one")], &[])
        .says("2023-11-14, committed 2025-01-17")
        .says("2024-12-18 to 2025-01-17  al: 2 suspect of 2 commits");
}

#[test]
fn hostile_text_is_inert_and_visible_in_every_format() {
    for format in ["text", "jsonl", "csv", "sarif", "html", "github", "gitlab"] {
        let output = render(&[hostile()], &["--format", format]).exits(1).says("202e").stdout;
        for active in ["\x1b", "\u{202e}", "\u{e0100}", "##["] {
            assert!(!output.contains(active), "{active:?} in {format}");
        }
        let commands = output.lines().filter(|line| line.trim_start().starts_with("::")).count();
        assert_eq!(commands, usize::from(format == "github"), "{format}");
    }
    assert_eq!(render(&[hostile()], &["--format", "jsonl"]).findings()[0].subject, HOSTILE);
    render(&[hostile()], &["--format", "html"]).never_says("<img").never_says("javascript:");
}

#[test]
fn csv_has_a_row_for_each_commit_and_no_formula() {
    let output = render(&[hostile(), finding(0, "al", "team", 0.25)], &["--format", "csv"]).stdout;
    let rows: Vec<_> = csv::Reader::from_reader(output.as_bytes()).into_records().map(Result::unwrap).collect();
    assert!(rows[0][5].starts_with("'=cmd") && rows[0].iter().all(|cell| !cell.starts_with('=')));
    assert_eq!(rows[1].iter().skip(2).take(4).collect::<Vec<_>>(), ["team", "0.25", "2023-11-14", "al"]);
}

#[test]
fn github_annotations_encode_their_properties() {
    let hunks = json!([{ "path": "a,b:100%.c", "line": 7, "lines": 3, "score": 0.9 }]);
    render(&[with(finding(0, "al", "suspect", 0.99), "hunks", hunks)], &["--format", "github"])
        .says("::error file=a%2Cb%3A100%25.c,line=7,endLine=9,title=softid%3A ");
    render(&mixed(), &["--format", "github"]).says("::warning file=").says("::notice title=").never_says("Change 0");
}

#[test]
fn gitlab_and_sarif_give_every_result_a_place_and_its_own_fingerprint() {
    let parsed = |format| serde_json::from_str::<Value>(&render(&mixed(), &["--format", format]).stdout).unwrap();
    let (gitlab, sarif) = (parsed("gitlab"), parsed("sarif"));
    for (results, line, fingerprint) in [
        (&gitlab, "/location/lines/begin", "/fingerprint"),
        (
            &sarif["runs"][0]["results"],
            "/locations/0/physicalLocation/region/startLine",
            "/partialFingerprints/primaryLocationLineHash",
        ),
    ] {
        let all = |pointer| {
            Vec::from_iter(results.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().to_string()))
        };
        assert_eq!(all(line), ["7", "7", "1"]);
        assert_eq!(std::collections::HashSet::<_>::from_iter(all(fingerprint)).len(), 3);
    }
    assert!(sarif.to_string().contains("src/a%20file.c"));
}

#[test]
fn sarif_stays_within_what_github_accepts_and_says_so() {
    let findings: Vec<_> = (0..25_002).map(|number| finding(number, "bo", "outsider", 0.5)).collect();
    let run = render(&findings, &["--format", "sarif"]).says("The last 2 results did not fit");
    assert_eq!(run.stdout.matches("\"ruleId\"").count(), 25_000);
}

#[test]
#[ignore = "needs python3-jsonschema, and SARIF_SCHEMA naming the SARIF 2.1.0 schema"]
fn sarif_is_valid() {
    let schema = std::env::var("SARIF_SCHEMA").expect("SARIF_SCHEMA");
    for findings in [[mixed(), vec![hostile()]].concat(), Vec::new()] {
        let repo = saved(&findings);
        repo.softid(&["report", "saved.jsonl", "--output", "out.sarif"]);
        Run::of(repo.command("/usr/bin/jsonschema").args(["--instance", "out.sarif", &schema])).exits(0);
    }
}

#[test]
fn merging_keeps_one_finding_for_each_commit() {
    let repo = saved(&mixed());
    let unread = with(finding(2, "cy", "unsure", 0.0), "cause", "deadline");
    repo.write("later.jsonl", format!("{}\n{unread}\n", finding(1, "bo", "team", 0.1)));
    repo.softid(&["report", "saved.jsonl", "later.jsonl"])
        .exits(1)
        .says("4 commits: 1 suspect, 0 outsider, 1 unsure, 2 team");
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let repo = saved(&mixed());
    let text =
        format!("\u{feff}{}\r\n", fs::read_to_string(repo.path.join("saved.jsonl")).unwrap().replace('\n', "\r\n\r\n"));
    repo.write("utf8.jsonl", &text);
    repo.write("utf16.jsonl", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for file in ["utf8.jsonl", "utf16.jsonl"] {
        assert_eq!(repo.softid(&["report", file]).stdout, repo.softid(&["report", "saved.jsonl"]).stdout);
    }
}

#[test]
fn bad_input_and_output_get_one_clear_message() {
    let repo = saved(&mixed());
    repo.write("cut.jsonl", format!("{}\n{{\"commit\":", mixed()[0]));
    repo.softid(&["report", "cut.jsonl"]).exits(2).says("cut.jsonl: line 2 is not a finding");
    repo.softid(&["report", "absent\x1b.jsonl"]).exits(2).says("absent\\x1b.jsonl");
    repo.softid(&["report", "saved.jsonl", "--output", "absent/out.html"])
        .exits(2)
        .says("cannot write absent/out.html");
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let repo = saved(&mixed());
    let coloured = |variables: &[(&str, &str)]| {
        let mut command = repo.command(SOFTID);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(variables.iter().copied());
        Run::of(command.args(["report", "saved.jsonl"])).stdout.contains('\x1b')
    };
    assert!(!coloured(&[]));
    assert!(coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_status() {
    let repo = saved(&Vec::from_iter((0..2000).map(|number| finding(number, "al", "suspect", 0.99))));
    for format in ["text", "jsonl", "csv", "html"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = repo.command(SOFTID);
        command.args(["report", "saved.jsonl", "--format", format]).stdout(Stdio::from(writer));
        assert_eq!(Run::of(&mut command).exits(1).stderr.lines().count(), 1, "{format}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_html_report_works_in_a_browser_with_100_000_commits() {
    let ordinary =
        |number| with(finding(number, ["al", "bo"][number % 2], "team", 0.3), "time", 1_600_000_000 + number * 999);
    let mut findings: Vec<_> = (0..100_000).map(ordinary).collect();
    let linked = with(finding(100_001, "cy", "suspect", 0.99), "url", "https://example.org/commit/1");
    findings.extend([hostile(), with(linked, "member", "cy")]);
    let repo = saved(&findings);
    repo.softid(&["report", "saved.jsonl", "--output", "report.html"]).exits(1);
    let driver: PathBuf = repo.path.join("driver.html");
    fs::write(&driver, include_str!("report_driver.html")).unwrap();
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--no-sandbox",
        "--allow-file-access-from-files",
        "--disable-background-networking",
        "--dump-dom",
    ]);
    browser.arg(format!("--user-data-dir={}", repo.beside("profile").display())).arg(driver);
    Run::of(&mut browser).exits(0).says("<output>passed</output>");
}
