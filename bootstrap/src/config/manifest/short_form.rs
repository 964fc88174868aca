//! Values that are written either as a string or as a table. This keeps the table's own error, so
//! that a misspelt key in it is named and placed. `serde(untagged)` loses the error, and the crate
//! serde-untagged its place.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Seed, Tool, Variable};

trait ShortForm: Sized {
    const EXPECTED: &str;
    fn from_string(text: String) -> Self;
    fn from_table<'de, M: MapAccess<'de>>(table: M) -> Result<Self, M::Error>;
}

impl ShortForm for Tool {
    const EXPECTED: &str = "a program, a path, or a table with `command` or `located-by`";

    fn from_string(text: String) -> Tool {
        Tool::Named(text)
    }

    fn from_table<'de, M: MapAccess<'de>>(mut table: M) -> Result<Tool, M::Error> {
        let tool = Tool::deserialize(MapAccessDeserializer::new(&mut table))?;
        match table.next_key::<IgnoredAny>()? {
            None => Ok(tool),
            Some(_) => Err(Error::custom(
                "a tool has one key: `command` or `located-by`",
            )),
        }
    }
}

impl ShortForm for Variable {
    const EXPECTED: &str = "a string in quotes, or a table with `default` or `command`";

    fn from_string(default: String) -> Variable {
        Variable {
            written_default: None,
            default,
            command: None,
            env: None,
            help: None,
            choices: Vec::new(),
        }
    }

    fn from_table<'de, M: MapAccess<'de>>(table: M) -> Result<Variable, M::Error> {
        let mut variable = Variable::deserialize(MapAccessDeserializer::new(table))?;
        match (variable.written_default.take(), &variable.command) {
            (Some(default), None) => variable.default = default,
            (None, Some(_)) => {}
            (None, None) => return Err(Error::missing_field("default")),
            (Some(_), Some(_)) => {
                return Err(Error::custom(
                    "a variable has a `default` or a `command`, not both",
                ));
            }
        }
        Ok(variable)
    }
}

impl ShortForm for Seed {
    const EXPECTED: &str = "a program, a path, or a table with `path`, `revision` or `archive`";

    fn from_string(path: String) -> Seed {
        Seed {
            path: Some(path),
            ..Seed::default()
        }
    }

    fn from_table<'de, M: MapAccess<'de>>(table: M) -> Result<Seed, M::Error> {
        Seed::deserialize(MapAccessDeserializer::new(table))
    }
}

struct StringOrTable<T>(PhantomData<T>);

impl<'de, T: ShortForm> Visitor<'de> for StringOrTable<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(T::EXPECTED)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        Ok(T::from_string(text.to_owned()))
    }

    fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<T, M::Error> {
        T::from_table(table)
    }
}

impl<'de> Deserialize<'de> for Tool {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Tool, D::Error> {
        deserializer.deserialize_any(StringOrTable(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Variable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Variable, D::Error> {
        deserializer.deserialize_any(StringOrTable(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Seed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Seed, D::Error> {
        deserializer.deserialize_any(StringOrTable(PhantomData))
    }
}
