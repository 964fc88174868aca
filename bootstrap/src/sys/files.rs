//! What the standard library does not say of files and file systems.

use std::fs;
use std::io;
use std::path::Path;

use rustix::fs::{Access, AtFlags, CWD, Timespec, Timestamps};

pub fn may_execute(path: &Path) -> bool {
    rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

pub fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, Access::WRITE_OK).is_ok()
}

/// Sets the times of the link itself, in seconds since 1970.
pub fn set_link_time(link: &Path, seconds: u64) -> io::Result<()> {
    let time = Timespec {
        tv_sec: seconds.cast_signed(),
        tv_nsec: 0,
    };
    let times = Timestamps {
        last_access: time,
        last_modification: time,
    };
    Ok(rustix::fs::utimensat(
        CWD,
        link,
        &times,
        AtFlags::SYMLINK_NOFOLLOW,
    )?)
}

/// Nothing unless the folders in `folder` list their files by age, as a file system in memory does.
pub fn lists_newest_first(folder: &Path) -> Option<bool> {
    let direction = |names: [&str; 4]| {
        let probe = tempfile::tempdir_in(folder).ok()?;
        for name in names {
            fs::write(probe.path().join(name), "").ok()?;
        }
        let entries = fs::read_dir(&probe).ok()?.flatten();
        let listed: Vec<_> = entries.map(|entry| entry.file_name()).collect();
        let is_newest_first = listed.iter().rev().eq(names);
        (is_newest_first || listed == names).then_some(is_newest_first)
    };
    let forward = direction(["a", "b", "c", "d"]);
    forward.filter(|_| forward == direction(["d", "c", "b", "a"]))
}

/// The bytes that this user may still write in `folder`; nothing if its file system has no fixed size.
pub fn free_space(folder: &Path) -> io::Result<Option<u64>> {
    let disk = rustix::fs::statvfs(folder)?;
    let blocks = if rustix::process::geteuid().is_root() {
        disk.f_bfree
    } else {
        disk.f_bavail
    };
    Ok((disk.f_blocks > 0).then(|| blocks.saturating_mul(disk.f_frsize)))
}

/// Whether `folder` is on a file system that was mounted `noexec`. Only Linux says.
pub fn forbids_programs(folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    let flag = rustix::fs::StatVfsMountFlags::NOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flag = rustix::fs::StatVfsMountFlags::empty();
    rustix::fs::statvfs(folder).is_ok_and(|disk| disk.f_flag.intersects(flag))
}
