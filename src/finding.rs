//! The one result type: what softid concluded about a commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The id that git gives to no commit.
const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

/// What softid concluded about a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Probably not written by the member it names, or it holds a wholly foreign passage.
    Suspect,
    /// It names nobody on the team.
    Outsider,
    /// It could not be judged; see [`Finding::cause`].
    Unsure,
    /// It names a team member, and fits.
    Team,
    /// There is nothing to judge, or a person approved it.
    Skipped,
}

/// Why a commit is [`Verdict::Unsure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// Too little history to learn from. The only cause that is not a failure.
    Young,
    /// An object is missing or corrupt, or the change is past a size limit.
    Unreadable,
    /// The deadline passed first.
    Deadline,
}

/// The verdict on one commit, with its evidence. One line of JSON Lines output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The full commit id.
    pub commit: String,
    /// Whom the commit names.
    pub author: Author,
    /// The first line of the message.
    pub subject: String,
    /// The conclusion.
    pub verdict: Verdict,
    /// Between 0 and 1, higher is more suspicious; `None` when nothing was judged.
    pub score: Option<f64>,
    /// The parts of the score, each higher when more suspicious.
    pub signals: BTreeMap<String, f64>,
    /// What moved the score, in plain words, strongest first.
    pub reasons: Vec<String>,
    /// The passages to read, most suspicious first.
    pub hunks: Vec<Hunk>,
    /// The author date that the commit claims, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<i64>,
    /// The committer date that it claims.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub committed: Option<i64>,
    /// The usual name of the member that the commit claims.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// Why it is `unsure`. A `suspect` has one too if part of it could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The repository that holds the commit, in audits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    /// A ref that reaches the commit, in audits, when the default branch does not.
    #[serde(default, rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The commit's page on its forge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// What a person needs to check the finding without the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Box<Detail>>,
}

/// A name and address, as a commit gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    /// The name; untrusted.
    pub name: String,
    /// The address; untrusted.
    pub email: String,
}

/// A run of added lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    /// The file, with bytes that are not UTF-8 escaped.
    pub path: String,
    /// The first line in the new file, from 1.
    pub line: u32,
    /// How many lines; 0 for a change with no text, such as a binary file.
    pub lines: u32,
    /// Between 0 and 1, higher is more foreign.
    pub score: f64,
    /// Whether the file runs by itself or decides what ships: CI, build and install scripts,
    /// dependency lists.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sensitive: bool,
}

/// The diff and habits behind a finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    /// The changed lines, or the most foreign of them in a large commit.
    pub diff: Vec<Excerpt>,
    /// How many changed lines `diff` leaves out.
    pub omitted_lines: u64,
    /// The commit's habits beside the author's usual ones.
    pub habits: Vec<Habit>,
    /// Whose writing it resembles, most alike first.
    pub resembles: Vec<Resemblance>,
}

/// One block of a diff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    /// The file.
    pub path: String,
    /// The number of the first added line in the new file.
    pub line: u32,
    /// Removed lines, then added ones. Empty for a change with no text.
    pub lines: Vec<DiffLine>,
    /// What happened to a file with no text to show, such as "binary file added".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// One line of a diff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffLine {
    /// What the commit did with it.
    pub mark: Mark,
    /// The line; untrusted.
    pub text: String,
}

/// What a commit did with a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// Removed it.
    Removed,
    /// Added it.
    Added,
    /// Added it, and it looks foreign to the repository.
    Foreign,
}

/// One habit of a commit, such as its time zone, beside the author's usual values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Habit {
    /// Which habit.
    pub name: String,
    /// This commit's value; one of the labels in `usual`, unless it is new.
    pub value: String,
    /// Each value with its share of the author's commits, in the order to draw them.
    pub usual: Vec<(String, f64)>,
    /// Whether this commit's value is rare for the author.
    pub unusual: bool,
}

/// How much a commit reads like one person's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resemblance {
    /// A member's name, or a phrase for people outside the team.
    pub name: String,
    /// Between 0 and 1.
    pub share: f64,
}

/// Which verdicts count as flagged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    /// Suspects and outsiders.
    #[default]
    Outsider,
    /// Suspects only, for a project that welcomes strangers.
    Suspect,
}

impl Verdict {
    /// Every verdict, in the order that reports list them.
    pub const ALL: [Self; 5] = [Self::Suspect, Self::Outsider, Self::Unsure, Self::Team, Self::Skipped];

    /// The word used in every output format.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Suspect => "suspect",
            Self::Outsider => "outsider",
            Self::Unsure => "unsure",
            Self::Team => "team",
            Self::Skipped => "skipped",
        }
    }
}

impl Finding {
    /// A finding with no score and no evidence yet.
    pub fn new(commit: String, author: Author, subject: String, verdict: Verdict) -> Self {
        Self {
            commit,
            author,
            subject,
            verdict,
            score: None,
            signals: BTreeMap::new(),
            reasons: Vec::new(),
            hunks: Vec::new(),
            time: None,
            committed: None,
            member: None,
            cause: None,
            repo: None,
            reference: None,
            url: None,
            detail: None,
        }
    }

    /// Stands for a repository that an audit could not read, so that no report of that audit reads as clean.
    pub fn unread_repository(repo: String, reason: String) -> Self {
        let blank = Self::new(NO_COMMIT.to_owned(), Author::default(), String::new(), Verdict::Unsure);
        Self { repo: Some(repo), reasons: vec![reason], cause: Some(Cause::Unreadable), ..blank }
    }

    /// Whether it is an [`unread_repository`](Self::unread_repository) and not a commit.
    pub fn is_whole_repository(&self) -> bool {
        self.commit == NO_COMMIT
    }

    /// The later of its two dates: an intruder who amends a commit leaves its old author date.
    pub fn date(&self) -> Option<i64> {
        self.time.max(self.committed)
    }

    /// Whether it makes a run exit with status 1.
    pub fn is_flagged(&self, fail_on: FailOn) -> bool {
        self.verdict == Verdict::Suspect || (self.verdict == Verdict::Outsider && fail_on == FailOn::Outsider)
    }

    /// Whether softid could not look, which makes a run exit with status 2.
    pub fn is_failure(&self) -> bool {
        (self.verdict == Verdict::Unsure || self.cause.is_some()) && self.cause != Some(Cause::Young)
    }
}
