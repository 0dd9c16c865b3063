//! Who is on the team, under which names, and what their habits are.

pub mod clock;
pub mod fleet;
pub mod identity;
pub mod manner;
mod sighting;

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
pub use sighting::{Route, Sighting, Sightings};

use crate::git::Stamp;
use identity::Key;

/// Commits that make someone a member. A young repository asks for a tenth of its own, down to the minimum.
const MEMBER_COMMITS: u32 = 20;
const MIN_MEMBER_COMMITS: u32 = 5;
/// Of the commits pushed on one day, this many count toward membership, so that it takes days to join.
const COUNTED_PER_DAY: u32 = 3;
const MAX_ALIASES: usize = 32;

pub type PersonId = u32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Person {
    pub name: String,
    /// Each `Name <address>` that they have committed under.
    pub aliases: Vec<String>,
    pub commits: u32,
    /// Committer dates of their first and last commits.
    pub first: i64,
    pub last: i64,
    pub sightings: Sightings,
    /// Their lane in the style models, once they have one.
    pub lane: Option<u8>,
    /// The commits that count toward membership.
    standing: u32,
    /// The last day on which their commits arrived, and how many did.
    arrivals: (i64, u32),
    same_as: Option<PersonId>,
    /// How many other entries were joined into this one.
    joined: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Team {
    people: Vec<Person>,
    keys: BTreeMap<Key, PersonId>,
    commits: u32,
    /// Recent commits by people who were not members, to compare a member's habits with.
    pub visitors: Sightings,
    #[serde(skip)]
    roster: Vec<(String, Vec<Key>)>,
    #[serde(skip)]
    former: Vec<Key>,
    /// In an audit of many repositories, the members of all of them.
    #[serde(skip)]
    pub fleet: Option<std::sync::Arc<fleet::Fleet>>,
}

/// Whom a commit names.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// `None` for someone with no history here.
    pub person: Option<PersonId>,
    pub is_member: bool,
}

impl Team {
    /// Applies the people that config adds and removes.
    pub fn configure(&mut self, roster: &[String], former: &[String]) {
        self.roster = roster.iter().map(|entry| (entry.clone(), identity::entry_keys(entry))).collect();
        self.former = former.iter().flat_map(|entry| identity::entry_keys(entry)).collect();
    }

    pub fn person(&self, id: PersonId) -> &Person {
        &self.people[self.resolve(id) as usize]
    }

    pub fn person_mut(&mut self, id: PersonId) -> &mut Person {
        let id = self.resolve(id);
        &mut self.people[id as usize]
    }

    /// For each id here, the same person's id in another team that learned the same history.
    pub fn ids_in(&self, other: &Self) -> Vec<Option<PersonId>> {
        let mut ids = vec![None; self.people.len()];
        for (key, &id) in &self.keys {
            let known = &mut ids[self.resolve(id) as usize];
            *known = known.or(other.keys.get(key).copied());
        }
        (0..ids.len() as PersonId).map(|id| ids[self.resolve(id) as usize]).collect()
    }

    /// The members that have a history, most commits first.
    pub fn members(&self) -> Vec<PersonId> {
        let current = (0..self.people.len() as u32).filter(|&id| self.resolve(id) == id);
        let mut members: Vec<_> = current.filter(|&id| self.person(id).commits > 0 && self.is_member(id)).collect();
        members.sort_by_key(|&id| std::cmp::Reverse(self.person(id).commits));
        members
    }

    /// The roster's entries for people with no history yet.
    pub fn newcomers(&self) -> impl Iterator<Item = &str> {
        let known = |keys: &[Key]| self.find(keys).any(|id| self.person(id).commits > 0);
        self.roster.iter().filter(move |(_, keys)| !known(keys)).map(|(entry, _)| entry.as_str())
    }

    /// How many commits make a member now.
    pub fn bar(&self) -> u32 {
        (self.commits / 10).clamp(MIN_MEMBER_COMMITS, MEMBER_COMMITS)
    }

    /// A commit claims a member when its name or its address is theirs, or looks like it.
    pub fn claim(&self, author: &Stamp) -> Claim {
        self.claim_by(&identity::keys(&author.name, &author.email))
    }

    pub fn claim_by(&self, keys: &[Key]) -> Claim {
        if let Some(member) = self.find(keys).find(|&id| self.is_member(id)) {
            return Claim { person: Some(member), is_member: true };
        }
        let listed = self.roster.iter().find(|(_, listed)| listed.iter().any(|key| keys.contains(key)));
        let person = listed.and_then(|(_, keys)| self.find(keys).next()).or(self.find(keys).next());
        Claim { person, is_member: listed.is_some() && !self.is_former(keys, person) }
    }

    /// The claim of a commit made at `time`, and the habits to compare it with. A member elsewhere in the
    /// fleet counts as one here.
    pub fn claim_with_habits(&self, keys: &[Key], time: i64) -> (Claim, &[Sighting]) {
        let claim = self.claim_by(keys);
        let fleet = self.fleet.as_ref().filter(|_| !claim.is_member && !self.is_former(keys, claim.person));
        match fleet.and_then(|fleet| fleet.habits(keys, time)) {
            Some(habits) => (Claim { is_member: true, ..claim }, habits),
            None => (claim, claim.person.map_or(&[], |id| &self.person(id).sightings)),
        }
    }

    /// Counts a commit for its author. `arrival` is when a hook saw it pushed.
    pub fn learn(&mut self, keys: &[Key], author: &Stamp, sighting: Sighting, arrival: Option<i64>) -> PersonId {
        let id = self.unite(keys, arrival.is_none());
        if !self.is_member(id) {
            self.visitors.push(sighting);
        }
        self.commits += 1;
        let person = &mut self.people[id as usize];
        if person.sightings.last().is_none_or(|last| last.identity != sighting.identity) {
            let alias = format!("{} <{}>", author.name, author.email);
            if person.aliases.len() < MAX_ALIASES && !person.aliases.contains(&alias) {
                person.aliases.push(alias);
            }
        }
        if person.name.is_empty() {
            person.name = if author.name.is_empty() { &author.email } else { &author.name }.to_string();
        }
        let time = i64::from(sighting.committed);
        person.first = if person.commits == 0 { time } else { person.first.min(time) };
        person.last = person.last.max(time);
        person.commits += 1;
        person.sightings.push(sighting);
        if let Some(day) = arrival.map(|time| time / 86_400) {
            person.arrivals =
                (day.max(person.arrivals.0), if day > person.arrivals.0 { 1 } else { person.arrivals.1 + 1 });
        }
        person.standing += u32::from(arrival.is_none() || person.arrivals.1 <= COUNTED_PER_DAY);
        id
    }

    /// Joins the identities that a `.mailmap` groups. One that was merely pushed never joins two members.
    pub fn learn_mailmap(&mut self, groups: &[(Vec<BString>, Vec<BString>)], may_join_members: bool) {
        for (names, emails) in groups {
            let emails = emails.iter().filter_map(|email| identity::email_key(email));
            let keys: Vec<Key> = emails.chain(names.iter().filter_map(|name| identity::name_key(name))).collect();
            if !keys.is_empty() {
                let id = self.unite(&keys, may_join_members);
                if let Some(name) = names.first().filter(|_| may_join_members) {
                    self.people[id as usize].name = name.to_str_lossy().into_owned();
                }
            }
        }
    }

    fn is_member(&self, id: PersonId) -> bool {
        let listed = || self.roster.iter().any(|(_, keys)| self.find(keys).any(|other| other == id));
        (self.person(id).standing >= self.bar() || listed()) && !self.has_left(id)
    }

    fn is_former(&self, keys: &[Key], person: Option<PersonId>) -> bool {
        keys.iter().any(|key| self.former.contains(key)) || person.is_some_and(|id| self.has_left(id))
    }

    fn has_left(&self, id: PersonId) -> bool {
        self.find(&self.former).any(|other| other == id)
    }

    fn find<'a>(&'a self, keys: &'a [Key]) -> impl Iterator<Item = PersonId> + 'a {
        keys.iter().filter_map(|key| self.keys.get(key)).map(|&id| self.resolve(id))
    }

    fn resolve(&self, mut id: PersonId) -> PersonId {
        while let Some(other) = self.people[id as usize].same_as {
            id = other;
        }
        id
    }

    /// The one person that all `keys` name from now on.
    fn unite(&mut self, keys: &[Key], may_join_members: bool) -> PersonId {
        let mut id = self.claim_by(keys).person.unwrap_or_else(|| {
            self.people.push(Person::default());
            self.people.len() as u32 - 1
        });
        for &key in keys {
            let other = *self.keys.entry(key).or_insert(id);
            let other = self.resolve(other);
            let established = |id| self.is_member(id) || self.has_left(id);
            if other != id && (may_join_members || !(established(id) && established(other))) {
                id = self.join(id, other);
            }
        }
        id
    }

    fn join(&mut self, a: PersonId, b: PersonId) -> PersonId {
        // The smaller joins the larger, which keeps `resolve` short whatever a `.mailmap` lists.
        let weight = |id: PersonId| u64::from(self.person(id).commits) + u64::from(self.person(id).joined);
        let (kept, gone) = if weight(a) >= weight(b) { (a, b) } else { (b, a) };
        let gone =
            std::mem::replace(&mut self.people[gone as usize], Person { same_as: Some(kept), ..Person::default() });
        let person = &mut self.people[kept as usize];
        if gone.commits > 0 {
            (person.first, person.last) = (person.first.min(gone.first), person.last.max(gone.last));
        }
        person.commits += gone.commits;
        person.joined += gone.joined + 1;
        // Standing earned under throwaway names at once does not add up.
        let pushed = person.arrivals.1 > 0 && gone.arrivals.1 > 0;
        person.standing = if pushed { person.standing.max(gone.standing) } else { person.standing + gone.standing };
        person.aliases.extend(gone.aliases);
        person.aliases.truncate(MAX_ALIASES);
        person.sightings = person.sightings.merged(&gone.sightings);
        person.lane = person.lane.or(gone.lane);
        kept
    }
}
