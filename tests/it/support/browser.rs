//! One page in headless Chromium, driven over the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use serde_json::{Value, json};

use super::process::{contained, end};
use super::{DEADLINE, Scratch};

/// Chromium reads commands from descriptor 3 and answers on 4. As root it needs `--no-sandbox`.
const LAUNCH: &str = "exec chromium --headless --remote-debugging-pipe --no-sandbox --no-zygote \
    --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
    --disable-sync --disable-quic --no-proxy-server --window-size=1200,900 --hide-scrollbars \
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --user-data-dir=\"$HOME/profile\" \
    3<&0 4>&1 </dev/null >/dev/null";

pub struct Browser {
    child: Child,
    answers: Receiver<Value>,
    events: Vec<Value>,
    calls: u64,
    session: Option<Value>,
    scratch: Scratch,
}

impl Browser {
    /// Loads an `http://127.0.0.1` or `file://` address.
    pub fn open(url: &str) -> Self {
        let scratch = Scratch::new();
        let mut command = contained("sh");
        command.args(["-c", LAUNCH]).env("HOME", scratch.path()).env("TMPDIR", scratch.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let (sender, answers) = channel();
        let output = BufReader::new(child.stdout.take().unwrap());
        thread::spawn(move || {
            let messages =
                output.split(0).map_while(|text| serde_json::from_slice(&text.ok()?).ok());
            messages.map(|message| sender.send(message)).all(|sent| sent.is_ok())
        });
        let mut browser = Self { child, answers, events: vec![], calls: 0, session: None, scratch };

        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let target = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", target)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        let navigation = browser.call("Page.navigate", json!({"url": url}));
        assert!(navigation["errorText"].is_null(), "{url}: {navigation}");
        browser.eval(
            "new Promise(loaded => document.readyState == 'complete'
                 ? loaded() : addEventListener('load', () => loaded()))",
        );
        browser
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        self.child.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.answers.recv_timeout(DEADLINE).expect("no word from Chromium");
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// The value of a JavaScript expression in the page.
    #[track_caller]
    pub fn eval(&mut self, script: &str) -> Value {
        let call = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", call);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// The text that a reader sees.
    pub fn text(&mut self) -> String {
        self.eval("document.body.innerText").as_str().unwrap().to_owned()
    }

    fn events(&self, method: &str) -> impl Iterator<Item = &Value> {
        let matching = self.events.iter().filter(move |event| event["method"] == method);
        matching.map(|event| &event["params"])
    }

    /// Script errors, and loads that failed or were blocked, but for the browser's own icon request.
    pub fn problems(&self) -> Vec<String> {
        let logged = self.events("Log.entryAdded").filter(|log| log["entry"]["level"] == "error");
        let problems = logged.chain(self.events("Runtime.exceptionThrown")).map(Value::to_string);
        problems.filter(|problem| !problem.contains("/favicon.ico")).collect()
    }

    /// Every address that the page asked for, its own first.
    pub fn requests(&self) -> Vec<String> {
        let requests = self.events("Network.requestWillBeSent");
        let urls = requests.filter_map(|event| event["request"]["url"].as_str());
        urls.filter(|url| !url.ends_with("/favicon.ico")).map(str::to_owned).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        end(&mut self.child);
    }
}
