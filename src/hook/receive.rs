//! The pre-receive and pre-push hooks: judge, decide, and record before answering.

use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;

use super::catch_up::{Leftover, backlog};
use super::examine::{Examination, Progress};
use super::incoming::known_tips;
use super::input::Request;
use super::record;
use super::review::{self, Review};
use super::settings::HookSettings;
use super::watchdog::{Stop, watch};
use crate::finding::FailOn;
use crate::git::Repository;
use crate::judge::Knowledge;
use crate::settings::Settings;
use crate::store::log::{Entry, Event, Outcome, Push};
use crate::store::{self, Store};

/// Shares of the deadline: judging winds down at the first, and is abandoned at the second to leave time to record.
const WIND_DOWN: f64 = 0.8;
const ABANDON: f64 = 0.88;
const MODEL_POLL: Duration = Duration::from_millis(20);

/// One run of a hook.
pub struct Reception<'a> {
    /// The repository, with the push's quarantine.
    pub repo: Repository,
    /// The detector's settings, or what is wrong with them.
    pub settings: Result<Settings>,
    /// The hook's settings.
    pub hook: &'a HookSettings,
    /// The push.
    pub request: &'a Request,
    /// When the hook started.
    pub start: Instant,
    /// The command that builds a missing model. `None` on a host where nothing may be written.
    pub trainer: Option<Command>,
}

/// How a hook answered, and why.
pub struct Answer {
    /// Whether the push may go ahead.
    pub outcome: Outcome,
    /// What was found.
    pub entries: Vec<Entry>,
    /// How many commits have no finding.
    pub unjudged: usize,
    /// Whether the repository is too young for a model.
    pub is_young: bool,
    /// Whether softid could not look at all of the push.
    pub is_incomplete: bool,
    /// Whether the commits left will be judged after the push.
    pub is_deferred: bool,
    /// What a maintainer's push options did.
    pub review: Result<Review>,
    /// What went wrong in recording or notifying.
    pub errors: Vec<anyhow::Error>,
}

#[derive(Default)]
struct Gathered {
    events: Vec<Event>,
    counted: Option<usize>,
    is_young: bool,
}

impl Reception<'_> {
    /// Never fails: a failure is part of the answer.
    pub fn answer(self) -> Answer {
        let Self { hook, request, start, .. } = self;
        let (git_dir, is_writable) = (self.repo.git_dir().to_owned(), self.trainer.is_some());
        let store = Store::new(&git_dir);
        let fail_on = self.settings.as_ref().map_or(FailOn::default(), |settings| settings.fail_on);
        let mut push = Push {
            id: format!("{}-{}", Timestamp::now().as_microsecond(), std::process::id()),
            arrived: store::now(),
            pusher: request.pusher.clone(),
            outcome: Outcome::Accepted,
        };
        let review = review::by_push(&store, hook, request, is_writable);

        let (Gathered { mut events, counted, is_young }, ended) = self.examine();
        let judged = events.iter().filter(|event| matches!(event, Event::Commit { .. })).count();
        let left = counted.map(|count| count - judged);
        let stop = ended.err().or((left != Some(0)).then_some(Stop::Deadline));
        // With no model to judge by, the commits that were not reached lose nothing.
        let stop = stop.filter(|stop| !is_young || matches!(stop, Stop::Failed(_)));
        let is_flagged = |event: &Event| matches!(event, Event::Commit { .. }) && record::is_flagged(event, fail_on);
        let is_objectionable = (stop.is_some() && !is_young) || review.is_err() || events.iter().any(is_flagged);
        let is_emergency = request.option("emergency").is_some_and(|reason| {
            let granted = request.pusher.as_ref().is_some_and(|pusher| hook.emergency.contains(pusher));
            events.push(Event::Emergency { reason: reason.to_owned(), granted });
            granted
        });
        let may_refuse = hook.blocks() && !is_emergency;
        if may_refuse && is_objectionable {
            push.outcome = Outcome::Refused;
        }

        let mut errors = Vec::new();
        let mut is_deferred = false;
        if stop.is_some() && !is_young && is_writable && push.outcome == Outcome::Accepted {
            is_deferred = defer(&git_dir, &push, request).map_err(|error| errors.push(error)).is_ok();
        }
        let mut entries = record::entries(&push, events, fail_on);
        if let Some(stop) = &stop {
            let event = Event::Unfinished { commits: left, reason: explain(stop, hook.deadline) };
            // Running out of time is routine, so long as the rest is judged afterwards.
            let flagged = !(is_deferred && matches!(stop, Stop::Deadline));
            entries.push(Entry { push: push.clone(), flagged, event });
        }
        if is_writable && let Err(error) = record::log(&store, &entries) {
            errors.push(error);
            if may_refuse {
                push.outcome = Outcome::Refused;
                entries.iter_mut().for_each(|entry| entry.push.outcome = Outcome::Refused);
            }
        }
        let is_posted = is_writable && record::post(&store, hook, request, &push.id, &entries).is_ok();
        if !is_posted {
            errors.extend(record::send_now(&store, hook, request, &entries, start + hook.deadline).err());
        }

        let failure = if let Some(Stop::Failed(error)) = &stop { Some(error) } else { errors.last() };
        failure.filter(|_| is_writable).into_iter().for_each(|error| store.record_error(error));
        let is_unread = entries.iter().filter_map(Entry::finding).any(|finding| finding.is_failure());
        let is_incomplete = stop.is_some() || is_unread || !errors.is_empty();
        let unjudged = left.unwrap_or(0);
        Answer { outcome: push.outcome, entries, unjudged, is_young, is_incomplete, is_deferred, review, errors }
    }

    fn examine(self) -> (Gathered, Result<(), Stop>) {
        let Self { repo, settings, hook, request, start, trainer } = self;
        // With no outbox, the notice must be sent within the deadline too.
        let share = if trainer.is_none() && !hook.receivers.is_empty() { 0.5 } else { 1.0 };
        let at = |part: f64| start + hook.deadline.mul_f64(share * part);
        let (request, fault, deadline) = (request.clone(), hook.fault.clone(), Some(at(WIND_DOWN)));
        let interrupt = repo.objects().interrupter();
        let work = move |tell: &mut dyn FnMut(Progress)| {
            let settings = &fault.map_or(settings, |fault| Err(anyhow!(fault)))?;
            let (repo, request) = (&repo, &request);
            let examination = Examination { repo, settings, request, known: None, is_done: &|_| false, deadline };
            let ready = ready_model(repo, settings, request);
            // Told before the walk, which an import of a long history may not finish in time.
            if ready.as_ref().is_ok_and(Knowledge::is_young) {
                tell(Progress::Young);
            }
            let model = || match (ready, trainer) {
                (Err(_), Some(trainer)) => await_model(repo, settings, request, trainer),
                (ready, _) => ready,
            };
            examination.run(model, tell)
        };
        let mut gathered = Gathered::default();
        let ended = watch(at(ABANDON), work, |progress| match progress {
            Progress::Counted(count) => gathered.counted = Some(count),
            Progress::Young => gathered.is_young = true,
            Progress::Found(events) => gathered.events.extend(events),
        });
        interrupt();
        (gathered, ended)
    }
}

/// The model, if there is one that can be used now.
fn ready_model(repo: &Repository, settings: &Settings, request: &Request) -> Result<Knowledge> {
    let branch = settings.branch.as_deref();
    let tip = || repo.default_branch(branch);
    match Knowledge::load(settings) {
        // A young model waves everything through, so it counts only while the history is as young.
        Ok(model) if model.is_young() && tip().is_ok_and(|tip| model.state.tip != Some(tip)) => {
            bail!("the model is too young for this history; run `softid train`")
        }
        Ok(model) => Ok(model),
        Err(error) => {
            let Err(no_branch) = tip() else { return Err(error) };
            let name = repo.default_branch_name(branch).unwrap_or_default();
            let creates_it = request.updates.iter().any(|update| update.name == name) && repo.target(&name).is_none();
            let is_first_push = creates_it || known_tips(repo, request)?.is_empty();
            if is_first_push { Ok(Knowledge::new(settings)) } else { Err(no_branch) }
        }
    }
}

/// Waits for `trainer` to build a model that is missing or damaged.
fn await_model(repo: &Repository, settings: &Settings, request: &Request, mut trainer: Command) -> Result<Knowledge> {
    repo.default_branch(settings.branch.as_deref())?;
    let mut trainer = trainer.spawn().context("cannot start the trainer")?;
    loop {
        let has_ended = trainer.try_wait()?.is_some();
        match ready_model(repo, settings, request) {
            Err(_) if !has_ended => thread::sleep(MODEL_POLL),
            model => return model.context("training gave no usable model"),
        }
    }
}

/// Leaves the rest of a push for the background.
fn defer(git_dir: &Path, push: &Push, request: &Request) -> Result<()> {
    let repo = Repository::open(git_dir)?;
    let base = Settings::read(&repo).and_then(|settings| repo.default_branch(settings.branch.as_deref())).ok();
    let leftover = Leftover { push: push.clone(), request: request.clone(), known: known_tips(&repo, request)?, base };
    backlog(&Store::new(git_dir)).put(&push.id, &leftover)
}

fn explain(stop: &Stop, deadline: Duration) -> String {
    match stop {
        Stop::Deadline => format!("the deadline of {} s passed", deadline.as_secs_f64()),
        Stop::Memory => "it would take too much memory".to_owned(),
        Stop::Failed(error) => format!("softid failed: {error:#}"),
    }
}
