//! Plants one miscompilation at a time in `lacec`'s source. Random programs must show each.

use std::fs;
use std::path::{Path, PathBuf};

use lace_fuzz::campaign::Findings;
use lace_fuzz::programs::Batch;
use lace_fuzz::tools::Compiler;
use xtask::source_copy::SourceCopy;
use xtask::suite::process::succeed;

use crate::TOOLS;

const BATCH: u64 = 25;
const BATCHES: u64 = 20;

struct Plant {
    effect: &'static str,
    /// In `compiler/src/lower`.
    file: &'static str,
    right: &'static str,
    wrong: &'static str,
}

const PLANTS: [Plant; 10] = [
    Plant {
        effect: "`>>` drops the sign",
        file: "arithmetic",
        right: "{ .SignedShiftRight }",
        wrong: "{ .UnsignedShiftRight }",
    },
    Plant {
        effect: "unsigned `+` overflows as if signed",
        file: "arithmetic",
        right: "{ .UnsignedAdd }",
        wrong: "{ .SignedAdd }",
    },
    Plant {
        effect: "widening drops the sign",
        file: "conversions",
        right: "out.resize(operand, to, is_signed)",
        wrong: "out.resize(operand, to, false)",
    },
    Plant {
        effect: "unsigned integers become floats as if signed",
        file: "conversions",
        right: "{ .UnsignedToFloat }",
        wrong: "{ .SignedToFloat }",
    },
    Plant {
        effect: "an aggregate is read after later operands",
        file: "expressions",
        right: "if may_change {",
        wrong: "if may_change and false {",
    },
    Plant {
        effect: "`+=` reads its place first",
        file: "statements",
        right: "let operand = self.scalar(source)\n    let place = self.place(target)\n    let \
            before = self.read(place, target.ty).first",
        wrong: "let place = self.place(target)\n    let before = self.read(place, \
            target.ty).first\n    let operand = self.scalar(source)",
    },
    Plant {
        effect: "`break` skips deferred code",
        file: "statements",
        right: "self.leave_for(self.loop_scope(label).exit)",
        wrong: "{ self.route(self.loop_scope(label).exit); \
            self.out.jump(self.loop_scope(label).exit.block) }",
    },
    Plant {
        effect: "an exception from a call skips deferred code",
        file: "calls",
        right: "self.route(handler.target)",
        wrong: "{ self.route(handler.target); handler.target.block }",
    },
    Plant {
        effect: "a range pattern leaves out its last value",
        file: "patterns",
        right: "out.compare(.UnsignedLessEqual, distance,",
        wrong: "out.compare(.UnsignedLess, distance,",
    },
    Plant {
        effect: "`..=` leaves out its last value",
        file: "loops",
        right: "{ .LessOrEqual }",
        wrong: "{ .Less }",
    },
];

#[test]
#[ignore = "builds lacec ten times"]
fn random_programs_catch_ten_planted_miscompilations() {
    let folder = TOOLS.scratch().unwrap();
    let source = SourceCopy::new(&TOOLS.workspace, folder.path()).unwrap();
    let mut missed = Vec::new();
    for Plant {
        effect,
        file,
        right,
        wrong,
    } in PLANTS
    {
        let file = source.root.join(format!("compiler/src/lower/{file}.lace"));
        let original = fs::read(&file).unwrap();
        source.replace(&file, right, wrong).unwrap();
        let compiler = Compiler {
            name: "planted",
            program: build(&source.root),
        };
        fs::write(file, original).unwrap();
        match (0..BATCHES).find_map(|batch| first_fault(&compiler, batch * BATCH)) {
            Some(fault) => println!("{effect}: {fault}"),
            None => missed.push(effect),
        }
    }
    assert!(missed.is_empty(), "no program shows that {missed:?}");
}

/// Sends only the units that have changed through LLVM.
fn build(root: &Path) -> PathBuf {
    let (units, program) = (root.join("units"), root.join("lacec"));
    succeed(
        TOOLS
            .lacec
            .emit(&root.join("compiler/src/main.lace"), root)
            .arg("--units")
            .arg(&units),
    )
    .unwrap();
    let mut linker = TOOLS.linker(&program);
    for entry in fs::read_dir(units).unwrap() {
        let unit = entry.unwrap().path();
        let compiled = root.join(unit.file_name().unwrap());
        let object = compiled.with_extension("o");
        let is_stale = fs::read(&compiled).ok() != fs::read(&unit).ok();
        fs::rename(unit, &compiled).unwrap();
        if is_stale {
            succeed(TOOLS.llvm().arg("-c").arg(compiled).arg("-o").arg(&object)).unwrap();
        }
        linker.arg(object);
    }
    succeed(&mut linker).unwrap();
    program
}

/// Only a wrong run counts: the programs must build.
fn first_fault(compiler: &Compiler, first_seed: u64) -> Option<String> {
    let folder = TOOLS.scratch().unwrap();
    let batch = Batch::write(first_seed..first_seed + BATCH, folder.path()).unwrap();
    let mut findings = Findings::default();
    batch.judge(
        &batch.build(&TOOLS, compiler, "-O0").unwrap(),
        &mut findings,
    );
    findings.faults.into_iter().next()
}
