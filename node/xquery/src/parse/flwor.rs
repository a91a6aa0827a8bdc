//! FLWOR and conditionals. Quantifiers and `typeswitch` are written in terms of those.

use super::types::converted;
use super::{Parser, call, literal};
use crate::atom::Atom;
use crate::error::{OffsetError, Outcome};
use crate::expr::{Direction, Expr, Op, Slot};

impl Parser<'_> {
    pub(super) fn control(&mut self) -> Outcome<Option<Expr>> {
        let at = self.skip();
        Ok(Some(if self.sees(&["for", "$"]) || self.sees(&["let", "$"]) {
            self.flwor(at)?
        } else if self.sees(&["some", "$"]) || self.sees(&["every", "$"]) {
            let is_every = self.choice(&["some", "every"])? == 1;
            let mut clauses = self.commas(Self::for_binding)?;
            let test = self.expect("satisfies").and_then(|()| self.single())?;
            let test = if is_every { call(test.at, "not", [test])? } else { test };
            clauses.extend([Expr::new(at, Op::Where, [test]), literal(at, Atom::Boolean(true))]);
            call(
                at,
                if is_every { "empty" } else { "exists" },
                [Expr::new(at, Op::Flwor, clauses)],
            )?
        } else if self.take_all(&["if", "("]) {
            let test = self.until(")")?;
            let then = self.expect("then").and_then(|()| self.single())?;
            Expr::new(at, Op::If, [test, then, self.expect("else").and_then(|()| self.single())?])
        } else if self.take_all(&["typeswitch", "("]) {
            let subject = self.until(")")?;
            let slot = self.bind("");
            Expr::new(at, Op::Flwor, [Expr::new(at, Op::Let(slot), [subject]), self.cases(slot)?])
        } else {
            return Ok(None);
        }))
    }

    fn cases(&mut self, slot: Slot) -> Outcome<Expr> {
        let at = self.skip();
        let is_default = self.choice(&["case", "default"])? == 1;
        let (test, result) = self.nested(|parser| {
            if parser.sees(&["$"]) {
                let name = parser.variable_name()?;
                parser.variables.push((name, slot));
                parser.take("as");
            }
            let test = (!is_default).then(|| parser.sequence_type()).transpose()?;
            Ok((test, parser.expect("return").and_then(|()| parser.single())?))
        })?;
        let Some(test) = test else { return Ok(result) };
        let test = Expr::new(at, Op::InstanceOf(test), [Expr::new(at, Op::Variable(slot), [])]);
        Ok(Expr::new(at, Op::If, [test, result, self.nested(|parser| parser.cases(slot))?]))
    }

    fn for_binding(&mut self) -> Outcome<Expr> {
        let at = self.skip();
        let name = self.variable_name()?;
        let mut declared = self.declared_type()?;
        declared.iter_mut().for_each(|each| each.count = 0..=usize::MAX);
        let position = self.take("at").then(|| self.variable_name()).transpose()?;
        let sequence = converted(self.expect("in").and_then(|()| self.single())?, declared);
        Ok(Expr::new(
            at,
            Op::For(self.bind(name), position.map(|name| self.bind(name))),
            [sequence],
        ))
    }

    fn let_binding(&mut self) -> Outcome<Expr> {
        let at = self.skip();
        let name = self.variable_name()?;
        let declared = self.declared_type()?;
        let value = converted(self.expect(":=").and_then(|()| self.single())?, declared);
        Ok(Expr::new(at, Op::Let(self.bind(name)), [value]))
    }

    fn flwor(&mut self, start: usize) -> Outcome<Expr> {
        let mut clauses = Vec::new();
        while !self.take("return") {
            let at = self.skip();
            if self.take("for") {
                clauses.extend(self.commas(Self::for_binding)?);
            } else if self.take("let") {
                clauses.extend(self.commas(Self::let_binding)?);
            } else if self.take("where") {
                clauses.push(Expr::new(at, Op::Where, [self.single()?]));
            } else if self.take("count") {
                let name = self.variable_name()?;
                clauses.push(Expr::new(at, Op::Count(self.bind(name)), []));
            } else if self.take_all(&["group", "by"]) {
                let keys = self.commas(|parser| parser.grouping_key(&mut clauses))?;
                clauses.push(Expr::new(at, Op::GroupBy(keys), []));
            } else if self.take_all(&["order", "by"]) || self.take_all(&["stable", "order", "by"]) {
                let (keys, directions): (Vec<_>, _) =
                    self.commas(Self::ordering_key)?.into_iter().unzip();
                clauses.push(Expr::new(at, Op::OrderBy(directions), keys));
            } else {
                return Err(self.expected("`return` or another clause"));
            }
        }
        clauses.push(self.single()?);
        Ok(Expr::new(start, Op::Flwor, clauses))
    }

    fn grouping_key(&mut self, clauses: &mut Vec<Expr>) -> Outcome<Slot> {
        let at = self.skip();
        let name = self.variable_name()?;
        let value = match (self.take(":="), self.variables.iter().rfind(|it| it.0 == name)) {
            (true, _) => self.single()?,
            (_, Some((_, slot))) => Expr::new(at, Op::Variable(*slot), []),
            _ => {
                return Err(OffsetError::new(
                    at,
                    format!("there is no variable `${name}` to group by"),
                ));
            }
        };
        let slot = self.bind(name);
        clauses.push(Expr::new(at, Op::Let(slot), [call(at, "data", [value])?]));
        Ok(slot)
    }

    fn ordering_key(&mut self) -> Outcome<(Expr, Direction)> {
        let key = self.single()?;
        let is_descending = !self.take("ascending") && self.take("descending");
        let is_empty_greatest = match self.take("empty") {
            true => self.choice(&["least", "greatest"])? == 1,
            false => self.is_empty_greatest,
        };
        Ok((key, Direction { is_descending, is_empty_greatest }))
    }
}
