//! The command's ways to the proxy: its own port, and the open ports of the real loopback.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::AsFd;
use std::process::Command;

use hf_base::Result;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

use super::kernel::{Duties, KernelFeatures};
use crate::engine::cannot;
use crate::environment;
use crate::flags::Network;
use crate::layout::Layout;
use crate::link::{SupervisorLink, SupervisorMessage};
use crate::proxy::{Service, password_for_shared_port};

/// An address that the command may connect to, and what the proxy does for it there.
pub type OpenPort = (SocketAddr, Service);

/// Gives the open ports, and points `command` at the proxy. It runs in init.
///
/// With a network of its own, each port has a listener there. On this machine's, any process could
/// use a listener, so the seccomp supervisor hands over each connection instead.
pub fn set_up(
    layout: &Layout,
    kernel: &KernelFeatures,
    duties: Duties,
    link: &SupervisorLink,
    command: &mut Command,
) -> Result<Vec<OpenPort>> {
    if layout.network == Network::Host {
        return Ok(Vec::new());
    }
    let listen = |address: SocketAddr, service: &Service| {
        let listener = TcpListener::bind(address)?;
        link.send_with(&SupervisorMessage::Listener(service.clone()), Some(listener.as_fd()));
        listener.local_addr()
    };
    let failed = cannot::<io::Error>;
    if kernel.has_namespaces() {
        hf_os::confine::raise_loopback().map_err(failed("set up the loopback"))?;
    }
    let mut open = Vec::new();
    for addresses in layout.hosts.loopback_ports() {
        let service = Service::Forward(addresses.clone());
        for &address in &addresses {
            match kernel.has_namespaces().then(|| listen(address, &service)) {
                Some(Err(_)) if address.is_ipv6() && addresses.len() > 1 => {}
                Some(Err(error)) => return Err(failed("set up the loopback")(error)),
                _ => open.push((address, service.clone())),
            }
        }
    }
    let is_shared = !kernel.has_namespaces() && !duties.tcp;
    let password = if is_shared { password_for_shared_port(layout)? } else { None };
    let (any, service) =
        ((Ipv4Addr::LOCALHOST, 0).into(), Service::Http { password: password.clone() });
    let proxy = if duties.tcp { reserve(any) } else { listen(any, &service) };
    let proxy = proxy.map_err(failed("start the proxy"))?;
    environment::use_proxy(command, proxy.port(), password.as_deref());
    open.push((proxy, service));
    Ok(open)
}

/// Takes a port for as long as this process lasts, and does not listen on it.
fn reserve(address: SocketAddr) -> io::Result<SocketAddr> {
    let socket =
        net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    net::bind(&socket, &address)?;
    Box::leak(Box::new(TcpListener::from(socket))).local_addr()
}
