//! Runs work that a push could make endless or enormous, and walks away from it at a limit.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

/// Leaves room under 512 MB for what is being allocated at that moment, and for writing the log.
const MOST_MEMORY: u64 = 320 << 20;
const CHECK_EVERY: Duration = Duration::from_millis(5);

/// Why work did not finish.
#[derive(Debug)]
pub enum Stop {
    Deadline,
    Memory,
    Failed(anyhow::Error),
}

/// Runs `work` on a thread and hands what it sends to `receive`. After a limit, the thread is left to die
/// with the process.
pub fn watch<T: Send + 'static>(
    deadline: Instant,
    work: impl FnOnce(&mut dyn FnMut(T)) -> Result<()> + Send + 'static,
    mut receive: impl FnMut(T),
) -> Result<(), Stop> {
    enum Message<T> {
        Part(T),
        End(Result<()>),
    }
    let (sender, messages) = mpsc::channel();
    let run = move || {
        let result = work(&mut |part| drop(sender.send(Message::Part(part))));
        let _ = sender.send(Message::End(result));
    };
    thread::Builder::new().spawn(run).map_err(|error| Stop::Failed(error.into()))?;
    let mut next_check = Instant::now() + CHECK_EVERY;
    loop {
        match messages.recv_timeout(next_check.min(deadline).saturating_duration_since(Instant::now())) {
            Ok(Message::Part(part)) => receive(part),
            Ok(Message::End(result)) => return result.map_err(Stop::Failed),
            Err(RecvTimeoutError::Disconnected) => return Err(Stop::Failed(anyhow!("it crashed; please report this"))),
            Err(RecvTimeoutError::Timeout) => {}
        }
        let now = Instant::now();
        if now >= deadline {
            return Err(Stop::Deadline);
        }
        if now >= next_check {
            next_check = now + CHECK_EVERY;
            if private_memory().is_some_and(|bytes| bytes > MOST_MEMORY) {
                return Err(Stop::Memory);
            }
        }
    }
}

/// Resident bytes that are not mapped files. Only Linux tells; elsewhere the limits on each commit stand alone.
fn private_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<u64>().ok()? << 10)
}
