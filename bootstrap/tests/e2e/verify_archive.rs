//! `verify ARCHIVE` accepts a true release, names what was changed, and knows when it cannot tell.

use std::fs;

use crate::own_files::{as_other_users, with_bootlace};
use crate::project::{Project, Run};
use crate::release::{WINDOWS, commit, dist_both, host_archive, releasable, shell};

const SOURCE: &str = "dist/toy-1.2.0-source.tar.gz";

fn released() -> Project {
    let project = releasable();
    project.write_program("../bin/assembler", "#!/bin/sh\n");
    project.add_keys("tools = [\"assembler\"]");
    commit(&project);
    Run::of(dist_both(&project).env("SOURCE_DATE_EPOCH", "1234567890")).exits(0);
    project
}

/// Runs `edit` on the files of a tar archive, and packs them again.
fn tamper(project: &Project, archive: &str, edit: &str) {
    let repack = format!(
        "mkdir ../x; tar -xf {archive} -C ../x; (cd ../x/*; {edit}); tar -czf {archive} -C ../x $(ls ../x)"
    );
    shell(&project.root(), &(repack + "; rm -r ../x"));
}

#[test]
fn every_archive_of_a_true_release_is_rebuilt_and_verified() {
    let project = released();
    for archive in [host_archive(), format!("dist/toy-1.2.0-{WINDOWS}.zip")] {
        let report = project.run(&["verify", &archive, "--json"]).exits(0).json();
        assert_eq!(report["verdict"], "verified");
        assert!(
            report["stages"]
                .as_array()
                .unwrap()
                .iter()
                .all(|stage| stage["cached"] == 0 && stage["ran"] == 1)
        );
    }
    project.run(&["verify", SOURCE]).exits(0).says("verified");
    fs::copy(project.path(host_archive()), project.path("dist/download")).unwrap();
    project.run(&["verify", "dist/download"]).exits(0);
}

#[test]
fn a_changed_byte_is_named_by_file() {
    let project = released();
    tamper(&project, &host_archive(), "sed -i s/terms/germs/ LICENSE");
    project
        .run(&["verify", &host_archive()])
        .exits(1)
        .says("LICENSE")
        .says("germs");
    tamper(&project, SOURCE, "echo true >> src/toy.sh");
    project.run(&["verify", SOURCE]).exits(1).says("src/toy.sh");
}

#[test]
fn a_damaged_or_mislabelled_archive_is_a_mismatch() {
    let project = released();
    let archive = project.path(host_archive());
    let bytes = fs::read(&archive).unwrap();
    fs::write(&archive, &bytes[..bytes.len() / 2]).unwrap();
    project
        .run(&["verify", &host_archive()])
        .exits(1)
        .says("mismatch");
    fs::copy(project.path(SOURCE), &archive).unwrap();
    project
        .run(&["verify", &host_archive()])
        .exits(1)
        .says("mismatch");
}

#[test]
fn with_other_tools_only_a_difference_is_no_verdict() {
    let project = released();
    project.write_program("../bin/assembler", "#!/bin/sh\n# Upgraded.\n");
    let verify = || project.run(&["verify", &host_archive()]);
    verify().exits(0).says("`assembler` was");
    project
        .run(&["verify", &host_archive(), "--any-tools"])
        .exits(0);
    tamper(&project, &host_archive(), "echo >> LICENSE");
    verify()
        .exits(2)
        .says("proves nothing")
        .says("`assembler` was");
}

#[test]
fn a_tool_counts_though_the_manifest_does_not_name_it() {
    let project = releasable();
    project.write_program("../bin/stamp", "#!/bin/sh\necho 1\n");
    project.write("../password", "secret");
    let password = project.outside("password");
    let uses = format!(": < '{}'; stamp > $out/lib/v; touch ", password.display());
    project.replace("bootstrap.toml", "touch ", &uses);
    commit(&project);
    project.run(&["dist"]).exits(0);
    let provenance = project.read("dist/toy-1.2.0.intoto.json");
    assert!(provenance.contains("\"stamp\""));
    assert!(!provenance.contains("bin/stamp") && !provenance.contains("password"));

    let verify = |more: &[&str]| project.run(&[&["verify", &host_archive()], more].concat());
    for flags in [&["--json"][..], &["--json", "--no-watch"]] {
        let others = &verify(flags).exits(0).json()["other_tools"];
        assert!(others.as_array().is_none_or(Vec::is_empty), "{others}");
    }
    project.write_program("../bin/stamp", "#!/bin/sh\necho  1\n");
    verify(&[]).exits(0).says("`stamp` was");
    project.write_program("../bin/stamp", "#!/bin/sh\necho 2\n");
    verify(&[]).exits(2).says("`stamp` was");
}

#[test]
fn another_user_verifies_in_another_folder_with_another_bash_and_home() {
    let Some(start) = as_other_users() else {
        return;
    };
    let script = r#"mkdir ../maker ../checker; cp -a . ../maker/toy; git clone -q . ../checker/copy; cd ..
        mkdir checker/bin; cp "$(command -v bash)" checker/bin; echo other >> checker/bin/bash
        chown -R 4242:4242 maker; chown -R 4343:4343 checker; top=$PWD
        cd maker/toy; HOME=$top/maker as 4242 bootlace dist
        cd ../../checker/copy; umask 077
        HOME=$top/checker PATH=$top/checker/bin:$PATH as 4343 bootlace verify $top/maker/toy/dist/*linux*"#;
    let printed = with_bootlace(&releasable(), &format!("{start}\n{script}"));
    assert!(
        printed.contains("`bash` was") && printed.contains("\nverified: "),
        "{printed}"
    );
}

#[test]
fn other_sources_or_no_provenance_are_pointed_out() {
    let project = released();
    project.write("src/new.txt", "");
    project
        .run(&["verify", &host_archive()])
        .exits(1)
        .says("lib/new.txt")
        .says("other sources");
    project.write("dist/toy-1.2.0.intoto.json", "{");
    project
        .run(&["verify", &host_archive()])
        .exits(2)
        .says("cannot be read");
    fs::remove_file(project.path("dist/toy-1.2.0.intoto.json")).unwrap();
    project
        .run(&["verify", &host_archive()])
        .exits(1)
        .says("no provenance");
    project.replace("bootstrap.toml", "1.2.0", "1.3.0");
    project
        .run(&["verify", &host_archive()])
        .exits(2)
        .says("not an archive of toy-1.3.0");
}

#[test]
fn an_archive_cannot_vouch_for_itself() {
    let (project, archive) = (released(), host_archive());
    project
        .run(&["verify", &archive, "--stage0", &archive])
        .exits(2)
        .says("cannot vouch for itself");
}

#[test]
fn a_match_with_a_dirty_tree_says_so() {
    let project = released();
    project.write("notes", "");
    project
        .run(&["verify", &host_archive()])
        .exits(0)
        .says("differs from its commit");
}

#[test]
fn a_renamed_archive_is_verified_as_what_it_is() {
    let project = released();
    fs::copy(project.path(SOURCE), project.path("dist/toy-linux.tar.gz")).unwrap();
    let run = project.run(&["verify", "dist/toy-linux.tar.gz"]);
    run.exits(0).says("produce as toy-1.2.0-source.tar.gz");
}

#[test]
fn an_archive_that_was_kept_as_evidence_is_not_lost_by_verifying_it() {
    let project = released();
    for archive in [&host_archive(), SOURCE] {
        tamper(&project, archive, "sed -i s/terms/germs/ LICENSE");
        project.run(&["verify", archive]).exits(1);
        let kept = archive.replace("dist", ".bootlace/differences/verify/given");
        let run = project.run(&["verify", &kept]);
        run.exits(2).says("copy it elsewhere");
        assert!(project.path(kept).is_file());
    }
}

#[test]
fn another_library_excuses_a_mismatch_but_another_loader_cache_does_not() {
    let project = releasable();
    let [cache, library] = ["ld.so.cache", "libm.so.6.1"].map(|name| project.outside(name));
    let script = format!("cat {} {}; touch ", cache.display(), library.display());
    project.replace("bootstrap.toml", "touch ", &script);
    commit(&project);
    project.write(&cache, "old");
    project.write(&library, "old");
    project.run(&["dist"]).exits(0);
    tamper(&project, &host_archive(), "sed -i s/terms/germs/ LICENSE");
    for (file, code) in [(cache, 1), (library, 2)] {
        project.write(file, "new");
        project.run(&["verify", &host_archive()]).exits(code);
    }
}
