//! The next step for output that varies, where no condition explains it.

use super::Origin;
use crate::check::conditions::Condition;
use crate::check::evidence::Evidence;
use crate::diff::Nature;

const LTO: &str = "gcc's -flto puts a random number into each object. Pass -frandom-seed= with a \
                   text that is fixed and differs for each file, such as its name";

pub fn advice(origin: Option<&Origin>, evidence: Option<&Evidence>) -> String {
    let nearest = origin.and_then(|origin| origin.evidence.as_ref());
    let diff = nearest.or(evidence).map(|evidence| &evidence.diff);
    let files = diff.iter().flat_map(|diff| &diff.files);
    let mut items = files.flat_map(|file| &file.items);
    if origin.is_some_and(|origin| origin.has_unseeded_lto)
        || items.any(|item| item.name.contains(".gnu.lto_"))
    {
        return LTO.to_owned();
    }
    let natures = diff.map(|diff| [diff.only(), diff.hints()].concat());
    match (natures.as_deref().unwrap_or_default(), origin) {
        ([Nature::EmbeddedPath], _) => {
            "the output holds the name of a temporary file. Give intermediate files fixed names: \
             with gcc, compile each file with -c before linking"
        }
        ([Nature::Timestamp], _) => Condition::Time.advice(),
        (_, Some(origin)) if origin.other_argument.is_some() => {
            "find where that argument is made, and give it a fixed value"
        }
        ([Nature::Order], _) => {
            "look for a hash table with a random seed, or for threads that race"
        }
        (_, Some(origin)) if !origin.read.is_empty() => {
            return format!(
                "see whether what is read from {} reaches the output",
                origin.read.join(" and ")
            );
        }
        _ => Condition::Random.advice(),
    }
    .to_owned()
}
