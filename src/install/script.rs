//! The scripts of `hooks/`, filled in for one server.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::layout::Hook;
use crate::hook::settings::Mode;

/// Starts the second line of every script.
const MARK: &str = "# softid hook:";

/// The values at the top of a script.
pub struct Script<'a> {
    /// The softid program.
    pub program: &'a Path,
    /// What to do if neither softid nor git can say what the mode is.
    pub mode: Mode,
    /// The hook that was there before, which keeps running.
    pub previous: Option<&'a Path>,
    /// Whether the script also runs for repositories that softid must leave alone.
    pub is_shared: bool,
}

impl Script<'_> {
    pub fn text(&self, hook: Hook) -> Result<String> {
        let template = match hook {
            Hook::PreReceive => include_str!("../../hooks/pre-receive"),
            Hook::PostReceive => include_str!("../../hooks/post-receive"),
            Hook::PrePush => include_str!("../../hooks/pre-push"),
        };
        let mode = if self.is_shared { Mode::Report } else { self.mode };
        let fill = |line: &str| {
            Ok(match line {
                "softid=softid" => format!("softid={}\n", quote(self.program)?),
                "mode=report" => format!("mode={}\n", mode.as_str()),
                // Relative to the script, so that it still runs after the repository is moved or copied.
                "previous=" if self.previous.is_some() => {
                    format!(
                        "previous={}\n",
                        self.previous.map(|path| self.locate(path)).transpose()?.unwrap_or_default()
                    )
                }
                "flag=" if self.is_shared => "flag=--if-installed\n".to_owned(),
                other => format!("{other}\n"),
            })
        };
        template.lines().map(fill).collect()
    }

    fn locate(&self, previous: &Path) -> Result<String> {
        match previous.ancestors().nth(2).and_then(|base| previous.strip_prefix(base).ok()) {
            Some(relative) if !self.is_shared => Ok(format!("\"${{0%/*}}\"/../{}", quote(relative)?)),
            _ => quote(previous),
        }
    }
}

/// The program that the script at `path` runs, if it is one of softid's.
pub fn program_of(path: &Path) -> Option<PathBuf> {
    let text = fs::read_to_string(path).ok()?;
    text.lines().nth(1).filter(|line| line.starts_with(MARK))?;
    let value = text.lines().find_map(|line| line.strip_prefix("softid="))?;
    Some(shlex::split(value)?.pop()?.into())
}

fn quote(path: &Path) -> Result<String> {
    let quoted = path.to_str().filter(|text| !text.contains('\n')).and_then(|text| shlex::try_quote(text).ok());
    quoted.map(Into::into).with_context(|| format!("cannot name {} in a script; use a plainer path", path.display()))
}
