//! Tells each node what has changed for it.

use std::collections::BTreeMap;

use emud_world::Time;

use super::Star;
use crate::wire::{Feed, Order};

impl Star {
    /// The names go first, since an operator resolves its own as soon as it starts.
    pub(super) fn give_orders(&mut self) {
        let mut names = self.names([]);
        names.retain(|_, entry| entry.feed.life != Time::NEVER);
        for (node, member) in self
            .members
            .iter_mut()
            .filter(|it| it.1.is_planet && it.1.names.as_ref() != Some(&names))
        {
            let old = member.names.replace(names.clone());
            let added = names
                .iter()
                .filter(|(key, entry)| old.as_ref().is_none_or(|old| old.get(*key) != Some(entry)))
                .map(|it| it.1.clone())
                .collect();
            self.outbox.push((
                *node,
                Order::Names(
                    added,
                    old.map(|old| old.into_keys().filter(|key| !names.contains_key(key)).collect()),
                ),
            ));
        }

        let feeds =
            BTreeMap::from_iter(self.homes.keys().filter_map(|id| Some((*id, self.feed(*id)?))));
        for ((subscriber, id), subscription) in &mut self.subscriptions {
            for vertex in &subscription.graph.vertices {
                let inputs: Option<Vec<Feed>> =
                    vertex.inputs.iter().map(|input| feeds.get(input).copied()).collect();
                let Some((home, member)) = feeds
                    .get(&vertex.id)
                    .and_then(|feed| Some((feed.node, self.members.get_mut(&feed.node)?)))
                else {
                    continue;
                };
                if let Some(inputs) = inputs.filter(|inputs| {
                    member.operators.get(&vertex.id).and_then(Option::as_ref) != Some(inputs)
                }) {
                    member.operators.insert(vertex.id, Some(inputs.clone()));
                    self.outbox.push((home, Order::Start(vertex.id, vertex.kind.clone(), inputs)));
                }
            }
            if let Some(&root) =
                subscription.graph.vertices.last().and_then(|root| feeds.get(&root.id))
                && subscription.root.replace(root) != Some(root)
            {
                self.outbox.push((
                    *subscriber,
                    Order::Bind(*id, root, std::mem::take(&mut subscription.warnings)),
                ));
            }
        }

        for (node, member) in &mut self.members {
            let unused = member.operators.extract_if(.., |id, _| self.homes.get(id) != Some(node));
            self.outbox.extend(unused.map(|(id, _)| (*node, Order::Stop(id))));
            if let Some(sources) = member.unconfirmed.take() {
                self.outbox.push((*node, Order::Known(sources)));
            }
        }
    }

    pub(super) fn begin_if_settled(&mut self) {
        if self.is_stale || !self.members.values().all(|member| member.is_settled) {
            return;
        }
        let have_waited = self.members.values().all(|it| !it.has_begun || it.sources.is_empty());
        for (node, member) in self.members.iter_mut().filter(|it| !it.1.has_begun) {
            member.has_begun = true;
            self.outbox.push((*node, Order::Begin(have_waited)));
        }
    }
}
