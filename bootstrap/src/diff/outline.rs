//! Compares two files part by part, whatever their format.
//!
//! A format splits its file into named parts and gives each as lines that do not depend on where
//! the part lies. Parts are paired by name, so one that merely moved compares equal.

use std::collections::HashMap;
use std::io;

use super::blob::Blob;
use super::masks::{self, Likeness};
use super::{Change, FileDiff, Item, ItemKind, Nature, excerpt, plain};

/// Past this many parts, a file's outline would cost too much memory.
pub const MOST_PARTS: usize = 250_000;

const MOST_ITEMS: usize = 20;

pub type Lines<'a> = Box<dyn Iterator<Item = String> + 'a>;

pub struct Part {
    pub kind: ItemKind,
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Its lines mean something in their order.
    Sequence,
    /// Its lines stand each for itself, as in a pool of strings.
    Pool,
    /// Whatever differs in it is of this nature.
    Always(Nature),
    /// A table that follows from the other parts and their places, so it is no news when they differ.
    Derived,
}

pub enum Content<'a> {
    Lines(Lines<'a>),
    /// Too large, or of no known structure.
    Bytes(Blob),
}

pub trait Outline {
    /// In the order in which they lie in the file.
    fn parts(&self) -> &[Part];

    fn content(&self, part: usize) -> io::Result<Content<'_>>;

    /// A shortcut past `content`; it may answer no for parts that are the same.
    fn plainly_same(&self, _part: usize, _other: &Self, _other_part: usize) -> io::Result<bool> {
        Ok(false)
    }
}

/// A part's index on the left and on the right.
type Pair = (Option<usize>, Option<usize>);

/// Fills in `diff`. It is left with no item and no nature if the parts explain nothing.
pub fn compare<O: Outline>(left: &O, right: &O, diff: &mut FileDiff) -> io::Result<()> {
    let sides = Sides { left, right };
    let pairs = pair_up(left.parts(), right.parts());
    let (derived, primary): (Vec<Pair>, Vec<Pair>) = pairs
        .into_iter()
        .partition(|&pair| sides.part(pair).role == Role::Derived);

    let mut differing = sides.differing(&primary)?;
    diff.moved = sides.count_moved(&primary, &differing);
    // A stamp shifts nothing, so it is no excuse for a table that differs.
    let is_stamp = |only: &[Nature]| matches!(only, [Nature::BuildId | Nature::Timestamp]);
    if diff.moved == 0 && differing.iter().all(|(_, only)| is_stamp(only)) {
        differing.extend(sides.differing(&derived)?);
    }
    if differing.iter().all(|(_, only)| !only.is_empty()) {
        let order = (diff.moved > 0).then_some(Nature::Order);
        let natures = differing.iter().flat_map(|(_, only)| only.clone());
        diff.only = Nature::distinct(natures.chain(order));
    }

    // What has no known cause matters most, and code more than data.
    differing.sort_by_key(|(pair, only)| {
        let is_function = sides.part(*pair).kind == ItemKind::Function;
        (!only.is_empty(), !is_function, only == &[Nature::DebugInfo])
    });
    diff.more_items = differing.len().saturating_sub(MOST_ITEMS);
    for (pair, only) in differing.into_iter().take(MOST_ITEMS) {
        diff.items.push(sides.item(pair, only)?);
    }
    Ok(())
}

/// Parts of one name, such as static functions of several files, pair in their order.
fn pair_up(left: &[Part], right: &[Part]) -> Vec<Pair> {
    let mut unpaired: HashMap<(ItemKind, &str), Vec<usize>> = HashMap::new();
    for (index, part) in right.iter().enumerate().rev() {
        let namesakes = unpaired.entry((part.kind, &part.name)).or_default();
        namesakes.push(index);
    }
    let mut pairs = Vec::new();
    for (index, part) in left.iter().enumerate() {
        let namesakes = unpaired.get_mut(&(part.kind, part.name.as_str()));
        pairs.push((Some(index), namesakes.and_then(Vec::pop)));
    }
    let mut added: Vec<usize> = unpaired.into_values().flatten().collect();
    added.sort_unstable();
    pairs.extend(added.into_iter().map(|index| (None, Some(index))));
    pairs
}

struct Sides<'a, O> {
    left: &'a O,
    right: &'a O,
}

impl<O: Outline> Sides<'_, O> {
    fn part(&self, pair: Pair) -> &Part {
        match pair {
            (Some(index), _) => &self.left.parts()[index],
            (None, Some(index)) => &self.right.parts()[index],
            (None, None) => unreachable!("a pair has at least one side"),
        }
    }

    fn differing(&self, pairs: &[Pair]) -> io::Result<Vec<(Pair, Vec<Nature>)>> {
        let mut differing = Vec::new();
        for &pair in pairs {
            let likeness = match pair {
                (Some(left), Some(right)) => self.likeness(left, right)?,
                _ => Likeness::Different,
            };
            let only = match (likeness, self.part(pair).role) {
                (Likeness::Same, _) => continue,
                (Likeness::Only(natures), Role::Always(nature)) => {
                    Nature::distinct(natures.into_iter().chain([nature]))
                }
                (Likeness::Different, Role::Always(nature)) => vec![nature],
                (Likeness::Only(natures), _) => natures,
                (Likeness::Different, _) => Vec::new(),
            };
            differing.push((pair, only));
        }
        Ok(differing)
    }

    fn likeness(&self, left: usize, right: usize) -> io::Result<Likeness> {
        if self.left.plainly_same(left, self.right, right)? {
            return Ok(Likeness::Same);
        }
        let contents = || io::Result::Ok((self.left.content(left)?, self.right.content(right)?));
        let likeness = match contents()? {
            (Content::Lines(left), Content::Lines(right)) => masks::likeness(left, right),
            (Content::Bytes(left), Content::Bytes(right)) if left.same_as(&right)? => {
                Likeness::Same
            }
            _ => Likeness::Different,
        };
        if matches!(likeness, Likeness::Different)
            && self.left.parts()[left].role == Role::Pool
            && let (Content::Lines(left), Content::Lines(right)) = contents()?
            && masks::unordered_digest(left) == masks::unordered_digest(right)
        {
            return Ok(Likeness::Only(vec![Nature::Order]));
        }
        Ok(likeness)
    }

    /// The fewest unchanged parts that must be moved to turn one order into the other.
    fn count_moved(&self, pairs: &[Pair], differing: &[(Pair, Vec<Nature>)]) -> usize {
        let mut changed = vec![false; self.left.parts().len()];
        for index in differing.iter().filter_map(|((left, _), _)| *left) {
            changed[index] = true;
        }
        let places = pairs.iter().filter_map(|&(left, right)| {
            let named = !matches!(self.part((left, right)).kind, ItemKind::Other);
            (named && !changed[left?]).then_some(right?)
        });
        // `ends[n]` is the lowest end of an increasing run of n + 1 places.
        let mut ends: Vec<usize> = Vec::new();
        let mut count = 0;
        for place in places {
            count += 1;
            let run = ends.partition_point(|&end| end < place);
            match ends.get_mut(run) {
                Some(end) => *end = place,
                None => ends.push(place),
            }
        }
        count - ends.len()
    }

    fn item(&self, pair: Pair, only: Vec<Nature>) -> io::Result<Item> {
        let left = pair.0.map(|part| self.left.content(part)).transpose()?;
        let right = pair.1.map(|part| self.right.content(part)).transpose()?;
        let excerpt = match (left, right) {
            (Some(Content::Bytes(left)), Some(Content::Bytes(right))) => {
                plain::bytes(&left, &right)?.excerpt
            }
            (left, right) => excerpt::of(lines_of(left), lines_of(right)).rows,
        };
        let change = match pair {
            (Some(_), None) => Change::OnlyLeft,
            (None, Some(_)) => Change::OnlyRight,
            _ => Change::Content,
        };
        let part = self.part(pair);
        Ok(Item {
            kind: part.kind,
            name: part.name.clone(),
            change,
            only,
            excerpt,
        })
    }
}

fn lines_of(content: Option<Content<'_>>) -> Lines<'_> {
    match content {
        Some(Content::Lines(lines)) => lines,
        Some(Content::Bytes(blob)) => Box::new([format!("{} bytes", blob.len())].into_iter()),
        None => Box::new(std::iter::empty()),
    }
}
