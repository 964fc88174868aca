//! Every public name of the crate, with its type. Nothing here runs: a break fails to compile.

#![allow(dead_code, clippy::type_complexity)]

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::Arc;

use bootlace::diff::{self, Change, Diff, FileDiff, Format, Item, ItemKind, Nature, Row};
use bootlace::manifest::{Dist, Manifest, Override, Probe, Step, Text, Tool, Variable};
use bootlace::{
    ActionId, Artifact, Cancel, Check, Condition, Delivery, Diagnosis, Difference, Digest, Entry,
    Error, ErrorKind, Event, Evidence, Failure, Finding, FoundTool, Installation, Judgement,
    Materials, Observer, Options, Place, Project, Proof, Reason, Release, ReleaseRequest, Repro,
    ReproOptions, ReproVerdict, Result, Session, Settings, Stage, StageId, StageReport, Tree,
    Trial, TrialStatus, Verdict, Verification, VerifyVerdict,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

/// Structs and variants that a program can write as a literal, so that they can gain no field.
macro_rules! exact_fields {
    ($($($name:ident)::+ { $($field:ident: $type:ty),* })*) => {
        $(const _: () = {
            #[allow(clippy::too_many_arguments)]
            fn build($($field: $type),*) {
                let _ = $($name)::+ { $($field),* };
            }
        };)*
    };
}

/// Structs that may gain fields.
macro_rules! fields {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        $($(const _: fn($name) -> $type = |value| value.$field;)*)*
    };
}

/// Enums that may gain variants.
macro_rules! variants {
    ($($name:ident { $($variant:ident),* })*) => {
        $($(const _: $name = $name::$variant;)*)*
    };
}

macro_rules! implements {
    ($([$($type:ty),*]: $bounds:tt)*) => {
        $($(implements!(@one $type, $bounds);)*)*
    };
    (@one $type:ty, [$($bounds:tt)*]) => {
        const _: () = {
            const fn check<T: Send + Sync + $($bounds)*>() {}
            check::<$type>();
        };
    };
}

exact_fields! {
    ActionId { stage: StageId, step: String, input: Option<String> }
    Difference { path: String, left: Option<Entry>, right: Option<Entry> }
    Entry::File { digest: Digest, size: u64, executable: bool }
    Error { kind: ErrorKind, message: String, place: Option<Box<Place>>, help: Option<String>,
        failure: Option<Box<Failure>> }
    Failure { action: ActionId, command: String, tail: String, log: PathBuf, rerun: Option<String> }
    Place { file: PathBuf, line: usize, column: usize, text: String }
    Event::StageStarted { stage: StageId, steps: Vec<String>, at: f64 }
    Event::StepStarted { stage: StageId, step: String, actions: usize, cached: usize }
    Event::ActionStarted { action: ActionId, reasons: Vec<Reason>, log: PathBuf, worker: usize,
        at: f64 }
    Event::ActionFinished { action: ActionId, succeeded: bool, stopped: bool, log: Option<PathBuf>,
        worker: usize, at: f64, seconds: f64 }
    Event::Note { message: String }
}

/// These two enums can gain no variant.
fn match_exhaustively(entry: Entry, delivery: Delivery<Release>) {
    match entry {
        Entry::File { .. } | Entry::Link(_) | Entry::Folder => {}
    }
    match delivery {
        Delivery::Done(_) | Delivery::Unproven(_) => {}
    }
}

fields! {
    Artifact { name: String, target: Option<String>, digest: Digest, size: u64 }
    Check { name: String, required: bool, found: bool, detail: String, help: Option<String> }
    Diagnosis { ready: bool, host: String, variables: BTreeMap<String, String>, checks: Vec<Check> }
    Evidence { folder: PathBuf, diff: Diff }
    Finding { conditions: Vec<Condition>, next_step: String, evidence: Option<Evidence>,
        error: Option<Error> }
    FoundTool { name: String, paths: Vec<PathBuf>, digest: Digest }
    Installation { prefix: PathBuf, compiler: PathBuf, files: Vec<String> }
    Judgement { verdict: Verdict, summary: String, next_step: Option<String>,
        action: Option<ActionId>, causes: Vec<Condition>, settles_at: Option<u32>,
        period: Option<u32>, last_stage: u32, later_stages: Vec<StageReport>,
        evidence: Option<Evidence> }
    Materials { name: String, manifest: Digest, sources: Digest, tools: Vec<FoundTool>,
        build_root: PathBuf }
    Options { settings: Settings, no_cache: bool, seed: Option<PathBuf>, stage0: Option<PathBuf>,
        cancel: Cancel, observer: Option<Observer> }
    Project { root: PathBuf, manifest_path: PathBuf, manifest: Manifest }
    Proof { stages: Vec<Stage>, differences: Vec<Difference> }
    Release { folder: PathBuf, archives: Vec<Artifact>, checksums: PathBuf, provenance: PathBuf,
        dirty: bool, stages: Vec<StageReport> }
    ReleaseRequest { targets: Vec<String>, allow_dirty: bool }
    Repro { verdict: ReproVerdict, summary: String, causes: Vec<Condition>, tried: Vec<Condition>,
        not_tried: Vec<Condition>, conditions: Vec<Trial>, findings: Vec<Finding>, builds: usize,
        materials: Materials, stages: Vec<StageReport> }
    ReproOptions { skip: Vec<Condition>, require: Vec<Condition> }
    Settings { targets: Vec<String>, profile: Option<String>, jobs: Option<NonZeroUsize>,
        prefix: Option<PathBuf>, store: Option<PathBuf>, store_limit_mb: Option<u64>,
        build_root: Option<PathBuf>, variables: BTreeMap<String, String> }
    Stage { id: StageId, folder: PathBuf, files: Tree, digest: Digest, compiler: String,
        tools: Vec<FoundTool>, seconds: f64 }
    StageReport { stage: StageId, folder: PathBuf, digest: Digest, compiler: Option<Digest>,
        files: usize, actions: usize, ran: usize, cached: usize, seconds: f64 }
    Trial { condition: Condition, status: TrialStatus, detail: String }
    Verification { verdict: VerifyVerdict, summary: String, next_step: Option<String>,
        caveats: Vec<String>, file: PathBuf, given: Digest, built: Digest, materials: Materials,
        stages: Vec<StageReport>, evidence: Option<Evidence> }

    Diff { left: String, right: String, files: Vec<FileDiff> }
    FileDiff { path: String, change: Change, format: Option<Format>, only: Vec<Nature>,
        items: Vec<Item>, more_items: usize, moved: usize, note: Option<String> }
    Item { kind: ItemKind, name: String, change: Change, only: Vec<Nature>, excerpt: Vec<Row> }
    Row { left: Option<String>, right: Option<String>, changed: bool }

    Manifest { version: i64, name: Text, sources: Vec<Text>, compiler: Text, seed: Option<Text>,
        tools: Vec<Spanned<Tool>>, compare: Option<Spanned<Vec<Text>>>, pass: Vec<Text>,
        timeout: Option<Spanned<u64>>, variables: BTreeMap<Text, Variable>,
        overrides: Vec<Spanned<Override>>, stage0: Vec<Spanned<Step>>, stage: Vec<Spanned<Step>>,
        test: Vec<Spanned<Step>>, dist: Option<Dist>, doctor: Vec<Probe> }
    Dist { version: Text, files: Vec<Text>, sources: Vec<Text>, targets: Vec<String>,
        after_install: Option<Text> }
    Override { stage: Option<Spanned<u32>>, target: Option<Text>, profile: Option<Text>,
        variables: BTreeMap<Text, Text>, compiler: Option<Text> }
    Probe { name: String, run: String, help: Option<String> }
    Step { name: Option<Text>, each: Option<Text>, inputs: Option<Vec<Text>>,
        tools: Vec<Spanned<Tool>>, timeout: Option<Spanned<u64>>, run: Text }
    Variable { default: String, env: Option<String>, help: Option<String>, choices: Vec<String> }
}

variants! {
    Condition { Path, Time, Timezone, Locale, Umask, Cpus, Aslr, FileOrder, Environment, Home,
        Hostname, User, Random }
    ErrorKind { Usage, Io, Damaged, Step, Interrupted }
    Reason { NoCache, New, Command, Surroundings, NotStored }
    ReproVerdict { Reproducible, Unreproducible }
    StageId { Test }
    TrialStatus { Passed, Cause, NotTried, Inconclusive }
    Verdict { Fixpoint, Nondeterministic, Late, Diverged }
    VerifyVerdict { Verified, Mismatch, NoFixpoint }
    Change { Content, OnlyLeft, OnlyRight, ExecutableBit, Type }
    Format { LlvmIr, Assembly, Elf, Pe, Archive, Text, Bytes }
    ItemKind { Function, Data, Type, Section, Other }
    Nature { Order, DebugInfo, Timestamp, BuildId, EmbeddedPath }
}

implements! {
    [Session]: [Sized]
    [Options]: [Clone + Default]
    [Cancel, ReleaseRequest, ReproOptions]: [Debug + Clone + Default]
    [Project, Proof, Stage, Delivery<Release>]: [Debug + Clone]
    [Artifact, Check, Diagnosis, Event, Evidence, Failure, Finding, Installation, Judgement,
        Materials, Place, Release, Repro, StageReport, Trial, Verification, FileDiff, Item]:
        [Debug + Clone + Serialize]
    [Difference, FoundTool, Row]: [Debug + Clone + Eq + Serialize]
    [ErrorKind, ReproVerdict, TrialStatus, Verdict, VerifyVerdict, Change]:
        [Debug + Copy + Eq + Serialize]
    [ActionId, StageId]: [Debug + Display + Clone + Eq + Hash + Serialize]
    [Condition]: [Debug + Display + Copy + Ord + Serialize + clap::ValueEnum]
    [Digest]: [Debug + Display + Copy + Ord + Hash + FromStr + Serialize + DeserializeOwned]
    [Entry]: [Debug + Clone + Eq + Serialize + DeserializeOwned]
    [Error]: [std::error::Error + Clone + Serialize]
    [Reason]: [Debug + Display + Clone + Eq + Serialize]
    [Settings]: [Debug + Clone + Default + PartialEq + Serialize + DeserializeOwned]
    [Tree]: [Debug + Clone + Default + Eq + Serialize + DeserializeOwned
        + FromIterator<(String, Entry)> + for<'a> Extend<(&'a String, &'a Entry)>]
    [Diff]: [Debug + Display + Clone + Default + Serialize]
    [Format]: [Debug + Display + Copy + Eq + Serialize]
    [ItemKind]: [Debug + Copy + Eq + Hash + Serialize]
    [Nature]: [Debug + Display + Copy + Ord + Serialize]
    [Manifest, Override, Probe, Step, Variable]: [Debug + Clone + DeserializeOwned]
    [Dist]: [Debug + Clone + Serialize + DeserializeOwned]
    [Tool]: [Debug + Clone + Eq + Hash + DeserializeOwned]
}

fn constants_and_variants_with_content() {
    let _: [&str; 2] = [bootlace::MANIFEST_FILE, bootlace::SETTINGS_FILE];
    let _: u32 = bootlace::DEFAULT_LAST_STAGE;
    let _: fn(Arc<dyn Fn(&Event) + Send + Sync>) -> Observer = |observer| observer;
    let _: fn(Spanned<String>) -> Text = |text| text;
    let _: fn(Proof) -> Delivery<()> = Delivery::Unproven;
    let _: fn([u8; 32]) -> Digest = Digest;
    let _: fn(String) -> Entry = Entry::Link;
    let _: fn(StageReport) -> Event = Event::StageFinished;
    let _: [fn(String) -> Reason; 5] = [
        Reason::Variable,
        Reason::Tool,
        Reason::InputChanged,
        Reason::InputAdded,
        Reason::InputRemoved,
    ];
    let _: fn(usize) -> Reason = Reason::MoreInputs;
    let _: fn(u32) -> StageId = StageId::Number;
    let _: fn(String) -> StageId = StageId::Cross;
    let _: [fn(String) -> Tool; 3] = [Tool::Named, Tool::Command, Tool::LocatedBy];
}

fn questions() {
    let _: fn(PathBuf) -> Result<Project> = Project::load;
    let _: fn() -> Result<Project> = Project::find;
    let _: fn(&Project) -> PathBuf = Project::state_folder;
    let _: fn(&Project, &Settings) -> PathBuf = Project::store_folder;
    let _: fn(&Path) -> Result<Settings> = Settings::load;
    let _: fn(&Settings, &Path) -> Result<()> = Settings::save;

    let _: fn(Project, Options) -> Result<Session> = Session::open;
    let _: fn(&Session) -> &Project = Session::project;
    let _: fn(&Session) -> &Options = Session::options;
    let _: fn(&Session) -> &Tree = Session::sources;
    let _: fn(&Session) -> Result<Proof> = Session::bootstrap;
    let _: fn(&Session, &Stage, &Stage) -> Result<Vec<Difference>> = Session::compare;
    let _: fn(&Session, &Stage, &str) -> Result<Stage> = Session::cross_build;
    let _: fn(&Session, &Stage) -> Result<Option<Stage>> = Session::test;
    let _: fn(&Session, &[Stage]) -> Materials = |session, stages| session.materials(stages);
    let _: fn(&Session, &Proof, u32) -> Result<Judgement> = Session::judge;
    let _: fn(&Session, &ReproOptions) -> Result<Repro> = Session::repro;
    let _: fn(&Session, &Path) -> Result<Verification> = Session::verify;
    let _: fn(&Session, &Path) -> bool = Session::is_release_archive;
    let _: fn(&Session, &Path, bool) -> Result<Verification> = Session::verify_archive;
    let _: fn(&Session, &ReleaseRequest) -> Result<Delivery<Release>> = Session::dist;
    let _: fn(&Session, &Path) -> Result<Delivery<Installation>> = Session::install;

    let _: fn(&Project, &Options) -> Result<u64> = bootlace::clean;
    let _: fn(Result<(Project, Options)>) -> Diagnosis = bootlace::doctor;
    let _: fn(&str) -> Option<PathBuf> = bootlace::find_program;
    let _: fn() -> String = bootlace::host_triple;
    let _: fn(std::env::ArgsOs) -> ExitCode = bootlace::cli::main;
    let _: fn(&Path, &Path) -> io::Result<Diff> = diff::compare;
    let _: fn(&Path, &Path) -> io::Result<()> = diff::unpack;
    let _: [fn(&Path) -> io::Result<bool>; 3] = [
        diff::is_archive,
        diff::is_machine_code,
        diff::is_static_program,
    ];
}

/// The type has no public name, but a program can read its fields.
fn surroundings(project: &Project) {
    let fixed = project.surroundings(&Settings::default()).clone();
    let _: (PathBuf, Option<PathBuf>) = (fixed.build_root, fixed.home_root);
    let _: [BTreeMap<String, String>; 2] = [fixed.environment, fixed.overrides];
    let _: (u32, u64, bool) = (fixed.umask, fixed.mtime, fixed.reverse_order);
    let _: Vec<String> = fixed.wrapper;
}

fn methods(tree: &Tree, manifest: &Manifest) {
    let _: fn(&Cancel) = Cancel::cancel;
    let _: fn(&Cancel) -> bool = Cancel::is_cancelled;
    let _: fn(&Cancel) -> Result<()> = Cancel::check;
    let _: fn() -> &'static [Condition] = Condition::variable;
    let _: fn(Condition) -> &'static str = Condition::advice;
    let _: fn(&'static [u8]) -> Digest = Digest::of;
    let _: fn(io::Empty, io::Sink) -> io::Result<Digest> = Digest::of_copy;
    let _: fn(&Digest) -> String = Digest::short;
    let _: fn(&Entry) -> bool = Entry::is_executable;
    let _: fn(&Entry) -> Option<Digest> = Entry::digest;
    let _: fn(&Proof) -> Option<&Stage> = Proof::proven;
    let _: fn(&Stage) -> Option<&Entry> = Stage::compiler_entry;
    let _: fn(&Stage) -> StageReport = Stage::report;
    let _: fn(&StageId) -> String = StageId::folder_name;
    let _: fn(&StageId) -> Option<&str> = StageId::target;

    let _: fn(ErrorKind, &'static str) -> Error = Error::new;
    let _: fn(String) -> Error = Error::usage;
    let _: fn() -> Error = Error::interrupted;
    let _: fn(Error, &'static str) -> Error = Error::help;
    let _: fn(Error, Place) -> Error = Error::at;
    let _: fn(Error, &str, [&'static str; 1]) -> Error = Error::suggest;
    let _: fn(&Error) -> u8 = Error::exit_code;

    let _: Option<&Entry> = tree.get("");
    let _: Option<(&String, &Entry)> = tree.iter().next_back();
    let _: Option<(&String, &Entry)> = tree.under("").next();
    let _: fn(&Tree) -> usize = Tree::len;
    let _: fn(&Tree) -> bool = Tree::is_empty;
    let _: fn(&mut Tree, String, Entry) = Tree::insert;
    let _: fn(&mut Tree, &str) -> Option<Entry> = Tree::remove;
    let _: fn(&Tree) -> Digest = Tree::digest;
    let _: fn(&Tree, &Tree) -> Vec<Difference> = Tree::differences;
    let _: fn(&Tree, &str) -> Option<(Vec<String>, String)> = Tree::resolve;

    let _: fn(&Diff) -> bool = Diff::is_identical;
    let _: fn(&Diff) -> Vec<Nature> = Diff::only;
    let _: fn(&Diff, &FileDiff) -> String = Diff::headline;

    let _: fn(&Path) -> Result<Manifest> = Manifest::read;
    let _: Error = manifest.blame(&manifest.name)(Error::interrupted());
    let _: fn(&Manifest) -> Vec<&str> = Manifest::profiles;
    let _: fn(&Manifest, &Settings) -> Result<()> = Manifest::check_settings;
    let _: fn(&Step, usize) -> String = Step::name_at;
}
