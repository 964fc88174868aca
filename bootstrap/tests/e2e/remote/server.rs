//! BuildBox's `buildbox-casd`, as a cache and as an executor.

use std::env;
use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use bootlace::Digest;
use tempfile::TempDir;

use crate::machine::allows;
use crate::project::wait_until;

/// Where `ci/install` puts it.
const PROGRAMS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../target/buildbox/buildstream/subprojects/buildbox"
);

pub struct Server {
    pub port: u16,
    pub url: String,
    process: Mutex<Child>,
    folder: TempDir,
}

/// A port on which nothing listens.
pub fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

impl Server {
    /// Nothing if it is not installed.
    pub fn start(flags: &[&str]) -> Option<Server> {
        Server::start_in(tempfile::tempdir().unwrap(), flags)
    }

    /// Its workers see this machine's system, and a folder `/worker` that this machine lacks.
    pub fn with_workers() -> Option<Server> {
        let sandbox = "bwrap --bind / / --unshare-all true && type -P fusermount3";
        if !allows(sandbox, "workers need bubblewrap and fuse3") {
            return None;
        }
        let folder = tempfile::tempdir().unwrap();
        let own = folder.path().join("worker");
        fs::create_dir(&own).unwrap();
        let system = ["/usr", "/bin", "/lib", "/lib64", "/etc"].into_iter();
        let system = system.filter(|path| fs::exists(path).unwrap());
        let mounts = system.map(|path| format!("{path}:{path}"));
        let mounts = mounts.chain([format!("{}:/worker", own.display())]);
        let flags = mounts.map(|mount| format!("--runner-arg=--bind-mount={mount}"));
        let flags =
            Vec::from_iter(flags.chain([format!("--buildbox-run={PROGRAMS}/buildbox-run")]));
        Server::start_in(folder, &Vec::from_iter(flags.iter().map(String::as_str)))
    }

    /// What its workers see as `/worker/NAME`.
    pub fn on_workers(&self, name: &str) -> PathBuf {
        self.folder.path().join("worker").join(name)
    }

    fn start_in(folder: TempDir, flags: &[&str]) -> Option<Server> {
        let is_installed = format!("test -e '{PROGRAMS}/buildbox-casd'");
        if !allows(
            &is_installed,
            "`ci/install` has not installed buildbox-casd",
        ) {
            return None;
        }
        let port = free_port();
        let process = Command::new(format!("{PROGRAMS}/buildbox-casd"))
            .env("PATH", format!("{PROGRAMS}:{}", env::var("PATH").unwrap()))
            // It is killed, and cannot tidy up.
            .env("TMPDIR", folder.path())
            .arg(format!("--bind=127.0.0.1:{port}"))
            .args(flags)
            .arg(folder.path())
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let server = Server {
            port,
            url: format!("grpc://127.0.0.1:{port}"),
            process: Mutex::new(process),
            folder,
        };
        wait_until("the server listens", || {
            assert_eq!(server.process.lock().unwrap().try_wait().unwrap(), None);
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Some(server)
    }

    /// Where it keeps a file with this content.
    pub fn file_of(&self, content: &str) -> PathBuf {
        let digest = Digest::of(content).to_string();
        let (folder, name) = digest.split_at(2);
        self.folder
            .path()
            .join(format!("cas/objects/{folder}/{name}"))
    }

    pub fn freeze(&self) {
        let stop = format!("kill -STOP {}", self.process.lock().unwrap().id());
        Command::new("bash").args(["-c", &stop]).status().unwrap();
    }

    pub fn kill(&self) {
        let mut process = self.process.lock().unwrap();
        if process.try_wait().unwrap().is_none() {
            let kill = format!("kill -KILL -- -{}", process.id());
            Command::new("bash").args(["-c", &kill]).status().unwrap();
            process.wait().unwrap();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        // Each action that was running has left a mount behind.
        let staging = fs::read_dir(self.folder.path().join("cas/staging"));
        for staged in staging.into_iter().flatten().flatten() {
            _ = Command::new("fusermount3")
                .arg("-uz")
                .arg(staged.path())
                .output();
        }
    }
}
