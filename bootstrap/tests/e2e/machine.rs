//! What this machine offers a test. Where it lacks something, CI fails and any other run says
//! "skipped". The answers never come from Bootlace: a fault in it could then turn its own tests off.

use std::io::{self, Write};
use std::process::Command;
use std::{env, thread};

/// Call this before a test returns without having checked anything.
pub fn skip(reason: &str) {
    assert!(env::var_os("CI").is_none(), "CI may not skip: {reason}");
    let test = thread::current();
    // `cargo xtask test` counts these lines. The test harness would hide an `eprintln!`.
    let line = format!("skipped: {}: {reason}\n", test.name().unwrap_or("?"));
    io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether the bash script `probe` succeeds. If not, the test is skipped for `reason`.
pub fn allows(probe: &str, reason: &str) -> bool {
    let output = Command::new("bash").args(["-c", probe]).output().unwrap();
    if !output.status.success() {
        skip(reason);
    }
    output.status.success()
}

/// Whether all of these programs are on `PATH`. If not, the test is skipped.
pub fn has_tools(programs: &[&str]) -> bool {
    programs.iter().all(|program| {
        allows(
            &format!("type -P '{program}'"),
            &format!("`{program}` is not installed"),
        )
    })
}

/// Whether this machine has the means to vary one of `repro`'s conditions. If not, the test is skipped.
pub fn can_vary(condition: &str) -> bool {
    let probe = match condition {
        "path" | "timezone" | "umask" | "environment" | "home" | "random" => return true,
        "time" => {
            "compgen -G '/usr/lib/*/faketime/libfaketimeMT.so.1' ||
             compgen -G '/usr/lib*/faketime/libfaketimeMT.so.1' ||
             test -e /usr/local/lib/faketime/libfaketimeMT.so.1"
        }
        "locale" => "locale -a | grep _ || type -P localedef",
        "cpus" => "(( $(nproc) > 1 )) && taskset -p $$",
        "aslr" => "(( $(< /proc/sys/kernel/randomize_va_space) > 0 )) && setarch -R true",
        "hostname" => "unshare --map-root-user --uts hostname other",
        "user" => "unshare --map-user=1 --map-group=1 true",
        // A file system in memory, with 2 GiB free, on which programs may run.
        "file-order" => {
            "findmnt --types tmpfs /dev/shm && ! findmnt --options +noexec /dev/shm &&
             (( $(df --output=avail -B1 /dev/shm | tail -1) >= 2 << 30 ))"
        }
        _ => panic!("there is no condition `{condition}`"),
    };
    allows(probe, &format!("{condition} cannot be varied here"))
}
