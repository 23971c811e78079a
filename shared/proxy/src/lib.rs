//! The HTTP proxy that is a sandbox's one way to the network.
//!
//! It connects to the hosts that a [`HostTable`] opens, through the caller's own proxy if there is
//! one. The sandbox holds only a *stand-in* for each of the run's [`Secrets`], and the proxy puts the
//! real one in its place on that secret's [`Route`]s. Only those hosts are decrypted.
//!
//! It knows no vendor and no OAuth flow: a [`Refresh`] is the agent's own request, passed through.
//! [`serve`] starts threads, so it belongs in a process of its own.

mod client;
mod dial;
mod forward;
mod hosts;
mod refusal;
mod secrets;
mod server;
mod tls;
mod upstream;

pub use hosts::{HostTable, host_of_url};
pub use refusal::Refusal;
pub use secrets::{Lock, LoginFile, Refresh, Route, Secrets, Update, write_for_java};
pub use server::{MAX_CONNECTIONS, Service, Socket, serve};
