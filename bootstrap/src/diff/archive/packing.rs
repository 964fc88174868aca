//! How two archives differ apart from the contents of their members.

use std::collections::HashMap;
use std::io;

use super::{Archive, Kind, Member};
use crate::diff::{FileDiff, Item, Nature, bytes, excerpt, model};

/// How the headers differ for members that both sides have. These tend to differ for all at once.
pub fn items(left: &Archive, right: &Archive) -> Vec<Item> {
    let theirs = HashMap::<_, _>::from_iter(
        right
            .members
            .iter()
            .enumerate()
            .map(|(place, member)| (member.entry.path.as_os_str(), place)),
    );
    let shared = left
        .members
        .iter()
        .filter_map(|ours| Some((ours, *theirs.get(ours.entry.path.as_os_str())?)));
    let shared = Vec::from_iter(shared);
    let mut places = Vec::from_iter(shared.iter().map(|(_, place)| *place));
    places.sort_unstable();
    let name = |member: &Member| member.entry.path.display().to_string();
    let left_order = shared.iter().map(|(ours, _)| name(ours));
    let right_order = places.iter().map(|&place| name(&right.members[place]));
    let column = |title, nature, value: fn(&Member) -> String| {
        let line = |member| format!("{} {}", value(member), name(member));
        let theirs = shared.iter().map(|(_, place)| line(&right.members[*place]));
        item(
            title,
            nature,
            shared.iter().map(|(ours, _)| line(ours)),
            theirs,
        )
    };
    let time = Some(Nature::Timestamp);
    let gzip_time = |archive: &Archive| Some(archive.compressed.as_ref()?.time?.to_string());
    let gzip_times = gzip_time(left).zip(gzip_time(right));
    let remarks = |archive: &Archive| {
        let bytes = archive
            .compressed
            .as_ref()
            .map_or(&[][..], |outer| &outer.remarks);
        Vec::from_iter(bytes.chunks(64).map(|line| line.escape_ascii().to_string()))
    };
    let settings = |archive: &Archive| match &archive.compressed {
        Some(outer) => outer.settings.clone(),
        None => vec!["none".to_owned()],
    };
    let items = [
        item("compression", None, settings(left), settings(right)),
        item(
            "order of members",
            Some(Nature::Order),
            left_order,
            right_order,
        ),
        column("times of members", time, |member| member.time.clone()),
        column("owners of members", None, |member| member.owner.clone()),
        column("modes of members", None, |member| {
            format!("{:o}", member.mode)
        }),
        column("attributes of members", None, |member| {
            member.attributes.clone()
        }),
        gzip_times.and_then(|(left, right)| item("gzip timestamp", time, [left], [right])),
        item(
            "name, comment or data around the compressed stream",
            None,
            remarks(left),
            remarks(right),
        ),
    ];
    items.into_iter().flatten().collect()
}

pub fn item(
    name: &str,
    nature: Option<Nature>,
    left: impl IntoIterator<Item = String>,
    right: impl IntoIterator<Item = String>,
) -> Option<Item> {
    let rows = excerpt::of(left.into_iter(), right.into_iter()).rows;
    (!rows.is_empty()).then(|| Item {
        only: Vec::from_iter(nature),
        ..Item::other(name, rows)
    })
}

/// Settles what may be said of the archives as a whole, given how their `members` differ. It leaves
/// `diff` with no item, nature or note if the members say it all.
pub fn conclude(
    left: &Archive,
    right: &Archive,
    members: &[FileDiff],
    diff: &mut FileDiff,
) -> io::Result<()> {
    if diff.items.iter().any(|item| item.only.is_empty()) {
        return Ok(());
    }
    let own = diff.items.iter().map(|item| (&item.only, &item.hints));
    let causes = own.chain(members.iter().map(|file| (&file.only, &file.hints)));
    let likely = model::likely(causes);
    if members.iter().any(|file| file.only.is_empty()) {
        diff.hints = likely;
        return Ok(());
    }
    let accounts = left
        .account()
        .and_then(|left| Ok((left, right.account()?)))
        .ok();
    let only = (accounts.as_ref()).and_then(|(left, right)| left.only(right, !members.is_empty()));
    match only {
        Some(_) if !compressed_alike(left, right)? => {}
        Some(own) if own.is_empty() && members.is_empty() => {}
        Some(own) if own.is_empty() && diff.items.is_empty() => return Ok(()),
        Some(own) => {
            diff.only = Nature::distinct(own.into_iter().chain(likely));
            return Ok(());
        }
        None => {}
    }
    diff.note = Some(match members.is_empty() {
        true => "the members are the same, but packed differently".to_owned(),
        false => "the members are also packed differently".to_owned(),
    });
    if let Some((left, right)) = &accounts {
        diff.items.extend(bytes::outside_the_parts(left, right)?);
    }
    Ok(())
}

/// Whether equal contents were compressed to equal bytes. Nothing can tell that of other contents.
fn compressed_alike(left: &Archive, right: &Archive) -> io::Result<bool> {
    if let (Some(ours), Some(theirs)) = (&left.compressed, &right.compressed) {
        return Ok(!left.body.same_as(&right.body)? || ours.stream.same_as(&theirs.stream)?);
    }
    if left.kind != Kind::Zip {
        return Ok(true);
    }
    for (ours, theirs) in left.by_name().into_iter().zip(right.by_name()) {
        let stored = left.body.range(&ours.stored);
        if let (Some(our_contents), Some(their_contents)) = (ours.contents(), theirs.contents())
            && !stored.same_as(&right.body.range(&theirs.stored))?
            && our_contents.same_as(their_contents)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}
