//! How a program is divided into `.ll` files.

use crate::project::Project;

const MAIN: &str = "
import shapes.square
import llvm
fn main() -> int { square.area(3) + square.twice[int](llvm.one()) }
";
const SQUARE: &str = "
pub fn area(side: int) -> int { product(side, side) }
pub fn twice[T](x: T) -> T { x + x }
pub fn unused() -> int { 7 }
fn product(a: int, b: int) -> int { a * b }
";

fn project() -> Project {
    let project = Project::with("main.lace", MAIN);
    project.write("shapes/square.lace", SQUARE);
    project.write("llvm.lace", "pub fn one() -> int { 1 }\n");
    project
}

#[test]
fn each_unit_has_what_it_uses_and_shows_what_others_use() {
    let project = project();
    project.run("lacec emit main.lace --units u").success();
    let square = project.read("u/shapes.square.ll");
    assert!(square.contains("define hidden i64 @shapes.square.area("));
    assert!(square.contains("define internal i64 @shapes.square.product("));
    assert!(!square.contains("unused") && !square.contains("twice"));
    let main = project.read("u/main.ll");
    assert!(main.contains("define linkonce_odr dso_local i64 @\"shapes.square.twice["));
    // LLVM keeps the prefix `llvm.` for itself.
    assert_eq!(project.run("lacec run main.lace").code, Some(11));
}

#[test]
fn an_edit_changes_only_its_own_unit() {
    for flags in ["", "-g"] {
        let project = project();
        let emit = |folder: &str| {
            let line = format!("lacec emit main.lace {flags} --units {folder}");
            project.run(&line).success();
        };
        emit("before");
        let edited = "pub fn one() -> int { \"new text\".len + help() }\nfn help() -> int { 0 }\n";
        project.write("llvm.lace", edited);
        emit("after");
        let mut changed = project.list("after");
        changed.retain(|name| {
            project.read(&format!("before/{name}")) != project.read(&format!("after/{name}"))
        });
        assert_eq!(changed, ["llvm.ll"]);
    }
}

#[test]
fn units_of_an_earlier_run_are_removed_and_other_files_kept() {
    let project = project();
    project.write("u/mine.ll", "; by hand\n");
    project.run("lacec emit main.lace --units u").success();
    project.write("main.lace", "fn main() {}\n");
    project.run("lacec emit main.lace --units u").success();
    assert!(!project.path("u/shapes.square.ll").exists());
    assert_eq!(project.read("u/mine.ll"), "; by hand\n");
}
