//! The examples at the end of each command's help.

use clap::Command;
use clap::builder::Styles;

/// What each example is for, and its command line. It is shown under the command that it runs.
const EXAMPLES: &[(&str, &str)] = &[
    ("Watch the hook refuse two forgeries", "softid demo"),
    ("Keep the repositories, to try other commands on", "softid demo --keep tour"),
    ("Build the model, or bring it up to date", "softid train"),
    ("Learn up to a release, and keep the model elsewhere", "softid train --rev v2.0 --model /tmp/v2.model"),
    ("Judge the branch that is checked out", "softid scan"),
    ("Judge a pull request, in a project that welcomes strangers", "softid scan main..feature --fail-on suspect"),
    ("Judge patches that came by mail", "softid scan series.mbox"),
    ("List the most suspicious commits in this repository's history", "softid audit"),
    ("Write a page to browse, with diffs", "softid audit --since 2024-01-01 --output audit.html"),
    ("After a breach, judge everything that a trusted tag lacks", "softid audit --known-good v2.0"),
    ("Audit every repository in a folder", "softid audit mirrors --output fleet.jsonl"),
    ("Show why the newest commit got its verdict", "softid explain HEAD"),
    ("Show a commit that the server refused", "softid explain 1a2b3c4 --repo /srv/git/app.git"),
    ("See who counts as a member", "softid team"),
    ("Report forgeries, and accept every push", "softid install /srv/git/app.git"),
    ("Refuse what is flagged", "softid install /srv/git/app.git --block"),
    ("Check what leaves this clone", "softid install --pre-push"),
    ("Put the earlier hooks back", "softid uninstall /srv/git/app.git"),
    ("Check on a server; exits 2 if a push could not be judged now", "softid status --repo /srv/git/app.git"),
    ("See what was flagged this week", "softid log --days 7"),
    ("Export every finding", "softid log --all --output pushes.csv"),
    ("Let a flagged commit through", "softid approve 1a2b3c4 --reason 'confirmed by phone'"),
    ("Keep an intruder's commit out of the model", "softid reject 1a2b3c4 --reason 'stolen token'"),
    ("In a pre-receive script of your own", "softid hook pre-receive --block"),
    ("In a post-receive script of your own", "softid hook post-receive"),
    ("In a pre-push script of your own", "softid hook pre-push origin"),
    ("From cron, retry notices that were not delivered", "softid hook catch-up --repo /srv/git/app.git"),
    ("After rewriting the default branch on purpose", "softid hook catch-up --trust-history"),
    ("Measure catches and false alarms on this repository", "softid evaluate"),
    ("Also try passages pasted from another project", "softid evaluate --foreign ../other-project"),
    ("Turn a saved audit into a page", "softid report audit.jsonl --output audit.html"),
    ("Merge two shards", "softid report shard-1.jsonl shard-2.jsonl --output fleet.jsonl"),
    ("Is this file by any of the known authors?", "softid corpus check --known known loose.c"),
    ("Which of them wrote each file?", "softid corpus attribute --known known handed-in"),
    ("How well does check work on these authors?", "softid corpus evaluate --known known"),
    ("For bash", "softid completions bash > ~/.local/share/bash-completion/completions/softid"),
    ("For fish", "softid completions fish > ~/.config/fish/completions/softid.fish"),
    ("Install the pages for your own account", "softid man ~/.local/share/man/man1"),
];

/// A command with subcommands shows the first example of each of these, or of all if it has none of them.
const FIRST_STEPS: [&str; 4] = ["demo", "audit", "scan", "install"];

/// Adds the examples to `command`, which is typed as `path`, and to its subcommands.
pub(super) fn add(command: Command, path: &str) -> Command {
    let mut names: Vec<_> = FIRST_STEPS.into_iter().filter(|name| command.find_subcommand(name).is_some()).collect();
    if names.is_empty() {
        names.extend(command.get_subcommands().map(Command::get_name));
    }
    let examples: Vec<_> = match names[..] {
        [] => of(path).collect(),
        _ => names.iter().filter_map(|name| of(&format!("{path} {name}")).next()).collect(),
    };
    let examples: Vec<_> = examples.iter().map(|(purpose, line)| format!("  # {purpose}\n  {line}")).collect();
    let heading = *Styles::default().get_header();
    let earlier = command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
    command.after_help(format!("{earlier}{heading}Examples:{heading:#}\n{}", examples.join("\n\n"))).mut_subcommands(
        |subcommand| {
            let path = format!("{path} {}", subcommand.get_name());
            add(subcommand, &path)
        },
    )
}

fn of(path: &str) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    EXAMPLES.iter().filter(move |(_, line)| format!("{line} ").starts_with(&format!("{path} ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_parses() {
        for (_, line) in EXAMPLES {
            let words = shlex::split(line).unwrap().into_iter().take_while(|word| word != ">");
            crate::cli::command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }

    #[test]
    fn every_command_has_an_example() {
        let mut commands = vec![crate::cli::command()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().unwrap().to_string();
            assert!(help.contains("\n  softid "), "add an example for `{command}`");
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
