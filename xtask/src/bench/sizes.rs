//! Whether `lacec`'s time and memory grow in step with the input, on shapes that only programs write.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use xshell::cmd;

use super::harness::{Bench, Contender, report_growth};

/// Ten times the input, with room for the caches that it outgrows. A square would be 100.
const GOAL: f64 = 15.0;

struct Shape {
    what: &'static str,
    count: usize,
    /// Every second part is repeated `count` times. In it `<n>` counts from 0 and `<next>` from 1;
    /// elsewhere `<n>` is `count`.
    parts: &'static [&'static str],
}

const SHAPES: [Shape; 6] = [
    Shape {
        what: "100,000 procedures",
        count: 100_000,
        parts: &[
            "fn main() -> int { f0(0) }\n",
            "fn f<n>(a: int) -> int { f<next>(a + 1) }\n",
            "fn f<n>(a: int) -> int { a }\n",
        ],
    },
    Shape {
        what: "a procedure of 100,000 statements",
        count: 100_000,
        parts: &[
            "var v0 = 1\nfn main() -> int {\n",
            "let v<next> = v<n> + v0\n",
            "v<n> }\n",
        ],
    },
    Shape {
        what: "a procedure of 30,000 `defer`s and `return`s",
        count: 30_000,
        parts: &[
            "var g = 0\nfn main() -> int {\n",
            "defer g += 1\nif g == <n> { return <n> }\n",
            "0 }\n",
        ],
    },
    Shape {
        what: "30,000 `var`s assigned in one `try`",
        count: 30_000,
        parts: &[
            "fn f() -> int raises int { 1 }\nfn main() -> int {\nvar sum = 0\n",
            "var v<n> = 0\n",
            "try {\n",
            "v<n> = f()\n",
            "} catch _: int {}\n",
            "sum += v<n>\n",
            "sum }\n",
        ],
    },
    Shape {
        what: "a `match` of 10,000 arms",
        count: 10_000,
        parts: &[
            "var g = 0\nfn main() -> int { match g {\n",
            "<n> => g + <next>\n",
            "_ => 0 } }\n",
        ],
    },
    Shape {
        what: "a string of 10 MB",
        count: 1_000_000,
        parts: &[
            "import std.io\nfn main() { io.print(\"",
            "ten bytes\\n",
            "\") }\n",
        ],
    },
];

pub fn growth(bench: &Bench) -> Result<()> {
    let lacec = bench.workspace.bootstrap()?;
    let shell = bench.workspace.shell()?;
    shell.change_dir(bench.folder);
    let emit = |file: &str| Contender::new(cmd!(shell, "{lacec} emit {file} -o out.ll"));
    for shape in SHAPES {
        shape.write(shape.count, &bench.folder.join("whole.lace"))?;
        shape.write(shape.count / 10, &bench.folder.join("tenth.lace"))?;
        let [whole, tenth] = bench.measure(5, [emit("whole.lace"), emit("tenth.lace")])?;
        report_growth(
            &format!("{}, against a tenth", shape.what),
            whole,
            tenth,
            GOAL,
        );
    }
    Ok(())
}

impl Shape {
    fn write(&self, count: usize, path: &Path) -> Result<()> {
        let mut file = BufWriter::new(File::create(path)?);
        for (index, part) in self.parts.iter().enumerate() {
            for n in if index % 2 == 1 {
                0..count
            } else {
                count..count + 1
            } {
                let text = part
                    .replace("<n>", &n.to_string())
                    .replace("<next>", &(n + 1).to_string());
                file.write_all(text.as_bytes())?;
            }
        }
        Ok(file.flush()?)
    }
}
