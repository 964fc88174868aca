//! Bootstraps through a remote cache and a remote executor: BuildBox, on this machine.

use std::env;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use super::harness::{Bench, Contender, remove, report_time};
use crate::features::Features;
use crate::platform::available;
use crate::source_copy::SourceCopy;
use crate::workspace::Workspace;

/// Where `ci/install` puts them.
const PROGRAMS: &str = "target/buildbox/buildstream/subprojects/buildbox";
const SYSTEM_FOLDERS: [&str; 5] = ["/usr", "/bin", "/lib", "/lib64", "/etc"];

pub fn cache(bench: &Bench) -> Result<()> {
    let server = Server::start(bench, &[])?;
    let flag = format!("--remote-cache={}", server.url);
    let copy = |name| SourceCopy::new(bench.workspace, &bench.folder.join(name));
    let (first, second) = (copy("first")?, copy("second")?);
    let filling = first.bootlace(&["bootstrap", &flag]).output()?;
    ensure!(filling.status.success(), "the first checkout failed");

    let [warm, cold] = bench.measure(
        3,
        [
            afresh(second.bootlace(&["bootstrap", &flag]), &second.root),
            afresh(first.bootlace(&["bootstrap"]), &first.root),
        ],
    )?;
    check_same(bench, &first.root, &second.root)?;
    let what = "lacec in a fresh checkout with a warm remote cache, against a cold bootstrap";
    report_time(what, warm, cold, Some(0.2));
    Ok(())
}

pub fn lacec_on_workers(bench: &Bench) -> Result<()> {
    let copy = |name| SourceCopy::new(bench.workspace, &bench.folder.join(name));
    let (here, there) = (copy("here")?, copy("there")?);
    let shell = bench.workspace.shell()?;
    let toolchain = cmd!(shell, "rustc --print sysroot").read()?;
    let server = Server::start(bench, &[toolchain.into(), there.root.join("target")])?;
    let remote = there.bootlace(&["bootstrap", "--no-cache", &server.as_executor()]);
    let runs = [
        (remote, &*there.root),
        (here.bootlace(&["bootstrap"]), &*here.root),
    ];
    compare(bench, "lacec", runs)
}

pub fn tcc_on_workers(bench: &Bench) -> Result<()> {
    if !available("dpkg-source")? {
        return Ok(());
    }
    let shell = bench.workspace.shell()?;
    let (here, there) = (bench.folder.join("here"), bench.folder.join("there"));
    shell.create_dir(&here)?;
    shell.copy_file("examples/tcc/bootstrap.toml", &here)?;
    cmd!(shell, "examples/debian-source tcc {here}/source")
        .quiet()
        .run()?;
    cmd!(shell, "cp -a {here} {there}").quiet().run()?;
    let server = Server::start(bench, &[])?;
    let bootstrap = |root: &Path| {
        cmd!(shell, "bootlace bootstrap --no-cache --manifest {root}").env_remove("BOOTLACE_STORE")
    };
    let remote = bootstrap(&there).arg(server.as_executor());
    compare(
        bench,
        "tcc",
        [(remote.into(), &there), (bootstrap(&here).into(), &here)],
    )
}

/// The first run is on workers, and the second is not.
fn compare(bench: &Bench, name: &str, runs: [(Command, &Path); 2]) -> Result<()> {
    let [there, here] = [runs[0].1, runs[1].1];
    let contenders = runs.map(|(command, root)| afresh(command, root));
    let [remote, local] = bench.measure(3, contenders)?;
    check_same(bench, here, there)?;
    // A run that fell back on this machine would measure nothing.
    let results = std::fs::read_to_string(there.join(".bootlace/store/bootlace-v1/results"))?;
    let is_remote = |record: &str| record.is_empty() || record.contains("\"executed_by\"");
    ensure!(results.lines().all(is_remote), "some actions ran here");
    let what = format!("{name} on workers that share this machine, against a local bootstrap");
    report_time(&what, remote, local, None);
    Ok(())
}

fn afresh(command: Command, root: &Path) -> Contender<'_> {
    Contender::new(command).after(|| remove(&root.join(".bootlace")))
}

fn check_same(bench: &Bench, left: &Path, right: &Path) -> Result<()> {
    let shell = bench.workspace.shell()?;
    for stage in 0..=3 {
        let folder = format!(".bootlace/stage{stage}");
        let diff = cmd!(shell, "diff -rq {left}/{folder} {right}/{folder}");
        diff.quiet().run()?;
    }
    Ok(())
}

struct Server {
    url: String,
    process: Child,
}

impl Server {
    /// Its workers see the system's folders, and `more`.
    fn start(bench: &Bench, more: &[PathBuf]) -> Result<Server> {
        Workspace::prepare_with(Features::All)?;
        let programs = bench.workspace.root.join(PROGRAMS);
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let folders = SYSTEM_FOLDERS.iter().map(Path::new);
        let folders = folders.chain(more.iter().map(PathBuf::as_path));
        let mount = |folder: &Path| format!("--runner-arg=--bind-mount={0}:{0}", folder.display());
        let process = Command::new(programs.join("buildbox-casd"))
            .env(
                "PATH",
                format!("{}:{}", programs.display(), env::var("PATH")?),
            )
            .arg(format!("--bind={address}"))
            .arg(format!(
                "--buildbox-run={}/buildbox-run",
                programs.display()
            ))
            .args(folders.filter(|folder| folder.exists()).map(mount))
            .arg(bench.folder.join("server"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start buildbox-casd, which `ci/install` installs")?;
        let url = format!("grpc://{address}");
        let mut server = Server { url, process };
        while TcpStream::connect(address).is_err() {
            ensure!(server.process.try_wait()?.is_none(), "buildbox-casd ended");
            thread::sleep(Duration::from_millis(20));
        }
        Ok(server)
    }

    fn as_executor(&self) -> String {
        format!("--remote-executor={}", self.url)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
