//! The gate's routes inside another service's process, with no socket and no token.

use std::io;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::runtime::{self, Runtime};

use super::lobby::Lobby;
use super::{Access, Shared, routes};
use crate::gate::providers::Secrets;
use crate::gate::{Writer, limits};

pub(crate) struct Embedded {
    /// The routes, and the news of the end of their writer.
    running: Mutex<Option<(TowerToHyperService<Router>, Receiver<()>)>>,
    runtime: Runtime,
}

impl Embedded {
    pub(crate) fn start(writer: Writer) -> io::Result<Self> {
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build()?;
        let (shared, writer_ended) = Shared::start(writer, Access::Open, Secrets::none())?;
        let routes = TowerToHyperService::new(routes(Arc::new(shared)));
        Ok(Self { running: Mutex::new(Some((routes, writer_ended))), runtime })
    }

    /// Lets the writer close the store tidily, so that its one file holds everything.
    pub(crate) fn stop(&self) {
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some((routes, writer_ended)) = running {
            drop(routes);
            let _ = writer_ended.recv_timeout(limits::STORE_WAIT);
        }
    }

    /// A POST if there is a body, else a GET. It gives the answer's status and body.
    pub(crate) fn send(&self, path: &str, body: Option<&str>) -> Result<(u16, String), String> {
        let request = if body.is_some() { Request::post(path) } else { Request::get(path) };
        let request = request.extension(Lobby::default().enter(0).0);
        let request = request.body(Body::from(body.unwrap_or_default().to_owned())).map_err(|it| it.to_string())?;
        let routes = self.running.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map(|(it, _)| it.clone());
        let routes = routes.ok_or("the gate has stopped")?;
        self.runtime.block_on(async {
            let Ok(response) = routes.call(request).await;
            let status = response.status().as_u16();
            let body = to_bytes(response.into_body(), usize::MAX).await.map_err(|cause| cause.to_string())?;
            Ok((status, String::from_utf8_lossy(&body).into_owned()))
        })
    }
}
