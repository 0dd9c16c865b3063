//! Permissions in a repository that several Unix users write.
//!
//! Git applies `core.sharedRepository` to its folders, so whatever is made here follows the folder around it,
//! whichever user makes it and whatever their umask.

use std::fs::{self, File};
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
    open(&aside.path().join(".keep"))?;
    fs::rename(aside.path(), path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// A temporary file in `dir`, with the permissions that a finished one should have.
pub fn draft(dir: &Path) -> io::Result<NamedTempFile> {
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(dir, |name| File::create_new(name))?;
    share(draft.path(), dir)?;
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

/// Opens a new file or folder to those who share `dir`, if any do.
#[cfg(unix)]
pub fn share(path: &Path, dir: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    const SETGID_OR_GROUP_WRITABLE: u32 = 0o2020;
    const STICKY: u32 = 0o1000;

    let folder = fs::metadata(dir.join("."))?.permissions().mode();
    // A sticky folder such as /tmp is open to all, but its files are not meant to be.
    if folder & SETGID_OR_GROUP_WRITABLE == 0 || folder & STICKY != 0 {
        return Ok(());
    }
    let own = fs::metadata(path)?;
    let granted = folder & if own.is_dir() { 0o775 } else { 0o664 };
    fs::set_permissions(path, fs::Permissions::from_mode(own.permissions().mode() | granted))
}

/// Elsewhere, new files inherit their folder's access rules.
#[cfg(not(unix))]
pub fn share(_: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}
