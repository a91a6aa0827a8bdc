//! Drops, on arrival, the frames of nodes that a card ought not to hear.

use emud_world::InterfaceId;
use netlink_packet_route::tc::TcActionType;

use crate::modules::{KernelModule, probe_each};

use crate::netlink::{Netlink, Request, filters, tc};
use crate::{HostError, bpf};

const SOURCE: i32 = 6;

/// Replaces an interface's filter in one step. Frames that are from no node always pass.
pub(super) fn drop_from(index: u32, senders: &[InterfaceId]) -> Request {
    let verdict = |verdict| bpf::finish(i32::from(verdict) as u32);
    let pass = verdict(TcActionType::Ok);
    let [prefix @ .., _, _] = InterfaceId(0).mac();
    let mut program = vec![
        bpf::load_word(SOURCE),
        bpf::compare(u32::from_be_bytes(prefix), 1, 0),
        pass,
        bpf::load_half_word(SOURCE + 4),
    ];
    for sender in senders {
        let [.., high, low] = sender.mac();
        program.push(bpf::compare(u16::from_be_bytes([high, low]).into(), 0, 1));
        program.push(verdict(TcActionType::Stolen));
    }
    program.push(pass);
    filters::ingress_program(index, &program)
}

/// Tries such a filter on an interface that is then thrown away.
pub(crate) fn probe(netlink: &Netlink, index: u32) -> Vec<(KernelModule, Option<HostError>)> {
    probe_each(netlink, [(KernelModule::Gates, vec![tc::hooks(index), drop_from(index, &[])])])
}
