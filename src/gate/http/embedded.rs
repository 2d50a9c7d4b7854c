//! The gate's routes inside another service's process, with no socket and no token.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::runtime::{self, Runtime};

use super::lobby::Lobby;
use super::{Access, Shared, routes};
use crate::gate::Writer;
use crate::gate::providers::Secrets;

pub(crate) struct Embedded {
    routes: TowerToHyperService<Router>,
    runtime: Runtime,
}

impl Embedded {
    pub(crate) fn start(writer: Writer) -> io::Result<Self> {
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build()?;
        // Every answer is durable, so nothing waits for the writer to end.
        let (shared, _) = Shared::start(writer, Access::Open, Secrets::none())?;
        Ok(Self { routes: TowerToHyperService::new(routes(Arc::new(shared))), runtime })
    }

    /// A POST if there is a body, else a GET. It gives the answer's status and body.
    pub(crate) fn send(&self, path: &str, body: Option<&str>) -> Result<(u16, String), String> {
        let request = if body.is_some() { Request::post(path) } else { Request::get(path) };
        let request = request.extension(Lobby::default().enter(0).0);
        let request = request.body(Body::from(body.unwrap_or_default().to_owned())).map_err(|it| it.to_string())?;
        self.runtime.block_on(async {
            let Ok(response) = self.routes.call(request).await;
            let status = response.status().as_u16();
            let body = to_bytes(response.into_body(), usize::MAX).await.map_err(|cause| cause.to_string())?;
            Ok((status, String::from_utf8_lossy(&body).into_owned()))
        })
    }
}
