//! What each name means at the top level of each file.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use crate::error::{Error, Result, fail};
use crate::loader::File;
use crate::syntax::ast::{self, DeclarationKind, Imported, Name};

/// A declaration in its file. Items are equal by identity.
#[derive(Clone, Copy)]
pub struct Item {
    pub syntax: &'static ast::Declaration,
    pub file: &'static File,
}

#[derive(Clone, Copy)]
pub enum Definition {
    Module(&'static str),
    Item(Item),
}

#[derive(Default)]
pub struct Names {
    declared: HashMap<(&'static str, &'static str), Item>,
    imported: HashMap<(*const File, &'static str), (Name, Definition)>,
    methods: HashMap<(Item, &'static str), Item>,
    /// The place of each field and variant in its type.
    members: HashMap<(Item, &'static str), (usize, Name)>,
}

pub fn items(file: &'static File) -> impl Iterator<Item = Item> {
    file.syntax
        .declarations
        .iter()
        .map(move |syntax| Item { syntax, file })
}

pub fn duplicate(name: Name, earlier: Name) -> Box<Error> {
    Error::new(
        Some(name.at),
        format!("`{}` is already declared", name.text),
    )
    .with_note(earlier.at, "this is the other declaration".to_owned())
}

/// Counts names, which must all differ.
pub fn count_distinct(names: impl Iterator<Item = Name>) -> Result<usize> {
    let mut seen = HashMap::new();
    for name in names {
        if let Some(earlier) = seen.insert(name.text, name) {
            return Err(duplicate(name, earlier));
        }
    }
    Ok(seen.len())
}

impl Names {
    pub fn collect(files: &'static [File]) -> Result<Self> {
        let mut names = Self::default();
        for item in files
            .iter()
            .flat_map(items)
            .filter(|item| item.owner().is_none())
        {
            if let Some(earlier) = names
                .declared
                .insert((&item.file.module, item.name().text), item)
            {
                return Err(duplicate(item.name(), earlier.name()));
            }
            names.add_members(item)?;
        }
        for file in files {
            names.add_imports(file)?;
            items(file).try_for_each(|item| names.add_method(item))?;
        }
        Ok(names)
    }

    pub fn in_file(&self, file: &'static File, name: &'static str) -> Option<Definition> {
        let declared = self.in_module(&file.module, name).map(Definition::Item);
        declared.or_else(|| self.imported.get(&(file, name)).map(|import| import.1))
    }

    pub fn in_module(&self, module: &'static str, name: &'static str) -> Option<Item> {
        self.declared.get(&(module, name)).copied()
    }

    /// A declaration of `module` that `user` may see.
    pub fn member(&self, module: &'static str, name: Name, user: &File) -> Result<Item> {
        match self.in_module(module, name.text) {
            Some(item) => item.visible_to(user, name),
            None => fail!(name.at, "the module `{module}` has no `{}`", name.text),
        }
    }

    pub fn method(&self, owner: Item, name: &'static str) -> Option<Item> {
        self.methods.get(&(owner, name)).copied()
    }

    pub fn member_index(&self, owner: Item, name: &'static str) -> Option<usize> {
        self.members.get(&(owner, name)).map(|member| member.0)
    }

    fn add_members(&mut self, owner: Item) -> Result<()> {
        let members: Vec<Name> = match &owner.syntax.kind {
            DeclarationKind::Struct(fields) => fields.iter().map(|field| field.name).collect(),
            DeclarationKind::Enum(variants) => {
                variants.iter().map(|variant| variant.name).collect()
            }
            _ => Vec::new(),
        };
        for (index, name) in members.into_iter().enumerate() {
            if let Some((_, earlier)) = self.members.insert((owner, name.text), (index, name)) {
                return Err(duplicate(name, earlier));
            }
        }
        Ok(())
    }

    fn add_imports(&mut self, file: &'static File) -> Result<()> {
        for (import, module) in file.syntax.imports.iter().zip(&file.imported_modules) {
            match &import.binds {
                Imported::Module(name) => self.bind(file, *name, Definition::Module(module))?,
                Imported::Members(members) => {
                    for &name in members {
                        self.bind(
                            file,
                            name,
                            Definition::Item(self.member(module, name, file)?),
                        )?;
                    }
                }
            }
        }
        Ok(())
    }

    fn bind(&mut self, file: &'static File, name: Name, definition: Definition) -> Result<()> {
        let declared = self.in_module(&file.module, name.text).map(Item::name);
        let imported = self.imported.insert((file, name.text), (name, definition));
        declared
            .or(imported.map(|import| import.0))
            .map_or(Ok(()), |earlier| Err(duplicate(name, earlier)))
    }

    fn add_method(&mut self, method: Item) -> Result<()> {
        let Some((owner_name, generics)) = method.owner() else {
            return Ok(());
        };
        let name = method.name();
        let Some(owner) = self.in_module(&method.file.module, owner_name.text) else {
            fail!(
                owner_name.at,
                "this module declares no type `{}`",
                owner_name.text
            );
        };
        if !matches!(
            owner.syntax.kind,
            DeclarationKind::Struct(_) | DeclarationKind::Enum(_) | DeclarationKind::Distinct(_)
        ) {
            fail!(
                owner_name.at,
                "only a struct, an enum or a distinct type can have methods"
            );
        }
        let member = self.members.get(&(owner, name.text)).map(|member| member.1);
        if generics.len() != owner.syntax.generics.len() {
            fail!(
                owner_name.at,
                "`{}` has {} type parameter(s)",
                owner_name.text,
                owner.syntax.generics.len()
            );
        }
        let earlier = self
            .methods
            .insert((owner, name.text), method)
            .map(Item::name);
        member
            .or(earlier)
            .map_or(Ok(()), |earlier| Err(duplicate(name, earlier)))
    }
}

impl Item {
    pub fn name(self) -> Name {
        self.syntax.name
    }

    pub fn procedure(self) -> Option<&'static ast::Procedure> {
        match &self.syntax.kind {
            DeclarationKind::Procedure(procedure) => Some(procedure),
            _ => None,
        }
    }

    pub fn owner(self) -> Option<&'static (Name, Vec<Name>)> {
        self.procedure()?.owner.as_ref()
    }

    /// For a method, its type's parameters and then its own.
    pub fn type_parameters(self) -> impl Iterator<Item = Name> {
        self.owner()
            .into_iter()
            .flat_map(|owner| &owner.1)
            .chain(&self.syntax.generics)
            .copied()
    }

    pub fn visible_to(self, user: &File, name: Name) -> Result<Self> {
        if !self.syntax.public && self.file.module != user.module {
            fail!(
                name.at,
                "`{}` is not `pub` in the module `{}`",
                name.text,
                self.file.module
            );
        }
        Ok(self)
    }
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.syntax, other.syntax)
    }
}

impl Eq for Item {}

impl Hash for Item {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.syntax, state);
    }
}
