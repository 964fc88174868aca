//! Where a stage's files came from: the builds that are refused, those that get a caveat, and those
//! that must get neither.

use serde_json::json;

use crate::machine::has_tools;
use crate::project::{Project, Run, TOY_BUILD, TOY_COMPILER};
use crate::release::{host_archive, releasable};

/// A C compiler in two units, which leaves the hard work to `tcc`.
const MAIN: &str = "int execvp(const char *, char **); char *backend(void);
int main(int count, char **words) { words[0] = backend(); return execvp(words[0], words); }\n";
const BACKEND: &str = "char *backend(void) { return \"tcc\"; }\n";
const MAKEFILE: &str = "mycc: main.o backend.o\n\t$(CC) -o $@ $^\n";
const MANIFEST: &str = r#"version = 1
name = "mycc"
sources = ["."]
compiler = "mycc"
seed = "gcc"
[[stage0]]
run = '"$seed" -w main.c backend.c -o "$out/mycc"'
[[stage]]
run = '''
make CC="$compiler"
cp mycc "$out"
'''
"#;

/// The C compiler, with more rules in its makefile.
pub fn with_rules(rules: &str) -> Option<Project> {
    has_tools(&["gcc", "make", "tcc"]).then(|| {
        let project = Project::new();
        project.write("main.c", MAIN);
        project.write("backend.c", BACKEND);
        project.write("Makefile", format!("{MAKEFILE}{rules}\n"));
        project.write("bootstrap.toml", MANIFEST);
        project
    })
}

pub fn with_script(script: &str) -> Option<Project> {
    let project = with_rules("")?;
    project.replace("bootstrap.toml", "make CC=\"$compiler\"", script);
    Some(project)
}

pub fn toy_built_by(script: &str) -> Project {
    let project = Project::toy();
    let script = format!("{script}\nchmod +x \"$out/toy\"");
    project.replace("bootstrap.toml", TOY_BUILD, &script);
    project
}

pub fn shell(project: &Project, script: &str) {
    let mut command = std::process::Command::new("sh");
    Run::of(command.args(["-ec", script]).current_dir(project.root())).exits(0);
}

#[track_caller]
pub fn is_clean(project: &Project) {
    let document = project.run(&["bootstrap", "--json"]).exits(0).json();
    let script = project.read("bootstrap.toml");
    assert_eq!(document["caveats"], json!([]), "{script}");
}

/// Checks that there is this one caveat, also when all comes from the cache, and gives its message.
#[track_caller]
pub fn has_caveat(project: &Project, kind: &str, files: &[&str]) -> String {
    let [first, again] = [(); 2].map(|()| project.bootstrap().exits(0).json());
    assert_eq!(first["verdict"], "fixpoint");
    assert_eq!(first["caveat_details"], again["caveat_details"]);
    let found = first["caveat_details"].as_array().unwrap().iter();
    let found: Vec<_> = found.map(|it| json!([it["kind"], it["files"]])).collect();
    assert_eq!(found, [json!([kind, files])], "{}", first["caveats"]);
    first["caveats"][0].as_str().unwrap().to_owned()
}

#[track_caller]
fn is_refused(project: &Project, reason: &str) {
    for _ in 0..2 {
        project.run(&["bootstrap"]).exits(2).says(reason);
    }
}

#[test]
fn the_compilers_output_may_take_any_way_into_the_next_compiler() {
    for script in [
        r#""$compiler" src/toy.sh | cat | tee "$out/toy" > log"#,
        r#""$compiler" src/toy.sh > a; mv a b; ln b c; mkdir d; cp c d; mv d e; cp e/c "$out/toy""#,
        r#""$compiler" src/toy.sh > toy; tar czf t.tgz toy; tar -C "$out" -xzf t.tgz"#,
        r#"text=$("$compiler" src/toy.sh); echo "$text" > "$out/toy""#,
        r#""$compiler" src/toy.sh | while IFS= read -r line; do echo "$line"; done > "$out/toy""#,
        r#"cat src/toy.sh | "$compiler" - > "$out/toy""#,
        r#""$compiler" - < src/toy.sh > "$out/toy""#,
        r#"cat <("$compiler" src/toy.sh) > "$out/toy""#,
        r#"mkfifo pipe; "$compiler" src/toy.sh > pipe & cat pipe > "$out/toy"; wait"#,
        r#"sh "$compiler" src/toy.sh > "$out/toy""#,
        r#"cp -R "$prev" boot; cp -R src build; boot/toy build/toy.sh > "$out/toy""#,
        r#"tar cf - src | tar -C "$TMPDIR" -xf -; env -i "$compiler" "$TMPDIR/src/toy.sh" > "$out/toy""#,
        r#""$compiler" src/toy.sh > toy; chmod +x toy; ./toy src/toy.sh > "$out/toy""#,
    ] {
        is_clean(&toy_built_by(script));
    }
}

#[test]
fn a_shell_that_holds_old_code_as_well_as_the_compilers_output_is_not_taken_on_trust() {
    for (write, rival) in [
        (r#"echo "$(cat "$compiler")""#, "$prev/toy"),
        (r#"printf '%s\n' "$(< src/old.txt)""#, "src/old.txt"),
        (
            r#"while IFS= read -r line; do echo "$line"; done < "$compiler""#,
            "$prev/toy",
        ),
        (r#"echo "$(grep -v '^# ' src/toy.sh)""#, "src/toy.sh"),
    ] {
        let project = toy_built_by(&format!(
            r#"text=$("$compiler" src/toy.sh); {write} > "$out/toy""#
        ));
        project.write("src/old.txt", TOY_COMPILER);
        let message = has_caveat(&project, "untraced", &["$out/toy"]);
        assert!(message.contains(&format!("from `{rival}`")), "{message}");
    }
    let script = r##"text=$("$compiler" - < src/toy.sh); printf '%s\n' "$text" "#$(cat src/VERSION)" > "$out/toy""##;
    let project = toy_built_by(script);
    project.write("src/VERSION", "1\n");
    is_clean(&project);
}

#[test]
fn ordinary_makefiles_have_no_caveat() {
    for rules in [
        "",
        "backend.o: backend.c\n\tgcc -E $< -o b.i.c; $(CC) -c b.i.c -o $@",
        "backend.o: backend.c\n\tgcc -MM $< > backend.d; $(CC) -c $< -o $@",
        "mycc: main.o backend.o\n\tar rc all.a backend.o; gcc -o $@ main.o all.a; strip $@",
        "%.o: %.c\n\t$(CC) -E $< -o $*.gen.c; gcc -c $*.gen.c -o $@",
        "%.o: %.c\n\tc=$$($(CC) -E $<); echo \"$$c\" > $*.gen.c; gcc -c $*.gen.c -o $@",
    ] {
        let Some(project) = with_rules(rules) else {
            return;
        };
        // None of these is used, and none is a finding.
        for unused in ["win32.c", "main.txt", "arm/backend.c", "old.o"] {
            project.write(unused, "garbage");
        }
        is_clean(&project);
    }
}

#[test]
fn a_source_that_the_compiler_fails_on_is_named_though_the_build_goes_on() {
    let script = r#"make CC="$compiler"
        for unit in lib/*.c have_x.c tests/bad.c; do "$compiler" -c $unit || true; done
        "$compiler" -c lib/b.c -no-such-flag || "$compiler" -c lib/b.c
        ar rc "$out/librt.a" ?.o"#;
    let Some(project) = with_script(script) else {
        return;
    };
    for meant_to_fail in ["have_x.c", "tests/bad.c"] {
        project.write(meant_to_fail, "garbage");
    }
    project.write("lib/a.c", "int a;");
    project.write("lib/b.c", "#include <stddef.h>\nint b;");
    is_clean(&project);
    project.write("lib/a.c", "garbage");
    has_caveat(&project, "failed", &["lib/a.c"]);
}

#[test]
fn a_compiler_that_a_signal_ends_has_failed() {
    let project = Project::toy_with(r#""$compiler" src/rt.sh > "$out/rt" || true"#);
    let crash = "case $1 in *rt.sh) kill -KILL $$;; esac\n";
    project.write("src/toy.sh", format!("{TOY_COMPILER}{crash}"));
    project.write("src/rt.sh", "echo runtime\n");
    has_caveat(&project, "failed", &["src/rt.sh"]);
}

#[test]
fn a_probe_that_another_compiler_builds_is_no_finding() {
    let script = "gcc probe.c -o probe; ./probe > /dev/null && echo '#define A' > config.h
                  make CC=\"$compiler -include config.h\"";
    let Some(project) = with_script(script) else {
        return;
    };
    project.write("probe.c", "int main(void) { return 0; }");
    is_clean(&project);
}

#[test]
fn a_compiler_that_builds_nothing_of_the_next_is_refused() {
    for (script, reason) in [
        ("\"$compiler\" -v; make CC=gcc", "on none of the sources"),
        (
            "echo \"static char *v = \\\"$(\"$compiler\" -dumpversion)\\\";\" > v.h; make CC='gcc -include v.h'",
            "on none of the sources",
        ),
        (
            "gcc -c main.c backend.c; \"$compiler\" main.o backend.o -o mycc",
            "on none of the sources",
        ),
        (
            "\"$compiler\" -c backend.c -o conftest.o && echo '#define A' > config.h; make CC='gcc -include config.h'",
            "the seed, `gcc`, translated `backend.c` and `main.c`",
        ),
        (
            "\"$compiler\" -E backend.c | grep -c . | sed 's/^/#define N /' > n.h; make CC='gcc -include n.h'",
            "does not come from what $compiler wrote",
        ),
        (
            "make CC=\"$compiler\"; gcc main.c backend.c -o mycc",
            "does not come from what $compiler wrote",
        ),
        (
            "make CC=\"$compiler\"; cat \"$compiler\" > mycc",
            "it was copied from `$prev/mycc`",
        ),
    ] {
        let Some(project) = with_script(script) else {
            return;
        };
        is_refused(&project, reason);
    }
}

#[test]
fn a_unit_that_another_compiler_translates_is_named() {
    for (recipe, by) in [
        ("gcc -c $<", "the seed, `gcc`,"),
        ("tcc -c $<", "`tcc`"),
        ("gcc -S $<; as backend.s -o $@", "the seed, `gcc`,"),
        ("cat $< | gcc -xc -c - -o $@", "the seed, `gcc`,"),
        ("cp $< copy.c; tcc -c copy.c -o $@", "`tcc`"),
    ] {
        let Some(project) = with_rules(&format!("backend.o: backend.c\n\t{recipe}")) else {
            return;
        };
        let message = has_caveat(&project, "translated", &["backend.c"]);
        let start = format!("{by} translated `backend.c`");
        assert!(message.starts_with(&start), "{message}");
    }
}

#[test]
fn code_that_is_no_plain_source_is_named_when_another_compiler_translates_it() {
    for (before, fetch) in [
        ("cp backend.c unit.in", "sed s/@A@/a/ unit.in > unit.c"),
        ("cp backend.c unit.in", "echo \"$(cat unit.in)\" > unit.c"),
        (
            "cp backend.c unit.c; tar czf u.tgz unit.c; rm unit.c",
            "tar xzf u.tgz",
        ),
        ("", "echo '#include \"backend.c\"' > unit.c"),
    ] {
        let script = format!("{fetch}; gcc -c unit.c; \"$compiler\" main.c unit.o -o mycc");
        let Some(project) = with_script(&script) else {
            return;
        };
        shell(&project, before);
        has_caveat(&project, "translated", &["unit.c"]);
    }
}

#[test]
fn code_from_outside_is_named() {
    for (file, fetch, kind) in [
        ("unit.c", "gcc -c", "translated"),
        ("unit.o", "cp -t .", "needs-outside"),
    ] {
        let Some(project) = with_rules("") else {
            return;
        };
        let [source, object, path] =
            ["unit.c", "unit.o", file].map(|name| project.outside(name).display().to_string());
        shell(
            &project,
            &format!("cp backend.c {source}; gcc -c {source} -o {object}"),
        );
        let script = format!("{fetch} {path}; \"$compiler\" main.c unit.o -o mycc");
        project.replace("bootstrap.toml", "make CC=\"$compiler\"", &script);
        has_caveat(&project, kind, &[&path]);
    }
}

#[test]
fn to_install_embed_or_lint_a_source_is_not_to_translate_it() {
    for script in [
        r#"perl -MFile::Copy -e 'copy($_, $ENV{out}) for qw(mycc rt.c)'; chmod +x "$out/mycc"; exit"#,
        r#"ld -r -b binary rt.c -o rt.o; gcc main.o backend.o rt.o -o mycc"#,
        r#"od -An -td1 rt.c | sed 's/[0-9]\+/&,/g; s/.*/char t[] = {&};/' > t.c
           gcc -c t.c; "$compiler" main.o backend.o t.o -o mycc"#,
        r#"gcc -Wall -c backend.c -o lint.o 2> "$out/lint.log""#,
    ] {
        let Some(project) = with_script(&format!("make CC=\"$compiler\"; {script}")) else {
            return;
        };
        project.write("rt.c", "int x;");
        is_clean(&project);
    }
}

#[test]
fn what_cmake_installs_is_only_copied() {
    let script = r#"make CC="$compiler"; cmake -P cmake_install.cmake; exit"#;
    let Some(project) = with_script(script).filter(|_| has_tools(&["cmake"])) else {
        return;
    };
    let install = r#"file(INSTALL mycc DESTINATION $ENV{out} USE_SOURCE_PERMISSIONS)
                     file(INSTALL rt.c DESTINATION $ENV{out} RENAME runtime.c)"#;
    project.write("cmake_install.cmake", install);
    project.write("rt.c", "int x;");
    is_clean(&project);
}

#[test]
fn a_build_script_may_be_in_the_compilers_language_and_run_through_a_shim() {
    if !has_tools(&["perl"]) {
        return;
    }
    let project = Project::toy();
    let shim = project.outside("shims/perl");
    project.write_program(&shim, "#!/bin/sh\nexec perl \"$@\"\n");
    project.write("src/toy.pl", TOY_COMPILER);
    project.write("src/unused.pl", "garbage");
    project.write("src/settings.pl", "$main = 'src/toy.pl';");
    let build = r#"require './src/settings.pl'; system 'wc src/unused.pl';
                   open OUT, ">$ENV{out}/toy"; print OUT `$ENV{compiler} $main`"#;
    project.write("src/build.pl", build);
    let script = format!("{} src/build.pl; chmod +x \"$out/toy\"", shim.display());
    project.replace("bootstrap.toml", TOY_BUILD, &script);
    is_clean(&project);
}

#[test]
fn a_seed_that_is_a_script_is_seen_to_translate() {
    let project = Project::toy_with(r#"seedcc src/runtime.sh > "$out/runtime""#);
    project.write_program(project.outside("bin/seedcc"), TOY_COMPILER);
    project.write("src/runtime.sh", "echo runtime\n");
    project.add_keys(r#"seed = "seedcc""#);
    has_caveat(&project, "translated", &["src/runtime.sh"]);
}

#[test]
fn a_file_that_every_stage_copies_from_the_last_is_named() {
    for copy in [
        r#"cp -R "$prev/lib" "$out""#,
        r#"mkdir "$out/lib"; cat "$prev/lib/rt" > "$out/lib/rt""#,
        r#"tar -C "$prev" -cf - lib | tar -C "$out" -xf -"#,
        r#"mkdir "$out/lib"; perl -pe '' "$prev/lib/rt" > "$out/lib/rt""#,
    ] {
        let project = Project::toy_with(copy);
        let first = r#"run = 'mkdir "$out/lib"; echo old > "$out/lib/rt"; install"#;
        project.replace("bootstrap.toml", "run = 'install", first);
        has_caveat(&project, "handed-down", &["$out/lib/rt"]);
    }
}

#[test]
fn a_file_that_the_stage_before_built_may_be_copied() {
    let script = r#""$compiler" src/toy.sh > "$out/new"; cp "$prev/new" "$out/old""#;
    let project = Project::toy_with(script);
    let first = r#"run = 'echo seed > "$out/new"; install"#;
    project.replace("bootstrap.toml", "run = 'install", first);
    is_clean(&project);
}

#[test]
fn a_library_of_the_seeds_is_named() {
    for (library, make) in [
        ("libold.so", "gcc -shared -fPIC backend.c -o"),
        (
            "libold.a",
            "gcc -c backend.c; ar rc x.a *.o; rm *.o; mv x.a",
        ),
    ] {
        let Some(project) = with_rules("") else {
            return;
        };
        let path = project.outside(library).display().to_string();
        shell(&project, &format!("{make} {path}"));
        let link = format!("\"$compiler\" -c main.c; gcc main.o {path} -o mycc");
        project.replace("bootstrap.toml", "make CC=\"$compiler\"", &link);
        has_caveat(&project, "needs-outside", &[&path]);
    }
}

#[test]
fn a_folder_of_the_seeds_is_named() {
    let project = Project::toy();
    let prelude = project.outside("seed/lib/prelude").display().to_string();
    project.write(&prelude, "");
    project.write_program(project.outside("seed/bin/old"), TOY_COMPILER);
    let seed = project.outside("seed/bin/old");
    project.add_keys(&format!("seed = {seed:?}"));
    project.write("src/toy.sh", format!("{TOY_COMPILER}cat {prelude}\n"));
    has_caveat(&project, "needs-outside", &[&prelude]);
}

#[test]
fn an_installed_copy_of_a_part_of_the_compiler_is_named() {
    for start in ["exec", "exec sh"] {
        let project = toy_built_by(
            r#""$compiler" src/toy.sh > "$out/toy"; "$compiler" src/back.sh > "$out/back""#,
        );
        let installed = project.outside("libexec/back").display().to_string();
        project.write_program(&installed, TOY_COMPILER);
        project.write("src/back.sh", TOY_COMPILER);
        let driver = format!("#!/bin/sh\n{start} {installed} \"$1\"\n");
        project.write("src/toy.sh", driver);
        has_caveat(&project, "needs-outside", &[&installed]);
    }
}

#[test]
fn an_outside_file_that_steps_read_and_write_is_named() {
    let project = Project::toy();
    let counter = project.outside("counter").display().to_string();
    project.write(&counter, "0");
    let script = format!("{TOY_BUILD}; n=$(cat {counter}); echo $((n + 1)) > {counter}");
    project.replace("bootstrap.toml", TOY_BUILD, &script);
    has_caveat(&project, "shared-outside", &[&counter]);
}

#[test]
fn what_the_compiler_loads_must_be_compared() {
    let project = toy_built_by(
        r#""$compiler" src/toy.sh > "$out/image"
           echo '#' $RANDOM$RANDOM >> "$out/image"
           printf '#!/bin/sh\nexec sh "${0%%/*}/image" "$@"\n' > "$out/toy""#,
    );
    project.add_keys(r#"compare = ["toy"]"#);
    is_refused(&project, "`compare` leaves out `$out/image`");
    project.add_tables("[[accept]]\nfiles = [\"image\"]\nwhy = \"Only a comment differs.\"");
    is_clean(&project);
}

#[test]
fn a_build_script_must_load_the_compiler_and_not_just_open_it() {
    if !has_tools(&["python3"]) {
        return;
    }
    let project = toy_built_by("python3 src/build.py");
    let compiler = "#!/usr/bin/python3\ndef translate(text): return text\n";
    project.write("src/toy.sh", compiler);
    let script = |work: &str| {
        let start = "from os import environ\nold, new = open(environ['compiler']).read(), open('src/toy.sh').read()";
        project.write(
            "src/build.py",
            format!("{start}\n{work}\nopen(environ['out'] + '/toy', 'w').write(new)"),
        );
    };
    script("exec(old); new = translate(new)");
    is_clean(&project);
    script("new = old");
    is_refused(&project, "without running $compiler");
}

#[test]
fn a_launcher_may_be_copied_from_the_sources() {
    let project = toy_built_by(r#""$compiler" src/toy.sh > "$out/image"; cp src/toy "$out""#);
    project.write_program("src/toy", "#!/bin/sh\nexec sh \"${0%/*}/image\" \"$@\"\n");
    is_clean(&project);
}

#[test]
fn a_caveat_fails_only_under_strict_and_can_be_accepted() {
    let Some(project) = with_rules("backend.o: backend.c\n\tgcc -c $<") else {
        return;
    };
    let summary = project.outside("summary.md");
    let mut command = project.command(&["bootstrap"]);
    let run = Run::of(command.env("GITHUB_STEP_SUMMARY", &summary)).exits(0);
    assert!(run.stdout.lines().last().unwrap().starts_with("caveat: "));
    let summary = project.read(summary);
    assert!(summary.contains("⚠️") && summary.contains("backend.c"));
    let strict = project.run(&["bootstrap", "--strict", "--json"]).exits(1);

    let lines = strict.json()["caveat_details"][0]["accept"].clone();
    project.add_tables(lines.as_str().unwrap());
    project.run(&["bootstrap"]).exits(2).says("`why` is empty");
    project.replace("bootstrap.toml", "why = \"\"", "why = \"It is old.\"");
    let run = project.run(&["bootstrap", "--strict"]).exits(0);
    run.says("trusted: `backend.c` (It is old.)");
    project.replace("bootstrap.toml", "[\"backend.c\"]", "[\"*.c\", \"!b*\"]");
    project.run(&["bootstrap", "--strict"]).exits(1);
}

#[test]
fn without_the_watch_one_caveat_says_what_is_unchecked() {
    let project = toy_built_by(r#"sh "$compiler" src/toy.sh > "$out/toy""#);
    let document = project
        .run(&["bootstrap", "--json", "--no-watch"])
        .exits(0)
        .json();
    assert_eq!(document["caveat_details"][0]["kind"], "not-watched");
    assert_eq!(document["caveats"].as_array().unwrap().len(), 1);
    is_clean(&project);
}

#[test]
fn caveats_reach_verify_dist_install_and_the_provenance() {
    let Some(project) = with_rules("backend.o: backend.c\n\tgcc -c $<") else {
        return;
    };
    project.add_tables("[dist]\nversion = '1'\nfiles = ['mycc']");
    let prefix = project.outside("prefix").display().to_string();
    let archive = format!("dist/mycc-1-{}.tar.gz", bootlace::host_triple());
    for (command, written) in [
        (&["dist"][..], Some("dist")),
        (&["install", "--prefix", &prefix], Some(&*prefix)),
        (&["verify", ".bootlace/stage2"], None),
        (&["verify", &archive], None),
    ] {
        let strict = project.run(&[command, &["--strict"]].concat());
        strict
            .exits(1)
            .says("caveat: the seed, `gcc`, translated `backend.c`");
        assert!(written.is_none_or(|folder| !project.path(folder).exists()));
        let document = project
            .run(&[command, &["--json"]].concat())
            .exits(0)
            .json();
        assert_eq!(document["caveat_details"][0]["files"], json!(["backend.c"]));
    }
    assert!(
        project
            .read("dist/mycc-1.intoto.json")
            .contains("translated `backend.c`")
    );

    project.add_tables("[[accept]]\nfiles = ['backend.c']\nwhy = 'It is old.'");
    for command in [&["dist", "--strict"][..], &["verify", "--strict", &archive]] {
        project
            .run(command)
            .exits(0)
            .says("trusted: `backend.c` (It is old.)");
    }
    assert!(
        project
            .read("dist/mycc-1.intoto.json")
            .contains("It is old.")
    );
}

#[test]
fn an_archive_that_differs_with_another_outside_file_proves_nothing() {
    let project = releasable();
    let header = project.outside("include/header.h").display().to_string();
    project.write(&header, "old");
    let copy = format!("; tr a-z A-Z < {header} > \"$out/lib/made\"\ntouch");
    project.replace("bootstrap.toml", "\ntouch", &copy);
    crate::release::commit(&project);
    project.run(&["dist"]).exits(0);
    project.write(&header, "new");
    let verify = ["verify", &host_archive()];
    project.run(&verify).exits(2).says("`header.h` was");
    project.run(&["dist"]).exits(0);
    project.run(&verify).exits(0);
}
