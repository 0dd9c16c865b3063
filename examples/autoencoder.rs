//! Tries SoftId's autoencoder on several views of real commits: `autoencoder REPO REV FOREIGN_REPO`.
//!
//! It learns from members' commits, then prints the ROC AUC with which each variant ranks the newest
//! commits of occasional contributors, or passages of another project, above members' own.

use std::collections::HashMap;

use anyhow::{Result, bail};
use softid::internals::{Change, Knowledge, Repository, SoftId, Written, prose, roc_auc, shape};

const READ: usize = 2000;
const TESTED: usize = 500;
const MEMBER_COMMITS: usize = 20;
const PASSAGE_LINES: usize = 16;

struct Sample {
    by_member: bool,
    message: Vec<u8>,
    code: Vec<u8>,
}

type View = fn(&Sample) -> Vec<u8>;

fn main() -> Result<()> {
    let [repo, rev, foreign] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: autoencoder REPO REV FOREIGN_REPO");
    };
    let samples = read(repo, rev)?;
    let (past, tested) = samples.split_at(samples.len() - TESTED.min(samples.len() / 3));
    let side = |samples: &[Sample], by_member: bool, view: View| -> Vec<Vec<u8>> {
        samples.iter().filter(|sample| sample.by_member == by_member).map(view).collect()
    };
    let code = |sample: &Sample| sample.code.clone();
    let views: [(&str, View); 3] =
        [("code", code), ("layout", |sample| shape(&sample.code)), ("message", |sample| sample.message.clone())];
    for (name, view) in views {
        let [team, visitors] = [true, false].map(|by_member| learn(&side(past, by_member, view)));
        let sides = [false, true].map(|by_member| side(tested, by_member, view));
        let alone = sides.each_ref().map(|documents| score(&team, documents));
        let against = sides.each_ref().map(|documents| {
            Vec::from_iter(
                score(&team, documents).iter().zip(score(&visitors, documents)).map(|(ours, theirs)| ours - theirs),
            )
        });
        println!("{name}\t{:.3}", roc_auc(&alone[0], &alone[1]));
        println!("{name}, against non-members' model\t{:.3}", roc_auc(&against[0], &against[1]));
    }
    let team = learn(&passages(&side(past, true, code)));
    let pasted = passages(&Vec::from_iter(read(foreign, "HEAD")?.iter().map(code)));
    println!("passages\t{:.3}", roc_auc(&score(&team, &pasted), &score(&team, &passages(&side(tested, true, code)))));
    Ok(())
}

fn read(path: &str, rev: &str) -> Result<Vec<Sample>> {
    let repo = Repository::open(path.as_ref())?;
    let history = repo.objects().whole_history(repo.resolve(rev)?)?;
    let (mut counts, mut samples, nothing) = (HashMap::new(), Vec::new(), Knowledge::default());
    for (at, commit) in history.iter().enumerate().filter(|(_, commit)| !commit.is_merge()) {
        let count = counts.entry(&commit.author.name).or_insert(0);
        *count += 1;
        if at + READ >= history.len() {
            let change = Change::read(repo.objects(), commit, None)?;
            let code = Written::of(&change, nothing.familiar.trusted.lookup()).sample;
            let sample = Sample { by_member: *count > MEMBER_COMMITS, message: prose(&commit.message), code };
            samples.extend((sample.code.len() >= 200).then_some(sample));
        }
    }
    Ok(samples)
}

fn passages(documents: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let split = |document: &Vec<u8>| {
        let lines: Vec<_> = document.split_inclusive(|&byte| byte == b'\n').collect();
        Vec::from_iter(lines.chunks_exact(PASSAGE_LINES).map(<[_]>::concat))
    };
    documents.iter().flat_map(split).collect()
}

fn learn(documents: &[Vec<u8>]) -> SoftId {
    let mut model = SoftId::default();
    model.learn(&Vec::from_iter(documents.iter().map(Vec::as_slice)));
    model
}

fn score(model: &SoftId, documents: &[Vec<u8>]) -> Vec<f32> {
    model.p_other(&Vec::from_iter(documents.iter().map(Vec::as_slice)))
}
