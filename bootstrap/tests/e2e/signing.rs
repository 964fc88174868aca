//! A signed release is accepted by stock tools, and by `verify` only as it was signed.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::machine::{allows, has_tools};
use crate::project::{Project, Run};
use crate::release::{commit, host_archive, releasable, shell};

const BUNDLE: &str = "dist/toy-1.2.0.intoto.jsonl";

/// A release that `../maker` signed. The keys `../first` and `../second` have signed nothing.
pub fn signed() -> Option<Project> {
    has_tools(&["ssh-keygen"]).then(|| {
        let project = releasable();
        let keys = "for key in maker first second; do ssh-keygen -qt ed25519 -N '' -C $key -f ../$key; done";
        shell(&project.root(), keys);
        project.run(&["dist", "--sign", "../maker"]).exits(0);
        project
    })
}

fn verify(project: &Project, flags: &str) -> Run {
    let archive = host_archive();
    let words: Vec<&str> = ["verify", &archive]
        .into_iter()
        .chain(flags.split_whitespace())
        .collect();
    project.run(&words)
}

fn fingerprint(project: &Project, key: &str) -> String {
    let script = format!("ssh-keygen -lf ../{key}.pub | cut -d' ' -f2");
    shell(&project.root(), &script).trim().to_owned()
}

fn rebuild_as(project: &Project, key: &str) -> String {
    let report = verify(project, &format!("--sign ../{key} --json"))
        .exits(0)
        .json();
    report["new_signature"].as_str().unwrap().to_owned()
}

#[test]
fn ssh_keygen_accepts_the_signature_and_makes_the_same() {
    let Some(project) = signed() else { return };
    let script = r#"echo "maker $(cat ../maker.pub)" > ../allowed
        check() { ssh-keygen -Y verify -f ../allowed -I maker -n file -s dist/SHA256SUMS.sig; }
        check < dist/SHA256SUMS
        if { cat dist/SHA256SUMS; echo; } | check; then exit 1; fi
        ssh-keygen -Y sign -f ../maker -n file < dist/SHA256SUMS | cmp - dist/SHA256SUMS.sig"#;
    assert!(shell(&project.root(), script).starts_with("Good \"file\" signature for maker"));
}

#[test]
fn cosign_accepts_the_provenance_and_a_rebuild_offline() {
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/cosign/bin");
    let path = format!("PATH='{}':$PATH", installed.display());
    if !allows(
        &format!("{path}; type -P cosign"),
        "`cosign` is not installed",
    ) || !allows(
        "unshare --map-root-user --net true",
        "there are no network namespaces",
    ) {
        return;
    }
    let Some(project) = signed() else { return };
    let (archive, rebuild) = (host_archive(), rebuild_as(&project, "first"));
    let script = format!(
        r#"{path}; export HOME=$PWD/..
        check() {{
            printf '%s\n' '-----BEGIN PUBLIC KEY-----' \
                "MCowBQYDK2VwAyEA$(cut -d' ' -f2 ../$1.pub | base64 -d | tail -c 32 | base64)" \
                '-----END PUBLIC KEY-----' > ../key.pem
            unshare --map-root-user --net cosign verify-blob-attestation --key ../key.pem \
                --insecure-ignore-tlog --type slsaprovenance1 --signature $2 $3 >&2 && echo yes || echo no
        }}
        check maker {BUNDLE} {archive}; check first {rebuild} {archive}
        check first {BUNDLE} {archive}; check maker {BUNDLE} LICENSE"#
    );
    assert_eq!(shell(&project.root(), &script), "yes\nyes\nno\nno\n");
}

#[test]
fn verify_names_the_signer_or_says_that_it_did_not_check() {
    let Some(project) = signed() else { return };
    let maker = fingerprint(&project, "maker");
    verify(&project, "--signer ../maker.pub")
        .exits(0)
        .says(&format!("signed by {maker} maker"));
    verify(&project, "")
        .exits(0)
        .says("not checked")
        .says(BUNDLE);
    let other = verify(&project, "--signer ../first.pub --json")
        .exits(1)
        .says(&maker)
        .json();
    assert_eq!(other["verdict"], "bad-signature");

    fs::copy(project.path(host_archive()), project.path("dist/download")).unwrap();
    let renamed = [
        "verify",
        "dist/download",
        "--signer",
        "../maker.pub",
        "--json",
    ];
    let report = project.run(&renamed).exits(0).json();
    assert_eq!(report["signatures"][0]["key"], *maker);
    assert_eq!(report["unchecked_signatures"], Value::Array(Vec::new()));
}

#[test]
fn any_changed_or_missing_file_fails_the_signature() {
    let Some(project) = signed() else { return };
    let archive = host_archive();
    let provenance = "dist/toy-1.2.0.intoto.json";
    let by_first =
        "cp dist/SHA256SUMS* ..; rm -r dist; cp -a ../by-first dist; cp ../SHA256SUMS* dist";
    let changes = [
        (format!("echo >> {archive}"), "not the file that was signed"),
        (
            format!("cp dist/*source* {archive}"),
            "not the file that was signed",
        ),
        (
            format!("echo >> {archive}; cd dist; sha256sum *.gz > SHA256SUMS"),
            "one of the two was changed",
        ),
        (
            "echo junk > dist/SHA256SUMS.sig".to_owned(),
            "one of the two was changed",
        ),
        (
            "ssh-keygen -Y sign -f ../maker -n git < dist/SHA256SUMS > dist/SHA256SUMS.sig"
                .to_owned(),
            "no signature of",
        ),
        (
            "rm dist/SHA256SUMS.sig".to_owned(),
            "SHA256SUMS.sig is missing",
        ),
        (format!("rm {BUNDLE}"), "jsonl is missing"),
        (format!("rm {provenance}"), "json is missing"),
        (
            format!("sed -i 's/\"dirty\": false/\"dirty\": true/' {provenance}"),
            "not the provenance that was signed",
        ),
        (
            format!("echo '{{' > {provenance}"),
            "not the provenance that was signed",
        ),
        (
            format!("sed -i 's/\"payload\":\"ew/\"payload\":\"ex/' {BUNDLE}"),
            "no sound signature",
        ),
        (by_first.to_owned(), "no sound signature"),
    ];
    shell(&project.root(), "cp -a dist ../sound");
    project.run(&["dist", "--sign", "../first"]).exits(0);
    shell(&project.root(), "cp -a dist ../by-first");
    for (change, complaint) in changes {
        shell(
            &project.root(),
            &format!("rm -r dist; cp -a ../sound dist; {change}"),
        );
        verify(&project, "--signer ../maker.pub")
            .exits(1)
            .says("bad-signature: ")
            .says(complaint);
    }
}

#[test]
fn a_signature_does_not_stand_in_for_the_rebuild() {
    let Some(project) = signed() else { return };
    project.write("LICENSE", "other terms\n");
    commit(&project);
    let report = verify(&project, "--signer ../maker.pub --sign ../first --json")
        .exits(1)
        .json();
    assert_eq!(report["verdict"], "mismatch");
    assert_eq!(report["new_signature"], Value::Null);
    assert_eq!(
        shell(&project.root(), "ls dist/*.jsonl"),
        format!("{BUNDLE}\n")
    );
}

#[test]
fn rebuilders_sign_a_match_and_are_not_taken_for_the_maker() {
    let Some(project) = signed() else { return };
    let all = "--signer ../maker.pub --rebuilder ../first.pub --rebuilder ../second.pub";
    let first = rebuild_as(&project, "first");
    verify(&project, all).exits(1).says("second.pub");
    project.write("notes", "");
    let second = rebuild_as(&project, "second");
    fs::remove_file(project.path("notes")).unwrap();
    verify(&project, all)
        .exits(0)
        .says(" first\n")
        .says(" second, from a dirty tree");
    verify(&project, "--signer ../first.pub").exits(1);
    verify(&project, "--rebuilder ../maker.pub").exits(1);
    let source = "dist/toy-1.2.0-source.tar.gz";
    project
        .run(&["verify", source, "--rebuilder", "../first.pub"])
        .exits(1);

    let gather = format!("{{ echo junk; cat {first} {second}; }} >> {BUNDLE}; rm {first} {second}");
    shell(&project.root(), &gather);
    verify(&project, all).exits(0);
}

#[test]
fn a_rebuilders_signature_replaces_only_its_own() {
    let Some(project) = signed() else { return };
    let to = |key: &str, file: &str| verify(&project, &format!("--sign ../{key} --output {file}"));
    to("first", "../mine").exits(0).says("your signature is in");
    to("first", "../mine").exits(0);
    for (key, file) in [
        ("second", "../mine"),
        ("maker", BUNDLE),
        ("first", "../first"),
    ] {
        let before = project.read(file);
        to(key, file).exits(2).says("exists");
        assert_eq!(project.read(file), before);
    }
    to("first", "../nowhere/mine")
        .exits(2)
        .says("cannot be written");
}

#[test]
fn dist_removes_its_own_outdated_signatures_and_keeps_the_users() {
    let Some(project) = signed() else { return };
    let rebuild = rebuild_as(&project, "first");
    project.write("LICENSE", "other terms\n");
    shell(&project.root(), "echo dist > .gitignore");
    commit(&project);
    project
        .run(&["dist"])
        .exits(0)
        .says("SHA256SUMS.sig was removed")
        .says(&format!("{rebuild} was made for an earlier"));
    assert!(!project.path(BUNDLE).exists() && project.path(rebuild).exists());

    shell(
        &project.root(),
        "ssh-keygen -Y sign -f ../first -n file dist/SHA256SUMS",
    );
    let by_hand = project.read("dist/SHA256SUMS.sig");
    project.run(&["dist"]).exits(0);
    project
        .run(&["dist", "--sign", "../maker"])
        .exits(2)
        .says("would replace dist/SHA256SUMS.sig");
    assert_eq!(project.read("dist/SHA256SUMS.sig"), by_hand);
}

#[test]
fn the_private_key_is_never_released() {
    let Some(project) = signed() else { return };
    project.write("src/key", project.read("../maker"));
    project
        .run(&["dist", "--allow-dirty", "--sign", "../maker"])
        .exits(2)
        .says("`src/key` is the private key");
}

#[test]
fn keys_are_read_as_people_keep_them() {
    let Some(project) = signed() else { return };
    let script = r#"cd ..; ssh-keygen -qt ecdsa -N '' -f ecdsa; cp maker locked; ssh-keygen -qp -a 1 -N 'my words' -f locked
        { printf '\xef\xbb\xbf'; sed 's/$/\r/' maker; echo; } > pasted
        { printf '\xef\xbb\xbf# keys\n\n'; cat ecdsa.pub first.pub; tr ' ' '\t' < maker.pub; } | sed 's/$/\r/' > many
        head -c 40 maker.pub > cut"#;
    shell(&project.root(), script);
    let dist = |key: &str| project.command(&["dist", "--sign", key]);
    let unlocked = |words| Run::of(dist("../locked").env("BOOTLACE_PASSPHRASE", words));
    unlocked("other words").exits(2).says("does not open");
    unlocked("my words").exits(0);
    Run::of(&mut dist("../pasted")).exits(0);
    verify(&project, "--signer ../many").exits(0);

    for (key, cause) in [
        ("../maker.pub", "is a public key"),
        ("../ecdsa", "Ed25519"),
        ("LICENSE", "not an OpenSSH"),
        ("../missing", "cannot read"),
    ] {
        Run::of(&mut dist(key)).exits(2).says(cause);
    }
    for (key, cause) in [
        ("../maker", "is a private key"),
        ("../ecdsa.pub", "no Ed25519 key"),
        ("../cut", "cut:1:1"),
    ] {
        verify(&project, &format!("--signer {key}"))
            .exits(2)
            .says(cause);
    }
}
