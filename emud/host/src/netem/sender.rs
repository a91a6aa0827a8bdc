//! The queues on a node's own end of a veth, in which its frames take their airtime.
//!
//! Most have one netem queue. Where links have rates, the root holds a class for each, and rules
//! choose among those by a frame's destination. A class stays once it is made, as a lane does.
//! If the classes come during the run, they go beneath the one queue, which keeps its frames.
//!
//! On a wire, short TCP segments have a class too, which shares the port's rate and sends first. A
//! real host keeps a connection's backlog in its socket, where no acknowledgement waits behind it.

use std::collections::BTreeMap;
use std::io;

use emud_world::InterfaceId;

use super::ends::{LinkQueues, Queue, Shaping, execute_all};
use crate::netlink::filters::{self, Frames, Hook, LAST_RULE, Rule};
use crate::netlink::qdiscs::Qdisc;
use crate::netlink::tc::{self, Classes, Netem};
use crate::netlink::{Netlink, Request};

/// The classes of the sender's own queue and of its group frames. Those of links follow.
const OWN: u16 = 1;
const GROUP: u16 = 2;
/// On a wire, those of the port and of short TCP segments. It has too few links to come to these.
const PORT: u16 = LAST_RULE;
const SHORT: u16 = LAST_RULE - 1;
/// So many first bytes are the same in all the Ethernet addresses that emud gives out.
const PREFIX_BYTES: usize = 4;

/// As the kernel has them.
pub(crate) struct SenderQueues {
    index: u32,
    /// The root, if that began as a single queue.
    single: Option<Queue>,
    classes: BTreeMap<u16, Queue>,
    /// By addressee, its class, which is also the number of its rule, and the address in that.
    links: BTreeMap<InterfaceId, (u16, Option<[u8; 6]>)>,
    /// Where the frames go that no other rule is for.
    last_class: Option<u16>,
}

impl SenderQueues {
    /// Of the interface with this index, which has none yet.
    pub(crate) fn new(index: u32) -> Self {
        let classes = BTreeMap::new();
        Self { index, single: None, classes, links: BTreeMap::new(), last_class: None }
    }

    /// Whether a link to this interface has had a queue of its own.
    pub(crate) fn has_queue_for(&self, addressee: InterfaceId) -> bool {
        self.links.contains_key(&addressee)
    }

    /// Whether a qdisc is of the kind that these are made of.
    pub(crate) fn may_own(&self, Qdisc { kind, is_root, .. }: &Qdisc) -> bool {
        match (self.single.is_some(), is_root) {
            (true, true) => kind == "netem",
            (false, true) => kind == "htb",
            (true, false) => !self.classes.is_empty() && (kind == "netem" || kind == "htb"),
            (false, false) => kind == "netem",
        }
    }

    /// Makes the queues, or changes those that differ. `mac_of` gives an addressee's address.
    pub(crate) fn set(
        &mut self,
        node: &Netlink,
        shaping: &Shaping,
        mac_of: impl Fn(InterfaceId) -> [u8; 6],
    ) -> io::Result<()> {
        let is_wired = shaping.port.is_some();
        if shaping.links.is_none() && !is_wired {
            if self.single.replace(shaping.queue) == Some(shaping.queue) {
                return Ok(());
            }
            return node.execute(&tc::netem(self.index, &shaping.queue.netem()));
        }
        let mut requests = Vec::new();
        let is_new = self.classes.is_empty();
        if is_new {
            requests.push(match self.single {
                Some(_) => tc::classes_beneath_netem(self.index),
                None => tc::classful_root(self.index),
            });
        }
        if is_wired {
            self.set_port(shaping.queue, &mut requests);
        } else {
            self.set_class(OWN, shaping.queue, &mut requests);
        }
        if is_new {
            let to_a_node = Frames::To(&InterfaceId(0).mac()[..PREFIX_BYTES]);
            requests.push(self.rule(to_a_node, OWN, LAST_RULE - 1));
        }
        self.set_links(
            shaping.links.as_ref().unwrap_or(&LinkQueues::default()),
            mac_of,
            &mut requests,
        );
        if is_new && self.single.is_some() {
            requests.push(tc::netem(self.index, &Netem { limit: u32::MAX, ..Netem::default() }));
        }
        execute_all(node, &requests)
    }

    fn set_port(&mut self, queue: Queue, requests: &mut Vec<Request>) {
        let old = self.classes.insert(OWN, queue);
        if old == Some(queue) {
            return;
        }
        requests.push(tc::shared_class(self.index, PORT, queue.bytes_per_second));
        for (rank, class) in (0..).zip([SHORT, OWN]) {
            if old.is_none() {
                requests.push(tc::sharing_class(self.index, class, PORT, rank));
            }
            requests.push(tc::class_netem(self.index, self.handle(), class, &queue.netem()));
        }
        if old.is_none() {
            requests.push(self.rule(Frames::ShortTcp4, SHORT, LAST_RULE - 3));
            requests.push(self.rule(Frames::ShortTcp6, SHORT, LAST_RULE - 2));
        }
    }

    fn set_links(
        &mut self,
        LinkQueues { unicast, group }: &LinkQueues,
        mac_of: impl Fn(InterfaceId) -> [u8; 6],
        requests: &mut Vec<Request>,
    ) {
        for (&addressee, &queue) in unicast {
            let next = GROUP + 1 + self.links.len() as u16;
            let (class, _) = *self.links.entry(addressee).or_insert((next, None));
            self.set_class(class, queue, requests);
        }
        for (addressee, (class, old)) in self.links.clone() {
            let new = unicast.contains_key(&addressee).then(|| mac_of(addressee));
            if new == old {
                continue;
            }
            // A rule's address cannot be changed in place.
            if old.is_some() {
                requests.push(filters::remove_rule(
                    self.index,
                    Hook::Classes(self.handle()),
                    class,
                ));
            }
            if let Some(mac) = &new {
                requests.push(self.rule(Frames::To(mac), class, class));
            }
            self.links.insert(addressee, (class, new));
        }
        if let Some(queue) = group {
            self.set_class(GROUP, *queue, requests);
        }
        let last_class = if group.is_some() { GROUP } else { OWN };
        if self.last_class.replace(last_class) != Some(last_class) {
            requests.push(self.rule(Frames::All, last_class, LAST_RULE));
        }
    }

    fn set_class(&mut self, class: u16, queue: Queue, requests: &mut Vec<Request>) {
        let old = self.classes.insert(class, queue);
        if old.is_none() {
            requests.push(tc::class(self.index, self.handle(), class));
        }
        if old != Some(queue) {
            requests.push(tc::class_netem(self.index, self.handle(), class, &queue.netem()));
        }
    }

    fn handle(&self) -> Classes {
        if self.single.is_some() { Classes::BENEATH } else { Classes::USUAL }
    }

    fn rule(&self, frames: Frames<'_>, class: u16, number: u16) -> Request {
        Rule::choosing(frames, self.handle(), class).attach(
            self.index,
            Hook::Classes(self.handle()),
            number,
        )
    }
}
