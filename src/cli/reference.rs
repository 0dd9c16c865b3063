//! Keeps `docs/cli.md` equal to the definition of the command line.

use std::{env, fs};

use clap::{Arg, Command};

const PREFACE: &str = "# Command reference

<!-- Generated: run `UPDATE_DOCS=1 cargo test docs` after changing a command. -->

`git softid` is the same as `softid`. Flags override [settings](settings.md).
";

#[test]
fn the_reference_in_the_docs_is_current() {
    let mut command = super::command().disable_help_subcommand(true);
    command.build();
    let text = PREFACE.to_owned() + &section(&mut command, "softid");
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, &text).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == text, "docs/cli.md is stale; run `UPDATE_DOCS=1 cargo test docs`");
}

fn section(command: &mut Command, path: &str) -> String {
    let usage = command.render_usage().to_string();
    let mut text = format!("\n## {path}\n\n{}.\n\n```text\n{usage}\n```\n", command.get_about().unwrap());
    let link = |subcommand: &Command| {
        let anchor = format!("{path} {subcommand}").replace(' ', "-");
        format!("| [`{subcommand}`](#{anchor}) | {} |\n", subcommand.get_about().unwrap())
    };
    text += &table("command", command.get_subcommands().map(link).collect());
    let is_own = |arg: &&Arg| path == "softid" || !(arg.is_global_set() || arg.get_id() == "help");
    text +=
        &table("argument", command.get_arguments().filter(|arg| !arg.is_hide_set()).filter(is_own).map(row).collect());

    let after = command.get_after_help().unwrap().to_string();
    let (remarks, examples) = after.split_once("Examples:\n").unwrap();
    text += &format!("\n{remarks}```sh\n{}\n```\n", examples.lines().map(str::trim).collect::<Vec<_>>().join("\n"));
    for subcommand in command.get_subcommands_mut() {
        text += &section(subcommand, &format!("{path} {subcommand}"));
    }
    text
}

fn table(heading: &str, rows: String) -> String {
    if rows.is_empty() { rows } else { format!("\n| {heading} | meaning |\n|---|---|\n{rows}") }
}

fn row(arg: &Arg) -> String {
    let mut help = arg.get_help().unwrap_or_else(|| panic!("{arg} has no help")).to_string();
    if arg.get_action().takes_values() {
        let values: Vec<_> = arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
        help.extend(arg.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())));
        help.extend((!values.is_empty()).then(|| format!(" ({})", values.join(", "))));
    }
    let short = arg.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
    format!("| {short}`{arg}` | {} |\n", help.replace('|', "\\|").replace('*', "\\*"))
}
