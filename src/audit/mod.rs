//! Judges whole histories, each commit by what came before it, and writes nothing to them.

pub mod baseline;
mod filter;
mod parts;
mod plan;
mod replay;
pub mod targets;

use std::sync::Arc;

use anyhow::{Context, Result};
pub use filter::{Filter, Filters};
pub use parts::Parts;
use rayon::prelude::*;
pub use targets::{Shard, Target};
use xxhash_rust::xxh3::xxh3_128;

use crate::finding::{FailOn, Finding};
use crate::git::{Repository, parse_mailmap};
use crate::judge::{Decisions, Knowledge, MODEL_VERSION};
use crate::report::links;
use crate::settings::Settings;
use crate::store::Store;
use crate::team::fleet::{Fleet, Member};
use crate::train::require_whole_history;
use plan::{Plan, Tips};
use replay::Replay;

/// Which history is judged, and which is learned.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// Audit only the history of this revision [default: every ref]
    #[arg(long)]
    pub rev: Option<String>,
    /// Learn only up to this revision, and judge everything that it does not reach
    #[arg(long, value_name = "REV")]
    pub known_good: Option<String>,
}

/// What is the same for every repository of an audit.
pub struct Audit<'a> {
    pub options: Options,
    pub filter: Filter,
    /// Reads a repository's settings, with any flags applied.
    pub settings: &'a (dyn Fn(&Repository) -> Result<Settings> + Sync),
    /// Present when there are several repositories.
    pub fleet: Option<Arc<Fleet>>,
    pub parts: Option<&'a Parts>,
}

/// The result for one repository.
#[derive(Default)]
pub struct Audited {
    pub findings: Vec<Finding>,
    /// What was looked at, in a sentence.
    pub scope: String,
    /// The repository's own setting, if it has commits and could be read.
    pub fail_on: Option<FailOn>,
    /// Whether the findings were kept from an earlier run.
    pub was_kept: bool,
    /// Why they could not be kept for a later one.
    pub not_kept: Option<anyhow::Error>,
}

impl Audit<'_> {
    /// The first pass over a fleet, and why it passed over any repository.
    pub fn gather_habits(&self, targets: &[Target]) -> (Fleet, Vec<anyhow::Error>) {
        let read = |target: &Target| self.members(target).with_context(|| target.name.clone());
        let (mut members, mut errors) = (Vec::new(), Vec::new());
        for result in targets.par_iter().map(read).collect::<Vec<_>>() {
            result.map_or_else(|error| errors.push(error), |found| members.extend(found));
        }
        (Fleet::new(members), errors)
    }

    /// Audits one repository. In a fleet, one that cannot be read is a finding and not an error.
    pub fn run(&self, target: &Target, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Audited> {
        match self.judge(target, progress) {
            Err(error) if self.fleet.is_some() => Ok(Audited {
                findings: vec![Finding::unread_repository(target.name.clone(), format!("{error:#}"))],
                scope: format!("{}: could not be read: {error:#}", target.name),
                ..Audited::default()
            }),
            result => result,
        }
    }

    fn members(&self, target: &Target) -> Result<Vec<Member>> {
        let repo = target.open()?;
        let settings = (self.settings)(&repo)?;
        let tip = Tips::read(&repo, &settings, &self.options)?.trusted.target;
        let commits = repo.objects().whole_history(tip)?;
        let mailmap = repo.objects().with_reader(|reader| reader.top_file(&reader.commit(tip)?, ".mailmap"));
        let mut team = Knowledge::new(&settings).team;
        team.learn_mailmap(&parse_mailmap(&mailmap.ok().flatten().unwrap_or_default()), true);
        Ok(Member::all_of(team, &commits))
    }

    fn judge(&self, target: &Target, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Audited> {
        let repo = target.open()?;
        if self.fleet.is_some() && repo.refs()?.is_empty() && repo.resolve("HEAD").is_err() {
            return Ok(Audited { scope: format!("{}: has no refs.", target.name), ..Audited::default() });
        }
        require_whole_history(repo.objects())?;
        let settings = (self.settings)(&repo)?;
        let decisions = Store::new(repo.git_dir()).decisions()?;
        let tips = Tips::read(&repo, &settings, &self.options)?;
        let scope = format!("{}: {}", target.name, tips.describe(&self.options));
        let mut audited = Audited { scope, fail_on: Some(settings.fail_on), ..Audited::default() };

        let inputs = self.inputs(&tips, &settings, &decisions);
        if let Some(findings) = self.parts.and_then(|parts| parts.get(target, inputs)) {
            (audited.findings, audited.was_kept) = (findings, true);
        } else {
            let is_frozen = self.options.known_good.is_some();
            let mut knowledge = Knowledge::new(&settings);
            knowledge.team.fleet.clone_from(&self.fleet);
            let replay = Replay { objects: repo.objects(), settings: &settings, decisions: &decisions, progress };
            audited.findings = replay.run(knowledge, Plan::new(&repo, &tips, is_frozen)?, &self.filter, !is_frozen)?;
            // What could not be read is tried again next time.
            if let Some(parts) = self.parts.filter(|_| !audited.findings.iter().any(Finding::is_failure)) {
                audited.not_kept = parts.put(target, inputs, &audited.findings).err();
            }
        }
        links::add(&repo, &mut audited.findings);
        audited.findings.par_iter_mut().for_each(|finding| self.label(finding, target));
        Ok(audited)
    }

    /// A digest of everything that a repository's findings depend on.
    fn inputs(&self, tips: &Tips, settings: &Settings, decisions: &Decisions) -> u128 {
        let build = (env!("CARGO_PKG_VERSION"), MODEL_VERSION);
        let run = (build, &self.options, &self.filter.given, self.fleet.as_deref().map(Fleet::digest));
        xxh3_128(format!("{:?}", (run, tips, settings, &decisions.approved, &decisions.rejected)).as_bytes())
    }

    /// Names the repository, and gives a member one name throughout the fleet so that their episodes join.
    fn label(&self, finding: &mut Finding, target: &Target) {
        finding.repo = Some(target.name.clone());
        if let Some((fleet, member)) = self.fleet.as_ref().zip(finding.member.as_mut())
            && let Some(name) = fleet.name_of(&finding.author.name, &finding.author.email)
        {
            name.clone_into(member);
        }
    }
}
