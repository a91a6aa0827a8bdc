//! From text to an operator tree, by recursive descent. This file has the prolog and the scopes.

mod constructors;
mod flwor;
mod operators;
mod paths;
mod tokens;
mod types;
mod updates;

use std::sync::Arc;

use crate::atom::Atom;
use crate::error::{OffsetError, Outcome};
use crate::expr::{Expr, Module, Op, Slot, UserFunction};
use crate::{Mention, Name, Setting, functions};

/// How deep the tree may be. Each operand of a chain such as `a + b + c` is a level.
const MAX_DEPTH: usize = 300;
const PREDECLARED: [(&str, &str); 3] = [
    ("xml", "http://www.w3.org/XML/1998/namespace"),
    ("xs", "http://www.w3.org/2001/XMLSchema"),
    ("xsi", "http://www.w3.org/2001/XMLSchema-instance"),
];

struct Signature<'a> {
    name: &'a str,
    arity: usize,
    /// Where it was first called or declared.
    at: usize,
    user_function: Option<UserFunction>,
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    variables: Vec<(&'a str, Slot)>,
    slots: usize,
    /// Innermost last. The empty prefix has the default namespace of elements.
    prefixes: Vec<(String, String)>,
    signatures: Vec<Signature<'a>>,
    mentions: Vec<Mention>,
    has_focus: bool,
    keeps_space: bool,
    is_empty_greatest: bool,
}

pub(crate) fn module(text: &str, from: usize) -> Outcome<Module> {
    let mut parser = Parser {
        text,
        at: text.floor_char_boundary(from),
        depth: 0,
        variables: Vec::new(),
        slots: 0,
        prefixes: PREDECLARED.map(|(prefix, uri)| (prefix.into(), uri.into())).into(),
        signatures: Vec::new(),
        mentions: Vec::new(),
        has_focus: false,
        keeps_space: false,
        is_empty_greatest: false,
    };
    let mut globals = Vec::new();
    let mut settings = Vec::new();
    while parser.declaration(&mut globals, &mut settings)? {
        parser.expect(";")?;
    }
    let body = parser.expression()?;
    if parser.skip() < text.len() {
        return Err(parser.expected("an operator or the end of the query"));
    }
    let user_functions =
        parser.signatures.into_iter().map(|Signature { name, arity, at, user_function }| {
            user_function.ok_or_else(|| OffsetError::new(at, functions::unknown(name, arity)))
        });
    let user_functions = user_functions.collect::<Outcome<_>>()?;
    Ok(Module {
        globals,
        user_functions,
        body,
        slots: parser.slots,
        mentions: parser.mentions,
        settings,
    })
}

/// A name with its prefix looked up. Only an element's falls in the default namespace.
pub(crate) fn resolve(
    prefixes: &[(String, String)],
    written: &str,
    is_element: bool,
) -> Result<Arc<Name>, String> {
    let (prefix, local) = written.split_once(':').unwrap_or(("", written));
    let found = prefixes.iter().rfind(|(own, _)| own == prefix && (is_element || !own.is_empty()));
    match found.map(|(_, uri)| uri.clone()) {
        None if !prefix.is_empty() => {
            Err(format!("the prefix {} has not been declared", crate::error::cite(prefix)))
        }
        uri => Ok(Arc::new(Name {
            scope: Vec::new(),
            uri: uri.unwrap_or_default(),
            prefix: prefix.into(),
            local: local.into(),
        })),
    }
}

impl<'a> Parser<'a> {
    /// Reads one declaration of the prolog, if one is next.
    fn declaration(
        &mut self,
        globals: &mut Vec<(Slot, Expr)>,
        settings: &mut Vec<Setting>,
    ) -> Outcome<bool> {
        let at = self.skip();
        if self.take_all(&["xquery", "version"]) {
            self.string()?;
            if self.take("encoding") {
                self.string()?;
            }
        } else if self.take_all(&["declare", "namespace"]) {
            let prefix = self.name()?.into();
            let uri = self.expect("=").and_then(|()| self.string())?;
            self.prefixes.push((prefix, uri));
        } else if self.take_all(&["declare", "default", "element", "namespace"]) {
            let uri = self.string()?;
            self.prefixes.push((String::new(), uri));
        } else if self.take_all(&["declare", "default", "order", "empty"]) {
            self.is_empty_greatest = self.choice(&["least", "greatest"])? == 1;
        } else if self.take_all(&["declare", "boundary-space"]) {
            self.keeps_space = self.choice(&["strip", "preserve"])? == 1;
        } else if self.take_all(&["declare", "ordering"]) {
            self.choice(&["ordered", "unordered"])?;
        } else if self.take_all(&["declare", "option"]) {
            let name = self.name()?;
            let value = self.string()?;
            let name = name.strip_prefix("emud:").unwrap_or(name);
            if !name.contains(':') {
                settings.push(Setting { name: name.into(), value, at });
            }
        } else if self.take_all(&["declare", "variable"]) {
            let name = self.variable_name()?;
            let declared = self.declared_type()?;
            let value = match self.choice(&[":=", "external"])? {
                0 => self.single()?,
                _ => self.mention(at, name, true),
            };
            globals.push((self.bind(name), types::converted(value, declared)));
        } else if self.take_all(&["declare", "context", "item"]) {
            let declared = self.declared_type()?;
            self.expect(":=")?;
            let value = self.single()?;
            globals.push((self.bind("."), types::converted(value, declared)));
        } else if self.take_all(&["declare", "function"])
            || self.take_all(&["declare", "updating", "function"])
        {
            self.user_function()?;
        } else if self.take_all(&["declare", "copy-namespaces"]) {
            ["preserve", ",", "inherit"].into_iter().try_for_each(|word| self.expect(word))?;
        } else if self.take_all(&["import", "schema"]) || self.take_all(&["import", "module"]) {
            return Err(OffsetError::new(at, "a query cannot import anything"));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn user_function(&mut self) -> Outcome<()> {
        let at = self.skip();
        let name = self.name()?;
        let outer = self.variables.len();
        let first = self.slots;
        self.expect("(")?;
        let parameters = self.list(")", |parser| {
            let at = parser.skip();
            let name = parser.variable_name()?;
            let slot = parser.bind(name);
            let value =
                types::converted(Expr::new(at, Op::Variable(slot), []), parser.declared_type()?);
            Ok((name, value))
        })?;
        let number = self.signature(name, parameters.len(), at);
        let returned = self.declared_type()?;
        let bind = |(name, value)| Expr::new(at, Op::Let(self.bind(name)), [value]);
        let mut clauses: Vec<Expr> = parameters.into_iter().map(bind).collect();
        clauses.push(types::converted(self.enclosed()?, returned));
        self.variables.truncate(outer);
        let user_function =
            UserFunction { slots: first..self.slots, body: Expr::new(at, Op::Flwor, clauses) };
        match self.signatures[number].user_function.replace(user_function) {
            Some(_) => Err(OffsetError::new(at, format!("`{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    fn signature(&mut self, name: &'a str, arity: usize, at: usize) -> usize {
        self.signatures.iter().position(|it| (it.name, it.arity) == (name, arity)).unwrap_or_else(
            || {
                self.signatures.push(Signature { name, arity, at, user_function: None });
                self.signatures.len() - 1
            },
        )
    }

    fn bind(&mut self, name: &'a str) -> Slot {
        self.variables.push((name, self.slots));
        self.slots += 1;
        self.slots - 1
    }

    /// One that nothing binds stands for the document of that name.
    fn variable(&mut self) -> Outcome<Expr> {
        let at = self.skip();
        let name = self.variable_name()?;
        Ok(match self.variables.iter().rfind(|(own, _)| *own == name) {
            Some((_, slot)) => Expr::new(at, Op::Variable(*slot), []),
            None => self.mention(at, name, true),
        })
    }

    fn mention(&mut self, at: usize, name: &str, is_variable: bool) -> Expr {
        if self.mentions.iter().all(|it| it.name != name) {
            self.mentions.push(Mention { name: name.into(), is_variable, at });
        }
        Expr::new(at, Op::Doc(name.into()), [])
    }

    /// Notes that the tree has grown by a level.
    fn descend(&mut self) -> Outcome<()> {
        self.depth += 1;
        match self.depth > MAX_DEPTH {
            true => Err(OffsetError::new(
                self.at,
                format!("the query is nested or chained more than {MAX_DEPTH} deep"),
            )),
            false => Ok(()),
        }
    }

    /// Reads something within which variables and prefixes may be declared.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let outer = (self.depth, self.variables.len(), self.prefixes.len());
        self.descend()?;
        let read = crate::deeper(|| read(self))?;
        self.depth = outer.0;
        self.variables.truncate(outer.1);
        self.prefixes.truncate(outer.2);
        Ok(read)
    }

    fn expression(&mut self) -> Outcome<Expr> {
        let at = self.skip();
        let mut items = self.commas(Self::single)?;
        Ok(if items.len() == 1 { items.remove(0) } else { Expr::new(at, Op::Sequence, items) })
    }

    /// An expression, or none, and then `close`.
    fn until(&mut self, close: &str) -> Outcome<Expr> {
        let inner = if self.sees(&[close]) {
            Expr::new(self.at, Op::Sequence, [])
        } else {
            self.expression()?
        };
        self.expect(close).map(|()| inner)
    }

    fn enclosed(&mut self) -> Outcome<Expr> {
        self.expect("{").and_then(|()| self.until("}"))
    }

    /// An expression without a comma at its top.
    fn single(&mut self) -> Outcome<Expr> {
        self.nested(|parser| match parser.control()? {
            Some(control) => Ok(control),
            None => parser.update()?.map_or_else(|| parser.binary(0), Ok),
        })
    }
}

fn literal(at: usize, atom: Atom) -> Expr {
    Expr::new(at, Op::Literal(atom), [])
}

fn call(at: usize, name: &str, args: impl Into<Vec<Expr>>) -> Outcome<Expr> {
    let args = args.into();
    let function = functions::find(name, args.len())
        .ok_or_else(|| OffsetError::new(at, functions::unknown(name, args.len())))?;
    Ok(Expr::new(at, Op::Call(function), args))
}
