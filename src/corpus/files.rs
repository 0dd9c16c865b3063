//! Finds source files and reads them as text.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use walkdir::{DirEntry, WalkDir};

/// Larger files are generated or data, rather than written by someone.
const MAX_BYTES: u64 = 1 << 20;
/// Names that git and file managers leave in folders. `._NAME` is another, from macOS.
const LITTER: [&str; 5] = [".git", ".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"];

/// Why a file has no text to work with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// There is nothing in it, so nothing is missed.
    Empty,
    /// It could not be looked at, for this reason.
    Unread(String),
}

impl Unusable {
    /// The reason, in words that follow the file's name.
    pub fn reason(&self) -> &str {
        match self {
            Self::Empty => "it is empty",
            Self::Unread(reason) => reason,
        }
    }
}

/// Reads a file as UTF-8 with `\n` line ends and no blank lines around it, so that how it was saved is not evidence.
pub fn read(path: &Path) -> Result<Vec<u8>, Unusable> {
    let refuse = |reason: &str| Err(Unusable::Unread(reason.to_owned()));
    let unreadable = |error: std::io::Error| Unusable::Unread(format!("it cannot be read: {error}"));
    let metadata = path.metadata().map_err(unreadable)?;
    if metadata.is_dir() {
        return refuse(match path.is_symlink() {
            true => "it is a link to a folder, and those are followed only when named",
            false => "it is a folder that cannot be listed",
        });
    } else if !metadata.is_file() {
        return refuse("it is not a regular file");
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(MAX_BYTES) as usize + 1);
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_BYTES {
        return refuse("it is larger than 1 MiB");
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    if text.contains('\0') {
        return refuse("it is binary, or UTF-16 without a byte order mark");
    }
    let blank = &text[..text.len() - text.trim_start().len()];
    let first_line = blank.rfind(['\r', '\n']).map_or(0, |end| end + 1);
    let mut text = text[first_line..].trim_end().as_bytes().replace("\r\n", "\n");
    text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    if text.is_empty() { Err(Unusable::Empty) } else { Ok(text) }
}

fn is_litter(name: &OsStr) -> bool {
    LITTER.iter().any(|litter| name == *litter) || name.as_encoded_bytes().starts_with(b"._")
}

fn is_hidden(name: &OsStr) -> bool {
    is_litter(name) || name.as_encoded_bytes().starts_with(b".")
}

/// Whether `path` is a link to a folder that holds it.
fn is_loop(path: &Path) -> bool {
    let holds_it = || Some(path.parent()?.canonicalize().ok()?.starts_with(path.canonicalize().ok()?));
    path.is_symlink() && holds_it().unwrap_or(false)
}

/// Everything under `root` but folders, by name. A folder that cannot be listed is kept, for `read` to report.
fn walk(root: &Path, ignore: fn(&OsStr) -> bool) -> impl Iterator<Item = PathBuf> {
    let wanted = move |entry: &DirEntry| {
        entry.depth() == 0 || !(ignore(entry.file_name()) || entry.path_is_symlink() && is_loop(entry.path()))
    };
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(wanted);
    entries.filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_dir() || entry.depth() == 0 && entry.path().is_dir() => None,
        Ok(entry) => Some(entry.into_path()),
        Err(error) => Some(error.path().unwrap_or(root).to_owned()),
    })
}

/// The files to judge under each of `paths`.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        let before = found.len();
        found.extend(walk(path, is_litter));
        ensure!(found.len() > before, "{} holds no files; name the files or folders to judge", path.display());
    }
    Ok(found)
}

/// One author's files.
pub struct Author {
    /// The name of their folder.
    pub name: String,
    /// The text of each file; never none.
    pub texts: Vec<Vec<u8>>,
}

impl Author {
    /// The texts, borrowed.
    pub fn writings(&self) -> Vec<&[u8]> {
        self.texts.iter().map(Vec::as_slice).collect()
    }
}

/// A folder with one subfolder per author.
pub struct Corpus {
    /// The authors, by name; never none.
    pub authors: Vec<Author>,
    /// What was left out, and why.
    pub passed_over: Vec<(PathBuf, String)>,
}

impl Corpus {
    /// Reads every author's files, at any depth. Hidden files and folders are nobody's work.
    pub fn read(folder: &Path) -> Result<Self> {
        let shown = folder.display();
        let entries = folder.read_dir().and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
        let entries = entries.with_context(|| format!("cannot list {shown}, which should hold a folder per author"))?;
        let mut paths: Vec<_> =
            entries.iter().filter(|entry| !is_hidden(&entry.file_name())).map(|entry| entry.path()).collect();
        paths.retain(|path| !is_loop(path));
        paths.sort();
        let (authors, passed_over): (Vec<_>, Vec<_>) = paths.par_iter().map(|path| read_author(path)).unzip();
        let corpus = Self { authors: authors.into_iter().flatten().collect(), passed_over: passed_over.concat() };
        let cause = corpus.passed_over.first().map(|(path, reason)| format!(" ({}: {reason})", path.display()));
        ensure!(
            !corpus.authors.is_empty(),
            "{shown} holds no author's work{}; put each author's source files in a folder of their own inside it",
            cause.unwrap_or_default()
        );
        Ok(corpus)
    }

    /// The author of this name.
    pub fn author(&self, name: &str) -> Option<&Author> {
        self.authors.iter().find(|author| author.name == name)
    }

    /// The texts of each author.
    pub fn writings(&self) -> Vec<Vec<&[u8]>> {
        self.authors.iter().map(Author::writings).collect()
    }
}

fn read_author(folder: &Path) -> (Option<Author>, Vec<(PathBuf, String)>) {
    if !folder.is_dir() {
        return (None, vec![(folder.to_owned(), "it is in no author's folder".to_owned())]);
    }
    let (mut texts, mut passed_over, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
    for path in walk(folder, is_hidden) {
        match read(&path) {
            // A copy would vouch for its original whenever one of them is held out.
            Ok(text) if !seen.insert(xxhash_rust::xxh3::xxh3_64(&text)) => {}
            Ok(text) => texts.push(text),
            Err(unusable) => passed_over.push((path, unusable.reason().to_owned())),
        }
    }
    if texts.is_empty() {
        passed_over.push((folder.to_owned(), "it holds no source file".to_owned()));
        return (None, passed_over);
    }
    let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    (Some(Author { name, texts }), passed_over)
}
