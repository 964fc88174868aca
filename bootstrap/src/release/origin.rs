//! The URI of a commit, for a provenance that anyone may read.

const PUBLIC_SCHEMES: [&str; 4] = ["https", "http", "ssh", "git"];
const SHA1_DIGITS: usize = 40;

/// SPDX's `git+https://HOST/PATH@COMMIT` if the remote lies on a network; else a name without a place.
pub(super) fn commit_uri(remote: Option<&str>, commit: &str) -> String {
    match remote.and_then(public_address) {
        Some(address) => format!("{address}@{commit}"),
        None if commit.len() == SHA1_DIGITS => format!("gitoid:commit:sha1:{commit}"),
        None => format!("gitoid:commit:sha256:{commit}"),
    }
}

/// Without the user and the query, where CI services put their tokens.
fn public_address(remote: &str) -> Option<String> {
    let (scheme, (authority, path)) = match remote.split_once("://") {
        Some((scheme, rest)) => (scheme.to_lowercase(), rest.split_once('/')?),
        None => ("ssh".to_owned(), remote.split_once(':')?),
    };
    let host = authority.rsplit('@').next()?.to_lowercase();
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._~%:/+".contains(letter);
    let is_public = PUBLIC_SCHEMES.contains(&scheme.as_str())
        && !authority.contains('/')
        && host.chars().chain(path.chars()).all(is_plain)
        && !path.contains(':');
    let transport = match scheme.as_str() {
        "git" => scheme,
        other => format!("git+{other}"),
    };
    is_public.then(|| format!("{transport}://{host}/{path}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_holds_no_secret_and_no_local_path() {
        let id = "a".repeat(SHA1_DIGITS);
        let public = [
            (
                "https://Example.org/a/b.git",
                "git+https://example.org/a/b.git",
            ),
            (
                "https://me:s@cret@example.org:8443/b/",
                "git+https://example.org:8443/b",
            ),
            (
                "https://example.org/b?token=secret",
                "git+https://example.org/b",
            ),
            ("git@example.org:a/b.git", "git+ssh://example.org/a/b.git"),
            ("ssh://git@example.org/a/b", "git+ssh://example.org/a/b"),
            ("git://example.org/b", "git://example.org/b"),
        ];
        for (remote, address) in public {
            assert_eq!(commit_uri(Some(remote), &id), format!("{address}@{id}"));
        }
        let private = [
            "/home/me/b",
            "../a:b",
            "file:///home/me/b",
            "ext::fetch secret",
            "https://me:se/cret@example.org/b",
        ];
        for remote in private.map(Some).into_iter().chain([None]) {
            assert_eq!(commit_uri(remote, &id), format!("gitoid:commit:sha1:{id}"));
        }
    }
}
