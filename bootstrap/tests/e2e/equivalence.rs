//! Normalisers, and the verdict `equivalent`.

use crate::project::Project;

const NORMAL_FORM: &str = r#"run = 'echo "$input"; grep -v ^id "$input"'"#;
const TOOL: &str = r#"same = 'cmp -s <(sed 1d "$left") <(sed 1d "$right")'"#;

/// Its image starts with a number that is new in every build.
fn with_image(normaliser: &str) -> Project {
    let project = Project::toy_with(
        r#"{ echo "id $RANDOM$RANDOM"; "$compiler" src/toy.sh; } > "$out/toy.boot""#,
    );
    project.add_tables(&format!("[[normalise]]\nfiles = ['*.boot']\n{normaliser}"));
    project
}

#[test]
fn files_that_a_normaliser_finds_alike_are_equivalent_and_no_fixpoint() {
    for normaliser in [NORMAL_FORM, TOOL] {
        let project = with_image(normaliser);
        let report = project.bootstrap().exits(0).json();
        assert_eq!(report["verdict"], "equivalent");
        assert_eq!(report["equivalent"][0], "toy.boot");
        let run = project.run(&["bootstrap"]).exits(0).says("not bit for bit");
        assert!(!run.stdout.contains("fixpoint"));
    }
}

#[test]
fn what_the_normaliser_keeps_or_does_not_cover_still_counts() {
    for file in ["toy.boot", "other"] {
        let project = with_image(NORMAL_FORM);
        project.add_tables(&format!(
            "[[stage]]\nname = 'noise'\nrun = 'echo $RANDOM$RANDOM >> \"$out/{file}\"'"
        ));
        let report = project.bootstrap().exits(1).json();
        assert_eq!(report["verdict"], "nondeterministic");
        assert_eq!(report["differences"][0]["path"], file);
    }
}

#[test]
fn a_normaliser_that_sees_nothing_or_fails_is_refused() {
    for normaliser in [
        "run = 'echo same'",
        "run = 'wc -l < \"$input\"'",
        "same = 'true'",
    ] {
        with_image(normaliser)
            .bootstrap()
            .exits(2)
            .says("cannot tell `toy.boot` from a damaged copy");
    }
    let in_place = with_image(r#"run = '! grep -q xxxx "$input"'"#);
    in_place
        .run(&["bootstrap"])
        .exits(2)
        .says("printed nothing");
    for normaliser in ["run = 'no-such-dump'", "same = 'no-such-dump'"] {
        with_image(normaliser)
            .bootstrap()
            .exits(2)
            .says("the normaliser failed");
    }
}

#[test]
fn equivalent_files_are_installed_but_neither_released_nor_verified() {
    let project = with_image(NORMAL_FORM);
    project.add_tables("[dist]\nversion = '1'\nfiles = ['**']");
    project.run(&["install", "--prefix", "prefix"]).exits(0);
    project
        .run(&["dist"])
        .exits(2)
        .says("`toy.boot` is to be released, but differs");
    project
        .run(&["verify", "prefix/toy"])
        .exits(1)
        .says("no-fixpoint");
}
