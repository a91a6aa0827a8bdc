//! From a selector to streams, through wildcards, aliases and dynamic directories.

use std::collections::{BTreeMap, BTreeSet};

use super::{Directory, Entry, Role, Selector, Term, Test};
use crate::event::Event;
use crate::wire::StreamId;

/// The most aliases that one name may lead through.
const MAX_LINKS: usize = 8;

/// What has been heard from a stream on which a name depends.
#[derive(Default)]
pub(crate) struct Knowledge {
    latest: Option<Event>,
    /// If it is a directory: each child, and what that points at.
    children: BTreeMap<String, Option<String>>,
}

impl Knowledge {
    pub(crate) fn note(&mut self, event: &Event) {
        match (event.word("child"), event.word("change").as_deref()) {
            (Some(child), Some("added")) => _ = self.children.insert(child, event.word("target")),
            (Some(child), Some("removed")) => _ = self.children.remove(&child),
            _ => {}
        }
        // A state push need not be in order of time.
        if self.latest.as_ref().is_none_or(|latest| latest.born <= event.born) {
            self.latest = Some(event.clone());
        }
    }
}

pub(crate) struct Resolver<'a> {
    directory: &'a Directory,
    /// Without it, the result has all that the selector could ever stand for.
    context: Option<&'a BTreeMap<StreamId, Knowledge>>,
    /// The streams on which the result depends.
    pub(crate) controls: BTreeMap<StreamId, &'a Entry>,
    /// Whether aliases point at each other without end.
    pub(crate) is_looping: bool,
}

fn fits(pattern: &str, part: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => part.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == part,
    }
}

/// If they agree as far as both go: what is left of the pattern, and of the name.
fn overlap<'p, 'n>(pattern: &'p str, name: &'n str) -> Option<(Vec<&'p str>, Vec<&'n str>)> {
    let mut wanted = pattern.split('/').peekable();
    let mut parts = name.split('/').peekable();
    while wanted.peek().is_some() && parts.peek().is_some() {
        fits(wanted.next()?, parts.next()?).then_some(())?;
    }
    Some((wanted.collect(), parts.collect()))
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(
        directory: &'a Directory,
        context: Option<&'a BTreeMap<StreamId, Knowledge>>,
    ) -> Self {
        Self { directory, context, controls: BTreeMap::new(), is_looping: false }
    }

    fn consult(&mut self, entry: &'a Entry) -> Option<&'a Knowledge> {
        self.controls.insert(entry.feed.stream, entry);
        self.context?.get(&entry.feed.stream)
    }

    /// Where an alias points, or those children of a directory that fit.
    fn targets(&mut self, entry: &'a Entry, child: &str) -> Vec<String> {
        match (&entry.label.role, self.consult(entry)) {
            (Role::Alias(template) | Role::Directory(Some(template)), _)
                if self.context.is_none() =>
            {
                vec![template.pattern()]
            }
            (Role::Alias(_), Some(known)) => {
                known.latest.iter().filter_map(|it| it.word("target")).collect()
            }
            (_, Some(known)) => known
                .children
                .iter()
                .filter(|it| fits(child, it.0))
                .filter_map(|it| it.1.clone())
                .collect(),
            (_, None) => Vec::new(),
        }
    }

    /// A pattern, and all that it turns into. With `follows_last`, also by an alias that it ends in.
    fn expand(
        &mut self,
        pattern: &str,
        follows_last: bool,
        trail: &mut Vec<String>,
        all: &mut BTreeSet<String>,
    ) {
        let is_endless = trail.len() > MAX_LINKS || trail.iter().any(|it| it == pattern);
        self.is_looping |= is_endless && !pattern.contains('*');
        if is_endless || !all.insert(pattern.into()) {
            return;
        }
        trail.push(pattern.into());
        for entry in self.directory.values().filter(|entry| entry.label.role != Role::Publisher) {
            let Some((rest, _)) = overlap(pattern, &entry.label.name).filter(|it| it.1.is_empty())
            else {
                continue;
            };
            let (targets, rest) = match (&entry.label.role, &rest[..]) {
                (Role::Alias(_), rest) if follows_last || !rest.is_empty() => {
                    (self.targets(entry, ""), rest)
                }
                (Role::Directory(_), [child, rest @ ..]) => (self.targets(entry, child), rest),
                _ => continue,
            };
            for target in targets {
                self.expand(&[&[&*target], rest].concat().join("/"), follows_last, trail, all);
            }
        }
        trail.pop();
    }

    fn patterns(&mut self, pattern: &str, follows_last: bool) -> BTreeSet<String> {
        let mut all = BTreeSet::new();
        self.expand(pattern, follows_last, &mut Vec::new(), &mut all);
        all
    }

    /// `None` could be anything, and the inner one is nothing yet.
    fn value(&mut self, term: &Term) -> Option<Option<String>> {
        match term {
            Term::Fixed(value) => Some(Some(value.clone())),
            Term::Latest(attribute, name) => {
                let named = self.directory.values().filter(|entry| entry.label.name == *name);
                let known =
                    Vec::from_iter(named.filter_map(|entry| self.consult(entry)?.latest.as_ref()));
                self.context.map(|_| known.iter().max_by_key(|it| it.born)?.word(attribute))
            }
        }
    }

    fn has(&mut self, entry: &Entry, tests: &[Test]) -> bool {
        let own = |test: &Test| entry.label.attributes.iter().find(|it| it.0 == test.attribute);
        let pairs = tests.iter().map(|test| Some((&own(test)?.1, test)));
        let Some(mut pairs) = pairs.collect::<Option<Vec<_>>>() else { return false };
        // What is fixed comes first, so that no context is followed in vain.
        pairs.sort_by_key(|(own, test)| {
            !matches!((own, &test.value), (Term::Fixed(_), Term::Fixed(_)))
        });
        pairs.iter().all(|(own, test)| match (self.value(own), self.value(&test.value)) {
            (Some(own), Some(wanted)) => own.zip(wanted).is_some_and(|it| test.holds(&it.0, &it.1)),
            _ => true,
        })
    }

    pub(crate) fn streams(&mut self, selector: &Selector) -> Vec<&'a Entry> {
        let publishers =
            self.directory.values().filter(|entry| !matches!(entry.label.role, Role::Alias(_)));
        match selector {
            Selector::Attributes(tests) => {
                publishers.filter(|entry| self.has(entry, tests)).collect()
            }
            Selector::Pattern(pattern) => {
                let patterns = self.patterns(pattern, true);
                let is_named = |entry: &Entry, pattern: &str| {
                    overlap(pattern, &entry.label.name)
                        .is_some_and(|(a, b)| a.is_empty() && b.is_empty())
                };
                publishers
                    .filter(|entry| patterns.iter().any(|pattern| is_named(entry, pattern)))
                    .collect()
            }
        }
    }

    /// What there is to say of a name: a directory's children, an alias and its target, a publisher.
    pub(crate) fn listing(&mut self, selector: &Selector) -> BTreeMap<String, Option<String>> {
        let Selector::Pattern(pattern) = selector else {
            return self
                .streams(selector)
                .into_iter()
                .map(|entry| (entry.label.name.clone(), None))
                .collect();
        };
        let mut listing = BTreeMap::new();
        for pattern in self.patterns(pattern, false) {
            for entry in self.directory.values() {
                let name = &entry.label.name;
                let Some((_, below)) = overlap(&pattern, name).filter(|it| it.0.is_empty()) else {
                    continue;
                };
                match (&entry.label.role, below.len()) {
                    (Role::Alias(_), 0) => {
                        _ = listing.insert(name.clone(), self.targets(entry, "").pop())
                    }
                    (Role::Directory(_), 0) => {
                        let children =
                            self.consult(entry).into_iter().flat_map(|known| &known.children);
                        listing
                            .extend(children.map(|(child, target)| {
                                (format!("{name}/{child}"), target.clone())
                            }));
                    }
                    (_, depth) => {
                        _ = listing
                            .entry(name.rsplitn(depth.max(1), '/').last().unwrap_or(name).into())
                            .or_default()
                    }
                }
            }
        }
        listing
    }
}
