//! Commits that arrive as mail, as `git format-patch` writes them.

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use mailparse::{MailHeader, MailHeaderMap};
use sha2::{Digest, Sha256};

use super::unified::{self, PatchedFile};
use super::{Commit, Id, Signature, Stamp};

/// One mail of a patch file.
pub struct Patch {
    /// The commit it would become. Its id is a hash of the mail, because the id that a mail claims
    /// could be a trusted commit's.
    pub commit: Commit,
    pub files: Vec<PatchedFile>,
}

impl Patch {
    /// The patches in a mailbox, without its cover letters.
    pub fn parse_all(mailbox: &[u8]) -> Result<Vec<Self>> {
        let text = match encoding_rs::Encoding::for_bom(mailbox) {
            Some((encoding, _)) => encoding.decode(mailbox).0.as_bytes().replace("\r\n", "\n"),
            None => mailbox.replace("\r\n", "\n"),
        };
        let lines: Vec<_> = text.trim_ascii_start().lines_with_terminator().collect();
        let mut patches = Vec::new();
        for (number, mail) in (1..).zip(lines.chunk_by(|_, next| !starts_mail(next))) {
            let mail = mail[usize::from(starts_mail(mail[0]))..].concat();
            patches.extend(Self::parse(&mail).with_context(|| format!("mail {number}"))?);
        }
        ensure!(!patches.is_empty(), "it holds no patch");
        Ok(patches)
    }

    fn parse(bytes: &[u8]) -> Result<Option<Self>> {
        let mail = mailparse::parse_mail(bytes)?;
        let parts = mail.parts().filter(|part| part.subparts.is_empty()).map(|part| part.get_body_raw());
        let body = parts.collect::<Result<Vec<_>, _>>()?.concat().replace("\r\n", "\n");
        // `git am` lets headers at the top of the body overrule the mail's own.
        let mut body = body.trim_ascii_start();
        let mut inner = Vec::new();
        while ["From:", "Date:", "Subject:"].iter().any(|key| body.starts_with_str(key)) {
            let (header, length) = mailparse::parse_header(body)?;
            inner.push(header);
            body = &body[length..];
        }
        let header = |key| last(&inner, key).or_else(|| last(&mail.headers, key));
        let starts_diff =
            |line: &[u8]| line.trim_ascii_end() == b"---" || line.starts_with(b"diff -") || line.starts_with(b"--- ");
        let (message, diff) =
            body.split_at(body.lines_with_terminator().take_while(|line| !starts_diff(line)).map(<[u8]>::len).sum());
        let files = unified::parse(diff)?;
        if files.is_empty() {
            return Ok(None);
        }
        let author =
            stamp(&header("From").context("it has no From line")?, &header("Date").context("it has no Date line")?)?;
        let subject = header("Subject").unwrap_or_default();
        let mut message =
            [without_prefixes(&subject).as_bytes(), b"\n\n", message.trim_ascii()].concat().trim_ascii_end().to_vec();
        message.push(b'\n');
        let id = Id::from_bytes(&Sha256::digest(bytes.trim_ascii_end())[..20]);
        let (committer, signature) = (author.clone(), Signature::Uncommitted);
        let commit =
            Commit { id, tree: id, parents: Vec::new(), author, committer, signature, message: message.into() };
        Ok(Some(Self { commit, files }))
    }
}

/// Like git, takes `From ` with a time of day to begin a mail.
fn starts_mail(line: &[u8]) -> bool {
    let is_time = |text: &[u8]| text[3] == b':' && [1, 2, 4, 5].iter().all(|&at| text[at].is_ascii_digit());
    line.starts_with(b"From ") && line.windows(6).any(is_time)
}

fn last(headers: &[MailHeader<'_>], key: &str) -> Option<String> {
    headers.get_all_values(key).pop()
}

fn stamp(from: &str, date: &str) -> Result<Stamp> {
    let (name, email) = from.rsplit_once('<').unwrap_or((from, from));
    let quoted = name.trim().strip_prefix('"').and_then(|name| name.strip_suffix('"'));
    let name = quoted.map_or_else(|| name.to_owned(), |name| name.replace("\\\"", "\""));
    let date = jiff::fmt::rfc2822::parse(date.trim()).with_context(|| format!("its date is `{date}`"))?;
    let line = format!("{name} <{email}> {} {}", date.timestamp().as_second(), date.strftime("%z"));
    Ok(Stamp::parse(line.as_bytes()))
}

/// A subject without `[PATCH v2 1/3]` and the like, which `git am` also drops.
fn without_prefixes(mut subject: &str) -> &str {
    while let Some((_, rest)) = subject.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        subject = rest;
    }
    subject.trim()
}
