//! The operators at a tree's leaves. They resolve a name on their own Planet, and follow the
//! streams that it depends on, so that rebinding needs no Star.

use std::collections::{BTreeMap, BTreeSet};

use emud_world::{Time, cite};

use super::dispatcher::Dispatcher;
use super::host::Host;
use crate::event::{Body, Event, Item, text};
use crate::names::{Directory, Knowledge, Resolver, Selector};
use crate::operator::Kind;
use crate::wire::StreamId;

pub(super) struct Binding {
    selector: Selector,
    is_watch: bool,
    context: BTreeMap<StreamId, Knowledge>,
    /// A watch's names, each with what it points at.
    listing: BTreeMap<String, Option<String>>,
    /// The entries that it has edges to.
    used: Vec<(String, StreamId)>,
    /// The streams whose names are new, until it is clear whether the selector stands for them.
    newcomers: BTreeSet<StreamId>,
    /// When it started, and when it stopped reading each stream that it has read since.
    start: Time,
    parted: BTreeMap<StreamId, Time>,
}

impl Binding {
    pub(super) fn of(kind: &Kind, start: Time) -> Option<Self> {
        let (context, listing, used) = Default::default();
        Some(Self {
            selector: kind.selector()?.clone(),
            is_watch: matches!(kind, Kind::Watch(_)),
            context,
            listing,
            used,
            newcomers: BTreeSet::new(),
            start,
            parted: BTreeMap::new(),
        })
    }

    /// From when on its readers are owed the events of a stream that it now binds to.
    pub(super) fn owed_since(&self, stream: StreamId) -> Option<Time> {
        let since = self.parted.get(&stream).copied().unwrap_or(self.start);
        self.newcomers.contains(&stream).then_some(since)
    }

    pub(super) fn part_with(&mut self, stream: StreamId, now: Time) {
        self.parted.insert(stream, now);
    }

    fn changes(&mut self, listing: BTreeMap<String, Option<String>>, born: Time) -> Vec<Item> {
        let old = std::mem::replace(&mut self.listing, listing);
        let removed = old
            .keys()
            .filter(|name| !self.listing.contains_key(*name))
            .map(|name| (name, "removed", &None));
        let changed = self.listing.iter().filter(|(name, target)| old.get(*name) != Some(target));
        let changes = removed.chain(changed.map(|(name, target)| {
            (name, if old.contains_key(name) { "rebound" } else { "added" }, target)
        }));
        let event = |(name, change, target): (&String, &str, &Option<String>)| {
            let attributes = [text("name", name), text("change", change)]
                .into_iter()
                .chain(target.iter().map(|it| text("target", it)))
                .collect();
            Item::Event(Body { born, source: self.selector.to_string().into(), attributes }.into())
        };
        changes.map(event).collect()
    }
}

impl Host {
    pub(super) fn on_new_names(
        &mut self,
        streams: &BTreeSet<StreamId>,
        names: &Directory,
        dispatcher: &mut Dispatcher,
    ) {
        // While it is starting, no subscription stands on it.
        if let Some(binding) = self.binding.as_mut().filter(|_| self.starting.is_none()) {
            binding.newcomers.extend(streams);
        }
        self.rebind(None, names, dispatcher);
    }

    /// `cause` is when the event was born that may have changed the binding.
    pub(super) fn rebind(
        &mut self,
        cause: Option<Time>,
        names: &Directory,
        dispatcher: &mut Dispatcher,
    ) {
        let Some(binding) = &mut self.binding else { return };
        let mut resolver = Resolver::new(names, Some(&binding.context));
        let (streams, listing) = match binding.is_watch {
            true => (Vec::new(), resolver.listing(&binding.selector)),
            false => (resolver.streams(&binding.selector), BTreeMap::new()),
        };
        let entries = Vec::from_iter(
            streams
                .into_iter()
                .map(|it| (it, false))
                .chain(resolver.controls.into_values().map(|it| (it, true))),
        );
        let wanted = BTreeMap::from_iter(
            entries
                .iter()
                .map(|(entry, is_control)| ((entry.feed.stream, *is_control), entry.feed)),
        );
        let used =
            std::mem::replace(&mut binding.used, entries.iter().map(|it| it.0.key()).collect());
        let gone = used
            .iter()
            .filter(|key| !names.contains_key(key))
            .map(|(name, _)| Item::Gap(format!("{} is gone", cite(name))));
        binding.context.retain(|stream, _| wanted.contains_key(&(*stream, true)));
        for item in
            Vec::from_iter(gone.chain(binding.changes(listing, cause.unwrap_or(dispatcher.now))))
        {
            self.take(None, item, dispatcher);
        }
        self.set_edges(wanted, cause, dispatcher);
        let awaits_context = self.edges.iter().any(|(port, edge)| port.1 && edge.pull.is_some());
        if let Some(binding) = self.binding.as_mut().filter(|_| !awaits_context) {
            binding.newcomers.clear();
        }
    }

    pub(super) fn on_fresh_context(
        &mut self,
        stream: StreamId,
        state: &[Event],
        names: &Directory,
        dispatcher: &mut Dispatcher,
    ) {
        let mut knowledge = Knowledge::default();
        state.iter().for_each(|event| knowledge.note(event));
        if let Some(binding) = &mut self.binding {
            binding.context.insert(stream, knowledge);
        }
        self.rebind(None, names, dispatcher);
    }

    pub(super) fn on_context(
        &mut self,
        stream: StreamId,
        item: Item,
        names: &Directory,
        dispatcher: &mut Dispatcher,
    ) {
        let (events, cause) = match item {
            Item::Event(event) => (vec![event.clone()], Some(event.born)),
            Item::Marked(events) => (events, None),
            notice => return self.take(None, notice, dispatcher),
        };
        if let Some(knowledge) =
            self.binding.as_mut().and_then(|binding| binding.context.get_mut(&stream))
        {
            events.iter().for_each(|event| knowledge.note(event));
        }
        self.rebind(cause, names, dispatcher);
    }
}
