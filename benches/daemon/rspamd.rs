//! Rspamd as a self-scanning milter with one worker, its shipped rules, and nothing that needs the
//! network or Redis.

use std::fs;

use super::Filter;
use super::support::{Process, Scratch, Socket, free_port};

const OFFLINE: &str = r#"
cp -r /etc/rspamd conf
sed -i -E '/^\s*"(glob;)?https:/d; s|fallback\+file://||' conf/modules.d/*.conf
sed -i '/^worker "normal"/,$d' conf/rspamd.conf
cat worker.conf >> conf/rspamd.conf
: > conf/statistic.conf
mkdir -p conf/override.d
cd conf/override.d
for module in antivirus arc asn aws_s3 bimi clickhouse dcc dkim dkim_signing dmarc elastic emails \
    external_services fuzzy_check greylist hfilter history_redis metadata_exporter metric_exporter \
    multimap mx_check neural once_received p0f ratelimit rbl replies reputation rspamd_update spf \
    surbl url_redirector whitelist
do echo 'enabled = false;' > $module.conf; done
echo 'openphish_enabled = false; phishtank_enabled = false;' > phishing.conf
echo 'filters = "chartable,regexp"; disable_monitoring = true;
    dns { nameserver = ["127.0.0.1:53"]; timeout = 0.01s; retransmits = 1; sockets = 1; }' > options.inc
cd ../..
exec rspamd -f -u _rspamd -g _rspamd -c $PWD/conf/rspamd.conf --var=CONFDIR=$PWD/conf \
    --var=LOCAL_CONFDIR=$PWD/conf --var=DBDIR=$PWD/db --var=RUNDIR=$PWD/db --var=LOGDIR=$PWD/db
"#;

/// Returns once Hyperscan has compiled the rules, which is some seconds after the port opens.
pub fn start(folder: &Scratch) -> (Process, Filter) {
    let (port, data) = (free_port(), folder.folder_for("db", "_rspamd"));
    let socket = data.join("milter.sock");
    let worker = format!(
        r#"worker "rspamd_proxy" {{
            bind_socket = ["127.0.0.1:{port}", "{} mode=0666"];
            milter = yes; count = 1; timeout = 120s;
            upstream "local" {{ default = yes; self_scan = yes; }}
        }}
        "#,
        socket.display()
    );
    folder.write("worker.conf", worker);
    let script = format!("cd {}\n{OFFLINE}", folder.path().display());
    let mut process = Process::server("Rspamd", "sh", ["-ec", &script]);
    process.wait_until_ready(|| {
        fs::read_to_string(data.join("rspamd.log"))
            .is_ok_and(|log| log.contains("regexps has been loaded"))
    });
    let (tcp, unix) = (Socket::Tcp(([127, 0, 0, 1], port).into()), Socket::Unix(socket));
    let filter = Filter { name: "Rspamd", pid: process.pid(), tcp, unix };
    (process, filter)
}
