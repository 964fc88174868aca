//! `-I`: the search path for imports.

use crate::project::Project;

fn project() -> Project {
    let main = "import shapes\nimport sizes\nfn main() -> int { shapes.SIDES + sizes.of(1) }\n";
    let project = Project::with("app/main.lace", main);
    project.write("first/shapes.lace", "pub const SIDES = 10\n");
    project.write("second/shapes.lace", "pub const SIDES = 20\n");
    project.write(
        "second/sizes/of.lace",
        "pub fn of(x: int) -> int { 4 / x }\n",
    );
    project.write("second/std/fmt.lace", "not Lace");
    project
}

#[test]
fn the_first_files_folder_wins_and_then_the_first_flag() {
    let project = project();
    let run = |flags| {
        project
            .run(&format!("lacec run app/main.lace {flags}"))
            .code
    };
    assert_eq!(run("-I first -I second"), Some(14));
    assert_eq!(run("-Isecond -Ifirst"), Some(24));
    project.write("app/shapes.lace", "pub const SIDES = 30\n");
    assert_eq!(run("-I first -I second"), Some(34));
}

#[test]
fn a_missing_module_is_reported_with_every_place() {
    let outcome = project().run("lacec check app/main.lace -I first");
    outcome.fails(1, "there is no module `sizes`");
    outcome.fails(1, "`app/sizes.lace`");
    outcome.fails(1, "`first/sizes.lace`");
}

#[test]
fn the_ir_does_not_say_where_a_module_was_found() {
    let project = project();
    let emit = |folder: &str| {
        project
            .run(&format!("lacec emit -g app/main.lace -I {folder}"))
            .success()
    };
    assert!(emit("second") == emit(project.path("second").to_str().unwrap()));
}
