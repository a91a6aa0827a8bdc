//! Changes to links, addresses, routes and neighbours, through `rtnetlink`.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd};
use std::pin::pin;
use std::sync::OnceLock;

use futures_util::future::{Either, LocalBoxFuture, select};
use netlink_packet_core::DefaultNla;
use netlink_packet_route::link::{InfoData, InfoVeth, LinkAttribute};
use netlink_packet_route::route::{RouteProtocol, RouteScope};
use netlink_sys::TokioSocket;
use rtnetlink::{Handle, LinkMessageBuilder, LinkUnspec, LinkVeth, RouteMessageBuilder};
use tokio::runtime::{Builder, Runtime};

use super::Netlink;

type LinkSettings = LinkMessageBuilder<LinkUnspec>;
type Pending = LocalBoxFuture<'static, Result<(), rtnetlink::Error>>;

/// One end of a veth.
pub(crate) struct VethEnd<'a> {
    pub(crate) name: &'a str,
    pub(crate) index: u32,
}

impl VethEnd<'_> {
    fn describe<T>(&self, link: LinkMessageBuilder<T>) -> LinkMessageBuilder<T> {
        // Left alone, a veth gets a queue for every processor, each with its files in /sys.
        link.index(self.index)
            .append_extra_attribute(LinkAttribute::NumTxQueues(1))
            .append_extra_attribute(LinkAttribute::NumRxQueues(1))
    }
}

/// It starts no thread, since the hub forks, and enters namespaces that only its one thread may.
fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let runtime = Builder::new_current_thread().enable_io().build()?;
    Ok(RUNTIME.get_or_init(|| runtime))
}

impl Netlink {
    /// Makes a veth whose `near` end is here, and whose `far` end is in another namespace.
    pub(crate) fn add_veth(
        &self,
        near: VethEnd<'_>,
        far: VethEnd<'_>,
        far_mac: [u8; 6],
        namespace: BorrowedFd<'_>,
    ) -> io::Result<()> {
        let peer = far
            .describe(LinkUnspec::new_with_name(far.name))
            .address(far_mac.into())
            .setns_by_fd(namespace.as_raw_fd())
            .build();
        let veth = near
            .describe(LinkVeth::new(near.name, far.name))
            .set_info_data(InfoData::Veth(InfoVeth::Peer(peer)))
            .mtu(crate::MAX_MTU)
            .build();
        self.configure(&|handle| Box::pin(handle.link().add(veth.clone()).execute()))
    }

    pub(crate) fn remove_link(&self, index: u32) -> io::Result<()> {
        self.configure(&|handle| Box::pin(handle.link().del(index).execute()))
    }

    pub(crate) fn set_link(
        &self,
        index: u32,
        change: impl FnOnce(LinkSettings) -> LinkSettings,
    ) -> io::Result<()> {
        let link = change(LinkUnspec::new_with_index(index)).build();
        self.configure(&|handle| Box::pin(handle.link().set(link.clone()).execute()))
    }

    pub(crate) fn set_up(&self, index: u32) -> io::Result<()> {
        self.set_link(index, LinkSettings::up)
    }

    /// An empty alias is none, so long as it comes without the zero that `rtnetlink` would add.
    pub(crate) fn set_alias(&self, index: u32, alias: &str) -> io::Result<()> {
        let alias = LinkAttribute::Other(DefaultNla::new(libc::IFLA_IFALIAS, alias.into()));
        self.set_link(index, |link| link.append_extra_attribute(alias))
    }

    /// Moves an interface to another namespace, under a name that is free there.
    pub(crate) fn move_link(&self, index: u32, namespace: BorrowedFd<'_>) -> io::Result<()> {
        self.set_link(index, |link| link.setns_by_fd(namespace.as_raw_fd()).name("emud%d"))
    }

    pub(crate) fn add_address(
        &self,
        index: u32,
        address: IpAddr,
        prefix_length: u8,
    ) -> io::Result<()> {
        self.configure(&|handle| {
            Box::pin(handle.address().add(index, address, prefix_length).execute())
        })
    }

    /// Says that a range of addresses is reached directly through an interface.
    pub(crate) fn add_route(
        &self,
        index: u32,
        destination: Ipv4Addr,
        prefix_length: u8,
    ) -> io::Result<()> {
        let route = RouteMessageBuilder::<Ipv4Addr>::new()
            .destination_prefix(destination, prefix_length)
            .output_interface(index)
            .protocol(RouteProtocol::Boot)
            .scope(RouteScope::Link)
            .build();
        self.configure(&|handle| Box::pin(handle.route().add(route.clone()).execute()))
    }

    /// Adds a permanent entry. Those do not count towards the host's limit of 1,024 neighbours.
    pub(crate) fn add_neighbour(
        &self,
        index: u32,
        address: IpAddr,
        mac: [u8; 6],
    ) -> io::Result<()> {
        self.configure(&|handle| {
            let entry = handle.neighbours().add(index, address).link_layer_address(&mac);
            Box::pin(entry.replace().execute())
        })
    }

    pub(crate) fn remove_neighbour(&self, index: u32, address: IpAddr) -> io::Result<()> {
        self.configure(&|handle| {
            // `rtnetlink` builds an entry's description only as part of a request to add it.
            let entry = handle.neighbours().add(index, address).message_mut().clone();
            Box::pin(handle.neighbours().del(entry).execute())
        })
    }

    /// Makes one request, and waits for the kernel's answer.
    ///
    /// The connection lasts only for the request. One for each node would hold 72 KiB of buffers,
    /// and would take the replies to the other requests on this socket.
    fn configure(&self, request: &dyn Fn(Handle) -> Pending) -> io::Result<()> {
        let socket = self.as_fd().try_clone_to_owned()?;
        runtime()?.block_on(async {
            // SAFETY: the descriptor is an open netlink socket, and its ownership passes on.
            let socket = unsafe { TokioSocket::from_raw_fd(socket.into_raw_fd()) };
            let (connection, handle, _notifications) = rtnetlink::from_socket(socket);
            match select(pin!(connection), request(handle)).await {
                Either::Left(_) => Err(io::Error::other("the netlink socket has failed")),
                Either::Right((Ok(()), _)) => Ok(()),
                Either::Right((Err(rtnetlink::Error::NetlinkError(error)), _)) => {
                    Err(error.to_io())
                }
                Either::Right((Err(error), _)) => Err(io::Error::other(error)),
            }
        })
    }
}
