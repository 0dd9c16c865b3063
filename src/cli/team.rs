//! `softid team`: the members, their aliases, and how much is known of each.

use std::io;

use anyhow::Result;
use serde::Serialize;

use super::open::RepoArgs;
use super::{Status, output};
use crate::report::page::Page;
use crate::report::words;
use crate::team::{Person, Team};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    output: output::RecordArgs,
}

#[derive(Default, Serialize)]
struct Member<'a> {
    name: &'a str,
    aliases: &'a [String],
    commits: u32,
    /// The days of their first and last commits.
    first: Option<String>,
    last: Option<String>,
    /// What their commits are compared with.
    known: &'static str,
}

pub(super) fn run(args: Args) -> Result<Status> {
    let team = args.repo.open()?.knowledge()?.team;
    let members = members(&team);
    args.output.emit(&members, |page| write_table(page, &members))?;
    output::note(format_args!(
        "{}. It takes {} commits to be one; the softid.member and softid.former settings add and remove people.",
        words::count(members.len(), "member"),
        team.bar()
    ));
    output::note("If one person is listed twice, join their names in .mailmap.");
    Ok(Status::Clean)
}

fn members(team: &Team) -> Vec<Member<'_>> {
    let established = team.members().into_iter().map(|id| {
        let Person { name, aliases, commits, first, last, lane, .. } = team.person(id);
        let known = if lane.is_some() { "style, habits" } else { "habits" };
        Member {
            name,
            aliases,
            commits: *commits,
            first: Some(words::day(*first)),
            last: Some(words::day(*last)),
            known,
        }
    });
    established.chain(team.newcomers().map(|name| Member { name, known: "nothing", ..Member::default() })).collect()
}

fn write_table(page: &mut Page, members: &[Member]) -> io::Result<()> {
    let mut rows = Vec::new();
    for member in members {
        let [first, last] = [&member.first, &member.last].map(|day| day.clone().unwrap_or_default());
        rows.push([
            words::number(member.commits as usize),
            first,
            last,
            member.known.to_owned(),
            member.name.to_owned(),
        ]);
        for alias in member.aliases {
            let short = alias.strip_prefix(member.name).filter(|rest| rest.starts_with(" <")).unwrap_or(alias);
            rows.push(["", "", "", "", &format!("  {}", short.trim_start())].map(str::to_owned));
        }
    }
    page.table(0, [">commits", "first", "last", "known", "member and aliases"], &rows)
}
