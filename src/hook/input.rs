//! What git and the host tell a hook: ref updates on standard input, and the rest in the environment.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::store::log::RefUpdate;

/// Room for about 300,000 refs, which is more than a mirror of the largest forges pushes.
const MOST_INPUT: u64 = 32 << 20;
/// Where the hosts name the user they authenticated, most specific first.
const PUSHER_VARIABLES: [&str; 9] = [
    "SOFTID_PUSHER",
    "GITEA_PUSHER_NAME",
    "GL_USER",
    "GL_USERNAME",
    "GITHUB_USER_LOGIN",
    "BB_USER_EMAIL",
    "REMOTE_USER",
    "USER",
    "USERNAME",
];
/// Hosts keep strangers' proposals and their own bookkeeping here. Such commits are judged when they reach a branch.
const UNJUDGED_REFS: [&str; 10] = [
    "refs/pull/",
    "refs/pull-requests/",
    "refs/merge-requests/",
    "refs/changes/",
    "refs/for/",
    "refs/keep-around/",
    "refs/pipelines/",
    "refs/environments/",
    "refs/tmp/",
    "refs/notes/",
];

/// One push, as a hook sees it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    /// The refs that it changes.
    pub updates: Vec<RefUpdate>,
    /// Whom the host authenticated.
    pub pusher: Option<String>,
    /// The host's name for the repository.
    pub repository: Option<String>,
    /// The values of `git push -o softid.NAME=VALUE`, as (name, value).
    pub options: Vec<(String, String)>,
    /// The remote that a clone is pushing to; `None` on a server.
    pub remote: Option<String>,
}

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Request {
    /// Reads a pre-receive hook's input, or with a `remote` a pre-push hook's.
    pub fn read(input: impl Read, environment: Environment, remote: Option<String>) -> Result<Self> {
        let mut bytes = Vec::new();
        input.take(MOST_INPUT + 1).read_to_end(&mut bytes).context("cannot read the hook's input")?;
        ensure!(bytes.len() as u64 <= MOST_INPUT, "the list of refs is over 32 MiB; push fewer at once");
        let updates = bytes.lines().filter(|line| !line.trim_ascii().is_empty()).map(|line| {
            parse_update(line, remote.is_some())
                .with_context(|| format!("{:?} is not a ref update; git runs this command from a hook", line.as_bstr()))
        });
        let options = (0..)
            .map_while(|index| environment(&format!("GIT_PUSH_OPTION_{index}")))
            .filter_map(|option| {
                let option = option.strip_prefix("softid.")?;
                let (name, value) = option.split_once('=').unwrap_or((option, ""));
                Some((name.to_owned(), value.to_owned()))
            })
            .collect();
        let repository = ["GL_PROJECT_PATH", "GITHUB_REPO_NAME", "GL_REPO"]
            .into_iter()
            .find_map(environment)
            .or_else(|| Some(format!("{}/{}", environment("GITEA_REPO_USER_NAME")?, environment("GITEA_REPO_NAME")?)));
        Ok(Self { updates: updates.collect::<Result<_>>()?, pusher: pusher(environment), repository, options, remote })
    }

    /// The value of the push option `softid.NAME`.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }
}

/// Whom the host authenticated, or else the Unix account.
pub fn pusher(environment: Environment) -> Option<String> {
    // Gitea gives the repository's owner as the name behind a deploy key.
    match environment("GITEA_DEPLOY_KEY_ID").filter(|key| !matches!(key.as_str(), "" | "0")) {
        Some(key) => Some(format!("deploy key {key}")),
        None => PUSHER_VARIABLES
            .iter()
            .find_map(|name| environment(name).filter(|value| !value.is_empty()))
            .or_else(account),
    }
}

#[cfg(unix)]
fn account() -> Option<String> {
    Some(format!("uid {}", rustix::process::getuid().as_raw()))
}

#[cfg(not(unix))]
fn account() -> Option<String> {
    None
}

/// Whether commits pushed to this ref are judged.
pub fn is_judged(name: &str) -> bool {
    !UNJUDGED_REFS.iter().any(|prefix| name.starts_with(prefix))
}

fn parse_update(line: &[u8], is_pre_push: bool) -> Option<RefUpdate> {
    // From the right, because pre-push starts with what the user typed, which may hold spaces.
    let mut fields = line.rsplitn_str(if is_pre_push { 4 } else { 3 }, " ");
    let (last, middle, first) = (fields.next()?, fields.next()?, fields.next()?);
    let (old, new, name) = if is_pre_push { (last, first, middle) } else { (first, middle, last) };
    let name = name.to_str().map_or_else(|_| name.escape_bytes().to_string(), str::to_owned);
    Some(RefUpdate { name, old: parse_id(old)?, new: parse_id(new)? })
}

/// `Some(None)` for the zero id.
fn parse_id(field: &[u8]) -> Option<Option<String>> {
    let id = field.to_str().ok().filter(|id| matches!(id.len(), 40 | 64) && field.iter().all(u8::is_ascii_hexdigit))?;
    Some(id.contains(|digit| digit != '0').then(|| id.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(input: &[u8], remote: Option<&str>) -> Result<Vec<RefUpdate>> {
        Ok(Request::read(input, &|_| None, remote.map(Into::into))?.updates)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_hooks_read_the_same_update(new in "1([0-9a-f]{39}|[0-9a-f]{63})", name in "refs/[^\\s\\p{C}]{1,20}") {
            let zero = "0".repeat(new.len());
            let expected = vec![RefUpdate { name: name.clone(), old: None, new: Some(new.clone()) }];
            prop_assert_eq!(&read(format!("{zero} {new} {name}\r\n\n").as_bytes(), None).unwrap(), &expected);
            let line = format!("HEAD@{{2 days ago}} {new} {name} {zero}\n");
            prop_assert_eq!(&read(line.as_bytes(), Some("origin")).unwrap(), &expected);
        }

        #[test]
        fn a_line_that_is_not_an_update_is_an_error(mut line in prop::collection::vec(any::<u8>(), 0..80)) {
            line.push(b'x');
            prop_assert!(read(&line, None).is_err());
        }
    }

    #[test]
    fn a_deploy_key_is_not_taken_for_the_repository_owner() {
        let gitea = |key: &'static str| {
            pusher(&move |name| match name {
                "GITEA_PUSHER_NAME" => Some("owner".into()),
                "GITEA_DEPLOY_KEY_ID" => Some(key.into()),
                "USER" => Some("git".into()),
                _ => None,
            })
        };
        assert_eq!(gitea("0").as_deref(), Some("owner"));
        assert_eq!(gitea("7").as_deref(), Some("deploy key 7"));
    }
}
