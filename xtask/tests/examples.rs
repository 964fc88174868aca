//! The programs in `examples/`, and every Lace program in the docs, built by stage 2.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;
use xshell::{Shell, cmd};
use xtask::workspace::Workspace;

/// Stage 2, and an empty folder to work in.
struct Desk {
    shell: Shell,
    lacec: PathBuf,
    root: PathBuf,
    folder: TempDir,
}

/// The exit code, standard output and standard error.
type Outcome = (i32, String, String);

impl Desk {
    fn new() -> Result<Self> {
        let workspace = Workspace::prepare()?;
        let (shell, folder) = (workspace.shell()?, tempfile::tempdir()?);
        shell.change_dir(folder.path());
        Ok(Self {
            shell,
            lacec: workspace.bootstrap()?,
            root: workspace.root,
            folder,
        })
    }

    fn build(&self, example: &str) -> Result<PathBuf> {
        let (lacec, source) = (&self.lacec, self.root.join("examples").join(example));
        cmd!(self.shell, "{lacec} build {source} -O2 -o example").read()?;
        Ok(self.folder.path().join("example"))
    }

    fn run(&self, program: &Path, args: &[&str], input: impl AsRef<[u8]>) -> Result<Outcome> {
        let output = cmd!(self.shell, "{program} {args...}")
            .stdin(input)
            .ignore_status()
            .output()?;
        let code = output.status.code().context("a signal ended the program")?;
        Ok((
            code,
            String::from_utf8(output.stdout)?,
            String::from_utf8(output.stderr)?,
        ))
    }

    fn lacec(&self, args: &[&str]) -> Result<Outcome> {
        self.run(&self.lacec, args, "")
    }
}

fn success(stdout: &str) -> Outcome {
    (0, stdout.to_owned(), String::new())
}

fn failure(stderr: &str) -> Outcome {
    (1, String::new(), format!("{stderr}\n"))
}

#[test]
fn hello_greets() -> Result<()> {
    let desk = Desk::new()?;
    let hello = desk.build("hello.lace")?;
    assert_eq!(desk.run(&hello, &[], "")?, success("Hello, world!\n"));
    assert_eq!(desk.run(&hello, &["Zoë"], "")?, success("Hello, Zoë!\n"));
    Ok(())
}

#[test]
fn sha256_gives_the_published_digests() -> Result<()> {
    let desk = Desk::new()?;
    let sha256 = desk.build("sha256/main.lace")?;
    // The three examples of FIPS 180-2, appendix B, and the empty message.
    let vectors = [
        (
            "abc",
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        ),
        (
            "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1",
        ),
        (
            &"a".repeat(1_000_000),
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0",
        ),
        (
            "",
            "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        ),
    ];
    for (message, digest) in vectors {
        assert_eq!(
            desk.run(&sha256, &[], message)?,
            success(&format!("{digest}  -\n"))
        );
    }

    // Every way in which the padding can fall.
    let names: Vec<String> = (0..=128).map(|length| length.to_string()).collect();
    for (length, name) in names.iter().enumerate() {
        desk.shell.write_file(name, vec![0xa5; length])?;
    }
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    assert_eq!(
        desk.run(&sha256, &names, "")?,
        desk.run(Path::new("sha256sum"), &names, "")?
    );
    assert_eq!(
        desk.run(&sha256, &["missing"], "")?,
        failure("missing: no such file or folder")
    );
    Ok(())
}

#[test]
fn json_is_indented_or_refused_at_its_fault() -> Result<()> {
    let desk = Desk::new()?;
    let json = desk.build("json/main.lace")?;
    let indented = r#"{
  "a": [
    -0.10E+400,
    true,
    null,
    {}
  ],
  "é\u00e9\n": []
}
"#;
    let compact = "\u{feff}{\"a\":[-0.10E+400,true ,null,{ }],\r\n\t\"é\\u00e9\\n\":[]}";
    assert_eq!(desk.run(&json, &[], compact)?, success(indented));
    desk.shell.write_file("in.json", indented)?;
    assert_eq!(desk.run(&json, &["in.json"], "")?, success(indented));

    let faults: [(&[u8], &str); 11] = [
        (b"", "1:1: expected a value"),
        (b"[1,]", "1:4: expected a value"),
        (b"[01]", "1:3: expected `,` or `]`"),
        (b"1.e3", "1:3: expected a digit"),
        ("{\n\"é\" 1}".as_bytes(), "2:5: expected `:`"),
        (b"{a:1}", "1:2: expected a string"),
        (b"\"open", "1:6: expected `\"`"),
        (b"\"\\x\"", "1:3: expected an escape"),
        (b"\"\xff\"", "1:2: expected UTF-8"),
        (b"null 1", "1:6: expected the end of the text"),
        (&[b'['; 100_000], "1:1001: expected less nesting"),
    ];
    for (text, message) in faults {
        assert_eq!(
            desk.run(&json, &[], text)?,
            failure(&format!("<stdin>:{message}"))
        );
    }
    Ok(())
}

#[test]
fn calc_programs_run_and_their_faults_point_at_calc() -> Result<()> {
    let desk = Desk::new()?;
    let calc = desk.build("calc/main.lace")?;
    let translate_and_run = |source: &str| {
        desk.shell.write_file("p.calc", source)?;
        let translated = desk.run(&calc, &["p.calc"], "")?;
        desk.shell.write_file("p.lace", &translated.1)?;
        if translated.0 == 0 {
            desk.lacec(&["run", "p.lace"])
        } else {
            Ok(translated)
        }
    };

    let sample = fs::read_to_string(desk.root.join("examples/calc/numbers.calc"))?;
    let (code, stdout, stderr) = translate_and_run(&sample)?;
    assert_eq!((code, &*stdout), (70, "12\n2432902008176640000\n"));
    assert_eq!(stderr, "p.calc:4: trap: integer overflow\n");

    let keywords = "def main(fn) = 10 - fn - 2 * 3\nprint main(1)\nprint (1 < 2) + (2 = 3)";
    assert_eq!(translate_and_run(keywords)?, success("3\n1\n"));
    assert_eq!(
        translate_and_run("print 1\n/\n0")?.2,
        "p.calc:2: trap: division by zero\n"
    );
    assert_eq!(
        translate_and_run("print (1")?,
        failure("p.calc:1:9: error: expected `)`")
    );
    let (code, _, stderr) = translate_and_run("def f(a) = a\nprint f(1) + oops")?;
    assert!(
        code != 0 && stderr.contains("p.calc:2:14: error"),
        "{stderr}"
    );
    Ok(())
}

/// The fenced blocks of a page: each one's language and text.
fn fenced_blocks(page: &str) -> Vec<(&str, &str)> {
    let fenced = page.split("\n```").skip(1).step_by(2);
    fenced.filter_map(|block| block.split_once('\n')).collect()
}

/// A `lace` block must succeed. If the next block is `output`, that is what it must print.
#[test]
fn every_program_in_the_docs_runs() -> Result<()> {
    let desk = Desk::new()?;
    let mut pages = desk.shell.read_dir(desk.root.join("docs"))?;
    pages.push(desk.root.join("README.md"));
    let mut programs = 0;
    for path in pages
        .iter()
        .filter(|path| path.is_file() && path.extension() == Some("md".as_ref()))
    {
        let page = fs::read_to_string(path)?;
        let blocks = fenced_blocks(&page);
        let found = blocks.iter().filter(|block| block.0 == "lace").count();
        assert_eq!(
            found,
            page.matches("```lace").count(),
            "{path:?} hides a block from this test"
        );
        for (index, (_, source)) in blocks
            .iter()
            .enumerate()
            .filter(|(_, block)| block.0 == "lace")
        {
            desk.shell.write_file("example.lace", source)?;
            let (code, stdout, stderr) = desk.lacec(&["run", "example.lace"])?;
            assert_eq!(code, 0, "in {path:?}:\n{source}\n{stderr}");
            if let Some(("output", expected)) = blocks.get(index + 1) {
                assert_eq!(stdout, format!("{expected}\n"), "in {path:?}:\n{source}");
            }
            programs += 1;
        }
    }
    assert!(programs > 0);
    Ok(())
}
