//! The proxy's loop: it takes sockets from its caller, and serves each client as a task.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, net, thread};

use serde::{Deserialize, Serialize};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc};

use crate::dial::Dialler;
use crate::hosts::HostTable;
use crate::refusal::{Reason, Refusal};
use crate::secrets::Secrets;
use crate::upstream::Upstreams;

/// More clients than this wait in their listener's queue.
pub const MAX_CONNECTIONS: usize = 1024;
/// So that a command cannot fill stderr, or our memory, with names.
const MAX_TOLD: usize = 200;
/// How long to stop accepting when there is no descriptor left.
const PAUSE: Duration = Duration::from_millis(20);

/// What is done with a client.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub enum Service {
    /// It speaks HTTP to the proxy.
    Http {
        /// What it must log in with, under any name. For a port that others can reach too.
        password: Option<String>,
    },
    /// It is joined to the first of these ports of the real loopback that answers.
    Forward(Vec<SocketAddr>),
}

/// Where clients come from.
pub enum Socket {
    /// Any number of them.
    Listener(net::TcpListener),
    /// One, which is connected already.
    Client(net::TcpStream),
}

/// What all the clients share.
pub(crate) struct Context {
    pub dialler: Dialler,
    pub secrets: Secrets,
    /// Held for as long as a refresh is under way.
    pub refreshing: tokio::sync::Mutex<()>,
    room: Arc<Semaphore>,
    told: Mutex<HashSet<(String, Discriminant<Reason>)>>,
    report: Box<dyn Fn(&Refusal) + Send + Sync>,
}

impl Context {
    /// Reports a refusal, unless its like has been reported.
    pub fn tell(&self, refusal: &Refusal) {
        let Ok(mut told) = self.told.lock() else { return };
        if told.len() < MAX_TOLD
            && told.insert((refusal.host.clone(), discriminant(&refusal.reason)))
        {
            (self.report)(refusal);
        }
    }
}

/// Serves what `sockets` gives, until that ends and no refresh is under way. `sockets` may block.
/// `report` is called before the client is answered.
pub fn serve(
    hosts: HostTable,
    secrets: Secrets,
    mut sockets: impl Iterator<Item = (Socket, Service)> + Send + 'static,
    report: impl Fn(&Refusal) + Send + Sync + 'static,
) -> io::Result<()> {
    let upstreams = Upstreams::from_variables(|name| std::env::var(name).ok());
    let context = Arc::new(Context {
        dialler: Dialler { hosts, upstreams, tls: Default::default() },
        secrets,
        refreshing: Default::default(),
        room: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
        told: Mutex::default(),
        report: Box::new(report),
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (sender, mut receiver) = mpsc::channel(1);
    thread::Builder::new()
        .spawn(move || sockets.try_for_each(|it| sender.blocking_send(it)).is_ok())?;
    runtime.block_on(async {
        while let Some((socket, service)) = receiver.recv().await {
            tokio::spawn(admit(socket, service, Arc::clone(&context)));
        }
        context.room.close();
        // It is never given back, so that no other refresh begins.
        std::mem::forget(context.refreshing.lock().await);
    });
    // A look-up that hangs must not keep the process.
    runtime.shutdown_background();
    Ok(())
}

async fn admit(socket: Socket, service: Service, context: Arc<Context>) -> io::Result<()> {
    let permit =
        || async { Arc::clone(&context.room).acquire_owned().await.map_err(io::Error::other) };
    let start = |client, permit| {
        tokio::spawn(crate::client::serve(client, service.clone(), Arc::clone(&context), permit))
    };
    match socket {
        Socket::Client(client) => {
            client.set_nonblocking(true)?;
            start(TcpStream::from_std(client)?, permit().await?);
            Ok(())
        }
        Socket::Listener(listener) => {
            listener.set_nonblocking(true)?;
            let listener = TcpListener::from_std(listener)?;
            loop {
                let permit = permit().await?;
                match listener.accept().await {
                    Ok((client, _)) => drop(start(client, permit)),
                    Err(_) => tokio::time::sleep(PAUSE).await,
                }
            }
        }
    }
}
