//! The names that a query's `FROM` brings into play.

use sqlparser::ast::Ident;

use super::dialect::Language;
use super::reader::position;
use crate::{Attribute, Column, Expr, Kind, MAX_SOURCES, QueryError, Schema, Variable};

pub(super) struct Scope<'a> {
    schemas: &'a [Schema],
    language: Language,
    /// Each source's alias and class.
    sources: Vec<(String, u16)>,
}

pub(super) fn error(name: &Ident, cause: String) -> QueryError {
    QueryError::new(position(name.span.start), cause)
}

pub(super) fn is(name: &Ident, word: &str) -> bool {
    name.value.eq_ignore_ascii_case(word)
}

impl<'a> Scope<'a> {
    pub(super) fn new(schemas: &'a [Schema], language: Language) -> Self {
        Self { schemas, language, sources: Vec::new() }
    }

    /// With a row of each schema, under its own name.
    pub(super) fn of_all(schemas: &'a [Schema]) -> Self {
        let sources = schemas.iter().map(|schema| schema.name.clone()).zip(0..).collect();
        Self { schemas, language: Language::Plain, sources }
    }

    pub(super) fn add(&mut self, class: &Ident, alias: Option<&Ident>) -> Result<(), QueryError> {
        let found = self.schemas.iter().position(|schema| is(class, &schema.name));
        let Some(number) = found.and_then(|number| u16::try_from(number).ok()) else {
            let names = self.schemas.iter().map(|schema| schema.name.as_str());
            let noun = self.language.noun();
            let unknown = error(class, format!("unknown {noun} `{}`", class.value));
            return Err(unknown.suggest(&class.value, names));
        };
        let alias = alias.unwrap_or(class);
        if self.source(alias).is_ok() || is(alias, "here") {
            let taken = error(alias, format!("the name `{}` is taken", alias.value));
            return Err(taken.help(format!("give it another, as in `{} other`", class.value)));
        }
        if self.sources.len() == MAX_SOURCES {
            return Err(error(class, format!("a join can have at most {MAX_SOURCES} parts")));
        }
        self.sources.push((alias.value.clone(), number));
        Ok(())
    }

    pub(super) fn classes(&self) -> Vec<u16> {
        self.sources.iter().map(|(_, class)| *class).collect()
    }

    fn schema(&self, source: usize) -> &'a Schema {
        &self.schemas[usize::from(self.sources[source].1)]
    }

    fn source(&self, name: &Ident) -> Result<usize, QueryError> {
        let aliases = || self.sources.iter().map(|(alias, _)| alias.as_str());
        aliases().position(|alias| is(name, alias)).ok_or_else(|| {
            error(name, format!("nothing in `FROM` is called `{}`", name.value))
                .suggest(&name.value, aliases())
        })
    }

    fn column(&self, source: usize, attribute: &str) -> Option<Expr> {
        let index = self.schema(source).position(attribute)?;
        Some(Expr::Column { source: source as u8, index: u16::try_from(index).ok()? })
    }

    /// The attribute that `expr` is, if it is one.
    pub(super) fn attribute(&self, expr: &Expr) -> Option<&'a Attribute> {
        let Expr::Column { source, index } = *expr else { return None };
        self.sources.get(usize::from(source))?;
        self.schema(source.into()).attributes.get(usize::from(index))
    }

    pub(super) fn kind(&self, expr: &Expr) -> Option<Kind> {
        self.attribute(expr).map(|attribute| attribute.kind)
    }

    /// `r.name` or `here.x`.
    pub(super) fn qualified(&self, source: &Ident, name: &Ident) -> Result<Expr, QueryError> {
        if is(source, "here") {
            return match name.value.to_ascii_lowercase().as_str() {
                "x" => Ok(Expr::Variable(Variable::HereX)),
                "y" => Ok(Expr::Variable(Variable::HereY)),
                _ => Err(error(name, "`here` has only `x` and `y`".into())),
            };
        }
        let source = self.source(source)?;
        let schema = self.schema(source);
        self.column(source, &name.value).ok_or_else(|| {
            error(name, format!("`{}` has no attribute `{}`", schema.name, name.value))
                .suggest(&name.value, schema.attributes.iter().map(|a| a.name.as_str()))
        })
    }

    /// A name on its own: an attribute of just one source, or failing that a variable.
    pub(super) fn bare(&self, name: &Ident) -> Result<Option<Expr>, QueryError> {
        let mut found = (self.sources.iter().enumerate())
            .filter_map(|(source, (alias, _))| Some((alias, self.column(source, &name.value)?)));
        match (found.next(), found.next()) {
            (Some((a, _)), Some((b, _))) => {
                Err(error(name, format!("`{}` is ambiguous", name.value))
                    .help(format!("write `{a}.{0}` or `{b}.{0}`", name.value)))
            }
            (Some((_, column)), None) => Ok(Some(column)),
            _ if is(name, "now") => Ok(Some(Expr::Variable(Variable::Now))),
            _ if is(name, "time_of_day") => Ok(Some(Expr::Variable(Variable::TimeOfDay))),
            _ => Ok(None),
        }
    }

    /// Why a name on its own means nothing.
    pub(super) fn unknown(&self, name: &Ident) -> QueryError {
        let word = &name.value;
        if is(name, "here") || self.source(name).is_ok() {
            let cause = format!("`{word}` is not a value");
            return error(name, cause).help("name one of its attributes, or pass it to `distance`");
        }
        let unknown = error(name, format!("unknown attribute `{word}`"));
        if name.quote_style == Some('"') {
            return unknown.help(format!("text goes in single quotes: '{word}'"));
        }
        let attributes = (0..self.sources.len()).flat_map(|source| &self.schema(source).attributes);
        unknown.suggest(word, attributes.map(|a| a.name.as_str()).chain(["now", "time_of_day"]))
    }

    /// The coordinates of `here`, or of a source.
    pub(super) fn place(&self, name: &Ident) -> Result<[Expr; 2], QueryError> {
        if is(name, "here") {
            return Ok([Variable::HereX, Variable::HereY].map(Expr::Variable));
        }
        let source = self.source(name)?;
        let coordinates = self.column(source, "x").zip(self.column(source, "y"));
        coordinates.map(Into::into).ok_or_else(|| {
            let class = &self.schema(source).name;
            error(name, format!("`{class}` has no place: `distance` needs attributes `x` and `y`"))
        })
    }

    /// The columns of `*` or `r.*`. Only `*` over one class gives names without a prefix.
    pub(super) fn expand(&self, only: Option<&Ident>) -> Result<Vec<Column>, QueryError> {
        let sources = match only {
            Some(name) => self.source(name).map(|source| source..source + 1)?,
            None => 0..self.sources.len(),
        };
        let plain = only.is_none() && self.sources.len() == 1;
        let columns = sources.flat_map(|source| {
            let alias = &self.sources[source].0;
            (0..=u16::MAX).zip(&self.schema(source).attributes).map(move |(index, attribute)| {
                let name = &attribute.name;
                Column {
                    name: if plain { name.clone() } else { format!("{alias}.{name}") },
                    expr: Expr::Column { source: source as u8, index },
                }
            })
        });
        Ok(columns.collect())
    }
}
