//! The generator that the other tests rely on.

use softid::fixture::Forgery;

use crate::common::{HISTORY, Repo};

#[test]
fn the_same_seed_gives_the_same_history() {
    let (first, second) = (Repo::team(), Repo::team());
    assert_eq!(first.head(), second.head());
    assert_eq!(first.git(&["rev-list", "--count", "HEAD"]), HISTORY.to_string());
    assert_eq!(first.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_forgery_on_one_branch_stays_off_the_others() {
    let repo = Repo::team();
    repo.git(&["switch", "--quiet", "--create", "side"]);
    let forged = repo.forge(Forgery::Careful);
    assert_eq!(repo.git(&["log", "-1", "--format=%an", &forged]), "Ada Example");
    assert!(repo.git(&["show", &forged]).contains("_0x"));
    repo.git(&["switch", "--quiet", "main"]);
    repo.grow(30);
    assert!(!repo.git(&["log", "--patch", "main"]).contains("_0x"));
}
