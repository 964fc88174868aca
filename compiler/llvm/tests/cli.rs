//! Runs the real `lace-llvm`, as an action would: with no variables at all.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Output};

use lace_llvm::{Sysroot, Target};
use tempfile::{TempDir, tempdir};

const LINK: &str = "-nostdlib -static -fuse-ld=lld";

const LIBRARY: &str = "
define i32 @answer() { ret i32 42 }
define i32 @never_called() { ret i32 1 }
";

fn start(target: Target) -> String {
    let exit = match target {
        Target::X86Linux => r#"call void asm sideeffect "syscall", "{ax},{di}"(i32 60, i32 %code)"#,
        Target::ArmLinux => r#"call void asm sideeffect "svc 0", "{x8},{x0}"(i64 93, i32 %code)"#,
        Target::X86Windows => "call void @ExitProcess(i32 %code)",
    };
    let entry = if target == Target::X86Windows {
        "mainCRTStartup"
    } else {
        "_start"
    };
    format!(
        "declare i32 @answer()
         declare void @ExitProcess(i32)
         define void @{entry}() {{
             %code = call i32 @answer()
             {exit}
             unreachable
         }}"
    )
}

fn project(target: Target) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("start.ll"), start(target)).unwrap();
    fs::write(folder.path().join("the library.ll"), LIBRARY).unwrap();
    folder
}

fn run(folder: &Path, line: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lace-llvm"));
    command
        .env_clear()
        .current_dir(folder)
        .args(shlex::split(line).unwrap())
        .output()
        .unwrap()
}

fn succeed(folder: &Path, line: &str) -> String {
    let output = run(folder, line);
    assert!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn refuse(folder: &Path, line: &str, code: i32, reason: &str) {
    let output = run(folder, line);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{line}: {stderr}");
    assert!(stderr.contains(reason), "{line}: {stderr}");
    assert!(!folder.join("out").exists(), "{line} left an output");
}

/// Builds `program.exe` by absolute paths, and returns its bytes.
fn build(folder: &Path, target: Target, level: u8) -> Vec<u8> {
    let at = folder.display();
    let flags = format!("--target={target} -O{level}");
    succeed(folder, &format!("-c {flags} {at}/start.ll -o start.o"));
    succeed(
        folder,
        &format!("-c {flags} '{at}/the library.ll' -o 'the library.o'"),
    );
    fs::write(
        folder.join("objects"),
        format!("\u{feff}{at}/start.o\r\n\"the library.o\"\r\n"),
    )
    .unwrap();
    let libraries = if target == Target::X86Windows {
        "-lkernel32"
    } else {
        ""
    };
    succeed(
        folder,
        &format!("--target={target} {LINK} @objects {libraries} -o program.exe"),
    );
    fs::read(folder.join("program.exe")).unwrap()
}

fn holds(bytes: &[u8], text: &str) -> bool {
    bytes
        .windows(text.len())
        .any(|window| window == text.as_bytes())
}

fn exit_code(program: &Path) -> Option<i32> {
    Command::new(program).status().unwrap().code()
}

#[test]
fn builds_a_working_program_at_every_level() {
    let host = Target::host().unwrap();
    let folder = project(host);
    for level in 0..=3 {
        build(folder.path(), host, level);
        assert_eq!(exit_code(&folder.path().join("program.exe")), Some(42));
    }
}

#[test]
fn links_ir_directly() {
    let folder = project(Target::host().unwrap());
    succeed(
        folder.path(),
        &format!("-O2 {LINK} start.ll 'the library.ll' -o program"),
    );
    assert_eq!(exit_code(&folder.path().join("program")), Some(42));
}

#[test]
fn programs_hold_no_path_and_no_unused_code() {
    for target in Target::ALL {
        let (first, second) = (project(target), project(target));
        let program = build(first.path(), target, 2);
        assert!(program == build(second.path(), target, 2), "{target}");
        assert!(
            holds(&program, "answer") && !holds(&program, "never_called"),
            "{target}"
        );
    }
}

#[test]
fn windows_programs_import_kernel32_and_hold_no_time() {
    let program = build(project(Target::X86Windows).path(), Target::X86Windows, 0);
    let header = usize::from(u16::from_le_bytes([program[0x3c], program[0x3d]]));
    assert_eq!(&program[header..header + 4], b"PE\0\0");
    assert_eq!(program[header + 8..header + 12], [0; 4]);
    assert!(holds(&program, "kernel32.dll"));
}

#[test]
fn a_def_file_describes_a_dll() {
    let folder = project(Target::X86Windows);
    fs::write(
        folder.path().join("deep.def"),
        "LIBRARY deep.dll\nEXPORTS\nanswer\n",
    )
    .unwrap();
    let line =
        format!("--target=x86_64-w64-mingw32 {LINK} start.ll -L. -ldeep -lkernel32 -o p.exe");
    succeed(folder.path(), &line);
    assert!(holds(
        &fs::read(folder.path().join("p.exe")).unwrap(),
        "deep.dll"
    ));
}

#[test]
fn the_level_selects_the_passes() {
    let folder = tempdir().unwrap();
    let source = "define i32 @f() {\n %sum = add i32 40, 2\n ret i32 %sum\n}";
    fs::write(folder.path().join("f.ll"), source).unwrap();
    assert!(succeed(folder.path(), "-S -emit-llvm -O0 f.ll -o -").contains("add i32 40, 2"));
    assert!(succeed(folder.path(), "-S -emit-llvm -O2 f.ll -o -").contains("ret i32 42"));
}

#[test]
fn bad_ir_is_refused() {
    let folder = tempdir().unwrap();
    for (source, reason) in [
        ("\ndefine i32 @f() { ret i64 1 }", "bad.ll:2:23"),
        (
            "define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a\n}",
            "verifier rejects",
        ),
        ("module asm \"no_such_instruction\"", "no_such_instruction"),
        (
            "target triple = \"aarch64-linux-gnu\"",
            "but --target is x86_64",
        ),
    ] {
        fs::write(folder.path().join("bad.ll"), source).unwrap();
        refuse(
            folder.path(),
            "-c --target=x86_64-linux-gnu bad.ll -o out",
            1,
            reason,
        );
    }
}

#[test]
fn verifies_many_files_at_once() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("good.ll"), "declare void @f()").unwrap();
    let unsound = "define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a\n}";
    fs::write(folder.path().join("bad.ll"), unsound).unwrap();
    succeed(folder.path(), "-fsyntax-only good.ll good.ll");
    refuse(folder.path(), "-fsyntax-only good.ll bad.ll", 1, "bad.ll");
}

#[test]
fn bad_command_lines_are_refused() {
    let folder = project(Target::host().unwrap());
    let folder = folder.path();
    refuse(
        folder,
        "-c -Ofast start.ll -o out",
        2,
        "unknown flag `-Ofast`",
    );
    refuse(
        folder,
        "-c --target=z80 start.ll -o out",
        2,
        "unknown target `z80`",
    );
    refuse(folder, "-c start.ll -o", 2, "`-o` needs a value");
    refuse(folder, "start.ll -o out", 2, "C compiler");
    refuse(folder, "-c missing.ll -o out", 1, "cannot read missing.ll");
    refuse(
        folder,
        &format!("{LINK} start.ll -o out"),
        1,
        "undefined symbol: answer",
    );
}

#[test]
fn an_installed_copy_prefers_the_llvm_beside_it() {
    let prefix = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let sysroot = Sysroot::find().unwrap();
    for file in [&sysroot.library, &sysroot.linker] {
        let below = file.strip_prefix(&sysroot.folder).unwrap();
        let copy = prefix.path().join(Sysroot::INSTALLED).join(below);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, "damaged").unwrap();
    }
    let program = prefix.path().join("bin/lace-llvm");
    fs::create_dir(program.parent().unwrap()).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_lace-llvm"), &program).unwrap();

    let output = Command::new(&program)
        .env_clear()
        .arg("--version")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("lib/lace/llvm/lib/libLLVM"));

    let mut overridden = Command::new(&program);
    overridden
        .env_clear()
        .env(Sysroot::VARIABLE, &sysroot.folder)
        .arg("--version");
    assert!(String::from_utf8_lossy(&overridden.output().unwrap().stdout).contains("on LLVM 22"));
}

#[test]
fn lists_its_own_library_and_linker() {
    let files = succeed(Path::new("."), "--print-files");
    let files: Vec<&str> = files.lines().collect();
    assert!(
        files[0].contains("libLLVM.so") && files[1].ends_with("rust-lld"),
        "{files:?}"
    );
}

#[test]
fn an_unusable_clang_is_refused_by_name_and_version() {
    let folder = tempdir().unwrap();
    let clang = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fake-clang");
    symlink(clang, folder.path().join("my-clang")).unwrap();
    for (banner, reason) in [
        (
            "Debian clang version 14.0.6",
            "`./my-clang` is clang 14.0.6, which is too old",
        ),
        (
            "clang version 20.1.0",
            "has no lld; install it (Debian: lld-20)",
        ),
        ("gcc 12.2.0", "neither clang nor lace-llvm"),
    ] {
        fs::write(folder.path().join("banner"), banner).unwrap();
        refuse(folder.path(), "--print-files ./my-clang", 1, reason);
    }
    refuse(
        folder.path(),
        "--print-files clang-99",
        1,
        "`clang-99` is not installed",
    );
}

#[test]
fn the_output_never_replaces_an_input() {
    let project = project(Target::X86Linux);
    let folder = project.path();
    succeed(folder, "-c 'the library.ll' -o library.o");
    fs::hard_link(folder.join("start.ll"), folder.join("hard")).unwrap();
    symlink("library.o", folder.join("soft")).unwrap();
    fs::write(folder.join("list"), "start.ll library.o").unwrap();
    fs::write(folder.join("libmore.a"), "!<arch>\n").unwrap();
    for (line, output) in [
        ("-c start.ll", "start.ll"),
        ("-S -emit-llvm start.ll", "hard"),
        ("-nostdlib @list", "soft"),
        ("-nostdlib @list", "list"),
        ("-nostdlib @list -L . -lmore", "libmore.a"),
    ] {
        let before = fs::read(folder.join(output)).unwrap();
        let outcome = run(folder, &format!("{line} -o {output}"));
        assert_eq!(outcome.status.code(), Some(2), "{outcome:?}");
        assert!(String::from_utf8_lossy(&outcome.stderr).contains("would overwrite the input"));
        assert_eq!(fs::read(folder.join(output)).unwrap(), before);
    }
}
