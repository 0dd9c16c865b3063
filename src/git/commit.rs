//! Commit objects, parsed as tolerantly as git does: gix refuses stamps that old histories hold.

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};

use super::Id;

/// Only this much of a message is kept, so that a history of huge messages fits in memory.
const MAX_MESSAGE: usize = 16 << 10;
const MAX_NAME: usize = 256;

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Id,
    pub tree: Id,
    pub parents: Vec<Id>,
    pub author: Stamp,
    pub committer: Stamp,
    pub signature: Signature,
    pub message: BString,
}

/// Who, and when by their clock.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub name: BString,
    pub email: BString,
    /// Seconds since 1970.
    pub time: i64,
    /// Minutes east of UTC.
    pub zone: i16,
}

/// The kind of signature that a commit carries. It is not verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Signature {
    #[default]
    None,
    Pgp,
    Ssh,
    X509,
    /// A patch: who will commit it, and how, is not known.
    Uncommitted,
}

impl Commit {
    pub fn parse(id: Id, data: &[u8]) -> Result<Self> {
        let (headers, message) = data.split_once_str("\n\n").unwrap_or((data, b""));
        let (mut tree, mut author, mut committer, mut encoding) = (None, None, None, None);
        let mut parents = Vec::new();
        let mut signature = Signature::None;
        for (key, value) in headers.lines().filter_map(|line| line.split_once_str(" ")) {
            match key {
                b"tree" if tree.is_none() => tree = Id::from_hex(value),
                // Git reads parents only directly after the tree.
                b"parent" if author.is_none() && committer.is_none() => {
                    parents.push(Id::from_hex(value).with_context(|| format!("commit {id} has a malformed parent"))?);
                }
                // Of several author lines, `git log` shows the last.
                b"author" => author = Some(value),
                b"committer" => committer = Some(value),
                b"encoding" => encoding = encoding_rs::Encoding::for_label(value),
                b"gpgsig" | b"gpgsig-sha256" => signature = Signature::parse(value),
                _ => {}
            }
        }
        let decode = |bytes: &[u8]| match encoding {
            Some(encoding) => encoding.decode_without_bom_handling(bytes).0.as_bytes().into(),
            None => BString::from(bytes),
        };
        let stamp = |line: Option<&[u8]>| Stamp::parse(&decode(line.unwrap_or_default()));
        Ok(Self {
            id,
            tree: tree.with_context(|| format!("commit {id} is corrupt: it names no tree"))?,
            parents,
            author: stamp(author),
            committer: stamp(committer),
            signature,
            message: decode(clip(message, MAX_MESSAGE)),
        })
    }

    pub fn subject(&self) -> &[u8] {
        self.message.trim_ascii_start().lines().next().unwrap_or_default()
    }

    pub fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }

    /// The commits that it says it reverts.
    pub fn reverts(&self) -> impl Iterator<Item = Id> + '_ {
        self.named_after("This reverts commit ")
    }

    /// The commits that the message names after `phrase`, as `git revert` and `git cherry-pick -x` write them.
    pub fn named_after<'a>(&'a self, phrase: &'a str) -> impl Iterator<Item = Id> + 'a {
        self.message
            .split_str(phrase)
            .skip(1)
            .filter_map(|rest| Id::from_hex(&rest[..rest.iter().take_while(|byte| byte.is_ascii_hexdigit()).count()]))
    }
}

impl Stamp {
    pub fn is_bot(&self) -> bool {
        self.name.split(|byte| !byte.is_ascii_alphanumeric()).any(|word| word.eq_ignore_ascii_case(b"bot"))
    }

    /// Reads `Name <address> seconds ±hhmm`; a part that is missing or malformed is left empty or zero.
    pub fn parse(line: &[u8]) -> Self {
        let (name, rest) = line.split_once_str("<").unwrap_or((line, b""));
        let email = rest.split_once_str(">").map_or(rest, |(email, _)| email);
        let date = rest.rsplit_once_str(">").map_or(&b""[..], |(_, date)| date);
        let mut numbers = date.fields().map(|field| field.to_str().ok().and_then(|text| text.parse::<i64>().ok()));
        let time = numbers.next().flatten().filter(|time| (0..=i64::from(u32::MAX)).contains(time));
        let zone = numbers.next().flatten().filter(|zone| (-2400..=2400).contains(zone)).unwrap_or(0);
        Self {
            name: clip(name.trim_ascii(), MAX_NAME).into(),
            email: clip(email.trim_ascii(), MAX_NAME).into(),
            time: time.unwrap_or(0),
            zone: (zone / 100 * 60 + zone % 100) as i16,
        }
    }
}

impl Signature {
    fn parse(first_line: &[u8]) -> Self {
        match first_line {
            line if line.contains_str("SSH") => Self::Ssh,
            line if line.contains_str("PGP") => Self::Pgp,
            _ => Self::X509,
        }
    }
}

fn clip(bytes: &[u8], limit: usize) -> &[u8] {
    &bytes[..bytes.len().min(limit)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_survives_a_round_trip() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let name: String = (0..rng.usize(0..12)).map(|_| rng.alphabetic()).collect();
            let (time, hours, minutes) = (rng.u32(..), rng.i16(0..14), rng.i16(0..60));
            let (mark, sign) = if rng.bool() { ('+', 1) } else { ('-', -1) };
            let stamp = Stamp::parse(format!("{name} <a@b> {time} {mark}{hours:02}{minutes:02}").as_bytes());
            let zone = sign * (hours * 60 + minutes);
            assert_eq!(stamp, Stamp { name: name.into(), email: "a@b".into(), time: time.into(), zone });
        }
    }

    #[test]
    fn malformed_stamps_keep_what_can_be_read() {
        let stamp = Stamp::parse(b"J\xf6rg <j@x> <k@y> 99999999999999999999 +051800");
        assert_eq!(stamp, Stamp { name: b"J\xf6rg".into(), email: "j@x".into(), time: 0, zone: 0 });
        assert_eq!(Stamp::parse(b"nobody").name, "nobody");
    }
}
