//! What a program's code computes with when it is run here.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use super::types::Type;

#[derive(Clone)]
pub enum Value {
    Nothing,
    /// A `bool` too.
    Integer(i128),
    Float(f64),
    /// A struct's fields, an array's elements or a string's bytes.
    Parts(Vec<Value>),
    /// An optional too, with `none` as 0 and `some` as 1.
    Variant(usize, Vec<Value>),
    Pointer(Place),
    /// Part of the array in a place.
    Slice(Place, Range<usize>),
}

/// A variable or temporary, and the fields and elements that lead into it.
#[derive(Clone)]
pub struct Place {
    root: Rc<RefCell<Value>>,
    steps: Vec<usize>,
}

/// The ways for code not to come to its end.
pub enum Exit {
    Break(String),
    Continue(String),
    Return(Value),
    Raise(Type, Value),
    Trap {
        reason: &'static str,
        site: Option<u64>,
    },
}

pub type Flow<T = Value> = Result<T, Exit>;

/// It is given the program's output so far.
pub type Action<T> = Rc<dyn Fn(&mut String) -> Flow<T>>;

#[derive(Clone)]
pub struct Code {
    /// An expression's text needs no parentheses, unless it is a literal where a type is expected.
    pub text: String,
    pub is_place: bool,
    action: Action<Value>,
}

pub fn trap<T>(reason: &'static str) -> Flow<T> {
    Err(Exit::Trap { reason, site: None })
}

impl Code {
    pub fn new(text: String, action: impl Fn(&mut String) -> Flow + 'static) -> Self {
        Self {
            text,
            is_place: false,
            action: Rc::new(action),
        }
    }

    pub fn statement(text: String, action: impl Fn(&mut String) -> Flow<()> + 'static) -> Self {
        Self::new(text, move |out| action(out).map(|()| Value::Nothing))
    }

    pub fn constant(text: String, value: Value) -> Self {
        Self::new(text, move |_| Ok(value.clone()))
    }

    pub fn run(&self, out: &mut String) -> Flow {
        (self.action)(out)
    }

    /// The same code, with text around it that changes nothing.
    pub fn between(self, before: &str, after: &str) -> Self {
        Self {
            text: format!("{before}{self}{after}"),
            is_place: false,
            ..self
        }
    }

    pub fn map(self, text: String, apply: impl Fn(Value) -> Flow + 'static) -> Self {
        Self::new(text, move |out| apply(self.run(out)?))
    }

    /// Takes the blame for traps that no site inside it has.
    pub fn blamed_on(self, site: u64) -> Self {
        let action = self.action;
        let blame = move |exit| match exit {
            Exit::Trap { reason, site: None } => Exit::Trap {
                reason,
                site: Some(site),
            },
            other => other,
        };
        Self {
            action: Rc::new(move |out| action(out).map_err(blame)),
            ..self
        }
    }
}

pub fn run_all(codes: &[Code], out: &mut String) -> Flow<Vec<Value>> {
    codes.iter().map(|code| code.run(out)).collect()
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Value {
    pub fn truth(truth: bool) -> Self {
        Self::Integer(truth.into())
    }

    pub fn string(text: &str) -> Self {
        Self::Parts(
            text.bytes()
                .map(|byte| Self::Integer(byte.into()))
                .collect(),
        )
    }

    /// An integer itself, or a variant's tag.
    pub fn integer(&self) -> i128 {
        match self {
            Self::Integer(value) => *value,
            Self::Variant(tag, _) => *tag as i128,
            _ => unreachable!("the value is no integer"),
        }
    }

    pub fn float(&self) -> f64 {
        let Self::Float(value) = self else {
            unreachable!("the value is no float")
        };
        *value
    }

    pub fn is_true(&self) -> bool {
        self.integer() != 0
    }

    pub fn parts(&self) -> &[Value] {
        match self {
            Self::Parts(parts) | Self::Variant(_, parts) => parts,
            _ => unreachable!("the value has no parts"),
        }
    }

    pub fn text(&self) -> String {
        self.parts()
            .iter()
            .map(|byte| char::from(byte.integer() as u8))
            .collect()
    }

    pub fn target(self) -> Place {
        let Self::Pointer(place) = self else {
            unreachable!("the value is no pointer")
        };
        place
    }

    /// The elements of a slice, or of a copy of an array or string.
    pub fn elements(self) -> Vec<Place> {
        let (array, range) = Place::holding(self).extent();
        range.map(|index| array.part(index)).collect()
    }
}

impl Place {
    pub fn holding(value: Value) -> Self {
        Self {
            root: Rc::new(RefCell::new(value)),
            steps: Vec::new(),
        }
    }

    pub fn part(&self, index: usize) -> Self {
        Self {
            root: self.root.clone(),
            steps: [&self.steps[..], &[index]].concat(),
        }
    }

    pub fn read(&self) -> Value {
        let root = self.root.borrow();
        self.steps
            .iter()
            .fold(&*root, |whole, &step| &whole.parts()[step])
            .clone()
    }

    pub fn write(&self, value: Value) {
        let mut root = self.root.borrow_mut();
        let target = self
            .steps
            .iter()
            .fold(&mut *root, |whole, &step| match whole {
                Value::Parts(parts) => &mut parts[step],
                _ => unreachable!("only fields and elements are places"),
            });
        *target = value;
    }

    /// Where the elements of the array or slice in this place are.
    pub fn extent(self) -> (Place, Range<usize>) {
        match self.read() {
            Value::Slice(array, range) => (array, range),
            array => (self, 0..array.parts().len()),
        }
    }
}
