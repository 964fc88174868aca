//! Input past a limit of the language is refused, and input within it compiles.

use std::fs;

use xtask::suite::process;

use crate::TOOLS;

/// In `main`: what comes first, what opens a level, the innermost text, and what closes a level.
const NESTINGS: [[&str; 4]; 22] = [
    ["_ = ", "(", "1", ")"],
    ["_ = ", "[", "1", "]"],
    ["_ = ", "- ", "1", ""],
    ["_ = ", "not ", "true", ""],
    ["_ = ", "", "1", " + 1"],
    ["_ = ", "", "1", " as int"],
    ["_ = ", "some(1) orelse ", "1", ""],
    ["_ = ", "", "\"text\"", "[..]"],
    ["_ = ", "sqrt(", "1.0", ")"],
    ["_ = ", "\"{", "1", "}\""],
    ["_ = ", "match 1 { _ => ", "1", " }"],
    ["_ = ", "1 + (", "1", ")"],
    ["", "match 1 { 0 => {}, _ => {", "", "}}"],
    ["", "match 1 { 0 if true => {}, _ => {", "", "}}"],
    ["", "{", "", "}"],
    ["", "if true {\n", "", "}"],
    ["", "loop {\n", "", "}"],
    ["", "defer {", "", "}"],
    ["", "try {", "", "} catch _: int {}"],
    ["var a: ?", "*", "int", ""],
    ["var a: ", "[1]", "int", ""],
    ["var a: ?", "fn() -> ", "int", ""],
];

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// The first error of each compiler, if any. IR must satisfy LLVM.
fn errors(text: &str) -> [Option<String>; 2] {
    let folder = TOOLS.scratch().unwrap();
    let (source, ir) = (folder.path().join("a.lace"), folder.path().join("a.ll"));
    fs::write(&source, text).unwrap();
    let library = TOOLS.workspace.root.join("fuzz/library");
    [&TOOLS.lace0, &TOOLS.lacec].map(|compiler| {
        let finished =
            process::run(compiler.emit(&source, &library).arg("-o").arg(&ir), "").unwrap();
        if finished.status.success() {
            process::succeed(TOOLS.llvm().arg("-fsyntax-only").arg(&ir)).unwrap();
            return None;
        }
        assert_eq!(
            finished.status.code(),
            Some(1),
            "{} on {text:.80}: {:.400}",
            compiler.name,
            finished.stderr
        );
        finished.stderr.lines().next().map(str::to_owned)
    })
}

#[track_caller]
fn accepted(text: &str) {
    assert_eq!(errors(text), [None, None], "{text:.80}");
}

#[track_caller]
fn refused(text: &str, word: &str) {
    for error in errors(text) {
        assert!(
            error.as_ref().is_some_and(|error| error.contains(word)),
            "{text:.80}: {error:?}"
        );
    }
}

fn nested(depth: usize) -> [String; NESTINGS.len()] {
    NESTINGS.map(|[start, opening, middle, closing]| {
        let (opening, closing) = (opening.repeat(depth), closing.repeat(depth));
        format!("fn main() {{ {start}{opening}{middle}{closing} }}")
    })
}

#[test]
fn nesting() {
    nested(256).iter().for_each(|program| accepted(program));
    for program in nested(32_001) {
        refused(&program, "nested");
    }
}

#[test]
#[ignore = "takes several seconds"]
fn deepest_nesting() {
    nested(8000).iter().for_each(|program| accepted(program));
    for program in nested(200_000) {
        refused(&program, "nested");
    }
}

/// How WebAssembly writes a `switch`.
#[test]
fn labelled_blocks() {
    let opening = repeated(8000, |n| format!("b{n}: {{\n"));
    let arms = repeated(8000, |n| format!("{n} => break b{n}\n"));
    let closing = "}\na += 1\n".repeat(8000);
    accepted(&format!(
        "var a = 0\nfn main() {{ {opening}match a {{ {arms} _ => {{}} }}{closing} }}"
    ));
}

#[test]
fn patterns_in_patterns() {
    let program = |depth| {
        let (opening, closing) = ("some(".repeat(depth), ")".repeat(depth));
        format!(
            "var a: {}int\nfn main() {{ _ = a is {opening}1{closing} }}",
            "?".repeat(depth)
        )
    };
    accepted(&program(256));
    refused(&program(32_001), "nested");
}

#[test]
fn an_else_if_is_no_nesting() {
    accepted(&format!(
        "fn main() {{ {}{{}} }}",
        "if false {} else ".repeat(5000)
    ));
}

/// The benchmark `emit-sizes` shows that these take linear time.
#[test]
#[ignore = "takes several seconds"]
fn large_inputs() {
    let calls = repeated(100_000, |n| format!("fn f{n}() {{ f{}() }}\n", n + 1));
    accepted(&format!("{calls}fn f100000() {{}}\nfn main() {{ f0() }}"));
    accepted(&format!(
        "fn main() {{ var a = 0\n{}}}",
        "a +%= 1\n".repeat(100_000)
    ));
    let arms = repeated(10_000, |n| format!("{n} => {n}\n"));
    accepted(&format!(
        "var a = 0\nfn main() -> int {{ match a {{ {arms} _ => 0 }} }}"
    ));
    accepted(&format!(
        "fn main() {{ panic(\"{}\") }}",
        "a".repeat(10_000_000)
    ));
}

#[test]
fn chains_of_definitions() {
    for (link, end) in [
        ("const AN = AM + 1\n", "const AM = 0"),
        ("type AN = *AM\n", "type AM = int"),
        ("struct AN { next: ?AM }\n", "struct AM {}"),
        ("const AN = size_of[[AM]u8]()\n", "const AM = 1"),
    ] {
        let numbered = |text: &str, n: usize, m: usize| {
            text.replace('N', &n.to_string())
                .replace('M', &m.to_string())
        };
        let program = |length| {
            repeated(length, |n| numbered(link, n, n + 1))
                + &numbered(end, 0, length)
                + "\nfn main() {}"
        };
        accepted(&program(256));
        refused(&program(50_000), "chain");
    }
}

#[test]
fn sizes() {
    accepted("var a: ?*[2147483647]u8\nfn main() {}");
    refused("var a: ?*[2147483648]u8\nfn main() {}", "2147483647 bytes");
    refused("var a: ?*?[2147483647]u8\nfn main() {}", "2147483647 bytes");
    refused(
        "var a: ?*[1 << 62][1 << 30]u8\nfn main() {}",
        "2147483647 bytes",
    );
    refused(
        "struct A { a: [1 << 30]u8, b: [1 << 30]u8 }\nfn main() {}",
        "2147483647 bytes",
    );
}

#[test]
fn type_arguments() {
    let program = |stars: usize| {
        format!(
            "fn f[T]() {{}}\nfn main() {{ f[{}int]() }}",
            "*".repeat(stars)
        )
    };
    accepted(&program(255));
    refused(&program(256), "256");
}

#[test]
#[ignore = "takes several seconds"]
fn instances() {
    let program = |count| {
        format!(
            "struct A[T] {{}}\n{}fn main() {{}}",
            repeated(count, |n| format!("type T{n} = A[[{n}]u8]\n"))
        )
    };
    accepted(&program(100_000));
    refused(&program(100_001), "instances");
    // Depth first, this meets the limit on type arguments; breadth first, the one on instances.
    refused(
        "fn f[T]() { f[*T](); f[?T]() }\nfn main() { f[int]() }",
        "error",
    );
}

/// Each line doubles what the last would take to write out.
#[test]
fn shared_definitions_are_not_expanded() {
    let aliases = |name: &str| {
        format!("type {name}0 = int\n")
            + &repeated(100, |n| {
                format!("type {name}{} = fn({name}{n}, {name}{n})\n", n + 1)
            })
    };
    let both = aliases("A") + &aliases("B");
    accepted(&format!(
        "{both}export fn f(a: A100) -> B100 {{ a }}\nfn main() {{}}"
    ));
    refused(
        &format!("{both}fn f(a: A100) -> int {{ a }}\nfn main() {{}}"),
        "expected `int`",
    );

    let structs = repeated(100, |n| {
        format!("struct S{} {{ a: S{n}, b: S{n} }}\n", n + 1)
    });
    let constants = repeated(100, |n| {
        format!("const C{m} = S{m}(C{n}, C{n})\n", m = n + 1)
    });
    accepted(&format!(
        "struct S0 {{}}\n{structs}const C0 = S0()\n{constants}var a: S100\nfn main() {{ a = \
            C100; var b = S100(); a = b }}"
    ));
}
