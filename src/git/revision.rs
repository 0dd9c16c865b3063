//! Git's revision syntax. Refs, parents and ranges are followed here, because libgit2 would obey grafts and
//! refuse commits with malformed stamps.

use anyhow::{Context, Result, anyhow};
use git2::ErrorCode;

use super::{Commit, Id, IdSet, Repository};

impl Repository {
    /// The commit that a revision such as `main~3` names.
    pub fn resolve(&self, revision: &str) -> Result<Id> {
        let mut steps = Vec::new();
        let mut name = revision;
        while let Some((base, step)) = last_step(name) {
            steps.push(step);
            name = base;
        }
        let mut id = self.peel(self.object_named(name)?, name)?;
        for (parent, times) in steps.into_iter().rev() {
            for _ in 0..times {
                let commit = self.objects().commit(id)?;
                id = *commit
                    .parents
                    .get(parent)
                    .with_context(|| format!("unknown revision `{revision}`: no such parent"))?;
            }
        }
        Ok(id)
    }

    /// The commits that `A..B`, `A...B`, `^A` and `B` select, parents first. A revision on its own,
    /// with nothing excluded anywhere, selects just that commit.
    pub fn select(&self, ranges: &[String]) -> Result<Vec<Commit>> {
        let objects = self.objects();
        let end = |name: &str| self.resolve(if name.is_empty() { "HEAD" } else { name });
        let (mut include, mut exclude) = (Vec::new(), Vec::new());
        for range in ranges {
            if let Some(revision) = range.strip_prefix('^') {
                exclude.push(self.resolve(revision)?);
            } else if let Some((left, right)) = range.split_once("...") {
                let (left, right) = (end(left)?, end(right)?);
                include.extend([right, left]);
                // What both sides reach starts where the left side's own commits end.
                let own = objects.between(&[left], &[right])?;
                let ids: IdSet = own.iter().map(|commit| commit.id).collect();
                let below = own.iter().flat_map(|commit| commit.parents.iter().copied()).chain([left]);
                exclude.extend(below.filter(|id| !ids.contains(id)));
            } else if let Some((from, to)) = range.split_once("..") {
                exclude.push(end(from)?);
                include.push(end(to)?);
            } else {
                include.push(self.resolve(range)?);
            }
        }
        if exclude.is_empty() && !ranges.iter().any(|range| range.contains("...")) {
            let mut seen = IdSet::default();
            return include.into_iter().filter(|&id| seen.insert(id)).map(|id| objects.commit(id)).collect();
        }
        objects.between(&include, &exclude)
    }

    pub(super) fn peel(&self, id: Id, revision: &str) -> Result<Id> {
        let commit = self.objects().with_reader(|reader| reader.peel(id));
        commit
            .with_context(|| format!("cannot read `{revision}`"))?
            .with_context(|| format!("`{revision}` is not a commit"))
    }

    fn object_named(&self, name: &str) -> Result<Id> {
        if let Some(id) = Id::from_hex(name.as_bytes()) {
            return Ok(id);
        }
        let reference = (!name.is_empty()).then(|| self.inner.resolve_reference_from_short_name(name).ok()?.target());
        let id = reference.flatten().map_or_else(|| self.inner.revparse_single(name).map(|object| object.id()), Ok);
        id.map(|id| Id::from_bytes(id.as_bytes())).map_err(|error| match error.code() {
            ErrorCode::NotFound => anyhow!("unknown revision `{name}`; check its spelling, or fetch it first"),
            _ => anyhow!("cannot resolve `{name}`: {}", error.message()),
        })
    }
}

/// Splits off a final `~N` or `^N`, as which parent to follow and how many times.
fn last_step(revision: &str) -> Option<(&str, (usize, usize))> {
    let marked = revision.trim_end_matches(|character: char| character.is_ascii_digit());
    let base = marked.strip_suffix(['~', '^']).filter(|base| !base.is_empty() && !base.starts_with(':'))?;
    let number: usize = if marked.len() == revision.len() { 1 } else { revision[marked.len()..].parse().ok()? };
    Some((base, if marked.ends_with('~') || number == 0 { (0, number) } else { (number - 1, 1) }))
}
