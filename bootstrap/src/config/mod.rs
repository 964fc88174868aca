//! What the user said: the manifest, the settings and the options, and the sources that they name.

pub mod compare;
pub mod document;
pub mod home;
pub mod manifest;
pub mod options;
pub mod own_files;
pub mod project;
pub mod remote;
pub mod search_path;
pub mod settings;
pub mod sources;
