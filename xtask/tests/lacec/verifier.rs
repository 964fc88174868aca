//! Runs `invariants.lace` against the compiler's own modules.

use std::os::unix::fs::symlink;

use crate::project::{Project, WORKSPACE};

#[test]
fn each_invariant_of_core_is_checked() {
    let project = Project::with("invariants.lace", include_str!("invariants.lace"));
    for module in ["core", "source", "verify"] {
        let original = WORKSPACE.root.join("compiler/src").join(module);
        symlink(original, project.path(module)).unwrap();
    }
    let broken = project.run("lacec run invariants.lace").success();

    // The list that the verifier opens with, so that a new entry needs a test.
    let listed = project.read("verify/procedure.lace");
    let entries = regex_lite::Regex::new(r"(?m)^// +(\d+)\. ").unwrap();
    let numbers = entries.captures_iter(&listed);
    let numbers: Vec<String> = numbers.map(|entry| entry[1].to_owned()).collect();
    let mut tested: Vec<&str> = broken.lines().collect();
    tested.dedup();
    assert_eq!(tested, numbers);
}
