//! Signatures on a release, in the envelopes that stock tools read.
//!
//! Its maker signs `SHA256SUMS` as `ssh-keygen -Y sign` does, and the provenance as DSSE. Whoever
//! rebuilds an archive signs a provenance of their own for it, which names another builder.

pub mod check;
pub mod envelope;
#[cfg_attr(not(feature = "signing"), path = "no_keys.rs")]
pub mod keys;
pub mod rebuilder;

/// In-toto's ending for a file with one envelope on each line.
const BUNDLE_ENDING: &str = ".intoto.jsonl";

/// The file that holds the signed provenance of `release`.
pub(super) fn bundle_name(release: &str) -> String {
    format!("{release}{BUNDLE_ENDING}")
}
