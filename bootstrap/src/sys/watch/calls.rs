//! The system calls that are watched, and how to read their arguments.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::{Call, OpenMode, Task};
use Kind::*;
use Start::*;

/// The kernel's names for x86-64, 32-bit x86 and AArch64, in the order of the columns of [`CALLS`].
pub const MACHINES: [u32; 3] = [0xc000_003e, 0x4000_0003, 0xc000_00b7];
const X86_32: usize = 1;
pub const NONE: u32 = u32::MAX;
/// Set in the numbers of x32's calls, which have a table of their own.
pub const X32: u32 = 0x4000_0000;

const PAGE: u64 = 4096;
const LONGEST_ARGUMENT: usize = 128 << 10;

/// Where a relative path starts: in the working folder, or at the descriptor that comes before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Plain,
    At,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Open(Start),
    OpenHow,
    Creat,
    Truncate,
    Run(Start),
    Probe(Start),
    ProbeLink(Start),
    /// With the position of its `AT_` flags.
    ProbeWithFlags(usize),
    List,
    Rename(Start),
    HardLink(Start),
    Symlink(Start),
    Create(Start),
    Remove(Start),
    /// Ends a thread, and a process with it if that is its only one.
    Exit,
    ExitGroup,
    SetHandler,
    Ring,
    /// Changes what paths mean, or gets around them.
    Remount,
}

pub const CALLS: &[(Kind, [u32; 3])] = &[
    (Open(Plain), [2, 5, NONE]),           // open
    (Open(At), [257, 295, 56]),            // openat
    (OpenHow, [437, 437, 437]),            // openat2
    (Creat, [85, 8, NONE]),                // creat
    (Truncate, [76, 92, 45]),              // truncate
    (Truncate, [NONE, 193, NONE]),         // truncate64
    (Run(Plain), [59, 11, 221]),           // execve
    (Run(At), [322, 358, 281]),            // execveat
    (Probe(Plain), [4, 106, NONE]),        // stat
    (Probe(Plain), [NONE, 195, NONE]),     // stat64
    (Probe(Plain), [21, 33, NONE]),        // access
    (Probe(Plain), [80, 12, 49]),          // chdir
    (Probe(At), [269, 307, 48]),           // faccessat
    (ProbeLink(Plain), [6, 107, NONE]),    // lstat
    (ProbeLink(Plain), [NONE, 196, NONE]), // lstat64
    (ProbeLink(Plain), [89, 85, NONE]),    // readlink
    (ProbeLink(At), [267, 305, 78]),       // readlinkat
    (ProbeWithFlags(3), [262, 300, 79]),   // newfstatat
    (ProbeWithFlags(3), [439, 439, 439]),  // faccessat2
    (ProbeWithFlags(2), [332, 383, 291]),  // statx
    (List, [78, 141, NONE]),               // getdents
    (List, [217, 220, 61]),                // getdents64
    (Rename(Plain), [82, 38, NONE]),       // rename
    (Rename(At), [264, 302, 38]),          // renameat
    (Rename(At), [316, 353, 276]),         // renameat2
    (HardLink(Plain), [86, 9, NONE]),      // link
    (HardLink(At), [265, 303, 37]),        // linkat
    (Symlink(Plain), [88, 83, NONE]),      // symlink
    (Symlink(At), [266, 304, 36]),         // symlinkat
    (Create(Plain), [83, 39, NONE]),       // mkdir
    (Create(At), [258, 296, 34]),          // mkdirat
    (Create(Plain), [133, 14, NONE]),      // mknod
    (Create(At), [259, 297, 33]),          // mknodat
    (Remove(Plain), [87, 10, NONE]),       // unlink
    (Remove(Plain), [84, 40, NONE]),       // rmdir
    (Remove(At), [263, 301, 35]),          // unlinkat
    (Exit, [60, 1, 93]),                   // exit
    (ExitGroup, [231, 252, 94]),           // exit_group
    (SetHandler, [13, 174, 134]),          // rt_sigaction
    (Ring, [425, 425, 425]),               // io_uring_setup
    (Remount, [161, 61, 51]),              // chroot
    (Remount, [155, 217, 41]),             // pivot_root
    (Remount, [165, 21, 40]),              // mount
    (Remount, [429, 429, 429]),            // move_mount
    (Remount, [308, 346, 268]),            // setns
    (Remount, [304, 342, 265]),            // open_by_handle_at
];

/// A call that waits for us.
pub struct Request {
    task: Task,
    kind: Option<Kind>,
    arguments: [u64; 6],
    pointer_size: usize,
}

impl Request {
    pub fn new(task: Task, data: &libc::seccomp_data) -> Request {
        let machine = MACHINES.iter().position(|machine| *machine == data.arch);
        let row = |column: usize| {
            CALLS
                .iter()
                .find(|(_, numbers)| numbers[column] == data.nr.cast_unsigned())
        };
        let is_narrow = machine == Some(X86_32);
        Request {
            task,
            kind: machine.and_then(row).map(|(kind, _)| *kind),
            arguments: data.args.map(|value| {
                if is_narrow {
                    value & 0xffff_ffff
                } else {
                    value
                }
            }),
            pointer_size: if is_narrow { 4 } else { 8 },
        }
    }

    /// Nothing for a call that tells nothing, or is about to fail on a bad pointer or descriptor.
    pub fn decode(&self) -> Option<Call> {
        self.try_decode().unwrap_or_else(|error| {
            let is_hidden = matches!(
                error.raw_os_error(),
                Some(libc::EPERM | libc::EACCES | libc::ENOSYS)
            );
            is_hidden.then_some(Call::Obscure("could not be looked into"))
        })
    }

    fn try_decode(&self) -> io::Result<Option<Call>> {
        let Some(kind) = self.kind else {
            return Ok(Some(Call::Obscure(
                "made the system calls of an unknown machine",
            )));
        };
        let width = |start| if start == At { 2 } else { 1 };
        let flags = |position: usize| self.arguments[position] as i32;
        let probe = |start, follows_link| {
            Ok::<_, io::Error>(Call::Probe {
                path: self.path(start, 0)?,
                follows_link,
            })
        };
        Ok(Some(match kind {
            Open(start) => open(self.path(start, 0)?, flags(width(start))),
            OpenHow => open(self.path(At, 0)?, self.number(self.arguments[2], 8)? as i32),
            Creat => open(
                self.path(Plain, 0)?,
                libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC,
            ),
            Truncate => open(self.path(Plain, 0)?, libc::O_WRONLY),
            Run(start) => Call::Run {
                path: self.path(start, 0)?,
                arguments: self.strings(self.arguments[width(start)])?,
            },
            Probe(start) => probe(start, true)?,
            ProbeLink(start) => probe(start, false)?,
            ProbeWithFlags(position) => {
                probe(At, flags(position) & libc::AT_SYMLINK_NOFOLLOW == 0)?
            }
            List => Call::List(self.task.target_of(flags(0))?),
            Rename(start) => Call::Rename {
                from: self.path(start, 0)?,
                to: self.path(start, width(start))?,
            },
            HardLink(start) => Call::HardLink {
                from: self.path(start, 0)?,
                to: self.path(start, width(start))?,
            },
            Symlink(start) => Call::Create(self.path(start, 1)?),
            Create(start) => Call::Create(self.path(start, 0)?),
            Remove(start) => Call::Remove(self.path(start, 0)?),
            Exit | ExitGroup => Call::Exit {
                succeeds: self.arguments[0] as u8 == 0,
                ends_all_threads: kind == ExitGroup,
            },
            Remount => Call::Obscure("changed its root or its mounts"),
            SetHandler => return self.restart_after_handler().map(|()| None),
            Ring => return Ok(None),
        }))
    }

    /// A signal that comes while a call waits for us fails it with `EINTR`, unless its handler has
    /// `SA_RESTART`. No program expects that of `stat`, and dash catches `SIGCHLD` without the flag.
    fn restart_after_handler(&self) -> io::Result<()> {
        let address = self.arguments[1];
        let flags_address = address + self.pointer_size as u64;
        let is_caught = self.number(address, self.pointer_size)? > libc::SIG_IGN as u64;
        let flags = self.number(flags_address, 4)? as i32;
        if is_caught && flags & libc::SA_RESTART == 0 {
            let mut bytes = (flags | libc::SA_RESTART).to_le_bytes();
            self.transfer(libc::process_vm_writev, flags_address, &mut bytes)?;
        }
        Ok(())
    }

    fn path(&self, start: Start, position: usize) -> io::Result<PathBuf> {
        let (folder, address) = match start {
            Plain => (libc::AT_FDCWD, self.arguments[position]),
            At => (
                self.arguments[position] as i32,
                self.arguments[position + 1],
            ),
        };
        let path = PathBuf::from(self.string(address)?);
        Ok(match folder {
            _ if path.is_absolute() => path,
            libc::AT_FDCWD => self.task.working_folder()?.join(path),
            _ if path.as_os_str().is_empty() => self.task.folder().join(format!("fd/{folder}")),
            _ => self.task.target_of(folder)?.join(path),
        })
    }

    fn strings(&self, mut list: u64) -> io::Result<Vec<OsString>> {
        let mut strings = Vec::new();
        while list != 0 {
            match self.number(list, self.pointer_size)? {
                0 => break,
                address => strings.push(self.string(address)?),
            }
            list += self.pointer_size as u64;
        }
        Ok(strings)
    }

    fn string(&self, mut address: u64) -> io::Result<OsString> {
        let mut text = Vec::new();
        while text.len() < LONGEST_ARGUMENT {
            // A read must not cross into a page that may not be there.
            let piece = &mut [0; 256][..(PAGE - address % PAGE).min(256) as usize];
            self.transfer(libc::process_vm_readv, address, piece)?;
            let end = piece.iter().position(|byte| *byte == 0);
            text.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                break;
            }
            address += piece.len() as u64;
        }
        Ok(OsString::from_vec(text))
    }

    fn number(&self, address: u64, size: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.transfer(libc::process_vm_readv, address, &mut bytes[..size])?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn transfer(&self, direction: Transfer, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        let ours = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            iov_len: bytes.len(),
        };
        let theirs = libc::iovec {
            iov_base: address as *mut _,
            ..ours
        };
        // SAFETY: `ours` covers exactly `bytes`, and the kernel checks the other process's address.
        match unsafe { direction(self.task.0.cast_signed(), &ours, 1, &theirs, 1, 0) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

type Transfer = unsafe extern "C" fn(
    i32,
    *const libc::iovec,
    libc::c_ulong,
    *const libc::iovec,
    libc::c_ulong,
    libc::c_ulong,
) -> isize;

fn open(path: PathBuf, flags: i32) -> Call {
    let has = |flag| flags & flag != 0;
    let is_exclusive = has(libc::O_CREAT) && has(libc::O_EXCL);
    let follows_link = !has(libc::O_NOFOLLOW) && !is_exclusive;
    if has(libc::O_PATH | libc::O_DIRECTORY) {
        return Call::Probe { path, follows_link };
    }
    let mode = OpenMode {
        reads: !has(libc::O_WRONLY),
        writes: has(libc::O_WRONLY | libc::O_RDWR),
        creates: has(libc::O_CREAT),
        is_exclusive,
        truncates: has(libc::O_TRUNC),
        follows_link,
    };
    Call::Open { path, mode }
}
