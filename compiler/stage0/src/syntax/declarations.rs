//! Builds imports, declarations and types.

use super::ast::*;
use super::{Builder, Pair, Rule, all, children, find, get, has, last};
use crate::error::{Result, fail};

impl Builder {
    pub(super) fn file(&mut self, pair: Pair) -> Result<File> {
        let mut file = File::default();
        for item in pair.into_inner() {
            match item.as_rule() {
                Rule::import => file.imports.push(self.import(&item)),
                Rule::declaration => file.declarations.push(self.declaration(&item)?),
                Rule::assembly => match &self.primary(&last(&item))?.kind {
                    ExprKind::String(text) => {
                        file.assembly.push((self.position(&item), text.clone()))
                    }
                    _ => fail!(self.position(&last(&item)), "assembly cannot have holes"),
                },
                _ => {}
            }
        }
        Ok(file)
    }

    fn import(&self, pair: &Pair) -> Import {
        let path = self.names(&get(pair, Rule::path));
        let binds = match (find(pair, Rule::import_list), find(pair, Rule::name)) {
            (Some(list), _) => Imported::Members(self.names(&list)),
            (_, Some(alias)) => Imported::Module(self.name(&alias)),
            _ => Imported::Module(path[path.len() - 1]),
        };
        Import { path, binds }
    }

    fn declaration(&mut self, outer: &Pair) -> Result<Declaration> {
        let pair = &last(outer);
        let kind = match pair.as_rule() {
            Rule::constant => DeclarationKind::Constant {
                annotation: self.part(pair, Rule::annotation)?,
                value: self.node(&last(&last(pair)))?,
            },
            Rule::variable | Rule::extern_variable => DeclarationKind::Variable {
                annotation: self.part(pair, Rule::annotation)?,
                value: self.part(pair, Rule::initializer)?,
                external: has(pair, Rule::EXTERN),
            },
            Rule::alias if has(pair, Rule::DISTINCT) => {
                DeclarationKind::Distinct(self.node(&last(pair))?)
            }
            Rule::alias => DeclarationKind::Alias(self.node(&last(pair))?),
            Rule::structure => DeclarationKind::Struct(
                all(pair, Rule::field)
                    .map(|field| self.field(&field))
                    .collect::<Result<_>>()?,
            ),
            Rule::enumeration => DeclarationKind::Enum(
                all(pair, Rule::variant)
                    .map(|variant| self.variant(&variant))
                    .collect::<Result<_>>()?,
            ),
            _ => DeclarationKind::Procedure(self.procedure(pair)?),
        };
        Ok(Declaration {
            name: self.first_name(pair),
            public: has(outer, Rule::PUB),
            generics: self.generics(pair),
            kind,
        })
    }

    fn generics(&self, pair: &Pair) -> Vec<Name> {
        find(pair, Rule::generics).map_or(Vec::new(), |generics| self.names(&generics))
    }

    fn field(&mut self, pair: &Pair) -> Result<Field> {
        Ok(Field {
            name: self.first_name(pair),
            private: has(pair, Rule::PRIVATE),
            annotation: self.annotation(pair)?,
            default: self.part(pair, Rule::initializer)?,
        })
    }

    fn variant(&mut self, pair: &Pair) -> Result<Variant> {
        Ok(Variant {
            name: self.first_name(pair),
            payload: self.nodes(pair)?,
        })
    }

    fn procedure(&mut self, pair: &Pair) -> Result<Procedure> {
        let linkage = match children(pair).next().map(|keyword| keyword.as_rule()) {
            Some(Rule::EXPORT) => Linkage::Export,
            Some(Rule::INLINE) => Linkage::Inline,
            Some(Rule::EXTERN) => Linkage::Extern,
            _ => Linkage::Plain,
        };
        if linkage == Linkage::Export && (has(pair, Rule::generics) || has(pair, Rule::owner)) {
            fail!(
                self.first_name(pair).at,
                "a C procedure cannot be generic or a method"
            );
        }
        let owner =
            find(pair, Rule::owner).map(|owner| (self.first_name(&owner), self.generics(&owner)));
        let mut written: Vec<Pair> = children(&get(pair, Rule::parameters)).collect();
        let variadic = written
            .pop_if(|last| linkage == Linkage::Extern && has(last, Rule::ellipsis))
            .is_some();
        let mut parameters = Vec::new();
        for parameter in &written {
            parameters.push(self.parameter(parameter, owner.is_some() && parameters.is_empty())?);
        }
        Ok(Procedure {
            linkage,
            owner,
            parameters,
            variadic,
            result: self.part(pair, Rule::result)?,
            raises: self.part(pair, Rule::raises)?,
            body: find(pair, Rule::block)
                .map(|block| self.block(&block))
                .transpose()?,
        })
    }

    fn parameter(&mut self, pair: &Pair, may_be_receiver: bool) -> Result<Parameter> {
        let at = self.position(pair);
        Ok(match last(pair).as_rule() {
            Rule::ellipsis => fail!(at, "`...` can only end the parameters of an `extern fn`"),
            Rule::SELF if !may_be_receiver => fail!(
                at,
                "only a method's first parameter can be `self` without a type"
            ),
            Rule::SELF => Parameter {
                name: self.name(&last(pair)),
                kind: ParameterKind::Receiver {
                    by_pointer: has(pair, Rule::star),
                },
            },
            _ => Parameter {
                name: self.first_name(pair),
                kind: ParameterKind::Typed(self.annotation(pair)?),
            },
        })
    }

    pub(super) fn annotation(&mut self, pair: &Pair) -> Result<Node> {
        self.node(&last(&get(pair, Rule::annotation)))
    }

    pub(super) fn type_form(&mut self, pair: &Pair) -> Result<Node> {
        let at = self.position(pair);
        let kind = match pair.as_rule() {
            Rule::type_ => return self.node(pair),
            Rule::named_type => return self.qualified_name(pair),
            Rule::pointer_type => ExprKind::PointerType(self.node(&last(pair))?),
            Rule::optional_type => ExprKind::OptionalType(self.node(&last(pair))?),
            Rule::slice_type => ExprKind::SliceType(self.node(&last(pair))?),
            Rule::array_type => ExprKind::ArrayType(
                self.node(&get(pair, Rule::expression))?,
                self.node(&last(pair))?,
            ),
            _ => ExprKind::ProcedureType {
                parameters: self.nodes(pair)?,
                result: self.part(pair, Rule::result)?,
                raises: self.part(pair, Rule::raises)?,
            },
        };
        Ok(Expr::new(kind, at, at))
    }

    /// `name ["." name] ["[" list(type) "]"]`
    pub(super) fn qualified_name(&mut self, pair: &Pair) -> Result<Node> {
        let first = self.primary(&get(pair, Rule::name))?;
        children(pair)
            .skip(1)
            .try_fold(first, |base, suffix| self.postfix(base, &suffix))
    }
}
