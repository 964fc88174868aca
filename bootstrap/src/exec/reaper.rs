//! A small process that outlives a `kill -9` of this one, and then kills the actions that were running.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use super::shell::{BASH_FLAGS, bash};
use crate::base::error::{IoContext, Result};
use crate::sys::process::spawn;

/// It keeps a list of process groups, and its input ends when we do, however that happens.
const SCRIPT: &str = r#"
set +eu
while read -r change group; do
    if [ "$change" = + ]; then groups[group]=-$group; else unset "groups[group]"; fi
done
kill -KILL -- "${groups[@]}"
"#;

pub(super) struct Reaper(Child);

impl Reaper {
    pub fn start() -> Result<Reaper> {
        let bash = bash();
        let mut command = Command::new(&bash);
        command
            .args(BASH_FLAGS)
            .arg(SCRIPT)
            .env_clear()
            .current_dir("/")
            .process_group(0);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        spawn(&mut command).map(Reaper).cannot("run", &bash)
    }

    pub fn adopt(&self, group: u32) {
        self.tell('+', group);
    }

    pub fn release(&self, group: u32) {
        self.tell('-', group);
    }

    /// Without the reaper a run is still right: the lock on an action's folder sees to that.
    fn tell(&self, change: char, group: u32) {
        if let Some(mut pipe) = self.0.stdin.as_ref() {
            _ = pipe.write_all(format!("{change} {group}\n").as_bytes());
        }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
