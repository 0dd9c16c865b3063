//! Permissions in a repository that several Unix users write.
//!
//! Git applies `core.sharedRepository` to its folders, so whatever is made here follows the folder around it,
//! whichever user makes it and whatever their umask.

use std::fs::{self, File, Permissions};
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// Starts the name of a file that is still being written.
const DRAFT_PREFIX: &str = ".draft";

/// Creates a folder that is as widely shared as `like`, unless it exists.
pub fn create_dir(path: &Path, like: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    // Made aside and then renamed, so that no other user meets it with the wrong permissions.
    let aside = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(path.parent().unwrap_or(path))?;
    fs::set_permissions(aside.path(), fs::metadata(like)?.permissions())?;
    // A rename would replace a folder that is empty, under the feet of whoever just made it.
    fs::write(aside.path().join(".keep"), "")?;
    fs::rename(aside.path(), path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// A temporary file in `dir`, with the permissions that a finished one should have.
pub fn draft(dir: &Path) -> io::Result<NamedTempFile> {
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(dir, |name| File::create_new(name))?;
    if let Some(permissions) = widened(draft.as_file(), dir)? {
        draft.as_file().set_permissions(permissions)?;
    }
    Ok(draft)
}

/// Opens a file to read and append, creating it if need be.
pub fn open(path: &Path) -> io::Result<File> {
    if !path.exists() {
        let created = draft(path.parent().unwrap_or(path))?.persist_noclobber(path);
        if let Err(failure) = created
            && !path.exists()
        {
            return Err(failure.error);
        }
    }
    File::options().read(true).append(true).open(path)
}

/// Whether a killed writer may have left this file behind.
pub fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
}

#[cfg(unix)]
fn widened(file: &File, dir: &Path) -> io::Result<Option<Permissions>> {
    use std::os::unix::fs::PermissionsExt;
    const SETGID_OR_GROUP_WRITABLE: u32 = 0o2020;
    const STICKY: u32 = 0o1000;

    let folder = fs::metadata(if dir.as_os_str().is_empty() { Path::new(".") } else { dir })?.permissions().mode();
    // A sticky folder such as /tmp is open to all, but its files are not meant to be.
    let is_shared = folder & SETGID_OR_GROUP_WRITABLE != 0 && folder & STICKY == 0;
    let own = file.metadata()?.permissions().mode();
    Ok(is_shared.then(|| Permissions::from_mode(own | (folder & 0o664))))
}

#[cfg(not(unix))]
fn widened(_: &File, _: &Path) -> io::Result<Option<Permissions>> {
    Ok(None)
}
