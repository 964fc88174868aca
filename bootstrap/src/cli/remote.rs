//! The flags that name remote servers.

use crate::{Options, RemoteUse, StageReport};

#[derive(clap::Args)]
#[command(next_help_heading = "Remote options")]
#[group(skip)]
pub(super) struct Flags {
    /// Share results through this server: grpc://HOST:PORT, or grpcs:// for TLS
    #[arg(long, global = true, value_name = "URL")]
    #[arg(env = "BOOTLACE_REMOTE_CACHE", hide_env_values = true)]
    remote_cache: Option<String>,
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
            (&self.remote_instance, &mut settings.remote_instance),
        ] {
            *setting = flag.clone().or(setting.take());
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
            valued("--remote-instance", &self.remote_instance),
            self.remote_read_only.then(|| "--remote-read-only".into()),
            self.no_remote.then(|| "--no-remote".into()),
        ];
        words.into_iter().flatten()
    }
}

/// A line on how much of `stages` is a server's word, if any is.
pub(super) fn share_of(stages: &[StageReport]) -> String {
    let sum = |count: fn(&StageReport) -> usize| stages.iter().map(count).sum::<usize>();
    let actions = sum(|stage| stage.actions);
    let sources = [(sum(|stage| stage.remote_hits), "the remote cache")];
    let used = sources.iter().filter(|(count, _)| *count > 0);
    used.map(|(count, source)| format!("{count} of {actions} results came from {source}\n"))
        .collect()
}
