//! The first three phases: from a query and the catalog to fragments, their order, and a place for
//! the root.

mod estimate;
mod explain;

use std::collections::{BTreeMap, BTreeSet};

use emud_world::{NodeId, cite, nearest};
use emud_xquery::needs::{Link, Needs, Scan};
use emud_xquery::{Mention, Query};

use self::estimate::Estimates;
use crate::agent::Fragment;
use crate::catalog::{Address, Catalog, Offer};
use crate::schema::Operation;

pub(crate) struct Plan<'a> {
    pub(crate) fragments: Vec<Fragment>,
    /// For each fragment, what is known of its source, and what was lifted from it.
    offers: Vec<(&'a Offer, Vec<Operation>)>,
    pub(crate) names: BTreeMap<String, Vec<usize>>,
    estimates: Estimates,
    origin: NodeId,
    is_update: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    Local,
    Remote(NodeId),
    Global,
}

impl Reach {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Remote(_) => "remote",
            Self::Global => "global",
        }
    }
}

/// Where the root runs.
pub(crate) enum Site {
    Member(NodeId),
    /// On the first of these that a broker finds to have room.
    Store(Vec<NodeId>),
}

/// Why a name stands for nothing.
pub(crate) fn unknown(name: &str, catalog: &Catalog) -> String {
    if let Some(leaver) = catalog.leaver(name) {
        return format!("unknown source {}: {} has left the community", cite(name), leaver.name);
    }
    let known: BTreeSet<&str> = catalog.offers().map(|(_, offer)| &*offer.source).collect();
    let guess = nearest(name, known.iter().copied())
        .map_or(String::new(), |it| format!(" (did you mean `{it}`?)"));
    match Vec::from_iter(known.iter().map(|it| format!("`{it}`"))).join(", ") {
        list if list.is_empty() => format!("unknown source {}: no source is known", cite(name)),
        list => format!("unknown source {}{guess}: the known sources are {list}", cite(name)),
    }
}

fn check(query: &Query, catalog: &Catalog) -> Result<(), String> {
    let is_unknown = |it: &&Mention| catalog.resolve(&it.name).iter().all(Vec::is_empty);
    let cause = match query.mentions().iter().find(is_unknown) {
        None => return Ok(()),
        Some(Mention { name, is_variable: true, at }) => {
            (at, format!("nothing binds `${name}`, and it is an {}", unknown(name, catalog)))
        }
        Some(Mention { name, at, .. }) => (at, unknown(name, catalog)),
    };
    Err(query.error(*cause.0, cause.1).to_string())
}

fn may_serve(offer: &Offer, scan: &Scan) -> bool {
    !scan.source.starts_with('*')
        || offer.schema.as_ref().map_or(true, |it| it.may_have(&scan.path))
}

/// Names the sources that a query would read, had their members not been silent for so long.
pub(crate) fn left_out(query: &Query, catalog: &Catalog) -> Option<String> {
    if catalog.absent.is_empty() {
        return None;
    }
    let mut labels = BTreeSet::new();
    for scan in &query.needs().scans {
        let [_, absent] = catalog.resolve(&scan.source);
        for (profile, offer) in absent.into_iter().filter(|it| may_serve(it.1, scan)) {
            labels.insert(format!("`{}` on {}", offer.source, profile.name));
        }
    }
    (!labels.is_empty()).then(|| Vec::from_iter(labels).join(", "))
}

impl<'a> Plan<'a> {
    /// Fails only if a source is unknown.
    pub(crate) fn new(
        query: &Query,
        catalog: &'a Catalog,
        origin: NodeId,
        pushes_down: bool,
    ) -> Result<Self, String> {
        check(query, catalog)?;
        let Needs { scans, links } = query.needs();
        let mut plan = Self::decompose(query, &scans, catalog, origin);
        // A join within one source would miss the matches in another of the same name.
        let homes = |scan: usize| {
            Vec::from_iter(
                plan.fragments
                    .iter()
                    .filter(|it| it.scans.iter().any(|it| it.number == scan))
                    .map(|it| it.number),
            )
        };
        let placed = |link: Link| match (&homes(link.of.0)[..], &homes(link.by.0)[..]) {
            ([of], [by]) => Some((*of, *by, link)),
            _ => None,
        };
        let (within, across): (Vec<_>, Vec<_>) =
            links.into_iter().filter_map(placed).partition(|(of, by, _)| of == by);
        within.into_iter().for_each(|(at, _, link)| plan.fragments[at].links.push(link));
        for (fragment, (offer, lifted)) in plan.fragments.iter_mut().zip(&mut plan.offers) {
            *lifted = fragment.lift(if pushes_down {
                &offer.refused
            } else {
                &[Operation::Filter, Operation::Projection, Operation::Join]
            });
        }
        plan.estimates =
            Estimates::new(plan.fragments.iter().zip(plan.offers.iter().map(|it| it.0)));
        if plan.is_update {
            // Locks are taken in one order everywhere, so transactions never wait in a circle.
            plan.fragments.iter_mut().for_each(|it| it.after = it.number.checked_sub(1));
        }
        if pushes_down {
            plan.order(across);
        }
        Ok(plan)
    }

    /// One fragment for each source, in the order of their addresses.
    fn decompose(query: &Query, scans: &[Scan], catalog: &'a Catalog, origin: NodeId) -> Self {
        let mut wanted = BTreeMap::<Address, (&Offer, Vec<Scan>)>::new();
        for scan in scans {
            for (profile, offer) in catalog.named(&scan.source) {
                if may_serve(offer, scan) {
                    let address = Address { member: profile.id, source: offer.source.clone() };
                    wanted.entry(address).or_insert((offer, Vec::new())).1.push(scan.clone());
                }
            }
        }
        let (fragments, offers, names, estimates) = Default::default();
        let mut plan =
            Self { fragments, offers, names, estimates, origin, is_update: query.is_updating() };
        plan.names.extend(scans.iter().map(|scan| (scan.source.clone(), Vec::new())));
        for (number, (address, (offer, scans))) in wanted.into_iter().enumerate() {
            for name in BTreeSet::from_iter(scans.iter().map(|scan| &scan.source)) {
                plan.names.entry(name.clone()).or_default().push(number);
            }
            plan.fragments.push(Fragment {
                number,
                address,
                scans,
                links: Vec::new(),
                after: None,
            });
            plan.offers.push((offer, Vec::new()));
        }
        plan
    }

    fn comes_after(&self, later: usize, earlier: usize) -> bool {
        std::iter::successors(self.fragments[later].after, |at| self.fragments[*at].after)
            .any(|at| at == earlier)
    }

    /// Where one fragment yields few rows, has it run first and narrow another by their keys.
    fn order(&mut self, mut links: Vec<(usize, usize, Link)>) {
        loop {
            let is_possible = |of: usize, by: usize| {
                let refused = &self.offers[of].0.refused;
                let is_free = self.fragments[of].after.is_none() && !self.comes_after(by, of);
                (is_free || self.comes_after(of, by))
                    && !refused.contains(&Operation::Filter)
                    && !refused.contains(&Operation::Join)
            };
            let gains = links.iter().enumerate().filter(|(_, (of, by, _))| is_possible(*of, *by));
            let gains = gains
                .filter_map(|(at, (.., link))| Some((self.estimates.keys_if_worth_it(link)?, at)));
            let Some((_, best)) = gains.min_by(|a, b| a.0.total_cmp(&b.0)) else { return };
            let (of, by, link) = links.remove(best);
            self.estimates.narrow(&link);
            self.fragments[of].after.get_or_insert(by);
            self.fragments[by].links.push(link);
        }
    }

    pub(crate) fn members(&self) -> Vec<NodeId> {
        BTreeSet::from_iter(self.fragments.iter().map(|it| it.address.member)).into_iter().collect()
    }

    pub(crate) fn reach(&self) -> Reach {
        match self.members()[..] {
            [member] if member != self.origin => Reach::Remote(member),
            [] | [_] => Reach::Local,
            _ => Reach::Global,
        }
    }

    /// The bytes that the fragments are expected to yield.
    pub(crate) fn bytes(&self) -> u64 {
        (0..self.fragments.len()).map(|at| self.estimates.bytes(at)).sum()
    }

    /// `room` is the origin's free memory.
    pub(crate) fn site(
        &self,
        catalog: &Catalog,
        room: u64,
        pushes_down: bool,
    ) -> Result<Site, String> {
        let needed = self.bytes();
        let could_host = |member: &NodeId| {
            *member != self.origin
                && !self.is_update
                && catalog.profiles().get(member).is_some_and(|it| it.memory >= needed)
        };
        let is_willing = |(offer, _): &(&Offer, _)| {
            offer.refused.iter().all(|it| matches!(it, Operation::Update | Operation::Schema))
        };
        match (self.reach(), Vec::from_iter(self.members().into_iter().filter(could_host))) {
            // All of it is one sub-tree that touches one member.
            (Reach::Remote(member), hosts)
                if pushes_down && !hosts.is_empty() && self.offers.iter().all(is_willing) =>
            {
                Ok(Site::Member(member))
            }
            _ if needed <= room => Ok(Site::Member(self.origin)),
            (_, hosts) if !hosts.is_empty() => Ok(Site::Store(hosts)),
            _ => Err(no_room(needed)),
        }
    }
}

pub(crate) fn no_room(bytes: u64) -> String {
    format!(
        "no room: the query needs about {bytes} bytes, more `memory` than is free at its origin or at a member that could store them"
    )
}
