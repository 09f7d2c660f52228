//! The HTTP listener: metrics, health and the status page. It is read-only and serves no mail content.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use axum::{Json, Router};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use prometheus::{TEXT_FORMAT, TextEncoder};
use tokio::net::TcpListener;
use tokio::time::timeout;

use super::filter::Filter;
use crate::clients;

const PAGE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const CONNECTIONS: usize = 64;
/// The life of a connection, which carries one request.
const TIME_TO_FINISH: Duration = Duration::from_secs(10);

pub async fn serve(listener: TcpListener, filter: Arc<Filter>) {
    let service = TowerToHyperService::new(routes(filter));
    let exchange = |stream| {
        let mut http = http1::Builder::new();
        timeout(
            TIME_TO_FINISH,
            http.keep_alive(false).serve_connection(TokioIo::new(stream), service.clone()),
        )
    };
    clients::serve(CONNECTIONS, || listener.accept(), exchange).await;
}

fn routes(filter: Arc<Filter>) -> Router {
    Router::new()
        .route("/", get(page))
        .route("/status", get(page))
        .route("/status.json", get(status))
        .route("/metrics", get(metrics))
        .route("/healthz", get(health))
        .with_state(filter)
}

async fn page(State(filter): State<Arc<Filter>>) -> impl IntoResponse {
    (
        [(CONTENT_SECURITY_POLICY, PAGE_POLICY), (CACHE_CONTROL, "no-store")],
        Html(filter.monitor.status().html()),
    )
}

async fn status(State(filter): State<Arc<Filter>>) -> impl IntoResponse {
    Json(filter.monitor.status())
}

async fn metrics(State(filter): State<Arc<Filter>>) -> Result<impl IntoResponse, StatusCode> {
    let metrics = &filter.metrics;
    metrics.buffered_bytes.set(filter.budget.used() as i64);
    metrics.protection_active.set(filter.is_protecting().into());
    let text = TextEncoder::new().encode_to_string(&metrics.registry.gather());
    Ok(([(CONTENT_TYPE, TEXT_FORMAT)], text.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?))
}

/// Healthy means that mail is scored. A broken store does not stop that, and has its own metric.
async fn health(State(filter): State<Arc<Filter>>) -> (StatusCode, &'static str) {
    if filter.scanner.is_overloaded() {
        (StatusCode::SERVICE_UNAVAILABLE, "scans are stuck; mail passes unscored\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}
