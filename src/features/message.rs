//! The part of a commit message that its author wrote.

use bstr::ByteSlice;

use crate::git::Commit;

const MAX_PROSE: usize = 1500;
const REFERENCE_WORDS: [&str; 13] = [
    "close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved", "ref", "refs", "bug",
    "see-also",
];

/// The prose of a commit, unless git wrote it, as for a merge, or it is somebody else's, as in a revert.
pub fn own_prose(commit: &Commit) -> Option<Vec<u8>> {
    let has_template = [b"Revert \"".as_slice(), b"Reapply \""].iter().any(|start| commit.subject().starts_with(start));
    let is_revert = has_template && commit.reverts().next().is_some();
    (!commit.is_merge() && !is_revert).then(|| prose(&commit.message))
}

/// The subject and body, without the trailers and pull-request number that a host or a merger adds.
pub fn prose(message: &[u8]) -> Vec<u8> {
    let mut lines = message.trim_ascii().lines();
    let mut prose = without_number(lines.next().unwrap_or_default()).to_vec();
    for line in lines.filter(|line| !is_trailer(line)).skip_while(|line| line.is_empty()) {
        if !(line.is_empty() && prose.ends_with(b"\n")) {
            prose.push(b'\n');
            prose.extend_from_slice(line);
        }
    }
    prose.truncate(prose.trim_ascii_end().len().min(MAX_PROSE));
    prose
}

fn without_number(subject: &[u8]) -> &[u8] {
    match subject.strip_suffix(b")").and_then(|rest| rest.rsplit_once_str(" (#")) {
        Some((rest, number)) if number.iter().all(u8::is_ascii_digit) => rest,
        _ => subject,
    }
}

fn is_trailer(line: &[u8]) -> bool {
    let Some((key, value)) = line.split_once_str(" ") else { return false };
    let key = key.to_ascii_lowercase();
    let target = value.fields().next().unwrap_or_default();
    let is_reference = || target.contains(&b'#') || target.starts_with(b"http") || target.starts_with(b"gh-");
    let word = key.strip_suffix(b":").unwrap_or(&key);
    [&b"-by:"[..], b"-url:", b"-id:", b"-on:"].iter().any(|ending| key.ends_with(ending))
        || (REFERENCE_WORDS.iter().any(|known| known.as_bytes() == word) && is_reference())
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_the_host_adds_is_left_out() {
        let message = b"Tidy up (#12)\r\n\r\nFixes a leak.\r\n\r\nCloses #7\r\nReviewed-by: A <a@example.org>\r\n";
        assert_eq!(super::prose(message), b"Tidy up\nFixes a leak.");
    }
}
