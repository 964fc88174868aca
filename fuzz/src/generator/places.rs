//! Variables and what lies in them: fields, elements, pointers and slices.

use std::ops::Range;
use std::rc::Rc;

use super::machine::{Action, Code, Flow, Place, Value, trap};
use super::types::Type;
use super::{Generator, Storage, Variable};

/// Code that finds a place.
pub struct Path {
    pub text: String,
    pub ty: Type,
    mutable: bool,
    pub locate: Action<Place>,
}

/// A way from a value to one of its parts.
#[derive(Clone)]
enum Descent {
    Field(usize),
    Element,
    Target,
}

impl Variable {
    pub(super) fn path(&self) -> Path {
        let place = self.place.clone();
        Path {
            text: self.name.clone(),
            ty: self.ty.clone(),
            mutable: self.storage == Storage::Mutable,
            locate: Rc::new(move |_| Ok(place.clone())),
        }
    }
}

impl Path {
    pub fn read(self) -> Code {
        let mut code = Code::new(self.text, move |out| Ok((self.locate)(out)?.read()));
        code.is_place = true;
        code
    }

    pub fn address(self) -> Code {
        Code::new(format!("(&{})", self.text), move |out| {
            Ok(Value::Pointer((self.locate)(out)?))
        })
    }
}

impl Generator<'_> {
    /// Starts from a variable, and descends to a part of the type.
    pub(super) fn path_to(&mut self, ty: &Type, mutable: bool) -> Option<Path> {
        let roots = self
            .variables
            .iter()
            .filter(|variable| holds(&variable.ty, ty));
        let root = self.pick_any(roots.cloned().collect())?;
        let root = self.visit(&root);
        Some(self.descend_to(root, ty)).filter(|path| path.mutable || !mutable)
    }

    /// A part of something that is no place.
    pub(super) fn part_of_value(&mut self, ty: &Type) -> Option<Path> {
        let whole = self.palette_type_where(|whole| whole != ty && holds(whole, ty))?;
        let value = Some(self.own(&whole)).filter(|value| !value.is_place)?;
        let root = Path {
            text: value.text.clone(),
            ty: whole,
            mutable: false,
            locate: Rc::new(move |out| value.run(out).map(Place::holding)),
        };
        Some(self.descend_to(root, ty))
    }

    fn descend_to(&mut self, mut path: Path, ty: &Type) -> Path {
        while path.ty != *ty {
            let ways = descents(&path.ty)
                .into_iter()
                .filter(|(_, part)| holds(part, ty));
            let (descent, part) = self
                .pick_any(ways.collect())
                .expect("the path holds the type");
            path = self.descend(path, descent, part);
        }
        path
    }

    fn descend(&mut self, whole: Path, descent: Descent, ty: Type) -> Path {
        let Path {
            text,
            locate,
            mutable,
            ..
        } = whole;
        let mutable = mutable || whole.ty.is_borrowed();
        let (text, locate): (_, Action<Place>) = match descent {
            Descent::Target => (
                format!("{text}.*"),
                Rc::new(move |out| Ok(locate(out)?.read().target())),
            ),
            Descent::Field(index) => {
                let whole = text
                    .strip_suffix(".*")
                    .filter(|_| !self.one_in(3))
                    .unwrap_or(&text);
                (
                    format!("{whole}.f{index}"),
                    Rc::new(move |out| Ok(locate(out)?.part(index))),
                )
            }
            Descent::Element
                if let Type::Array(_, length) = whole.ty
                    && self.one_in(5) =>
            {
                let index = self.random.usize(..length);
                (
                    format!("unchecked({text}[{index}])"),
                    Rc::new(move |out| Ok(locate(out)?.part(index))),
                )
            }
            Descent::Element => {
                let text = if whole.ty.is_borrowed() && self.one_in(3) {
                    format!("listed({text})")
                } else {
                    text
                };
                let index = self.mostly_below(if let Type::Array(_, length) = whole.ty {
                    length
                } else {
                    2
                });
                let text = format!("{text}[{index}]");
                (
                    text,
                    Rc::new(move |out| {
                        let (array, range) = locate(out)?.extent();
                        Ok(array.part(range.start + within(index.run(out)?, 0..range.len())?))
                    }),
                )
            }
        };
        Path {
            text,
            ty,
            mutable,
            locate,
        }
    }

    /// A pointer to a mutable place, or a slice of one.
    pub(super) fn borrow(&mut self, ty: &Type) -> Option<Code> {
        match ty {
            Type::Pointer(target) => Some(self.path_to(target, true)?.address()),
            Type::Slice(_) => {
                let array = self.palette_type_where(|array| {
                    matches!(array, Type::Array(..)) && array.element() == ty.element()
                });
                let items = self
                    .path_to(ty, false)
                    .filter(|_| self.one_in(2))
                    .or_else(|| self.path_to(&array?, true))?;
                let bounds = self.bounds();
                Some(Code::new(
                    format!("{}[{}]", items.text, bounds.text()),
                    move |out| {
                        let (array, whole) = (items.locate)(out)?.extent();
                        let part = bounds.run(whole.len(), out)?;
                        Ok(Value::Slice(
                            array,
                            whole.start + part.start..whole.start + part.end,
                        ))
                    },
                ))
            }
            _ => None,
        }
    }

    /// A value of the type, or for a slice perhaps a list that stands for it.
    pub(super) fn sequence(&mut self, ty: &Type) -> Code {
        match self.own(ty) {
            slice if ty.is_borrowed() && self.one_in(3) => slice.between("listed(", ")"),
            items => items,
        }
    }

    pub(super) fn substring(&mut self) -> Code {
        let (text, bounds) = (self.own(&Type::Str), self.bounds());
        Code::new(format!("{text}[{}]", bounds.text()), move |out| {
            let text = text.run(out)?;
            Ok(Value::Parts(
                text.parts()[bounds.run(text.parts().len(), out)?].to_vec(),
            ))
        })
    }

    pub(super) fn byte_of_string(&mut self) -> Code {
        let (text, index) = (self.own(&Type::Str), self.mostly_below(2));
        Code::new(format!("{text}[{index}]"), move |out| {
            let text = text.run(out)?;
            Ok(text.parts()[within(index.run(out)?, 0..text.parts().len())?].clone())
        })
    }

    fn bounds(&mut self) -> Bounds {
        Bounds([2, 4].map(|limit| self.one_in(2).then(|| self.mostly_below(limit))))
    }
}

struct Bounds([Option<Code>; 2]);

impl Bounds {
    fn text(&self) -> String {
        self.0
            .each_ref()
            .map(|bound| bound.as_ref().map_or("", |bound| &bound.text))
            .join("..")
    }

    /// Both are evaluated before either is checked.
    fn run(&self, length: usize, out: &mut String) -> Flow<Range<usize>> {
        let mut evaluate = |bound: &Option<Code>, default: usize| {
            bound
                .as_ref()
                .map_or(Ok(Value::Integer(default as i128)), |bound| bound.run(out))
        };
        let (first, end) = (evaluate(&self.0[0], 0)?, evaluate(&self.0[1], length)?);
        let end = within(end, 0..length + 1)?;
        Ok(within(first, 0..end + 1)?..end)
    }
}

fn within(index: Value, range: Range<usize>) -> Flow<usize> {
    usize::try_from(index.integer())
        .ok()
        .filter(|index| range.contains(index))
        .map_or(trap("index out of range"), Ok)
}

fn descents(ty: &Type) -> Vec<(Descent, Type)> {
    match ty {
        Type::Pointer(target) => vec![(Descent::Target, Type::clone(target))],
        Type::Array(element, _) | Type::Slice(element) => {
            vec![(Descent::Element, Type::clone(element))]
        }
        _ => ty
            .fields()
            .iter()
            .enumerate()
            .map(|(index, field)| (Descent::Field(index), field.0.clone()))
            .collect(),
    }
}

fn holds(whole: &Type, ty: &Type) -> bool {
    whole == ty || descents(whole).iter().any(|(_, part)| holds(part, ty))
}
