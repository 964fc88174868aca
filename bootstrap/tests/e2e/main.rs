//! Tests of the real program, each in a folder of its own. They are one binary, to link once.

mod bad_manifest;
mod bisect;
mod cache;
mod cargo_install;
mod commit;
mod damage;
mod doctor;
mod failures;
mod install;
mod interruption;
mod isolation;
mod machine;
mod manifest;
mod names;
mod own_files;
mod project;
mod proof;
mod release;
mod repro;
mod scheduling;
mod store;
mod tcc;
mod verdicts;
mod verify;
mod verify_archive;
mod web;
