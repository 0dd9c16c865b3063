//! Links from a repository's remote address to its commits' web pages.

use crate::finding::Finding;
use crate::git::Repository;

/// Links each finding to its commit's page, if the `origin` remote is on a forge.
pub fn add(repo: &Repository, findings: &mut [Finding]) {
    let config = repo.config().unwrap_or_default();
    let origin = config.iter().find(|(key, _)| key == "remote.origin.url");
    if let Some(pages) = origin.and_then(|(_, remote)| commit_pages(remote)) {
        findings.iter_mut().for_each(|finding| finding.url = Some(format!("{pages}{}", finding.commit)));
    }
}

/// The address of a commit's page, up to its id, on the forge that `remote` names.
fn commit_pages(remote: &str) -> Option<String> {
    let (scheme, (authority, path)) = match remote.split_once("://") {
        Some((scheme @ ("http" | "https" | "ssh" | "git"), rest)) => (scheme, rest.split_once('/')?),
        Some(_) => return None,
        None => ("ssh", remote.split_once(':')?),
    };
    // What comes before `@`, or after `?`, may be a token.
    let host = authority.rsplit('@').next()?;
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    let (scheme, host) = if scheme.starts_with("http") { (scheme, host) } else { ("https", host.split(':').next()?) };
    let is_plain = |text: &str, also: &str| {
        !text.is_empty() && text.chars().all(|character| character.is_ascii_alphanumeric() || also.contains(character))
    };
    let page = if host == "bitbucket.org" { "commits" } else { "commit" };
    (is_plain(host, ".-:") && host.contains('.') && is_plain(path, "/.-_~%"))
        .then(|| format!("{scheme}://{host}/{path}/{page}/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_gives_the_same_link_without_credentials() {
        for remote in [
            "https://example.org/team/app",
            "https://user:s@cret@example.org/team/app.git/",
            "https://example.org/team/app.git?token=secret",
            "git@example.org:team/app.git",
            "ssh://git@example.org:2222/team/app.git",
        ] {
            assert_eq!(commit_pages(remote).as_deref(), Some("https://example.org/team/app/commit/"), "{remote}");
        }
    }

    #[test]
    fn other_remotes_have_no_link() {
        for remote in
            ["/srv/app.git", "file:///srv/app", "C:/app", "ext::sh -c x", "https://a.b:se/cret@example.org/app"]
        {
            assert_eq!(commit_pages(remote), None, "{remote}");
        }
    }
}
