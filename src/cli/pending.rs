//! A file that is being written, and takes its name only when it is complete.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

pub struct Pending {
    path: PathBuf,
    draft: Draft,
}

enum Draft {
    /// Removed when dropped, but not if the process is killed.
    Named(TempPath),
    /// In no folder yet, so it vanishes however the process ends.
    #[cfg(target_os = "linux")]
    Nameless(File),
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
    /// Starts the file that is to be `path`, which must be absolute.
    pub fn create(path: PathBuf) -> io::Result<(Pending, File)> {
        #[cfg(target_os = "linux")]
        if let Some(file) = nameless::create_in(folder_of(&path)) {
            return Ok((Pending { path, draft: Draft::Nameless(file.try_clone()?) }, file));
        }
        let (file, name) = beside(&path, |name| File::create_new(name))?.into_parts();
        Ok((Pending { path, draft: Draft::Named(name) }, file))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts the file in place, and in one step replaces any that is there.
    pub fn finish(self) -> io::Result<()> {
        let name = match self.draft {
            Draft::Named(name) => name,
            #[cfg(target_os = "linux")]
            Draft::Nameless(file) => {
                beside(&self.path, |name| nameless::link(&file, name))?.into_temp_path()
            }
        };
        Ok(name.persist(&self.path)?)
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
