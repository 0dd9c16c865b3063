//! Delivers notices to the maintainers, from an outbox that keeps them until they get through.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ureq::tls::TlsConfig;

use super::notice::Notice;
use crate::report::json::write_line;
use crate::store::Store;
use crate::store::queue::Queue;

/// The pause before each attempt to send a notice.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(250), Duration::from_secs(1)];
/// One refused notice must not hold up the rest, but after this many the receiver is taken to be down.
const FAILURES_PER_ROUND: usize = 2;

/// Where notices go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Receiver {
    /// A URL to post JSON to. It is a secret, so no message holds it.
    Webhook(String),
    /// A shell command that reads JSON on its standard input.
    Command(String),
}

/// The notices that have not been delivered yet, one copy for each receiver.
pub fn outbox(store: &Store) -> Queue<Notice> {
    Queue::new(store, "outbox")
}

/// Puts a notice in the outbox, under a name that sorts by time.
pub fn post(store: &Store, receivers: &[Receiver], name: &str, notice: &Notice) -> Result<()> {
    receivers.iter().try_for_each(|receiver| outbox(store).put(&format!("{name}.{}", receiver.kind()), notice))
}

/// Sends what is in the outbox, giving each attempt `limit`. What fails stays for the next round.
pub fn deliver(store: &Store, receivers: &[Receiver], limit: Duration) -> Result<()> {
    let outbox = outbox(store);
    let mut errors = Vec::new();
    for receiver in receivers {
        let failures = outbox.names()?.into_iter().filter(|name| name.ends_with(receiver.kind())).filter_map(|name| {
            let sent = outbox.get(&name).and_then(|notice| receiver.send_patiently(&notice, limit));
            sent.and_then(|()| outbox.remove(&name)).err()
        });
        errors.extend(failures.take(FAILURES_PER_ROUND));
    }
    errors.pop().map_or(Ok(()), |error| Err(error.context("a notice was not delivered, and is kept to send later")))
}

impl Receiver {
    /// What it is, without its secrets.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Webhook(_) => "webhook",
            Self::Command(_) => "command",
        }
    }

    /// Tries once, for at most `limit`.
    pub fn send(&self, notice: &Notice, limit: Duration) -> Result<()> {
        let mut body = Vec::new();
        write_line(&mut body, notice)?;
        match self {
            Self::Webhook(url) => call(url, &body, limit).context("softid.webhook failed"),
            Self::Command(line) => run(line, body, limit).context("softid.notifyCommand failed"),
        }
    }

    fn send_patiently(&self, notice: &Notice, limit: Duration) -> Result<()> {
        let mut result = Ok(());
        for pause in PAUSES {
            thread::sleep(pause);
            result = self.send(notice, limit);
            if result.is_ok() {
                break;
            }
        }
        result
    }
}

fn call(url: &str, body: &[u8], limit: Duration) -> Result<()> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let agent = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build())
        .timeout_global(Some(limit))
        // Following a redirect would turn the POST into a GET, and count a lost notice as sent.
        .max_redirects(0)
        .build()
        .new_agent();
    let response = agent.post(url).content_type("application/json").send(body).map_err(|error| match error {
        ureq::Error::BadUri(_) => anyhow!("it is not a valid URL"),
        other => other.into(),
    })?;
    ensure!(response.status().is_success(), "it answered {}", response.status());
    Ok(())
}

fn run(line: &str, body: Vec<u8>, limit: Duration) -> Result<()> {
    let mut command = Command::new(if cfg!(unix) { "/bin/sh" } else { "sh" });
    command.args(["-c", line]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = super::in_own_group(&mut command).spawn()?;
    let input = child.stdin.take();
    // On a thread, because a command that reads nothing would block the write.
    thread::spawn(move || input.map(|mut input| input.write_all(&body)));
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "it ended with {status}");
            return Ok(());
        }
        thread::sleep(Duration::from_millis(5));
    }
    kill_group(&mut child)?;
    child.wait()?;
    bail!("it was stopped after {limit:?}")
}

#[cfg(unix)]
fn kill_group(child: &mut Child) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process_group};
    Ok(kill_process_group(Pid::from_child(child), Signal::KILL)?)
}

#[cfg(not(unix))]
fn kill_group(child: &mut Child) -> io::Result<()> {
    child.kill()
}
