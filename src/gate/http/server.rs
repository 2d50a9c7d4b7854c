//! Accepts connections within their limits, and stops without dropping a request that is under way.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, Request, header};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::{self, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};

use super::lobby::{Lobby, Visitor};
use super::{Access, Logs, Shared, Source, observations, parameters, routes, studio, with_fallbacks};
use crate::gate::demo::DemoPerson;
use crate::gate::providers::Secrets;
use crate::gate::{Writer, limits};
use crate::render::terminal::warn;

/// A gate that has its address, and does not yet answer.
pub(crate) struct Server {
    listener: TcpListener,
    access: Access,
    runtime: Runtime,
    demo: Vec<DemoPerson>,
}

#[derive(Clone)]
struct Site {
    /// What a request must be like. A demo gives its tokens away, so it is as open as a server with none.
    access: Access,
    routes: TowerToHyperService<Router>,
    /// None if it only shows logs.
    gate: Option<Arc<Shared>>,
    stopping: watch::Receiver<()>,
}

impl Server {
    pub(crate) fn bind(address: SocketAddr, access: Access) -> io::Result<Self> {
        // One core is left to the writer.
        let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).clamp(1, 4));
        let runtime = runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
        Ok(Self { listener: runtime.block_on(async { listen(address) })?, access, runtime, demo: Vec::new() })
    }

    pub(crate) fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    pub(crate) fn with_demo(self, demo: Vec<DemoPerson>) -> Self {
        Self { demo, ..self }
    }

    /// Serves until SIGINT or SIGTERM. `ready` gets the address once requests are answered.
    pub(crate) fn run(mut self, writer: Writer, secrets: Secrets, ready: impl FnOnce(SocketAddr)) -> io::Result<()> {
        let (shared, writer_ended) = Shared::start(writer, self.access, secrets)?;
        let shared = Arc::new(Shared { demo: std::mem::take(&mut self.demo), ..shared });
        let access = if shared.demo.is_empty() { self.access } else { Access::Open };
        let served = Self { access, ..self }.serve(routes(Arc::clone(&shared)), Some(shared), ready);
        // The writer closes the store tidily. Every answer is durable already, so a store that hangs is not waited for.
        let _ = writer_ended.recv_timeout(limits::STORE_WAIT);
        served
    }

    /// As [`Server::run`], with only Studio, over logs.
    pub(crate) fn show(self, logs: Arc<Logs>, ready: impl FnOnce(SocketAddr)) -> io::Result<()> {
        self.serve(with_fallbacks(studio::routes(Source::Logs(logs))), None, ready)
    }

    fn serve(self, routes: Router, gate: Option<Arc<Shared>>, ready: impl FnOnce(SocketAddr)) -> io::Result<()> {
        let Self { listener, access, runtime, .. } = self;
        let served = runtime.block_on(async {
            let stop = stop_signal()?;
            ready(listener.local_addr()?);
            let (tell_to_stop, stopping) = watch::channel(());
            let site = Site { routes: TowerToHyperService::new(routes), gate, access, stopping };
            tokio::select! {
                () = accept(listener, site) => {}
                () = stop => {}
            }
            tell_to_stop.send_replace(());
            let _ = timeout(limits::ANSWER_WAIT, tell_to_stop.closed()).await;
            Ok(())
        });
        runtime.shutdown_timeout(limits::STORE_WAIT);
        served
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(limits::CONNECTIONS as u32)
}

/// At the limit, a new connection takes the place of an anonymous one. With none, it waits.
async fn accept(listener: TcpListener, site: Site) {
    let (places, lobby) = (Arc::new(Semaphore::new(limits::CONNECTIONS)), Lobby::default());
    for number in 0.. {
        match listener.accept().await {
            Ok((stream, _)) => {
                let place = make_room(&places, &lobby).await;
                let (site, (visitor, evicted)) = (site.clone(), lobby.enter(number));
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        Ok(()) = evicted => {}
                        _ = timeout(2 * limits::CONNECTION_AGE, site.converse(stream, &visitor)) => {}
                    }
                    visitor.leave_lobby();
                    drop(place);
                });
            }
            Err(cause) => {
                warn(format_args!("cannot accept a connection: {cause}"));
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn make_room(places: &Arc<Semaphore>, lobby: &Lobby) -> OwnedSemaphorePermit {
    loop {
        if places.available_permits() == 0 {
            lobby.evict_oldest();
        }
        if let Ok(Ok(place)) = timeout(limits::ANONYMOUS_GRACE / 10, Arc::clone(places).acquire_owned()).await {
            return place;
        }
    }
}

impl Site {
    async fn converse(self, stream: TcpStream, visitor: &Visitor) {
        let _ = stream.set_nodelay(true);
        let mut stopping = self.stopping.clone();
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(limits::HEADER_WAIT).max_header_size(limits::HEADER_BYTES);
        // Answers are small, and one buffer is quicker to send than several.
        http.writev(false);
        let answer = service_fn(|request| self.answer(request, visitor));
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), answer));
        tokio::select! {
            _ = &mut connection => return,
            _ = stopping.changed() => {}
            () = sleep(limits::CONNECTION_AGE) => {}
        }
        connection.as_mut().graceful_shutdown();
        // A client that goes away is no fault of the gate's.
        let _ = connection.await;
    }

    async fn answer(&self, mut request: Request<Incoming>, visitor: &Visitor) -> Result<Response, Infallible> {
        let admitted = self.access.admits(request.uri(), request.headers());
        let mut response = match admitted.and_then(|()| parameters::check(request.method(), request.uri())) {
            Ok(()) => match self.gate.as_ref().filter(|_| observations::is_to_record(&request)) {
                Some(gate) => observations::record_unrouted(gate, visitor, request).await.into_response(),
                None => {
                    request.extensions_mut().insert(visitor.clone());
                    self.routes.call(request).await?
                }
            },
            Err(refusal) => {
                // Many clients hear no answer until they have sent their body.
                let _ = super::body::text(axum::body::Body::new(request.into_body())).await;
                refusal.into_response()
            }
        };
        if let Some(gate) = self.gate.as_ref().filter(|_| !response.status().is_success()) {
            gate.queue.metrics.count_refusal(response.status().as_u16());
        }
        let headers = response.headers_mut();
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        Ok(response)
    }
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
