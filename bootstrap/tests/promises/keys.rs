//! Exit codes, JSON keys and web routes. Each scene gives facts such as `late .settles_at number`.
//! Every fact in a release's `keys.txt` must still hold; later commits may add more.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;

use serde_json::{Value, json};

use crate::gui::Gui;
use crate::project::{Project, wait_until};
use crate::{RISCV, WINDOWS, counting, released, toy, toy_with};

/// Names a new file that takes the facts of this commit, when it is released.
const RECORD: &str = "BOOTLACE_RECORD_KEYS";

/// The keys whose values are fixed words, which programs compare.
const WORDS: [&str; 12] = [
    "verdict",
    "kind",
    "status",
    "condition",
    "causes",
    "reason",
    "stage",
    "event",
    "change",
    "format",
    "only",
    "task",
];

/// Leaves the conditions that any machine can vary.
const SKIP: &str = "--skip=time,locale,cpus,aslr,file-order,hostname,user";

#[derive(Default)]
struct Facts(BTreeSet<String>);

impl Facts {
    /// A `null` promises its key alone. The elements of an array share one path.
    fn add(&mut self, path: &str, value: &Value) {
        let key = path.rsplit('.').next().unwrap().trim_end_matches("[]");
        let kind = match value {
            Value::Null => "present".to_owned(),
            Value::Bool(_) => "boolean".to_owned(),
            Value::Number(_) => "number".to_owned(),
            Value::String(_) if WORDS.contains(&key) => value.to_string(),
            Value::String(_) => "string".to_owned(),
            // Which caveats a run earns may be corrected.
            Value::Array(_) if key == "caveats" => "array".to_owned(),
            Value::Array(elements) => {
                for element in elements {
                    self.add(&format!("{path}[]"), element);
                }
                "array".to_owned()
            }
            Value::Object(members) => {
                for (name, member) in members {
                    self.add(&format!("{path}.{name}"), member);
                }
                "object".to_owned()
            }
        };
        self.0.insert(format!("{path} {kind}"));
    }

    fn run(&mut self, scene: &str, project: &Project, line: &str) {
        let words: Vec<&str> = line.split(' ').chain(["--json"]).collect();
        let run = project.run(&words);
        self.0
            .insert(format!("{scene} exits {}", run.code.unwrap()));
        self.add(&format!("{scene} "), &run.json());
    }

    fn read(&mut self, scene: &str, project: &Project, file: &str) {
        self.add(
            &format!("{scene} "),
            &serde_json::from_str(&project.read(file)).unwrap(),
        );
    }

    fn holds(&self, fact: &str) -> bool {
        let has_key = |key| self.0.iter().any(|own| own.starts_with(&format!("{key} ")));
        self.0.contains(fact) || fact.strip_suffix(" present").is_some_and(has_key)
    }
}

#[test]
fn every_released_exit_code_key_and_route_is_still_there() {
    let mut facts = Facts::default();
    for scenes in [bootstraps, errors, repros, releases, comparisons, routes] {
        scenes(&mut facts);
    }
    if let Some(path) = std::env::var_os(RECORD) {
        let mut file = File::create_new(path).unwrap();
        for fact in &facts.0 {
            writeln!(file, "{fact}").unwrap();
        }
    }
    let promised = fs::read_to_string(released("keys.txt")).unwrap();
    let broken: Vec<&str> = promised.lines().filter(|fact| !facts.holds(fact)).collect();
    assert!(broken.is_empty(), "no longer so:\n{}", broken.join("\n"));
}

fn bootstraps(facts: &mut Facts) {
    let project = toy();
    let everything = format!("bootstrap --explain --test --target={WINDOWS} --trace=trace.json");
    facts.run("fixpoint", &project, &everything);
    facts.read("trace", &project, "trace.json");
    project.write("src/words.txt", "more words\n");
    facts.run("edited", &project, "bootstrap --explain --set=note=other");
    facts.run("doctor", &project, "doctor");
    facts.run("clean", &project, "clean");
    facts.run("init", &Project::new(), "init");
    facts.run("late", &counting("n < 4 ? n + 1 : n"), "bootstrap");
    facts.run("cycle", &counting("(n + 1) % 3"), "bootstrap");
    let random = toy_with("od -An -N8 -tx8 /dev/urandom > $out/lib/random");
    facts.run("random", &random, "bootstrap");
}

fn errors(facts: &mut Facts) {
    let project = toy_with("echo why; false");
    facts.run("failed-step", &project, "bootstrap");
    facts.run("bad-flag", &project, "bootstrap --unheard-of");
    facts.run("missing-file", &project, "diff LICENSE missing");
    project.replace("bootstrap.toml", "\"grep\"", "\"no-such-tool\"");
    facts.run("missing-tool", &project, "bootstrap");
    facts.run("not-ready", &project, "doctor");
    project.add_keys("nmae = 'toy'");
    facts.run("bad-manifest", &project, "bootstrap");
}

fn repros(facts: &mut Facts) {
    let line = format!("repro {SKIP}");
    facts.run("reproducible", &toy(), &line);
    facts.run("unreproducible", &toy_with("umask > $out/lib/mask"), &line);
}

fn releases(facts: &mut Facts) {
    let project = toy();
    facts.run("dist", &project, "dist");
    facts.read("provenance", &project, "dist/toy-1.0.0.intoto.json");
    facts.run("install", &project, "install --prefix=../prefix");
    facts.run("verified", &project, "verify ../prefix/toy");
    facts.run("mismatch", &project, "verify LICENSE");
    facts.run(
        "archive",
        &project,
        &format!("verify dist/toy-1.0.0-{RISCV}.tar.gz"),
    );
    let diverging = counting("n + 1");
    facts.run("unproven-verify", &diverging, "verify LICENSE");
    facts.run("unproven-dist", &diverging, "dist");
}

fn comparisons(facts: &mut Facts) {
    let project = Project::new();
    for (side, number) in [("a", 1), ("b", 2)] {
        let function = format!("define i32 @f() {{\n  ret i32 {number}\n}}\n");
        project.write(format!("{side}/code.ll"), function);
        project.write(format!("{side}/only-{side}"), "");
    }
    facts.run("different", &project, "diff a b --full");
    facts.run("identical", &project, "diff a a");
}

fn routes(facts: &mut Facts) {
    let project = toy_with("echo said");
    let gui = Gui::start(&project);
    assert!(gui.ask("GET /", Value::Null).head.contains("text/html"));
    let mut ask = |route: &str, body: Value| {
        let response = gui.ask(route, body);
        facts
            .0
            .insert(format!("{route} answers {}", response.status));
        facts.add(&format!("{route} "), &response.json());
    };
    ask("GET /api/project", Value::Null);
    ask("GET /api/doctor", Value::Null);
    let choices = json!({
        "targets": [WINDOWS], "profile": "dessert", "jobs": 1, "prefix": "p",
        "variables": { "note": "mine" },
        "switches": { "no_cache": true, "test": true, "allow_dirty": true },
    });
    ask("POST /api/choices", choices);
    ask("POST /api/start", json!("bootstrap"));
    wait_until("the run ended", || {
        !gui.ask("GET /api/run", Value::Null).json()["ending"].is_null()
    });
    ask("GET /api/run", Value::Null);
    ask("GET /api/log", Value::Null);
    ask("POST /api/cancel", Value::Null);
}
