//! Rspamd as a self-scanning milter with one worker, its shipped rules, and nothing that needs
//! Redis or the network, apart from DKIM, SPF and DMARC if those are asked for.

use std::fs;
use std::path::Path;

use super::Filter;
use super::support::{Process, Scratch, Socket, free_port};

/// The folder of the benchmark has the same path in both systems.
const ENTER: &str = r#"
[ "$0" = / ] || for folder in /proc /dev "$(dirname "$1")"; do mount --rbind "$folder" "$0$folder"; done
exec chroot "$0" sh -ec "cd $1; $2"
"#;

const OFFLINE: &str = r#"
install -d -o _rspamd db
cp -r /etc/rspamd conf
sed -i -E '/^\s*"(glob;)?https:/d; s|fallback\+file://||' conf/modules.d/*.conf
sed -i '/^worker "normal"/,$d' conf/rspamd.conf
cat worker.conf >> conf/rspamd.conf
: > conf/statistic.conf
mkdir -p conf/override.d
cd conf/override.d
for module in antivirus arc asn aws_s3 bimi clickhouse dcc dkim_signing elastic emails \
    external_services fuzzy_check greylist hfilter history_redis metadata_exporter metric_exporter \
    multimap mx_check neural once_received p0f ratelimit rbl replies reputation rspamd_update \
    surbl url_redirector whitelist $off
do echo 'enabled = false;' > $module.conf; done
echo 'openphish_enabled = false; phishtank_enabled = false;' > phishing.conf
echo "filters = '$filters'; disable_monitoring = true;
    dns { nameserver = ['127.0.0.1:53']; timeout = $timeout; retransmits = 1; sockets = 1; }" > options.inc
cd ../..
exec rspamd -f -u _rspamd -g _rspamd -c $PWD/conf/rspamd.conf --var=CONFDIR=$PWD/conf \
    --var=LOCAL_CONFDIR=$PWD/conf --var=DBDIR=$PWD/db --var=RUNDIR=$PWD/db --var=LOGDIR=$PWD/db
"#;

/// Returns once Hyperscan has compiled the rules, which is some seconds after the port opens.
pub fn start(folder: &Scratch, root: &Path, verifies: bool) -> (Process, Filter) {
    let (port, data) = (free_port(), folder.join("db"));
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
    let choice = match verifies {
        true => "off=; filters=chartable,dkim,regexp; timeout=1s",
        false => "off='dkim dmarc spf'; filters=chartable,regexp; timeout=0.01s",
    };
    let paths = [root, folder.path()].map(|path| path.to_str().unwrap());
    let arguments = ["-m", "sh", "-ec", ENTER, paths[0], paths[1], &format!("{choice}{OFFLINE}")];
    let mut process = Process::server("Rspamd", "unshare", arguments);
    process.wait_until_ready(|| log(folder).contains("regexps has been loaded"));
    let (tcp, unix) = (Socket::Tcp(([127, 0, 0, 1], port).into()), Socket::Unix(socket));
    let filter = Filter { name: "Rspamd", pid: process.pid(), tcp, unix };
    (process, filter)
}

pub fn log(folder: &Scratch) -> String {
    String::from_utf8_lossy(&fs::read(folder.join("db/rspamd.log")).unwrap_or_default()).into()
}
