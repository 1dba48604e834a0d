//! A file that is being written, and takes its name only when it is complete.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

pub struct Pending {
    path: PathBuf,
    file: File,
    /// A name that is removed when dropped, but not if the process is killed. Without one the file is
    /// in no folder yet, so it vanishes however the process ends.
    name: Option<TempPath>,
    /// The file that it replaces.
    old: Option<Metadata>,
}

/// Has `make` create something under a spare name in the folder of `path`.
fn beside<T>(
    path: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".isaloom").make_in(folder_of(path), make)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

impl Pending {
    /// Starts the file that is to be `path`, which must be absolute and no symbolic link.
    pub fn create(path: PathBuf) -> io::Result<(Pending, File)> {
        let old = fs::metadata(&path).ok();
        // Renaming needs no leave to write the old file, so that is asked for here.
        let is_denied = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
        if let Some(old) = &old
            && (old.permissions().readonly()
                || File::options().write(true).open(&path).is_err_and(is_denied))
        {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        let (file, name) = match nameless::create_in(folder_of(&path)) {
            Some(file) => (file, None),
            None => {
                let (file, name) = beside(&path, |name| File::create_new(name))?.into_parts();
                (file, Some(name))
            }
        };
        if let Some(old) = &old {
            inherit(&file, old, false)?;
        }
        Ok((Pending { path, file: file.try_clone()?, name, old }, file))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts the file in place, and in one step replaces any that is there.
    pub fn finish(self) -> io::Result<()> {
        if let Some(old) = &self.old {
            inherit(&self.file, old, true)?;
        }
        let name = match self.name {
            Some(name) => name,
            None => beside(&self.path, |name| nameless::link(&self.file, name))?.into_temp_path(),
        };
        Ok(name.persist(&self.path)?)
    }
}

/// Gives `file` the old one's owner and mode. What the mode grants for the sake of an owner or a group
/// that we cannot give it is dropped, and so is the privilege of a file that is not `complete`.
#[cfg(unix)]
fn inherit(file: &File, old: &Metadata, complete: bool) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    const SET_USER: u32 = 0o4000;
    const SET_GROUP: u32 = 0o2000;
    const GROUP: u32 = 0o070;
    let has_owner = fchown(file, Some(old.uid()), None).is_ok();
    let has_group = fchown(file, None, Some(old.gid())).is_ok();
    let mut mode = old.mode();
    if !(has_owner && has_group && complete) {
        mode &= !(SET_USER | SET_GROUP);
    }
    if !has_group {
        // The members of its new group had the rights of everybody else.
        mode &= !GROUP | mode << 3;
    }
    file.set_permissions(fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
fn inherit(file: &File, old: &Metadata, _: bool) -> io::Result<()> {
    file.set_permissions(old.permissions())
}

/// Only Linux has files without a name.
#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create_in(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    fn alias(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// Nothing if the file system has no such files, or there is no `/proc` to name one through.
    pub fn create_in(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from(0o666)).ok()?);
        alias(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, alias(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}
