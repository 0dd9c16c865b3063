//! Model storage: named arrays in one safetensors file, mapped rather than parsed.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytemuck::Pod;
use crc32fast::Hasher;
use memmap2::Mmap;
use rayon::prelude::*;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The header's only metadata key: safetensors writes several in random order.
const STAMP_KEY: &str = "softid";
/// A safetensors file opens with its header's length in this many bytes.
const LENGTH_BYTES: usize = size_of::<u64>();
/// The data starts on a cache line, which suits any element type.
const DATA_ALIGNMENT: usize = 64;
/// Checking a model is most of a short command's time, so threads share it in pieces of this size.
const CHECKED_TOGETHER: usize = 256 << 10;

/// A slice that is either part of a mapped file or owned.
#[derive(Clone, Debug, Default)]
pub struct Array<T: Pod> {
    mapped: Option<(Arc<Mmap>, Range<usize>)>,
    owned: Vec<T>,
}

impl<T: Pod> Array<T> {
    /// The elements for changing; mapped ones are copied first.
    pub fn to_mut(&mut self) -> &mut Vec<T> {
        if self.mapped.is_some() {
            *self = self.to_vec().into();
        }
        &mut self.owned
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.mapped {
            Some((map, range)) => bytemuck::cast_slice(&map[range.clone()]),
            None => &self.owned,
        }
    }
}

impl<T: Pod> From<Vec<T>> for Array<T> {
    fn from(owned: Vec<T>) -> Self {
        Self { mapped: None, owned }
    }
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    kind: String,
    version: u32,
    checksum: u32,
}

/// Covers names and lengths too, so a damaged header cannot swap or shift arrays unnoticed.
fn checksum<'a>(entries_by_name: impl Iterator<Item = (&'a String, &'a [u8])>) -> u32 {
    let entries: Vec<_> =
        entries_by_name.map(|(name, bytes)| (name, (bytes.len() as u64).to_le_bytes(), bytes)).collect();
    let pieces = entries
        .iter()
        .flat_map(|(name, length, bytes)| [name.as_bytes(), length].into_iter().chain(bytes.chunks(CHECKED_TOGETHER)));
    let hash = |mut hasher: Hasher, piece: &[u8]| {
        hasher.update(piece);
        hasher
    };
    let combine = |mut first: Hasher, second: Hasher| {
        first.combine(&second);
        first
    };
    Vec::from_iter(pieces)
        .into_par_iter()
        .with_max_len(8)
        .fold(Hasher::new, hash)
        .reduce(Hasher::new, combine)
        .finalize()
}

struct Entry<'a> {
    bytes: Cow<'a, [u8]>,
    alignment: usize,
}

/// Collects named arrays and values, then writes them as one file.
#[derive(Default)]
pub struct TensorWriter<'a> {
    entries: BTreeMap<String, Entry<'a>>,
    failure: Option<postcard::Error>,
}

impl<'a> TensorWriter<'a> {
    /// Adds an array that can be mapped back without copying.
    pub fn array<T: Pod>(&mut self, name: &str, data: &'a [T]) {
        self.insert(name, Entry { bytes: Cow::Borrowed(bytemuck::cast_slice(data)), alignment: align_of::<T>() });
    }

    /// Adds a value that is parsed when read back.
    pub fn value<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        match postcard::to_stdvec(value) {
            Ok(bytes) => self.insert(name, Entry { bytes: Cow::Owned(bytes), alignment: 1 }),
            Err(error) => self.failure = Some(error),
        }
    }

    fn insert(&mut self, name: &str, entry: Entry<'a>) {
        let previous = self.entries.insert(name.to_owned(), entry);
        debug_assert!(previous.is_none(), "{name} was stored twice");
    }

    /// Replaces `path` atomically: whatever goes wrong, the previous file survives.
    pub fn save(self, path: &Path, kind: &str, version: u32) -> Result<()> {
        self.replace(path, kind, version).map_err(|error| {
            let (path, cause) = (path.display(), error.root_cause());
            anyhow!("cannot write {path}: {cause}; check that its folder exists, is writable and has free space")
        })
    }

    fn replace(self, path: &Path, kind: &str, version: u32) -> Result<()> {
        if let Some(error) = self.failure {
            return Err(error.into());
        }
        let checksum = checksum(self.entries.iter().map(|(name, entry)| (name, &*entry.bytes)));
        // Safetensors allows no padding, but a size is a multiple of its alignment, so this order needs none.
        let mut entries: Vec<_> = self.entries.into_iter().collect();
        entries.sort_by_key(|(_, entry)| Reverse(entry.alignment));
        let header = header(&entries, &Stamp { kind: kind.to_owned(), version, checksum })?;

        let temporary = crate::sharing::draft(path.parent().unwrap_or(Path::new(".")))?;
        let (file, (writing, ended)) = (temporary.as_file(), mpsc::channel::<()>());
        let write = move || {
            let _until_it_returns = writing;
            let mut out = BufWriter::with_capacity(1 << 16, file);
            out.write_all(&(header.len() as u64).to_le_bytes())?;
            out.write_all(&header)?;
            entries.iter().try_for_each(|(_, entry)| out.write_all(&entry.bytes))?;
            out.flush()
        };
        // The disk takes the start while the rest is still being copied.
        let sync = move || {
            while ended.recv_timeout(Duration::from_millis(1)) == Err(RecvTimeoutError::Timeout) {
                file.sync_data()?;
            }
            Ok(())
        };
        let (written, synced) = rayon::join(write, sync);
        written.and(synced)?;
        file.sync_all()?;
        temporary.persist(path)?;
        Ok(())
    }
}

fn header(entries: &[(String, Entry<'_>)], stamp: &Stamp) -> Result<Vec<u8>> {
    let mut end = 0;
    let tensors = entries.iter().map(|(name, entry)| {
        let size = entry.bytes.len();
        end += size;
        (name.clone(), TensorInfo { dtype: Dtype::U8, shape: vec![size], data_offsets: (end - size, end) })
    });
    let stamp = HashMap::from([(STAMP_KEY.to_owned(), serde_json::to_string(stamp)?)]);
    let mut header = serde_json::to_vec(&Metadata::new(Some(stamp), tensors.collect())?)?;
    header.resize((LENGTH_BYTES + header.len()).next_multiple_of(DATA_ALIGNMENT) - LENGTH_BYTES, b' ');
    Ok(header)
}

/// A mapped file written by [`TensorWriter`]. Its errors say what is wrong; callers add the remedy.
#[derive(Debug)]
pub struct TensorFile {
    path: PathBuf,
    map: Arc<Mmap>,
    ranges: BTreeMap<String, Range<usize>>,
    checksum: u32,
}

impl TensorFile {
    /// Maps the file and checks its header, without reading the data.
    pub fn open(path: &Path, kind: &str, version: u32) -> Result<Self> {
        let shown = path.display();
        let unreadable = || format!("cannot read {shown}");
        ensure!(path.metadata().with_context(unreadable)?.is_file(), "{shown} is not a file");
        let file = File::open(path).with_context(unreadable)?;
        // SAFETY: these files are only ever replaced by a rename, never changed in place.
        let map = unsafe { Mmap::map(&file) }.with_context(unreadable)?;
        let (header_length, metadata) = SafeTensors::read_metadata(&map).map_err(|error| match error {
            SafeTensorError::MetadataIncompleteBuffer => anyhow!("{shown} is damaged: it is cut short or added to"),
            _ => anyhow!("{shown} is damaged, or is not a {kind} file"),
        })?;
        let stamp = metadata.metadata().as_ref().and_then(|pairs| pairs.get(STAMP_KEY));
        let stamp = stamp.and_then(|text| serde_json::from_str::<Stamp>(text).ok()).filter(|stamp| stamp.kind == kind);
        let stamp = stamp.with_context(|| format!("{shown} is not a {kind} file"))?;
        ensure!(
            stamp.version == version,
            "{shown} has format version {}, but this softid reads version {version}",
            stamp.version
        );
        let data = LENGTH_BYTES + header_length;
        let ranges = metadata.tensors().into_iter();
        let ranges = ranges.map(|(name, info)| (name, data + info.data_offsets.0..data + info.data_offsets.1));
        Ok(Self { path: path.to_owned(), ranges: ranges.collect(), map: Arc::new(map), checksum: stamp.checksum })
    }

    /// Reads all the data and compares it with the stored checksum.
    pub fn verify(&self) -> Result<()> {
        let actual = checksum(self.ranges.iter().map(|(name, range)| (name, &self.map[range.clone()])));
        ensure!(actual == self.checksum, "{} is damaged: its checksum does not match", self.path.display());
        Ok(())
    }

    /// Maps an array.
    pub fn array<T: Pod>(&self, name: &str) -> Result<Array<T>> {
        let range = self.range(name)?;
        self.require(bytemuck::try_cast_slice::<u8, T>(&self.map[range.clone()]).is_ok(), name)?;
        Ok(Array { mapped: Some((Arc::clone(&self.map), range)), owned: Vec::new() })
    }

    /// Parses a value.
    pub fn value<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        postcard::from_bytes(&self.map[self.range(name)?]).map_err(|_| self.damaged(name))
    }

    /// Reports the part `name` as damaged unless it is `sound`, for checks that only its reader can make.
    pub fn require(&self, sound: bool, name: &str) -> Result<()> {
        if sound { Ok(()) } else { Err(self.damaged(name)) }
    }

    fn range(&self, name: &str) -> Result<Range<usize>> {
        self.ranges.get(name).cloned().ok_or_else(|| self.damaged(name))
    }

    fn damaged(&self, name: &str) -> anyhow::Error {
        anyhow!("{} is damaged: its part `{name}` is missing or malformed", self.path.display())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(path: &Path) -> Vec<u8> {
        let mut out = TensorWriter::default();
        out.array("bytes", &[1u8, 2, 3]);
        out.array("none", &[0u32; 0]);
        out.array("wide", &[7u64, 8]);
        out.value("name", "ada");
        out.save(path, "sample", 1).unwrap();
        std::fs::read(path).unwrap()
    }

    #[test]
    fn arrays_map_back_and_copy_on_write() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        assert_eq!(sample(&path), sample(&path));
        let file = TensorFile::open(&path, "sample", 1).unwrap();
        file.verify().unwrap();
        assert_eq!(file.value::<String>("name").unwrap(), "ada");
        assert!(file.array::<u32>("none").unwrap().is_empty());
        assert!(file.array::<u64>("bytes").is_err());
        let mut wide = file.array::<u64>("wide").unwrap();
        wide.to_mut().push(9);
        assert_eq!(*wide, [7, 8, 9]);
        assert_eq!(*file.array::<u64>("wide").unwrap(), [7, 8]);
    }

    #[test]
    fn foreign_truncated_and_altered_files_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        let mut bytes = sample(&path);
        let error = |kind, version| TensorFile::open(&path, kind, version).unwrap_err().to_string();
        assert!(error("other", 1).contains("is not a other file"));
        assert!(error("sample", 2).contains("format version 1"));
        for length in 0..bytes.len() {
            std::fs::write(&path, &bytes[..length]).unwrap();
            assert!(error("sample", 1).contains("damaged"), "cut at {length}");
        }
        *bytes.last_mut().unwrap() ^= 1;
        std::fs::write(&path, &bytes).unwrap();
        assert!(TensorFile::open(&path, "sample", 1).unwrap().verify().is_err());
    }
}
