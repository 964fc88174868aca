//! `bootlace diff` beside Debian's diffoscope, on pairs that differ in one function.

use std::fs;

use anyhow::Result;
use xshell::cmd;

use super::harness::{Bench, Contender, report_time};
use crate::platform::available;
use crate::workspace::cargo;

/// Each script leaves `1/FILE` and `2/FILE`, and may use what an earlier one left.
struct Pair {
    what: &'static str,
    file: &'static str,
    function: &'static str,
    script: &'static str,
}

const PAIRS: &[Pair] = &[
    Pair {
        what: "TinyCC, with a statement added",
        file: "tcc",
        function: "gen_op",
        script: r#"
            "$root/examples/debian-source" tcc source; (cd source; ./configure --cc=gcc)
            for side in 1 2; do
                make -C source -j2 tcc LDFLAGS= # Its own flags would strip the program.
                mkdir -p $side/package; cp source/{tcc,libtcc.a} $side
                cp source/{tcc,libtcc.a,*.h} $side/package
                sed -i '/^ST_FUNC void gen_op(int op)/,/^redo:/ s/^redo:/    if (op == 9999) vswap();\n&/' source/tccgen.c
            done"#,
    },
    Pair {
        what: "its static library",
        file: "libtcc.a",
        function: "gen_op",
        script: "",
    },
    Pair {
        what: "both, with the headers, in a tar.xz",
        file: "tcc.tar.xz",
        function: "gen_op",
        script: "for side in 1 2; do tar -C $side --sort=name -cJf $side/tcc.tar.xz package; done",
    },
    Pair {
        what: "javac as a jar, with a field changed",
        file: "javac.jar",
        function: "genMethod",
        script: r#"
            jdk=$(dirname "$(realpath "$(command -v javac)")")/..
            jimage extract --include 'regex:/jdk.compiler/.*' --dir classes "$jdk/lib/modules"
            cd classes/jdk.compiler; zip -qrX ../../1/javac.jar com
            grep -q LimitParameters com/sun/tools/javac/jvm/Gen.class
            sed -i s/LimitParameters/LimitDimensions/ com/sun/tools/javac/jvm/Gen.class
            zip -qrX ../../2/javac.jar com"#,
    },
    Pair {
        what: "GCC's cc1, with an instruction changed",
        file: "cc1",
        function: "expand_call",
        script: r#"
            for side in 1 2; do cp "$(gcc -print-prog-name=cc1)" $side; done
            offset=$(objdump -F --disassemble=_Z11expand_callP9tree_nodeP7rtx_defi 2/cc1 |
                sed -n 's/.*(File Offset: \(0x[0-9a-f]*\)):$/\1/p')
            printf '\x40' | dd of=2/cc1 bs=1 seek=$((offset)) conv=notrunc"#,
    },
];

/// Keeps the report, and expects the exit code for a difference.
const RUN: &str = r#""$@" > "$0"; test $? = 1"#;

pub fn against_diffoscope(bench: &Bench) -> Result<()> {
    for tool in ["diffoscope", "dpkg-source", "javac", "zip"] {
        if !available(tool)? {
            return Ok(());
        }
    }
    let (shell, cargo, root) = (bench.workspace.shell()?, cargo(), &bench.workspace.root);
    // As `cargo install` builds it. `cargo xtask` leaves the disassembler unoptimised.
    cmd!(shell, "{cargo} build --quiet --release --package bootlace")
        .quiet()
        .run()?;
    let bootlace = bench.workspace.scratch("release").join("bootlace");
    shell.change_dir(bench.folder);
    for Pair {
        what,
        file,
        function,
        script,
    } in PAIRS
    {
        cmd!(shell, "bash -euo pipefail -c {script}")
            .env("root", root)
            .output()?;
        let ours = cmd!(shell, "sh -c {RUN} ours {bootlace} diff 1/{file} 2/{file}");
        let theirs = cmd!(shell, "sh -c {RUN} theirs diffoscope 1/{file} 2/{file}");
        let [ours, theirs] = bench.measure(1, [ours, theirs].map(Contender::new))?;
        let names = |report: &str| -> Result<String> {
            let path = bench.folder.join(report);
            let found = cmd!(shell, "grep -qE '[^a-z_]'{function}'([^a-z_]|$)' {path}")
                .quiet()
                .run();
            let verb = if found.is_ok() {
                "names"
            } else {
                "DOES NOT NAME"
            };
            Ok(format!("{verb} it in {} bytes", fs::metadata(&path)?.len()))
        };
        let (we, it) = (names("ours")?, names("theirs")?);
        let what = format!("{what} in `{function}`: diff {we}, diffoscope {it}");
        report_time(&what, ours, theirs, Some(0.05));
    }
    Ok(())
}
