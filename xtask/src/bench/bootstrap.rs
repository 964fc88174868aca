//! The loop from an edit to a proof.

use std::env;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use xshell::{Shell, cmd};

use super::harness::{Bench, Contender, remove, report_time};
use super::release::{self, Release};
use crate::source_copy::SourceCopy;
use crate::workspace::cargo;

/// The commands of `bootstrap.toml`, one after another.
const SCRIPT: &str = r#"
llvm=${LACE_LLVM:-lace-llvm} compiler=lace0
for stage in 1 2 3; do
    out=$1/stage$stage opt=-O2
    ((stage > 1)) || opt=-O0
    mkdir -p "$out/bin" "$out/lib/lace"
    "$compiler" emit compiler/src/main.lace --root . --units "$out/units"
    for unit in "$out"/units/*.ll; do
        "$llvm" -c "$opt" -Wno-override-module -ffunction-sections "$unit" -o "${unit%.ll}.o"
    done
    "$llvm" -nostdlib -static -fuse-ld=lld -Wl,--gc-sections "$out"/units/*.o -o "$out/bin/lacec"
    cp -R stdlib runtime "$out/lib/lace"
    compiler=$out/bin/lacec
done
diff -r "$1/stage2" "$1/stage3"
"#;

pub fn idle(bench: &Bench) -> Result<()> {
    let (shell, cargo) = (bench.workspace.shell()?, cargo());
    let run_cargo = |arguments: &[&str]| cmd!(shell, "{cargo} {arguments...}");
    // `cargo xtask` builds its own program with fewer features, so each is warmed before its turn.
    let warmed = |arguments: &'static [&str]| {
        let warm = move || Ok(run_cargo(arguments).output().map(drop)?);
        Contender::new(run_cargo(arguments)).after(warm)
    };
    let contenders = [
        warmed(&["xtask", "bootstrap"]),
        warmed(&["build", "--workspace"]),
    ];
    let [bootstrap, build] = bench.measure(15, contenders)?;
    report_time(
        "`cargo xtask bootstrap` with nothing to do, against `cargo build`",
        bootstrap,
        build,
        Some(3.0),
    );
    Ok(())
}

pub fn cold_and_edited(bench: &Bench) -> Result<()> {
    let copy = &SourceCopy::new(bench.workspace, bench.folder)?;
    let (shell, cargo, root) = (bench.workspace.shell()?, cargo(), &copy.root);
    let xtask =
        || cmd!(shell, "{cargo} xtask bootstrap --manifest {root}").env_remove("BOOTLACE_STORE");
    let script_output = &bench.folder.join("script");
    let in_copy = bench.workspace.shell()?;
    in_copy.change_dir(root);
    let script = cmd!(in_copy, "bash -euc {SCRIPT} script {script_output}");

    let mut editor = Editor {
        copy,
        place: None,
        edits: 0,
    };
    let [serial, cold, edited] = bench.measure(
        3,
        [
            Contender::new(script).after(|| remove(script_output)),
            Contender::new(xtask()).after(|| remove(&copy.root.join(".bootlace"))),
            Contender::new(xtask()).after(|| editor.edit()),
        ],
    )?;
    report_time(
        "a cold bootstrap, against its commands one after another",
        cold,
        serial,
        Some(0.7),
    );
    let unit = editor.place.context("nothing was edited")?.unit;
    let what =
        format!("a bootstrap after an edit in the median unit (`{unit}`), against a cold one");
    report_time(&what, edited, cold, Some(0.25));
    Ok(())
}

/// Each side proves its own `lacec`, with its own engine and tools.
pub fn against_release(bench: &Bench) -> Result<()> {
    let release = Release::build(bench.workspace)?;
    let copy = SourceCopy::new(bench.workspace, bench.folder)?;
    let (ours, theirs) = (bench.workspace.shell()?, release.shell()?);
    ours.change_dir(&copy.root);
    ours.set_var("BOOTLACE_STORE", copy.root.join(".bootlace/store"));
    let tools = [release.root.join("target/debug")].into_iter();
    let path = env::join_paths(tools.chain(env::split_paths(&bench.workspace.path)))?;
    theirs.set_var("PATH", path);
    let contenders = [&ours, &theirs].map(|shell| {
        Contender::new(cmd!(shell, "bootlace bootstrap"))
            .after(|| remove(&shell.current_dir().join(".bootlace")))
    });
    let [new, old] = bench.measure(3, contenders)?;
    report_time(
        "a cold bootstrap, against the release's",
        new,
        old,
        Some(0.9),
    );
    Ok(())
}

/// Clones hold what is committed, so this does not see other edits.
pub fn first_run(bench: &Bench) -> Result<()> {
    let (root, cargo) = (&bench.workspace.root, cargo());
    let clone = |commit: &str| -> Result<Shell> {
        let (shell, folder) = (Shell::new()?, bench.folder.join(commit));
        cmd!(shell, "git clone {root} {folder}").output()?;
        shell.change_dir(&folder);
        cmd!(shell, "git checkout {commit}").output()?;
        cmd!(shell, "{cargo} fetch").output()?;
        shell.set_var("CARGO_TARGET_DIR", folder.join("target"));
        shell.set_var("BOOTLACE_STORE", folder.join(".bootlace/store"));
        Ok(shell)
    };
    let clones = [clone("HEAD")?, clone(release::COMMIT)?];
    let contenders = clones.each_ref().map(|shell| {
        Contender::new(cmd!(shell, "{cargo} xtask bootstrap"))
            .after(|| Ok(cmd!(shell, "git clean -dfx").output().map(drop)?))
    });
    let [new, old] = bench.measure(1, contenders)?;
    let what = "a fresh clone's first bootstrap, against the release's";
    report_time(what, new, old, Some(0.7));
    Ok(())
}

/// Changes the code of one procedure, within one line, in another way each time.
struct Editor<'a> {
    copy: &'a SourceCopy<'a>,
    place: Option<Place>,
    edits: u64,
}

struct Place {
    unit: String,
    file: PathBuf,
    /// The first line of a procedure.
    heading: String,
}

impl Editor<'_> {
    fn edit(&mut self) -> Result<()> {
        let place = self
            .place
            .take()
            .map_or_else(|| median_place(self.copy), Ok)?;
        self.edits += 1;
        let edited = format!(
            "{} assert(hash(\"edit {}\") != 0);",
            place.heading, self.edits
        );
        self.copy.replace(&place.file, &place.heading, &edited)?;
        self.place = Some(place);
        Ok(())
    }
}

/// A procedure in the file of `compiler/src` whose unit is of median length.
fn median_place(copy: &SourceCopy) -> Result<Place> {
    let mut units = Vec::new();
    for entry in fs::read_dir(copy.root.join(".bootlace/stage2/units"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(unit) = name.strip_suffix(".ll") else {
            continue;
        };
        let file = copy
            .root
            .join(format!("compiler/src/{}.lace", unit.replace('.', "/")));
        if file.exists() {
            units.push((entry.metadata()?.len(), unit.to_owned(), file, entry.path()));
        }
    }
    ensure!(
        !units.is_empty(),
        "no unit of stage 2 is named after a source file"
    );
    units.sort();
    let (_, unit, file, ir) = units.swap_remove(units.len() / 2);
    let (ir, text) = (fs::read_to_string(ir)?, fs::read_to_string(&file)?);

    // A procedure that nothing calls is in no unit, and editing it would cost nothing.
    let is_emitted =
        |name: &str| ir.contains(&format!(".{name}\"(")) || ir.contains(&format!(".{name}("));
    let headings = Regex::new(r"(?m)^(?:pub )?fn ([\w.]+)\(.*\{$")?;
    let found = headings
        .captures_iter(&text)
        .find(|found| is_emitted(&found[1]));
    let heading =
        found.with_context(|| format!("the unit `{unit}` has no procedure to edit"))?[0].to_owned();
    Ok(Place {
        unit,
        file,
        heading,
    })
}
