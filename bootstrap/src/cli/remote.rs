//! The flags that name remote servers.

use std::env;
use std::num::NonZeroUsize;

use crate::{Options, RemoteUse, Session, StageReport};

#[derive(clap::Args)]
#[command(next_help_heading = "Remote options")]
#[group(skip)]
pub(super) struct Flags {
    /// Share results through this server: grpc://HOST:PORT, or grpcs:// for TLS
    #[arg(long, global = true, value_name = "URL")]
    #[arg(env = "BOOTLACE_REMOTE_CACHE", hide_env_values = true)]
    remote_cache: Option<String>,
    /// Run actions on this server's workers; it is also the cache, if none is named
    #[arg(long, global = true, value_name = "URL")]
    #[arg(env = "BOOTLACE_REMOTE_EXECUTOR", hide_env_values = true)]
    remote_executor: Option<String>,
    /// How many actions the executor is given at once [default: 32]
    #[arg(long, global = true, value_name = "N")]
    remote_jobs: Option<NonZeroUsize>,
    /// A property that a worker must have, such as container-image=docker://IMAGE
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = parse_property)]
    remote_platform: Vec<(String, String)>,
    /// The instance name that the server expects
    #[arg(long, global = true, value_name = "NAME")]
    remote_instance: Option<String>,
    /// Take results from the remote cache, and send it none
    #[arg(long, global = true)]
    remote_read_only: bool,
    /// Use no server, whatever the settings say
    #[arg(long, global = true)]
    no_remote: bool,
}

impl Flags {
    pub fn lay_over(&self, options: &mut Options) {
        let settings = &mut options.settings;
        for (flag, setting) in [
            (&self.remote_cache, &mut settings.remote_cache),
            (&self.remote_executor, &mut settings.remote_executor),
            (&self.remote_instance, &mut settings.remote_instance),
        ] {
            *setting = flag.clone().or(setting.take());
        }
        settings.remote_jobs = self.remote_jobs.or(settings.remote_jobs);
        settings
            .remote_platform
            .extend(self.remote_platform.clone());
        if settings.remote_executor.is_some() && settings.remote_watcher.is_none() {
            settings.remote_watcher = env::current_exe().ok();
        }
        if self.remote_read_only {
            settings.remote_read_only = Some(true);
        }
        if self.no_remote {
            options.remote = RemoteUse::Off;
        }
    }

    /// As they would be typed.
    #[cfg(feature = "web")]
    pub fn words(&self) -> impl Iterator<Item = String> {
        let valued = |flag, value: &Option<String>| Some(format!("{flag}={}", value.as_ref()?));
        let words = [
            valued("--remote-cache", &self.remote_cache),
            valued("--remote-executor", &self.remote_executor),
            valued(
                "--remote-jobs",
                &self.remote_jobs.map(|jobs| jobs.to_string()),
            ),
            valued("--remote-instance", &self.remote_instance),
            self.remote_read_only.then(|| "--remote-read-only".into()),
            self.no_remote.then(|| "--no-remote".into()),
        ];
        let properties = self.remote_platform.iter();
        let properties =
            properties.map(|(name, value)| format!("--remote-platform={name}={value}"));
        words.into_iter().flatten().chain(properties)
    }
}

fn parse_property(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("write NAME=VALUE"),
    }
}

/// A line on how much of `stages` is a server's word, if any is.
pub(super) fn share_of(stages: &[StageReport]) -> String {
    let sum = |count: fn(&StageReport) -> usize| stages.iter().map(count).sum::<usize>();
    let actions = sum(|stage| stage.actions);
    let sources = [
        (sum(|stage| stage.remote_hits), "the remote cache"),
        (sum(|stage| stage.remote_runs), "the remote executor"),
    ];
    let used = sources.iter().filter(|(count, _)| *count > 0);
    used.map(|(count, source)| format!("{count} of {actions} results came from {source}\n"))
        .collect()
}

/// The same for a command that shows no stages.
pub(super) fn note_share(session: &Session) {
    if let count @ 1.. = session.remote_results() {
        let note = format!("{count} results came from a remote server");
        session.options().reporter().note(note);
    }
}

/// Does a worker's part, if that is what `arguments` ask. It is no command for users.
#[cfg(feature = "remote")]
pub(super) fn as_watcher(arguments: &[std::ffi::OsString]) -> Option<std::process::ExitCode> {
    let [_, flag, version] = arguments else {
        return None;
    };
    (flag == crate::remote::WATCHER_FLAG).then(|| {
        let cancel = super::context::cancel_on_signals();
        let outcome = crate::remote::watcher::obey(&version.to_string_lossy(), &cancel);
        let outcome = outcome.inspect_err(|error| eprintln!("{error}"));
        outcome
            .map_or_else(|error| error.exit_code(), |()| 0)
            .into()
    })
}
