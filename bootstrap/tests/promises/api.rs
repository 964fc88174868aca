//! The crate, used as another project's xtask would use it: from `Project::load` through every question.

use std::fs;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use bootlace::diff::{self, Change, Format};
use bootlace::{
    ActionId, Condition, DEFAULT_LAST_STAGE, Delivery, Digest, ErrorKind, Event, MANIFEST_FILE,
    Options, Project, Reason, ReleaseRequest, ReproOptions, ReproVerdict, Result, Session,
    Settings, StageId, TrialStatus, Verdict, VerifyVerdict,
};

use crate::project::Project as Folder;
use crate::{RISCV, WINDOWS, counting, toy, toy_with};

fn load(folder: &Folder) -> Result<(Project, Options)> {
    let project = Project::load(folder.path(MANIFEST_FILE))?;
    let mut options = Options::default();
    options.settings = Settings::load(&project.root)?;
    options.settings.build_root = Some(folder.outside("builds"));
    Ok((project, options))
}

fn open_with(folder: &Folder, adjust: impl FnOnce(&mut Options)) -> Result<Session> {
    let (project, mut options) = load(folder)?;
    adjust(&mut options);
    Session::open(project, options)
}

fn open(folder: &Folder) -> Result<Session> {
    open_with(folder, |_| {})
}

fn done<T>(delivery: Delivery<T>) -> T {
    match delivery {
        Delivery::Done(result) => result,
        Delivery::Unproven(proof) => panic!("no fixpoint: {:?}", proof.differences),
    }
}

#[test]
fn a_compiler_is_proven_tested_and_cross_built() -> Result<()> {
    let folder = toy();
    let session = open(&folder)?;
    assert_eq!(session.project().state_folder(), folder.path(".bootlace"));
    assert!(!session.options().no_cache);
    assert!(session.sources().get("src/toy.sh").is_some());

    let proof = session.bootstrap()?;
    let proven = proof.proven().unwrap();
    assert_eq!((&proven.id, proof.stages.len()), (&StageId::Number(2), 4));
    let compiler = Digest::of(fs::read(proven.folder.join(&proven.compiler)).unwrap());
    assert_eq!(proven.compiler_entry().unwrap().digest(), Some(compiler));
    assert_eq!(proven.report().compiler, Some(compiler));
    assert_eq!(session.compare(proven, &proof.stages[3])?, []);
    assert_ne!(session.compare(proven, &proof.stages[0])?, []);
    assert_eq!(session.materials(&proof.stages).name, "toy");
    let judgement = session.judge(&proof, DEFAULT_LAST_STAGE)?;
    assert_eq!(judgement.verdict, Verdict::Fixpoint);

    let tested = session.test(proven)?.unwrap();
    assert_eq!(tested.id, StageId::Test);
    assert!(tested.files.get("tested").is_some());
    let cross = session.cross_build(proven, WINDOWS)?;
    assert_eq!(cross.id.target(), Some(WINDOWS));
    assert!(cross.folder.join("toy.exe").is_file());
    Ok(())
}

#[test]
fn an_observer_hears_of_stages_steps_and_actions() -> Result<()> {
    let folder = toy();
    let heard = Arc::new(Mutex::new(Vec::new()));
    let events = heard.clone();
    let observer = move |event: &Event| events.lock().unwrap().push(event.clone());
    open_with(&folder, |options| {
        options.observer = Some(Arc::new(observer))
    })?
    .bootstrap()?;

    let (stage, step) = (StageId::Number(2), "build".to_owned());
    let build = ActionId {
        stage: stage.clone(),
        step,
        input: None,
    };
    let heard = heard.lock().unwrap();
    let story = heard.iter().filter_map(|event| match event {
        Event::StageStarted {
            stage: id, steps, ..
        } if *id == stage => Some(steps.join(", ")),
        Event::StepStarted {
            stage: id,
            step,
            actions,
            cached,
        } if *id == stage => Some(format!("{step}: {cached} of {actions} cached")),
        Event::ActionStarted {
            action, reasons, ..
        } if *action == build => Some(format!("new: {}", *reasons == [Reason::New])),
        Event::ActionFinished {
            action, succeeded, ..
        } if *action == build => Some(format!("succeeded: {succeeded}")),
        Event::StageFinished(report) if report.stage == stage => {
            Some(format!("{} ran", report.ran))
        }
        _ => None,
    });
    assert_eq!(
        story.collect::<Vec<_>>(),
        [
            "library, build",
            "library: 0 of 1 cached",
            "build: 0 of 1 cached",
            "new: true",
            "succeeded: true",
            "2 ran"
        ]
    );
    Ok(())
}

#[test]
fn a_missed_fixpoint_is_judged_and_nothing_is_delivered() -> Result<()> {
    let folder = counting("n < 4 ? n + 1 : n");
    let session = open(&folder)?;
    let proof = session.bootstrap()?;
    assert!(proof.proven().is_none());
    assert_eq!(proof.differences[0].path, "toy");
    let judgement = session.judge(&proof, DEFAULT_LAST_STAGE)?;
    assert_eq!(
        (judgement.verdict, judgement.settles_at),
        (Verdict::Late, Some(4))
    );
    assert_eq!(judgement.evidence.unwrap().diff.files[0].path, "toy");
    assert!(matches!(
        session.dist(&ReleaseRequest::default())?,
        Delivery::Unproven(_)
    ));
    assert!(matches!(
        session.install(&folder.outside("prefix"))?,
        Delivery::Unproven(_)
    ));
    drop(session);

    let settled = folder.path(".bootlace/stage4");
    let proof = open_with(&folder, |options| options.stage0 = Some(settled))?.bootstrap()?;
    assert!(proof.proven().is_some());
    Ok(())
}

#[test]
fn repro_names_a_cause() -> Result<()> {
    let folder = toy_with("umask > $out/lib/mask");
    let mut options = ReproOptions::default();
    options.skip = Condition::variable().to_vec();
    options
        .skip
        .retain(|condition| *condition != Condition::Umask);
    options.require = vec![Condition::Umask];
    let repro = open(&folder)?.repro(&options)?;
    assert_eq!(repro.verdict, ReproVerdict::Unreproducible);
    assert_eq!(repro.causes, [Condition::Umask]);
    assert_eq!(repro.findings[0].conditions, [Condition::Umask]);
    let path = repro
        .conditions
        .iter()
        .find(|trial| trial.condition == Condition::Path);
    assert_eq!(path.unwrap().status, TrialStatus::NotTried);
    Ok(())
}

#[test]
fn a_release_is_made_installed_and_verified() -> Result<()> {
    let folder = toy();
    let session = open(&folder)?;
    let mut request = ReleaseRequest::default();
    request.targets = vec![RISCV.to_owned()];
    request.allow_dirty = true;
    let release = done(session.dist(&request)?);
    assert!(release.checksums.is_file() && release.provenance.is_file());
    let built = release
        .archives
        .iter()
        .find(|archive| archive.target.is_some())
        .unwrap();
    let archive = release.folder.join(&built.name);
    assert_eq!(built.digest, Digest::of(fs::read(&archive).unwrap()));
    let installed = done(session.install(&folder.outside("prefix"))?);
    assert_eq!(installed.compiler, folder.outside("prefix/toy"));
    drop(session);

    let afresh = || open_with(&folder, |options| options.no_cache = true);
    assert!(afresh()?.is_release_archive(&archive));
    assert_eq!(
        afresh()?.verify_archive(&archive, false)?.verdict,
        VerifyVerdict::Verified
    );
    assert_eq!(
        afresh()?.verify(&installed.compiler)?.verdict,
        VerifyVerdict::Verified
    );
    assert_eq!(
        afresh()?.verify(&folder.path("LICENSE"))?.verdict,
        VerifyVerdict::Mismatch
    );

    assert!(diff::is_archive(&archive).unwrap());
    diff::unpack(&archive, &folder.outside("unpacked")).unwrap();
    let unpacked = folder.outside(&format!("unpacked/toy-1.0.0-{RISCV}/toy"));
    assert!(
        diff::compare(&unpacked, &installed.compiler)
            .unwrap()
            .is_identical()
    );
    Ok(())
}

#[test]
fn two_files_are_compared() {
    let folder = toy();
    let (left, right) = (folder.path("LICENSE"), folder.path("src/words.txt"));
    let found = diff::compare(&left, &right).unwrap();
    let file = &found.files[0];
    assert_eq!(
        (file.change, file.format),
        (Change::Content, Some(Format::Text))
    );
    assert!(found.to_string().contains("the library"));
    assert!(!diff::is_machine_code(&left).unwrap());
    assert!(!diff::is_static_program(&left).unwrap());
}

#[test]
fn doctor_and_clean_need_no_session() -> Result<()> {
    let folder = toy();
    let diagnosis = bootlace::doctor(load(&folder));
    assert!(diagnosis.ready);
    assert_eq!(diagnosis.host, bootlace::host_triple());
    assert_eq!(diagnosis.variables["flavour"], "plain");
    assert!(!bootlace::doctor(load(&Folder::new())).ready);

    open(&folder)?.bootstrap()?;
    let (project, options) = load(&folder)?;
    assert!(bootlace::clean(&project, &options)? > 0);
    assert!(!folder.path(".bootlace/stage2").exists());
    Ok(())
}

#[test]
fn errors_have_a_kind_an_exit_code_and_their_details() -> Result<()> {
    let folder = toy_with("echo why; false");
    let error = open(&folder)?.bootstrap().unwrap_err();
    assert_eq!((error.kind, error.exit_code()), (ErrorKind::Step, 3));
    let failure = error.failure.unwrap();
    assert_eq!(
        (failure.action.step.as_str(), failure.tail.trim()),
        ("more", "why")
    );

    let session = open(&folder)?;
    session.options().cancel.cancel();
    let error = session.bootstrap().unwrap_err();
    assert_eq!(
        (error.kind, error.exit_code()),
        (ErrorKind::Interrupted, 130)
    );
    drop(session);

    folder.write(MANIFEST_FILE, "version = 1\n  nmae = 'toy'");
    let error = Project::load(folder.root()).unwrap_err();
    assert_eq!((error.kind, error.exit_code()), (ErrorKind::Usage, 2));
    let place = error.place.unwrap();
    assert_eq!((place.line, place.column), (2, 3));
    Ok(())
}

#[test]
fn the_whole_command_line_can_be_embedded() {
    let folder = toy();
    let file = folder.path("LICENSE").into_os_string();
    let arguments = ["xtask".into(), "diff".into(), file.clone(), file];
    assert_eq!(bootlace::cli::main(arguments), ExitCode::SUCCESS);
}
