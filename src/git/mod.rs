//! The only module that knows gix and git2. Everything after it sees plain data.

mod commit;
mod id;
mod objects;
mod open;
mod packs;
mod patch;
mod repository;
mod revision;
mod tree;
mod unified;
mod walk;

pub use commit::{Commit, Signature, Stamp};
pub use id::{Id, IdMap, IdSet};
pub use objects::{Bytes, FAULT_REMEDY, Objects, Reader};
pub use patch::Patch;
pub use repository::{Config, Ref, Repository, STATE_DIR};
pub use tree::{Entry, Mode, PathChange, shared_len};
pub use unified::PatchedFile;

use bstr::BString;

/// The groups of names and addresses that a `.mailmap` says belong to one person, proper ones first.
pub fn parse_mailmap(text: &[u8]) -> Vec<(Vec<BString>, Vec<BString>)> {
    gix_mailmap::parse_ignore_errors(text)
        .map(|entry| {
            let names = [entry.new_name(), entry.old_name()].into_iter().flatten().map(BString::from);
            // With an old name the entry covers that name only: the address may be a shared one.
            let old_email = (entry.old_name().is_none()).then(|| entry.old_email());
            let emails = [entry.new_email(), old_email].into_iter().flatten().map(BString::from);
            (names.collect(), emails.collect())
        })
        .collect()
}
