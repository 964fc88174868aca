//! Ctrl-C, `kill -9`, and runs that meet each other.

use std::fs;
use std::process::Child;
use std::thread;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use crate::damage::stages;
use crate::project::{Gate, Project, Run, wait_until};

fn signal(run: &Child, signal: Signal) {
    kill_process(Pid::from_child(run), signal).unwrap();
}

/// A toy whose first build starts `children`, each of which writes its process id to `$ids`.
fn start_with_children(children: &str) -> (Project, Child) {
    let project = Project::toy_with("CHILDREN");
    let (gate, ids) = (Gate::new(&project), project.outside("ids"));
    let script = format!(
        "export ids={0}\n[ -e $ids ] && exit\necho $$ > $ids\n{children}\n{1}",
        ids.display(),
        gate.script()
    );
    project.replace("bootstrap.toml", "CHILDREN", &script);
    let run = project.start();
    gate.wait();
    (project, run)
}

fn wait_for_children_to_die(project: &Project) {
    for id in project.read(project.outside("ids")).lines() {
        let is_dead = || {
            fs::read_to_string(format!("/proc/{id}/stat"))
                .map_or(true, |stat| stat.contains(") Z "))
        };
        wait_until(&format!("process {id} died"), is_dead);
    }
}

const PLAIN_CHILD: &str = "(trap '' INT TERM; exec sleep 1000) & echo $! >> $ids";
/// Job control puts it in a process group of its own.
const STRAY_CHILD: &str = "set -m; sleep 1000 >/dev/null 2>&1 & echo $! >> $ids; set +m";

#[test]
fn ctrl_c_exits_130_and_leaves_no_child_running() {
    for stop in [Signal::INT, Signal::TERM] {
        let (project, run) = start_with_children(&format!("{PLAIN_CHILD}\n{STRAY_CHILD}"));
        signal(&run, stop);
        assert_eq!(
            Run::end_of(run).exits(130).json()["error"]["kind"],
            "interrupted"
        );
        wait_for_children_to_die(&project);
        assert_eq!(
            project.bootstrap().exits(0).ran(),
            ["stage1 build", "stage2 build", "stage3 build"]
        );
    }
}

#[test]
fn the_actions_of_a_killed_run_die_too() {
    let (project, run) = start_with_children(PLAIN_CHILD);
    signal(&run, Signal::KILL);
    Run::end_of(run);
    wait_for_children_to_die(&project);

    let build_root = || {
        fs::read_dir(project.outside("tmp"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
    };
    let leftovers = || fs::read_dir(build_root()).unwrap().count();
    assert_ne!(leftovers(), 0);
    wait_until("`clean` removed the action's folder", || {
        project.run(&["clean"]).code == Some(0) && leftovers() == 0
    });
}

#[test]
fn a_survivor_of_a_killed_run_cannot_write_into_the_next() {
    let survivor = "set -m; (while sleep 0.001; do touch $out/stray || true; done) >/dev/null 2>&1 & echo $! >> $ids; set +m";
    let (project, run) = start_with_children(survivor);
    signal(&run, Signal::KILL);
    Run::end_of(run);
    project.bootstrap().exits(0);
    assert!(!project.path(".bootlace/stage1/stray").exists());
    wait_for_children_to_die(&project);
}

#[test]
fn a_child_left_in_the_background_does_not_hold_up_its_action() {
    let project = Project::toy_with("sleep 1000 & echo $! >> IDS");
    project.replace(
        "bootstrap.toml",
        "IDS",
        &project.outside("ids").to_string_lossy(),
    );
    project.bootstrap().exits(0);
    wait_for_children_to_die(&project);
}

/// Each round edits a unit, stops the run somewhere within the time that a whole one takes, and
/// checks the next run against the stages of a project that was never stopped.
/// The seed fixes every choice; a moment is a fraction of the time that a run takes.
fn survives_stops_at_random_moments(seed: u64, rounds: u32) {
    let (project, reference) = (Project::units(), Project::units());
    let started = Instant::now();
    reference.bootstrap().exits(0);
    let (cold, expected) = (started.elapsed(), stages(&reference));
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut window, mut stopped) = (cold, 0);
    while stopped < rounds {
        let (is_cold, moment) = (random.bool(), random.f64());
        let stop = if random.u8(..10) < 8 {
            Signal::KILL
        } else {
            Signal::INT
        };
        let word = format!("word{}", random.u64(..));
        println!("seed {seed}: {stop:?} at {moment:.3} of {window:?}, cold: {is_cold}");
        if is_cold {
            _ = fs::remove_dir_all(project.path(".bootlace"));
        }
        project.write("src/a.sh", format!("echo {word}\n"));
        let run = project.start();
        thread::sleep(window.mul_f64(moment));
        signal(&run, stop);
        let was_stopped = Run::end_of(run).code != Some(0);
        stopped += u32::from(was_stopped);
        // The machine's load changes, so the window follows the runs' length.
        window = window.mul_f64(if was_stopped { 1.03 } else { 0.9 });

        project.bootstrap().exits(0);
        let edited = |(path, content): &(_, Vec<u8>)| {
            (
                Clone::clone(path),
                String::from_utf8_lossy(content)
                    .replace("echo one", &format!("echo {word}"))
                    .into_bytes(),
            )
        };
        assert_eq!(
            stages(&project),
            expected.iter().map(edited).collect::<Vec<_>>()
        );
    }
}

#[test]
fn the_run_after_a_kill_is_right() {
    survives_stops_at_random_moments(1, 8);
}

#[test]
#[ignore = "takes half a minute"]
fn the_run_after_a_kill_is_right_at_200_random_moments() {
    survives_stops_at_random_moments(2, 200);
}

#[test]
fn two_runs_in_one_checkout_both_succeed() {
    let project = Project::units();
    let runs = [project.start(), project.start()].map(|run| Run::end_of(run).exits(0).ran().len());
    assert_eq!(
        runs.iter().sum::<usize>(),
        22,
        "each action runs once: {runs:?}"
    );
}

#[test]
fn checkouts_that_share_a_store_and_a_build_root_all_succeed() {
    let projects = [Project::units(), Project::units(), Project::units()];
    let [store, root] = ["store", "root"].map(|name| projects[0].outside(name));
    let runs = projects.iter().enumerate().map(|(index, project)| {
        project.write("src/a.sh", format!("echo {index}\n"));
        let mut command = project.command(&["bootstrap"]);
        command
            .env("BOOTLACE_STORE", &store)
            .env("BOOTLACE_BUILD_ROOT", &root)
            .spawn()
            .unwrap()
    });
    for (index, run) in runs.collect::<Vec<_>>().into_iter().enumerate() {
        Run::end_of(run).exits(0);
        assert_eq!(
            projects[index].read(".bootlace/stage2/a.o"),
            format!("echo {index}\n")
        );
    }
}

#[test]
fn ctrl_c_ends_the_wait_for_another_run() {
    let (project, first) = start_with_children("");
    let said = project.outside("said");
    let second = project
        .command(&["bootstrap"])
        .stderr(fs::File::create(&said).unwrap())
        .spawn()
        .unwrap();
    wait_until("the second run waited", || {
        project.read(&said).contains("waiting for another run")
    });
    signal(&second, Signal::INT);
    Run::end_of(second).exits(130);
    Gate::new(&project).open();
    Run::end_of(first).exits(0);
}

#[test]
fn a_freshly_written_compiler_is_never_busy() {
    let project = Project::toy();
    project.write(
        "src/toy.sh",
        project.read("src/toy.sh") + "exit\n" + &": padding\n".repeat(20_000),
    );
    for unit in 0..60 {
        project.write(format!("src/units/{unit}"), "x\n");
    }
    project.add_tables("[[stage]]\neach = 'src/units/*'\ninputs = ['$input', '$compiler']\nrun = '$compiler $input > $out/$stem'");
    project.run(&["bootstrap", "-j", "16"]).exits(0);
}
