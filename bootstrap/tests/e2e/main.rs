//! Tests of the real program, each in a folder of its own. They are one binary, to link once.

mod doctor;
mod install;
mod project;
mod proof;
mod release;
mod repro;
mod verdicts;
mod verify;
mod verify_archive;
