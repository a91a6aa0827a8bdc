//! Traffic control's filters and their actions.

use libc::{RTM_DELTFILTER, RTM_NEWTFILTER};
use netlink_packet_core::{DefaultNla, Emitable};
use netlink_packet_route::tc::{
    TcAction, TcActionAttribute, TcActionGeneric, TcActionMirror, TcActionMirrorOption,
    TcActionOption, TcActionType, TcAttribute, TcBpfFlags, TcFilterBpf, TcFilterBpfOption,
    TcFilterU32, TcFilterU32Option, TcHandle, TcHeader, TcMirror, TcMirrorActionType, TcOption,
    TcU32Key, TcU32Selector, TcU32SelectorFlags,
};

use super::tc::Classes;
use super::{Body, CREATE_OR_REPLACE, Request};

/// `u32` calls the first table of an interface this.
const FIRST_TABLE: u32 = 0x800 << 20;
/// A `u32` table numbers its rules from 1 to this, and tries them in that order.
pub(crate) const LAST_RULE: u16 = 0xfff;

/// Where filters are attached.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    Ingress,
    Egress,
    /// The queue in which a rule chooses a frame's class.
    Classes(Classes),
}

#[derive(Clone, Copy)]
pub(crate) enum Action {
    /// Ends the frame here, without counting it as dropped.
    Consume,
    /// Marks the frame for a class of whichever interface it is copied to.
    Classify(u16),
    /// Sends a copy out of this interface, and goes on to the next rule.
    Mirror(u32),
    /// Sends the frame itself out of this interface.
    Redirect(u32),
}

/// Which frames a rule is for.
#[derive(Clone, Copy)]
pub(crate) enum Frames<'a> {
    All,
    /// Those whose destination address starts so.
    To(&'a [u8]),
    OfType(u16),
    /// TCP segments whose length field is below 64, which leaves room for little but a header.
    ShortTcp4,
    ShortTcp6,
}

/// A `u32` rule. It is kept encoded, since encoding takes far longer than attaching it again.
pub(crate) struct Rule(Vec<u8>);

fn encode(value: &impl Emitable) -> Vec<u8> {
    let mut bytes = vec![0; value.buffer_len()];
    value.emit(&mut bytes);
    bytes
}

fn attributes(kind: &str, options: Vec<TcOption>) -> Vec<u8> {
    encode(&[TcAttribute::Kind(kind.into()), TcAttribute::Options(options)].as_slice())
}

fn body(index: u32, hook: Hook, handle: u32, attributes: &[u8]) -> Body {
    const PRIORITY: u32 = 1;
    let every_protocol = u32::from((libc::ETH_P_ALL as u16).to_be());
    let parent = match hook {
        Hook::Ingress => TcHandle { minor: TcHandle::MIN_INGRESS, ..TcHandle::CLSACT },
        Hook::Egress => TcHandle { minor: TcHandle::MIN_EGRESS, ..TcHandle::CLSACT },
        Hook::Classes(Classes(handle)) => handle.into(),
    };
    let mut bytes = encode(&TcHeader {
        index: index as i32,
        handle: handle.into(),
        parent,
        info: PRIORITY << 16 | every_protocol,
        ..TcHeader::default()
    });
    bytes.extend_from_slice(attributes);
    Body(bytes)
}

fn generic(verdict: TcActionType) -> TcActionGeneric {
    let mut generic = TcActionGeneric::default();
    generic.action = verdict;
    generic
}

fn mirred(kind: TcMirrorActionType, index: u32, verdict: TcActionType) -> TcActionOption {
    let mut mirror = TcMirror::default();
    mirror.generic = generic(verdict);
    mirror.eaction = kind;
    mirror.ifindex = index;
    TcActionOption::Mirror(TcActionMirrorOption::Parms(mirror))
}

impl Action {
    /// `position` counts from 1.
    fn describe(self, position: u16) -> TcAction {
        // `netlink-packet-route` has no names for the options of gact and skbedit.
        const PARAMETERS: u16 = 2;
        const SKBEDIT_PRIORITY: u16 = 3;
        let option = |kind, value| TcActionOption::Other(DefaultNla::new(kind, value));
        let verdict = |verdict| option(PARAMETERS, encode(&generic(verdict)));
        let (kind, options) = match self {
            Self::Consume => ("gact", vec![verdict(TcActionType::Stolen)]),
            Self::Classify(class) => {
                let priority =
                    option(SKBEDIT_PRIORITY, Classes::USUAL.handle_of(class).to_ne_bytes().into());
                ("skbedit", vec![verdict(TcActionType::Pipe), priority])
            }
            Self::Redirect(index) => {
                let redirect = mirred(TcMirrorActionType::EgressRedir, index, TcActionType::Stolen);
                (TcActionMirror::KIND, vec![redirect])
            }
            Self::Mirror(index) => {
                let mirror = mirred(TcMirrorActionType::EgressMirror, index, TcActionType::Unspec);
                (TcActionMirror::KIND, vec![mirror])
            }
        };
        let mut action = TcAction::default();
        action.tab = position;
        action.attributes =
            vec![TcActionAttribute::Kind(kind.into()), TcActionAttribute::Options(options)];
        action
    }
}

impl Frames<'_> {
    fn selector(self) -> TcU32Selector {
        // Keys are aligned words counted from the end of the Ethernet header, which has 14 bytes.
        // So these begin two bytes before that header, and go on for 12 into the next.
        let mut mask = [0; 28];
        let mut value = [0; 28];
        let mut require = |start: usize, pattern: &[u8], last_mask: u8| {
            mask[start..][..pattern.len()].fill(0xff);
            mask[start + pattern.len() - 1] = last_mask;
            value[start..][..pattern.len()].copy_from_slice(pattern);
        };
        let mut short_tcp = |kind: i32, length_at: usize, protocol_at: usize| {
            require(14, &(kind as u16).to_be_bytes(), 0xff);
            require(16 + length_at, &[0, 0], 0xc0);
            require(16 + protocol_at, &[libc::IPPROTO_TCP as u8], 0xff);
        };
        match self {
            Self::All => {}
            Self::ShortTcp4 => short_tcp(libc::ETH_P_IP, 2, 9),
            Self::ShortTcp6 => short_tcp(libc::ETH_P_IPV6, 4, 6),
            Self::To(prefix) => require(2, prefix, 0xff),
            Self::OfType(kind) => require(14, &kind.to_be_bytes(), 0xff),
        }

        let mut selector = TcU32Selector::default();
        selector.flags = TcU32SelectorFlags::Terminal;
        let words = mask.as_chunks().0.iter().zip(value.as_chunks().0);
        for ((mask, value), offset) in words.zip((-16..).step_by(4)) {
            let mut key = TcU32Key::default();
            key.mask = u32::from_be_bytes(*mask);
            key.val = u32::from_be_bytes(*value);
            key.off = offset;
            if key.mask != 0 {
                selector.keys.push(key);
                selector.nkeys += 1;
            }
        }
        selector
    }
}

impl Rule {
    /// Without actions, its frames pass.
    pub(crate) fn new(frames: Frames<'_>, actions: &[Action]) -> Self {
        let mut options = vec![TcOption::U32(TcFilterU32Option::Selector(frames.selector()))];
        if !actions.is_empty() {
            let actions = actions.iter().zip(1..).map(|(action, at)| action.describe(at));
            options.push(TcOption::U32(TcFilterU32Option::Action(actions.collect())));
        }
        Self(attributes(TcFilterU32::KIND, options))
    }

    /// One for [`Hook::Classes`].
    pub(crate) fn choosing(frames: Frames<'_>, classes: Classes, class: u16) -> Self {
        let selector = TcFilterU32Option::Selector(frames.selector());
        let class = TcFilterU32Option::ClassId(classes.handle_of(class).into());
        Self(attributes(TcFilterU32::KIND, [selector, class].map(TcOption::U32).into()))
    }

    /// Sets it on an interface, in one step even if it replaces another of that number.
    ///
    /// An interface's first rule must be on its ingress.
    pub(crate) fn attach(&self, index: u32, hook: Hook, number: u16) -> Request {
        // Egress rules are never looked up again, and the kernel numbers their table itself.
        let table = match hook {
            Hook::Ingress | Hook::Classes(_) => FIRST_TABLE,
            Hook::Egress => 0,
        };
        let body = body(index, hook, table | u32::from(number), &self.0);
        Request { kind: RTM_NEWTFILTER, flags: CREATE_OR_REPLACE, body }
    }
}

/// It cannot be one of [`Hook::Egress`].
pub(crate) fn remove_rule(index: u32, hook: Hook, number: u16) -> Request {
    let kind = encode(&TcAttribute::Kind(TcFilterU32::KIND.into()));
    let body = body(index, hook, FIRST_TABLE | u32::from(number), &kind);
    Request { kind: RTM_DELTFILTER, flags: 0, body }
}

/// Sets, in one step, the classic BPF program whose result is the verdict on arriving frames.
pub(crate) fn ingress_program(index: u32, program: &[libc::sock_filter]) -> Request {
    // `netlink-packet-route` has names only for the options of extended BPF.
    const OPS_LEN: u16 = 4;
    const OPS: u16 = 5;
    let mut instructions = Vec::new();
    for instruction in program {
        instructions.extend(instruction.code.to_ne_bytes());
        instructions.extend([instruction.jt, instruction.jf]);
        instructions.extend(instruction.k.to_ne_bytes());
    }
    let length = (program.len() as u16).to_ne_bytes();
    let options = [
        TcFilterBpfOption::Other(DefaultNla::new(OPS_LEN, length.into())),
        TcFilterBpfOption::Other(DefaultNla::new(OPS, instructions)),
        TcFilterBpfOption::Flags(TcBpfFlags::DirectAction),
    ];
    let attributes = attributes(TcFilterBpf::KIND, options.map(TcOption::Bpf).into());
    let body = body(index, Hook::Ingress, 1, &attributes);
    Request { kind: RTM_NEWTFILTER, flags: CREATE_OR_REPLACE, body }
}
