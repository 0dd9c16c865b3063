//! The work that follows a push: judging what was left, learning, and delivering notices.

use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Result, ensure};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::examine::{Examination, Progress};
use super::incoming::id;
use super::input::Request;
use super::settings::HookSettings;
use super::{arrivals, notify, record};
use crate::git::{Id, IdSet, Repository};
use crate::judge::Knowledge;
use crate::settings::Settings;
use crate::store::lock::{Lock, Task};
use crate::store::log::{Entry, Event, Push};
use crate::store::queue::Queue;
use crate::store::{self, Store};
use crate::train::train;

/// How long a push stays in the backlog if it never lands, or cannot be judged.
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(24);
/// They point into a quarantine that is about to go, or at the hook's working folder.
const HOOK_VARIABLES: [&str; 4] =
    ["GIT_DIR", "GIT_QUARANTINE_PATH", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"];

/// An accepted push that is not yet fully judged.
#[derive(Serialize, Deserialize)]
pub struct Leftover {
    pub(super) push: Push,
    pub(super) request: Request,
    /// The tips from before it.
    pub(super) known: Vec<Id>,
    /// The default branch before it.
    pub(super) base: Option<Id>,
}

/// One round of background work.
#[derive(Clone, Copy)]
pub struct CatchUp<'a> {
    /// The repository.
    pub repo: &'a Repository,
    /// The detector's settings.
    pub settings: &'a Settings,
    /// The hook's settings.
    pub hook: &'a HookSettings,
    /// Whether to leave the work to a process that is already waiting to do it.
    pub may_delegate: bool,
    /// Whether to take the default branch as found, as at installation.
    pub trust_history: bool,
}

/// The pushes that are not yet fully judged.
pub fn backlog(store: &Store) -> Queue<Leftover> {
    Queue::new(store, "backlog")
}

/// `softid hook catch-up`, detached: git waits for whatever keeps a hook's output open.
pub fn command(program: &Path, repo: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["hook", "catch-up", "--repo"]).arg(repo);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    for name in HOOK_VARIABLES {
        command.env_remove(name);
    }
    super::in_own_group(&mut command);
    command
}

impl CatchUp<'_> {
    /// Does all of it, and keeps any error for `softid status`.
    pub fn run(&self) -> Result<()> {
        let Self { hook, may_delegate, .. } = *self;
        let store = Store::new(self.repo.git_dir());
        let deliver = || {
            if notify::outbox(&store).names()?.is_empty() {
                return Ok(());
            }
            let turn = take_turn(&store, Task::Deliver, may_delegate)?;
            turn.map_or(Ok(()), |_lock| notify::deliver(&store, &hook.receivers, hook.notify_timeout))
        };
        // A notice must not wait for training, nor training for a receiver that is down.
        let result = thread::scope(|scope| {
            let mut couriers = vec![scope.spawn(deliver)];
            let learned = self.learn(&store, &mut || couriers.push(scope.spawn(deliver)));
            couriers.into_iter().filter_map(|courier| courier.join().ok()).fold(learned, Result::and)
        });
        result.inspect_err(|error| store.record_error(error))
    }

    fn learn(&self, store: &Store, on_judged: &mut dyn FnMut()) -> Result<()> {
        let Some(_lock) = take_turn(store, Task::Train, self.may_delegate)? else { return Ok(()) };
        // Read before the backlog: whatever this tip holds is then either judged already or listed there.
        let tip = self.repo.default_branch(self.settings.branch.as_deref()).ok();
        let mut result = Ok(());
        for name in backlog(store).names()? {
            if let Err(error) = self.finish(store, &name) {
                result = Err(error.context("cannot judge the rest of an earlier push"));
            }
            on_judged();
        }
        let Some(tip) = tip else { return result };
        if self.trust_history {
            arrivals::take_as_found(store, tip)?;
        } else {
            self.refuse_to_forget(tip)?;
        }
        arrivals::note(self.repo, tip)?;
        self.train(tip).and(result)
    }

    fn train(&self, tip: Id) -> Result<Knowledge> {
        let decisions = arrivals::decisions_for_training(self.repo, tip)?;
        Ok(train(self.repo.objects(), self.settings, &decisions, tip, &|_, _| {})?.0)
    }

    /// Rolling the branch back to its first commits would otherwise leave a model too young to refuse anything.
    fn refuse_to_forget(&self, tip: Id) -> Result<()> {
        let Some(model) = Knowledge::load(self.settings).ok().filter(|model| !model.is_young()) else { return Ok(()) };
        let objects = self.repo.objects();
        let history = objects.history(&[tip], |id| model.records.contains(id))?;
        if model.state.tip.is_none_or(|old| history.boundary.contains(&old)) {
            return Ok(());
        }
        let kept = objects.history(&Vec::from_iter(history.boundary), |_| false)?.commits.len();
        ensure!(
            2 * kept >= model.records.len(),
            "the default branch lost most of its history, so the old model is kept; if that was meant, run \
             `softid hook catch-up --trust-history`"
        );
        Ok(())
    }

    /// Judges the rest of one push, and records it. A failure is reported once, and retried for a day.
    fn finish(&self, store: &Store, name: &str) -> Result<()> {
        let leftover = backlog(store).get(name)?;
        let Leftover { push, request, .. } = &leftover;
        let is_stale = store::now().duration_since(push.arrived) > GIVE_UP_AFTER;
        let is_stored = self.repo.objects().outside_quarantine();
        if !request.updates.iter().filter_map(|update| id(&update.new)).all(is_stored) {
            // Still in quarantine, or refused by another hook.
            return if is_stale { backlog(store).remove(name) } else { Ok(()) };
        }

        let earlier = store.log().containing(&format!(r#""push":"{name}""#))?.records;
        let mut events = Vec::new();
        let judged = self.judge(&leftover, &earlier, &mut events);
        let failure = judged.as_ref().err().map(|error| format!("softid failed: {error:#}"));
        events.extend(failure.map(|reason| Event::Unfinished { commits: None, reason }));
        let is_recorded = |event: &Event| earlier.iter().any(|entry| entry.event == *event);
        events.retain(|event| matches!(event, Event::Commit { .. }) || !is_recorded(event));
        let entries = record::entries(push, events, self.settings.fail_on);
        // The notice goes first: after a kill between the two, the log would say that nothing is left to tell.
        record::post(store, self.hook, request, &format!("{name}-after-{}", earlier.len()), &entries)?;
        record::log(store, &entries)?;
        if judged.is_ok() || is_stale {
            backlog(store).remove(name)?;
        }
        judged
    }

    fn judge(&self, leftover: &Leftover, earlier: &[Entry], events: &mut Vec<Event>) -> Result<()> {
        let (Self { repo, settings, .. }, Leftover { request, known, base, .. }) = (*self, leftover);
        let done: IdSet = earlier.iter().filter_map(|entry| entry.finding()?.commit.parse().ok()).collect();
        let model = || match (Knowledge::load(settings), *base) {
            (Ok(model), _) if !model.is_young() => Ok(model),
            // Only what came before the push may judge it.
            (_, Some(base)) => self.train(base),
            // With no such tip, each commit keeps the verdict that it gets just before it is learned.
            (_, None) => self.train(repo.default_branch(settings.branch.as_deref())?),
        };
        let is_done = &|id| done.contains(&id);
        let examination = Examination { repo, settings, request, known: Some(known), is_done, deadline: None };
        examination.run(model, &mut |progress| {
            if let Progress::Found(found) = progress {
                events.extend(found);
            }
        })
    }
}

fn take_turn(store: &Store, task: Task, may_delegate: bool) -> Result<Option<Lock>> {
    if may_delegate { store.queue_for(task) } else { store.lock(task).map(Some) }
}
