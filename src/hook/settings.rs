//! The settings that only the hooks use.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::notify::Receiver;
use crate::git::Config;
use crate::settings::Keys;

/// GitHub Enterprise Server gives all hooks five seconds together.
const DEADLINE: Seconds = Seconds(Duration::from_secs(4));
const NOTIFY_TIMEOUT: Seconds = Seconds(Duration::from_secs(10));

/// What the hook does with a push that is flagged, or that it could not judge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// Accept it.
    #[default]
    Report,
    /// Refuse it.
    Block,
}

/// A time limit.
#[derive(Clone, Copy, Debug)]
pub struct Seconds(pub Duration);

/// The hooks' settings. Flags override them by assigning to the fields.
#[derive(Clone, Debug)]
pub struct HookSettings {
    /// `softid.mode`, which `install` sets and `uninstall` removes.
    pub mode: Option<Mode>,
    /// `softid.deadline`
    pub deadline: Duration,
    /// `softid.webhook` and `softid.notifyCommand`
    pub receivers: Vec<Receiver>,
    /// `softid.notifyTimeout`
    pub notify_timeout: Duration,
    /// `softid.maintainer`
    pub maintainers: Vec<String>,
    /// `softid.emergency`
    pub emergency: Vec<String>,
    /// What is wrong with a setting. It fails the check, but must not stop the failure from being logged,
    /// reported, or overridden in an emergency.
    pub fault: Option<String>,
}

impl HookSettings {
    /// Reads the `softid.*` keys.
    pub fn read(config: &Config) -> Self {
        let keys = Keys(config);
        let mut fault = None;
        let mut note = |error: anyhow::Error| fault = Some(format!("{error:#}"));
        let mut seconds = |key, default| keys.parsed(key).map_err(&mut note).ok().flatten().unwrap_or(default);
        let (Seconds(deadline), Seconds(notify_timeout)) =
            (seconds("deadline", DEADLINE), seconds("notifyTimeout", NOTIFY_TIMEOUT));
        // A misspelt mode must not switch blocking off.
        let mode = keys.choice("mode").map_err(&mut note).unwrap_or(Some(Mode::Block));
        let text = |key| keys.last(key).filter(|value| !value.is_empty()).map(str::to_owned);
        let receivers = [text("webhook").map(Receiver::Webhook), text("notifyCommand").map(Receiver::Command)];
        Self {
            mode,
            deadline,
            receivers: receivers.into_iter().flatten().collect(),
            notify_timeout,
            maintainers: keys.all("maintainer").map(str::to_owned).collect(),
            emergency: keys.all("emergency").map(str::to_owned).collect(),
            fault,
        }
    }

    /// Whether the hook refuses.
    pub fn blocks(&self) -> bool {
        self.mode == Some(Mode::Block)
    }
}

impl Mode {
    /// Its value in git config.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Report => "report",
            Self::Block => "block",
        }
    }
}

impl FromStr for Seconds {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let seconds = text.trim().trim_end_matches('s').trim().parse().unwrap_or(f64::NAN);
        ensure!((0.001..=3600.0).contains(&seconds), "give a number of seconds from 0.001 to 3600");
        Ok(Self(Duration::from_secs_f64(seconds)))
    }
}
