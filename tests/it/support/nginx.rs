//! A private nginx that ends TLS for `mail.example.org`, with the lines that the manual gives.

use std::net::SocketAddr;
use std::process::Command;

use super::{Process, Run, Scratch, free_port, project_text};

pub struct Nginx {
    pub port: u16,
    _process: Process,
    _scratch: Scratch,
}

impl Nginx {
    pub fn start(upstream: SocketAddr) -> Self {
        let (port, scratch) = (free_port(), Scratch::new());
        let mut openssl = Command::new("openssl");
        openssl.args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mail.example.org".split(' '));
        openssl
            .args(["-keyout", "key.pem", "-out", "cert.pem"])
            .current_dir(scratch.path())
            .succeeds();
        let manual = project_text("docs/console.md");
        let location = manual.split("```nginx").nth(1).unwrap().split("```").next().unwrap();
        let location = location.replace("127.0.0.1:9897", &upstream.to_string());
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|own| format!("{own}_temp_path .;"));
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{ access_log off; {} server {{
                 listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; {location}
             }} }}",
            folders.concat()
        );
        scratch.write("nginx.conf", settings);
        let folder = format!("{}/", scratch.path().display());
        let mut process =
            Process::server("nginx", "nginx", ["-e", "stderr", "-p", &folder, "-c", "nginx.conf"]);
        process.wait_for_port(port);
        Self { port, _process: process, _scratch: scratch }
    }
}
