//! The routes, and the listener that serves them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use prometheus::{TEXT_FORMAT, TextEncoder};
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::console::{self, Desk};
use super::page::POLICY;
use super::service::Service;
use crate::bounded_accept;

const CONNECTIONS: usize = 64;
const TIME_TO_ASK: Duration = Duration::from_secs(10);
/// The life of a connection, which carries one request. An action goes on after that.
const TIME_TO_FINISH: Duration = Duration::from_secs(300);
const FORM_BYTES: usize = 16 << 10;
const CONSOLE_THREADS: usize = 4;
/// The requests that may wait for those threads, which leaves room for the open routes.
const CONSOLE_REQUESTS: usize = CONNECTIONS / 2;

/// The console's threads give way to all others, and so do those that they start.
struct Console {
    threads: Runtime,
    room: Arc<Semaphore>,
    desk: Desk,
    service: Arc<dyn Service>,
}

/// The future serves until it is dropped.
pub fn serve(
    listener: TcpListener,
    service: Arc<dyn Service>,
) -> io::Result<impl Future<Output = ()>> {
    let threads = runtime::Builder::new_current_thread()
        .max_blocking_threads(CONSOLE_THREADS)
        .thread_name("console")
        .on_thread_start(|| _ = rustix::process::nice(19))
        .build()?;
    let (room, desk) = (Arc::new(Semaphore::new(CONSOLE_REQUESTS)), Desk::default());
    // It lasts as long as the process, so that no stop waits for a page.
    let console: &Console =
        Box::leak(Box::new(Console { threads, room, desk, service: service.clone() }));
    let routes =
        TowerToHyperService::new(routes(service).fallback(move |request| console.answer(request)));
    let exchange = move |stream, unfinished| {
        let served = http1::Builder::new()
            .keep_alive(false)
            .timer(TokioTimer::new())
            .header_read_timeout(TIME_TO_ASK)
            .serve_connection(TokioIo::new(stream), routes.clone());
        async move { (timeout(TIME_TO_FINISH, served).await, unfinished) }
    };
    Ok(async move {
        let accept = || async { Ok((listener.accept().await?.0, 0)) };
        bounded_accept::serve(CONNECTIONS, accept, exchange).await;
    })
}

impl Console {
    async fn answer(&'static self, request: Request) -> Result<Response, StatusCode> {
        let (parts, body) = request.into_parts();
        let body = timeout(TIME_TO_ASK, to_bytes(body, FORM_BYTES))
            .await
            .or(Err(StatusCode::REQUEST_TIMEOUT))?;
        let body = body.or(Err(StatusCode::PAYLOAD_TOO_LARGE))?;
        let place = self.room.clone().try_acquire_owned().or(Err(StatusCode::TOO_MANY_REQUESTS))?;
        let work = move || (console::answer(&self.desk, &*self.service, &parts, &body), place).0;
        self.threads.spawn_blocking(work).await.or(Err(StatusCode::INTERNAL_SERVER_ERROR))
    }
}

fn routes(service: Arc<dyn Service>) -> Router {
    Router::new()
        .route("/", get(page))
        .route("/status", get(page))
        .route("/status.json", get(status))
        .route("/metrics", get(metrics))
        .route("/healthz", get(health))
        .with_state(service)
}

async fn page(State(service): State<Arc<dyn Service>>) -> impl IntoResponse {
    (
        [(CONTENT_SECURITY_POLICY, POLICY), (CACHE_CONTROL, "no-store")],
        Html(service.status().html()),
    )
}

async fn status(State(service): State<Arc<dyn Service>>) -> impl IntoResponse {
    Json(service.status())
}

async fn metrics(State(service): State<Arc<dyn Service>>) -> Result<impl IntoResponse, StatusCode> {
    let text = TextEncoder::new().encode_to_string(&service.metrics());
    Ok(([(CONTENT_TYPE, TEXT_FORMAT)], text.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?))
}

/// Healthy means that mail is scored. A broken store does not stop that, and has its own metric.
async fn health(State(service): State<Arc<dyn Service>>) -> (StatusCode, &'static str) {
    if !service.is_scoring() {
        (StatusCode::SERVICE_UNAVAILABLE, "scans are stuck; mail passes unscored\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}
