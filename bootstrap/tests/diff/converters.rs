use super::*;

const MANIFEST: &str = r#"
version = 1
name = "toy"
sources = ["src"]
compiler = "cc"
stage0 = [{ run = "cat src/cc > $out/cc; chmod +x $out/cc; printf '\\0x' > $out/a.img" }]
stage = [{ run = "$compiler src/cc > $out/cc; chmod +x $out/cc; { cat $prev/a.img; printf x; } > $out/a.img" }]

[[convert]]
files = ["*.img", "!raw/*"]
run = 'echo "$input"; sh src/dump "$input"'
"#;

fn project() -> Bench {
    let bench = Bench::new();
    bench.write("bootstrap.toml", MANIFEST);
    bench.write("src/cc", "#!/bin/sh\ncat \"$1\"\n");
    bench.write("src/dump", "echo \"size $(wc -c < \"$1\")\"");
    bench.run(r#"mkdir -p {a,b}/{lib,raw}; for f in lib/'$(x) y.img' raw/x.img; do printf '\0' > "a/$f"; printf '\0\0' > "b/$f"; done"#);
    bench
}

/// Both streams of a command that finds a difference.
fn output_of(bench: &Bench, arguments: &str) -> String {
    let program = env!("CARGO_BIN_EXE_bootlace");
    let output = bench.try_run(&format!(
        "unset BOOTLACE_STORE; BOOTLACE_BUILD_ROOT=$PWD/root '{program}' {arguments} 2>&1"
    ));
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_converter_explains_the_files_that_its_globs_match() {
    let bench = project();
    bench.run("tar cf a.tar a; tar cf b.tar b");
    for sides in ["a b", "a.tar b.tar"] {
        let text = output_of(&bench, &format!("diff {sides}"));
        assert!(
            text.contains("lib/$(x) y.img: differs (converted to text)\n  line 2"),
            "{text}"
        );
        assert!(text.contains("raw/x.img: differs (bytes)"), "{text}");
    }
    assert!(output_of(&bench, "diff $PWD/{a,b}/lib/*").contains("- size 1\n    + size 2"));
}

#[test]
fn a_failed_proof_uses_the_converters() {
    let text = output_of(&project(), "bootstrap");
    assert!(
        text.contains("a.img: differs (converted to text)"),
        "{text}"
    );
}

#[test]
fn a_converter_that_is_of_no_help_hides_nothing() {
    let bench = project();
    for (file, contents, reason) in [
        ("src/dump", "echo same", "printed the same for both"),
        (
            "src/dump",
            "echo no such format >&2; exit 3",
            "3: no such format",
        ),
        ("bootstrap.toml", "version = ", "converters are not used"),
    ] {
        bench.write(file, contents);
        let text = output_of(&bench, "diff {a,b}/lib/*");
        assert!(
            text.contains("differs (bytes)") && text.contains(reason),
            "{text}"
        );
    }
}
