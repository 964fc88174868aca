//! How two archives differ apart from the contents of their members.

use std::collections::BTreeMap;
use std::path::Path;

use super::archive::Member;
use super::{Change, Item, ItemKind, Nature, excerpt};

/// How the headers differ for members that both sides have. These tend to differ for all at once.
pub fn header_items(left: &[Member], right: &[Member]) -> Vec<Item> {
    fn by_path(members: &[Member]) -> BTreeMap<&Path, &Member> {
        members
            .iter()
            .map(|member| (member.entry.path.as_path(), member))
            .collect()
    }
    let (left_paths, right_paths) = (by_path(left), by_path(right));
    let shared = |path: &&Path| left_paths.contains_key(path) && right_paths.contains_key(path);
    let order = |members: &[Member]| {
        let paths = members.iter().map(|member| member.entry.path.as_path());
        paths
            .filter(shared)
            .map(|path| path.display().to_string())
            .collect()
    };
    let column = |name, nature, value: fn(&Member) -> String| {
        let lines = |members: &BTreeMap<&Path, &Member>| {
            let members = members.iter().filter(|(path, _)| shared(path));
            members
                .map(|(path, member)| format!("{}  {}", value(member), path.display()))
                .collect()
        };
        item(name, nature, lines(&left_paths), lines(&right_paths))
    };
    let items = [
        item(
            "order of members",
            Some(Nature::Order),
            order(left),
            order(right),
        ),
        column("times of members", Some(Nature::Timestamp), |member| {
            member.time.clone()
        }),
        column("owners of members", None, |member| member.owner.clone()),
        column("modes of members", None, |member| {
            format!("{:o}", member.mode)
        }),
    ];
    items.into_iter().flatten().collect()
}

pub fn item(
    name: &str,
    nature: Option<Nature>,
    left: Vec<String>,
    right: Vec<String>,
) -> Option<Item> {
    (left != right).then(|| Item {
        kind: ItemKind::Other,
        name: name.to_owned(),
        change: Change::Content,
        only: Vec::from_iter(nature),
        excerpt: excerpt::of(left.into_iter(), right.into_iter()).rows,
    })
}
