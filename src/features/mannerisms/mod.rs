//! Small choices that a writer makes the same way every time, such as ending a subject with a full stop.
//!
//! Among a message's hundreds of n-grams each would be one vote, so they are also counted by themselves.

mod code;
mod message;

use bytemuck::{Pod, Zeroable};

use crate::change::Change;

/// The first ones are the message's; the rest are the change's.
pub const OF_MESSAGE: usize = message::ALL.len();
pub const COUNT: usize = OF_MESSAGE + code::ALL.len();

const YES_NO: &[&str] = &["no", "yes"];

/// One choice, and how to read it from a `T`.
struct Mannerism<T> {
    wording: Wording,
    /// An index into the ways, or `None` where the choice did not come up.
    read: fn(&T) -> Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Wording {
    pub name: &'static str,
    pub ways: &'static [&'static str],
}

/// How one commit made each choice, in four bits each.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Mannerisms([u8; COUNT / 2]);

impl Mannerisms {
    pub fn of(prose: Option<&[u8]>, change: &Change) -> Self {
        let (message, code) = (prose.map(message::Message::of), code::Code::of(change));
        let ways = message::ALL.iter().map(|choice| message.as_ref().and_then(choice.read));
        let ways = ways.chain(code::ALL.iter().map(|choice| (choice.read)(&code)));
        let mut packed = Self::zeroed();
        for (at, way) in ways.enumerate() {
            packed.0[at % (COUNT / 2)] |= way.map_or(0, |way| 1 + way as u8) << (4 * (at / (COUNT / 2)));
        }
        packed
    }

    /// For each choice, 0 if it did not come up, or else 1 more than the index of its way.
    #[inline(always)]
    pub fn ways(self) -> [u8; COUNT] {
        let mut ways = [0; COUNT];
        let (low, high) = ways.split_at_mut(COUNT / 2);
        low.copy_from_slice(&self.0.map(|pair| pair & 15));
        high.copy_from_slice(&self.0.map(|pair| pair >> 4));
        ways
    }
}

pub fn wording(at: usize) -> Wording {
    at.checked_sub(OF_MESSAGE).map_or_else(|| message::ALL[at].wording, |at| code::ALL[at].wording)
}

const fn mannerism<T>(
    name: &'static str,
    ways: &'static [&'static str],
    read: fn(&T) -> Option<usize>,
) -> Mannerism<T> {
    Mannerism { wording: Wording { name, ways }, read }
}

/// How many of the `limits` a value exceeds.
fn above(value: usize, limits: &[usize]) -> usize {
    limits.iter().filter(|&&limit| value > limit).count()
}

/// Yes or no, if the choice came up.
fn whether(came_up: bool, holds: bool) -> Option<usize> {
    came_up.then_some(holds.into())
}

/// The first of two ways, both, or the second.
fn either(first: bool, second: bool) -> Option<usize> {
    (first || second).then_some(usize::from(second) + usize::from(!first))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(prose: &[u8]) -> Vec<(&'static str, &'static str)> {
        let ways = Mannerisms::of(Some(prose), &Change::default()).ways();
        let named =
            |(at, way): (usize, u8)| Some((wording(at).name, wording(at).ways[usize::from(way.checked_sub(1)?)]));
        ways.into_iter().enumerate().filter_map(named).collect()
    }

    #[test]
    fn a_message_shows_only_the_choices_that_came_up() {
        let found = read(b"docs(api): Added `retry`.");
        for expected in [
            ("Subject's prefix", "type(scope):"),
            ("First letter after the subject's prefix", "capital"),
            ("Subject's verb", "like \"added\""),
            ("Full stop after the subject", "yes"),
            ("Way of marking names", "backticks"),
        ] {
            assert!(found.contains(&expected), "{expected:?} in {found:?}");
        }
        assert!(
            found.iter().all(|(name, _)| !name.to_lowercase().contains("body") && *name != "Subject's first letter")
        );
    }

    #[test]
    fn any_bytes_read_as_ways_that_have_names() {
        let pieces = ["[", "]", ": ", ". ", ".  ", "\n", "* ", "add", "ed", " ", "A", "#1", "(", "\u{e9}", "we", "`"];
        let mut rng = fastrand::Rng::with_seed(8);
        for _ in 0..3000 {
            let prose: String = (0..rng.usize(..120)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            assert!(read(prose.as_bytes()).len() <= COUNT);
        }
    }
}
