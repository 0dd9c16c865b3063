//! Finds the traits of a commit's lines and files. Every byte written is read, in every kind of file.

use bstr::ByteSlice;
use rayon::prelude::*;

use super::{
    text::{self, hash},
    traits::{Trait, Traits, is_invisible},
    written::{LINES_PER_TASK, Written, WrittenLine},
};
use crate::{
    change::{Change, Content, File, Role, Status},
    model::seen::Lookup,
};

/// Traits this close together are taken as one passage's.
const SPOT_LINES: u32 = 25;
/// Wider than any alignment, and than most windows.
const ASIDE_COLUMNS: usize = 100;
const ASIDE_LINES: u32 = 40;
const DENSE_BYTES: usize = 600;
/// Longer than a SHA-512 in hex.
const ENCODED_BYTES: usize = 130;
const MEDIA: [&[u8]; 10] = [b"png", b"jpg", b"jpeg", b"gif", b"ico", b"webp", b"woff", b"woff2", b"ttf", b"eot"];

/// A place with traits: some neighbouring lines, or a whole file.
pub struct Spot {
    pub file: usize,
    /// With those of its file.
    pub traits: Traits,
    /// The lines that have any, in order.
    pub lines: Vec<(u32, Traits)>,
}

/// The spots of a commit, and what the hosts that it is the first to name add to the seen table.
pub fn find(change: &Change, is_merge: bool, written: &Written, seen: Lookup<'_>) -> (Vec<Spot>, Vec<u32>) {
    let marked = |line: &WrittenLine| {
        let (file, mut hosts) = (&change.files[line.file as usize], Vec::new());
        let mut traits = line_traits(change.text(line.line), file, seen, &mut hosts);
        traits.set(Trait::PushedAside, follows_blank_screen(file, line));
        (!traits.is_empty()).then_some((line.file as usize, line.number, traits, hosts))
    };
    let marked: Vec<_> = written.lines.par_iter().with_min_len(LINES_PER_TASK).filter_map(marked).collect();
    let (mut spots, mut unseen, mut marked) = (Vec::<Spot>::new(), Vec::new(), marked.into_iter().peekable());
    for (index, file) in change.files.iter().enumerate() {
        let is_written = || written.lines.binary_search_by_key(&index, |line| line.file as usize).is_ok();
        let of_file = file_traits(file, is_merge && is_written());
        let first = spots.len();
        while let Some((_, number, traits, hosts)) = marked.next_if(|line| line.0 == index) {
            unseen.extend(hosts);
            if spots[first..].last().is_none_or(|spot| number - spot.lines[0].0 >= SPOT_LINES) {
                spots.push(Spot { file: index, traits: of_file, lines: Vec::new() });
            }
            if let Some(spot) = spots.last_mut() {
                spot.traits |= traits;
                spot.lines.push((number, traits));
            }
        }
        if spots.len() == first && !of_file.is_empty() {
            spots.push(Spot { file: index, traits: of_file, lines: Vec::new() });
        }
    }
    (spots, unseen)
}

fn file_traits(file: &File, edited_in_merge: bool) -> Traits {
    let mut traits = Traits::default();
    let (is_new, remains) = (matches!(file.status, Status::Added | Status::Renamed), file.status != Status::Deleted);
    match file.role {
        Role::Ci => traits.set(if is_new { Trait::AddsCi } else { Trait::EditsCi }, true),
        Role::Build => traits.set(if is_new { Trait::AddsBuild } else { Trait::EditsBuild }, true),
        Role::Dependencies | Role::Lock => traits.set(Trait::EditsDependencies, true),
        _ => {}
    }
    traits.set(Trait::AddsBinary, remains && matches!(file.content, Content::Binary | Content::LfsPointer));
    traits.set(Trait::AddsLink, remains && matches!(file.content, Content::Symlink | Content::Submodule));
    traits.set(Trait::AddsExecutable, file.made_executable);
    let has_text = file.content == Content::Text && file.added().next().is_some();
    traits.set(Trait::Disguised, has_text && MEDIA.contains(&file.extension()));
    traits.set(Trait::EditsInMerge, edited_in_merge);
    traits
}

fn follows_blank_screen(file: &File, line: &WrittenLine) -> bool {
    let block = &file.blocks[file.blocks.partition_point(|block| block.line <= line.number).saturating_sub(1)];
    let before = &block.added[..(line.number - block.line) as usize];
    before.iter().rev().take_while(|line| line.weight == 0).count() >= ASIDE_LINES as usize
}

fn line_traits(line: &[u8], file: &File, seen: Lookup<'_>, unseen: &mut Vec<u32>) -> Traits {
    let mut traits = Traits::default();
    if !line.is_ascii() {
        unicode_traits(line, &mut traits);
    }
    if line.len() > ASIDE_COLUMNS {
        layout_traits(line, &mut traits);
    }
    // A lock file lists names that other people chose; what matters is where they come from.
    if file.role == Role::Lock {
        host_traits(line, seen, unseen, &mut traits);
        return traits;
    }
    // Prose and comments talk about all sorts of things, and run none of them.
    let is_talk = (file.role == Role::Prose || text::is_comment(line)) && !line.contains_str("*/");
    if !is_talk || traits.has(Trait::PushedAside) || traits.has(Trait::Dense) {
        for (start, word) in text::words(line) {
            word_traits(&line[..start], word, &line[start + word.len()..], &mut traits);
        }
        host_traits(line, seen, unseen, &mut traits);
        if file.role == Role::Dependencies {
            let sources = [".tar.gz", ".tgz", ".whl", ".zip", "index-url"];
            let is_archive = line.contains_str("://") && sources.iter().any(|source| line.contains_str(source));
            traits.set(Trait::DirectDependency, is_archive || line.contains_str("\"github:"));
        }
    }
    traits
}

fn unicode_traits(line: &[u8], traits: &mut Traits) {
    let (mut previous, mut run) = (' ', 0);
    for c in line.chars() {
        run = if is_invisible(c) { run + 1 } else { 0 };
        // Emoji and several scripts need a joiner or selector, but only next to their own characters.
        let is_stray = previous.is_ascii() && !matches!(c, '\u{fe0f}' | '\u{ad}' | '\u{feff}');
        traits.set(Trait::Invisible, run > 0 && (run > 6 || is_stray || c == '\u{202e}'));
        let is_look_alike = |c: char| matches!(c, '\u{400}'..='\u{52f}');
        let mixes = |a: char, b: char| a.is_ascii_alphabetic() && is_look_alike(b);
        traits.set(Trait::MixedScript, mixes(previous, c) || mixes(c, previous));
        previous = c;
    }
}

fn layout_traits(line: &[u8], traits: &mut Traits) {
    let (mut columns, mut encoded, mut marks) = (0, 0, 0);
    let indent = line.len() - line.trim_ascii_start().len();
    for (at, &byte) in line.iter().enumerate() {
        if matches!(byte, b' ' | b'\t') {
            columns += if byte == b'\t' { 4 } else { 1 };
        } else {
            // Tables, continuation marks and deeply nested arguments are aligned far out too.
            let is_code = |gap: usize| {
                (gap >= 2 * ASIDE_COLUMNS || at > indent)
                    && !matches!(byte, b'|' | b'\\' | b'#' | b'/')
                    && line.len() - at > 20
            };
            let gap = std::mem::take(&mut columns);
            traits.set(Trait::PushedAside, gap >= ASIDE_COLUMNS && is_code(gap));
        }
        encoded =
            if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'\\' | b'%') { encoded + 1 } else { 0 };
        traits.set(Trait::Encoded, encoded == ENCODED_BYTES);
        marks += usize::from(matches!(byte, b';' | b'(' | b'='));
    }
    traits.set(Trait::Dense, line.len() >= DENSE_BYTES && marks >= 30);
}

fn word_traits(before: &[u8], word: &[u8], after: &[u8], traits: &mut Traits) {
    let is_call = after.first() == Some(&b'(');
    let is_method = before.last() == Some(&b'.');
    let arguments = &after[..after.len().min(300)];
    let has_argument = |options: &[&str]| options.iter().any(|option| arguments.contains_str(option));
    match word {
        b"Function" | b"exec" if is_call && !is_method => traits.set(Trait::Evaluates, true),
        b"eval" | b"iex" | b"IEX" | b"runInThisContext" | b"runInNewContext" => traits.set(Trait::Evaluates, true),
        b"system" | b"popen" | b"Popen" | b"shell_exec" | b"passthru" | b"execve" => {
            traits.set(Trait::RunsProgram, is_call)
        }
        b"child_process" | b"execSync" | b"spawnSync" | b"subprocess" | b"powershell" | b"ProcessBuilder"
        | b"nohup" => {
            traits.set(Trait::RunsProgram, true);
        }
        b"sh" | b"bash" | b"zsh" | b"python" | b"python3" | b"node" | b"perl" | b"sudo" => {
            let is_piped = before.ends_with(b" |") || (before.ends_with(b"| ") && !before.ends_with(b"|| "));
            traits.set(Trait::PipesToShell, is_piped);
        }
        b"atob" | b"base64" | b"b64decode" | b"base64_decode" | b"decode64" | b"FromBase64String" | b"fromCharCode"
        | b"codePointAt" | b"unhexlify" | b"fromhex" | b"createDecipher" | b"createDecipheriv" | b"gzinflate" => {
            traits.set(Trait::Decodes, true);
        }
        b"curl" | b"wget" if after.starts_with(b" -") || has_argument(&["://"]) && after.starts_with(b" ") => {
            traits.set(Trait::Connects, true);
            traits.set(Trait::Uploads, has_argument(&[" -d ", " --data", " -F ", " -T ", " --post", "POST"]));
        }
        b"fetch" | b"urlopen" | b"urlretrieve" | b"sendBeacon" | b"DownloadString" => {
            traits.set(Trait::Connects, is_call)
        }
        b"requests" | b"axios" | b"https" => traits.set(Trait::Connects, after.starts_with(b".")),
        b"XMLHttpRequest" | b"WebRequest" => traits.set(Trait::Connects, true),
        b"tcp" => traits.set(Trait::Connects, before.ends_with(b"/dev/")),
        b"secrets" => traits.set(Trait::Credentials, after.starts_with(b".") || after.starts_with(b")")),
        b"id_rsa" | b"id_ed25519" | b"authorized_keys" | b"npmrc" | b"pypirc" | b"printenv" | b"mnemonic"
        | b"privateKey" => {
            traits.set(Trait::Credentials, true);
        }
        b"toJSON" | b"toJson" | b"tojson" | b"stringify" | b"dumps" | b"str" => {
            let everything = ["(secrets)", "(process.env)", "(os.environ)", "(dict(os.environ)"];
            traits.set(Trait::DumpsSecrets, everything.iter().any(|all| after.starts_with(all.as_bytes())));
        }
        b"rm" => {
            traits.set(Trait::Wipes, has_argument(&["-rf /*", "-rf / ", "-rf ~", "-rf $HOME", "no-preserve-root"]))
        }
        b"preinstall" | b"postinstall" | b"cmdclass" => traits.set(Trait::RunsOnInstall, true),
        _ if is_call => traits.set(Trait::Evaluates, text::parts(word).any(|part| part.eq_ignore_ascii_case(b"eval"))),
        _ => {}
    }
}

/// What the hosts that the `written` lines name add to the seen table.
pub fn hosts(change: &Change, written: &Written, seen: Lookup<'_>) -> Vec<u32> {
    let (mut unseen, scheme) = (Vec::new(), memchr::memmem::Finder::new("://"));
    for line in written.lines.iter().filter(|line| scheme.find(change.text(line.line)).is_some()) {
        line_traits(change.text(line.line), &change.files[line.file as usize], seen, &mut unseen);
    }
    unseen
}

fn host_traits(line: &[u8], seen: Lookup<'_>, unseen: &mut Vec<u32>, traits: &mut Traits) {
    for colon in memchr::memchr_iter(b':', line) {
        let Some(rest) = line[colon..].strip_prefix(b"://") else { continue };
        let length =
            rest.iter().take(253).take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte)).count();
        let host = rest[..length].to_str_lossy().to_ascii_lowercase();
        let address = host.parse::<std::net::Ipv4Addr>().ok();
        if let Some(address) = address {
            let is_local = address.is_loopback() || address.is_private() || address.is_unspecified();
            traits.set(Trait::BareAddress, !is_local && !address.is_documentation());
        }
        let is_loopback = address.is_some_and(|address| address.is_loopback());
        let is_placeholder =
            is_loopback || host.rsplit('.').take(2).any(|label| label == "example") || !host.contains('.');
        let hashes = [hash(b'h', host.as_bytes()), hash(b'H', host.as_bytes())];
        if !is_placeholder && !hashes.iter().all(|&hash| seen.has(hash)) {
            traits.set(Trait::NewHost, true);
            unseen.extend(hashes);
        }
    }
}
