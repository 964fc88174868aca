//! Compares two files part by part, whatever their format.
//!
//! A format splits its file into named parts and gives each as lines that do not depend on where
//! the part lies. Parts are paired by name, so one that merely moved compares equal.
//! Those lines leave things out and guess at addresses, so they explain, and promise nothing.

use std::collections::HashMap;
use std::io;

use super::blob::Blob;
use super::ledger::Account;
use super::masks::{self, Likeness};
use super::{Change, FileDiff, Item, ItemKind, Nature, bytes, excerpt, model};

/// Past this many parts, a file's outline would cost too much memory.
pub const MOST_PARTS: usize = 250_000;

/// A larger part is compared as bytes.
pub const LARGEST_DECODED: u64 = 2 << 20;

pub const MOST_ITEMS: usize = 20;

const MOST_WHOLE_FUNCTIONS: usize = 1000;
const LONGEST_WHOLE_FUNCTION: usize = 5000;

/// How much is shown of the parts that differ.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Excerpts,
    WholeFunctions,
}

pub type Lines<'a> = Box<dyn Iterator<Item = String> + 'a>;

pub struct Part {
    pub kind: ItemKind,
    pub name: String,
    pub role: Role,
}

impl Part {
    pub fn new(kind: ItemKind, name: impl Into<String>, role: Role) -> Self {
        let name = name.into();
        Self { kind, name, role }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Its lines mean something in their order.
    Sequence,
    /// Its lines stand each for itself, as in a pool of strings.
    Pool,
    /// Whatever differs in it is of this nature.
    Always(Nature),
    /// Attributes that a change in the other parts may bring along, so they count when none does.
    Detail,
    /// A table that follows from the other parts and their places, so it is no news when they differ.
    Derived,
}

pub enum Content<'a> {
    Lines(Lines<'a>),
    /// Too large, or of no known structure.
    Bytes(Blob),
}

impl<'a> Content<'a> {
    pub fn lines(lines: impl IntoIterator<Item = String> + 'a) -> Self {
        Self::Lines(Box::new(lines.into_iter()))
    }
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

/// A part that differs.
struct Finding {
    pair: Pair,
    only: Vec<Nature>,
    hints: Vec<Nature>,
}

impl Finding {
    fn has_cause(&self) -> bool {
        !self.only.is_empty() || !self.hints.is_empty()
    }
}

/// Fills in `diff`. It is left with no item, nature or hint if the parts explain nothing.
pub fn compare<O: Outline>(
    left: &O,
    right: &O,
    accounts: impl FnOnce() -> io::Result<(Account, Account)>,
    extent: Extent,
    diff: &mut FileDiff,
) -> io::Result<()> {
    let mut sides = Sides {
        left,
        right,
        takes_shortcuts: true,
    };
    let pairs = pair_up(left.parts(), right.parts());
    let with_role = |wanted: fn(Role) -> bool| -> Vec<Pair> {
        let pairs = pairs.iter().copied();
        pairs
            .filter(|&pair| wanted(part_of(left, right, pair).role))
            .collect()
    };
    let primary = with_role(|role| !matches!(role, Role::Detail | Role::Derived));
    let mut found = sides.differing(&primary)?;
    if found.iter().all(Finding::has_cause)
        && found.iter().any(|part| part.hints == [Nature::Order])
    {
        // Where constants changed places, code that is the same byte for byte now uses other ones.
        sides.takes_shortcuts = false;
        found = sides.differing(&primary)?;
    }
    diff.moved = sides.count_moved(&primary, &found);

    let is_function =
        |finding: &Finding| part_of(left, right, finding.pair).kind == ItemKind::Function;
    let code_differs = found
        .iter()
        .any(|part| is_function(part) && !part.has_cause());
    // Debug info can hold the names of functions, which then seem to differ.
    let may_be_harmless =
        !code_differs || found.iter().any(|part| part.only == [Nature::DebugInfo]);
    let accounts = may_be_harmless.then(accounts).and_then(Result::ok);
    let only = accounts
        .as_ref()
        .and_then(|(left, right)| left.only(right, false));
    diff.only = only.unwrap_or_default();
    let mut outside = None;
    if !diff.only.is_empty() {
        // Whatever else seems to differ has only shifted.
        found.retain(|part| part.only.iter().any(|nature| diff.only.contains(nature)));
        diff.moved *= usize::from(diff.only.contains(&Nature::Order));
    } else if found.iter().all(Finding::has_cause) {
        found.extend(sides.differing(&with_role(|role| role == Role::Detail))?);
        if let Some((left, right)) = &accounts {
            outside = bytes::outside_the_parts(left, right)?;
        }
        if outside.is_none() && found.iter().all(Finding::has_cause) {
            sides.look_further(&with_role(|role| role == Role::Derived), &mut found, diff)?;
        }
    }

    // What has no known cause matters most, and code more than data.
    found.sort_by_key(|part| {
        (
            part.has_cause(),
            !is_function(part),
            part.only == [Nature::DebugInfo],
        )
    });
    let most = match extent {
        Extent::Excerpts => MOST_ITEMS,
        Extent::WholeFunctions => MOST_WHOLE_FUNCTIONS,
    };
    diff.more_items = found.len().saturating_sub(most);
    diff.items.extend(outside);
    for finding in found.into_iter().take(most) {
        diff.items.push(sides.item(finding, extent)?);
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

fn part_of<'a, O: Outline>(left: &'a O, right: &'a O, pair: Pair) -> &'a Part {
    match pair {
        (Some(index), _) => &left.parts()[index],
        (None, Some(index)) => &right.parts()[index],
        (None, None) => unreachable!("a pair has at least one side"),
    }
}

struct Sides<'a, O> {
    left: &'a O,
    right: &'a O,
    takes_shortcuts: bool,
}

impl<O: Outline> Sides<'_, O> {
    fn part(&self, pair: Pair) -> &Part {
        part_of(self.left, self.right, pair)
    }

    /// For files that are not equal without their harmless parts, though all parts so far have a cause.
    fn look_further(
        &self,
        derived: &[Pair],
        found: &mut Vec<Finding>,
        diff: &mut FileDiff,
    ) -> io::Result<()> {
        let is_guessed = |part: &Finding| part.only.is_empty();
        if diff.moved > 0 || found.iter().any(is_guessed) {
            let natures = model::likely(found.iter().map(|part| (&part.only, &part.hints)));
            let order = (diff.moved > 0).then_some(Nature::Order);
            diff.hints = Nature::distinct(natures.into_iter().chain(order));
            return Ok(());
        }
        if !found.is_empty() {
            diff.add_note("it also differs outside the parts with a known cause".to_owned());
        }
        found.extend(self.differing(derived)?);
        Ok(())
    }

    fn differing(&self, pairs: &[Pair]) -> io::Result<Vec<Finding>> {
        let mut found = Vec::new();
        for &pair in pairs {
            let likeness = match pair {
                (Some(left), Some(right)) => self.likeness(left, right)?,
                _ => Likeness::Different,
            };
            let mut hints = match likeness {
                Likeness::Same => continue,
                Likeness::Resembles(natures) => natures,
                Likeness::Different => Vec::new(),
            };
            let only = match self.part(pair).role {
                Role::Always(nature) => vec![nature],
                _ => Vec::new(),
            };
            hints.retain(|hint| !only.contains(hint));
            found.push(Finding { pair, only, hints });
        }
        Ok(found)
    }

    fn likeness(&self, left: usize, right: usize) -> io::Result<Likeness> {
        if self.takes_shortcuts && self.left.plainly_same(left, self.right, right)? {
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
            return Ok(Likeness::Resembles(vec![Nature::Order]));
        }
        Ok(likeness)
    }

    /// The fewest unchanged parts that must be moved to turn one order into the other.
    fn count_moved(&self, pairs: &[Pair], found: &[Finding]) -> usize {
        let mut changed = vec![false; self.left.parts().len()];
        for index in found.iter().filter_map(|finding| finding.pair.0) {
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

    fn item(&self, finding: Finding, extent: Extent) -> io::Result<Item> {
        let Finding { pair, only, hints } = finding;
        let part = self.part(pair);
        let left = pair.0.map(|part| self.left.content(part)).transpose()?;
        let right = pair.1.map(|part| self.right.content(part)).transpose()?;
        let excerpt = match (left, right) {
            (Some(Content::Bytes(left)), Some(Content::Bytes(right))) => {
                bytes::first_run(&left, &right)?
            }
            (left, right)
                if extent == Extent::WholeFunctions && part.kind == ItemKind::Function =>
            {
                let whole = |side| Vec::from_iter(lines_of(side).take(LONGEST_WHOLE_FUNCTION));
                excerpt::side_by_side(&whole(left), &whole(right))
            }
            (left, right) => excerpt::of(lines_of(left), lines_of(right)).rows,
        };
        let change = match pair {
            (Some(_), None) => Change::OnlyLeft,
            (None, Some(_)) => Change::OnlyRight,
            _ => Change::Content,
        };
        Ok(Item {
            kind: part.kind,
            name: part.name.clone(),
            change,
            only,
            hints,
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
