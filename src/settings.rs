//! Settings, resolved once from git config. Flags override them by assigning to the fields.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;

use crate::{
    finding::FailOn,
    git::{Config, Repository},
};

/// Every key under `softid.`, the hooks' included. `docs/settings.md` describes them.
const KEYS: &[&str] = &[
    "branch",
    "deadline",
    "detector",
    "emergency",
    "enabledPushOptions",
    "failOn",
    "falseAlarms",
    "former",
    "host",
    "maintainer",
    "member",
    "mode",
    "model",
    "notifyCommand",
    "notifyTimeout",
    "webhook",
];

/// Which detector gives the verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Detector {
    /// All the evidence: did the member named write this?
    #[default]
    Fused,
    /// The published team model alone: does anyone on the team write like this?
    Softid,
}

/// The share of genuine commits that may be `suspect`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FalseAlarms(f64);

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `softid.branch`: the branch whose history is trusted.
    pub branch: Option<String>,
    /// `softid.model`: the model file.
    pub model: PathBuf,
    /// `softid.detector`
    pub detector: Detector,
    /// `softid.failOn`
    pub fail_on: FailOn,
    /// `softid.falseAlarms`
    pub false_alarms: FalseAlarms,
    /// `softid.member`: people who are members whatever their history.
    pub roster: Vec<String>,
    /// `softid.former`: people who are members no longer.
    pub former: Vec<String>,
}

impl Settings {
    pub fn read(repo: &Repository) -> Result<Self> {
        let config = repo.config()?;
        let keys = Keys(&config);
        Ok(Self {
            branch: keys.last("branch").map(str::to_owned),
            model: keys.last("model").map_or_else(|| repo.state_dir().join("model"), |path| repo.git_dir().join(path)),
            detector: keys.choice("detector")?.unwrap_or_default(),
            fail_on: keys.choice("failOn")?.unwrap_or_default(),
            false_alarms: keys.parsed("falseAlarms")?.unwrap_or_default(),
            roster: keys.all("member").map(str::to_owned).collect(),
            former: keys.all("former").map(str::to_owned).collect(),
        })
    }
}

/// The `softid.*` keys of a git config.
pub struct Keys<'a>(pub &'a Config);

impl<'a> Keys<'a> {
    pub fn all(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        debug_assert!(KEYS.contains(&key), "add {key} to settings::KEYS");
        let key = format!("softid.{}", key.to_lowercase());
        self.0.iter().filter(move |(name, _)| *name == key).map(|(_, value)| value.as_str())
    }

    /// A sentence on each key that softid does not know. Values are left out, as they may be secret.
    pub fn mistyped(&self) -> BTreeSet<String> {
        let names = self.0.iter().filter_map(|(name, _)| name.strip_prefix("softid."));
        let unknown = names.filter(|name| !KEYS.iter().any(|key| key.eq_ignore_ascii_case(name)));
        unknown
            .map(|name| {
                format!("softid.{name} is not a setting, and is ignored; the nearest is softid.{}", nearest_key(name))
            })
            .collect()
    }

    pub fn last(&self, key: &str) -> Option<&'a str> {
        self.all(key).last()
    }

    pub fn parsed<T: std::str::FromStr<Err: Into<anyhow::Error>>>(&self, key: &str) -> Result<Option<T>> {
        let parse =
            |value: &str| value.parse().map_err(Into::into).with_context(|| format!("softid.{key} is `{value}`"));
        self.last(key).map(parse).transpose()
    }

    pub fn choice<T: ValueEnum>(&self, key: &str) -> Result<Option<T>> {
        let parse = |value: &str| {
            T::from_str(value, true).map_err(|_| {
                let choices = T::value_variants().iter().filter_map(T::to_possible_value);
                let choices: Vec<_> = choices.map(|choice| choice.get_name().to_owned()).collect();
                anyhow!("softid.{key} is `{value}`; set it to one of: {}", choices.join(", "))
            })
        };
        self.last(key).map(parse).transpose()
    }
}

fn nearest_key(name: &str) -> &'static str {
    // `install --block` suggests a key that is spelled nothing like the real one.
    if name == "block" {
        return "mode";
    }
    let likeness = |key: &str| strsim::jaro_winkler(name, &key.to_lowercase());
    KEYS.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

impl FalseAlarms {
    pub fn share(self) -> f64 {
        self.0
    }
}

impl Default for FalseAlarms {
    fn default() -> Self {
        Self(0.01)
    }
}

impl std::str::FromStr for FalseAlarms {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse::<f64>().map(|percent| percent / 100.0),
            None => text.parse(),
        };
        let share = share.unwrap_or(f64::NAN);
        ensure!((0.0001..=0.2).contains(&share), "give a share from 0.01% to 20%, such as `0.5%` or `0.005`");
        Ok(Self(share))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_key_is_matched_with_the_one_meant() {
        let typos = [("fail-on", "failOn"), ("members", "member"), ("webhookurl", "webhook"), ("block", "mode")];
        for (typed, meant) in typos {
            assert_eq!(nearest_key(typed), meant);
        }
    }

    #[test]
    fn the_docs_describe_every_key() {
        for key in KEYS {
            assert!(include_str!("../docs/settings.md").contains(&format!("| `softid.{key}` |")), "{key}");
        }
    }
}
