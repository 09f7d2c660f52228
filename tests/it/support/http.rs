//! An HTTP client for which an error status is an answer like any other.

use ureq::Agent;

use super::DEADLINE;

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub content_type: String,
    pub body: String,
    headers: ureq::http::HeaderMap,
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {}", self.body))
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    fn read(mut response: ureq::http::Response<ureq::Body>) -> Self {
        let content_type = response.headers().get("content-type");
        Self {
            status: response.status().as_u16(),
            content_type: content_type.map_or("", |value| value.to_str().unwrap()).to_owned(),
            headers: response.headers().clone(),
            body: response.body_mut().read_to_string().unwrap(),
        }
    }
}

fn agent() -> Agent {
    let config = Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
    config.timeout_global(Some(DEADLINE)).build().new_agent()
}

pub fn try_http_get(url: &str) -> Option<Response> {
    agent().get(url).call().ok().map(Response::read)
}

#[track_caller]
pub fn http_get(url: &str) -> Response {
    Response::read(agent().get(url).call().unwrap())
}

#[track_caller]
pub fn http_post(url: &str) -> Response {
    Response::read(agent().post(url).send_empty().unwrap())
}

#[track_caller]
pub fn http_request(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Response {
    let request = ureq::http::Request::builder().method(method).uri(url);
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    Response::read(agent().run(request.body(body).unwrap()).unwrap())
}
