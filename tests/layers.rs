//! The modules keep to the design in `docs/architecture.md`.

use std::fs;
use std::path::Path;

/// Each source file's path, its top module, and its text.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(|path| {
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        let module = name.split(['/', '\\', '.']).next().unwrap().to_owned();
        (name, module, fs::read_to_string(path).unwrap())
    });
    files.filter(|(_, module, _)| !["lib", "main", "bin"].contains(&module.as_str())).collect()
}

fn layer(module: &str) -> usize {
    let mut rows = include_str!("../docs/architecture.md").lines().filter_map(|line| line.split('|').nth(1));
    rows.position(|cell| cell.contains(&format!("`{module}`"))).unwrap_or_else(|| panic!("the table lacks {module}"))
}

/// The modules that the text after a `crate::` names: one, or each of a group in braces.
fn named(path: &str) -> Vec<&str> {
    let mut starts = vec![usize::from(path.starts_with('{'))];
    let mut depth = 0;
    for (at, c) in path.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        match (depth, c) {
            (0, _) => break,
            (1, ',') => starts.push(at + 1),
            _ => {}
        }
    }
    let word = |start: usize| path[start..].trim_start().split(|c: char| !c.is_alphabetic()).next();
    starts.into_iter().filter_map(word).filter(|word| !word.is_empty()).collect()
}

#[test]
fn modules_depend_one_way() {
    assert_eq!(named("{git::{Id, Ref}, team,\n};\nuse other::{a, b};"), ["git", "team"]);
    for (name, module, text) in sources() {
        for used in text.split("crate::").skip(1).flat_map(named) {
            assert!(used == module || layer(used) < layer(&module), "{name} may not use {used}");
        }
    }
}

#[test]
fn only_cli_prints_and_only_git_knows_the_back_end() {
    let reserved = [("cli", ["println!", "io::stdout", "io::stderr"]), ("git", ["git2::", "gix_", "gix::"])];
    for (name, module, text) in sources() {
        let product = text.split("#[cfg(test)]").next().unwrap();
        for (owner, words) in reserved {
            assert!(module == owner || !words.iter().any(|word| product.contains(word)), "{name} does {owner}'s job");
        }
    }
}
