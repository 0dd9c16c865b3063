//! When two names, or two addresses, count as the same.

use std::sync::OnceLock;

use bstr::ByteSlice;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::git::Stamp;

/// Names that tools fill in by default. They say nothing about who a person is.
const GENERIC_NAMES: [&str; 16] = [
    "root",
    "admin",
    "administrator",
    "user",
    "unknown",
    "ubuntu",
    "vagrant",
    "git",
    "nobody",
    "none",
    "null",
    "anonymous",
    "your name",
    "(no author)",
    "github",
    "ghost",
];
const GENERIC_MAILBOXES: [&str; 12] = [
    "root",
    "noreply",
    "no-reply",
    "donotreply",
    "do-not-reply",
    "nobody",
    "none",
    "null",
    "unknown",
    "devnull",
    "you",
    "user",
];

/// A name or address reduced so that look-alikes are equal.
pub type Key = u64;

/// The keys of an identity, the address first. A wholly generic identity matches only itself.
pub fn keys(name: &[u8], email: &[u8]) -> Vec<Key> {
    let keys: Vec<Key> = email_key(email).into_iter().chain(name_key(name)).collect();
    if keys.is_empty() { vec![exact(name, email)] } else { keys }
}

/// The keys of a config entry: `Name <address>`, a name or an address.
pub fn entry_keys(entry: &str) -> Vec<Key> {
    match Stamp::parse(entry.as_bytes()) {
        stamp if stamp.email.is_empty() && entry.contains('@') => keys(b"", &stamp.name),
        stamp => keys(&stamp.name, &stamp.email),
    }
}

pub fn name_key(name: &[u8]) -> Option<Key> {
    let generic = GENERIC_NAMES.iter().any(|generic| name.eq_ignore_ascii_case(generic.as_bytes()));
    (!generic).then(|| skeleton(name, 1)).flatten()
}

pub fn email_key(email: &[u8]) -> Option<Key> {
    (!is_generic_address(email)).then(|| skeleton(email, 2)).flatten()
}

pub fn is_generic_address(email: &[u8]) -> bool {
    let mailbox = email.split_once_str("@").map_or(email, |(mailbox, _)| mailbox);
    GENERIC_MAILBOXES.iter().any(|generic| mailbox.eq_ignore_ascii_case(generic.as_bytes()))
}

/// Identifies one exact spelling of an identity.
pub fn exact(name: &[u8], email: &[u8]) -> u64 {
    xxh3_64_with_seed(name, xxh3_64(email))
}

fn skeleton(text: &[u8], seed: u64) -> Option<Key> {
    // Unicode's tables are slow to search, and no ASCII character changes its neighbours.
    static ASCII: [OnceLock<String>; 128] = [const { OnceLock::new() }; 128];
    let of_ascii = |&byte: &u8| ASCII[usize::from(byte)].get_or_init(|| reduce(&[byte])).as_str();
    let reduced = if text.is_ascii() { text.iter().map(of_ascii).collect() } else { reduce(text) };
    (!reduced.is_empty()).then(|| xxh3_64_with_seed(reduced.as_bytes(), seed))
}

/// Unicode's confusable skeleton, without case, accents, spaces or invisible characters.
fn reduce(text: &[u8]) -> String {
    // Capitals and small letters have different look-alikes, so reduce before and after folding case.
    let lower = unicode_security::skeleton(&text.to_str_lossy()).collect::<String>().to_lowercase();
    unicode_security::skeleton(&lower)
        .filter(|&c| (c.is_alphanumeric() || c.is_ascii_graphic()) && !crate::features::traits::is_invisible(c))
        .map(|c| if c == 'i' { 'l' } else { c })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn look_alikes_share_a_key() {
        let key = name_key(b"Mira Hale");
        for name in
            ["MIRA HALE", "Mira HaIe", "Mir\u{430} Hale", "Mira\u{200b} Hale", "M\u{ed}ra  Hale", "\u{41c}ira Hale"]
        {
            assert_eq!(name_key(name.as_bytes()), key, "{name}");
        }
        assert_ne!(name_key(b"Mira Hall"), key);
    }

    #[test]
    fn ascii_reduces_the_same_alone_and_beside_other_characters() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let name: String = (0..rng.usize(..12)).map(|_| rng.char('\0'..='\x7f')).collect();
            assert_eq!(skeleton(name.as_bytes(), 1), skeleton(format!("{name}\u{200b}").as_bytes(), 1), "{name:?}");
        }
    }

    #[test]
    fn generic_identities_join_nobody() {
        assert_eq!(keys(b"Ann", b"noreply@example.org"), [name_key(b"Ann").unwrap()]);
        assert_ne!(keys(b"root", b"root@one"), keys(b"root", b"root@two"));
    }
}
